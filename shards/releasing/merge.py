"""Several DATA as one: each trace once, under an id of its own, and each task in one split."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from ...core.errors import InputError, log
from ...core.records import digest
from ..dataset import Dataset, TraceIndex
from ..formats.helpers import ExportContext
from ..schema import SeedRow, Trace
from .joint_taxonomy import joint_taxonomy
from .merge_inputs import MergedRun, SpooledRow, SpooledTrace
from .row_spool import RowSpool


class ChosenTrace(NamedTuple):
    """A trace on its way out, with the run that it is from."""

    run: MergedRun
    row: SpooledTrace

    @property
    def id(self) -> str:
        return self.run.id_of(self.row.id)


class Merge:
    """Making one settles all that can be refused, and writes nothing."""

    def __init__(self, runs: list[MergedRun], spool: RowSpool) -> None:
        self.spool = spool
        _drop_flagged(runs)
        before = sum(len(run.traces) for run in runs)
        self.runs = _without_repeats(runs)
        self.repeats = before - sum(len(run.traces) for run in self.runs)
        """The traces that another input holds too."""
        if not self.runs:
            raise InputError("There are no labelled traces to export. Generate some first.")
        _check_splits(self.runs)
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
        for run in self.runs:
            for row in run.seeds:
                yield row.split, self.spool.get(row.at).model_copy(update={"id": run.id_of(row.id)})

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
    part, attempts = Dataset(old.out), {each.id: old.index.attempts[each.row.id] for each in chosen}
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
    def __init__(self, rows: Iterable[SpooledTrace] = ()) -> None:
        self._rows: defaultdict[str, list[SpooledTrace]] = defaultdict(list)
        self.add(rows)

    def add(self, rows: Iterable[SpooledTrace]) -> None:
        for row in rows:
            self._rows[row.own_id].append(row)

    def __contains__(self, row: SpooledTrace) -> bool:
        return any(_same(row, other) for other in self._rows.get(row.own_id, ()))


def _drop_flagged(runs: list[MergedRun]) -> None:
    """A trace that was rejected in a run must not come back through a copy, which lacks the run's notes."""
    flagged = {run: _Seen(row for row in run.traces if row.flagged) for run in runs}
    for run in runs:
        others = [rows for other, rows in flagged.items() if other is not run]
        run.traces = [row for row in run.traces if not (row.flagged or any(row in rows for rows in others))]


def _without_repeats(runs: list[MergedRun]) -> list[MergedRun]:
    """A repeated trace stays in the fullest input, so that a run's earlier or smaller copy adds nothing at all."""

    def rank(run: MergedRun) -> tuple[bool, int, int]:
        # Of two copies, the one that forbids more resharing has the later terms.
        return run.dataset is None, -len(run.traces), sum(row.shareable for row in run.traces)

    seen = _Seen()
    for run in sorted(runs, key=rank):
        had, run.traces = len(run.traces), [row for row in run.traces if row not in seen]
        seen.add(run.traces)
        if repeats := had - len(run.traces):
            log.warning(f"{repeats} of the {had} trace(s) of {run.name} are in another input too, and count once.")
        elif not had:
            log.warning(f"{run.name} has no trace to export, so nothing of it is written.")
    return [run for run in runs if run.traces]


def _check_splits(runs: list[MergedRun]) -> None:
    """Seeds count too, if they are written. What one run has in two splits is for `audit` to flag."""
    by_question = any(run.dataset is None for run in runs)
    places: defaultdict[object, dict[tuple[MergedRun, str], SpooledRow]] = defaultdict(dict)
    for run in runs:
        for row in (*run.traces, *run.seeds):
            task = row.task
            # With the answer, since two benchmarks may share a name and number their tasks alike.
            for key in filter(None, (task.problem, (task.name, task.answer), by_question and task.asked)):
                for (other, split), earlier in places[key].items():
                    if other is not run and split != row.split:
                        raise InputError(_crossing(other, earlier, run, row))
                places[key].setdefault((run, row.split), row)


def _crossing(first: MergedRun, earlier: SpooledRow, second: MergedRun, row: SpooledRow) -> str:
    one, other = ("/".join(each.task.name) for each in (earlier, row))
    if not (first.dataset and second.dataset):
        fix = "Remove it from one of them, or export them apart. DATA that has no splits is written as train."
    elif earlier.task.problem != row.task.problem:
        fix = "It is worded differently in each, and splits go by wording. Leave it out of one recipe's `tasks`."
    elif first.dataset.manifest.recipe.get("seed") != second.dataset.manifest.recipe.get("seed"):
        fix = (
            "Splits go by the recipe's `seed`, which a run cannot change. Leave the tasks that they share out of one "
            "recipe's `tasks`, or make one run anew with the other's `seed` and `splits`."
        )
    else:
        fix = (
            "Give both recipes the same `splits`, and run `warmstart generate` on each again, which moves its rows "
            "and keeps what was paid for."
        )
    return (
        f"The task {one} is in the split {earlier.split} of {first.name} and{f', as {other},' * (other != one)} in the "
        f"split {row.split} of {second.name}, so a judge could be tested on what it was trained on. {fix}"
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
