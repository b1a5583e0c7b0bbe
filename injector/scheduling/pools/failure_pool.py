"""The runs in hand that failed by themselves, and the tasks that are worth running again for more of them."""

import bisect
import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...outcomes import DRIFT, DUPLICATE, KEPT, NEVER_PASSED, PASSED, TERMINAL
from ..jobs import ForkJob, SearchJob, SeedJob

RUNS_FOR_A_FAILURE = 40
"""Runs with no failure, after which the agent is taken to be too strong. Each failure earns as many again."""
SEARCHES_FOR_A_TRACE = 30
"""Searches with no trace, after which the source is given up. Each trace earns as many again."""
HOPELESS_AFTER = 8
"""Tasks on which no rerun passed, after which a source that has never passed anything is given up."""
POOR_AFTER = 3
"""Searches on one task for each trace that it gave, and one, after which it waits until there is no new task."""
LATE = 4
"""A control from this fifth on can only fail near its end, so it too waits, lest the labels gather there."""

Reason = Literal["failed_seed", "failed_control", "sometimes_fails", "last_resort"]


class ProposedSearch(NamedTuple):
    """The search that a failure pool would make next, and why."""

    job: SearchJob
    reason: Reason


@dataclass(slots=True)
class _Task:
    number: int = -1
    """Of its seed's launch. Below 0 until that seed has passed or failed."""
    seed_failed: bool = False
    controls: list[tuple[bool, int, ForkJob]] = field(default_factory=list)
    """Jobs in which a control failed: whether it was late in the run, and the job's number."""
    taken: list[tuple[int, ForkJob | None]] = field(default_factory=list)
    in_flight: list[SearchJob] = field(default_factory=list)
    searched: int = 0
    kept: int = 0
    barred: bool = False

    def waiting_controls(self) -> list[ForkJob]:
        return [job for *_, job in self.controls if (0, job) not in self.taken]

    def next_search(self) -> tuple[Reason, int, ForkJob | None]:
        poor = self.searched >= POOR_AFTER * (1 + self.kept)
        if self.seed_failed and (0, None) not in self.taken:
            return "failed_seed", 0, None
        waiting = [(late, job) for late, _, job in self.controls if (0, job) not in self.taken]
        if waiting and not waiting[0][0]:
            return "last_resort" if poor else "failed_control", 0, waiting[0][1]
        sample = 1 + max((sample for sample, _ in self.taken), default=0)
        if (self.searched or self.controls) and not poor:
            return "sometimes_fails", sample, None
        return ("last_resort", 0, waiting[0][1]) if waiting else ("last_resort", sample, None)


