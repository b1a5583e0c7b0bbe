"""The inputs of a merge, each read once into the runs that it is made of."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple, TypeVar

from ...core.errors import InputError
from ...core.records import digest, digest_bytes
from ...core.step import Step
from ...seeds.collect import Seed
from ...seeds.task import Task
from ...taxonomy.modes import Taxonomy
from ..corpus import Corpus, CorpusEntry, RowLocation
from ..dataset import Dataset
from ..formats.helpers import with_options
from ..formats.lost_rows import whole_shards
from ..formats.whowhen import TERMINAL
from ..parquet_files import from_plain, read_plain, split_in
from ..schema import AttemptRow, Run, SeedRow
from .row_spool import RowSpool
from .withheld_rows import withheld_in

R = TypeVar("R", SeedRow, AttemptRow)


class MergeInput(NamedTuple):
    """One DATA of an export."""

    corpus: Corpus
    flagged: Collection[RowLocation] = ()
    """The rows that --drop-flagged leaves out."""
    keeps_options: bool = False
    """Whether the format has a field for a question's options. If not, they are put in the question."""

    def entries(self) -> Iterator[CorpusEntry]:
        """A row that cannot be read raises, unless rows are being dropped, and so it is among the flagged ones."""
        for entry in self.corpus.entries((lambda _: None) if self.flagged else self.corpus.refuse):
            yield entry if self.keeps_options else entry._replace(trace=with_options(entry.trace, entry.options))


class RowTask(NamedTuple):
    """The ways in which two rows can be known to be of one task."""

    name: tuple[str, str]
    """Its benchmark, and its id there."""
    answer: str | None
    problem: str | None
    """What `split_of` goes by. Only a run of ours has it."""
    asked: str | None
    """Its question and images. None with a video or a screen, where those are not the whole task."""

    def marks(self, *, by_question: bool = True) -> list[object]:
        """The name counts with the answer, since two benchmarks may share a name and number their tasks alike."""
        return [*filter(None, (self.problem, (self.name, self.answer), by_question and self.asked))]


class RowLabel(NamedTuple):
    """A label as it can be compared between formats. `whowhen` makes a step of each observation, which is left out."""

    step: int
    steps: int
    mode: str | None

    def __str__(self) -> str:
        return f"step {self.step} ({self.mode or 'no mode'})"


@dataclass(eq=False)
class SpooledRow:
    """What a merge must know of a row of any table, which itself lies in the spool."""

    id: str
    """As its input has it."""
    split: str
    task: RowTask
    at: int


@dataclass(eq=False)
class SpooledTrace(SpooledRow):
    """A trace, with what tells it from the others."""

    own_id: str
    """As the run that made it has it."""
    content: str
    models: tuple[str, str | None] | None
    """The agent's and the injector's, if it has provenance."""
    openings: set[str]
    """Its first step, and its seed's."""
    label: RowLabel
    natural: bool
    options: dict[str, str]
    shareable: bool
    flagged: bool


@dataclass(eq=False)
class MergedRun:
    """One run of ours, be it an input or a part of one, or else one input of another kind."""

    name: str
    corpus: Corpus
    dataset: Dataset | None
    traces: list[SpooledTrace] = field(default_factory=list)
    seeds: list[SpooledRow] = field(default_factory=list)
    attempts: list[SpooledRow] = field(default_factory=list)
    withheld: list[SpooledRow] = field(default_factory=list)
    """On the first run of a public release: the rows that have no label. They are not in the spool."""
    open_marks: set[object] = field(default_factory=set)
    """With those: the marks of its labelled rows. A question that both kinds have tells no task from another."""
    new_ids: dict[str, str] = field(default_factory=dict)
    """By the id in its input, for those that change."""

    def id_of(self, old: str) -> str:
        return self.new_ids.get(old, old)

    @property
    def taxonomy(self) -> Taxonomy:
        return self.dataset.index.taxonomy if self.dataset else self.corpus.taxonomy

    def task_of(self, row: Run, seed_id: str | None) -> RowTask:
        task = self._tasks.get(self.dataset.own_ids.get(seed_id, seed_id)) if self.dataset and seed_id else None
        asked = digest(row.question, [*map(digest_bytes, row.images)]) if row.modality in ("text", "image") else None
        return RowTask((row.benchmark, row.task_id), row.reference_answer, task, asked)

    @cached_property
    def _tasks(self) -> dict[str, str]:
        """The key of each seed's problem, by the seed's own id."""
        dataset = self.dataset
        assert dataset
        if dataset.lacks_store:
            return {}
        problem = cache(lambda key: dataset.store.require("tasks", key, Task).problem.key)
        seeds = [*dataset.store.all("seeds", Seed), *(dataset.attempt(name).seed for name in dataset.index.attempts)]
        return {seed.id: problem(seed.task) for seed in seeds if seed.admitted}


