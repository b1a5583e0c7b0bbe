"""How plausible a model finds a dataset's injected steps. Reading it needs no model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ...core.migrations import StoredFormat, adding
from ...core.records import Record, digest
from ...core.store import Store

SCALE = range(1, 6)
IMPLAUSIBLE = 2
"""This rating and those below it."""

MIN_PAIRS = 20
"""With fewer, a judge that guesses often scores above 0.7."""

_LATEST = digest("latest")


class RatedFailure(Record):
    """What the judge made of one failure."""

    id: str
    """A trace's, or a failed seed's."""
    injected: bool
    step: int | None = None
    """The one that was rated, from 0. In a failed seed the judge chose it, and may have found none."""
    rating: int | None = None
    reason: str = ""
    spotted: tuple[bool, bool] | None = None
    """Whether it picked the injected step when that came first, and when it came second."""
    fault: Literal["unreadable", "errored"] | None = None
    """Why a question went unanswered. The answers before it stand."""
    detail: str = ""


class JudgedPair(Record):
    """What the judge made of an injected failure beside a natural one."""

    injected: str
    natural: str
    """Their ids."""
    spotted: tuple[bool, bool] | None = None
    """Whether it picked the injected one when that came first, and when it came second."""
    reason: str = ""
    fault: Literal["unreadable", "errored"] | None = None
    detail: str = ""


class Ratings(Record):
    """The spread of a judge's plausibility ratings."""

    rated: int
    counts: dict[int, int]
    """By rating, from 1 (plainly staged) to 5 (just what this agent would do)."""
    mean: float


class BlindTest(Record):
    """How often a judge picked out the injected one of two, without knowing which was which."""

    pairs: int
    share: float
    """Of answers that picked the injected step. Chance is 0.5."""
    interval: tuple[float, float]
    """Wilson's, at 95%. A pair counts once, since its two answers are not independent."""
    picked_first: float
    """Position bias: the share of answers that picked the first step shown. Without bias it is 0.5."""


class Plausibility(Record):
    """A part that is None is not checkable: the data has nothing for it, or the judge gave no answer."""

    stored_format = StoredFormat(adding(like_with_like=None, pairs=[]))

    labelled: Literal["model-labelled"] = "model-labelled"
    judge: str
    injected: Ratings | None
    natural: Ratings | None
    blind: BlindTest | None
    """The injected step against the original, which was right. So it measures wrongness as well as style."""
    like_with_like: BlindTest | None
    """An injected error against a natural one."""
    unreadable: int
    errored: int
    unjudged: int
    """Failures and pairs that were to be judged when the run stopped."""
    dollars: float | None
    """All that this judge has cost here, over reruns. None if its price is unknown."""
    traces: list[RatedFailure]
    pairs: list[JudgedPair]

    @property
    def tell_apart(self) -> float | None:
        """From 0.5 to 1, as the text probe's is."""
        test = self.like_with_like
        return max(test.share, 0.5) if test and test.pairs >= MIN_PAIRS else None

    @property
    def implausible(self) -> dict[str, str]:
        """The judge's reason, by the id of each injected trace that it rated low."""
        low = (each for each in self.traces if each.injected and each.rating and each.rating <= IMPLAUSIBLE)
        return {each.id: each.reason for each in low}


def store_in(notes: Path) -> Store:
    return Store(notes / "plausibility")


def read_plausibility(notes: Path) -> Plausibility | None:
    """The latest judge's, if there has been one."""
    return store_in(notes).get("summaries", _LATEST, Plausibility)


def save_plausibility(notes: Path, found: Plausibility) -> None:
    """A judge that rated nothing does not displace the last one."""
    if found.injected or found.natural or found.like_with_like or not read_plausibility(notes):
        store_in(notes).put("summaries", _LATEST, found)


def summarise(
    judge: str, traces: Sequence[RatedFailure], unjudged: int, dollars: float | None, pairs: Sequence[JudgedPair] = ()
) -> Plausibility:
    faults = Counter(each.fault for each in (*traces, *pairs))
    return Plausibility(
        judge=judge,
        injected=_ratings([each.rating for each in traces if each.rating and each.injected]),
        natural=_ratings([each.rating for each in traces if each.rating and not each.injected]),
        blind=_blind([each.spotted for each in traces if each.spotted]),
        like_with_like=_blind([each.spotted for each in pairs if each.spotted]),
        unreadable=faults["unreadable"],
        errored=faults["errored"],
        unjudged=unjudged,
        dollars=dollars,
        traces=list(traces),
        pairs=list(pairs),
    )


def _ratings(given: list[int]) -> Ratings | None:
    counts = {rating: given.count(rating) for rating in SCALE}
    return Ratings(rated=len(given), counts=counts, mean=sum(given) / len(given)) if given else None


def _blind(pairs: list[tuple[bool, bool]]) -> BlindTest | None:
    if not (n := len(pairs)):
        return None
    share, pad = sum(map(sum, pairs)) / (2 * n), 1.96**2 / n
    centre, reach = (share + pad / 2) / (1 + pad), (pad * share * (1 - share) + pad**2 / 4) ** 0.5 / (1 + pad)
    picked_first = sum(first + (not second) for first, second in pairs) / (2 * n)
    interval = max(centre - reach, 0), min(centre + reach, 1)
    return BlindTest(pairs=n, share=share, interval=interval, picked_first=picked_first)
