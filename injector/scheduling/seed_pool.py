"""The seeds in hand, and the sites in them that are still worth an attempt."""

import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...core.records import digest
from ..outcomes import BARS_THE_SEED, BARS_THE_STEP, DUPLICATE, KEPT
from .jobs import AttemptJob, SeedJob
from .terms import Cell, Group, Site, cell_of

TRIES_PER_SITE = 3
"""Before a new seed is bought. Another try is cheaper, but a site that has given nothing so often is a poor bet."""
POOR = 0.5
"""A seed that yields less than this share of what is usual is left for a last resort."""
WINDOW = 8
"""The best bet is picked among this many of the oldest sites, so that attempts on a seed stay close in time."""

Reason = Literal["next_in_line", "best_yield", "second_try", "last_resort"]


class ProposedAttempt(NamedTuple):
    """The attempt that a seed pool would make next, and why."""

    job: AttemptJob
    reason: Reason
    crowded: bool
    """Another attempt at that step is in flight, so one of the two would sit idle while their controls run."""


_Queues = defaultdict[tuple[Cell, int], deque[tuple[SeedJob, Site]]]


@dataclass
class _Seed:
    sites: dict[tuple[int, str], Site]
    tries: Counter[tuple[int, str]] = field(default_factory=Counter)
    ruled_out: set[tuple[int, str]] = field(default_factory=set)
    """Sites where another sample would end as the last one did."""
    ended: Counter[int] = field(default_factory=Counter)
    kept: Counter[int] = field(default_factory=Counter)
    """Both by step."""
    in_flight: set[AttemptJob] = field(default_factory=set)

    def is_crowded(self, site: Site) -> bool:
        return not site.terminal and not self.kept[site.step] and any(job.step == site.step for job in self.in_flight)

    def expected_yield(self, step: int, usual: float) -> float:
        """The step's yield, drawn towards the seed's, and that towards the source's."""
        return (self.kept[step] + 1) / (self.ended[step] + 1 / self.rate(usual))

    def rate(self, usual: float) -> float:
        return (self.kept.total() + 1) / (self.ended.total() + 1 / usual)


