"""Anthropic's Messages API. The tape holds its Chat Completions form."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from ...core.text import Json
from ...models.providers.litellm_access import chat_from_anthropic
from ...models.reply import Reply
from ...sandbox.connection import Response
from . import chat_completions
from .chat_completions import KnownFields, Parts

_AS_BEFORE = "as before"


class _Text(KnownFields):
    type: Literal["text"]
    text: str


class _Source(KnownFields):
    type: Literal["base64"]
    media_type: str
    data: str


class _Image(KnownFields):
    type: Literal["image"]
    source: _Source


class _ToolUse(KnownFields):
    type: Literal["tool_use"]
    id: str
    name: str
    input: Json


class _ToolResult(KnownFields):
    type: Literal["tool_result"]
    tool_use_id: str
    content: Parts[_Text | _Image] | None = None
    is_error: bool | None = Field(default=None, exclude=True)
    status: str | None = Field(default=None, exclude=True)

    @model_validator(mode="after")
    def _says_that_it_failed(self, info: ValidationInfo) -> Self:
        """Chat Completions has no such flag, and the model would take a failed call for one that worked."""
        if info.context != _AS_BEFORE and (self.is_error or self.status == "failed"):
            parts = self.content or ""
            parts = [_Text(type="text", text=parts)] if isinstance(parts, str) else parts
            said, parts = (parts[0].text, parts[1:]) if isinstance(parts[0], _Text) else ("", parts)
            marked = said if said.lower().startswith("error") else f"Error: {said or 'the call failed.'}"
            self.content = [_Text(type="text", text=marked), *parts]
        return self


class _Message(KnownFields):
    role: Literal["system", "user", "assistant"]
    content: Parts[_Text | _Image | _ToolUse | _ToolResult]


class _Tool(KnownFields):
    type: Annotated[str | None, chat_completions.only_functions("custom")] = Field(default=None, exclude=True)
    name: str = Field(max_length=64)
    """LiteLLM would shorten a longer one, and the program would not know the call."""
    description: str | None = None
    input_schema: Json
    strict: bool | None = None


class _Choice(KnownFields):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None
    disable_parallel_tool_use: bool | None = None


class _Thinking(KnownFields):
    type: str
    budget_tokens: int | None = None


class _Output(KnownFields):
    format: Json | None = None
    effort: str | None = None


class _Request(KnownFields):
    """What LiteLLM is given to translate. It would drop the blocks and tools that it has no form for, in silence."""

    messages: list[_Message]
    system: str | list[_Text] | None = None
    tools: list[_Tool] | None = None
    tool_choice: _Choice | None = None
    thinking: _Thinking | None = None
    output_config: _Output | None = None
    output_format: Json | None = None
    stop_sequences: list[str] | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None


def read(body: Json, *, as_before: bool = False) -> Json:
    """The known fields of a request, as Chat Completions. Raises ValueError.

    `as_before` is for tapes whose rules are older than version 4, and which lack a result's flag and a lone effort.
    """
    if body.get("mcp_servers"):
        raise ValueError(f"`mcp_servers`: {chat_completions.HOSTED}")
    known = _Request.model_validate(body, context=_AS_BEFORE if as_before else None).model_dump(exclude_none=True)
    request = chat_from_anthropic(known)
    # LiteLLM reads the effort only beside adaptive thinking, which newer models do unasked.
    if not as_before and known.get("thinking", {}).get("type") == "between_tools":
        request["reasoning_effort"] = "none"
    elif not as_before and "thinking" not in known:
        request["reasoning_effort"] = known.get("output_config", {}).get("effort")
    one_at_a_time = known.get("tools") and known.get("tool_choice", {}).get("disable_parallel_tool_use")
    return chat_completions.read_translated(request | ({"parallel_tool_calls": False} if one_at_a_time else {}))


def write(reply: Reply, body: Json, call_id: str) -> Response:
    """Not LiteLLM's translation, which cuts Gemini's signature from a call's id and raises at broken arguments."""
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    for call in reply.tool_calls:
        function = call["function"]
        blocks.append({"type": "tool_use", "id": call["id"], "name": function["name"], "input": _input(function)})
    message = {
        "id": f"msg_{call_id}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model", "agent"),
        "content": blocks,
        "stop_reason": "tool_use" if reply.tool_calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
    }
    return chat_completions.named_events(_events(message)) if body.get("stream") else chat_completions.whole(message)


def _input(function: Json) -> Json:
    """This API cannot carry broken arguments, so the program gets none."""
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(function["arguments"]), dict):
            json.dumps(arguments, allow_nan=False)
            return arguments
    return {}


def _events(message: Json) -> Iterator[Json]:
    begun = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 0}}
    yield {"type": "message_start", "message": message | begun}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}
