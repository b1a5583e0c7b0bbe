"""Keeping Ctrl-C out of work that it would leave half done, such as an import, which stays broken for a notebook."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def interrupt_deferred() -> Iterator[None]:
    """An interrupt that arrives within this takes effect at its end."""
    handler, arrived = signal.getsignal(signal.SIGINT), []
    with _handling(signal.SIGINT, lambda: arrived.append(True)):
        yield
    if arrived and callable(handler):
        handler(signal.SIGINT, None)


@contextmanager
def interrupt_calls(stop: Callable[[], None]) -> Iterator[None]:
    """Within this, Ctrl-C and SIGTERM raise nothing, and the first of them calls `stop`."""
    first = threading.Lock()

    def once() -> None:
        if first.acquire(blocking=False):
            stop()

    with _handling(signal.SIGINT, once), _handling(signal.SIGTERM, once):
        yield


@contextmanager
def _handling(number: signal.Signals, action: Callable[[], None]) -> Iterator[None]:
    """A signal that Python does not handle stays as it is. Only the main thread ever gets one."""
    handler = signal.getsignal(number)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    signal.signal(number, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(number, handler)
