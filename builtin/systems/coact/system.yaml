name: coact
description: An orchestrator that gives jobs on a desktop to a coder and to an operator of the screen. After CoAct-1.
command: [python, coact.py]
files: [coact.py, screen.py, calls.py, kit.py, prompts]
speakers:
  orchestrator:
  coder: {vision: false}
  computer:
export_as: coact
