"""A clerk that works out a long sum in its head, one term in each step."""

import json
import os
import urllib.request
from pathlib import Path

OPENING = [("system", "Reply with only the number."), ("user", "20 - 5"), ("assistant", "15")]


def ask(text: str) -> str:
    messages = [{"role": role, "content": content} for role, content in (*OPENING, ("user", text))]
    body = json.dumps({"model": "agent", "messages": messages, "stop": ["\n"]}).encode()
    url = f"{os.environ['WARMSTART_URL']}/speakers/clerk/v1/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})) as response:
        return json.load(response)["choices"][0]["message"]["content"] or ""


def main() -> None:
    question = json.loads(Path(os.environ["WARMSTART_TASK"]).read_text(encoding="utf-8"))["question"]
    total, *rest = question.split()
    for sign, term in zip(rest[::2], rest[1::2], strict=True):
        total = ask(f"{total} {sign} {term}").strip()
    Path(os.environ["WARMSTART_ANSWER"]).write_text(total, encoding="utf-8")


if __name__ == "__main__":
    main()
