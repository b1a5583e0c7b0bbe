"""Having a model work through many traces: in threads, within a budget, and stopping without losing a paid reply."""

from collections.abc import Callable, Container, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import Halt, Unavailable, log
from ...core.files import exclusive
from ...core.progress import progress_log
from ...core.store import Store
from ...models.spend.budget import Budget
from ...models.spend.ledger import Ledger

Jobs = Mapping[str, Callable[[], object]]
"""By a key. A job asks the model about one trace, and stores what it said."""


class JudgeRunner:
    """Its store holds the journal and the ledger, so a rerun pays for nothing twice, and the budget spans reruns."""

    def __init__(self, store: Store, budget_usd: float | None, *, budget_option: str = "--budget-usd") -> None:
        self.store = store
        self.budget = Budget(Ledger(store.root), budget_usd, budget_option)
        self.stopped: BaseException | None = None
        """What ended the work early."""
        self.unavailable: dict[str, Unavailable] = {}
        """By key, the jobs on which the provider failed. A rerun tries them again."""
        self._in_a_row = 0

    @contextmanager
    def locked(self, folder: Path, option: str = "--out") -> Iterator[None]:
        """Take the store for this process alone. It lies in `folder`, which the user named with `option`."""
        with exclusive(self.store.root / "locks" / "run", folder, option):
            self.budget.forfeit_open()
            yield
            if not self.budget.cancelled.is_set():
                self.store.pack_at_rest()

    def run(
        self, jobs: Jobs, concurrency: int, *, outage: int = 4, failed_before: Container[str] = (), verb: str = "Judged"
    ) -> None:
        """It stops when the provider fails `outage` jobs in a row. Those that `failed_before` may always fail."""
        pool = ThreadPoolExecutor(concurrency)
        try:
            futures = [pool.submit(self._do, key, job, outage, key in failed_before) for key, job in jobs.items()]
            with self.store.packing(self.budget.cancelled) as packing:
                for done, _ in enumerate(as_completed(futures), start=1):
                    progress_log.debug(f"{verb} {done} of {len(jobs)} · the provider failed on {len(self.unavailable)}")
                    packing.keep_up(self.budget.ledger.total.calls)
        except KeyboardInterrupt:
            self.stopped = Halt("Interrupted. Run the same command again to resume.")
            log.warning("Waiting for the calls in flight, which are paid for. Press Ctrl-C again to abandon them.")
        try:
            pool.shutdown(cancel_futures=True)
        except KeyboardInterrupt:
            self.budget.cancelled.set()
            pool.shutdown()

    def _do(self, key: str, job: Callable[[], object], outage: int, failed_before: bool) -> None:
        try:
            if not self.stopped:
                job()
                self._in_a_row = 0
        except Unavailable as error:
            self.unavailable[key] = error
            self._in_a_row += not failed_before
            if self._in_a_row >= outage and not self.stopped:
                self.stopped = Halt(f"{error} This keeps happening. Once it is mended, run again to resume.")
        except Exception as error:
            self.stopped = self.stopped or error
