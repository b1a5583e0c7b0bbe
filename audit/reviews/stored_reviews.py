"""What reviewers said of traces. Each verdict is one file, under `reviews/<reviewer>/` in a dataset's notes."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from ...core.records import Record
from ...core.store import Store
from ...shards.schema import Trace
from ..judging.read_prediction import WholeNumber

REVIEWS = "reviews"

Part = Literal["who", "when", "mode"]
PARTS: tuple[Part, ...] = ("who", "when", "mode")


class Label(Record):
    """Who, when and the mode, whether a trace's own or a reviewer's pick."""

    who: str | None
    when: WholeNumber | None
    """An index into the trace's steps, whatever number its format shows."""
    mode: str | None
    """Null where the format has no modes."""

    @classmethod
    def label_of(cls, trace: Trace) -> Self:
        return cls(who=trace.who, when=trace.when, mode=trace.mode or None)


class ReviewRating(Record):
    """Given after the reveal, and free to be changed."""

    plausibility: Annotated[int, Field(ge=1, le=5)] | None = None
    """From 1, no agent would err like this, to 5, it reads as the agent's own error."""
    fair: bool | None = None
    """Whether the label names the decisive error."""
    note: Annotated[str, Field(max_length=2000)] = ""


class Review(Record):
    """What one reviewer said of one trace."""

    reviewer: str
    trace_id: str
    pick: Label
    """Made blind, and never changed."""
    label: Label
    """As it was when the pick was made."""
    alternates: list[Label] = Field(default_factory=list)
    """What else a release accepts. As in its scorer, each part counts by itself."""
    one_speaker: bool = False
    rating: ReviewRating = ReviewRating()

    def concerns(self, trace: Trace) -> bool:
        """False once the trace has been labelled anew."""
        return (self.trace_id, self.label) == (trace.id, Label.label_of(trace))

    def agrees(self, part: Part) -> bool | None:
        """Null where there was nothing to choose: the format has no modes, or the trace has one speaker."""
        if getattr(self.label, part) is None or (part == "who" and self.one_speaker):
            return None
        return getattr(self.pick, part) in [getattr(answer, part) for answer in (self.label, *self.alternates)]


def read_reviews(notes: Path) -> list[Review]:
    """Every reviewer's. `notes` is DATA/audit, or the folder that `--out` named."""
    store = Store(notes / REVIEWS)
    found = (verdict for folder in sorted(store.root.glob("*/")) for verdict in store.all(folder.name, Review))
    # A folder that was copied under a second name must not count as a second opinion.
    return list({(verdict.reviewer, verdict.trace_id): verdict for verdict in found}.values())
