"""The scheduler: from the results so far to the next job. It uses no file, no clock and no randomness.

Each job in flight is counted as if it will be kept, so no more is launched than the target needs. What it decides
depends on which results it holds, never on the order in which they came, so a rerun of a finished run launches nothing.
"""

import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Literal

from ..outcomes import KEPT, RECOVERED
from .goal import Goal
from .jobs import NATURAL, AttemptJob, ForkJob, Job, Plan, ScoutJob, SearchJob, SeedJob
from .next_injection import is_worth_a_seed, next_injection, scouting_of
from .pools.failure_pool import FailurePool, ProposedSearch
from .pools.lessons import Lessons
from .pools.own_failures import OwnFailures
from .pools.seed_pool import ProposedAttempt, SeedPool
from .pools.seed_state import SeedState
from .seedless_source import BROKEN_AFTER, SEEDLESS_AFTER
from .terms import Cell, Group, Site, cell_of
from .trace_counts import TraceCounts
from .why_closed import why_no_more

DECOY_SEARCH = {False: 5, True: 20}
"""Attempts in a row with no recovery that end the search for decoys, by whether any run has ever recovered."""

Move = Job | ProposedAttempt | ProposedSearch | SeedState | Literal["wait", "make_decoy", "closed"]
"""What a group needs next. A seed's state: a scouting of it. `wait`: a result that is in flight. `make_decoy`: a plain
attempt that recovers, to be a decoy's seed. `closed`: nothing, since it can give no more."""


