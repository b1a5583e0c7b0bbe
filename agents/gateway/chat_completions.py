"""Chat Completions: the form of every request on a tape, and all of it that may reach a provider."""

import json
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ...core.text import Json
from ...models.providers.litellm_access import SIGNATURE_FIELDS
from ...models.providers.quirks.bound_thinking import PREFIX
from ...models.reply import Reply, text_of
from ...sandbox.connection import Response
from ..image_limits import ImageUrl

HOSTED = (
    "only function tools can be taped, since a provider's own tools act outside the tape. "
    "Offer a function in its place, which may call $WARMSTART_URL/tools/search or /tools/fetch"
)


def only_functions(called: str) -> AfterValidator:
    """For the `type` of a tool, in an API where a function is so `called`."""

    def check(kind: str | None) -> str | None:
        if kind not in (called, None):
            raise ValueError(HOSTED)
        return kind

    return AfterValidator(check)


T = TypeVar("T")
Parts = str | list[Annotated[T, Field(discriminator="type")]]
"""Content: text, or a list of typed parts."""


class KnownFields(BaseModel):
    """Fields that we do not know are dropped: LiteLLM would read an address or a key from some of them."""

    model_config = ConfigDict(extra="ignore")


class _Image(KnownFields):
    url: ImageUrl
    detail: str | None = None


class _TextPart(KnownFields):
    type: Literal["text"]
    text: str


class _ImagePart(KnownFields):
    type: Literal["image_url"]
    image_url: _Image


class _Function(KnownFields):
    name: str
    arguments: str


class _ToolCall(KnownFields):
    id: str
    type: Literal["function"] = "function"
    function: _Function


class _Message(KnownFields):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Parts[_TextPart | _ImagePart] | None = None
    name: str | None = None
    tool_calls: list[_ToolCall] | None = None
    tool_call_id: str | None = None


class _Signature(KnownFields):
    name: str
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class _Tool(KnownFields):
    type: Annotated[str, only_functions("function")]
    function: _Signature


class _Request(KnownFields):
    """`seed` is left out on purpose: it would make repeats equal, and equal repeats are no evidence."""

    messages: list[_Message] = Field(min_length=1)
    tools: list[_Tool] | None = None
    tool_choice: str | Json | None = None
    parallel_tool_calls: bool | None = None
    response_format: Json | None = None
    stop: str | list[str] | None = None
    temperature: float | None = Field(default=None, allow_inf_nan=False)
    top_p: float | None = Field(default=None, allow_inf_nan=False)
    frequency_penalty: float | None = Field(default=None, allow_inf_nan=False)
    presence_penalty: float | None = Field(default=None, allow_inf_nan=False)
    reasoning_effort: str | None = None
    max_tokens: int | None = Field(default=None, gt=0)
    n: Literal[1] | None = Field(default=None, exclude=True)


def read(body: Json) -> Json:
    """The known fields of a request. Raises ValueError."""
    if body.get("functions"):
        raise ValueError("`functions` is the old form of `tools`. Send `tools`, or upgrade the client")
    if body.get("web_search_options") is not None:
        raise ValueError(f"`web_search_options`: {HOSTED}")
    limit = body.get("max_completion_tokens") or body.get("max_tokens")
    request = _Request.model_validate(body | {"max_tokens": limit}).model_dump(exclude_none=True)
    # A schema that holds NaN or Infinity cannot be sent on.
    json.dumps([request.get(name) for name in ("tools", "tool_choice", "response_format")], allow_nan=False)
    for message in request["messages"]:
        if not message.get("tool_calls"):
            message.pop("tool_calls", None)
    return {name: value for name, value in request.items() if value != []}


def read_translated(body: Json) -> Json:
    """`read`, for what LiteLLM made of another API. A lone text part becomes plain text, which every server takes."""
    request = read(body)
    for message in request["messages"]:
        match message.get("content"):
            case [{"text": text}]:
                message["content"] = text
    return request


def write(reply: Reply, body: Json, call_id: str) -> Response:
    """The same bytes whether the reply is live, replayed or forged."""
    calls = [_ToolCall.model_validate(call).model_dump() for call in reply.tool_calls]
    message = {"role": "assistant", "content": reply.message.get("content")} | ({"tool_calls": calls} if calls else {})
    finish = "tool_calls" if calls else "stop"
    usage = {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }
    head = {"id": f"chatcmpl-{call_id}", "created": 0, "model": body.get("model", "agent")}
    if not body.get("stream"):
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        return whole(head | {"object": "chat.completion", "choices": choices, "usage": usage})

    # Upstream calls never stream, so each tool call comes whole, in a chunk and under an index of its own.
    deltas: list[Json] = [{"role": "assistant", "content": message["content"]}]
    deltas += [{"tool_calls": [call | {"index": index}]} for index, call in enumerate(calls)]
    chunks: list[Json] = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    options: Any = body.get("stream_options")
    if isinstance(options, dict) and options.get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    stream = "".join(f"data: {event}\n\n" for event in (*events, "[DONE]"))
    return Response(stream.encode(), content_type="text/event-stream")


def whole(value: Json) -> Response:
    return Response(json.dumps(value).encode())


def named_events(events: Iterable[Json]) -> Response:
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(stream.encode(), content_type="text/event-stream")


def with_provider_fields(request: Json, replies: list[Reply]) -> Json:
    """Put back what providers sign (thinking blocks, thought signatures), which the program never sees.

    Replies can be alike, down to their calls' ids, and programs drop old turns. So we pair them up from the end.
    """
    messages, unused = [], list(replies)
    for message in reversed(request["messages"]):
        sources = [n for n, reply in enumerate(unused) if _came_from(message, reply)]
        messages.append(_restored(message, unused.pop(sources[-1])) if sources else message)
    return request | {"messages": messages[::-1]}


def _came_from(message: Json, reply: Reply) -> bool:
    if message["role"] != "assistant":
        return False
    # A program may leave out some of a reply's calls, as in a handoff.
    if ids := {call["id"] for call in message.get("tool_calls", [])}:
        return ids <= {call["id"] for call in reply.tool_calls}
    return not reply.tool_calls and reply.text.strip() == text_of(message).strip()


def _restored(message: Json, reply: Reply) -> Json:
    signed = {name: reply.message[name] for name in _SIGNED if name in reply.message}
    extras = signed.pop("provider_specific_fields", {})
    # LiteLLM files a server's unknown fields here, and would send the file back as it is. OpenRouter wants its own.
    if "reasoning_details" in extras:
        signed["reasoning_details"] = extras["reasoning_details"]
    elif extras.keys() & SIGNATURE_FIELDS:
        signed["provider_specific_fields"] = extras
    if "tool_calls" not in message:
        return signed | message
    # DeepSeek and Kimi sign nothing, but want the reasoning behind a tool call back.
    if not signed and "reasoning_content" in reply.message:
        signed["reasoning_content"] = reply.message["reasoning_content"]
    own = {call["id"]: call for call in reply.tool_calls}
    return signed | message | {"tool_calls": [own[call["id"]] | call for call in message["tool_calls"]]}


_SIGNED = ("thinking_blocks", "reasoning_items", "reasoning_details", "provider_specific_fields", PREFIX)
