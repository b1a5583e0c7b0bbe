"""The rows of a JSON or JSONL file, read a piece at a time, since a file may be larger than a run's memory."""

import json
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from ...core.errors import InputError

PIECE = 1 << 18
"""Characters."""
_DECODER = json.JSONDecoder(strict=False)
_INK = re.compile(r"[^\s\ufeff]")
_INK_IN_A_LIST = re.compile(r"[^ \t\n\r]")


def json_rows(path: Path, file: TextIO) -> Iterator[tuple[str, Any]]:
    """A series of objects, a list of them, or one object that holds nothing but such a list and some notes."""
    reader, may_be_wrapped = _Reader(file), path.suffix.lower() == ".json"
    try:
        if reader.skip_to(_INK) == "[":
            deque(reader.items(), 0)  # A broken list is refused whole, however few of its rows are wanted.
            (reader := _Reader(file)).skip_to(_INK)
            yield from _numbered(reader.items())
            may_be_wrapped = False
        while reader.skip_to(_INK):
            line, value = reader.line, reader.value()
            if may_be_wrapped and isinstance(value, dict) and not reader.skip_to(_INK):
                lists = [each for each in value.values() if isinstance(each, list) and each]
                lists = [each for each in lists if isinstance(each[0], dict)]
                value = lists[0] if len(lists) == 1 else value
            yield from _numbered(iter(value)) if isinstance(value, list) else [(f"line {line}", value)]
            may_be_wrapped = False
    except (ValueError, RecursionError) as error:
        problem = reader.placed(error) if isinstance(error, json.JSONDecodeError) else error
        raise InputError(
            f"{path}: broken JSON: {problem}. Use double quotes, and no comments, code fences or trailing commas."
        ) from None


def _numbered(items: Iterator[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"item {number}", item) for number, item in enumerate(items, 1))


class _Reader:
    """A place in a file, with the text that follows it."""

    def __init__(self, file: TextIO) -> None:
        file.seek(0)
        self.line = 1
        self._file, self._text, self._at, self._dropped = file, "", 0, 0

    def skip_to(self, ink: re.Pattern[str]) -> str:
        """Returns the character that it stops before, or none at the end of the file."""
        while (found := ink.search(self._text, self._at)) is None:
            self._move_to(len(self._text))
            if not self._read_on():
                return ""
        self._move_to(found.start())
        return found[0]

    def value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError:
                if not self._read_on():
                    raise
                continue
            # A number that the piece cuts, as at `1e-`, reads as another.
            if end + 2 < len(self._text) or not self._read_on():
                self._move_to(end)
                return value

    def items(self) -> Iterator[Any]:
        """Of the list that begins here."""
        self._at += 1
        after = "]" if self.skip_to(_INK_IN_A_LIST) == "]" else ","
        while after == ",":
            self.skip_to(_INK_IN_A_LIST)
            yield self.value()
            after = self.skip_to(_INK_IN_A_LIST)
            self._at += after == ","
        if after != "]":
            raise json.JSONDecodeError("Expecting ',' delimiter", self._text, self._at)
        self._at += 1

    def placed(self, error: json.JSONDecodeError) -> json.JSONDecodeError:
        """With its line and column in the whole file."""
        self._file.seek(0)
        return json.JSONDecodeError(error.msg, self._file.read(at := self._dropped + error.pos), at)

    def _move_to(self, at: int) -> None:
        self.line += self._text.count("\n", self._at, at)
        self._at = at

    def _read_on(self) -> bool:
        """As much again as is in hand, so that a long value is not decoded over and over."""
        if more := self._file.read(max(PIECE, len(self._text) - self._at)):
            self._text, self._dropped, self._at = self._text[self._at :] + more, self._dropped + self._at, 0
        return bool(more)