def read_inputs(inputs: Sequence[MergeInput], spool: RowSpool, *, with_tables: bool) -> list[MergedRun]:
    """`with_tables` reads seeds/ and attempts/ too."""
    runs: dict[str, MergedRun] = {}
    for given, folder in zip(inputs, _names([each.corpus.path for each in inputs]), strict=True):
        for run in _read(given, folder, spool, with_tables=with_tables):
            # A release and its answers name their runs alike, so the folder tells more than a number.
            endings = chain([folder] * (folder != run.name), count(2))
            names = chain([run.name], (f"{run.name} ({ending})" for ending in endings))
            run.name = next(name for name in names if name not in runs)
            runs[run.name] = run
    return list(runs.values())


def _names(paths: list[Path]) -> list[str]:
    """No more of a path than tells it from the others, since a folder can name its owner."""
    whole = [path.resolve() for path in paths]
    counts = Counter(path.name for path in set(whole))
    return [path.name if counts[path.name] == 1 else f"{path.parent.name}/{path.name}" for path in whole]


def _read(given: MergeInput, name: str, spool: RowSpool, *, with_tables: bool) -> list[MergedRun]:
    corpus, dataset = given.corpus, given.corpus.dataset
    names = (dataset and dataset.manifest.parts) or [name]
    parts = dataset.parts if dataset else [None]
    runs = {part: MergedRun(each, corpus, part) for each, part in zip(names, parts, strict=True)}

    def run_of(row_id: str) -> MergedRun:
        return runs[dataset and dataset.part_of(row_id)]

    for entry in given.entries():
        run = run_of(entry.trace.id)
        is_unknown = dataset and not dataset.lacks_store and entry.trace.id not in dataset.index.attempts
        if is_unknown and entry.place not in given.flagged:
            raise InputError(f"No attempt of {corpus.path} has the id {entry.trace.id}. Run `warmstart verify` on it.")
        run.traces.append(_trace(run, entry, spool.put(entry.trace), flagged=entry.place in given.flagged))
    if dataset and with_tables:
        shards = whole_shards(dataset)
        for split, seed in _rows(shards, "seeds", SeedRow):
            run = run_of(seed.id)
            run.seeds.append(SpooledRow(seed.id, split, run.task_of(seed, seed.id), spool.put(seed)))
        for split, made in _rows(shards, "attempts", AttemptRow):
            task = RowTask((made.benchmark, made.task_id), None, None, None)
            run_of(made.id).attempts.append(SpooledRow(made.id, split, task, spool.put(made)))
    first = runs[parts[0]]
    first.withheld = [SpooledRow(row.id, split, first.task_of(row, None), -1) for split, row in withheld_in(corpus)]
    if first.withheld:
        first.open_marks = {mark for run in runs.values() for row in run.traces for mark in row.task.marks()}
    return list(runs.values())


def _rows(shards: list[Path], table: str, shape: type[R]) -> Iterator[tuple[str, R]]:
    """Through their class, so that the shards of any version give the same columns."""
    for path in shards:
        if path.parent.name == table:
            yield from ((split_in(path), from_plain(shape, row)) for row in read_plain(path, shape))


def _trace(run: MergedRun, entry: CorpusEntry, at: int, *, flagged: bool) -> SpooledTrace:
    trace, made = entry.trace, entry.trace.provenance
    first = [trace.steps[0], *([made.original] if made and trace.when == 0 else [])]
    is_own = [step.speaker != TERMINAL for step in trace.steps]
    return SpooledTrace(
        id=trace.id,
        split=entry.split or "train",
        task=run.task_of(with_options(trace, entry.options), made and made.seed_id),
        at=at,
        own_id=run.dataset.own_ids.get(trace.id, trace.id) if run.dataset else trace.id,
        content=digest(trace.question, [(_words(step), step.observation) for step in trace.steps]),
        models=made and (made.agent_model, made.injector_model),
        openings={*map(_words, first)},
        label=RowLabel(sum(is_own[: trace.when]), sum(is_own), trace.mode),
        natural=entry.origin == "natural",
        options=entry.options,
        shareable=trace.shareable,
        flagged=flagged,
    )


def _words(step: Step) -> str:
    return digest(step.speaker, step.text, step.tool_calls)
