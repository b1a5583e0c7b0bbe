"""Ways to find the labelled step without understanding the trace, and how often each one works."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from math import log1p
from statistics import median
from typing import NamedTuple, Self, TypeVar

import numpy as np

from ...core.records import Record
from ...shards.schema import Trace

FOLDS = 5
MIN_TRACES, MIN_TASKS = 20, 10
TOO_FEW = f"it takes {MIN_TRACES} traces from {MIN_TASKS} tasks"
RESAMPLES = 1000

NAMES = {
    "chance": "Chance",
    "last_step": "Last step",
    "best_position": "Best fixed position",
    "length_outlier": "Length outlier",
    "text_probe": "Text probe",
    "commonest_speaker": "Commonest speaker",
    "commonest_mode": "Commonest mode",
}

GAP_NAMES = NAMES | {"owned_up": "A later step owns up"}
"""Of all that is compared between injected and natural failures."""

H = TypeVar("H", bound=Hashable)


class TraceOutline(NamedTuple):
    """All that the positional baselines know of a trace. It is small, so a whole dataset's fit in memory."""

    system: str
    task: str
    speakers: list[str]
    lengths: list[int]
    """Of each reply, in characters, with its tool calls and without what it observed."""
    when: int

    @classmethod
    def of(cls, trace: Trace) -> Self:
        lengths = [len(step.text) + sum(len(call.arguments) for call in step.tool_calls) for step in trace.steps]
        speakers = [step.speaker for step in trace.steps]
        return cls(trace.system, f"{trace.benchmark}/{trace.task_id}", speakers, lengths, trace.when)

    @property
    def who(self) -> str:
        return self.speakers[self.when]


class HitRate(Record):
    """A share of traces, with its 95% interval."""

    share: float
    low: float
    high: float
    chance: float
    """What guessing at random scores on the same traces."""
    traces: int

    @property
    def beats_chance(self) -> bool:
        return self.low > self.chance + 1e-9

    @property
    def lift(self) -> float:
        """How much it closes of the gap from chance to always being right."""
        return (self.share - self.chance) / (1 - self.chance) if self.chance < 1 else 0


def guesses(outlines: Sequence[TraceOutline]) -> dict[str, list[int | None]]:
    """For each baseline, the index of the step that it blames in each trace, or None if the trace has no such step.

    `commonest_speaker` blames that speaker's first step. What is learnt from labels is learnt per system, and from
    other tasks than the trace's own.
    """
    found: dict[str, dict[int, int | None]] = defaultdict(dict)
    for rows in by_system(outlines).values():
        own = [outlines[row] for row in rows]
        # A position counts from the start or, if negative, from the end.
        positions = commonest_elsewhere(own, [(each.when, each.when - len(each.speakers)) for each in own])
        speakers = commonest_elsewhere(own, [(each.who,) for each in own])
        for row, each, at, speaker, outlier in zip(rows, own, positions, speakers, _outliers(own), strict=True):
            steps = len(each.speakers)
            found["last_step"][row] = steps - 1
            found["best_position"][row] = at % steps if at is not None and -steps <= at < steps else None
            found["length_outlier"][row] = outlier
            found["commonest_speaker"][row] = each.speakers.index(speaker) if speaker in each.speakers else None
    return {name: [steps[row] for row in range(len(outlines))] for name, steps in found.items()}


def by_system(outlines: Sequence[TraceOutline]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, each in enumerate(outlines):
        rows[each.system].append(row)
    return dict(sorted(rows.items()))


def folds_of(outlines: Sequence[TraceOutline]) -> list[int]:
    """By task, since the traces of one task share their first steps."""
    folds = {task: rank % FOLDS for rank, task in enumerate(sorted({each.task for each in outlines}))}
    return [folds[each.task] for each in outlines]


def enough(outlines: Sequence[TraceOutline]) -> bool:
    return len(outlines) >= MIN_TRACES and len({each.task for each in outlines}) >= MIN_TASKS


def hit_rate(outlines: Sequence[TraceOutline], hits: Sequence[float], chances: Sequence[float]) -> HitRate:
    """The interval is a bootstrap over tasks."""
    _, tasks = np.unique([each.task for each in outlines], return_inverse=True)
    sums, sizes, random = np.bincount(tasks, hits), np.bincount(tasks), np.random.default_rng(0)
    draws = (random.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    low, high = np.quantile([sums[drawn].sum() / sizes[drawn].sum() for drawn in draws], [0.025, 0.975])
    share, chance = float(np.mean(hits)), float(np.mean(chances))
    if share in (0, 1) and chance < 1:
        # Every resample is then the same, which would claim certainty. This is the exact binomial bound.
        bound = 0.025 ** (1 / len(sizes))
        low, high = (bound, 1) if share else (0, 1 - bound)
    return HitRate(share=share, low=low, high=high, chance=chance, traces=len(hits))


def commonest_elsewhere(outlines: Sequence[TraceOutline], values: Sequence[Iterable[H]]) -> list[H | None]:
    """For each trace, the commonest of the `values` of the traces in other folds."""
    folds, best = folds_of(outlines), {}
    for held in set(folds):
        counts = Counter(value for own, fold in zip(values, folds, strict=True) if fold != held for value in own)
        best[held] = max(counts, key=counts.__getitem__, default=None)
    return [best[fold] for fold in folds]


def _outliers(outlines: Sequence[TraceOutline]) -> Iterable[int]:
    """The step that is most unlike the rest of its trace in length, once each speaker's habit is allowed for."""
    spoken = defaultdict(list)
    for each in outlines:
        for speaker, length in zip(each.speakers, each.lengths, strict=True):
            spoken[speaker].append(length)
    usual = {speaker: log1p(median(lengths)) for speaker, lengths in spoken.items()}
    for each in outlines:
        gaps = [log1p(length) - usual[speaker] for speaker, length in zip(each.speakers, each.lengths, strict=True)]
        # Two steps are always equally far from their median, so only the habit can tell them apart.
        middle = median(gaps) if len(gaps) > 2 else 0
        distances = [abs(gap - middle) for gap in gaps]
        yield distances.index(max(distances))
