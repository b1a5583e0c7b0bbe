"""How far reviewers agree with the labels and with each other, and which traces they reject."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean

from ...core.records import Record
from ..judging.plausibility_results import IMPLAUSIBLE, SCALE
from .stored_reviews import PARTS, Review


class ReviewShares(Record):
    """Shares run from 0 to 1. One is null where no verdict bears on it."""

    verdicts: int
    who: float | None
    """Blind picks that match the label. Traces with one speaker are left out."""
    when: float | None
    mode: float | None
    fair: float | None
    """Labels that were called fair after the reveal."""
    plausibility: float | None
    """The mean, from 1 to 5."""
    ratings: dict[int, int]
    """How often each plausibility, 1 to 5, was given."""


class Kappa(Record):
    """Fleiss' kappa between reviewers. Null where none was shared, or where all gave one answer throughout."""

    traces: int
    """Those that two or more reviewed."""
    who: float | None
    when: float | None
    mode: float | None
    plausibility: float | None


class Agreement(Record):
    """What all the reviews of a dataset come to."""

    traces: int
    overall: ReviewShares
    reviewers: dict[str, ReviewShares]
    kappa: Kappa | None
    """Null unless two or more reviewed the same trace."""


def agreement(verdicts: Sequence[Review]) -> Agreement | None:
    if not verdicts:
        return None
    by_trace = _grouped(verdicts, lambda verdict: verdict.trace_id)
    shared = [group for group in by_trace.values() if len(group) > 1]
    picks = {
        part: fleiss_kappa([getattr(v.pick, part) for v in group if v.agrees(part) is not None] for group in shared)
        for part in PARTS
    }
    rated = fleiss_kappa([v.rating.plausibility for v in group if v.rating.plausibility] for group in shared)
    return Agreement(
        traces=len(by_trace),
        overall=_tally(verdicts),
        reviewers={name: _tally(own) for name, own in _grouped(verdicts, lambda verdict: verdict.reviewer).items()},
        kappa=Kappa(traces=len(shared), **picks, plausibility=rated) if shared else None,
    )


def rejected(verdicts: Sequence[Review]) -> dict[str, str]:
    """By trace id, why half or more of those who rated it object. A missed blind pick is no objection: it is hard."""
    reasons = {}
    for trace_id, group in _grouped(verdicts, lambda verdict: verdict.trace_id).items():
        rated = [v for v in group if v.rating.plausibility or v.rating.fair is not None]
        objections = [f"{verdict.reviewer} {objection}" for verdict in rated if (objection := _objection(verdict))]
        if objections and 2 * len(objections) >= len(rated):
            reasons[trace_id] = "; ".join(objections)
    return reasons


def fleiss_kappa(subjects: Iterable[Sequence[Hashable]]) -> float | None:
    """Each subject is the answers that it got. Their number may vary, and every subject weighs the same."""
    counted = [Counter(answers) for answers in subjects if len(answers) > 1]
    categories = {category for counts in counted for category in counts}
    if len(categories) < 2:
        return None
    observed = fmean(sum(n * (n - 1) for n in c.values()) / (c.total() * (c.total() - 1)) for c in counted)
    expected = sum(fmean(c[category] / c.total() for c in counted) ** 2 for category in categories)
    return (observed - expected) / (1 - expected)


def _objection(verdict: Review) -> str:
    rating = verdict.rating
    found = ["called the label unfair"] if rating.fair is False else []
    if rating.plausibility and rating.plausibility <= IMPLAUSIBLE:
        found.append(f"rated its plausibility {rating.plausibility} of 5")
    return " and ".join(found) + (f" ({rating.note})" if found and rating.note else "")


def _tally(verdicts: Sequence[Review]) -> ReviewShares:
    given = [verdict.rating.plausibility for verdict in verdicts]
    return ReviewShares(
        verdicts=len(verdicts),
        **{part: _mean(verdict.agrees(part) for verdict in verdicts) for part in PARTS},
        fair=_mean(verdict.rating.fair for verdict in verdicts),
        plausibility=_mean(given),
        ratings={value: given.count(value) for value in SCALE},
    )


def _mean(values: Iterable[float | None]) -> float | None:
    return fmean(known) if (known := [value for value in values if value is not None]) else None


def _grouped(verdicts: Sequence[Review], key: Callable[[Review], str]) -> dict[str, list[Review]]:
    groups = defaultdict(list)
    for verdict in sorted(verdicts, key=lambda verdict: (verdict.reviewer, verdict.trace_id)):
        groups[key(verdict)].append(verdict)
    return groups
