"""What is known of one seed, and so what may still be tried on it. None of it depends on the order of events."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from ....core.records import digest
from ...outcomes import BARS_THE_SEED, BARS_THE_STEP, DUPLICATE, KEPT
from ..jobs import AttemptJob, Plan, ScoutJob, SeedJob, WantedMode, shared
from ..terms import Cell, Site
from .lessons import Lessons

TRIES_PER_SITE = 3
"""Before a new seed is bought. Another try is cheaper, but a site that has given nothing so often is a poor bet."""

Rank = Literal["preferred", "last_resort"]


class Option(NamedTuple):
    """An attempt that may be made next on a seed."""

    site: Site
    sample: int
    plan: Plan | None


@cache
def _shared_site(site: Site) -> Site:
    return site


class SeedState:
    """An admitted seed. Once it is scouted, only its plans are tried; a seed that is not may be tried at any site.

    A run holds thousands, each with a site for most steps and modes, so all that can be worked out is not kept.
    """

    def __init__(self, job: SeedJob, number: int, sites: Sequence[Site], made_for: str, limit: int) -> None:
        self.job, self.number, self.made_for = job, number, sys.intern(made_for)
        self.sites = tuple(map(_shared_site, sites))
        self.scoutings: dict[ScoutJob, tuple[Plan, ...] | None] = {}
        self.plans: tuple[tuple[Plan, Site], ...] | None = () if made_for else None
        """None if any site may be tried."""
        self.taken: dict[AttemptJob, str | None] = {}
        """The outcome of each attempt that was launched, or None until it has one."""
        self.record = (0, 0)
        """How many of its attempts were kept, and how many have ended."""
        self.in_flight: list[AttemptJob] = []
        self.is_being_scouted = False
        self._bars: list[tuple[int | None, str | None]] = []
        """The steps and modes at which another sample would end as the last one did. None stands for any."""
        self._limit = limit

    @property
    def is_unread(self) -> bool:
        return bool(self.made_for and self.sites and not self.scoutings)

    @property
    def open_sites(self) -> Sequence[Site]:
        return self.sites if self.plans is None else [site for _, site in self.plans]

    @property
    def is_spent(self) -> bool:
        return len(self.taken) >= self._limit

    def site(self, step: int, mode: str) -> Site | None:
        return next((site for site in self.sites if site.step == step and site.mode == mode), None)

    def shuffle(self, random_seed: int) -> None:
        self.sites = tuple(sorted(self.sites, key=lambda site: digest(random_seed, self.job.task_id, site)))

    def add_scouting(self, job: ScoutJob, plans: Sequence[Plan] | None) -> None:
        self.scoutings[job] = None if plans is None else tuple(map(shared, plans))
        rounds = [self.scoutings[each] for each in sorted(self.scoutings, key=lambda each: each.round)]
        sited = ((plan, self.site(plan.step, plan.mode)) for made in rounds for plan in made or ())
        self.plans = None if not self.made_for or rounds[0] is None else tuple((p, site) for p, site in sited if site)

    def is_ruled_out(self, step: int, mode: str) -> bool:
        return bool(self._bars) and any(at in (None, step) and code in (None, mode) for at, code in self._bars)

    def rule_out(self, step: int | None, mode: str | None) -> None:
        self._bars.append((step, mode))

    def options(self, *, poor: bool, cell: Cell | None = None) -> Iterator[tuple[Rank, Option]]:
        """Those in a cell, or all, in the order in which they are tried."""
        if self.is_spent:
            return
        for plan, site in self.plans or ():
            if _is_in(site, cell) and not self._outcomes(site, plan) and not self.is_ruled_out(site.step, site.mode):
                yield "last_resort" if poor else "preferred", Option(site, 0, plan)
        for site in self._sites_in(cell) if self.plans is None else ():
            if not self.is_ruled_out(site.step, site.mode):
                tries = self._outcomes(site, None)
                sample = next(n for n in range(len(tries) + 1) if n not in tries)
                yield "last_resort", (option := Option(site, sample, None))
                gave_nothing = not sample or tries[sample - 1] not in (None, KEPT)
                if gave_nothing and sample < TRIES_PER_SITE and not poor:
                    yield "preferred", option

    def scouting_options(self, cell: Cell | None = None) -> Iterator[tuple[bool, Site]]:
        """The sites for which it may be scouted next, each with whether it was asked for before."""
        if self.plans is not None and not self.is_being_scouted and not self.is_spent:
            asked = self._asked()
            yield from ((site[:2] in asked, site) for site in self.sites_to_scout(cell))

    def unasked_modes(self) -> set[str]:
        """Those that have a site here, and that no scouting has asked for, as after a change of `modes`."""
        asked = {each.mode for job in self.scoutings for each in job.wanted if each.steps}
        return set() if self.plans is None else {site.mode for site in self.sites} - asked

    def sites_to_scout(self, cell: Cell | None = None) -> list[Site]:
        """Once the injector has had no plan, or too many turns, only those for which it was never asked."""
        may_ask_again = all(self.scoutings.values()) and len(self.scoutings) < self._limit
        closed = set() if may_ask_again else self._asked()
        sites = [site for site in self._sites_in(cell) if site[:2] not in closed]
        return [site for site in sites if not self.is_ruled_out(site.step, site.mode)] if self._bars else sites

    def _sites_in(self, cell: Cell | None) -> Sequence[Site]:
        if cell is None:
            return self.sites
        return [site for site in self.sites if site.position == cell.position and _is_in(site, cell)]

    def _asked(self) -> set[tuple[int, str]]:
        return {(step, each.mode) for job in self.scoutings for each in job.wanted for step in each.steps}

    def _outcomes(self, site: Site, plan: Plan | None) -> dict[int, str | None]:
        """Of the attempts that were launched there, by sample."""
        return {
            job.sample: outcome
            for job, outcome in self.taken.items()
            if job.step == site.step and job.mode == site.mode and job.plan == plan
        }

    def scouting_for(self, wanted: Sequence[Site], needed: Collection[Site], lessons: Lessons) -> ScoutJob:
        by_mode: defaultdict[str, list[Site]] = defaultdict(list)
        for site in sorted(wanted):
            by_mode[site.mode].append(site)
        modes = (
            WantedMode(
                mode=mode,
                steps=tuple(site.step for site in sites),
                needed=tuple(site.step for site in sites if site in needed),
            )
            for mode, sites in sorted(by_mode.items())
        )
        ended = ((plan, self._outcomes(site, plan).get(0)) for plan, site in self.plans or ())
        return ScoutJob(
            seed=self.job,
            made_for=self.made_for,
            round=len(self.scoutings),
            wanted=tuple(modes),
            tried=tuple(ended),
            elsewhere=lessons.plans(but_for=self.job),
            natural=lessons.natural(),
        )

    def learn(self, job: AttemptJob, outcome: str) -> None:
        """Rule out the attempts that this outcome shows to be a waste."""
        self.taken[job] = sys.intern(outcome)
        self.record = self.record[0] + (outcome == KEPT), self.record[1] + 1
        if outcome == BARS_THE_SEED:
            self.rule_out(None, None)
        elif outcome in BARS_THE_STEP:
            self.rule_out(job.step, None)
        elif outcome == "answer_visible" or (outcome in (DUPLICATE, "unchanged") and not job.plan):
            self.rule_out(job.step, job.mode)

    def is_crowded(self, site: Site) -> bool:
        is_busy = bool(self.in_flight) and any(job.step == site.step for job in self.in_flight)
        return is_busy and not site.terminal and KEPT not in self._ended(site.step)

    def expected_yield(self, step: int, usual: float) -> float:
        """The step's yield, drawn towards the seed's, and that towards the source's."""
        ended = self._ended(step)
        return (ended.count(KEPT) + 1) / (len(ended) + 1 / rate_of(self.record, usual))

    def _ended(self, step: int) -> list[str]:
        return [outcome for job, outcome in self.taken.items() if outcome and job.step == step]


def _is_in(site: Site, cell: Cell | None) -> bool:
    return not cell or (site.mode, site.position, site.terminal) == (cell.group.mode, cell.position, cell.terminal)


def rate_of(record: tuple[int, int], usual: float) -> float:
    return (record[0] + 1) / (record[1] + 1 / usual)
