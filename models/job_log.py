"""A job's log: what its injector, checker and grader were asked, and which episodes it ran.

The journal has no requests, and an attempt names only its first rollout. A log is for people, and decides nothing.
"""

import base64
import lzma
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from pydantic import TypeAdapter, field_serializer, field_validator

from ..core.records import Record, digest
from ..core.step import ToolCall
from ..core.store import DamagedFile, Store
from ..core.text import Json, clean
from .image_parts import DATA_URL, decoded, urls_in
from .reply import Reply, text_of

LOGGED = ("plan", "forge", "blind", "check", "grade")
"""The purposes of the calls that are on no tape."""
_FOLDER = "logs"


class LoggedMessage(Record):
    """One message of a request, or a reply."""

    role: str
    text: str
    tool_calls: list[ToolCall]
    images: list[str]
    """Their blobs."""


class LoggedRequest(Record):
    """A request, with its reply and, if that was missing or of no use, the reason."""

    purpose: str
    model: str
    request: list[LoggedMessage]
    reply: LoggedMessage | None
    fault: str | None


class LoggedEpisode(Record):
    """A run, and how it was graded."""

    purpose: str
    key: str
    result: str
    detail: str


LogEntry = LoggedRequest | LoggedEpisode
_ENTRIES = TypeAdapter(list[LogEntry])
_open_log: ContextVar[list[LogEntry] | None] = ContextVar("open_log", default=None)


class JobLog(Record):
    """It lies under the id of its attempt, seed or scouting, or under the key of its verdict."""

    entries: list[LogEntry]
    """In order. They are stored compressed, since each request repeats the run."""

    @field_serializer("entries")
    def _compress(self, entries: list[LogEntry]) -> str:
        data = _ENTRIES.dump_json(entries)
        # The preset's own dictionary takes 9 MB to work with, which the allocator would keep for each thread.
        sized = {"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": min(max(len(data), 4096), 1 << 20)}
        return base64.b64encode(lzma.compress(data, filters=[sized])).decode()

    @field_validator("entries", mode="before")
    @classmethod
    def _expand(cls, stored: Any) -> Any:
        return _ENTRIES.validate_json(lzma.decompress(base64.b64decode(stored))) if isinstance(stored, str) else stored


@contextmanager
def collecting() -> Iterator[list[LogEntry]]:
    """Yields the list to which this thread's entries go."""
    token = _open_log.set(entries := [])
    try:
        yield entries
    finally:
        _open_log.reset(token)


def add_to_log(*entries: LogEntry) -> None:
    if (log := _open_log.get()) is not None:
        log += entries


def log_call(store: Store, purpose: str, model: str, request: Json, reply: Reply | None, fault: str | None) -> None:
    """A reply that cannot be used is on no tape either, whoever asked for it."""
    if (fault or purpose in LOGGED) and _open_log.get() is not None:
        asked = [_message(store, message) for message in request["messages"]]
        said = reply and _message(store, {"role": "assistant"} | reply.message)
        add_to_log(LoggedRequest(purpose=purpose, model=model, request=asked, reply=said, fault=clean(fault)))


def log_episode(purpose: str, key: str, result: str, detail: str) -> None:
    add_to_log(LoggedEpisode(purpose=purpose, key=key, result=result, detail=clean(detail)))


def read_log(store: Store, key: str) -> list[LogEntry]:
    """Empty if there is none, or it is lost."""
    with suppress(DamagedFile):
        if stored := store.get(_FOLDER, key, JobLog):
            return stored.entries
    return []


def extend_log(store: Store, key: str, entries: list[LogEntry], *, anew: bool = False) -> None:
    """Adds what is new, as after more evidence. An episode keeps its place, and takes its latest result.

    `anew` is for a job that was done again from its start, of which nothing earlier holds any more.
    """
    before = read_log(store, key)
    places = {_identity(entry): entry for entry in (*([] if anew else before), *entries)}
    if (whole := list(places.values())) != before:
        store.put(_FOLDER, key, JobLog(entries=whole))


def _identity(entry: LogEntry) -> str:
    return entry.key if isinstance(entry, LoggedEpisode) else digest(entry)


def _message(store: Store, message: Json) -> LoggedMessage:
    calls = [clean(call["function"]) for call in message.get("tool_calls") or ()]
    return LoggedMessage(
        role=message["role"],
        text=clean(text_of(message)),
        tool_calls=[ToolCall(name=call["name"], arguments=call["arguments"]) for call in calls],
        images=[store.put_blob(decoded(url)) for url in urls_in(message) if DATA_URL.fullmatch(url)],
    )
