"""What keeps a page that is out of date, or a request that comes late, from overwriting a newer verdict."""

from ...core.errors import InputError
from ...core.records import Record
from ...core.text import Json
from ..reviews.stored_reviews import Label


class ChangeContext(Record):
    """What the page knew when it made a change. Release 0.1.0 sent none, and a change without one always holds."""

    review: str
    """The `id` of the overview. Two datasets may give their traces the same ids."""
    writer: str
    """Names the tab."""
    serial: int
    """Counts that tab's changes."""
    seen: Json | None = None
    """The saved rating or finding that the tab was showing."""
    label: Label | None = None
    """The label that a rating is about."""


class ReviewRefusal(InputError):
    """A refusal that the page acts on. `told` goes into the reply, beside the message."""

    def __init__(self, message: str, status: int, **told: object) -> None:
        super().__init__(message)
        self.status, self.told = status, told


class ChangeGuard:
    """Remembers each trace's last change, since a tab cannot know whether one that got no reply was saved."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[ChangeContext, Json]] = {}

    def admit(self, key: str, context: ChangeContext | None, saved: Json | None, new: Json) -> None:
        """Raises ReviewRefusal unless `new` may replace `saved`. The caller holds the reviewer's lock."""
        if not context:
            return
        last, written = self._last.get(key, (None, None))
        own = last if last and last.writer == context.writer else None
        late = own and own.serial > context.serial
        if saved != new and (late or not (saved == context.seen or (own and saved == written))):
            raise ReviewRefusal("Another tab has saved something newer.", 409, newer=saved)
        if not late:
            self._last[key] = context, new
