"""Finding the spans in whatever holds them: OTLP, Tempo, Jaeger, Zipkin, Phoenix, or an SDK's own dump."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from .....core.text import Json
from ..log_messages import first_of, parsed

_SPAN_ID = ("spanId", "span_id", "spanID", "context.span_id")
_TRACE_ID = ("traceId", "trace_id", "traceID", "context.trace_id")
_PARENT = ("parentSpanId", "parent_span_id", "parent_id", "parentId", "parentSpanID")
_START = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp")
_END = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
_ATTRIBUTES = ("attributes", "span_attributes", "tags", "fields")


@dataclass(eq=False)
class Span:
    """A span, whatever its envelope."""

    trace: str
    id: str
    parent: str | None
    name: str
    start: float
    end: float
    """Times are in the file's own unit, so they can only be compared."""
    failed: bool
    attributes: Json
    events: list[tuple[str, Json]]

    def get(self, *names: str) -> Any:
        """The first of these attributes that it has, be that one value, JSON text, or flattened over many keys."""
        return next((found for name in names if (found := value_at(self.attributes, name)) not in (None, "", [])), None)


def spans_in(document: Any) -> list[Span]:
    """Envelopes differ in how deep the spans lie and in little else, so all of the document is searched."""
    spans, records = [], []
    for raw, trace, own in _with_ids(document, None):
        if (name := first_of(raw, "name", "operationName", "span_name")) and raw.keys() & {*_START}:
            spans.append(_span(raw, trace, own, str(name)))
        else:
            records.append((raw, trace, own))
    # Some writers send a call's messages as log records, which name their span.
    by_id = {(span.trace, span.id): span for span in spans}
    for raw, trace, own in records:
        if span := by_id.get((trace, own)):
            span.events.append(_event(raw))
    return spans


def _with_ids(value: Any, trace: str | None) -> Iterator[tuple[Json, str, str]]:
    if isinstance(value, list):
        for each in value:
            yield from _with_ids(each, trace)
    elif isinstance(value, dict):
        inner = first_of(value, "context", "spanContext", "_spanContext")
        raw = inner | value if isinstance(inner, dict) else value
        trace = first_of(raw, *_TRACE_ID) or trace
        if trace and (own := first_of(raw, *_SPAN_ID, "id")) and "spans" not in raw:
            yield raw, str(trace), str(own)
            yield from _with_ids(first_of(raw, "child_spans", "children"), trace)
        else:
            yield from _with_ids([*value.values()], trace)


def value_at(attributes: Json, name: str) -> Any:
    if name in attributes:
        return _nested(parsed(attributes[name]))
    if below := {key[len(name) + 1 :]: each for key, each in attributes.items() if key.startswith(f"{name}.")}:
        return _unflattened(below)
    return None


def _span(raw: Json, trace: str, own: str, name: str) -> Span:
    attributes = _attributes(first_of(raw, *_ATTRIBUTES))
    attributes |= _attributes({key[11:]: each for key, each in raw.items() if key.startswith("attributes.")})
    if raw.get("span_kind"):
        attributes.setdefault("openinference.span.kind", raw["span_kind"])
    links = [each["spanID"] for each in raw.get("references") or [] if each.get("refType") == "CHILD_OF"]
    parent = first_of(raw, *_PARENT) or (raw.get("parentSpanContext") or {}).get("spanId") or next(iter(links), None)
    status = (
        raw["status"].get("code", raw["status"].get("status_code")) if isinstance(raw.get("status"), dict) else None
    )
    status = status or first_of(raw, "status_code") or attributes.get("otel.status_code")
    events = [*map(_event, first_of(raw, "events", "span_events", "logs") or [])]
    start, duration = _time(first_of(raw, *_START)), raw.get("duration")
    end = _time(first_of(raw, *_END)) or start + (duration if isinstance(duration, int) else 0)
    failed = status == 2 or "error" in str(status).lower() or "error.type" in attributes
    return Span(trace, own, str(parent) if parent else None, name, start, end, failed, attributes, events)


def _event(raw: Json) -> tuple[str, Json]:
    if isinstance(body := raw.get("body"), dict) and body.keys() & {"kvlistValue", "kvlist_value"}:
        body = _plain(body)
    fields = _attributes(first_of(raw, *_ATTRIBUTES), flatten=False) | _attributes(body, flatten=False)
    return str(first_of(raw, "name", "eventName", "event_name") or first_of(fields, "event.name", "event")), fields


def _attributes(raw: Any, *, flatten: bool = True) -> Json:
    if isinstance(raw := parsed(raw), list):
        raw = {each["key"]: _plain(each.get("value")) for each in raw if isinstance(each, dict) and "key" in each}
    found = {}
    for key, value in raw.items() if isinstance(raw, dict) else ():
        # Phoenix nests the parts of a name. What lies in a tool's arguments or its result is not such a part.
        if flatten and isinstance(value, dict) and not key.endswith(("value", "arguments", "result")):
            found |= _attributes({f"{key}.{inner}": each for inner, each in value.items()})
        elif value is not None:
            found[key] = value
    return found


def _plain(value: Any) -> Any:
    """OTLP wraps each value in the name of its type."""
    if not isinstance(value, dict) or len(value) != 1:
        return value or None if isinstance(value, dict) else value
    [(kind, inner)] = value.items()
    if kind in ("arrayValue", "array_value"):
        return [_plain(each) for each in inner.get("values") or []]
    if kind in ("kvlistValue", "kvlist_value"):
        return {each["key"]: _plain(each.get("value")) for each in inner.get("values") or []}
    return int(inner) if kind in ("intValue", "int_value") else inner


def _nested(value: Any) -> Any:
    """A data frame's export lists OpenInference's messages, and keeps the keys inside each flat."""
    if isinstance(value, list):
        return [_nested(each) for each in value]
    flat = isinstance(value, dict) and any(
        key.startswith(("message.", "message_", "tool_call.", "tool.")) for key in value
    )
    return _unflattened(value) if flat else value


def _unflattened(flat: Json) -> Any:
    heads = dict.fromkeys(key.partition(".")[0] for key in flat)
    found = {head: _nested(flat[head]) if head in flat else value_at(flat, head) for head in heads}
    return [found[head] for head in sorted(found, key=int)] if all(map(str.isdecimal, found)) else found


def _time(value: Any) -> float:
    if isinstance(value, list):  # JavaScript's seconds and nanoseconds.
        return value[0] * 10**9 + value[1]
    if not isinstance(value, str):
        return value or 0
    if value.isdecimal():
        return int(value)
    moment = datetime.fromisoformat(value)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
