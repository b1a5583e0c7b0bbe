"""One system's injected failures beside its natural ones, which are the only fair baseline for a shortcut."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from math import hypot
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.records import Record, digest
from ...core.text import Json, joined
from ...injector.step_facts import position
from .compared_runs import ComparedRun
from .origin_probe import TellApart, tell_apart
from .shortcuts import RESAMPLES, TOO_FEW, HitRate, enough, guesses, hit_rate
from .text_probe import probe

STRONG = 0.25
"""A shortcut matters when its lift is this much greater on injected errors than on natural ones."""
OFTEN_OWNED = 0.1
"""The same for owning up, which never happens by chance."""
MARGIN = 1.6
"""Several shortcuts are tried, so 95% intervals are widened by this much before a gap is called sure."""

FIFTHS = {1: "first", 2: "2nd", 3: "3rd", 4: "4th", 5: "last"}
STEPS = {1: "1–2", 3: "3–4", 5: "5–6", 7: "7–10", 11: "11–20", 21: "21–50", 51: "51+"}
CHARACTERS = {0: "<30", 30: "30+", 100: "100+", 300: "300+", 1000: "1k+", 3000: "3k+", 10_000: "10k+"}
"""Bins, by where each starts."""
SPREADS = {"modes": "Modes", "positions": "Positions", "steps": "Trace lengths", "characters": "Step lengths"}


class ShortcutGap(Record):
    """How often one shortcut is right on each origin."""

    injected: HitRate
    natural: HitRate
    easier: Literal["surely", "perhaps", "no"]
    """Whether it finds injected errors much more easily."""


class SpreadPair(Record):
    """The shares of each origin's failures in some bins."""

    injected: dict[str, float]
    natural: dict[str, float]
    distance: float
    """Total variation: the share of one that would have to move to match the other."""
    differs: bool
    """Whether fewer than 1 in 100 shuffles of the origins give such a distance."""

    def fullest(self, count: int) -> list[str]:
        """At most that many bins, in their order, and no empty one."""
        sizes = Counter({name: share + self.natural[name] for name, share in self.injected.items()})
        kept = dict((+sizes).most_common(count))
        return [name for name in sizes if name in kept]


class Comparison(Record):
    """What one system's injected failures were compared with, and what was found."""

    injected: int
    natural: int
    natural_labelled: int
    owned_up: int
    """The injected traces in which a later step owns up."""
    tell_apart: TellApart | None = None
    shortcuts: dict[str, ShortcutGap] = Field(default_factory=dict)
    """The keys are those of the audit's `shortcuts`, and `owned_up`."""
    spreads: dict[str, SpreadPair] = Field(default_factory=dict)
    not_checkable: str | None = None
    """Why the shortcuts to the step could not be compared."""


def compare(injected: Sequence[ComparedRun], natural: Sequence[ComparedRun]) -> Comparison:
    labelled = [each for each in natural if each.when is not None]
    counts: Json = {"injected": len(injected), "natural": len(natural), "natural_labelled": len(labelled)}
    counts["owned_up"] = sum(bool(each.admission) for each in injected)
    if not natural:
        return Comparison(**counts, not_checkable="there is no baseline of natural failures")
    gaps, why_not = {}, None
    if all(enough([each.outline for each in side]) for side in (injected, labelled)):
        size = min(len(injected), len(labelled))
        ours, theirs = _shortcuts(injected, size), _shortcuts(labelled, size)
        gaps = {name: _gap(ours[name], theirs[name]) for name in ours if name in theirs}
    elif labelled:
        why_not = f"too few traces: {TOO_FEW} of each origin ({len(injected)} injected, {len(labelled)} natural)"
    else:
        why_not = "its natural failures have no labels"
    if labelled:
        gaps["owned_up"] = _gap(_owned_up(injected), _owned_up(labelled), OFTEN_OWNED)
    spreads = _spreads(injected, natural)
    return Comparison(
        **counts, tell_apart=tell_apart(injected, natural), shortcuts=gaps, spreads=spreads, not_checkable=why_not
    )


