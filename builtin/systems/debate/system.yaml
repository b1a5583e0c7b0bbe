name: debate
description: Three agents answer in parallel, revise up to twice after reading each other, and vote. After Du et al., 2023.
command: [python, debate.py]
files: [debate.py, kit.py, votes.py, "prompts/debate*", prompts/answer_format.txt]
speakers: [agent_0, agent_1, agent_2]
export_as: debate
