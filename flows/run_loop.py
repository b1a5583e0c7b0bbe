"""One run of a recipe: hold the lock on OUT, hand the scheduler's jobs out, and take their results in."""

import logging
import queue
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ..core.errors import Halt, Unavailable, log
from ..core.progress import progress_log
from ..injector.attempt_record import Attempt
from ..injector.outcomes import FAULTS
from ..injector.scheduling.jobs import Job, ScoutJob, SeedJob
from ..injector.scheduling.seedless_source import one_run
from ..shards.funnel import Funnel
from ..shards.publishing.out_lock import locked
from ..shards.publishing.publish import holds_regraded_rows, publish
from .resuming.count_steps import count_steps
from .resuming.regrade import regrade
from .resuming.retry_drift import reopen_drifted
from .resuming.retry_unclear import reopen_unclear
from .setup.loaded_recipe import LoadedRecipe

Done = Callable[[BaseException | None], None]
Submit = Callable[[Job, Done], None]
"""Has a job done somewhere, and calls back with what it raised."""

TRIES = 2
"""For a job on which the provider or the sandbox fails. It is then left for the next run."""
FAULTS_IN_A_ROW = 20
"""Attempts that a fault of the set-up ended, after which a source with no trace stops the run."""
OUTAGE = 4
"""Such jobs in a row, after which the run stops."""


@dataclass
class Progress:
    """The counts of the progress line."""

    target: int
    tasks: int = 0
    seeds: int = 0
    attempts: int = 0
    kept: int = 0
    dollars: float | None = 0.0
    stopping: bool = False


HasRoom = Callable[[Progress, int], bool]
"""Whether another job may start, given how many are in flight."""


