"""Several DATA as one: each trace once, under an id of its own, and each task in one split."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from pydantic_core import to_jsonable_python

from ...core.errors import InputError, log
from ...core.records import digest
from ..dataset import Dataset, TraceIndex
from ..formats.helpers import ExportContext
from ..schema import Run, SeedRow, Trace
from .joint_taxonomy import joint_taxonomy
from .merge_inputs import MergedRun, SpooledTrace
from .row_spool import RowSpool
from .split_crossings import check_splits, check_withheld


class ChosenTrace(NamedTuple):
    """A trace on its way out, with the run that it is from."""

    run: MergedRun
    row: SpooledTrace

    @property
    def id(self) -> str:
        return self.run.id_of(self.row.id)


class Merge:
    """Making one settles all that can be refused, and writes nothing."""

    def __init__(self, runs: list[MergedRun], spool: RowSpool, secret: str | None = None) -> None:
        """`secret` is the split whose labels will be kept apart."""
        self.spool = spool
        _drop_flagged(runs)
        before = sum(len(run.traces) for run in runs)
        self.runs = _without_repeats(runs)
        self.repeats = before - sum(len(run.traces) for run in self.runs)
        """The traces that another input holds too."""
        if not self.runs:
            raise InputError("There are no labelled traces to export. Generate some first.")
        check_splits(self.runs, secret)
        check_withheld(runs, self.runs)
        self.taxonomy = joint_taxonomy(self.runs)
        _give_ids(self.runs)

    def chosen(self) -> list[ChosenTrace]:
        return [ChosenTrace(run, row) for run in self.runs for row in run.traces]

    def traces(self, chosen: Iterable[ChosenTrace]) -> Iterator[tuple[str, Trace]]:
        """By split, and then by id, as a run has them."""
        for each in sorted(chosen, key=lambda each: (each.row.split, each.id)):
            trace: Trace = self.spool.get(each.row.at)
            made = trace.provenance
            made = made and made.model_copy(update={"seed_id": each.run.id_of(made.seed_id)})
            yield each.row.split, trace.model_copy(update={"id": each.id, "provenance": made})

    def seeds(self) -> Iterator[tuple[str, SeedRow]]:
        """A passing run that several inputs hold comes from the first."""
        owners: dict[str, MergedRun] = {}
        for run in self.runs:
            for row in run.seeds:
                seed: SeedRow = self.spool.get(row.at)
                said = seed.model_dump(include={*Run.model_fields, "agent_model", "decoy_steps"} - {"id"})
                if owners.setdefault(digest(to_jsonable_python(said, bytes_mode="hex")), run) is run:
                    yield row.split, seed.model_copy(update={"id": run.id_of(row.id)})

    def context(self, chosen: list[ChosenTrace]) -> ExportContext:
        parts: dict[str, Dataset] = {}
        for run in self.runs:
            if own := [each for each in chosen if each.run is run and run.dataset]:
                parts |= dict.fromkeys((each.id for each in own), part_with(run, own))
        natural = {each.id for each in chosen if each.row.natural}
        options = {each.id: each.row.options for each in chosen}
        return ExportContext(
            self.taxonomy,
            {},
            natural=natural,
            options=options,
            parts=parts,
            seeds=self.seeds,
            merges_origins=bool(natural),
        )


def part_with(run: MergedRun, chosen: Iterable[ChosenTrace]) -> Dataset:
    """The run's dataset, as one that has only these traces and knows its rows by their new ids."""
    old = run.dataset
    assert old
    part, stored = Dataset(old.out), old.index.attempts
    attempts = {} if old.lacks_store else {each.id: stored[each.row.id] for each in chosen}
    part.index = TraceIndex(taxonomy=old.index.taxonomy, attempts=dict(sorted(attempts.items())))
    part.own_ids = {run.id_of(name): old.own_ids.get(name, name) for name in {*old.own_ids, *run.new_ids}}
    return part


def _same(one: SpooledTrace, other: SpooledTrace) -> bool:
    """Of two that were made under one id. Another model that says the same words gives that id too."""
    if one.models and other.models:
        return (one.content, one.models) == (other.content, other.models)
    # An export lays the steps out in its own way, and names no model. But an id of ours is a hash of the run.
    is_ours = re.fullmatch("[0-9a-f]{16}", one.own_id) and one.task.name == other.task.name
    return bool(is_ours) or one.content == other.content


class _Seen:
    def __init__(self, traces: Iterable[ChosenTrace]) -> None:
        self._traces: defaultdict[str, list[ChosenTrace]] = defaultdict(list)
        for each in traces:
            self._traces[each.row.own_id].append(each)

    def copies(self, row: SpooledTrace) -> list[ChosenTrace]:
        return [each for each in self._traces.get(row.own_id, ()) if _same(row, each.row)]


def _drop_flagged(runs: list[MergedRun]) -> None:
    """A trace that was rejected in a run must not come back through a copy, which lacks the run's notes."""
    flagged = _Seen(ChosenTrace(run, row) for run in runs for row in run.traces if row.flagged)
    for run in runs:
        run.traces = [
            row for row in run.traces if not row.flagged and all(each.run is run for each in flagged.copies(row))
        ]


def _without_repeats(runs: list[MergedRun]) -> list[MergedRun]:
    """A repeated trace stays in the fullest input, so that a run's earlier or smaller copy adds nothing at all."""

    def rank(run: MergedRun) -> tuple[bool, int, int]:
        # Of two copies, the one that forbids more resharing has the later terms.
        return run.dataset is None, -len(run.traces), sum(row.shareable for row in run.traces)

    kept: list[ChosenTrace] = []
    for run in sorted(runs, key=rank):
        seen = _Seen(kept)
        for row in run.traces:
            for copy in seen.copies(row):
                _check_labels(copy, ChosenTrace(run, row))
        had, run.traces = len(run.traces), [row for row in run.traces if not seen.copies(row)]
        kept += (ChosenTrace(run, row) for row in run.traces)
        if repeats := had - len(run.traces):
            log.warning(f"{repeats} of the {had} trace(s) of {run.name} are in another input too, and count once.")
        elif not had:
            log.warning(f"{run.name} has no trace to export, so nothing of it is written.")
    return [run for run in runs if run.traces]


def _check_labels(first: ChosenTrace, second: ChosenTrace) -> None:
    """Steps are compared where both formats give the run as many, and modes where both have one."""
    one, other = first.row.label, second.row.label
    if (one.steps == other.steps and one.step != other.step) or (one.mode and other.mode and one.mode != other.mode):
        raise InputError(
            f"The trace {first.row.id} is labelled {one} in {first.run.name}, and {other} in {second.run.name}. "
            "Remove it from the one that is wrong, or export them apart."
        )


def _give_ids(runs: list[MergedRun]) -> None:
    """The first to have an id keeps it. Traces come first, so that their ids are the same in every format."""
    traces = [(run, row.id) for run in runs for row in run.traces]
    others = [(run, row.id) for run in runs for row in (*run.seeds, *run.attempts)]
    taken, owners = {name for _, name in traces + others}, dict[str, MergedRun]()
    for run, name in traces + others:
        if owners.setdefault(name, run) is not run and name not in run.new_ids:
            run.new_ids[name] = next(new for n in count() if (new := digest(name, n)[:16]) not in taken)
            taken.add(run.new_ids[name])
