"""Which pack holds a file. It takes eight bytes of memory for each, and only for the folders that are asked about."""

import os
import re
import threading
from array import array
from bisect import bisect_left, insort
from collections import defaultdict
from functools import partial
from pathlib import Path

from ..errors import log
from .checked_files import SPARE, listed
from .pack_file import PACK_NAME, Pack

_PLACES = 1 << 20
"""An entry is the start of a key, and below that the place of a pack."""


class PackIndex:
    """It follows the packs as they come, in this process or on another machine."""

    def __init__(self, root: Path) -> None:
        self.folder = root / "packs"
        self._changes = root / "locks" / "pack-changes"
        """It grows by a line with each. Opening a file is what makes a network file system look again."""
        self._seen_changes: int | None = None
        self._packs: list[Pack] = []
        self._entries: defaultdict[str, array[int]] = defaultdict(partial(array, "Q"))
        """Sorted, by the folder and the two characters under which the files lay."""
        self._packs_read: dict[str, int] = {}
        """By folder."""
        self._lock = threading.Lock()

    def on_disk(self) -> list[Pack]:
        """The oldest first. Of some, only the spare may be left."""
        names = {name[1 : -len(SPARE)] if name.endswith(SPARE) else name for name in listed(self.folder)}
        return [Pack(self.folder / name) for name in sorted(filter(PACK_NAME.fullmatch, names))]

    def prepare(self) -> None:
        """Before workers start, since a network file system may remember for a while that a name was not there."""
        for folder in (self.folder, self._changes.parent):
            folder.mkdir(parents=True, exist_ok=True)
        self._changes.touch()

    def announce(self, pack: Pack) -> None:
        """After it has come or been mended, and before any file that it holds is removed."""
        self.prepare()
        with self._changes.open("a") as file:
            file.write(f"\n{pack.number:06d}")

    def gone(self) -> list[int]:
        """The numbers of the packs that are missing with their spares. A copy of the store cannot tell of its last."""
        lines = self._changes.read_bytes() if self._changes.exists() else b""
        numbers = {pack.number for pack in self.on_disk()}
        return sorted(set(range(1, max([0, *numbers, *map(int, re.findall(rb"\d{6}", lines))]) + 1)) - numbers)

    def candidates(self, name: str) -> list[Pack]:
        """The packs that hold a file whose key starts like this one's, the newest first."""
        changes, (parent, _, file) = self._count_changes(), name.rpartition("/")
        with self._lock:
            if changes != self._seen_changes:
                self._follow(changes)
            self._read_names(parent.partition("/")[0])
            entries, start = self._entries.get(parent, ()), _start_of(file)
            found = entries[bisect_left(entries, start) : bisect_left(entries, start + _PLACES)]
            return [self._packs[entry - start] for entry in reversed(found)]

    def _count_changes(self) -> int:
        try:
            file = os.open(self._changes, os.O_RDONLY)
        except (FileNotFoundError, NotADirectoryError):
            return 0
        try:
            return os.fstat(file).st_size
        finally:
            os.close(file)

    def _follow(self, changes: int) -> None:
        packs = self.on_disk()
        if self._seen_changes is None and (gone := self.gone()):
            log.warning(f"Pack {gone[0]} is missing from {self.folder}, with its spare. Restore it from a copy.")
        if packs[: len(self._packs)] != self._packs:
            self._entries.clear()
            self._packs_read.clear()
        self._packs, self._seen_changes = packs, changes

    def _read_names(self, folder: str) -> None:
        for place in range(self._packs_read.get(folder, 0), len(self._packs)):
            for name in self._packs[place].names(folder):
                parent, _, file = name.rpartition("/")
                insort(self._entries[parent], _start_of(file) + place)
            self._packs_read[folder] = place + 1


def _start_of(file: str) -> int:
    """Its first two characters are in its folder's name already."""
    return int(file.removesuffix(".json")[2:13], 16) * _PLACES
