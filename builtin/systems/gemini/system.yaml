name: gemini
description: A web agent that acts on screenshots, by coordinates. It needs a browser, as in miniwob, or a desktop.
command: [python, web_agent.py, screen]
files: [web_agent.py, kit.py, "prompts/web_agent*", prompts/no_action.txt]
speakers: [web_agent]
export_as: gemini
