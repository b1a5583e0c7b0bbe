"""The tape: recorded replies, each served only to its recorded request, and in the recorded order."""

import hashlib
import json
import os
import re
import uuid
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_core import to_jsonable_python

from ..core.records import digest
from ..core.text import Json, map_texts
from ..models.reply import Reply
from .episode import Call, CallKey, Episode, StepNote
from .replay_rules import ReplayRules

_PLAIN_IMAGE = re.compile(r"data:image/[a-z]+;base64,[A-Za-z0-9+/=]*")


class Drift(Exception):
    """The program did not do what it did when it was recorded. The message shows the first difference."""


@dataclass(frozen=True)
class Tape:
    """The recorded calls that a run is to follow before it goes live."""

    calls: Sequence[Call] = ()
    later: frozenset[CallKey] = frozenset()
    """Calls that the cut removed. A parallel speaker may ask for one early: it waits, and then goes live."""
    patience: float = 0.0
    """Seconds to wait for a recorded request while another one is held."""
    pages: Mapping[str, bytes] = field(default_factory=dict)
    """A cut keeps them all, so that rollouts and controls browse the web that their seed did."""
    rules: ReplayRules | None = None
    """Default: today's, with a clock that starts now."""
    recorded: Sequence[Call] = ()
    """The episode's calls before the cut."""

    @classmethod
    def whole(cls, episode: Episode) -> "Tape":
        return cls(episode.calls, frozenset(), 20 + 5 * episode.seconds, episode.pages, episode.rules, episode.calls)

    @classmethod
    def cut(cls, episode: Episode, at: int, reply: Reply | None = None) -> "Tape":
        """Keep every call that was asked before call `at` had its reply, and give that call `reply`, or its own."""
        calls = list(episode.calls)
        if reply:
            calls[at] = calls[at].model_copy(update={"reply": reply})
        later = frozenset(call.key for call in calls if call.after > at)
        return replace(cls.whole(episode), calls=[call for call in calls if call.after <= at], later=later)


@dataclass(frozen=True)
class PendingCall:
    """A request that the program has made, and that has no reply yet."""

    key: CallKey
    request: Json