class FailurePool:
    """One source's natural failures. A task has one search in flight at a time, since each tells on the next."""

    def __init__(self, attempts_per_seed: int) -> None:
        self._limit = attempts_per_seed
        self._tasks: defaultdict[SeedJob, _Task] = defaultdict(_Task)
        self._ranks: dict[SeedJob, tuple[int, int, int]] = {}
        self._in_order: list[tuple[tuple[int, int, int], str, SeedJob]] = []
        self._runs = self._failures = self._searches = self._kept = 0
        self._outcomes: Counter[str] = Counter()
        self._with_controls: set[SeedJob] = set()
        """Those in order that have a failed control which is yet to be searched."""
        self._put_off: list[tuple[str, SearchJob]] = []
        """A heap, by id, of the searches that stopped at the terminal cap, as they would be with room under it."""
        self._launched: set[SearchJob] = set()

    @property
    def has_no_failures(self) -> bool:
        return self._runs >= RUNS_FOR_A_FAILURE * (1 + self._failures)

    @property
    def has_given_up(self) -> bool:
        only_fails = self._runs <= self._failures and self._outcomes.total() == self._outcomes[NEVER_PASSED]
        hopeless = only_fails and self._outcomes[NEVER_PASSED] >= HOPELESS_AFTER
        return hopeless or self._searches >= SEARCHES_FOR_A_TRACE * (1 + self._kept)

    @property
    def wants_runs(self) -> bool:
        return not (self.has_no_failures or self.has_given_up)

    def add_seed(self, job: SeedJob, number: int, *, failed: bool) -> None:
        task = self._tasks[job]
        task.number, task.seed_failed = number, failed
        self._runs += 1
        self._failures += failed
        self._rank(job)

    def add_control(self, job: ForkJob, number: int, position: int) -> None:
        bisect.insort(self._tasks[job.seed].controls, (position >= LATE, number, job), key=lambda each: each[:2])
        self._failures += 1
        self._rank(job.seed)

    def offer(self, *, last_resort: bool, may_be_terminal: bool) -> ProposedSearch | None:
        while self._put_off and self._put_off[0][1] in self._launched:
            heapq.heappop(self._put_off)
        if may_be_terminal and self._put_off:
            return ProposedSearch(self._put_off[0][1], "last_resort")
        if not self._in_order or self.has_given_up:
            return None
        seed = self._in_order[0][2]
        reason, sample, control_of = self._tasks[seed].next_search()
        if sample and self.has_no_failures:  # No task is run again, but a late control is paid for.
            if not self._with_controls:
                return None
            seed = min(self._with_controls, key=lambda each: (self._ranks[each], each.task_id))
            reason, sample, control_of = "last_resort", 0, self._tasks[seed].waiting_controls()[0]
        if reason == "last_resort" and not last_resort:
            return None
        job = SearchJob(seed=seed, sample=sample, control_of=control_of, may_be_terminal=may_be_terminal)
        return ProposedSearch(job, reason)

    def can_search(self, job: SearchJob) -> bool:
        """False if a job of an earlier run no longer fits, as when its seed now passes."""
        task = self._tasks[job.seed]
        in_hand = any(each == job.control_of for *_, each in task.controls) if job.control_of else task.seed_failed
        return task.number >= 0 and not task.barred and (job.sample > 0 or in_hand)

    def take(self, job: SearchJob) -> None:
        task = self._tasks[job.seed]
        if (job.sample, job.control_of) not in task.taken:
            task.taken.append((job.sample, job.control_of))
        task.in_flight.append(job)
        self._launched.add(job)
        self._rank(job.seed)

    def finish(self, job: SearchJob) -> None:
        task = self._tasks[job.seed]
        task.in_flight = [other for other in task.in_flight if other != job]
        self._rank(job.seed)

    def learn(self, job: SearchJob, outcome: str, *, terminal: bool, repaired: bool) -> None:
        task = self._tasks[job.seed]
        task.searched += outcome != PASSED
        task.kept += outcome == KEPT
        self._outcomes[outcome] += 1
        if outcome == TERMINAL:
            again = job.model_copy(update={"may_be_terminal": True})
            heapq.heappush(self._put_off, (again.id, again))
        # Its other failures would end the same way.
        task.barred |= repaired or outcome in (NEVER_PASSED, DRIFT)
        self._runs += job.sample > 0
        self._failures += job.sample > 0 and outcome != PASSED
        # Terminal traces are capped, so they earn no further searches.
        self._searches += outcome not in (PASSED, DUPLICATE) and not (outcome == KEPT and terminal)
        self._kept += outcome == KEPT and not terminal
        self.take(job)
        self.finish(job)

    def why_closed(self) -> str:
        if 2 * (never := self._outcomes[NEVER_PASSED]) > self._searches:
            return (
                f"no rerun passed on {never} task(s), so there is no good step to set against the failure. Use easier "
                "tasks, a stronger agent or a temperature above 0. With a checker, the injector also tries a repair."
            )
        if self.has_given_up:
            return (
                f"gave up, since under 1 search in {SEARCHES_FOR_A_TRACE} was kept. The outcomes say what stopped them."
            )
        if self.has_no_failures or not self._failures:
            return (
                f"the agent failed only {self._failures} time(s) by itself, in {self._runs} runs. "
                "Use harder tasks or a weaker agent, or lower `natural`."
            )
        return "the failed runs are used up. Raise `limit` or `attempts_per_seed`, or add tasks."

    def _rank(self, seed: SeedJob) -> None:
        """Failures that are paid for come first, and then the tasks that have had the fewest tries."""
        task = self._tasks[seed]
        self._with_controls.discard(seed)
        if rank := self._ranks.pop(seed, None):
            del self._in_order[bisect.bisect_left(self._in_order, (rank, seed.task_id), key=lambda each: each[:2])]
        if task.number >= 0 and not task.barred and not task.in_flight and len(task.taken) < self._limit:
            reason, sample, _ = task.next_search()
            self._ranks[seed] = rank = (2 * (reason == "last_resort") + (sample > 0), len(task.taken), task.number)
            bisect.insort(self._in_order, (rank, seed.task_id, seed), key=lambda each: each[:2])
            if task.waiting_controls():
                self._with_controls.add(seed)
