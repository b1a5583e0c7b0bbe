"""The seeds in hand, and the queues of what is still worth doing with them.

The queues are sorted by launch number, and a seed's entries are worked out anew whenever it changes. So what is
offered depends on the results in hand, and not on the order in which they came.
"""

import bisect
import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from ....core.records import digest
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
        self._supply = [(1, place, job.task_id, job) for place, job in enumerate(supply)]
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
        self._total_capacity = self._taken = self._ended = self._kept = 0
        # Oldest seed first: attempts on one seed then share its controls and cached prompts.
        self._queues: defaultdict[tuple[Cell, Rank, int], list[Option]] = defaultdict(list)
        self._open: defaultdict[int, set[tuple[Rank, Option]]] = defaultdict(set)
        self._changed: set[int] = set()
        self._by_record: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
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
        while self._supply and ((job := self._supply[0][-1]) in self.finished or job in self.in_flight):
            heapq.heappop(self._supply)
        return self._supply[0][-1] if self._supply else None

    def admit(self, job: SeedJob, number: int, sites: Sequence[Site], made_for: str) -> None:
        shuffled = sorted(sites, key=lambda site: digest(self._random_seed, job.task_id, site))
        self._seeds[job] = self._by_number[number] = seed = SeedState(job, number, shuffled, made_for, self._limit)
        for cell in (cell_of(job, site) for site in sites):
            self.sites[cell.group].add(cell)
        self._take_stock(seed)
        for scouted, plans in self._early.pop(job, {}).items():
            self.add_scouting(scouted, plans)

    def start_scouting(self, job: ScoutJob) -> None:
        self.scouting.add(job)
        self._change(self._seeds[job.seed]).is_being_scouted = True

    def stop_scouting(self, job: ScoutJob) -> None:
        if job in self.scouting:
            self.scouting.remove(job)
            self._change(self._seeds[job.seed]).is_being_scouted = False

    def add_scouting(self, job: ScoutJob, plans: Sequence[Plan] | None) -> None:
        self.stop_scouting(job)
        if (seed := self._seeds.get(job.seed)) is None:
            self._early[job.seed][job] = plans
        elif seed.made_for == job.made_for:
            seed.scoutings[job] = plans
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
        return seed.sites.get((job.step, job.mode)) if seed and fits else None

    def is_ruled_out(self, job: AttemptJob) -> bool:
        return (job.step, job.mode) in self._seeds[job.seed].ruled_out

    def to_scout(self, cells: Iterable[Cell], *, again: bool) -> SeedState | None:
        """The oldest seed with a site in these cells that no scouting has asked for or, with `again`, that one has."""
        self._refresh()
        found = [option for cell in cells for option in self._oldest(cell, "scout_again" if again else "scout", 0, 1)]
        return self._by_number[min(option.seed for option in found)] if found else None

    def offer(self, cell: Cell, *, last_resort: bool) -> ProposedAttempt | None:
        """A plan or an untried site in the cell, or another try at a site. As a last resort, any new sample."""
        self._refresh()
        rank, samples = ("last_resort", self._limit) if last_resort else ("preferred", TRIES_PER_SITE)
        for sample in range(samples):
            if window := self._oldest(cell, rank, sample, WINDOW):
                best = max(window, key=lambda o: self._by_number[o.seed].expected_yield(o.site.step, self._usual))
                fresh = "next_in_line" if best == window[0] else "best_yield"
                reason = "last_resort" if last_resort else "second_try" if sample else fresh
                seed, site = self._by_number[best.seed], best.site
                chosen = AttemptJob(seed=seed.job, step=site.step, mode=site.mode, sample=sample, plan=best.plan)
                return ProposedAttempt(chosen, reason, seed.is_crowded(site))
        return None

    def take(self, job: AttemptJob) -> None:
        self._count_in(seed := self._seeds[job.seed], job)
        seed.in_flight.add(job)

    def finish(self, job: AttemptJob) -> None:
        if seed := self._seeds.get(job.seed):
            seed.in_flight.discard(job)

    def learn(self, job: AttemptJob, outcome: str) -> None:
        self._count_in(seed := self._seeds[job.seed], job)
        self._by_record[before := seed.record].discard(seed.number)
        seed.learn(job, outcome)
        self._ended, self._kept = self._ended + 1, self._kept + seed.record[0] - before[0]
        if not seed.is_spent:
            self._by_record[seed.record].add(seed.number)

    def drop(self, job: AttemptJob) -> None:
        self._change(self._seeds[job.seed]).ruled_out.add((job.step, job.mode))

    @property
    def _usual(self) -> float:
        return (self._kept + 1) / (self._ended + 2)

    def _change(self, seed: SeedState) -> SeedState:
        self._changed.add(seed.number)
        return seed

    def _count_in(self, seed: SeedState, job: AttemptJob) -> None:
        self._taken -= len(seed.taken)
        self._change(seed).take(job)
        self._taken += len(seed.taken)

    def _take_stock(self, seed: SeedState) -> None:
        if self._change(seed).is_unread:
            return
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
        """Queue the new options of each seed that has changed. Those that it has lost leave when they come up."""
        usual = self._usual
        poor = {record for record in self._by_record if rate_of(record, usual) < POOR * usual}
        for record in poor ^ self._poor:
            self._changed |= self._by_record[record]
        self._poor = poor
        while self._changed:
            seed = self._by_number[self._changed.pop()]
            options = set(seed.options(poor=seed.record in poor))
            for rank, option in options - self._open[seed.number]:
                heapq.heappush(self._queues[cell_of(seed.job, option.site), rank, option.sample], option)
            self._open[seed.number] = options

    def _oldest(self, cell: Cell, rank: Rank, sample: int, most: int) -> list[Option]:
        """The first few options that are still open, and uncrowded if any is."""
        queue, window, still_open = self._queues.get((cell, rank, sample), []), [], []
        while queue and len(window) < most:
            option = heapq.heappop(queue)
            if (rank, option) in self._open[option.seed] and option not in still_open[-1:]:
                still_open.append(option)
                window += [] if self._by_number[option.seed].is_crowded(option.site) else [option]
        for option in still_open:
            heapq.heappush(queue, option)
        return window or still_open[:most]