@dataclass
class TapePlayer:
    """Plays one tape and records what crosses. It has no threads and no clock: `run` drives it."""

    tape: Tape
    mask: Callable[[Any], Any]
    calls: list[Call] = field(default_factory=list)
    held: dict[CallKey, PendingCall] = field(default_factory=dict)
    _recorded_as: dict[CallKey, CallKey] = field(default_factory=dict)
    _seen: Counter[tuple[str, str]] = field(default_factory=Counter)
    _live_since: dict[CallKey, int] = field(default_factory=dict)
    _texts: dict[str, str] = field(default_factory=dict)
    _images: set[str] = field(default_factory=set)

    @property
    def playing(self) -> bool:
        return len(self.calls) < len(self.tape.calls)

    def match_anew(self) -> None:
        """For a tape that was recorded under another mask. Its calls keep their keys, and so their episode its id."""
        seen: Counter[tuple[str, str]] = Counter()
        for call in sorted(self.tape.recorded, key=lambda call: (call.after, call.key.occurrence)):
            self._recorded_as[self._next_key(call.key.speaker, call.request, seen)] = call.key

    def ask(self, speaker: str, request: Json) -> PendingCall:
        request = map_texts(request, self._known)
        key = self._next_key(speaker, request, self._seen)
        ask = PendingCall(self._recorded_as.get(key, key), request)
        if self.playing and ask.key not in self.tape.later and all(call.key != ask.key for call in self.tape.calls):
            raise Drift(self._difference(ask))
        self.held[ask.key] = ask
        return ask

    def release(self) -> Iterator[tuple[PendingCall, Reply]]:
        """The recorded replies that are due: each waits for every request that came before it in the recording."""
        while self.playing and not self._awaited():
            call = self.tape.calls[len(self.calls)]
            self.calls.append(call.model_copy(update={"note": StepNote()}))
            yield self.held.pop(call.key), call.reply

    def go_live(self, ask: PendingCall) -> None:
        del self.held[ask.key]
        self._live_since[ask.key] = len(self.calls)

    def record(self, ask: PendingCall, reply: Reply) -> None:
        self.calls.append(Call(key=ask.key, request=ask.request, reply=reply, after=self._live_since.pop(ask.key)))

    def note(self, speaker: str, note: StepNote) -> bool:
        """Refine the speaker's last call. False if it has made none."""
        for index in reversed(range(len(self.calls))):
            call = self.calls[index]
            if call.key.speaker == speaker:
                merged = call.note.model_copy(update=note.model_dump(exclude_none=True))
                self.calls[index] = call.model_copy(update={"note": merged})
                return True
        return False

    def missing(self) -> str:
        """Why the tape cannot go on."""
        if self.held and (early := next(iter(self.held.values()))).key in self.tape.later:
            return self._difference(early)
        return f"{self._awaited()[0].key.speaker} never made call {len(self.calls)} of the recording."

    def _known(self, text: str) -> str:
        """One object for each text, since a request repeats the earlier ones."""
        if text not in self._texts and _PLAIN_IMAGE.fullmatch(text):
            self._images.add(text)
        return self._texts.setdefault(text, text)

    def _next_key(self, speaker: str, request: Json, seen: Counter[tuple[str, str]]) -> CallKey:
        masked = self.mask(request)
        hashed = digest_by_pieces(masked, self._images) if self._images else digest(masked)
        seen[speaker, hashed] += 1
        return CallKey(speaker, hashed, seen[speaker, hashed] - 1)

    def _awaited(self) -> list[Call]:
        done = len(self.calls)
        return [call for call in self.tape.calls[done:] if call.after <= done and call.key not in self.held]

    def _difference(self, ask: PendingCall) -> str:
        speaker, remaining = ask.key.speaker, self.tape.calls[len(self.calls) :]
        expected = next((c for c in remaining if c.key.speaker == speaker and c.key not in self.held), None)
        if expected is None:
            return f"{speaker} made a call where the recording has one by {remaining[0].key.speaker}."
        found = first_difference(self.mask(expected.request), self.mask(ask.request), "request")
        return f"call {len(self.calls)}, by {speaker}, {found or 'came once more than it was recorded.'}"


def digest_by_pieces(request: Json, images: Container[str]) -> str:
    """The same as `digest`, without copying all the screenshots into one text. JSON escapes nothing in them."""
    mark, aside = uuid.uuid4().hex, []

    def set_aside(text: str) -> str:
        if text not in images:
            return text
        aside.append(text)
        return f"{mark}{len(aside) - 1}{mark}"

    hashed = hashlib.sha256()
    text = json.dumps(to_jsonable_python([map_texts(request, set_aside)]), sort_keys=True)
    for number, piece in enumerate(text.split(mark)):
        hashed.update((aside[int(piece)] if number % 2 else piece).encode())
    return hashed.hexdigest()[:32]


def first_difference(recorded: Any, replayed: Any, where: str, first: str = "recorded") -> str | None:
    """Where two JSON values first differ, with the text on both sides. `first` is what to call the first side."""
    if recorded == replayed:
        return None
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        pairs = [(recorded.get(key), replayed.get(key), f"{where}.{key}") for key in recorded | replayed]
    elif isinstance(recorded, list) and isinstance(replayed, list):
        pairs = [(old, new, f"{where}[{n}]") for n, (old, new) in enumerate(zip(recorded, replayed, strict=False))]
        pairs.append((len(recorded), len(replayed), f"the length of {where}"))
    else:
        old, new = str(recorded), str(replayed)
        start = max(len(os.path.commonprefix([old, new])) - 40, 0)  # noqa: RUF071
        return f"differs at {where}:\n  {first}: {old[start : start + 120]!r}\n  replayed: {new[start : start + 120]!r}"
    return next(filter(None, (first_difference(*pair, first) for pair in pairs)), None)