def _shortcuts(runs: Sequence[ComparedRun], size: int) -> dict[str, HitRate]:
    outlines = [each.outline for each in runs]
    blamed, chances = guesses(outlines), [1 / len(each.speakers) for each in outlines]
    speakers = blamed.pop("commonest_speaker")
    found = {
        name: hit_rate(outlines, [guess == each.when for guess, each in zip(steps, outlines, strict=True)], chances)
        for name, steps in blamed.items()
    }
    if any(len(set(each.speakers)) > 1 for each in outlines):
        hits = [guess == each.speakers.index(each.who) for guess, each in zip(speakers, outlines, strict=True)]
        found["commonest_speaker"] = hit_rate(outlines, hits, [1 / len(set(each.speakers)) for each in outlines])
    # A probe learns more from more traces, so both origins give it as many.
    sample = _spread_over_tasks(runs)[:size]
    few = [each.outline for each in sample]
    picks = probe(few, [[*map(joined, each.replies, each.observations)] for each in sample]).guesses
    hits = [pick == each.when for pick, each in zip(picks, few, strict=True)]
    return found | {"text_probe": hit_rate(few, hits, [1 / len(each.speakers) for each in few])}


def _spread_over_tasks(runs: Sequence[ComparedRun]) -> list[ComparedRun]:
    """In an order of no meaning, but with every task's first trace ahead of any second one."""
    seen, turns = Counter[str](), []
    for each in sorted(runs, key=lambda each: digest(each.id)):
        seen[each.task] += 1
        turns.append((seen[each.task], each))
    return [each for _, each in sorted(turns, key=lambda turn: turn[0])]


def _owned_up(runs: Sequence[ComparedRun]) -> HitRate:
    return hit_rate([each.outline for each in runs], [bool(each.admission) for each in runs], [0])


def _gap(injected: HitRate, natural: HitRate, matters: float = STRONG) -> ShortcutGap:
    # A shortcut that does worse than chance on natural errors was unlucky, which must not count against injected ones.
    gap, easier = injected.lift - max(natural.lift, 0), "no"
    if gap >= matters and injected.beats_chance:
        below = (injected.share - injected.low) / (1 - injected.chance)
        above = (natural.high - natural.share) / (1 - natural.chance) if natural.chance < 1 else 1
        easier = "surely" if gap > MARGIN * hypot(below, above) else "perhaps"
    return ShortcutGap(injected=injected, natural=natural, easier=easier)


def _spreads(injected: Sequence[ComparedRun], natural: Sequence[ComparedRun]) -> dict[str, SpreadPair]:
    """Only the lengths of runs need no label."""
    codes = sorted({each.mode for each in (*injected, *natural) if each.mode})
    ways: dict[str, tuple[Sequence[str], Callable[[ComparedRun], str | None]]] = {
        "modes": (codes, lambda run: run.mode),
        "positions": (
            [*FIFTHS.values()],
            lambda run: None if run.when is None else FIFTHS[position(run.when, len(run.replies))],
        ),
        "steps": ([*STEPS.values()], lambda run: _bin(STEPS, len(run.replies) or 1)),
        "characters": (
            [*CHARACTERS.values()],
            lambda run: None if run.when is None else _bin(CHARACTERS, len(run.replies[run.when])),
        ),
    }
    found = {}
    for name, (bins, bin_of) in ways.items():
        ours, theirs = (Counter(filter(None, map(bin_of, side))) for side in (injected, natural))
        if ours and theirs:
            found[name] = _spread(
                bins, np.array([ours[each] for each in bins]), np.array([theirs[each] for each in bins])
            )
    return found


def _spread(bins: Sequence[str], ours: np.ndarray, theirs: np.ndarray) -> SpreadPair:
    both, m, n = ours + theirs, ours.sum(), theirs.sum()
    drawn = np.vstack([ours, np.random.default_rng(0).multivariate_hypergeometric(both, m, RESAMPLES)])
    distances = (abs(drawn / m - (both - drawn) / n).sum(axis=1) / 2).round(9)
    injected, natural = (dict(zip(bins, shares.tolist(), strict=True)) for shares in (ours / m, theirs / n))
    differs = bool(np.mean(distances >= distances[0]) < 0.01)
    return SpreadPair(injected=injected, natural=natural, distance=float(distances[0]), differs=differs)


def _bin(bins: dict[int, str], value: int) -> str:
    return [*bins.values()][bisect_right([*bins], value) - 1]
