"""All the rows of one DATA. They are read in the background, the traces first, and follow a run that is going on."""

import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from ...core.errors import InputError, WarmstartError, log
from ...injector.attempt_record import Attempt
from ...injector.outcomes import KEPT
from ...injector.scheduling.run_plan import RunPlan
from ...shards.corpus import BadRow, Corpus, RowLocation, other_data
from ...shards.dataset import Dataset
from ...shards.parquet_files import is_shard
from ...shards.stored_runs import stored_trace
from ...taxonomy.modes import Mode
from .listed_row import UNPUBLISHED, ChosenRows, ListedRow, RowKind, RowQuery, choose, gist_of
from .run_texts import RunTexts
from .stored_jobs import StoredJobs, moments
from .table_rows import attempts_in, entry_row, other_rows, seeds_in, text_of_run, texts_in, traces_in

POLL_SECONDS = 2
_NAMED_IN_WARNINGS = re.compile("[0-9a-f]{6,16}")
"""`generate` names the traces that leave data/, which then lie in the store alone."""
KINDS: tuple[RowKind, ...] = ("traces", "attempts", "seeds")


class NotListed(InputError):
    """An id or an address that names no row."""


class DataRows:
    """The rows as far as they have been read. A new `generate`, or a new publication, needs new ones."""

    def __init__(self, path: Path, notes: Path | None = None) -> None:
        self.path = path
        self.corpus: Corpus | None = other_data(path, notes)
        """None for a run of ours that has published nothing."""
        self.dataset = None if self.corpus else Dataset(path)
        self.moments = self.dataset and moments(self.dataset)
        if self.dataset and self.dataset.find_manifest():
            self.corpus = Corpus(path, notes)
        elif self.dataset:
            RunPlan.load(self.dataset.store)  # It says why the folder holds nothing.
        self.rows: dict[RowKind, dict[str, ListedRow]] = {kind: {} for kind in KINDS}
        self.stores: list[StoredJobs] = []
        self.modes: dict[str, Mode] = {}
        self.earlier: dict[str, tuple[Dataset, Attempt]] = {}
        """The attempts of earlier recipes that have been asked for."""
        self.faults: list[str] = []
        self.unpublished = 0
        """Attempts that only the store has."""
        self.has_rows, self.has_texts = threading.Event(), threading.Event()
        self._texts = RunTexts()
        self._published_jobs: set[str | None] = set()
        self._kept: list[ListedRow] = []
        self._published_seeds: dict[str, ListedRow] = {}

    def mode_names(self) -> dict[str, str]:
        return {code: mode.name for code, mode in self.modes.items()}

    def read(self, *, texts: bool = True) -> None:
        """All that is there now."""
        try:
            self._read_run(self.dataset) if self.dataset else self._read_other()
            self.has_rows.set()
            self._add_unpublished()
            for path in self._shards("data") + self._shards("seeds") if texts else ():
                with suppress(InputError):  # A shard's fault is said once, when its rows are read.
                    for name, text in texts_in(path):
                        self._texts.add(name, text)
        except (WarmstartError, OSError) as error:
            self.note_fault(str(error))
        except Exception as error:  # In a thread of its own, it would leave counts that look final.
            self.note_fault(f"Reading stopped early, with {error!r}, so rows are missing.")
        finally:
            self.has_rows.set()
            self.has_texts.set()

    def read_only(self, places: Iterable[RowLocation]) -> list[ListedRow]:
        """These traces, in place of `read`."""
        assert self.corpus
        self.modes = {mode.code: mode for mode in self.corpus.taxonomy.modes}
        self._add_traces(rows := [entry_row(self.corpus.entry(place)) for place in places])
        return rows

    def catch_up(self) -> None:
        self._read_stores([each for each in self.stores if each.is_ahead])
        self._add_unpublished()

    def choose(self, kind: RowKind, query: RowQuery) -> ChosenRows:
        return choose(list(self.rows[kind].values()), query, self._texts.holding(query.search))

    def find(self, start: str, kinds: tuple[RowKind, ...] = KINDS) -> tuple[RowKind, ListedRow] | None:
        """The row with this id or, failing that, the one whose id starts so."""
        if self.dataset or start not in self.rows[kinds[0]]:
            self.has_rows.wait()
        for kind in kinds:
            if row := self.rows[kind].get(start):
                return kind, row
        names = sorted({name for kind in kinds for name in list(self.rows[kind]) if name.startswith(start)})
        if len(names) > 1:
            listed = ", ".join(names[:3]) + ", ..." * (len(names) > 3)
            raise InputError(f"{len(names):,} ids start with {start!r}: {listed}. Give more of the one that you mean.")
        if names:
            return self.find(names[0], kinds)
        for jobs in self.stores if "attempts" in kinds and _NAMED_IN_WARNINGS.fullmatch(start) else ():
            if not jobs.dataset.is_part and (found := jobs.earlier_attempt(start)):
                self.earlier[found[0].id] = jobs.dataset, found[1]
                return "attempts", found[0]
        return None

    def require(self, start: str, kinds: tuple[RowKind, ...] = KINDS) -> tuple[RowKind, ListedRow]:
        if found := self.find(start, kinds):
            return found
        what = kinds[0][:-1] if kinds != KINDS else "trace, attempt or seed" if self.dataset else "run"
        withheld = self.dataset and self.corpus and self.dataset.manifest.withheld
        apart = " Its test split has no labels, and is shown from its answers' folder." if withheld else ""
        raise NotListed(f"{self.path.resolve().name} holds no {what} whose id starts with {start!r}.{apart}")

    def attempt(self, row: ListedRow) -> tuple[Dataset, Attempt] | None:
        """With the dataset whose store holds its episodes."""
        for jobs in self.stores:
            if found := jobs.attempt(row):
                return jobs.dataset, found
        if row.id in self.earlier:
            return self.earlier[row.id]
        # A trace of an earlier recipe, or of a public release.
        known = self.dataset and self.corpus and row.id in self.dataset.index.attempts
        return (self.dataset.part_of(row.id), self.dataset.attempt(row.id)) if self.dataset and known else None

    def _read_other(self) -> None:
        assert self.corpus
        self.modes = {mode.code: mode for mode in self.corpus.taxonomy.modes}
        for row, run in other_rows(self.corpus, self._bad_row):
            if row.id in self.rows["traces"]:
                self.note_fault(f"The id {row.id} appears twice, and only its first row is listed. Give each its own.")
                continue
            self._texts.add(row.id, text_of_run(run))
            self._add_traces([row])

    def _read_run(self, dataset: Dataset) -> None:
        for shard in self.corpus.lost if self.corpus else ():
            self.note_fault(f"{shard.file}: {shard.fault}. `warmstart generate` writes it anew.")
        readers: dict[str, Callable[[str], None]] = {
            "data": lambda file: self._add_traces([*traces_in(self.path, file)]),
            "attempts": lambda file: self._add_attempts([*attempts_in(self.path, file)]),
            "seeds": lambda file: self._published_seeds.update((row.id, row) for row in seeds_in(self.path, file)),
        }
        for table, read in readers.items():
            for path in self._shards(table):
                try:
                    read(path.relative_to(self.path).as_posix())
                except InputError as error:
                    self.note_fault(str(error))
        self._published_jobs = {row.job for row in self.rows["attempts"].values()}
        self.stores = [StoredJobs(part) for part in dataset.parts if RunPlan.find(part.store)]
        if not self.stores:  # A public release keeps no record of its jobs.
            self.rows["seeds"] = self._published_seeds
        self._read_stores(self.stores)
        taxonomies = [*(each.plan.taxonomy for each in self.stores), *([self.corpus.taxonomy] if self.corpus else ())]
        self.modes = {mode.code: mode for taxonomy in taxonomies for mode in taxonomy.modes}

    def _shards(self, table: str) -> list[Path]:
        if not (self.dataset and self.corpus):
            return []
        if table == "data":
            return [self.path / file for file in self.corpus.whole_files]
        return sorted(filter(is_shard, self.path.glob(f"{table}/*")))

    def _add_traces(self, rows: list[ListedRow]) -> None:
        self.rows["traces"] |= {row.id: row for row in rows}

    def _add_attempts(self, rows: list[ListedRow]) -> None:
        for row in rows:
            if trace := self.rows["traces"].get(row.id):
                trace.source, trace.calls, trace.dollars, trace.job = row.source, row.calls, row.dollars, row.job
                row.found_blind, row.who = trace.found_blind, trace.who
            self.rows["attempts"][row.id] = row

    def _read_stores(self, stores: list[StoredJobs]) -> None:
        attempts, seeds = self.rows["attempts"], self.rows["seeds"]
        for jobs in stores:
            for kind, row in jobs.new_rows(self._published_jobs):
                if kind == "seeds":
                    seeds[row.id] = row
                    continue
                if listed := attempts.get(row.id):
                    row.calls, row.dollars = listed.calls, listed.dollars
                elif not jobs.dataset.is_copy:
                    jobs.is_ahead = True
                    self.unpublished += 1
                    self._kept += [row] * (row.outcome == KEPT)
                self._add_attempts([row])
            if jobs.is_ahead:
                jobs.ledger.refresh()
        # Older tables and stores lack these.
        models = {row.source: row.model for row in seeds.values()}
        for row in (*seeds.values(), *attempts.values()):
            known = (each.get(row.seed_id or "") for each in (seeds, self._published_seeds))
            row.steps = row.steps or next((seed.steps for seed in known if seed and seed.steps), None)
            row.model = row.model or models.get(row.source)

    def _add_unpublished(self) -> None:
        while self._kept:
            row = self._kept.pop(0)
            with suppress(InputError):  # Its attempt's page names what is lost.
                if found := self.attempt(row):
                    trace = stored_trace(*found)
                    row.who, row.found_blind = trace.who, trace.provenance and trace.provenance.found_blind
                    own = {"outcome": UNPUBLISHED, "steps": len(trace.steps), "gist": gist_of(trace.question)}
                    self._add_traces([replace(row, **own)])
                    self._texts.add(row.id, text_of_run(trace))

    def _bad_row(self, row: BadRow) -> None:
        self.note_fault(f"{row.place.file}: {row.id or 'a row'} cannot be read: {row.fault}.")

    def note_fault(self, message: str) -> None:
        log.warning(message)
        self.faults.append(message)


class RowIndex:
    """Keeps `now` up to date, from a thread of its own."""

    def __init__(self, path: Path, notes: Path | None = None) -> None:
        self.now, self._notes = DataRows(path, notes), notes
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    def _follow(self) -> None:
        self.now.read()
        try:
            while (dataset := self.now.dataset) and not self._closed.wait(POLL_SECONDS):
                with suppress(InputError, OSError):  # Files move while a run publishes. The next look finds them.
                    self._look_again(dataset)
        except Exception as error:
            self.now.note_fault(f"The run is no longer followed, after {error!r}. Start `warmstart view` again.")

    def _look_again(self, dataset: Dataset) -> None:
        if moments(dataset) == self.now.moments:
            self.now.catch_up()
        else:
            (fresh := DataRows(self.now.path, self._notes)).read()
            self.now = fresh
