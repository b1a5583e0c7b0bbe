"""Slowing down to what a provider allows: once it refuses a call for its rate, that model's calls wait in line."""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ...core.errors import Halt, log
from .allowance import MINUTE, Allowance
from .paid_call import LONGEST_WAIT, RateLimited

REFUSAL_SECONDS = 0.5
"""A call that has been out for this long was taken, since a refusal comes at once."""
MARGIN = 1.1
"""A call's tokens are a guess. What is left over stays in the bucket, so a margin does not slow the line."""

HELD_UP = ContextVar("held_up", default=False)
"""Whether a call that this thread made had to wait in a line."""


@dataclass(eq=False)
class Place:
    """One call's place in the line, which it keeps through all its tries."""

    number: int
    use: Mapping[str, float]
    """What it is likely to take of each limit."""
    started: float = 0.0
    drawn: Mapping[str, float] = field(default_factory=dict)
    """What all calls had taken when it last started, itself included."""
    out: bool = False
    refused_at: float = field(default_factory=time.monotonic)
    """At first, when it came."""


@dataclass
class _Bucket:
    limit: float
    seconds_each: float
    full_at: float

    def holds_at(self, amount: float) -> float:
        """A call that is larger than the limit waits for all of it, and the provider then decides."""
        return self.full_at - max(self.limit - amount * MARGIN, 0) * self.seconds_each


class WaitingLine:
    """Lets calls go oldest first, each when the provider's last headers say that there is room for it.

    Until the first refusal nothing waits. Workers have a line each, and see one another's calls in those headers.
    """

    def __init__(self, label: str, cancelled: threading.Event) -> None:
        self.slowed = False
        self._label, self._cancelled = label, cancelled
        self._changed, self._numbers = threading.Condition(), itertools.count()
        self._waiting: set[Place] = set()
        self._buckets: dict[str, _Bucket] = {}
        self._drawn: dict[str, float] = {}
        self._last: Place | None = None
        self._since_refusal = 0
        self._heard_from = 0.0
        """When the call started whose headers the buckets are from."""
        self._answered_at = -math.inf
        self._refused_since: float | None = None
        self._paces: deque[float] = deque(maxlen=200)

    @property
    def calls_a_minute(self) -> float | None:
        """How many calls like the recent ones the limits allow. None until headers have told."""
        with self._changed:
            return MINUTE * len(self._paces) / sum(self._paces) if any(self._paces) else None

    @contextmanager
    def place(self, use: Mapping[str, float]) -> Iterator[Place]:
        place = Place(next(self._numbers), use)
        try:
            yield place
        finally:
            with self._changed:
                self._waiting.discard(place)
                place.out = False
                self._changed.notify_all()

    def wait(self, place: Place) -> None:
        with self._changed:
            self._waiting.add(place)
            while self.slowed and (seconds := self._seconds_left(place)) > 0:
                if self._cancelled.is_set():
                    raise Halt("Interrupted.")
                self._changed.wait(min(seconds, 0.2))
            self._waiting.remove(place)
            HELD_UP.set(HELD_UP.get() or self.slowed)
            now = time.monotonic()
            for unit, amount in place.use.items():
                self._drawn[unit] = self._drawn.get(unit, 0) + amount
                if bucket := self._buckets.get(unit):
                    bucket.full_at = max(bucket.full_at, now) + min(amount, bucket.limit) * bucket.seconds_each
            place.started, place.drawn, place.out, self._last = now, dict(self._drawn), True, place
            self._since_refusal += 1
            self._changed.notify_all()

    def answered(self, place: Place, allowances: Mapping[str, Allowance]) -> None:
        with self._changed:
            self._answered_at, self._refused_since = time.monotonic(), None
            self._learn(place, allowances)
            if self.slowed and self._buckets:
                self._paces.append(max(place.use[unit] * each.seconds_each for unit, each in self._buckets.items()))

    def refused(self, place: Place, refusal: RateLimited) -> None:
        """The call goes back to its place, so that no later one starts while it sleeps, and a large one gets its turn.

        Raises Halt once the provider has refused every call for too long.
        """
        with self._changed:
            now = time.monotonic()
            self._learn(place, refusal.allowances)
            # A 429 that names no wait and no limit may be an outage, unless other calls get through.
            lately, place.refused_at = place.refused_at if refusal.retry_after == 0 else now - MINUTE, now
            if not (refusal.retry_after or refusal.limit or self._answered_at > lately):
                return
            self._refused_since = self._refused_since or now
            if now - self._refused_since > LONGEST_WAIT:
                raise Halt(
                    f"{refusal} It has refused every call for {LONGEST_WAIT // MINUTE} minutes. See whether something "
                    "else uses the account, or have its limit raised, and run again to resume."
                )
            if not self.slowed:
                log.warning(self._notice(place, refusal))
            self._waiting.add(place)
            self.slowed, self._since_refusal, refusal.uses_a_try = True, 0, False

    def _seconds_left(self, place: Place) -> float:
        if any(other.number < place.number for other in self._waiting):
            return MINUTE
        ready = [bucket.holds_at(place.use[unit]) for unit, bucket in self._buckets.items()]
        if self._last and self._last.out:
            # With no headers to go by, this is what keeps the whole line from being refused at once.
            ready.append(self._last.started + REFUSAL_SECONDS / max(self._since_refusal, 1))
        return max(ready, default=0) - time.monotonic()

    def _learn(self, place: Place, allowances: Mapping[str, Allowance]) -> None:
        place.out = False
        self._changed.notify_all()
        if place.started < self._heard_from:
            return
        self._heard_from, self._buckets = place.started, {}
        counted = min(time.monotonic(), place.started + REFUSAL_SECONDS)  # The provider counts a call as it arrives.
        for unit, told in allowances.items():
            # A day's bucket, or a clock that is off, would stall the line for longer than a refusal does.
            seconds_each = min(told.full_in / max(told.limit - told.remaining, 1), MINUTE / told.limit)
            lacking = told.limit - told.remaining + self._drawn[unit] - place.drawn[unit]
            self._buckets[unit] = _Bucket(told.limit, seconds_each, counted + lacking * seconds_each)

    def _notice(self, place: Place, refusal: RateLimited) -> str:
        allowed = f"allows this account {refusal.limit}" if refusal.limit else "is limiting this account's calls"
        notice = f"{self._label} {allowed}, so the run slows down to that and takes longer. Waiting costs nothing."
        if tokens := refusal.allowances.get("tokens"):
            calls = tokens.limit / place.use["tokens"]
            if "tokens" in refusal.limit and calls >= 1:
                notice += (
                    f" A call counts with all of its `max_tokens`, so that is about {calls:,.0f} a minute. "
                    "To go faster, lower that model's `max_tokens`, or have the limit raised."
                )
        return notice
