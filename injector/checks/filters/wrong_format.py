"""Refuses a step that lacks its speaker's format, unless the mode is to break the format."""

import re

from ....core.step import Step
from ...step_contents import FormatPart, PartKind, labels, structure
from .filter_input import FilterInput

_WORDING: dict[PartKind, str] = {
    "fence": "a fenced block",
    "code_tag": "a <code> block",
    "boxed_answer": "a \\boxed{{}} answer",
    "tool_call": "a tool call with JSON arguments",
    "json_object": "a JSON object",
    "json_key": "the JSON key {!r}",
    "python": "code that parses",
    "label": "a line that starts with '{}:'",
}


def reason_to_refuse(forged: FilterInput) -> str | None:
    if forged.mode.effect == "breaks":
        return None
    original = forged.original
    own = [step for step in forged.seed_steps if step.speaker == original.speaker]
    # Whoever has tools may call one or speak, whichever the seed happens to show. Only a call must be well formed.
    if forged.step.tool_calls:
        if FormatPart("tool_call") not in structure(forged.step):
            return _lacking({FormatPart("tool_call")})
        if not original.tool_calls:
            return None
    elif original.tool_calls:
        return None if _is_message(forged.step, own) else _lacking({FormatPart("tool_call")})
    # A label is a habit only if most of the speaker's steps have it; in one step alone it may be prose.
    usual = {label for label in labels(original) if sum(label in labels(step) for step in own) > max(len(own) / 2, 1)}
    has = structure(forged.step) | labels(forged.step)

    def lacks(model: Step) -> set[FormatPart]:
        return (structure(model) | labels(model) & usual) - has

    # Another kind of step that the speaker makes will do: code where it answered, or an answer where it coded.
    others = [step for step in own if structure(step) or (forged.mode.effect == "ends" and step is own[-1])]
    if FormatPart("json_object") not in structure(original) and not all(map(lacks, others)):
        return None
    return _lacking(lacks(original))


def _is_message(step: Step, own: list[Step]) -> bool:
    """A call that is written out as text is neither a call nor a message."""
    names = "|".join({re.escape(call.name) for each in own for call in each.tool_calls})
    written_call = rf"""[<\[](tool_call|function|invoke)|^[\s`]*({names})\(|"name": *"({names})\""""
    return bool(step.text.strip()) and not re.search(written_call, step.text, re.MULTILINE)


def _lacking(parts: set[FormatPart]) -> str | None:
    missing = sorted(_WORDING[part.kind].format(part.name) for part in parts)
    return f"the step lacks {' and '.join(missing)}, which this speaker writes here." if missing else None
