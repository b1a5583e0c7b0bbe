"""What has been spent: an append-only file, in which each call is first reserved and then settled.

Each line has a checksum and also goes to a spare file, so that damage to either cannot give the budget back.
"""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from filelock import FileLock

from ...core.errors import log
from ...core.migrations import StoredFormat
from ...core.records import Record, digest_bytes

LINE_FORMAT = StoredFormat()


class Reservation(Record):
    """A call that has started, with the most that it can cost."""

    call: str
    account: str
    """The seed or the attempt that pays."""
    worst: float
    until: float
    """The time after which the call cannot be in flight any more."""


class Settlement(Record):
    """A call that has ended, with what it cost."""

    call: str
    replied: bool = False
    dollars: float | None = 0.0
    """None where the model's price is unknown."""
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(slots=True)
class Usage:
    """The sum of some calls' tokens and dollars."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    known_dollars: float = 0.0
    unpriced_calls: int = 0
    assumed_dollars: float = 0.0
    """The part of `known_dollars` that is the worst case of calls whose end we never saw."""

    @property
    def dollars(self) -> float | None:
        """None rather than too low, if any call had no price."""
        return None if self.unpriced_calls else self.known_dollars

    def add(self, settled: Settlement) -> None:
        self.calls += settled.replied
        self.input_tokens += settled.input_tokens
        self.output_tokens += settled.output_tokens
        self.known_dollars += settled.dollars or 0.0
        self.assumed_dollars += 0.0 if settled.replied else settled.dollars or 0.0
        self.unpriced_calls += settled.dollars is None


Entry = Reservation | Settlement


class Ledger:
    """Every thread and worker appends under one lock, and catches up on the others' lines."""

    def __init__(self, folder: Path) -> None:
        self.total = Usage()
        self.accounts: defaultdict[str, Usage] = defaultdict(Usage)
        self.open: dict[str, Reservation] = {}
        self.is_shared = True
        """Whether another process may be writing to it."""
        self._threads, self._processes = threading.RLock(), FileLock(folder / "locks" / "ledger")
        self._main, self._spare = _LedgerFile(folder / "ledger.jsonl"), _LedgerFile(folder / ".ledger.jsonl.spare")
        self._early: dict[str, Settlement] = {}
        """One file may give a settlement before the other has given its reservation."""

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Nobody else appends meanwhile. Threads queue at their own lock first, since the file's is polled."""
        with self._threads, self._processes if self.is_shared else nullcontext():
            yield

    def append(self, *entries: Entry) -> None:
        lines = b"".join(map(_line, entries))
        with self.writing():
            self._main.append(lines)
            self._spare.append(lines)

    def refresh(self) -> "Ledger":
        """The two files are read side by side, so memory holds only the lines in which they differ."""
        with self._threads:
            for in_spare, in_main in zip_longest(self._spare.new_lines(), self._main.new_lines()):
                if in_spare == in_main and not (self._main.alone or self._spare.alone):
                    self._enter(self._main.entry(in_main))
                else:
                    self._pair(self._spare.entry(in_spare), self._spare, self._main)
                    self._pair(self._main.entry(in_main), self._main, self._spare)
        return self

    def damaged_files(self) -> list[Path]:
        """The spare is written last and measured first, so a whole ledger never lacks a line of it."""
        return [self._main.path] if self.refresh()._spare.alone else []

    def mend(self) -> None:
        """Give each of the two files the lines that only the other has."""
        with self.writing():
            for file, other in ((self._main, self._spare), (self._spare, self._main)):
                self.refresh()
                if other.alone:
                    file.append(b"\n")  # A line that lacks only its end then counts, and is not written twice.
                    self.refresh()
                    file.append(b"".join(map(_line, other.alone.values())))
                    if file is self._main:
                        log.warning(f"{file.path} was missing or damaged, and has been restored from its spare.")

    def _pair(self, entry: Entry | None, file: "_LedgerFile", other: "_LedgerFile") -> None:
        if entry and other.alone.pop(key := (type(entry), entry.call), None) is None and key not in file.alone:
            file.alone[key] = entry
            self._enter(entry)

    def _enter(self, entry: Entry | None) -> None:
        if isinstance(entry, Reservation):
            self.open[entry.call] = entry
            entry = self._early.pop(entry.call, None)
        if entry and (reservation := self.open.pop(entry.call, None)):
            self.total.add(entry)
            self.accounts[reservation.account].add(entry)
        elif entry:
            self._early.setdefault(entry.call, entry)


class _LedgerFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.alone: dict[tuple[type, str], Entry] = {}
        """What it has given and the other file has not."""
        self._offset = 0

    def append(self, lines: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(lines)

    def new_lines(self) -> Iterator[bytes]:
        """Those since the last call, up to where the file ends when the first is asked for."""
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open("rb") as file:
            end = os.fstat(file.fileno()).st_size
            file.seek(self._offset)
            while self._offset < end and (line := file.readline(end - self._offset)).endswith(b"\n"):
                self._offset += len(line)
                if line.endswith(b"}\n"):
                    yield line

    def entry(self, line: bytes | None) -> Entry | None:
        """None if the line is torn or damaged."""
        try:
            fields = json.loads(line or b"")
            if (check := fields.pop("check", None)) and check != _checksum(fields):  # Earlier releases wrote none.
                return None
            fields = LINE_FORMAT.upgrade(fields, fields.pop("format"), self.path)
            return Reservation(**fields) if "worst" in fields else Settlement(**fields)
        except (ValueError, KeyError):
            return None


def _line(entry: Entry) -> bytes:
    fields = {"format": LINE_FORMAT.version, **entry.model_dump()}
    # The leading line break closes a line that a kill or a full disk left torn.
    return f"\n{json.dumps(fields | {'check': _checksum(fields)})}\n".encode()


def _checksum(fields: dict) -> str:
    return digest_bytes(json.dumps(fields).encode())[:8]
