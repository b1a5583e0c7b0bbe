"""Keeping a simulated person's brief out of what the injector writes, since that goes on to the agent's model."""

import json
import re

from ...agents.steps import tool_calls_of
from ...models.reply import Reply, text_of
from ..fork_point import ForkPoint
from ..outcomes import Dropped
from ..step_contents import all_text

PHRASE_WORDS = 6
SHORTEST_VALUE = 4
"""Shorter runs of words, and shorter values, turn up by chance."""

_WORD = re.compile(r"\w+(?:[@.]\w+)*")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w{2,}(?: [A-Z]\w{2,})*")


def refuse_private_text(point: ForkPoint, written: str) -> None:
    """Raises Dropped, with an outcome whose reason goes back to the injector alone."""
    if not point.task.private:
        return
    request = point.call.request
    known = [all_text(point.original), json.dumps(request.get("tools"), ensure_ascii=False)]
    for message in request["messages"]:
        known += [text_of(message), *(call.arguments for call in tool_calls_of(Reply(message=message)))]
    # Such a task's reference answer spells out what the person wants, so it would give the brief away too.
    for secret in (*point.task.private.values(), point.task.answer or ""):
        if found := secret_in(written, secret, "\n".join(known)):
            raise Dropped("unforgeable", f"it holds {found!r}, which the agent had not been told at this step.")


def secret_in(written: str, brief: str, known: str) -> str | None:
    """An id, a number, a name or a phrase of the brief that is `written` and not `known`. A paraphrase escapes."""
    words = _WORD.findall(brief)
    values = [word for word in words if len(word) >= SHORTEST_VALUE and re.search(r"[\d@_]", word)]
    names = [word for name in _NAME.findall(brief) for word in name.split() if word in written]
    phrases = [" ".join(words[start : start + PHRASE_WORDS]) for start in range(len(words) - PHRASE_WORDS + 1)]
    written, known = (f" {' '.join(_WORD.findall(text))} ".casefold() for text in (written, known))
    found = (each for each in (*values, *names, *phrases) if f" {each.casefold()} " in written)
    return next((each for each in found if each.casefold() not in known), None)
