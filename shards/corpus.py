"""Any DATA as one kind of record: a run of ours, a Who&When Pro release, Who&When logs, or other tools' logs.

`graded_runs` gives all its runs, each with a verdict. `Corpus` gives those that have a label.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from ..core.errors import InputError, log
from ..core.store import DamagedFile
from ..core.text import Json
from ..taxonomy.modes import Taxonomy
from .dataset import Dataset
from .export_destination import MANIFEST
from .formats.data_kinds import WHAT_TO_NAME, CorpusKind, has_store, recognise
from .formats.helpers import whole_number
from .formats.logs.graded_run import GradedRun
from .formats.logs.log_files import READ_ERRORS
from .formats.logs.log_folder import NOTES as NOTES
from .formats.logs.log_folder import LogFolder
from .formats.lost_rows import DAMAGED, MISSING, REWRITE, LostShard, lost_shards, warn_if_short
from .formats.whowhen import is_injected, read_log
from .formats.whowhen_pro.frameworks import find_framework
from .formats.whowhen_pro.read_trajectory import task_options
from .formats.whowhen_pro.release import read_release_row
from .parquet_files import SHARD_GLOB, count_rows, from_plain, read_plain, read_plain_row, split_in
from .schema import BadLabel, Origin, Trace


class RowLocation(NamedTuple):
    """Where a row lies, so that it can be read again alone."""

    file: str
    """Relative to the dataset's root."""
    at: int
    """A shard's row, a line's first byte, or a run's place in its log."""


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
    injected: bool = True
    """Whether the error was put there, or is the agent's own."""
    options: dict[str, str] = {}  # noqa: RUF012
    """A multiple-choice question's, from letter to text, where a release keeps them apart from the question."""

    @property
    def origin(self) -> Origin:
        """A run of ours says so in its provenance, a release beside its label. People's labels are of natural ones."""
        if made := self.trace.provenance:
            return made.origin
        return "injected" if self.injected and self.truth.get("origin") != "natural" else "natural"


class BadRow(NamedTuple):
    """A row that cannot be read, and why."""

    place: RowLocation
    id: str | None
    fault: str
    about: Literal["row", "step", "speaker"] = "row"
    """`step`: its label names no step. `speaker`: it names one, but by someone else."""


def graded_runs(data: Path | str, *, notes: Path | None = None, strict: bool = False) -> Iterator[GradedRun]:
    """Stream the runs of any DATA, each with its verdict, and with its label if it has one.

        for found in graded_runs("logs/"):
            found.verdict   # "passed", "failed" or "unknown"
            found.run       # a Run
            found.trace     # the same run as a Trace, with who, when and mode; or None
            found.injected  # whether that error was put there

    `failures_among`, in formats/logs/log_folder.py, keeps the failures, and warns of the unknown verdicts.
    A run of ours gives its published traces; natural_failures.py has the seeds that failed.
    `notes` is the folder that `review` had as --out. What cannot be read is left out with a warning, unless `strict`.
    """
    corpus = Corpus(data, notes, needs_labels=False)
    return corpus.runs(corpus.refuse if strict else corpus.pass_over)


