"""Chat messages and tool definitions, in any of the shapes that providers and loggers give them, as one shape."""

import base64
import json
from dataclasses import dataclass, field
from typing import Any

from ....core.step import ToolCall, ToolDefinition
from ....core.text import Json, joined
from ....models.image_parts import media_type

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("assistant", "model", "ai", "agent", "tool-call"), "assistant"),
    **dict.fromkeys(("tool", "function", "tool-response"), "tool"),
}
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call", "server_tool_call")
_RESULTS = ("tool_call_response", "tool-result", "tool_result", "function_call_output", "server_tool_call_response")
_THINKING = ("reasoning", "thinking", "redacted_thinking")
"""Left out, as it is from the steps of our own runs."""
_WRAPPERS = {
    **dict.fromkeys(("toolUse", "function_call", "functionCall"), "tool_call"),
    **dict.fromkeys(("toolResult", "function_response", "functionResponse"), "tool_result"),
    **dict.fromkeys(("inline_data", "inlineData"), "image"),
    "reasoningContent": "reasoning",
}
"""Bedrock and Gemini give a part no type, and name it by its one key."""
_MEDIA = ("image", "image_url", "input_image", "blob", "uri", "file", "audio", "input_audio", "video", "document")


@dataclass
class LogMessage:
    """One message. Its role is `system`, `user`, `assistant` or `tool`."""

    role: str
    text: str = ""
    images: list[bytes] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    call_ids: list[str | None] = field(default_factory=list)
    """Those of its calls or, in a tool's message, of the call that it answers."""

    def add_call(self, name: str | None, call: ToolCall) -> None:
        self.calls.append(call)
        self.call_ids.append(name)


def read_messages(raw: Any, role: str = "user") -> list[LogMessage]:
    """One message, a list of them, or bare text. Each tool result in a message becomes a message of its own."""
    if isinstance(raw, list):
        return [message for each in raw for message in read_messages(each, role)]
    if not isinstance(raw, dict):
        return [LogMessage(role, as_text(raw))] if raw else []
    if isinstance(inner := first_of(raw, "message", "prompt", "completion"), dict):
        return read_messages(inner, role)
    if raw.get("type") in (*_CALLS, *_THINKING):
        raw = {"role": "assistant", "content": [raw]}
    elif not raw.keys() & {"role", "content", "contents", "parts", "tool_calls"} or raw.get("type") in _RESULTS:
        raw = {"content": [raw]}
    named = str(raw.get("role") or role).lower().rpartition(".")[2]
    message, results = LogMessage(_ROLES.get(named, "user")), []
    _add(message, first_of(raw, "parts", "contents", "content") or raw.get("refusal"), results)
    older = {"name": raw.get("function_call_name"), "arguments": raw.get("function_call_arguments_json")}
    lone = raw.get("function_call") or (older if older["name"] else None)
    in_parts = [*message.calls]
    for given in raw.get("tool_calls") or ([lone] if lone else []):
        name, call = _call(given.get("tool_call") or given)
        # Some loggers give a call both as a part and in `tool_calls`.
        if not (name in message.call_ids if name else call in in_parts):
            message.add_call(name, call)
    if message.role == "tool":
        message.call_ids = [first_of(raw, "tool_call_id", "id")]
    own = [message] if not results or message.text or message.images or message.calls else []
    # A result inside a reply is that of a provider's own tool, which the same reply called.
    return own + results if message.role == "assistant" and message.calls else results + own


def one_reply(messages: list[LogMessage]) -> LogMessage:
    """Some APIs give a reply in several items, such as one for its text and one for each call."""
    own = [each for each in messages if each.role != "tool"]
    return LogMessage(
        "assistant",
        joined(*(each.text for each in own)),
        [image for each in own for image in each.images],
        [call for each in own for call in each.calls],
        [name for each in own for name in each.call_ids],
    )


