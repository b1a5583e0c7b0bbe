"""Waiting until a desktop has done all that an action set going.

Still pixels alone are no sign, since a program that is short of a core draws nothing for a while.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

POLL = 0.05
IDLE_SHARE = 0.03
"""Of a core. A browser's timers use a little all the time."""
PATIENCE = 30
"""Seconds after which a desktop that never rests is taken as it is. Time in the queue for a core does not count."""


class Thread(NamedTuple):
    """What the kernel says of one thread. Its times are in seconds."""

    busy: bool
    ran: float
    queued: float


def _threads() -> dict[str, Thread]:
    """All in the container but those of its first process, which is warmstart's, and our own."""
    found = {}
    for process in Path("/proc").iterdir():
        if process.name.isdigit() and int(process.name) not in (1, os.getpid()):
            with suppress(OSError, ValueError):  # It has just ended.
                for thread in (process / "task").iterdir():
                    name, _, rest = (thread / "stat").read_bytes().rpartition(b") ")
                    ran, queued, _ = (thread / "schedstat").read_bytes().split()
                    # What follows a `sleep` would show up at a step that depends on how slow the model is.
                    busy = rest[:1] in b"RD" or (name.endswith(b"(sleep") and rest[:1] == b"S")
                    found[thread.name] = Thread(busy, int(ran) / 1e9, int(queued) / 1e9)
    return found


def wait_until_idle(pixels: Callable[[], bytes], quiet: float) -> bytes:
    """The screen, once it and every process have been at rest for `quiet` seconds."""
    screen, before, looked = pixels(), _threads(), time.monotonic()
    rested = used = spent = 0.0
    while rested < quiet and spent < PATIENCE:
        time.sleep(POLL)
        now, threads, passed = pixels(), _threads(), time.monotonic() - looked
        pairs = [(thread, before.get(name, Thread(False, 0, 0))) for name, thread in threads.items()]
        used += sum(new.ran - old.ran for new, old in pairs)
        spent += max(passed - sum(new.queued - old.queued for new, old in pairs), POLL / 10)
        # One look may catch a timer's thread awake, so it is busy only if the look before says so too.
        if now != screen or used > IDLE_SHARE * max(quiet, 0.5) or any(new.busy and old.busy for new, old in pairs):
            rested = used = 0.0
        elif not any(new.busy for new, _ in pairs):
            rested += min(passed, 2 * POLL)
        screen, before, looked = now, threads, looked + passed
    return screen