class Corpus:
    """Reads the traces of any DATA. Of other tools' logs, those are the runs that have a label."""

    def __init__(self, root: Path | str, notes: Path | None = None, *, needs_labels: bool = True) -> None:
        """`notes` is the folder that `review` had as --out."""
        self.path = path = Path(root)
        self.kind: CorpusKind
        self.kind, self.files = recognise(path, dataset := Dataset(path))
        self.dataset = dataset if self.kind == "warmstart" else None
        self.logs = LogFolder(path, notes) if self.kind == "logs" else None
        self.root = self.logs.root if self.logs else path
        """The folder that `files` are in."""
        self._told_of_unlabelled = False
        if self.logs:
            self.files = self.logs.files
            if not self.files:
                raise InputError(f"{path} holds no traces. {WHAT_TO_NAME}")
            if needs_labels:
                self._require_labels()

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

    def runs(self, on_bad_row: Callable[[BadRow], None], *, reviewed: bool = True) -> Iterator[GradedRun]:
        """Every run, labelled or not. Without `reviewed`, what people said of logs is left out."""
        if not self.logs:
            return map(_as_graded, self.entries(on_bad_row))

        def on_bad_file(file: str, cause: Exception) -> None:
            on_bad_row(BadRow(RowLocation(file, 0), None, _fault(cause), _about(cause)))

        return self.logs.runs(on_bad_file, reviewed=reviewed)

    def entries(self, on_bad_row: Callable[[BadRow], None]) -> Iterator[CorpusEntry]:
        """Stream every row. One that is lost, cannot be read, or has a label on no step goes to `on_bad_row`."""
        if self.logs:
            yield from self._labelled_logs(on_bad_row)
            return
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
        """The number of rows that are there, whether or not they can be read. Of logs, the number of runs."""
        if self.logs:
            return sum(1 for _ in self.runs(self.pass_over))
        self.warn_of_lost()
        paths = [self.root / file for file in self.whole_files]
        return sum(map(count_rows, paths)) if self.dataset else sum(1 for path in paths for _ in self._rows(path))

    def pass_over(self, row: BadRow) -> None:
        """An `on_bad_row` that warns."""
        which = "" if self.logs else f"{row.id or 'a row'} of "
        log.warning(f"Left out {which}{self.root / row.place.file}, which cannot be read: {row.fault}.")

    def refuse(self, row: BadRow) -> None:
        """An `on_bad_row` that raises InputError."""
        if self.logs:
            raise InputError(f"{self.root / row.place.file} cannot be read: {row.fault}.")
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
        if self.logs:
            with suppress(*READ_ERRORS, OSError):
                if entry := _as_entry(self.logs.run(*place)):
                    return entry
            raise InputError(f"{path} or its labels have changed since it was opened. Run the command again.")
        if self.kind == "warmstart":
            raw = read_plain_row(path, place.at)
        else:
            with path.open("rb") as file:
                file.seek(place.at)
                raw = file.read() if self.kind == "whowhen" else file.readline()
        if isinstance(found := self._read(place, raw), BadRow):
            raise InputError(f"{path} has changed since it was opened: {found.fault}. Run the command again.")
        return found

    def _require_labels(self) -> None:
        bad, count = list[BadRow](), 0
        for found in self.runs(bad.append):
            if found.trace:
                return
            count += 1
        if not count:
            self.refuse(bad[0])
        raise InputError(
            f"{self.path} holds another tool's logs, and none of its {count} run(s) has a label, which this command "
            f"needs. To label them, run `warmstart review {self.path}`. They serve `show`, `profile` and "
            "`audit --against` as they are."
        )

    def _labelled_logs(self, on_bad_row: Callable[[BadRow], None]) -> Iterator[CorpusEntry]:
        left_out = 0
        for found in self.runs(on_bad_row):
            left_out += not found.trace
            yield from filter(None, [_as_entry(found)])
        if left_out and not self._told_of_unlabelled:
            self._told_of_unlabelled = True
            log.warning(f"{self.path}: left out {left_out} run(s) with no label.")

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
                injected = shown.truth.get("origin") != "natural"
                said = shown.trace, shown.split, framework, shown.coordinates, shown.truth
                return CorpusEntry(*said, place, injected, task_options(row))
            if self.kind == "whowhen":
                trace, folder = read_log(row, path), path.absolute().parent
                # The folders of our export are its splits. Those of the original are its two systems.
                split = folder.name if "mistake_mode" in row and (folder.parent / MANIFEST).is_file() else None
                truth = {"agent": row["mistake_agent"], "step": trace.when, "mode": trace.mode or None}
            else:
                trace, split = from_plain(Trace, row | {"when": whole_number(row, "when")}), split_in(path)
                truth = {"agent": trace.who, "step": trace.when, "mode": trace.mode}
            natural = trace.provenance is not None and trace.provenance.origin == "natural"
            injected = is_injected(row) if self.kind == "whowhen" else not natural
            return CorpusEntry(trace, split, trace.system, _numbers(trace), truth, place, injected)
        except READ_ERRORS as cause:
            if not isinstance(row, dict):
                return BadRow(place, None, _fault(cause))
            name = row.get("id")
            return BadRow(place, name if isinstance(name, str) else None, _fault(cause), _about(cause))


def _numbers(trace: Trace) -> list[str]:
    return [*map(str, range(len(trace.steps)))]


def _as_entry(found: GradedRun) -> CorpusEntry | None:
    if not (trace := found.trace):
        return None
    truth = {"agent": trace.who, "step": trace.when, "mode": trace.mode or None}
    place = RowLocation(found.file, found.at)
    return CorpusEntry(trace, found.split, trace.system, _numbers(trace), truth, place, found.injected)


def _as_graded(entry: CorpusEntry) -> GradedRun:
    made, (file, at) = entry.trace.provenance, entry.place
    known = {"model": made.agent_model if made else None, "split": entry.split, "file": file, "at": at}
    return GradedRun(entry.trace, "failed", "it has a label", entry.injected, **known)


def other_data(path: Path, notes: Path | None = None) -> Corpus | None:
    """Any DATA but a run of ours, with or without labels. None for a run of ours, even one that is damaged."""
    ours = has_store(path) or any(path.glob(f"data/{SHARD_GLOB}"))
    return None if ours else Corpus(path, notes, needs_labels=False)


def _about(cause: Exception) -> Literal["row", "step", "speaker"]:
    raised = cause.errors()[0].get("ctx", {}).get("error") if isinstance(cause, ValidationError) else cause
    return raised.about if isinstance(raised, BadLabel) else "row"


def _fault(cause: Exception) -> str:
    if isinstance(cause, ValidationError):
        first = cause.errors()[0]
        return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")]))
    return f"it lacks {cause}" if isinstance(cause, KeyError) else str(cause).rstrip(".")
