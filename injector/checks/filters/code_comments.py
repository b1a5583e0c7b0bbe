"""The `#` comments in a step's code. A heading, an order's id and a `#` in a string are none."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

from ....core.step import Step, ToolCall
from ...step_contents import blocks_with_language, is_python, json_object

_PROSE = "md|markdown|rst|txt|text|plaintext|html|css|json|csv|tex|latex"
_PROSE_FILE = re.compile(rf"\S+\.({_PROSE})", re.IGNORECASE)
_SOURCE_FILE = r"\S+\.(py|pyi|sh|rb|pl|r|jl|ya?ml|toml|cfg)"
_CODE_ARGUMENT = re.compile(r"(\w+_)?(code|commands?|cmd|script|patch|diff)", re.IGNORECASE)
_TAKES_CODE = re.compile(rf"\b(python[\d.]*|bash|sh|ruby|perl|Rscript|\w*patch|apply|{_SOURCE_FILE})(?![\w./])")
_PIECE = re.compile(
    r"(?<!<)<<-? ?(?P<quote>['\"]?)(?P<end>[A-Za-z_]\w*)(?P=quote)(?P<rest>[^\n]*)\n"
    r"(?P<document>.*?)^[ \t]*(?P=end)['\"]?[ \t]*$"
    r"|(?P<quotes>'''|\"\"\")(?P<string>.*?)(?P=quotes)"
    r"""|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
    r"|(?<!\S)#(?!!|[A-Za-z]*\d|include|define|if|endif|pragma)(?P<comment>[^\n]*)",
    re.DOTALL | re.MULTILINE,
)


class CodeLine(NamedTuple):
    """One line of code, stripped. Either part may be empty."""

    code: str
    comment: str


def code_lines(step: Step) -> list[CodeLine]:
    """The lines of its code blocks, and of the code that its tool calls pass."""
    blocks = [code for language, code in blocks_with_language(step) if not re.fullmatch(_PROSE, language.lower())]
    passed = [code for call in step.tool_calls for code in _code_passed(call)]
    return [line for code in (*blocks, *passed) for line in _lines(code)]


def comments_of(step: Step) -> list[CodeLine]:
    """Each comment with the code that it describes: that of its own line, or else of the next."""
    lines = code_lines(step)
    return [
        CodeLine(line.code or following.code, line.comment)
        for line, following in zip(lines, [*lines[1:], CodeLine("", "")], strict=False)
        if line.comment
    ]


def _code_passed(call: ToolCall) -> Iterator[str]:
    given = {
        name: "\n".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in (json_object(call.arguments) or {}).items()
    }
    to_source = any(re.fullmatch(_SOURCE_FILE, value, re.IGNORECASE) for value in given.values())
    to_prose = any(map(_PROSE_FILE.fullmatch, given.values()))
    for name, value in given.items():
        is_code = _CODE_ARGUMENT.fullmatch(name) or to_source or (not to_prose and _reads_as_python(value))
        # An editor's `old_str` quotes what others wrote.
        if is_code and not name.startswith("old"):
            yield value


def _reads_as_python(text: str) -> bool:
    """A heading with one word under it parses too."""
    return bool(re.search(r"^[^#\n]*(=|\w\(|\breturn )", text, re.MULTILINE)) and is_python(dedent(text))


def _lines(source: str) -> list[CodeLine]:
    comments = dict(_comments(source))
    return [
        CodeLine(line.removesuffix(f"#{comments[n]}").strip(), comments[n].strip("# \t\r"))
        if n in comments
        else CodeLine(line.strip(), "")
        for n, line in enumerate(source.split("\n"))
    ]


def _comments(source: str, first: int = 0) -> Iterator[tuple[int, str]]:
    """By the number of their line. A here-document or a long string has comments only if it holds code."""
    for piece in _PIECE.finditer(source):
        part = next((name for name in ("comment", "document", "string") if piece[name]), None)
        if part is None:
            continue
        number = first + source.count("\n", 0, piece.start(part))
        command = source[source.rfind("\n", 0, piece.start()) + 1 : piece.start()] + (piece["rest"] or "")
        if part == "comment":
            yield number, piece[part]
        elif _TAKES_CODE.search(command) if part == "document" else _reads_as_python(piece[part]):
            yield from _comments(piece[part], number)