class Scheduler:
    """Decides which job to launch next."""

    def __init__(
        self,
        goal: Goal,
        numbers: Mapping[Job, int] | None = None,
        give_up_after: Mapping[str, int] | None = None,
        *,
        scouts: bool = False,
    ) -> None:
        """`give_up_after` is the user's own count of runs with no seed that stops a source, by its name.

        `scouts` says, before any seed is in, that seeds will give a few plans each, so more of them are run at first.
        """
        self.goal, self._give_up_after = goal, give_up_after or {}
        self.why_stopped: dict[str, str] = {}
        """For `why_closed` to say of each source that is stopped. It takes the store to write."""
        self.numbers = dict(numbers or {})
        """The order in which jobs were first launched, over all runs."""
        self.reasons: dict[Job, str] = {}
        """Why each attempt that this scheduler chose was chosen."""
        self.counts = TraceCounts(goal)
        self._groups = goal.groups()
        self._quotas = lru_cache(1)(lambda caps: goal.quotas(dict(caps)))
        self._pools: dict[tuple[str, bool], SeedPool] = {}
        for name, source in goal.sources.items():
            fresh = _seed_jobs(name, source.tasks)
            self._pools[name, False] = SeedPool(fresh, goal.attempts_per_seed, goal.seed, scouts=scouts)
            self._pools[name, True] = SeedPool((), goal.attempts_per_seed, goal.seed, scouts=scouts)
        self.failures = {name: FailurePool(goal.attempts_per_seed) for name in goal.sources}
        self.own_failures = {name: OwnFailures() for name in goal.sources}
        self._unfinished_scoutings: dict[tuple[str, int], ScoutJob] = {}
        self._unfinished: defaultdict[Group, deque[ForkJob]] = defaultdict(deque)
        self.too_short: Counter[str] = Counter()
        """By source: the runs that passed, and that `min_steps` leaves out."""
        self._lessons = {name: Lessons() for name in goal.sources}
        self._plain_attempts: defaultdict[str, list[int]] = defaultdict(list)
        self._last_recovery: defaultdict[str, int] = defaultdict(lambda: -1)
        self._next_number = max(self.numbers.values(), default=-1) + 1

    def add_seed(
        self, job: SeedJob, sites: Sequence[Site] | None, *, ran: bool = True, broken: bool = False, made_for: str = ""
    ) -> None:
        """`sites` is None if the seed is not used. Unless the agent `ran`, that says nothing of it.

        `made_for` is what a scouting of it must have been made for, and is empty if it is not to be scouted.
        """
        pool = self._pool(job)
        pool.in_flight.discard(job)
        pool.finished.add(job)
        pool.lost += ran and sites is None
        pool.broken += ran and broken
        if sites is not None:
            pool.admit(job, self.numbers[job], sites, made_for)

    def add_scouting(self, job: ScoutJob, plans: Sequence[Plan] | None) -> None:
        self._pool(job.seed).add_scouting(job, plans)

    def add_attempt(
        self, job: AttemptJob, outcome: str, *, terminal: bool = False, mode: str | None = None, cost: int = 0
    ) -> None:
        """`mode` is the one that it was kept under."""
        pool, number, source = self._pool(job.seed), self.numbers[job], job.seed.source
        # A trace stays of use when the mode that it was planned as is no longer wanted.
        if site := pool.site(job) or (mode and pool.site(job.model_copy(update={"mode": mode}))):
            pool.learn(job, outcome)
            self._lessons[source].add_plan(number, job, outcome)
            asked, found = cell_of(job.seed, site), cell_of(job.seed, site._replace(mode=mode or job.mode))
            for cell in {asked, found}:
                self.counts.charge(cell, cost)
            if outcome == KEPT and found.group.mode in self.goal.sources[source].weights:
                self.counts.keep(job, number, found, terminal=terminal, priced=cost > 0)
        self._finish(job)
        if job.seed.decoy is None:
            bisect.insort(self._plain_attempts[source], number)
            if outcome == RECOVERED and not terminal:
                self._last_recovery[source] = max(self._last_recovery[source], number)
                self._pools[source, True].supply(SeedJob(source=source, task_id=job.seed.task_id, decoy=job), number)

    def add_search(self, job: SearchJob, outcome: str, *, terminal: bool, repaired: bool) -> None:
        self.counts.finish(job)
        self.failures[job.seed.source].learn(job, outcome, terminal=terminal, repaired=repaired)
        if outcome == KEPT and self.goal.natural:
            self.counts.keep(job, self.numbers[job], _natural_cell(job), terminal=terminal)
            self._lessons[job.seed.source].add_natural(self.numbers[job], job)

    def resume(self, job: Job) -> None:
        """A job that was launched and has no result goes before new ones, since its calls may be paid for."""
        if isinstance(job, SeedJob):
            self._pool(job).in_flight.discard(job)
            self._pool(job).supply(job, self.numbers[job], first=True)
        elif isinstance(job, ScoutJob):
            self._pool(job.seed).stop_scouting(job)
            self._unfinished_scoutings[job.made_for, job.round] = job
        else:
            self._finish(job)
            queue = self._unfinished[Group(job.seed.source, job.seed.decoy is not None, job.mode)]
            bisect.insort(queue, job, key=self.numbers.__getitem__)

    def set_aside(self, job: Job) -> None:
        """Leave a job in flight out of this run."""
        if isinstance(job, SeedJob):
            self.add_seed(job, None, ran=False)
        elif isinstance(job, ScoutJob):
            self.add_scouting(job, [])
        else:
            self._finish(job)
            if isinstance(job, AttemptJob):
                self._pool(job.seed).drop(job)

    def next_job(self) -> Job | None:
        """Launch the job that is needed most. None if there is none, at least until another result is in."""
        moves = cache(self._move)
        closed = [group for group in self._groups if not self._is_surely_open(group) and moves(group) == "closed"]
        quotas = self._quotas(tuple((group, self.counts.kept[group]) for group in closed))
        unmet = {group: quotas[group] - self.counts.filled[group] for group in self._groups}
        needy = [group for group in self._groups if unmet[group] > 0]
        for group in sorted(
            needy, key=lambda group: (self.counts.filled[group] / quotas[group], self._work_done(group))
        ):
            move = self._make_decoy(group.source, moves, needy) if moves(group) == "make_decoy" else moves(group)
            wanted = sum(unmet[each] for each in needy if each[:2] == group[:2] and each.is_natural == group.is_natural)
            if isinstance(move, SeedJob):
                pool = self._pool(move)
                if (len(pool.in_flight) if group.is_natural else pool.attempts_coming) < wanted:
                    return self._launch(move)
            elif isinstance(move, SeedState):
                if len((pool := self._pool(move.job)).scouting) * pool.expected_attempts < wanted:
                    unfinished = self._unfinished_scoutings.get((move.made_for, len(move.scoutings)))
                    lessons = self._lessons[group.source]
                    return self._launch(unfinished or scouting_of(move, needy, self.counts, lessons))
            elif isinstance(move, ProposedSearch):
                self.reasons[move.job] = move.reason
                return self._launch(move.job)
            elif isinstance(move, ProposedAttempt):
                # A seed that will be needed anyway is a better job than one that would wait for shared controls.
                pool = self._pools[group.source, group.decoy]
                if move.crowded and not move.job.plan and pool.attempts_left < wanted and (seed := pool.next_seed()):
                    return self._launch(seed)
                self.reasons[move.job] = move.reason
                return self._launch(move.job)
            elif not isinstance(move, str):
                return self._launch(move)
        return None

    def rollouts_needed(self, job: Job) -> int:
        """For a job that has just been launched."""
        if isinstance(job, AttemptJob) and (site := self._pool(job.seed).site(job)):
            return self.own_failures[job.seed.source].rollouts_needed(job.seed, site.position)
        return 1

    def expected_attempts(self, source: str) -> float:
        return self._pools[source, False].expected_attempts

    def is_stopped(self, source: str) -> bool:
        """Whether it has tasks left, and no more of them will be run, since none has given a seed."""
        pool = self._pools[source, False]
        return not (pool.in_flight or self._may_run_more(source, pool)) and pool.next_seed() is not None

    def given_up(self) -> list[Cell]:
        return sorted(cell for cell in self.counts.tried if isinstance(cell, Cell) and self.counts.given_up(cell))

    def why_closed(self) -> dict[Group, str]:
        """For each group that cannot have its own share, the cause and the fix."""
        fair = self.goal.quotas({})
        short = [group for group in self._groups if self.counts.kept[group] < fair[group]]
        return {group: self._why(group) for group in short if self._move(group) == "closed"}

    def _launch(self, job: Job) -> Job:
        if job not in self.numbers:
            self.numbers[job] = self._next_number
            self._next_number += 1
        if isinstance(job, SeedJob):
            self._pool(job).in_flight.add(job)
            return job
        if isinstance(job, ScoutJob):
            self._pool(job.seed).start_scouting(job)
            return job
        if isinstance(job, SearchJob):
            self.failures[job.seed.source].take(job)
            cell = _natural_cell(job)
        else:
            site = self._pool(job.seed).site(job)
            assert site
            self._pool(job.seed).take(job)
            cell = cell_of(job.seed, site)
        self.counts.launch(job, cell)
        if (queue := self._unfinished[cell.group]) and queue[0] == job:
            queue.popleft()
        return job

    def _finish(self, job: ForkJob) -> None:
        self.counts.finish(job)
        if isinstance(job, SearchJob):
            self.failures[job.seed.source].finish(job)
        else:
            self._pool(job.seed).finish(job)

    def _is_surely_open(self, group: Group) -> bool:
        """It spares working out the move of every group for each job."""
        if self._resumed(group) or group.is_natural:
            return False
        pool, in_flight = self._pools[group.source, group.decoy], self.counts.filled[group] > self.counts.kept[group]
        return in_flight or bool(pool.next_seed() and is_worth_a_seed(group, pool, self.counts))

    def _move(self, group: Group) -> Move:
        """What a group would do next, if it were short of traces."""
        if resumed := self._resumed(group):
            return resumed
        if group.is_natural:
            return self._search(group)
        pool = self._pools[group.source, group.decoy]
        seed = pool.next_seed() if self._may_run_more(group.source, pool) else None
        move = next_injection(group, pool, self.counts, seed)
        if move != "hopeless" and move != "used_up":
            return move
        if group.decoy and move != "hopeless" and self._may_recover(group.source):
            return "make_decoy"
        return "wait" if self.counts.filled[group] > self.counts.kept[group] else "closed"

    def _search(self, group: Group) -> Move:
        """Failures in hand, then tasks that sometimes fail, then new tasks, and last the tasks that have not failed."""
        pool, failures = self._pools[group.source, False], self.failures[group.source]
        room = self.counts.has_terminal_room()
        if offer := failures.offer(last_resort=False, may_be_terminal=room):
            return offer
        if failures.wants_runs and self._may_run_more(group.source, pool) and (seed := pool.next_seed()):
            return seed
        if pool.in_flight:
            return "wait"
        offer = failures.offer(last_resort=True, may_be_terminal=room) if not self.is_stopped(group.source) else None
        # A control of any attempt in flight may yet fail.
        return offer or ("wait" if any(job.seed.source == group.source for job in self.counts.in_flight) else "closed")

    def _resumed(self, group: Group) -> Move | None:
        pool, queue = self._pools[group.source, group.decoy], self._unfinished[group]
        while queue:
            job = queue[0]
            if job.seed in pool.in_flight:
                return "wait"
            # A task that once gave a seed is run again, however many others have failed.
            if job.seed not in pool.finished and not group.decoy and not self._is_broken(group.source, pool):
                return job.seed
            if isinstance(job, SearchJob):
                if self.failures[group.source].can_search(job):
                    return job
            elif (
                (site := pool.site(job))
                and not pool.is_ruled_out(job)
                and self.counts.is_open(cell_of(job.seed, site), counting_in_flight=False)
            ):
                return job if self.counts.is_open(cell_of(job.seed, site), counting_in_flight=True) else "wait"
            queue.popleft()
        return None

    def _work_done(self, group: Group) -> tuple[int, int]:
        """Breaks ties, or a first source or mode that yields nothing would keep the others from starting."""
        pool = self._pools[group.source, group.decoy]
        positions = {cell.position for cell in pool.cells[group]}
        return len(pool.finished) + len(pool.in_flight), sum(self.counts.tried[Cell(group, at)] for at in positions)

    def _may_recover(self, source: str) -> bool:
        numbers = self._plain_attempts[source]
        since = len(numbers) - bisect.bisect_right(numbers, self._last_recovery[source])
        plain = [group for group in self._groups if group[:2] == (source, False) and not group.is_natural]
        # The search pays for traces that are not needed, so it is short where no run has ever recovered.
        patience = DECOY_SEARCH[self._last_recovery[source] >= 0]
        return since < patience and any(self._move(group) != "closed" for group in plain)

    def _make_decoy(self, source: str, moves: Callable[[Group], Move], needy: Sequence[Group]) -> Move:
        """Decoys come from plain attempts that recover. Once those are no longer needed, make them one by one."""
        plain = [group for group in self._groups if group[:2] == (source, False) and not group.is_natural]
        if any(group in needy or self.counts.filled[group] > self.counts.kept[group] for group in plain):
            return "wait"
        return next((move for group in plain if not isinstance(move := moves(group), str)), None) or "wait"

    def _why(self, group: Group) -> str:
        if group.is_natural and group.source not in self.why_stopped:
            return self.failures[group.source].why_closed()
        pool = self._pools[group.source, group.decoy]
        return why_no_more(group, pool, self.counts, self.why_stopped.get(group.source))

    def _pool(self, job: SeedJob) -> SeedPool:
        return self._pools[job.source, job.decoy is not None]

    def _may_run_more(self, source: str, pool: SeedPool) -> bool:
        """Runs in flight count as lost, so the same tasks are tried at any concurrency, whichever end first."""
        earned = 1 + self.counts.kept[Group(source, False, NATURAL)]  # A natural trace needs no seed to pass.
        patient = pool.lost + len(pool.in_flight) < self._give_up_after.get(source, SEEDLESS_AFTER) * earned
        return bool(pool.admitted) or (patient and not self._is_broken(source, pool))

    def _is_broken(self, source: str, pool: SeedPool) -> bool:
        return not pool.admitted and pool.lost == pool.broken >= self._give_up_after.get(source, BROKEN_AFTER)


def _seed_jobs(source: str, tasks: Iterable[str]) -> Iterator[SeedJob]:
    return (SeedJob(source=source, task_id=task_id) for task_id in tasks)


def _natural_cell(job: SearchJob) -> Cell:
    """Where the error lies is not known beforehand, so a source's natural traces are one cell."""
    return Cell(Group(job.seed.source, False, NATURAL), 0)
