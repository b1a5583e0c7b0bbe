"""Telling that a row holds no question, though the card's template puts words of its own around it."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

from jinja2 import Environment, Template, nodes

from .read_rows import fold

_NAMES = (
    re.compile(r"(\w+_)?(ques|question)(_text|_content)?|q"),
    re.compile(r"(\w+_)?(problem|query|prompt|instruction|goal|task)(_text|_statement|_description)?"),
)
"""Of a column that holds the question, the surest first."""


def is_blank(value: Any) -> bool:
    text = "" if value is None else str(value)
    return all(each.isspace() or unicodedata.category(each) in ("Cf", "Cc") for each in text)


class QuestionParts:
    """The expressions that a question's template prints for every row. One inside `{% if %}` may be empty."""

    def __init__(self, jinja: Environment, template: str, columns: Collection[str]) -> None:
        outputs = (each for each in jinja.parse(template).body if isinstance(each, nodes.Output))
        printed = [
            (_name(part), jinja.from_string(nodes.Template([nodes.Output([part])])))
            for output in outputs
            for part in output.nodes
            for names in [{each.name for each in nodes.Output([part]).find_all(nodes.Name)}]
            if names and names <= set(columns)
        ]
        by_name = ([part for part in printed if pattern.fullmatch(fold(part[0]))] for pattern in _NAMES)
        self._named: list[tuple[str, Template]] = next(filter(None, by_name), [])
        self._printed, self._columns = printed, set(columns) - {"row"}

    def blank(self, values: Mapping[str, Any], row: Mapping[str, Any], *, stands_alone: bool) -> str | None:
        """The column that lacks the question. A question that `stands_alone`, with no attachment, needs some cell."""
        parts = self._named
        if not parts and stands_alone and all(is_blank(row.get(name)) for name in self._columns):
            parts = self._printed
        return parts[0][0] if parts and all(is_blank(part.render(values)) for _, part in parts) else None


def _name(part: nodes.Node) -> str:
    """`question`, for each of `question | trim`, `item.question` and `row["question"]`."""
    if isinstance(part, nodes.Getitem) and isinstance(part.arg, nodes.Const) and isinstance(part.arg.value, str):
        return part.arg.value
    if isinstance(part, nodes.Call) and isinstance(part.node, nodes.Getattr):
        return _name(part.node.node)
    if isinstance(part, nodes.Getattr | nodes.Name):
        return part.attr if isinstance(part, nodes.Getattr) else part.name
    return next(filter(None, map(_name, part.iter_child_nodes())), "")