def read_tools(raw: Any) -> list[ToolDefinition]:
    if isinstance(raw := parsed(raw), list):
        return [tool for each in raw for tool in read_tools(each)]
    if not isinstance(raw, dict):
        return []
    if inner := first_of(raw, "tool", "json_schema", "function", "function_declarations", "toolSpec"):
        return read_tools(inner)
    if not (name := first_of(raw, "name", "type")):
        return []
    schema = parsed(first_of(raw, "parameters", "input_schema", "inputSchema", "parameters_json_schema"))
    parameters = None if schema is None else json.dumps(schema, ensure_ascii=False, sort_keys=True)
    return [ToolDefinition(name=str(name), description=as_text(raw.get("description")) or None, parameters=parameters)]


def tool_call(name: object, arguments: Any) -> ToolCall:
    """Arguments are spaced as in our own steps, so that spacing cannot tell a log from a run of ours."""
    value = parsed(arguments)
    return ToolCall(name=str(name or ""), arguments=as_text(value if isinstance(value, dict) else arguments))


def parsed(value: Any) -> Any:
    """The object or list that a string holds as JSON. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
    return value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def first_of(holder: Json, *keys: str) -> Any:
    return next((holder[key] for key in keys if holder.get(key) not in (None, "", [])), None)


def _add(message: LogMessage, content: Any, results: list[LogMessage]) -> None:
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            message.text = joined(message.text, as_text(part))
            continue
        if "message_content" in part:  # OpenInference puts a `tool_use` part's call beside it.
            part = part["message_content"] | part.get("tool_call", {})
        kind = part.get("type")
        if not kind and (key := next((key for key in _WRAPPERS if isinstance(part.get(key), dict)), None)):
            kind, part = _WRAPPERS[key], part[key]
        if kind in _THINKING or part.get("thought") is True:
            continue
        if kind in _CALLS:
            message.add_call(*_call(part))
            if "tool_type" in part:  # inspect_ai keeps the result of a provider's own tool with its call.
                results.append(LogMessage("tool", joined(part.get("result"), part.get("error"))))
        elif kind in _RESULTS:
            names = ("tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "call_id", "id")
            results.append(result := LogMessage("tool", call_ids=[first_of(part, *names)]))
            _add(result, _result(first_of(part, "response", "result", "content", "output", kind)), results)
        elif kind in _MEDIA or (not kind and part.keys() == {"image"}):
            image = _image_in(part)
            message.images += [image] if image else []
            message.text = joined(message.text, None if image else f"[{kind or 'image'}, which is not shown]")
        elif kind in ("text", "input_text", "output_text", "refusal") or (not kind and "text" in part):
            message.text = joined(message.text, as_text(first_of(part, "text", "content", "refusal")))
        else:
            message.text = joined(message.text, as_text(part))


def _result(value: Any) -> Any:
    """A tool may answer in parts, or with data of its own, which stays whole."""
    in_parts = isinstance(value, list) and all(
        isinstance(each, dict) and (each.keys() == {"text"} or each.get("type") in ("text", "input_text", *_MEDIA[:3]))
        for each in value
    )
    return value if in_parts else as_text(value)


def _call(call: Json) -> tuple[str | None, ToolCall]:
    """With its id."""
    function = call["function"] if isinstance(call.get("function"), dict) else call
    tool = first_of(function, "name", "function", "function_name", "toolName")
    arguments = first_of(function, "arguments", "input", "args", "server_tool_call")
    return first_of(call, "call_id", "tool_call_id", "toolUseId", "toolCallId", "id"), tool_call(tool, arguments)


def _image_in(value: Any) -> bytes | None:
    """Only an image that the log itself holds: no address in a log is ever fetched."""
    if isinstance(value, dict):
        return next(filter(None, map(_image_in, value.values())), None)
    if not isinstance(value, str):
        return None
    try:
        media_type(image := base64.b64decode(value.rpartition(",")[2]))
    except ValueError:
        return None
    return image
