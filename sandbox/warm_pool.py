"""Guests that are kept between episodes. Each runs one episode at a time, and is dropped at any doubt."""

import atexit
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from .connection import GuestConnection
from .guest.supervisor import SILENCE_SECONDS
from .guest_frames import Exit
from .program import Limits, Program, Sandbox, can_fork

MAX_IDLE = 32
IDLE_SECONDS = SILENCE_SECONDS / 2
"""Nobody speaks to an idle guest, so it soon ends by itself."""


@dataclass(frozen=True, eq=False)
class _Idle:
    key: object
    guest: GuestConnection
    stack: ExitStack
    since: float

    @property
    def sound(self) -> bool:
        return time.monotonic() - self.since < IDLE_SECONDS and self.guest.events.empty()


_idle: list[_Idle] = []
_lock = threading.Lock()


@contextmanager
def launched(
    sandbox: Sandbox, program: Program, limits: Limits, cancelled: threading.Event | None = None
) -> Iterator[GuestConnection]:
    """Start the program from fresh state. Leaving the context kills all that it started."""
    parent = replace(program, files={}, modes={}, outputs=(), clock=program.clock and 1)
    key = (sandbox, parent, limits.memory_mb, limits.processes)
    kept = _take(key)
    with kept.stack if kept else ExitStack() as stack:
        if kept:
            guest = kept.guest
        else:
            guest = GuestConnection(stack.enter_context(sandbox.open(program.runtime, limits, program.writable)))
            if can_fork(program.command):
                guest.warm(program, cancelled)
        guest.start(program)
        yield guest
        if guest.reusable:
            with _lock:
                _idle.append(_Idle(key, guest, stack.pop_all(), time.monotonic()))


def execute(sandbox: Sandbox, program: Program, limits: Limits) -> Exit | None:
    """Run a program that calls no model, such as a grader. None if it ran out of time."""
    with launched(sandbox, program, limits) as guest:
        return guest.wait(limits.seconds)


def _take(key: object) -> _Idle | None:
    """The one that was used last, so that those which are not needed grow old."""
    with _lock:
        found = next((each for each in reversed(_idle) if each.key == key and each.sound), None)
        others = [each for each in _idle if each is not found]
        _idle[:] = [each for each in others if each.sound][-MAX_IDLE:]
        stale = [each for each in others if each not in _idle]
    if stale:  # Removing a container takes long, and an episode is waiting.
        threading.Thread(target=_close, args=(stale,), daemon=False).start()
    return found


@atexit.register
def drain() -> None:
    """End every idle guest."""
    with _lock:
        stale, _idle[:] = list(_idle), []
    _close(stale)


def _close(stale: list[_Idle]) -> None:
    for each in stale:  # They then end side by side.
        each.guest.dismiss()
    for each in stale:
        each.stack.close()
