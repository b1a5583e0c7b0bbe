"""Runs in the sandbox: writes the timeline from which repeatable.c gives an episode its clock and file times."""

from __future__ import annotations

import contextlib
import os
import struct
import sys
import time
from pathlib import Path

from .work_folder import OWN, WORK

SECOND = 10**9
REPLY_SECONDS = 10
"""What each reply adds to the clock, however long it took."""
IMAGE_AGE_SECONDS = 60
MAX_TICKS = 16384

SHARED_TIMELINE = "/dev/shm/.warmstart-clock"
"""A container has a /dev/shm of its own, and in Docker nothing else outside the working directory can be written."""
HOST_TIMELINE = "clock"
"""With no container, it lies beside the working directory, in the folder that goes with the guest."""
_HEAD, _TICK = struct.Struct("6q"), struct.Struct("2q")
_COARSE = 5
"""CLOCK_REALTIME_COARSE, by which the kernel dates files."""


def timeline_path(with_our_files: bool) -> Path:
    if with_our_files:
        return OWN / "clock"
    return WORK.with_name(HOST_TIMELINE) if "--on-host" in sys.argv else Path(SHARED_TIMELINE)


def clock_environment(library: str, inherited: str | None, path: Path) -> dict[str, str]:
    return {"LD_PRELOAD": " ".join(filter(None, [library, inherited])), "WARMSTART_CLOCK": str(path)}


class Clock:
    """One episode's timeline. Files that are there already, back to `image_since`, are a minute older than it."""

    def __init__(self, started: int, image_since: int, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        self._path, self._last = path, 0
        self._file = path.open("x+b", 0)  # It closes when the last thread lets go of the clock.
        self._fd = self._file.fileno()
        os.fchmod(self._fd, 0o666)
        os.ftruncate(self._fd, _HEAD.size + MAX_TICKS * _TICK.size)
        head = _HEAD.pack(0, 0, 0, image_since * SECOND, (started - IMAGE_AGE_SECONDS) * SECOND, 1)
        os.pwrite(self._fd, head + _TICK.pack(self._begin(time.time_ns()), started * SECOND), 0)

    def tick(self, after: int) -> None:
        """Files from before the real time `after` keep their step. The program can write here, so all is checked."""
        head = os.pread(self._fd, _HEAD.size, 0)
        _, replies, _, since, image_time, count = _HEAD.unpack(head.ljust(_HEAD.size, b"\0"))
        end = _HEAD.size + count * _TICK.size
        if 0 < count < MAX_TICKS and 0 <= replies < MAX_TICKS:
            _, last = _TICK.unpack(os.pread(self._fd, _TICK.size, end - _TICK.size).ljust(_TICK.size, b"\0"))
            held = (last // SECOND + REPLY_SECONDS) * SECOND % 2**63
            os.pwrite(self._fd, _TICK.pack(self._begin(after), held), end)
            os.pwrite(self._fd, _HEAD.pack(0, replies + 1, 0, since, image_time, count + 1), 0)

    def end(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()
        os.pwrite(self._fd, b"\1", 0)

    def _begin(self, after: int) -> int:
        """An instant later than that, and no later than the time of any file to come. A live reply never waits."""
        after = min(max(after, self._last), time.time_ns())  # The machine's clock may have been set back.
        while (coarse := time.clock_gettime_ns(_COARSE)) <= after:
            time.sleep(max(coarse / SECOND + time.clock_getres(_COARSE) - time.time(), 0) + 0.0005)
        self._last = coarse
        return coarse
