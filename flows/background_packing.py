"""Packing a store while its run goes on, so that the number of files does not grow with the run."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from ..core.store import Store


class BackgroundPacking:
    """Packs in a thread of its own. If that falls a whole turn behind, the caller waits for it."""

    def __init__(self, store: Store, cancelled: threading.Event) -> None:
        self._store, self._cancelled = store, cancelled
        self._pool = ThreadPoolExecutor(1)
        self._last: Future[None] | None = None
        self._due: int | None = None

    def keep_up(self, work: int) -> None:
        """`work` counts the run's calls and jobs so far, each of which leaves a few files."""
        if self._due is not None and work < self._due:
            return
        is_first, self._due = self._due is None, work + min(max(work // 20, 300), 2500)
        last, self._last = self._last, None
        if last:
            last.result()
        if not is_first:
            self._last = self._pool.submit(self._store.pack, self._cancelled)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown()