class SeedPool:
    """One source's seeds of one kind: fresh, or with a decoy."""

    def __init__(self, supply: Iterable[SeedJob], attempts_per_seed: int, random_seed: int) -> None:
        self.supply = deque(supply)
        self.in_flight: set[SeedJob] = set()
        self.finished: set[SeedJob] = set()
        self.lost = self.broken = 0
        """Runs that gave no seed, and those of them in which the set-up was at fault."""
        self.cells: defaultdict[Group, dict[Cell, int]] = defaultdict(dict)
        """For each cell, the launch number of the last seed that had a site in it."""
        self._limit, self._random_seed = attempts_per_seed, random_seed
        self._seeds: dict[SeedJob, _Seed] = {}
        self._numbers: list[int] = []
        self._capacity = self._taken = self._ended = self._kept = 0
        # By cell and sample, oldest seed first: attempts on one seed then share its controls and cached prompts.
        self._preferred: _Queues = defaultdict(deque)
        self._last_resort: _Queues = defaultdict(deque)

    @property
    def admitted(self) -> int:
        return len(self._seeds)

    @property
    def expected_attempts(self) -> float:
        """How many fresh attempts the next seed is likely to offer."""
        return max(self._capacity / self.admitted, 1) if self.admitted else self._limit

    @property
    def attempts_left(self) -> float:
        """The fresh attempts that the seeds in hand and in flight may still offer."""
        return self._capacity - self._taken + len(self.in_flight) * self.expected_attempts

    def next_seed(self) -> SeedJob | None:
        while self.supply and (self.supply[0] in self.finished or self.supply[0] in self.in_flight):
            self.supply.popleft()
        return self.supply[0] if self.supply else None

    def admit(self, job: SeedJob, number: int, sites: Sequence[Site]) -> None:
        self._seeds[job] = _Seed({(site.step, site.mode): site for site in sites})
        bisect.insort(self._numbers, number)
        self._capacity += min(len(sites), self._limit)
        for site in sorted(sites, key=lambda site: digest(self._random_seed, job.task_id, site)):
            cell = cell_of(job, site)
            self.cells[cell.group][cell] = max(number, self.cells[cell.group].get(cell, -1))
            self._preferred[cell, 0].append((job, site))
            self._last_resort[cell, 0].append((job, site))

    def seeds_since(self, number: int) -> int:
        return len(self._numbers) - bisect.bisect_right(self._numbers, number)

    def site(self, job: AttemptJob) -> Site | None:
        """None if the job does not fit its seed, as after a change of `steps` or `modes`."""
        seed = self._seeds.get(job.seed)
        return seed.sites.get((job.step, job.mode)) if seed else None

    def is_ruled_out(self, job: AttemptJob) -> bool:
        return (job.step, job.mode) in self._seeds[job.seed].ruled_out

    def offer(self, cell: Cell, *, last_resort: bool) -> ProposedAttempt | None:
        """An untried site in the cell, or another try at one that gave nothing. As a last resort, any new sample."""
        queues, samples = (self._last_resort, self._limit) if last_resort else (self._preferred, TRIES_PER_SITE)
        usual = (self._kept + 1) / (self._ended + 2)
        for sample in range(samples):
            if window := self._oldest(queues.get((cell, sample), deque()), sample, usual, 0 if last_resort else POOR):
                job, site = best = max(
                    window, key=lambda each: self._seeds[each[0]].expected_yield(each[1].step, usual)
                )
                fresh = "next_in_line" if best == window[0] else "best_yield"
                reason = "last_resort" if last_resort else "second_try" if sample else fresh
                chosen = AttemptJob(seed=job, step=site.step, mode=site.mode, sample=sample)
                return ProposedAttempt(chosen, reason, self._seeds[job].is_crowded(site))
        return None

    def _oldest(
        self, queue: deque[tuple[SeedJob, Site]], sample: int, usual: float, least: float
    ) -> list[tuple[SeedJob, Site]]:
        """The first few sites that are still open, and uncrowded if any is. Those that are closed leave the queue."""
        window, still_open = [], []
        while queue and len(window) < WINDOW:
            job, site = queue.popleft()
            seed, at = self._seeds[job], (site.step, site.mode)
            untried = seed.tries[at] == sample and seed.tries.total() < self._limit and at not in seed.ruled_out
            if untried and seed.rate(usual) >= least * usual:
                still_open.append((job, site))
                window += [] if seed.is_crowded(site) else [(job, site)]
        queue.extendleft(reversed(still_open))
        return window or still_open[:WINDOW]

    def take(self, job: AttemptJob) -> None:
        seed, at = self._seeds[job.seed], (job.step, job.mode)
        seed.in_flight.add(job)
        if job.sample >= seed.tries[at]:
            self._taken += job.sample + 1 - seed.tries[at]
            seed.tries[at] = job.sample + 1
            self._last_resort[cell_of(job.seed, seed.sites[at]), job.sample + 1].append((job.seed, seed.sites[at]))

    def finish(self, job: AttemptJob) -> None:
        if seed := self._seeds.get(job.seed):
            seed.in_flight.discard(job)

    def learn(self, job: AttemptJob, outcome: str) -> None:
        """Rule out the attempts that this outcome shows to be a waste."""
        if seed := self._seeds.get(job.seed):
            self._ended += 1
            self._kept += outcome == KEPT
            seed.ended[job.step] += 1
            seed.kept[job.step] += outcome == KEPT
            if outcome == BARS_THE_SEED:
                seed.ruled_out |= set(seed.sites)
            elif outcome in BARS_THE_STEP:
                seed.ruled_out |= {at for at in seed.sites if at[0] == job.step}
            elif outcome in (DUPLICATE, "answer_visible", "unchanged"):
                self.drop(job)
            elif outcome != KEPT and (site := self.site(job)):
                self._preferred[cell_of(job.seed, site), job.sample + 1].append((job.seed, site))

    def drop(self, job: AttemptJob) -> None:
        self._seeds[job.seed].ruled_out.add((job.step, job.mode))
