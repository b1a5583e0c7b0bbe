"""What a retest found: the share of labels that hold, and the plain rates behind it. It reads, and calls nothing."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from pathlib import Path
from typing import NamedTuple

from ...core.records import Record
from ...models.spend.ledger import Ledger
from ...shards.dataset import Dataset
from ...shards.schema import Origin
from ..checks.shortcuts import MIN_TASKS
from .retest_sample import Branch, DrawnTrace, FreshRun, RetestSample, retest_store

_Z = 1.96
_FOR: dict[Branch, str] = {"rollout": "fail", "control": "pass"}
"""The result that speaks for a label."""


class RetestShare(Record):
    """So many out of so many, with a 95% interval that allows for those of one task being alike."""

    count: int
    of: int
    share: float
    low: float
    high: float


class RetestFigures(Record):
    """Of the whole sample, or of one origin. A share is None where there was nothing to count."""

    traces: int
    tasks: int
    terminal: int
    """Traces with no model call after the labelled step. Their one rollout is a replay, so it tests little."""
    undecided: int
    """Traces with no run against them, but whose rollouts or controls were all void. `holds` leaves them out."""
    holds: RetestShare | None
    """The labels whose fresh rollouts all failed, and whose fresh controls all passed, void runs aside."""
    rollouts_failed: RetestShare | None
    controls_passed: RetestShare | None
    """These two are plain rates over runs. An agent that fails by chance lowers them less than it lowers `holds`."""
    void: dict[str, int]
    """By cause, the runs that showed nothing. They are in no share."""
    repeated: int
    """Runs in which the model said word for word what it had said before, as at temperature 0."""


class RetestedLabel(Record):
    """One label's fresh runs, without the void ones."""

    id: str
    origin: Origin
    rollouts: int
    rollouts_failed: int
    controls: int
    controls_passed: int


class Retest(RetestFigures):
    """Fresh rollouts and controls on a random sample of the published traces."""

    asked: int
    """The size of the sample. It is above `traces` while the retest is unfinished."""
    published: int
    rollouts: int
    controls: int
    """The recipe's `evidence`: the runs that a trace gets."""
    by_origin: dict[str, RetestFigures]
    not_holding: list[RetestedLabel]
    dollars: float | None
    """All that retests into this folder have cost."""


class _Tested(NamedTuple):
    trace: DrawnTrace
    ended: list[FreshRun]

    def agreeing(self, branch: Branch) -> list[bool]:
        """For each of its runs that is not void, whether it speaks for the label."""
        own = [end for run, end in zip(self.trace.runs, self.ended, strict=True) if run.branch == branch]
        return [end.result == _FOR[branch] for end in own if end.result != "void"]

    @property
    def holds(self) -> bool | None:
        branches = [self.agreeing(branch) for branch in _FOR if any(run.branch == branch for run in self.trace.runs)]
        if not all(map(all, branches)):
            return False
        return True if all(branches) else None


def read_retest(dataset: Dataset | None, notes: Path) -> Retest | None:
    """What earlier retests found of the traces as they are published now, if they finished any."""
    if dataset is None or not retest_store(notes).root.is_dir():
        return None
    found = retest_of(RetestSample(dataset, notes), None)
    return found if found.traces else None


def retest_of(sample: RetestSample, size: int | None) -> Retest:
    """Only as far as the first unfinished trace: those that finish early are the short ones, and no fair sample."""
    tested: list[_Tested] = []
    for trace in sample.first(size):
        if len(ended := [end for run in trace.runs if (end := sample.find(run))]) < len(trace.runs):
            break
        tested.append(_Tested(trace, ended))
    origins = sorted({each.trace.attempt.origin for each in tested})
    return Retest(
        **dict(_figures(tested)),
        asked=min(size or len(tested), len(sample.ids)),
        published=len(sample.ids),
        rollouts=sample.evidence.rollouts,
        controls=sample.evidence.controls,
        by_origin={name: _figures([each for each in tested if each.trace.attempt.origin == name]) for name in origins},
        not_holding=[_label(each) for each in tested if each.holds is False],
        dollars=Ledger(sample.store.root).refresh().total.dollars,
    )


def share_by_task(hits: Sequence[tuple[str, bool]]) -> RetestShare | None:
    """Each hit comes with its task. The interval is Wilson's, for as many independent draws as the hits are worth."""
    if not hits:
        return None
    sizes, counts = Counter(task for task, _ in hits), Counter(task for task, hit in hits if hit)
    total, tasks, share = len(hits), len(sizes), counts.total() / len(hits)
    # The worst case, in which all of a task's hits go one way. It stands unless there is enough to measure from.
    worth = total**2 / sum(size**2 for size in sizes.values())
    if min(len(counts), sum(counts[task] < size for task, size in sizes.items())) >= MIN_TASKS:
        spread = sum((counts[task] - share * size) ** 2 for task, size in sizes.items()) * tasks / (tasks - 1)
        worth = max(worth, total / max(spread / (total * share * (1 - share)), 1))
    pull = _Z**2 / worth
    middle, half = share + pull / 2, sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (middle - half) / (1 + pull), (middle + half) / (1 + pull)
    return RetestShare(
        count=counts.total(), of=total, share=share, low=low if share else 0, high=high if share < 1 else 1
    )


def _figures(tested: Sequence[_Tested]) -> RetestFigures:
    def task(each: _Tested) -> str:
        return f"{each.trace.attempt.seed.benchmark}/{each.trace.attempt.seed.task_id}"

    def rate(branch: Branch) -> RetestShare | None:
        return share_by_task([(task(each), hit) for each in tested for hit in each.agreeing(branch)])

    runs = [end for each in tested for end in each.ended]
    return RetestFigures(
        traces=len(tested),
        tasks=len({*map(task, tested)}),
        terminal=sum(each.trace.attempt.is_all_replay for each in tested),
        undecided=sum(each.holds is None for each in tested),
        holds=share_by_task([(task(each), each.holds) for each in tested if each.holds is not None]),
        rollouts_failed=rate("rollout"),
        controls_passed=rate("control"),
        void=dict(Counter(end.why_void for end in runs if end.result == "void").most_common()),
        repeated=sum(end.repeated for end in runs),
    )


def _label(tested: _Tested) -> RetestedLabel:
    rollouts, controls, attempt = tested.agreeing("rollout"), tested.agreeing("control"), tested.trace.attempt
    return RetestedLabel(
        id=attempt.id,
        origin=attempt.origin,
        rollouts=len(rollouts),
        rollouts_failed=sum(rollouts),
        controls=len(controls),
        controls_passed=sum(controls),
    )
