"""What a span says, by OpenTelemetry's GenAI conventions, new and old, or by OpenInference's."""

from typing import Any, Literal

from .....core.step import ToolDefinition
from .....core.text import Json, joined
from ..log_messages import LogMessage, as_text, first_of, one_reply, parsed, read_messages, read_tools
from .span_envelopes import Span, value_at

SpanRole = Literal["model", "tool", "agent"]

_ROLES: dict[str, SpanRole] = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "completion", "llm"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
}
_ADK = "gcp.vertex.agent"
"""Google's Agent Development Kit records content under names of its own."""


def role_of(span: Span) -> SpanRole | None:
    names = ("gen_ai.operation.name", "openinference.span.kind", "llm.request.type", "traceloop.span.kind")
    kinds = [str(span.attributes[name]).lower() for name in names if name in span.attributes]
    if known := [kind for kind in kinds if kind in _ROLES]:
        return _ROLES[known[0]]
    older = span.get("gen_ai.completion", "gen_ai.output.messages", f"{_ADK}.llm_response")
    return "model" if older and not {*kinds} - {"internal", "client", "unknown"} else None


def agent_of(span: Span) -> str | None:
    if name := span.get("gen_ai.agent.name", "agent.name"):
        return as_text(name)
    if role_of(span) != "agent":
        return None
    return as_text(span.get("graph.node.id", "traceloop.entity.name")) or span.name.removeprefix("invoke_agent ")


def model_of(span: Span) -> str | None:
    return as_text(span.get("gen_ai.request.model", "llm.model_name", "gen_ai.response.model")) or None


def request_of(span: Span) -> list[LogMessage]:
    request = _mapping(span.get(f"{_ADK}.llm_request"))
    system = _anywhere(span, "gen_ai.system_instructions") or _mapping(request.get("config")).get("system_instruction")
    told = read_messages({"role": "system", "content": system}) if system else []
    given = _anywhere(span, "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "llm.prompts")
    events = [
        _from_event(fields, name.split(".")[1])
        for name, fields in _events(span)
        if name.startswith("gen_ai.") and name.endswith(".message")
    ]
    value = span.get("input.value")
    raw = given or events or request.get("contents") or _mapping(value).get("messages") or value
    return told + read_messages(_with_parts(raw))


def reply_of(span: Span) -> LogMessage:
    raw = _anywhere(span, "gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "llm.choices")
    asked = span.get("gen_ai.request.choice.count") or _mapping(span.get("llm.invocation_parameters")).get("n")
    if isinstance(raw, list) and str(asked or 1) != "1":  # Its messages are then rival replies, and not parts of one.
        raw = raw[:1]
    choices = [_from_event(fields, "assistant") for name, fields in _events(span) if name == "gen_ai.choice"]
    raw = raw or choices[:1] or _mapping(span.get(f"{_ADK}.llm_response")).get("content")
    if not raw and (value := span.get("output.value")):
        raw = first_of(_mapping(value), "choices", "output") or as_text(value)
    return one_reply(read_messages(_with_parts(raw), "assistant"))


def tools_of(span: Span) -> list[ToolDefinition]:
    config = _mapping(_mapping(span.get(f"{_ADK}.llm_request")).get("config"))
    offered = _anywhere(span, "gen_ai.tool.definitions", "llm.tools", "llm.request.functions")
    return read_tools(offered or config.get("tools"))


def tool_name(span: Span) -> str:
    named = span.get("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
    return as_text(named) or span.name.removeprefix("execute_tool ")


def tool_arguments(span: Span) -> Any:
    return span.get("gen_ai.tool.call.arguments", "input.value", f"{_ADK}.tool_call_args", "traceloop.entity.input")


def tool_result(span: Span) -> LogMessage:
    names = ("gen_ai.tool.call.result", "output.value", f"{_ADK}.tool_response", "traceloop.entity.output")
    errors = [as_text(fields.get("exception.message")) for name, fields in span.events if name == "exception"]
    return LogMessage("tool", as_text(first_of(span.attributes, *names)) or reply_of(span).text or joined(*errors))


def _anywhere(span: Span, *names: str) -> Any:
    """The conventions let content lie on the span, or on one of its events."""
    in_events = (value_at(fields, name) for _, fields in span.events for name in names)
    return span.get(*names) or next(filter(None, in_events), None)


def _events(span: Span) -> list[tuple[str, Json]]:
    listed = span.get("events")  # As Pydantic AI's first version has them.
    others = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    return span.events + [(str(each.get("event.name")), each) for each in others]


def _from_event(fields: Json, role: str) -> Any:
    fields = _mapping(parsed(fields.get("gen_ai.event.content"))) or fields
    if isinstance(message := parsed(fields.get("message")), dict):
        return {"role": role} | message
    calls = {"tool_calls": parsed(fields["tool_calls"])} if "tool_calls" in fields else {}
    return {"role": role, "content": first_of(fields, "content", "message"), "id": fields.get("id")} | calls


def _with_parts(raw: Any) -> Any:
    """An attribute holds only text, so a list of parts is written into `content` as JSON."""
    if isinstance(raw, list):
        return [_with_parts(each) for each in raw]
    if isinstance(raw, dict) and raw.keys() == {"message"} and isinstance(raw["message"], dict):
        return _with_parts(raw["message"])
    parts = parsed(raw.get("content")) if isinstance(raw, dict) else None
    known = {"text", "toolUse", "toolResult", "image", "image_url", "reasoningContent", "tool_use_id", "input"}
    if isinstance(parts, list) and all(isinstance(each, dict) for each in parts):
        typed = [each for each in parts if each.keys() & known and (len(each) == 1 or "type" in each)]
        return raw | {"content": parts} if typed else raw
    return raw


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
