# The sources and counts of the Who&When Pro release. OSWorld's and WebVoyager's are shared equally here.
# It will cost thousands of dollars: run `warmstart estimate` first. gaia, gpqa and livecodebench_pro are gated, and each
# `data` is a local copy that you must fetch (docs/reference/benchmarks.md). Remove the sources that you lack.
out: ../runs/paper-mix
models:
  agent: gpt-5.4
  injector: claude-sonnet-4-6
  grader: gpt-5.4
search: serper
traces: 12326
splits: {train: 0.8, test: 0.2}
budget_usd: 100 # Raise it once you have an estimate.
concurrency: 32
sources:
  - {benchmark: tablebench, system: smolagents, traces: 913}
  - {benchmark: deepsearchqa, system: smolagents-web, traces: 830}
  - {benchmark: databench, system: smolagents, traces: 818}
  - {benchmark: dabench, system: smolagents, traces: 327}
  - {benchmark: dacode, system: smolagents, traces: 306, data: data/dacode}
  - {benchmark: kramabench, system: smolagents, traces: 82}
  - {benchmark: mmlu_pro, system: mathchat, traces: 315}
  - {benchmark: math, system: mathchat, traces: 304}
  - {benchmark: scibench, system: mathchat, traces: 301}
  - {benchmark: simpleqa_verified, system: magentic-one, traces: 509}
  - {benchmark: gaia, system: magentic-one, traces: 302}
  - {benchmark: scibench, system: debate, traces: 171}
  - {benchmark: math, system: debate, traces: 144}
  - {benchmark: gpqa, system: debate, traces: 74}
  - {benchmark: mmlu_pro, system: debate, traces: 56}
  - {benchmark: alfworld, system: alfagent, traces: 311, data: data/alfworld}
  - {benchmark: bigcodebench, system: macnet, traces: 170}
  - {benchmark: livecodebench_pro, system: macnet, traces: 73}
  - {benchmark: humaneval, system: macnet, traces: 18}
  - {benchmark: scibench, system: dylan, traces: 83}
  - {benchmark: gpqa, system: dylan, traces: 69}
  - {benchmark: livecodebench_pro, system: metagpt, traces: 56}
  - {benchmark: bigcodebench, system: metagpt, traces: 25}
  - {benchmark: mmsearch, system: smolagents-vision, traces: 831}
  - {benchmark: browsecomp_vl, system: smolagents-vision, traces: 298, data: data/browsecomp_vl}
  - {benchmark: mmsearch_plus, system: smolagents-vision, traces: 261}
  - {benchmark: mmmu_pro, system: debate, traces: 107}
  - {benchmark: charxiv, system: pixelcraft, traces: 1055}
  - {benchmark: chartqapro, system: pixelcraft, traces: 679}
  - {benchmark: evochart, system: pixelcraft, traces: 668}
  - {benchmark: osworld, system: openai_cua, traces: 314, data: data/osworld}
  - {benchmark: osworld, system: coact, traces: 314, data: data/osworld}
  - {benchmark: webvoyager, system: gemini, traces: 313, data: data/webvoyager/WebVoyager_data.jsonl}
  - {benchmark: webvoyager, system: agentoccam, traces: 313, data: data/webvoyager/WebVoyager_data.jsonl}
  - {benchmark: lvbench, system: eva, traces: 748, data: data/lvbench}
  - {benchmark: lvbench, system: dvd, traces: 168, data: data/lvbench}
