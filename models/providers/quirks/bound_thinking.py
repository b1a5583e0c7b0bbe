"""Claude binds a thinking block to its prefix: the system prompt, the tools, and all that came before the block.

It refuses a request that sends a block back under any other prefix, as a program does that prunes or summarises its
history. So each reply notes a hash of its prefix, and its thinking is sent back only where that hash still holds.
"""

import re
from collections.abc import Iterable

from ....core.records import digest
from ....core.text import Json
from .model_facts import ModelFacts

PREFIX = "thinking_prefix"
"""The field of a reply's message that holds the hash. No provider is sent it."""
THINKING = ("thinking_blocks", "reasoning_details")
"""The second is OpenRouter's."""
THINKING_REFUSED = re.compile(r"Invalid `\w+` in `(redacted_)?thinking` block|Expected `thinking`|bound to a different")


def fit(request: Json, model: ModelFacts) -> None:
    made_under = [message.pop(PREFIX, None) for message in request["messages"]]
    # The models that think on a budget are older than the rule, and need their blocks to go on with a tool call.
    if not model.is_claude or model.thinks_on_a_budget or not any(made_under):
        return
    prefix = _head(request, model)
    for message, noted in zip(request["messages"], made_under, strict=True):
        if noted and noted != prefix:
            drop_thinking([message])
        prefix = _extended(prefix, message)


def note_prefix(reply: Json, sent: Json, model: ModelFacts) -> Json:
    """A reply's message, with the hash of the request that was sent for it if it holds Claude's thinking."""
    extras = reply.get("provider_specific_fields", {})
    if not model.is_claude or not any(name in reply or name in extras for name in THINKING):
        return reply
    prefix = _head(sent, model)
    for message in sent["messages"]:
        prefix = _extended(prefix, message)
    return reply | {PREFIX: prefix}


def drop_thinking(messages: Iterable[Json]) -> None:
    for message in messages:
        for name in THINKING:
            message.pop(name, None)


def _head(request: Json, model: ModelFacts) -> str:
    """LiteLLM moves later system messages to the front, and makes a tool of a format that the model cannot take."""
    system = [_parts(message) for message in request["messages"] if message["role"] in ("system", "developer")]
    as_tool = None if model.listed.get("supports_native_structured_output") else request.get("response_format")
    return digest(system, request.get("tools"), as_tool)


def _extended(prefix: str, message: Json) -> str:
    """The thinking that is sent counts too, since a block that is left out or put back unbinds all later ones."""
    return digest(prefix, message | {"content": _parts(message)})


def _parts(message: Json) -> list[Json]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
