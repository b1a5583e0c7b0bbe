"""The traces that an audit names one by one: its suspects, those with a comment, and those that it links to."""

from collections.abc import Iterable, Sequence

from ...core.records import Record
from ...shards.corpus import RowLocation
from ...shards.formats.logs.run_labels import RunLabel
from ..reviews.stored_reviews import Review
from .integrity import Flag

SUSPECTS = 8
LINKED = 50
"""The most traces that a report links to, since each is written out whole, with its images."""

Row = tuple[str, RowLocation]
"""A trace's id and place. The id alone will not do, since a faulty dataset may repeat one."""


class Suspect(Record):
    """A trace that the report shows, with what speaks against it."""

    id: str
    reasons: list[str]
    place: RowLocation


class ReviewerComment(Record):
    """What a reviewer wrote of a trace, with the rating that went with it."""

    id: str
    """The trace's."""
    reviewer: str
    text: str
    fair: bool | None = None
    plausibility: int | None = None


def most_suspect(
    flags: list[Flag], admitted: dict[Row, str], spotted: list[Row], readable: set[RowLocation]
) -> list[Suspect]:
    """Those with the most against them, and among equals those that the probe was surest of."""
    reasons = {row: [] for row in spotted}
    for flag in flags:
        if flag.place in readable:
            reasons.setdefault((flag.id, flag.place), []).append(flag.reason)
    for row, words in admitted.items():
        reasons.setdefault(row, []).append(f'a later step owns up: "{words}"')
    ranked, seen = sorted(reasons, key=lambda row: -len(reasons[row]))[:SUSPECTS], set(spotted)
    probed = ["the text probe picks out this step by its words alone"]
    return [Suspect(id=row[0], place=row[1], reasons=reasons[row] + probed * (row in seen)) for row in ranked]


def comments_in(verdicts: Iterable[Review], labels: Iterable[RunLabel]) -> list[ReviewerComment]:
    """`labels` are those that people gave to logs. The comments that come with an objection are first."""
    found = [
        ReviewerComment(
            id=each.trace_id,
            reviewer=each.reviewer,
            text=each.rating.note,
            fair=each.rating.fair,
            plausibility=each.rating.plausibility,
        )
        for each in verdicts
    ]
    found += [ReviewerComment(id=each.run_id, reviewer=each.reviewer, text=each.note) for each in labels]
    written = (each for each in found if each.text.strip())
    return sorted(written, key=lambda each: (each.fair is not False, each.plausibility or 3, each.id, each.reviewer))


def to_link(named: Iterable[tuple[str, RowLocation | None]], shareable: Sequence[Row]) -> dict[str, RowLocation]:
    """By id, the first `LINKED` of the named that are among the `shareable` rows. With no place, an id's first row."""
    first, allowed, linked = dict(reversed(shareable)), set(shareable), {}
    for name, place in named:
        if len(linked) < LINKED and (row := (name, place or first.get(name))) in allowed:
            linked.setdefault(*row)
    return linked
