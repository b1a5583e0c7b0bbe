"""Any failure dataset as one kind of record: a run of ours, a Who&When Pro release, or a folder of Who&When logs."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from ..core.errors import InputError, log
from ..core.store import DamagedFile
from ..core.text import Json
from ..taxonomy.modes import Taxonomy
from .dataset import PACKED_STORE, Dataset
from .export_destination import was_cut_short
from .formats.helpers import whole_number
from .formats.lost_rows import DAMAGED, MISSING, REWRITE, LostShard, lost_shards, warn_if_short
from .formats.whowhen import read_log
from .formats.whowhen_pro.frameworks import SPLIT_FILES, find_framework
from .formats.whowhen_pro.release import read_release_row
from .parquet_files import count_rows, from_plain, read_plain, read_plain_row
from .schema import BadLabel, Trace

CorpusKind = Literal["warmstart", "whowhen-pro", "whowhen"]

NOTES = "audit"
"""The folder, inside a dataset, that holds what audits and reviewers said of it."""


class RowLocation(NamedTuple):
    """Where a row lies, so that it can be read again alone."""

    file: str
    """Relative to the dataset's root."""
    at: int
    """A shard's row, or a line's first byte."""


class CorpusEntry(NamedTuple):
    """A trace, with what its own format says of it."""

    trace: Trace
    """Who&When logs have no mode: theirs is empty."""
    split: str | None
    """Train, test and so on, where the format has them."""
    framework: str
    """What the official scores are grouped by. For a run of ours, the system."""
    coordinates: list[str]
    """Each step's number, as the format gives it."""
    truth: Json
    """The label as it was written. In a release, `ground_truth`; otherwise `agent`, `step` and `mode`."""
    place: RowLocation


class BadRow(NamedTuple):
    """A row that cannot be read, and why."""

    place: RowLocation
    id: str | None
    fault: str
    about: Literal["row", "step", "speaker"] = "row"
    """`step`: its label names no step. `speaker`: it names one, but by someone else."""


