"""The seeds in hand, and the queues of what is still worth doing with them.

A queue holds the launch numbers of seeds, in order, and a seed's options are worked out when it comes up. So what is
offered depends on the results in hand, and not on the order in which they came.
"""

import bisect
import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from ..jobs import AttemptJob, Plan, ScoutJob, SeedJob
from ..terms import Cell, Group, Site, cell_of
from .seed_state import TRIES_PER_SITE, Option, Rank, SeedState, rate_of

POOR = 0.5
"""A seed that yields less than this share of what is usual is left for a last resort."""
WINDOW = 8
"""The best bet is picked among this many of the oldest sites, so that attempts on a seed stay close in time."""
LIKELY_PLANS = 3
"""For a seed, until one has been scouted."""

Reason = Literal["next_in_line", "best_yield", "second_try", "last_resort"]


class ProposedAttempt(NamedTuple):
    """The attempt that a seed pool would make next, and why."""

    job: AttemptJob
    reason: Reason
    crowded: bool
    """Another attempt at that step is in flight, so one of the two would sit idle while their controls run."""


class SeedPool:
    """One source's seeds of one kind: fresh, or with a decoy."""

    def __init__(self, supply: Iterable[SeedJob], attempts_per_seed: int, random_seed: int, *, scouts: bool) -> None:
        self.in_flight: set[SeedJob] = set()
        self.finished: set[SeedJob] = set()
        self.scouting: set[ScoutJob] = set()
        """Those in flight."""
        self.lost = self.broken = 0
        """Runs that gave no seed, and those of them in which the set-up was at fault."""
        self.sites: defaultdict[Group, set[Cell]] = defaultdict(set)
        """The cells in which any seed has a site."""
        self.cells: defaultdict[Group, dict[Cell, int]] = defaultdict(dict)
        """For each cell, the launch number of the last seed that had a plan in it or, if not scouted, a site."""
        self.has_plans = False
        """Whether any seed has been scouted."""
        self._later = iter(supply)
        self._fresh = next(self._later, None)
        """The next task's. Jobs are made as they are needed, since a benchmark may have far more than a run uses."""
        self._supply: list[tuple[int, int, str, SeedJob]] = []
        """A heap of those that go before it: seeds that were launched and have no result, and decoys."""
        self._limit, self._random_seed, self._scouts = attempts_per_seed, random_seed, scouts
        self._seeds: dict[SeedJob, SeedState] = {}
        self._by_number: dict[int, SeedState] = {}
        self._early: defaultdict[SeedJob, dict[ScoutJob, Sequence[Plan] | None]] = defaultdict(dict)
        """Scoutings of seeds that are yet to be admitted again, as after an edit of their grader."""
        self._read: list[int] = []
        """The numbers of the seeds whose attempts are known."""
        self._unasked: defaultdict[str | None, list[int]] = defaultdict(list)
        """Those of them whose scoutings never asked for a mode, by that mode."""
        self._capacity: dict[int, int] = {}
        self._total_capacity = self._taken = self._ended = self._kept = self._rated_at = 0
        # Oldest seed first: attempts on one seed then share its controls and cached prompts.
        self._queues: defaultdict[tuple[Cell, Rank, int], list[int]] = defaultdict(list)
        self._to_scout: defaultdict[tuple[Cell, bool], list[int]] = defaultdict(list)
        """By whether the seed was asked for that cell before."""
        self._changed: set[int] = set()
        self._rescouted: set[int] = set()
        """The seeds that may have new options, and those that may have new sites to scout."""
        self._by_record: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
        """The seeds that have options, which change their rank when their record turns poor or ceases to be."""
        self._poor: set[tuple[int, int]] = set()

    @property
    def admitted(self) -> int:
        return len(self._seeds)

    @property
    def expected_attempts(self) -> float:
        """How many fresh attempts the next seed is likely to offer."""
        if self._read:
            return max(self._total_capacity / len(self._read), 1)
        return min(self._limit, LIKELY_PLANS) if self._scouts else self._limit

    @property
    def attempts_coming(self) -> float:
        """From the seeds that are being run or scouted."""
        return (len(self.in_flight) + len(self.scouting)) * self.expected_attempts

    @property
    def attempts_left(self) -> float:
        """The fresh attempts that the seeds in hand and in flight may still offer."""
        return self._total_capacity - self._taken + self.attempts_coming

    def supply(self, job: SeedJob, number: int, *, first: bool = False) -> None:
        heapq.heappush(self._supply, (0 if first else 1, number, job.id, job))

    def next_seed(self) -> SeedJob | None:
        while self._supply and self._is_taken(self._supply[0][-1]):
            heapq.heappop(self._supply)
        while not self._supply and self._fresh and self._is_taken(self._fresh):
            self._fresh = next(self._later, None)
        return self._supply[0][-1] if self._supply else self._fresh

    def admit(self, job: SeedJob, number: int, sites: Sequence[Site], made_for: str) -> None:
        self._seeds[job] = self._by_number[number] = seed = SeedState(job, number, sites, made_for, self._limit)
        for cell in (cell_of(job, site) for site in sites):
            self.sites[cell.group].add(cell)
        self._take_stock(seed)
        for scouted, plans in self._early.pop(job, {}).items():
            self.add_scouting(scouted, plans)

    def start_scouting(self, job: ScoutJob) -> None:
        self.scouting.add(job)
        self._seeds[job.seed].is_being_scouted = True

    def stop_scouting(self, job: ScoutJob) -> None:
        if job in self.scouting:
            self.scouting.remove(job)
            (seed := self._seeds[job.seed]).is_being_scouted = False
            self._rescouted.add(seed.number)

    def add_scouting(self, job: ScoutJob, plans: Sequence[Plan] | None) -> None:
        self.stop_scouting(job)
        if (seed := self._seeds.get(job.seed)) is None:
            self._early[job.seed][job] = plans
        elif seed.made_for == job.made_for:
            seed.add_scouting(job, plans)
            self.has_plans |= plans is not None
            self._take_stock(seed)

    def seeds_since(self, number: int, mode: str | None) -> int:
        """With `mode`, only those that could have had a plan for it."""
        every, unasked = (len(each) - bisect.bisect_right(each, number) for each in (self._read, self._unasked[mode]))
        return every - unasked

    def site(self, job: AttemptJob) -> Site | None:
        """None if the job does not fit its seed, as after a change of `steps` or `modes`, or of the injector."""
        seed = self._seeds.get(job.seed)
        fits = seed and (job.plan is None or job.plan.made_for == seed.made_for)
        return seed.site(job.step, job.mode) if seed and fits else None

    def is_ruled_out(self, job: AttemptJob) -> bool:
        return self._seeds[job.seed].is_ruled_out(job.step, job.mode)

    def to_scout(self, cells: Iterable[Cell], *, again: bool) -> SeedState | None:
        """The oldest seed with a site in these cells that no scouting has asked for or, with `again`, that one has."""
        self._refresh()
        found = [seed for cell in cells for seed, _ in self._oldest_to_scout(cell, again=again)]
        return min(found, key=lambda seed: seed.number, default=None)

    def offer(self, cell: Cell, *, last_resort: bool) -> ProposedAttempt | None:
        """A plan or an untried site in the cell, or another try at a site. As a last resort, any new sample."""
        self._refresh()
        rank, samples = ("last_resort", self._limit) if last_resort else ("preferred", TRIES_PER_SITE)
        for sample in range(samples):
            if window := self._oldest_to_try(cell, rank, sample):
                best = max(window, key=lambda each: each[0].expected_yield(each[1].site.step, self._usual))
                fresh = "next_in_line" if best is window[0] else "best_yield"
                reason = "last_resort" if last_resort else "second_try" if sample else fresh
                seed, (site, _, plan) = best
                chosen = AttemptJob(seed=seed.job, step=site.step, mode=site.mode, sample=sample, plan=plan)
                return ProposedAttempt(chosen, reason, seed.is_crowded(site))
        return None

    def take(self, job: AttemptJob) -> None:
        self._count_in(seed := self._seeds[job.seed], job)
        seed.in_flight.append(job)

    def finish(self, job: AttemptJob) -> None:
        if seed := self._seeds.get(job.seed):
            seed.in_flight = [other for other in seed.in_flight if other != job]

    def learn(self, job: AttemptJob, outcome: str) -> None:
        self._count_in(seed := self._seeds[job.seed], job)
        self._by_record[before := seed.record].discard(seed.number)
        seed.learn(job, outcome)
        self._ended, self._kept = self._ended + 1, self._kept + seed.record[0] - before[0]

    def drop(self, job: AttemptJob) -> None:
        self._seeds[job.seed].rule_out(job.step, job.mode)

    @property
    def _usual(self) -> float:
        return (self._kept + 1) / (self._ended + 2)

    def _is_taken(self, job: SeedJob) -> bool:
        return job in self.finished or job in self.in_flight

    def _is_poor(self, record: tuple[int, int]) -> bool:
        return rate_of(record, self._usual) < POOR * self._usual

    def _count_in(self, seed: SeedState, job: AttemptJob) -> None:
        self._taken += job not in seed.taken
        seed.taken.setdefault(job, None)
        self._changed.add(seed.number)

    def _take_stock(self, seed: SeedState) -> None:
        self._changed.add(seed.number)
        self._rescouted.add(seed.number)
        if seed.is_unread:
            return
        if seed.plans is None:
            seed.shuffle(self._random_seed)
        if seed.number not in self._capacity:
            bisect.insort(self._read, seed.number)
        sites, unasked = seed.open_sites, seed.unasked_modes()
        for mode in unasked | self._unasked.keys():
            at = bisect.bisect_left(numbers := self._unasked[mode], seed.number)
            numbers[at : bisect.bisect_right(numbers, seed.number)] = [seed.number] * (mode in unasked)
        self._total_capacity -= self._capacity.get(seed.number, 0)
        self._capacity[seed.number] = min(len(sites), self._limit)
        self._total_capacity += self._capacity[seed.number]
        for cell in (cell_of(seed.job, site) for site in sites):
            self.cells[cell.group][cell] = max(seed.number, self.cells[cell.group].get(cell, -1))

    def _refresh(self) -> None:
        """Queue each seed that has changed for its options. It leaves a queue when it comes up there with none."""
        if self._rated_at != self._ended:
            self._rated_at, poor = self._ended, set(filter(self._is_poor, self._by_record))
            for record in poor ^ self._poor:
                self._changed |= self._by_record.pop(record)
            self._poor = poor & self._by_record.keys()
        while self._changed:
            seed = self._by_number[self._changed.pop()]
            for rank, option in seed.options(poor=(is_poor := self._is_poor(seed.record))):
                _enter(self._queues[cell_of(seed.job, option.site), rank, option.sample], seed.number)
                self._by_record[seed.record].add(seed.number)
                self._poor |= {seed.record} if is_poor else set()
        while self._rescouted:
            seed = self._by_number[self._rescouted.pop()]
            for again, site in seed.scouting_options():
                _enter(self._to_scout[cell_of(seed.job, site), again], seed.number)

    def _oldest_to_try(self, cell: Cell, rank: Rank, sample: int) -> list[tuple[SeedState, Option]]:
        def options(seed: SeedState) -> list[Option]:
            found = seed.options(poor=self._is_poor(seed.record), cell=cell)
            return [option for its_rank, option in found if (its_rank, option.sample) == (rank, sample)]

        return self._oldest(self._queues.get((cell, rank, sample), []), options, WINDOW)

    def _oldest_to_scout(self, cell: Cell, *, again: bool) -> list[tuple[SeedState, Option]]:
        def options(seed: SeedState) -> list[Option]:
            return [Option(site, 0, None) for asked, site in seed.scouting_options(cell) if asked == again]

        return self._oldest(self._to_scout.get((cell, again), []), options, 1)

    def _oldest(
        self, queue: list[int], options_of: Callable[[SeedState], list[Option]], most: int
    ) -> list[tuple[SeedState, Option]]:
        """The first few options that are still open, and uncrowded if any is."""
        at, window, crowded = 0, [], []
        while at < len(queue) and len(window) < most:
            if options := options_of(seed := self._by_number[queue[at]]):
                at += 1
            else:
                del queue[at]
            for option in options:
                (crowded if seed.is_crowded(option.site) else window).append((seed, option))
        return (window or crowded)[:most]


def _enter(queue: list[int], number: int) -> None:
    queue[bisect.bisect_left(queue, number) : bisect.bisect_right(queue, number)] = [number]
