"""One pack: many stored files in a SQLite Archive, which `sqlite3 -Ax` unpacks. Its spare is the pack of their spares.

A pack is written under a scratch name, and never changes afterwards. So its readers take no lock, and SQLite's trouble
with network file systems does not arise. Its name holds its place in the order, its own checksum and its spare's.
"""

import re
import sqlite3
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from ..errors import Halt, log
from ..files import hash_of, sync
from ..migrations import StoredFormat
from .checked_files import FILE_NAME, SPARE, FindImages, for_spare, is_intact, spare_of

PACK_FORMAT = StoredFormat()
PACK_NAME = re.compile(r"\d{6}-([0-9a-f]{12})-([0-9a-f]{12})\.sqlar")
LOSS = ".loss"
"""This file lies among the packs from when some of their members are lost, until what needed those is reopened."""
_MEMBER = re.compile(rf"\w+/[0-9a-f]{{2}}/{FILE_NAME.pattern}")
_UNREADABLE = (sqlite3.Error, zlib.error, TypeError, ValueError)


@dataclass(frozen=True)
class Pack:
    """Its members are named as the files were under the store's folder."""

    path: Path

    @property
    def number(self) -> int:
        return int(self.path.name[:6])

    @classmethod
    def write(cls, folder: Path, number: int, members: Iterable[tuple[str, bytes]]) -> "Pack":
        """The pack goes in before its spare, and both are on the disk when this returns."""
        folder.mkdir(exist_ok=True)
        scratch = [folder / f".{uuid.uuid4().hex}.tmp" for _ in range(2)]
        try:
            with _new_archive(scratch[0]) as own, _new_archive(scratch[1]) as spare:
                for name, data in members:
                    is_image = for_spare(data) != data
                    row = name, len(data), data if is_image else min(data, zlib.compress(data, 3), key=len)
                    own.execute(_INSERT, row)
                    spare.execute(_INSERT, (name, 0, b"") if is_image else row)
            path = folder / f"{number:06d}-{_checksum(scratch[0])}-{_checksum(scratch[1])}.sqlar"
            for written, place in zip(scratch, (path, spare_of(path)), strict=True):
                sync(written)
                written.replace(place)
            sync(folder)
            return cls(path)
        finally:
            for written in scratch:
                written.unlink(missing_ok=True)

    def is_whole(self) -> bool:
        return _is_whole(self.path)

    def names(self, folder: str) -> list[str]:
        """Of the members in one folder."""
        own, spare = _names(self.path, folder), _names(spare_of(self.path), folder)
        if own is not None and (spare is None or own == spare or self._was_whole):
            return own
        return spare or []

    def has(self, name: str) -> bool:
        """Whether it should hold this member, even if that can no longer be read."""
        return name in self.names(name.partition("/")[0])

    def read(self, name: str, *, spare: bool = False) -> bytes | None:
        """None if it is not there, or is damaged."""
        with suppress(*_UNREADABLE), _opened(spare_of(self.path) if spare else self.path) as archive:
            size, data = archive.execute("SELECT sz, data FROM sqlar WHERE name = ?", (name,)).fetchone()
            data = zlib.decompress(data) if len(data) < size else data
            return data if is_intact(name, data) else None
        return None

    def mend(self, find_images: FindImages) -> bool:
        """Write it anew under its number, from what can be read of it and of its spare. False if anything was lost."""
        is_whole, has_whole_spare = self.is_whole(), _is_whole(spare_of(self.path))
        if is_whole and has_whole_spare:
            return True
        trusted = [self.path] if is_whole else [spare_of(self.path)] + [self.path] * (not has_whole_spare)
        lacking = {name for path in trusted for name in _names(path, "") or ()}
        is_listed = is_whole or has_whole_spare

        def readable() -> Iterator[tuple[str, bytes]]:
            for name in sorted(lacking):
                if (data := self.read(name)) is not None or (data := self.read(name, spare=True)) is not None:
                    lacking.remove(name)
                    yield name, data
                elif is_whole:
                    raise _passing_fault(self.path)

        def found_elsewhere() -> Iterator[tuple[str, bytes]]:
            blobs = {name.rpartition("/")[2]: name for name in lacking if name.startswith("blobs/")}
            for key, image in find_images(blobs) if blobs else ():
                lacking.remove(blobs[key])
                yield blobs[key], image

        mended = self.write(self.path.parent, self.number, chain(readable(), found_elsewhere()))
        if lacking or not is_listed:
            self.path.with_name(LOSS).touch()
        if mended != self and (lacking or not is_listed):
            lost = f"{len(lacking)} of its files are lost" if is_listed else "so is its spare"
            log.warning(f"{self.path} is missing or damaged, and {lost}. What it held is made again where it can be.")
            with suppress(FileNotFoundError):
                self.path.replace(self.path.with_name(f".{self.path.name}.damaged"))
        elif not is_whole:
            log.warning(f"{self.path} was missing or damaged, and has been restored. Nothing was lost.")
        for old in (spare_of(self.path), self.path) if mended != self else ():
            old.unlink(missing_ok=True)
        return is_listed and not lacking

    @cached_property
    def _was_whole(self) -> bool:
        return self.is_whole()


_INSERT = f"INSERT INTO sqlar VALUES (?, {0o100644}, 0, ?, ?)"


@contextmanager
def _new_archive(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?nolock=1", uri=True)) as archive:
        archive.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = {PACK_FORMAT.version};"
            "CREATE TABLE sqlar(name TEXT PRIMARY KEY, mode INT, mtime INT, sz INT, data BLOB)"
        )
        yield archive
        archive.commit()


def _opened(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True))


def _names(path: Path, folder: str) -> list[str] | None:
    """All of them, if `folder` is empty. None if the file is missing or damaged."""
    try:
        with _opened(path) as archive:
            (version,) = archive.execute("PRAGMA user_version").fetchone()
            if version != PACK_FORMAT.version and _is_whole(path):
                PACK_FORMAT.check(version, path)
            query = "SELECT group_concat(name) FROM sqlar WHERE name GLOB ?"
            (names,) = archive.execute(query, (f"{folder}/*" if folder else "*",)).fetchone()
    except _UNREADABLE as error:
        # A fault that passes must not be taken for a loss, or what the pack holds would be paid for again.
        if _is_whole(path):
            raise _passing_fault(path) from error
        return None
    return sorted(filter(_MEMBER.fullmatch, (names or "").split(",")))


def _passing_fault(path: Path) -> Halt:
    return Halt(f"{path} is whole, but the file system failed to read it. Run the same command again.")


def _is_whole(path: Path) -> bool:
    """Of a pack or its spare. It reads all of the file."""
    named = PACK_NAME.search(path.name)
    return bool(named) and _checksum(path) == named[2 if path.name.endswith(SPARE) else 1]


def _checksum(path: Path) -> str | None:
    return (found := hash_of(path)) and found[:12]