class Corpus:
    """Reads the traces of a folder in any of the three formats."""

    def __init__(self, root: Path | str) -> None:
        self.root = root = Path(root)
        self.kind: CorpusKind
        self.kind, self.files = _recognise(root, dataset := Dataset(root))
        self.dataset = dataset if self.kind == "warmstart" else None

    @cached_property
    def taxonomy(self) -> Taxonomy:
        if self.dataset:
            return self.dataset.index.taxonomy
        return Taxonomy.load(own if (own := self.root / "taxonomy.yaml").is_file() else None)

    @cached_property
    def lost(self) -> list[LostShard]:
        """The shards of a run that are missing, or cannot be opened."""
        return lost_shards(self.root, self.files, self.dataset.manifest.traces) if self.dataset else []

    @cached_property
    def whole_files(self) -> list[str]:
        lost = {shard.file for shard in self.lost}
        return [file for file in self.files if file not in lost and (self.root / file).exists()]

    def warn_of_lost(self) -> None:
        """For a reader that does not go through `entries`."""
        if self.lost:
            which = "; ".join(f"{shard.file}: {shard.fault}" for shard in self.lost)
            log.warning(f"{self.root} lacks {sum(shard.rows for shard in self.lost)} trace(s). {which}. {REWRITE}")

    def entries(self, on_bad_row: Callable[[BadRow], None]) -> Iterator[CorpusEntry]:
        """Stream every row. One that is lost, cannot be read, or has a label on no step goes to `on_bad_row`."""
        for shard in self.lost:
            for at in range(shard.rows):
                on_bad_row(BadRow(RowLocation(shard.file, at), None, shard.fault))
        rows = sum(shard.rows for shard in self.lost)
        for found in (found for file in self.whole_files for found in self._read_file(file)):
            rows += 1
            if isinstance(found, BadRow):
                on_bad_row(found)
            else:
                yield found
        if not self.dataset:
            warn_if_short(self.root, self.files, rows)
        elif rows < (promised := sum(self.dataset.manifest.traces.values())):
            log.warning(f"{self.root} has {rows} of the {promised} traces it had. `warmstart verify` names the others.")

    def count(self) -> int:
        """The number of rows that are there, whether or not they can be read."""
        self.warn_of_lost()
        paths = [self.root / file for file in self.whole_files]
        return sum(map(count_rows, paths)) if self.dataset else sum(1 for path in paths for _ in self._rows(path))

    def refuse(self, row: BadRow) -> None:
        """An `on_bad_row` that raises InputError."""
        if row.fault in (MISSING, DAMAGED):
            others = [shard.file for shard in self.lost if shard.file != row.place.file]
            also = f" (also lost: {', '.join(others)})" if others else ""
            raise InputError(
                f"{self.root / row.place.file}: {row.fault}{also}. {REWRITE} "
                "`export --drop-flagged` writes the other rows."
            )
        which = f"the row {row.id}" if row.id else "a row"
        fix = "`warmstart verify` finds all edits" if self.dataset else "`warmstart audit` lists all such rows"
        raise InputError(f"{self.root / row.place.file}: {which} cannot be read: {row.fault}. {fix}.")

    def entry(self, place: RowLocation) -> CorpusEntry:
        """One row, without reading the others."""
        path = self.root / place.file
        if self.kind == "warmstart":
            raw = read_plain_row(path, place.at)
        else:
            with path.open("rb") as file:
                file.seek(place.at)
                raw = file.read() if self.kind == "whowhen" else file.readline()
        if isinstance(found := self._read(place, raw), BadRow):
            raise InputError(f"{path} has changed since it was opened: {found.fault}. Run the command again.")
        return found

    def _read_file(self, file: str) -> Iterator[CorpusEntry | BadRow]:
        at = -1
        try:
            for at, raw in self._rows(self.root / file):
                yield self._read(RowLocation(file, at), raw)
        except DamagedFile:
            yield from (
                BadRow(RowLocation(file, n), None, DAMAGED) for n in range(at + 1, count_rows(self.root / file))
            )

    def _rows(self, path: Path) -> Iterator[tuple[int, Json | bytes]]:
        if self.kind == "warmstart":
            yield from enumerate(read_plain(path))
        elif self.kind == "whowhen":
            yield 0, path.read_bytes()
        else:
            with path.open("rb") as file:
                at = 0
                for line in file:
                    if line.strip():
                        yield at, line
                    at += len(line)

    def _read(self, place: RowLocation, raw: Json | bytes) -> CorpusEntry | BadRow:
        row, path = None, self.root / place.file
        try:
            row = raw if isinstance(raw, dict) else json.loads(raw)
            if self.kind == "whowhen-pro":
                framework = find_framework(row["framework"]).name
                shown = read_release_row(row, path.stem, self.root / "video_assets" / framework)
                return CorpusEntry(shown.trace, shown.split, framework, shown.coordinates, shown.truth, place)
            if self.kind == "whowhen":
                trace, split = read_log(row, path), None
                truth = {"agent": row["mistake_agent"], "step": trace.when, "mode": trace.mode or None}
            else:
                trace, split = (
                    from_plain(Trace, row | {"when": whole_number(row, "when")}),
                    path.stem.rpartition("-")[0],
                )
                truth = {"agent": trace.who, "step": trace.when, "mode": trace.mode}
            return CorpusEntry(trace, split, trace.system, [*map(str, range(len(trace.steps)))], truth, place)
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as cause:
            if not isinstance(row, dict):
                return BadRow(place, None, _fault(cause))
            name = row.get("id")
            return BadRow(place, name if isinstance(name, str) else None, _fault(cause), _about(cause))


def _recognise(root: Path, dataset: Dataset) -> tuple[CorpusKind, list[str]]:
    def relative(paths: list[Path]) -> list[str]:
        return [path.relative_to(root).as_posix() for path in paths]

    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Name a run's `out`, a Who&When Pro release or Who&When logs.")
    if was_cut_short(root):
        raise InputError(f"An export to {root} was cut short, so only part of it is there. Run that export again.")
    store = "store" if (root / "manifest.json").is_file() else "store/campaign"
    if (root / store).exists() or (root / PACKED_STORE).exists():
        return "warmstart", relative(dataset.shards())
    if splits := [path for name in SPLIT_FILES if (path := root / "data" / f"{name}.jsonl").is_file()]:
        return "whowhen-pro", relative(splits)
    logs = [path for depth in ("", "*/") for path in root.glob(f"{depth}*.json") if re.fullmatch(r"\d+", path.stem)]
    if logs:
        return "whowhen", relative(sorted(logs, key=lambda path: (path.parent, int(path.stem))))
    raise InputError(
        f"{root} holds no traces. Name a run's `out` (it has manifest.json), a Who&When Pro release "
        "(it has data/text.jsonl or the like), or a folder of Who&When logs (1.json, 2.json, ...)."
    )


def _about(cause: Exception) -> Literal["row", "step", "speaker"]:
    raised = cause.errors()[0].get("ctx", {}).get("error") if isinstance(cause, ValidationError) else cause
    return raised.about if isinstance(raised, BadLabel) else "row"


def _fault(cause: Exception) -> str:
    if isinstance(cause, ValidationError):
        first = cause.errors()[0]
        return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")]))
    return f"it lacks {cause}" if isinstance(cause, KeyError) else str(cause).rstrip(".")
