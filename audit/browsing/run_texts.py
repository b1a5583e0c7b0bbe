"""Searching all that the runs say. The text lies in a temporary file, since it can be larger than memory."""

import os
import tempfile

from ...core.text import clean


class RunTexts:
    """One thread may add while others search."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._places: list[tuple[str, int, int]] = []
        self._last: tuple[bytes, int, set[str]] = (b"", 0, set())

    def add(self, name: str, text: str) -> None:
        start, data = self._file.tell(), _folded(text)
        self._file.write(data)
        self._places.append((name, len(data), start))

    def holding(self, sought: str) -> set[str]:
        """The ids of the runs that hold this text, in any letter case and with any spacing."""
        if not (wanted := _folded(sought)):
            return set()
        _, done, found = last if (last := self._last)[0] == wanted else (wanted, 0, set())
        places, file = self._places[done:], self._file.fileno()
        found = found | {name for name, size, start in places if wanted in os.pread(file, size, start)}
        self._last = wanted, done + len(places), found
        return found


def _folded(text: str) -> bytes:
    return " ".join(clean(text).casefold().split()).encode()
