"""What has been spent: an append-only file, in which each call is first reserved and then settled.

Each line has a checksum and also goes to a spare file, so that damage to either cannot give the budget back.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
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


@dataclass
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


class Ledger:
    """Every thread and worker appends under one file lock, and catches up on the others' lines."""

    def __init__(self, folder: Path) -> None:
        self.total = Usage()
        self.accounts: defaultdict[str, Usage] = defaultdict(Usage)
        self.open: dict[str, Reservation] = {}
        self.writing = FileLock(folder / "locks" / "ledger")
        self.reading = threading.RLock()
        self._main, self._spare = _LedgerFile(folder / "ledger.jsonl"), _LedgerFile(folder / ".ledger.jsonl.spare")
        self._entered: set[str] = set()

    def append(self, *entries: Reservation | Settlement) -> None:
        # Threads queue at their own lock first, since the file's is polled.
        with self.reading, self.writing:
            self._main.append(entries)
            self._spare.append(entries)

    def refresh(self) -> "Ledger":
        with self.reading:
            entries = [*self._spare.new_entries(), *self._main.new_entries()]
            for entry in entries:
                if isinstance(entry, Reservation) and entry.call not in self._entered:
                    self._entered.add(entry.call)
                    self.open[entry.call] = entry
            # Afterwards, since one file may hold the settlement of a reservation that only the other has.
            for entry in entries:
                if isinstance(entry, Settlement) and (reservation := self.open.pop(entry.call, None)):
                    self.total.add(entry)
                    self.accounts[reservation.account].add(entry)
        return self

    def damaged_files(self) -> list[Path]:
        """The spare is written last and read first, so a whole ledger never lacks a line of it."""
        return [self._main.path] if self._lacking()[self._main] else []

    def mend(self) -> None:
        """Give each of the two files the lines that only the other has."""
        with self.reading, self.writing:
            for file, entries in self._lacking().items():
                if entries:
                    file.append(entries)
                if entries and file is self._main:
                    log.warning(f"{file.path} was missing or damaged, and has been restored from its spare.")

    def _lacking(self) -> dict["_LedgerFile", list[Reservation | Settlement]]:
        spare, main = (
            {(type(entry), entry.call): entry for entry in _LedgerFile(file.path).new_entries()}
            for file in (self._spare, self._main)
        )
        return {
            self._main: [entry for key, entry in spare.items() if key not in main],
            self._spare: [entry for key, entry in main.items() if key not in spare],
        }


class _LedgerFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0

    def append(self, entries: Iterable[Reservation | Settlement]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            for entry in entries:
                fields = {"format": LINE_FORMAT.version, **entry.model_dump()}
                # The leading line break closes a line that a kill or a full disk left torn.
                file.write(f"\n{json.dumps(fields | {'check': _checksum(fields)})}\n")

    def new_entries(self) -> list[Reservation | Settlement]:
        """Those since the last call. A torn or damaged line is passed over."""
        entries = []
        if self.path.exists():
            with self.path.open("rb") as file:
                file.seek(self._offset)
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._offset += len(line)
                    if line.endswith(b"}\n") and (entry := self._entry(line)):
                        entries.append(entry)
        return entries

    def _entry(self, line: bytes) -> Reservation | Settlement | None:
        try:
            fields = json.loads(line)
            if (check := fields.pop("check", None)) and check != _checksum(fields):  # Earlier releases wrote none.
                return None
            fields = LINE_FORMAT.upgrade(fields, fields.pop("format"), self.path)
            return Reservation(**fields) if "worst" in fields else Settlement(**fields)
        except (ValueError, KeyError):
            return None


def _checksum(fields: dict) -> str:
    return digest_bytes(json.dumps(fields).encode())[:8]
