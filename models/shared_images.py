"""Equal images as one object in memory. Each request of a run repeats its screenshots, and each rollout its seed's.

A `str` or `bytes` takes no weak reference, pydantic copies a subclass of one, and `sys.intern` never frees on Python
3.12. So a table holds them, and lets go of those that by their reference count only it still holds. That count decides
what is shared, and never a value.
"""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, AnyStr, TypeVar

T = TypeVar("T")

_ITSELF = object()
"""Stands for a result that is the image, which would otherwise keep itself alive."""


@dataclass(slots=True)
class _Entry:
    image: Any
    results: dict[Callable, Any] = field(default_factory=dict)


class _Table:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[str | bytes, _Entry] = {}
        self._room = 0

    def entry(self, image: str | bytes) -> _Entry:
        with self._lock:
            if (found := self._entries.get(image)) is None:
                self._room -= len(image)
                if self._room < 0:
                    self._sweep()
                found = self._entries[image] = _Entry(image)
            return found

    def _sweep(self) -> None:
        # The table's key and the entry refer to it, and so does the argument.
        self._entries = {each.image: each for each in self._entries.values() if sys.getrefcount(each.image) > 3}
        # Not at each new image, or loading many would take the square of their number.
        self._room = sum(map(len, self._entries)) // 8


_TABLE = _Table()


def shared(image: AnyStr) -> AnyStr:
    """The copy of these bytes, or of this data URL, that is already in use. If there is none, this becomes it."""
    return _TABLE.entry(image).image


def once_per_image(work: Callable[[str], T]) -> Callable[[str], T]:
    """Caches a function of a data URL for as long as that URL is in use."""

    @wraps(work)
    def cached(url: str) -> Any:
        entry = _TABLE.entry(url)
        url = entry.image
        if work not in entry.results:
            result = work(url)
            entry.results[work] = _ITSELF if result == url else result
        return url if (result := entry.results[work]) is _ITSELF else result

    return cached
