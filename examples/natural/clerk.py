"""A clerk that hears a day's events one at a time, and keeps count of the stock in its head."""

import json
import os
import urllib.request
from pathlib import Path

PROMPT = "You keep count of a shop's stock. After each message, reply with only the number of items now in stock."
OPENING = [("system", PROMPT), ("user", "We have 20. We sell 5."), ("assistant", "15")]
OPENING += [("user", "We receive 8."), ("assistant", "23")]


def ask(messages: list[dict[str, str]]) -> str:
    body = json.dumps({"model": "agent", "messages": messages, "stop": ["\n"]}).encode()
    url = f"{os.environ['WARMSTART_URL']}/speakers/clerk/v1/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})) as response:
        return json.load(response)["choices"][0]["message"]["content"] or ""


def main() -> None:
    question = json.loads(Path(os.environ["WARMSTART_TASK"]).read_text(encoding="utf-8"))["question"]
    messages = [{"role": role, "content": content} for role, content in OPENING]
    for event in question.splitlines():
        messages.append({"role": "user", "content": event})
        messages.append({"role": "assistant", "content": ask(messages)})
    Path(os.environ["WARMSTART_ANSWER"]).write_text(messages[-1]["content"], encoding="utf-8")


if __name__ == "__main__":
    main()
