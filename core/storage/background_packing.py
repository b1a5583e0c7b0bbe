"""Packing a store while work on it goes on, so that the number of files does not grow with the work."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self


class BackgroundPacking:
    """Packs in a thread of its own. If that falls a whole turn behind, the caller waits for it."""

    def __init__(self, pack: Callable[[], None]) -> None:
        self._pack = pack
        self._pool = ThreadPoolExecutor(1)
        self._last: Future[None] | None = None
        self._due: int | None = None

    def keep_up(self, work: int) -> None:
        """`work` counts the calls and jobs so far, each of which leaves a few files."""
        if self._due is not None and work < self._due:
            return
        is_first, self._due = self._due is None, work + min(max(work // 20, 300), 2500)
        last, self._last = self._last, None
        if last:
            last.result()
        if not is_first:
            self._last = self._pool.submit(self._pack)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown()
