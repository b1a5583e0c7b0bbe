"""One run of a system on a task: the calls that crossed the gateway, and how it ended."""

import base64
import json
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple, Protocol, Self

from pydantic import Field, FiniteFloat, StrictBool, model_validator

from ..core.migrations import StoredFormat
from ..core.records import Record, digest
from ..core.text import Json, copied
from ..models.image_parts import DATA_URL, data_url, decoded
from ..models.reply import Reply
from ..models.shared_images import shared
from ..sandbox.program import Limits
from .image_limits import ImageUrl
from .replay_rules import ReplayRules

Termination = Literal[
    "answered",
    "no_answer",  # A clean exit, with no answer written.
    "step_limit",
    "crash",
    "timeout",
    "out_of_memory",
    "out_of_disk",
    "cut_off",  # A reply was empty, filtered or too long.
    "refused",  # The provider will not take one of its requests.
    "bad_request",  # The gateway will not.
    "drift",  # It did not follow its tape.
    "environment_error",
]

GRADED = ("answered", "no_answer", "step_limit")
"""The endings that are the agent's own doing."""


class CallKey(NamedTuple):
    """What makes a call the same call in a replay: the speaker, the request, and which repeat of it this is."""

    speaker: str
    request: str
    """The hash of the request, with its volatile text masked."""
    occurrence: int


class StepNote(Record):
    """What a system says of its own step."""

    observation: str | None = None
    kind: str | None = Field(default=None, max_length=64)
    round: int | None = Field(default=None, ge=0, lt=2**31)
    images: list[ImageUrl] | None = None
    frame_times: list[FiniteFloat] | None = None
    """For each of `images`, its time in the video, in seconds."""

    @model_validator(mode="after")
    def _a_time_for_each(self) -> Self:
        if self.frame_times and len(self.frame_times) != len(self.images or []):
            raise ValueError("`frame_times` needs one time for each of `images`")
        return self


class Call(Record):
    """One request that crossed the gateway, with its reply."""

    key: CallKey
    request: Json
    """In the form of Chat Completions, whatever API the program spoke."""
    reply: Reply
    after: int
    """How many replies had been delivered when it was asked."""
    note: StepNote = StepNote()


class EnvironmentReport(Record):
    """What an environment tells the host, and never the agent, of the state that it was left in."""

    success: StrictBool | None
    """None if it cannot tell."""
    detail: str = ""
    images: list[ImageUrl] = Field(default_factory=list, max_length=20)


class Episode(Record):
    """One run of a system on a task."""

    calls: list[Call]
    """In the order in which their replies were delivered."""
    answer: str | None
    files: dict[str, bytes] = Field(default_factory=dict)
    termination: Termination
    detail: str = ""
    seconds: float = 0.0
    limits: Limits = Limits()
    rules: ReplayRules = ReplayRules()
    report: EnvironmentReport | None = None
    untouched: bool = False
    """It failed with no request to its environment, as a system does that was not written for it."""
    pages: dict[str, bytes] = Field(default_factory=dict)
    """What its environment fetched, by URL."""

    @property
    def key(self) -> str:
        """Equal for episodes in which the same things were asked and said."""
        return digest([(call.key, call.reply.message) for call in self.calls])


class Blobs(Protocol):
    """The part of a store that holds an episode's calls and files."""

    def put_blob(self, data: bytes) -> str: ...

    def get_blob(self, key: str) -> bytes: ...


def _mark_untouched(old: Json) -> Json:
    """Format 1 says so only in the report's detail."""
    detail = (old["ending"].get("report") or {}).get("detail")
    return old | {"ending": old["ending"] | {"untouched": detail == "the system sent no request to the environment."}}


def _add_rules(old: Json) -> Json:
    return old | {"ending": old["ending"] | {"rules": {"version": 1}}}


class StoredEpisode(Record):
    """Calls, messages and images lie in blobs, so a rollout adds only what follows its seed's prefix."""

    stored_format = StoredFormat(_mark_untouched, _add_rules)

    calls: list[str]
    files: dict[str, str]
    ending: Json
    pages: dict[str, str] = Field(default_factory=dict)
    report_images: list[str] = Field(default_factory=list)

    @classmethod
    def pack(cls, episode: Episode, store: Blobs) -> "StoredEpisode":
        apart = {"calls": True, "files": True, "pages": True, "report": {"images"}}
        return cls(
            calls=_pack(episode.calls, store),
            files={name: store.put_blob(data) for name, data in episode.files.items()},
            ending=episode.model_dump(mode="json", exclude=apart),
            pages={url: store.put_blob(data) for url, data in episode.pages.items()},
            report_images=[store.put_blob(decoded(url)) for url in (episode.report.images if episode.report else [])],
        )

    def drifted_without(self, volatile: list[str]) -> bool:
        """Whether it drifted before one of these patterns was added, and so is worth running again."""
        known = self.ending["rules"].get("added_volatile", [])
        return self.ending["termination"] == "drift" and not set(volatile) <= set(known)

    def unpack(self, store: Blobs) -> Episode:
        files = {name: store.get_blob(key) for name, key in self.files.items()}
        pages = {url: store.get_blob(key) for url, key in self.pages.items()}
        ending = dict(self.ending)
        if self.report_images:
            ending["report"] = ending["report"] | {"images": [data_url(store.get_blob(k)) for k in self.report_images]}
        return Episode(calls=_unpack(self.calls, store), files=files, pages=pages, **ending)


def _pack(calls: list[Call], store: Blobs) -> list[str]:
    def put(value: Any) -> str:
        return store.put_blob(json.dumps(value).encode())

    @cache  # Each request repeats the conversation so far.
    def put_image(url: str) -> str:
        image = DATA_URL.fullmatch(url)
        return f"{image[1]} {store.put_blob(base64.b64decode(image[2]))}" if image else url

    def put_call(call: Call) -> str:
        packed = call.model_dump(mode="json")
        messages = [put(_map_images(message, put_image)) for message in packed["request"].pop("messages", [])]
        _map_answer(packed, put_image)
        return put(packed | {"request": put(packed["request"]), "messages": messages})

    return [*map(put_call, calls)]


def _unpack(keys: list[str], store: Blobs) -> list[Call]:
    """An image that is already in memory is still read once, so that the loss of its file shows."""

    def get(key: str) -> Any:
        return json.loads(store.get_blob(key))

    @cache
    def get_image(stored: str) -> str:
        media_type, key = stored.split()
        return shared(f"data:{media_type};base64,{base64.b64encode(store.get_blob(key)).decode()}")

    @cache
    def get_message(key: str) -> Json:
        return _map_images(get(key), get_image)

    def get_call(key: str) -> Call:
        packed = get(key)
        # Only texts are shared: an edit of one message on its way to a provider must not reach an equal one.
        messages = [copied(get_message(each)) for each in packed.pop("messages")]
        _map_answer(packed, get_image)
        return Call(**packed | {"request": get(packed["request"]) | ({"messages": messages} if messages else {})})

    return [*map(get_call, keys)]


def _map_answer(packed: Json, change: Callable[[str], str]) -> None:
    """The images that a tool gave, and those that a note reports."""
    packed["reply"]["message"] = _map_images(packed["reply"]["message"], change)
    if images := packed["note"].get("images"):
        packed["note"]["images"] = [*map(change, images)]


def _map_images(message: Json, change: Callable[[str], str]) -> Json:
    if not isinstance(message.get("content"), list):
        return message
    parts = [
        part | {"image_url": part["image_url"] | {"url": change(part["image_url"]["url"])}}
        if part.get("type") == "image_url"
        else part
        for part in message["content"]
    ]
    return message | {"content": parts}
