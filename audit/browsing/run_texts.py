"""Searching all that the runs say. The text lies in a temporary file, since it can be larger than memory."""

import os
import tempfile

from ...core.text import clean

BATCH = 100
"""Runs that are read at once. After each read, this thread waits for its turn again."""


class RunTexts:
    """One thread may add while others search."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._places: list[tuple[str, int, int]] = []
        self._last: tuple[bytes, int, set[str]] = (b"", 0, set())

    def add(self, name: str, text: str) -> None:
        start, data = self._file.tell(), _folded(text)
        self._file.write(data)
        self._places.append((name, start, start + len(data)))

    def holding(self, sought: str) -> set[str]:
        """The ids of the runs that hold this text, in any letter case and with any spacing."""
        if not (wanted := _folded(sought)):
            return set()
        _, done, found = last if (last := self._last)[0] == wanted else (wanted, 0, set())
        places, found = self._places[done:], set(found)
        for batch in (places[at : at + BATCH] for at in range(0, len(places), BATCH)):
            first = batch[0][1]
            text = os.pread(self._file.fileno(), batch[-1][2] - first, first)
            found |= {name for name, start, end in batch if text.find(wanted, start - first, end - first) >= 0}
        self._last = wanted, done + len(places), found
        return found


def _folded(text: str) -> bytes:
    return " ".join(clean(text).casefold().split()).encode()
