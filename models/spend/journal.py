"""The journal: what each model call, tool call and page load gave. It is written before the result is used."""

from collections.abc import Callable
from typing import Literal

from pydantic import Field

from ...core.errors import Unavailable
from ...core.migrations import StoredFormat
from ...core.records import Record
from ...core.store import Store
from ...core.text import Json
from ..providers.error_kinds import without_keys
from ..reply import Refused, Reply
from .paid_call import Busy


def _to_one_shape(old: Json) -> Json:
    """Format 1 has a shape each for models, tools and pages. A page with no blob is an outage."""
    if "blob" in old:
        return {"blobs": [old["blob"]]} if old["blob"] else {"fault": "an outage"}
    new_names = {"refusal": "fault", "outage": "fault", "images": "blobs"}
    return {new_names.get(name, name): value for name, value in old.items()}


class JournalEntry(Record):
    """What one call gave, or why it gave nothing."""

    stored_format = StoredFormat(_to_one_shape)

    reply: Reply | None = None
    """A model's."""
    result: Json | None = None
    """A tool's."""
    blobs: list[str] = Field(default_factory=list)
    """The keys of a tool's images, or of a page."""
    fault: str | None = None
    """A provider's refusal, or a site's outage."""
    max_tokens: int = 0
    api_base: str | None = None
    """With these two a model was called. A change of either may mend a refusal."""


class Journal:
    """The stored results of calls, each under a key made from its request."""

    def __init__(self, store: Store, folder: Literal["journal", "tools", "pages"]) -> None:
        """The folder `journal` holds models' replies."""
        self.store, self._folder = store, folder

    def get(self, key: str) -> JournalEntry | None:
        return self.store.get(self._folder, key, JournalEntry)

    def put(self, key: str, entry: JournalEntry) -> JournalEntry:
        self.store.put(self._folder, key, entry)
        return entry

    def fetch_once(self, key: str, what: str, fetch: Callable[[], JournalEntry]) -> JournalEntry:
        """The entry of something on the web. Raises Unavailable at its first outage, and Refused at a later one."""
        before = self.get(key)
        if before and not before.fault:
            return before
        try:
            return self.put(key, fetch())
        except Busy as error:
            outage = without_keys(f"{what:.200} could not be fetched: {str(error).rstrip('.')}.")
        self.put(key, JournalEntry(fault=outage))
        # Some sites are gone for good, and must not keep their job from ever ending.
        raise (Refused if before else Unavailable)(outage)
