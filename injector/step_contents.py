"""The shape of a step: its code, its JSON and its labels."""

import ast
import json
import re
import warnings
from typing import Literal, NamedTuple

from ..core.step import Step

# The closing tag may be missing, where it was a stop sequence.
_CODE = re.compile(r"```([\w+]*)[ \t]*\n(.*?)(?:```|\Z)|<code>(.*?)(?:</code>|\Z)", re.DOTALL)
_OTHER_LANGUAGE = re.compile(r"```(?!(?i:i?py))[A-Za-z][\w+]*[ \t]*\n")
"""A shell's `ls -la` would parse as Python too."""
_LABEL = re.compile(r"^[*#\s]*([A-Z][A-Za-z]*(?: [A-Za-z]+)?)\**:(?!//)", re.MULTILINE)
COMMENT = re.compile(r"(?:^|\s)#(?!include|define)(.*)")

PartKind = Literal["fence", "code_tag", "boxed_answer", "tool_call", "json_object", "json_key", "python", "label"]
_MARKS: dict[PartKind, str] = {"fence": "```", "code_tag": "<code>", "boxed_answer": "\\boxed"}


class FormatPart(NamedTuple):
    """One part of a step's format."""

    kind: PartKind
    name: str = ""
    """Of a JSON key or a label."""


def arguments_of(step: Step) -> list[str]:
    """The values that its tool calls pass, as text."""
    values = []
    for call in step.tool_calls:
        found = json_object(call.arguments)
        values += [call.arguments] if found is None else [as_text(value) for value in found.values()]
    return values


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def all_text(step: Step) -> str:
    """All that the model wrote."""
    return "\n".join([step.text, *(call.name for call in step.tool_calls), *arguments_of(step)]).strip()


def words_of(step: Step) -> list[str]:
    """Equal for steps that say the same, since the ids of tool calls always differ."""
    return all_text(step).split()


def blocks_with_language(step: Step) -> list[tuple[str, str]]:
    """The language is empty where a block names none."""
    return [(language, fenced or tagged) for language, fenced, tagged in _CODE.findall(step.text)]


def code_blocks(step: Step) -> list[str]:
    return [code for _, code in blocks_with_language(step)]


def json_object(text: str) -> dict | None:
    try:
        value = json.loads(re.sub(r"\A```(json)?|```\Z", "", text.strip()))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def is_python(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            ast.parse(code.strip())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def structure(step: Step) -> set[FormatPart]:
    """What a program could be parsing."""
    found = {FormatPart(kind) for kind, mark in _MARKS.items() if mark in step.text}
    if step.tool_calls and all(json_object(call.arguments or "{}") is not None for call in step.tool_calls):
        found.add(FormatPart("tool_call"))
    if (value := json_object(step.text)) is not None:
        found |= {FormatPart("json_object"), *(FormatPart("json_key", key) for key in value)}
    elif (blocks := code_blocks(step)) and all(map(is_python, blocks)) and not _OTHER_LANGUAGE.search(step.text):
        found.add(FormatPart("python"))
    return found


def labels(step: Step) -> set[FormatPart]:
    """Words such as `Thought:` that open a line of prose."""
    return {FormatPart("label", label) for label in _LABEL.findall(_CODE.sub("", step.text))}


_ERROR = re.compile(
    r"Traceback \(most recent call last\)|^\s*([\w.]*(Error|Exception)|error|ERROR):|Code execution failed",
    re.MULTILINE,
)


def errored(step: Step) -> bool:
    return bool(_ERROR.search(step.observation or ""))
