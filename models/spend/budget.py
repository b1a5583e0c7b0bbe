"""A limit on dollars that holds across calls in flight, workers, kills and reruns."""

import threading
import time
import uuid

from ...core.errors import Halt
from .ledger import Ledger, Reservation, Settlement


class BudgetSpent(Halt):
    """The next call does not fit."""


class Budget:
    """Lets a call start only if its worst-case cost fits under the limit."""

    def __init__(self, ledger: Ledger, limit: float | None, setting: str = "budget_usd") -> None:
        self.ledger = ledger
        self.limit = limit
        self._setting = setting
        self.cancelled = threading.Event()
        """Set to abandon all calls, as on Ctrl-C."""

    def reserve(self, account: str, worst: float, seconds: float) -> Reservation:
        """Set a call's worst-case cost aside. If it does not fit, wait for the calls in flight to settle lower."""
        ledger = self.ledger
        while not self.cancelled.is_set():
            with ledger.writing():
                held = list(ledger.refresh().open.values()) if self.limit is not None else []
                committed = ledger.total.known_dollars + sum(each.worst for each in held)
                if self.limit is None or worst == 0 or committed + worst <= self.limit:
                    until = time.time() + seconds
                    reservation = Reservation(call=uuid.uuid4().hex, account=account, worst=worst, until=until)
                    ledger.append(reservation)
                    return reservation
            if not any(each.until > time.time() for each in held):
                # It names no sum that is left, since smaller calls may still fit before the run has stopped.
                raise BudgetSpent(
                    f"The next call could cost up to ${worst:.4f}, which is more than is left "
                    f"of ${self.limit:g}. Raise `{self._setting}`, or lower the models' `max_tokens`, and run again."
                )
            self.cancelled.wait(0.05)
        raise Halt("Interrupted.")

    def forfeit(self, reservation: Reservation) -> None:
        """Count the worst case, for a call whose end we never saw."""
        self.ledger.append(Settlement(call=reservation.call, dollars=reservation.worst))

    def forfeit_open(self) -> None:
        """For the start of a run, when nothing can be in flight: what a kill left unsettled counts as spent."""
        for reservation in list(self.ledger.refresh().open.values()):
            self.forfeit(reservation)
