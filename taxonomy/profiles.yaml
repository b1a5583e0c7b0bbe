# The first match wins: system and family, then system, then family, then the last entry.
#
# Weights are the numbers of text rows per mode in the Who&When Pro release, as counted by
# rishiboppana/who_when_pro_analysis, except where a comment says that they are our choice.
# No counts by speaker are published, so every `speakers` is our choice, from what each role does.
profiles:
  # TableBench, DataBench, DA-Bench, DA-Code and KramaBench together.
  - system: smolagents
    family: data
    modes: &data {R.2: 410, R.3: 376, R.4: 406, A.2: 281, A.3: 973}
  # DeepSearchQA.
  - system: smolagents
    family: search
    modes: {R.1: 113, R.2: 99, R.4: 108, PL.1: 73, A.3: 175, V.1: 88, V.2: 174}
  # Our choice: no counts by mode are known for images.
  - system: smolagents
    family: visual_search
    modes: &visual_search {P.1: 4, R.1: 2, R.2: 2, R.4: 1, PL.1: 1, A.3: 1, V.2: 2}
  - system: smolagents
    modes: {R.1: 113, R.2: 509, R.3: 376, R.4: 514, PL.1: 73, A.2: 281, A.3: 1148, V.1: 88, V.2: 174}

  - system: mathchat
    modes: &mathchat {R.1: 79, R.2: 292, R.3: 283, R.4: 266}

  - system: magentic-one
    modes:
      R.1: 254
      R.2: 73
      R.4: 95
      A.3: {weight: 59, speakers: [orchestrator]}
      V.2: 244
      C.1: {weight: 27, speakers: [orchestrator]}
      C.2: 33
      C.3: {weight: 26, speakers: [orchestrator]}

  # The text counts, with a weight of our choice for P.1.
  - system: debate
    family: chart
    modes: {P.1: 150, R.1: 74, R.2: 62, R.3: 43, R.4: 62, C.3: 204}
  - system: debate
    modes: {R.1: 74, R.2: 62, R.3: 43, R.4: 62, C.3: 204}

  - system: dylan
    modes: {R.1: 42, R.2: 48, R.3: 26, R.4: 29, C.3: 7}

  - system: macnet
    modes:
      R.1: {weight: 17, speakers: [node_0]}
      R.2: {weight: 23, speakers: [node_0]}
      R.3: {weight: 11, speakers: [node_0]}
      R.4: {weight: 69, speakers: [node_0]}
      A.1: {weight: 23, speakers: [node_0]}
      V.2: {weight: 9, speakers: [node_1]}
      C.3: {weight: 109, speakers: [node_1]}

  - system: metagpt
    modes:
      R.2: 24
      R.4: 26
      PL.1: {weight: 17, speakers: [architect]}
      A.1: {weight: 8, speakers: [engineer]}
      A.2: {weight: 6, speakers: [engineer, reviewer]}

  - system: alfagent
    modes: &alfagent {R.1: 42, R.2: 58, R.4: 59, A.4: 53, V.1: 40, V.2: 59}

  # Our choice, down to `gemini`: no counts by mode are known outside the text split.
  - system: pixelcraft
    modes:
      P.1: {weight: 4, speakers: [reasoner]}
      P.2: {weight: 3, speakers: [reasoner]}
      R.2: {weight: 2, speakers: [reasoner]}
      R.3: {weight: 2, speakers: [reasoner]}
      R.4: {weight: 1, speakers: [reasoner]}
      V.2: {weight: 1, speakers: [critic]}

  - system: dvd
    modes:
      P.1: {weight: 4, speakers: [frame_inspect_agent]}
      R.1: 2
      R.2: {weight: 2, speakers: [orchestrator]}
      R.4: {weight: 1, speakers: [orchestrator]}
      PL.1: {weight: 1, speakers: [orchestrator]}
      A.1: {weight: 1, speakers: [orchestrator]}
      A.3: {weight: 1, speakers: [orchestrator]}

  - system: eva
    modes: &video {P.1: 4, R.1: 2, R.2: 2, R.4: 1, PL.1: 1, A.1: 1, A.3: 1, V.2: 1}

  # It acts on the accessibility tree, so it has no pixels to misread.
  - system: agentoccam
    modes: {R.1: 1, R.2: 2, R.4: 2, PL.1: 1, PL.2: 1, A.1: 3, A.3: 2, A.4: 1, V.2: 1}

  - system: gemini
    modes: &gui {P.1: 2, P.2: 3, R.4: 2, PL.1: 1, PL.2: 1, A.1: 2, A.3: 2, A.4: 1, V.2: 1}

  # Our choice. Only the operator points at the screen.
  - system: coact
    family: gui
    modes:
      P.1: {weight: 2, speakers: [orchestrator, computer]}
      P.2: {weight: 3, speakers: [computer]}
      R.2: 1
      R.4: 2
      PL.1: {weight: 1, speakers: [orchestrator]}
      A.1: 2
      A.3: 2
      V.2: 1
      C.1: {weight: 1, speakers: [orchestrator]}
      C.2: 2

  # Our choice, for both: the paper has neither. Most errors of omission are A.3, V.1 or V.2.
  - system: tool-agent
    modes: {R.1: 1, R.2: 3, R.3: 1, R.4: 2, A.1: 1, A.3: 1, V.1: 1, V.2: 1}

  - {system: mini-swe-agent, modes: &shell {R.2: 3, R.4: 2, A.3: 1, V.1: 1, V.2: 1}}
  - {system: mini-swe-agent-text, modes: *shell}

  # Any other system. Coordination modes are left out, since it may have one speaker.
  - {family: math, modes: *mathchat}
  # MathChat, debate and DyLAN together: their counts are not known by benchmark.
  - {family: science, modes: &questions {R.1: 195, R.2: 402, R.3: 352, R.4: 357}}
  - {family: knowledge, modes: *questions}
  - {family: data, modes: *data}
  # DeepSearchQA, GAIA and SimpleQA Verified together.
  - {family: search, modes: {R.1: 367, R.2: 172, R.4: 203, PL.1: 73, A.3: 234, V.1: 88, V.2: 418}}
  # MacNet and MetaGPT together.
  - {family: code, modes: {R.1: 17, R.2: 47, R.3: 11, R.4: 95, PL.1: 17, A.1: 31, A.2: 6, V.2: 9}}
  - {family: embodied, modes: *alfagent}

  # From here on the weights are our choice, for lack of counts.
  - {family: chart, modes: {P.1: 4, P.2: 2, R.2: 2, R.3: 2, R.4: 1, V.2: 1}}
  - {family: visual_search, modes: *visual_search}
  - {family: video, modes: *video}
  - {family: gui, modes: *gui}
  # Modes that can arise in almost any run.
  - modes: {R.1: 2, R.2: 3, R.3: 2, R.4: 3}
