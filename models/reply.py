"""What a model answered, and reading it."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..core.records import Record
from ..core.text import Json, clean, without_thinking

T = TypeVar("T", bound=BaseModel)

_LATEX = r"text\w*\{|(?:times|theta|tfrac|triangle|right|rightarrow|rangle|rho|neq|nabla)\b"
_ESCAPE = re.compile(rf"\\(?!{_LATEX})" r'(["\\/nrt]|u[0-9a-fA-F]{4})|\\')


class Reply(Record):
    """One answer of a model, with its token counts."""

    message: Json
    """A Chat Completions message, with the provider's own fields (signatures, thinking blocks) untouched."""
    finish_reason: str = "stop"
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def text(self) -> str:
        return text_of(self.message)

    @property
    def tool_calls(self) -> list[Json]:
        return self.message.get("tool_calls") or []

    def stopped_at(self, stop: str | list[str] | None) -> "Reply":
        """End the text at the first stop sequence. Some models run on, and invent their own observation."""
        sequences = [stop] if isinstance(stop, str) else stop or []
        found = [at for sequence in sequences if sequence and (at := self.text.find(sequence)) >= 0]
        if not found:
            return self
        message = self.message | {"content": self.text[: min(found)]}
        return self.model_copy(
            update={"message": message, "finish_reason": "tool_calls" if self.tool_calls else "stop"}
        )


class NoReply(Exception):
    """The call is settled, and gave nothing that can be used. It is never the agent's failure."""


class CutOff(NoReply):
    """The reply was empty, filtered, or ran into the token limit."""


class Refused(NoReply):
    """The provider refuses this request, and always will."""


class Unreadable(NoReply):
    """The reply does not hold the JSON object that was asked for."""


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


def _objects_in(text: str) -> Iterator[Any]:
    # Models put raw line breaks inside strings, and LaTeX with single backslashes: \boxed is not a backspace.
    text = _ESCAPE.sub(lambda found: found[0] if found[1] else "\\\\", text)
    decoder, start = json.JSONDecoder(strict=False), text.find("{")
    while start >= 0:
        try:
            value, end = decoder.raw_decode(text, start)
            yield clean(value)
        except (ValueError, RecursionError):
            end = start + 1
        start = text.find("{", end)


def read_object(text: str, shape: type[T]) -> T:
    """The last JSON object of this shape, since a model may draft one answer and end on another."""
    # A draft in its thinking is no answer. A tag inside the object that opens a reply is only a quote.
    said = text if re.match(r"\s*(```\w*\s*)?\{[^}]*</?think", text) else without_thinking(text)
    fault = None
    for value in reversed(list(_objects_in(said))):
        try:
            return shape.model_validate(value)
        except ValidationError as error:
            problems = error.errors()
            if not fault and all(each["loc"] and each["type"] != "missing" for each in problems):
                fault = f"has a wrong `{problems[0]['loc'][0]}` ({problems[0]['msg']})"
    fault = fault or f"is not a JSON object with {', '.join(shape.model_fields)}"
    raise Unreadable(f"the reply {fault}: {text[:200]!r}")


def json_format(name: str, properties: Json, *, strict: bool = True) -> Json:
    """A `response_format` that asks for an object with all of these properties."""
    return {"type": "json_schema", "json_schema": {"name": name, "strict": strict, "schema": object_of(properties)}}


def object_of(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
