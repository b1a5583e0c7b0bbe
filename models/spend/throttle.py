"""One model's limits on calls in flight and calls a minute. They hold across workers, through file locks."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from weakref import WeakKeyDictionary

from filelock import FileLock, Timeout

from ...core.records import Record, digest
from ...core.store import Store
from ..settings import ModelSettings
from .budget import Budget
from .paid_call import sleep
from .waiting_line import WaitingLine


class LastCall(Record):
    """When a model was last called, by any worker."""

    at: float


class Throttle:
    """Makes a call wait until its model's limits allow it."""

    def __init__(self, key: str, label: str, store: Store, cancelled: threading.Event) -> None:
        self.slots: int | None = None
        self.gap = 0.0
        """Seconds from the start of one call to that of the next."""
        self.line = WaitingLine(label, cancelled)
        """For the limits that the provider sets."""
        self._key, self._store, self._cancelled = key, store, cancelled
        # Threads queue behind these, so that only one in each process polls the files.
        self._next_for_slot, self._next_for_turn = threading.Lock(), threading.Lock()

    @contextmanager
    def slot(self) -> Iterator[None]:
        held = self._free_slot(self.slots) if self.slots else None
        try:
            yield
        finally:
            if held:
                held.release()

    def wait_for_turn(self) -> None:
        """Calls are spaced evenly, since providers enforce a minute's limit over shorter spans too."""
        if not self.gap:
            return None
        with self._next_for_turn:
            while True:
                with self._store.lock(self._key):
                    last, now = self._store.get("pace", self._key, LastCall), time.time()
                    # The distance either way, so that a clock that was set back stalls nothing.
                    if last is None or abs(now - last.at) >= self.gap:
                        return self._store.put("pace", self._key, LastCall(at=now))
                sleep(last.at + self.gap - now, self._cancelled)

    def _free_slot(self, slots: int) -> FileLock:
        with self._next_for_slot:
            while True:
                for n in range(slots):
                    with suppress(Timeout):
                        return self._store.lock(digest(self._key, n)).acquire(blocking=False).lock
                sleep(0.02, self._cancelled)


_OF_RUN: WeakKeyDictionary[Budget, dict[str, Throttle]] = WeakKeyDictionary()


def throttle_for(settings: ModelSettings, store: Store, budget: Budget) -> Throttle:
    """The roles of a run that name one model at one address share a throttle, with the strictest of their limits."""
    key = digest("throttle", settings.model, settings.api_base)
    throttle = _OF_RUN.setdefault(budget, {}).setdefault(key, Throttle(key, settings.label, store, budget.cancelled))
    if slots := settings.concurrency or (1 if settings.is_local else None):
        throttle.slots = min(slots, throttle.slots or slots)
    if settings.requests_per_minute:
        throttle.gap = max(throttle.gap, 60 / settings.requests_per_minute)
    return throttle
