"""An agent that works a browser, by its accessibility tree (`tree`) or by screenshots and coordinates (`screen`)."""

import ast
import re
import sys
from typing import Any

import kit

SPEAKER = "web_agent"
VIEWS = 3
"""How many of the latest pages stay in the context."""


def action_in(reply: str) -> tuple[str, list[Any]] | None:
    """The first call that follows `Action:`. Its arguments are plain numbers and strings."""
    found = re.search(r"^\W*Action\W*:[\s*`]*(\w+)\((.*)", reply, re.MULTILINE | re.DOTALL)
    for end in re.finditer(r"\)", found[2] if found else ""):
        try:
            arguments = ast.literal_eval(f"[{end.string[: end.start()]}]")
        except (SyntaxError, ValueError, TypeError):
            continue
        if found and all(isinstance(each, int | float | str) for each in arguments):
            return found[1], arguments
    _, closing, answer = reply.partition("Final Answer:")
    return ("stop", [answer.strip()]) if closing and not found else None


def described(page: dict[str, Any]) -> str:
    return page.get("error") or "\n".join(filter(None, [page.get("url") and f"URL: {page['url']}", page.get("tree")]))


def pictured(page: dict[str, Any]) -> list[str]:
    return [page["screenshot"]] if "screenshot" in page and not page.get("error") else []


def context(view: str, turns: list[tuple[str, dict[str, Any]]], replies: list[str]) -> list[kit.Message]:
    system = f"{kit.prompt('web_agent')}\n\n{kit.prompt(f'web_agent_{view}')}"
    messages: list[kit.Message] = [{"role": "system", "content": system}]
    for number, (text, page) in enumerate(turns):
        page = (
            page if number >= len(turns) - VIEWS else {key: page[key] for key in page.keys() - {"tree", "screenshot"}}
        )
        messages.append({"role": "user", "content": kit.showing(f"{text}\n{described(page)}".strip(), pictured(page))})
        messages += [{"role": "assistant", "content": reply} for reply in replies[number : number + 1]]
    return messages


def main(view: str) -> None:
    turns = [(f"Task: {kit.task()['question']}", kit.post("/env/observe", {"view": view}))]
    replies: list[str] = []
    while True:
        replies.append(kit.chat(SPEAKER, context(view, turns, replies)))
        before, action = turns[-1][1], action_in(replies[-1])
        # A step shows the screen that it acted on. The first tree is in no step's observation, so the first has it.
        opening = f"Before the action:\n{described(before)}\n\n" if len(turns) == 1 and view == "tree" else ""
        kit.note(SPEAKER, kind="action", images=pictured(before), observation=opening.strip())
        if action and action[0] == "stop":
            return kit.answer(", ".join(map(str, action[1])))
        unread = {"error": kit.prompt("no_action")}
        outcome = kit.post("/env/act", {"name": action[0], "arguments": action[1]}) if action else unread
        if outcome.get("done"):
            return kit.note(SPEAKER, observation=f"{opening}The task has ended.")
        news = f"Error: {outcome['error']}" if outcome["error"] else ""
        turns.append((news, kit.post("/env/observe", {"view": view})))
        seen = f"{news}\n{described(turns[-1][1])}".strip()
        kit.note(SPEAKER, observation=f"{opening}After it:\n{seen}" if opening else seen)


if __name__ == "__main__":
    main(sys.argv[1])