class RunLoop:
    """Launches the scheduler's jobs and takes in their results, until the target is met or something stops it."""

    def __init__(self, loaded: LoadedRecipe, has_room: HasRoom | None = None) -> None:
        self.loaded = loaded
        self.lease = uuid.uuid4().hex
        """Names a lock that is held for as long as workers on other machines should go on."""
        self.lease_lock = loaded.dataset.store.lock(self.lease)
        self._has_room = has_room or (lambda progress, in_flight: in_flight < loaded.recipe.concurrency)
        history = loaded.results.history()
        for reopen in (reopen_drifted, reopen_unclear):
            if reopen(loaded, history):
                history = loaded.results.history()
        regraded, stopped = regrade(loaded, history)
        if regraded:
            history = loaded.results.history()
        count_steps(loaded, history)
        self.holds_regraded_rows = holds_regraded_rows(loaded.dataset, history)
        self.scheduler = loaded.plan.scheduler(loaded.results, history)
        self._launched = self.scheduler.numbers
        self.progress = Progress(loaded.recipe.traces, attempts=len(history.attempts))
        self.progress.tasks = sum(not job.decoy for job in history.seeds)
        self.progress.seeds = sum(seed.admitted and not job.decoy for job, seed in history.seeds.items())
        self.stopped: BaseException | None = stopped
        """What ended the run early."""
        self._last_unavailable: Unavailable | None = None
        self._next = self.scheduler.next_job()
        self._in_flight = 0
        self._finished: queue.SimpleQueue[tuple[Job, BaseException | None]] = queue.SimpleQueue()
        self._strikes: Counter[Job] = Counter()
        self._in_a_row = 0
        self._faults: Counter[str] = Counter()
        self._told: set[tuple[str, str]] = set()
        self._count()
        self._history = None if self._next else history
        """Kept only where no job will outdate it."""

    @property
    def has_work(self) -> bool:
        """Or a stop to report, as when the budget ran out while the stored traces were graded again."""
        return self.stopped is not None or (self._next is not None and self._has_room(self.progress, 0))

    def drive(self, submit: Submit) -> None:
        """Keep `concurrency` jobs in flight until the scheduler has no more, or something stops the run."""
        self._history, budget = None, self.loaded.budget
        with self.loaded.dataset.store.packing(budget.cancelled) as packing:
            while True:
                try:
                    self._fill(submit)
                    if not self._in_flight:
                        break
                    with suppress(queue.Empty):
                        self._finish(*self._finished.get(timeout=0.5))
                    self._report()
                    packing.keep_up(budget.ledger.total.calls + len(self._launched))
                except BaseException as error:
                    # Calls in flight are paid for, so they may finish, unless the user will not wait.
                    self.stopped = self.stopped or error
                    if not isinstance(error, Exception):
                        self.interrupt()
        del self.scheduler  # Publishing builds its own, and two would set the peak of a large run's memory.

    def interrupt(self) -> None:
        self.stopped = Halt("Interrupted. Run the same command again to resume.")
        self.loaded.budget.cancelled.set()
        self.lease_lock.release()

    def publish(self) -> Funnel:
        loaded = self.loaded
        history, self._history = self._history or loaded.results.history(self._launched), None
        funnel = publish(loaded.dataset, loaded.plan, history, loaded.budget.ledger, loaded.runners, loaded.tasks)
        if self._last_unavailable and not self.stopped and funnel.traces < funnel.target:
            self.stopped = Halt(f"{self._last_unavailable} Some jobs were left undone. Run again to finish them.")
        return funnel

    def _fill(self, submit: Submit) -> None:
        while not self.stopped and self._has_room(self.progress, self._in_flight):
            job, self._next = self._next or self.scheduler.next_job(), None
            if job is None:
                return
            number, reason = self._launched[job], self.scheduler.reasons.pop(job, "")
            self.loaded.results.launch(job, number, reason, self.scheduler.rollouts_needed(job))
            submit(job, lambda error, job=job: self._finished.put((job, error)))
            self._in_flight += 1

    def _finish(self, job: Job, error: BaseException | None) -> None:
        self._in_flight -= 1
        if isinstance(error, Unavailable):
            return self._retry(job, error)
        if error:
            raise error
        self._in_a_row = 0
        results = self.loaded.results
        if isinstance(job, SeedJob):
            seed = results.seed(job)
            self.loaded.plan.enter_seed(self.scheduler, job, seed, results.facts(job))
            if seed.broken and (job.source, seed.outcome) not in self._told:
                self._told.add((job.source, seed.outcome))
                gist = seed.detail.partition("\n")[0].removesuffix(":")  # The funnel has the whole of it.
                log.warning(f"{job.source}: {job.task_id} gave no seed ({seed.outcome}): {gist}")
            if not job.decoy and self.scheduler.is_stopped(job.source):
                # The funnel has the cause, the fix and a run. It is published, so a gated task's run is shown here.
                run = "" if seed.shareable or not seed.episode else f"\n{one_run(results.store, seed)}"
                log.warning(f"{job.source} is stopped, since none of its tasks has given a seed.{run}")
            self.progress.tasks += not job.decoy
            self.progress.seeds += seed.admitted and not job.decoy
        elif isinstance(job, ScoutJob):
            self.scheduler.add_scouting(job, results.scouting(job).plans)
        else:
            attempt = results.attempt(job)
            self.loaded.plan.enter_attempt(self.scheduler, job, attempt)
            self.progress.attempts += 1
            self._stop_if_faulty(job.seed.source, attempt)
        return None

    def _stop_if_faulty(self, source: str, attempt: Attempt) -> None:
        """A broken injector, checker or grader would otherwise be paid for in every cell."""
        self._faults[source] = self._faults[source] + 1 if attempt.outcome in FAULTS else 0
        kept = any(count for group, count in self.scheduler.counts.kept.items() if group.source == source)
        if self._faults[source] >= FAULTS_IN_A_ROW and not kept:
            raise Halt(
                f"{source} has no trace, and {FAULTS_IN_A_ROW} attempts in a row came to nothing. "
                f"The last was {attempt.outcome}: {attempt.detail}\n{FAULTS[attempt.outcome]}"
            )

    def _retry(self, job: Job, error: Unavailable) -> None:
        self._strikes[job] += 1
        self._in_a_row += 1
        if self._in_a_row >= OUTAGE:
            raise Halt(f"{error} This keeps happening, so the run has stopped. Once it is mended, run again to resume.")
        if self._strikes[job] < TRIES:
            self.scheduler.resume(job)
        else:
            self._last_unavailable = error
            self.scheduler.set_aside(job)

    def _count(self) -> None:
        self.progress.kept = min(self.scheduler.counts.kept.total(), self.progress.target)
        self.progress.dollars = self.loaded.budget.ledger.refresh().total.dollars
        self.progress.stopping = self.stopped is not None

    def _report(self) -> None:
        now, before = self.progress, self.progress.kept
        self._count()
        level = logging.INFO if now.kept != before else logging.DEBUG
        progress_log.log(level, "Kept %d of %d traces", now.kept, now.target, extra={"progress": now})


@contextmanager
def open_run(loaded: LoadedRecipe, has_room: HasRoom | None = None) -> Iterator[RunLoop]:
    with locked(loaded.dataset.out):
        # That lock keeps every other process out, except the run's own workers.
        loaded.dataset.store.is_shared = loaded.budget.ledger.is_shared = loaded.recipe.runner.kind != "threads"
        loaded.save()
        loaded.budget.forfeit_open()
        run = RunLoop(loaded, has_room)
        with run.lease_lock:
            yield run
        if not loaded.budget.cancelled.is_set():
            loaded.dataset.store.pack_at_rest()
