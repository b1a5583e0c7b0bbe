"""What every paid call shares: the one layer of retries, a total deadline, and settling up however it ends."""

import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from ...core.errors import Halt, InputError, Unavailable, log
from ..reply import Refused
from .allowance import Allowance
from .budget import Budget
from .ledger import Settlement

T = TypeVar("T")

LONGEST_WAIT = 600
LONGEST_WAIT_FOR_CAPACITY = 1800


class Busy(Unavailable):
    """An error that may pass."""

    def __init__(self, message: str, *, retry_after: float | None = None, may_be_charged: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.may_be_charged = may_be_charged
        self.uses_a_try = True


class RateLimited(Busy):
    """The account has used what it is allowed for now."""

    def __init__(
        self,
        message: str,
        retry_after: float | None = None,
        limit: str = "",
        allowances: Mapping[str, Allowance] | None = None,
    ) -> None:
        super().__init__(message, retry_after=retry_after)
        self.limit = limit
        """In words, if the provider named it."""
        self.allowances = allowances or {}


class NoCapacity(Busy):
    """The flex tier has no room for now. That is how it works, so a call waits a good while before it uses a try."""


def sleep(seconds: float, cancelled: threading.Event) -> None:
    if cancelled.wait(seconds):
        raise Halt("Interrupted.")


def with_retries(work: Callable[[], T], tries: int, cancelled: threading.Event) -> T:
    used = 0

    def spent(state: RetryCallState) -> bool:
        nonlocal used
        error = _error(state)
        if isinstance(error, NoCapacity):
            error.uses_a_try = (state.seconds_since_start or 0) > LONGEST_WAIT_FOR_CAPACITY
            if state.attempt_number == 4:
                log.warning(f"{error} Waiting, which costs nothing.")
        used += error.uses_a_try
        if error.uses_a_try and used == 2 < tries:
            log.warning(f"{error} Trying again.")
        return used >= tries

    return Retrying(
        retry=retry_if_exception_type(Busy),
        stop=spent,
        wait=_pause,
        sleep=lambda seconds: sleep(seconds, cancelled),
        reraise=True,
    )(work)


def in_time(work: Callable[[], T], seconds: float, cancelled: threading.Event, who: str) -> T:
    """An HTTP client's timeout starts afresh with each byte, so it never ends a reply that trickles."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    deadline = time.monotonic() + seconds
    while not wait([result], timeout=0.2).done:
        sleep(0, cancelled)
        if time.monotonic() > deadline:
            raise Busy(f"{who} gave no whole reply in {seconds:g} s.", may_be_charged=True)
    return result.result()


@contextmanager
def paying(budget: Budget, account: str, worst: float, seconds: float) -> Iterator[dict[str, object]]:
    """Reserve a call's worst case, and settle what the caller puts in the bill. An unseen end costs it all."""
    held = budget.reserve(account, worst, seconds + 5)
    bill: dict[str, object] = {"call": held.call, "dollars": worst}
    try:
        yield bill
    except (Busy, Halt, InputError, Refused) as error:
        if not budget.cancelled.is_set() and not (isinstance(error, Busy) and error.may_be_charged):
            bill["dollars"] = 0.0
        raise
    finally:
        budget.ledger.append(Settlement.model_validate(bill))


def _error(state: RetryCallState) -> Busy:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Busy)
    return error


def _pause(state: RetryCallState) -> float:
    error, tried = _error(state), state.attempt_number
    seconds = min(2.0 ** min(tried - 2, 6), 60) if error.retry_after is None else min(error.retry_after, LONGEST_WAIT)
    # Refusals that use no try have no end, so a wait of 0 must not make a flood of them.
    least = 0 if error.uses_a_try else min((tried - 1) / 20, 5)
    return max(seconds, least) * random.uniform(1, 1.25)
