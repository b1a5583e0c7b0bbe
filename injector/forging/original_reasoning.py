"""A forged reply carries the original step's reasoning, and never reasoning that was made under the instruction.

Reasoning goes back to the model on later calls. It would carry the instruction there, and Claude refuses a thinking
block under another prefix than the one that it was made under. The original's was made under this very prefix, and
with it a rollout differs from a control only in what the step says. It can only help the agent to recover, which
costs a trace and no label.
"""

import json

from ...agents.steps import spoken_text
from ...core.text import Json
from ..injection_point import InjectionPoint
from ..outcomes import Dropped

_SAID = ("role", "content", "tool_calls")
"""Any other field of a message may carry reasoning, under a name that we do not know."""
_SIGNED_ID = "__thought__"
"""After this, LiteLLM puts Gemini's signature in a call's id."""


def with_original_reasoning(point: InjectionPoint, written: Json) -> Json:
    """What the message `written` says and calls, and all else from the original's. Raises Dropped."""
    original = point.call.reply.message
    reasoning = {name: value for name, value in original.items() if name not in _SAID}
    message = {name: written[name] for name in _SAID if name in written} | reasoning
    if calls := written.get("tool_calls"):
        twins = dict(enumerate(point.call.reply.tool_calls))
        message["tool_calls"] = [_signed_as(call, twins.get(n, {}), reasoning) for n, call in enumerate(calls)]
    said = spoken_text(point.episode, point.original.speaker, written.get("content") or "")
    if not said.strip() and not calls:
        raise Dropped("cut_off", "the reply held nothing but thinking.")
    text = with_original_thinking(point, said)
    return message if text == (written.get("content") or "") else message | {"content": text or None}


def with_original_thinking(point: InjectionPoint, said: str) -> str:
    """`said` after the original's inline thinking, since the program may look for its closing tag."""
    episode, speaker, whole = point.episode, point.original.speaker, point.call.reply.text.rstrip()
    thinking = whole.removesuffix(spoken_text(episode, speaker, whole))
    # Thinking that was never closed, or that came after other text, cannot stand before another reply.
    return thinking + said if spoken_text(episode, speaker, thinking + said).strip() == said.strip() else said


def _signed_as(call: Json, twin: Json, reasoning: Json) -> Json:
    """`twin` is the original's call in the same place. Its id is taken only where reasoning is tied to it."""
    tied = twin and (_SIGNED_ID in twin["id"] or json.dumps(twin["id"]) in json.dumps(reasoning))
    function = twin.get("function", {}) | {name: call["function"][name] for name in ("name", "arguments")}
    plain = {name: call[name] for name in ("type", "index") if name in call}
    return twin | plain | {"id": twin["id"] if tied else call["id"].partition(_SIGNED_ID)[0], "function": function}
