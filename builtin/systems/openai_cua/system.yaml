name: openai_cua
description: One agent that works a desktop or a browser by screenshots, in pixels. After OpenAI's computer-using agent.
command: [python, openai_cua.py]
files: [openai_cua.py, screen.py, calls.py, kit.py, prompts]
speakers: [computer_use_agent]
export_as: openai_cua
