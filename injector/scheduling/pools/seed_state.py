"""What is known of one seed, and so what may still be tried on it. None of it depends on the order of events."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from ...outcomes import BARS_THE_SEED, BARS_THE_STEP, DUPLICATE, KEPT
from ..jobs import AttemptJob, Plan, ScoutJob, SeedJob, WantedMode
from ..terms import Site
from .lessons import Lessons

TRIES_PER_SITE = 3
"""Before a new seed is bought. Another try is cheaper, but a site that has given nothing so often is a poor bet."""

Rank = Literal["preferred", "last_resort", "scout", "scout_again"]


class Option(NamedTuple):
    """Something that may be done next at a site. Options sort by their seed's age, and then by their place in it."""

    seed: int
    """The launch number of its seed."""
    place: int
    sample: int
    site: Site
    plan: Plan | None


class SeedState:
    """An admitted seed. Once it is scouted, only its plans are tried; a seed that is not may be tried at any site."""

    def __init__(self, job: SeedJob, number: int, sites: Sequence[Site], made_for: str, limit: int) -> None:
        self.job, self.number, self.made_for = job, number, made_for
        self.sites = {(site.step, site.mode): site for site in sites}
        self.scoutings: dict[ScoutJob, Sequence[Plan] | None] = {}
        self.taken: dict[tuple[int, str, int, Plan | None], str | None] = {}
        """The outcome of each attempt that was launched, or None until it has one."""
        self.ruled_out: set[tuple[int, str]] = set()
        """Sites where another sample would end as the last one did."""
        self.ended: Counter[int] = Counter()
        self.kept: Counter[int] = Counter()
        """Both by step."""
        self.in_flight: set[AttemptJob] = set()
        self.is_being_scouted = False
        self._limit = limit

    @property
    def plans(self) -> list[Plan] | None:
        """None if any site may be tried."""
        rounds = [self.scoutings[job] for job in sorted(self.scoutings, key=lambda job: job.round)]
        if not self.made_for or None in rounds[:1]:
            return None
        return [plan for plans in rounds for plan in plans or () if (plan.step, plan.mode) in self.sites]

    @property
    def is_unread(self) -> bool:
        return bool(self.made_for and self.sites and not self.scoutings)

    @property
    def open_sites(self) -> list[Site]:
        plans = self.plans
        return list(self.sites.values()) if plans is None else [self.sites[plan.step, plan.mode] for plan in plans]

    @property
    def is_spent(self) -> bool:
        return len(self.taken) >= self._limit

    def options(self, *, poor: bool) -> Iterator[tuple[Rank, Option]]:
        if self.is_spent:
            return
        plans = self.plans
        for place, plan in enumerate(plans or ()):
            site = self.sites[at := (plan.step, plan.mode)]
            if (*at, 0, plan) not in self.taken and at not in self.ruled_out:
                yield "last_resort" if poor else "preferred", Option(self.number, place, 0, site, plan)
        tries = Counter((step, mode) for step, mode, _, plan in self.taken if plan is None)
        for place, (at, site) in enumerate(self.sites.items() if plans is None else ()):
            if at not in self.ruled_out:
                sample = next(n for n in range(tries[at] + 1) if (*at, n, None) not in self.taken)
                yield "last_resort", (option := Option(self.number, place, sample, site, None))
                gave_nothing = not sample or self.taken[*at, sample - 1, None] not in (None, KEPT)
                if gave_nothing and sample < TRIES_PER_SITE and not poor:
                    yield "preferred", option
        if plans is not None and not self.is_being_scouted:
            asked = self._asked(self.scoutings)
            for place, site in enumerate(self.sites_to_scout()):
                rank = "scout_again" if (site.step, site.mode) in asked else "scout"
                yield rank, Option(self.number, place, 0, site, None)

    def unasked_modes(self) -> set[str]:
        """Those that have a site here, and that no scouting has asked for, as after a change of `modes`."""
        asked = {mode for _, mode in self._asked(self.scoutings)}
        return set() if self.plans is None else {mode for _, mode in self.sites} - asked

    def sites_to_scout(self) -> list[Site]:
        """Once the injector has had no plan, or too many turns, only those for which it was never asked."""
        may_ask_again = all(self.scoutings.values()) and len(self.scoutings) < self._limit
        closed = self.ruled_out | (set() if may_ask_again else self._asked(self.scoutings))
        return [site for at, site in self.sites.items() if at not in closed]

    @staticmethod
    def _asked(jobs: Iterable[ScoutJob]) -> set[tuple[int, str]]:
        return {(step, each.mode) for job in jobs for each in job.wanted for step in each.steps}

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
        ended = ((plan, self.taken.get((plan.step, plan.mode, 0, plan))) for plan in self.plans or ())
        return ScoutJob(
            seed=self.job,
            made_for=self.made_for,
            round=len(self.scoutings),
            wanted=tuple(modes),
            tried=tuple(ended),
            elsewhere=lessons.plans(but_for=self.job),
            natural=lessons.natural(),
        )

    def take(self, job: AttemptJob) -> None:
        self.taken.setdefault((job.step, job.mode, job.sample, job.plan), None)

    def learn(self, job: AttemptJob, outcome: str) -> None:
        """Rule out the attempts that this outcome shows to be a waste."""
        self.taken[job.step, job.mode, job.sample, job.plan] = outcome
        self.ended[job.step] += 1
        self.kept[job.step] += outcome == KEPT
        if outcome == BARS_THE_SEED:
            self.ruled_out |= set(self.sites)
        elif outcome in BARS_THE_STEP:
            self.ruled_out |= {at for at in self.sites if at[0] == job.step}
        elif outcome == "answer_visible" or (outcome in (DUPLICATE, "unchanged") and not job.plan):
            self.ruled_out.add((job.step, job.mode))

    def is_crowded(self, site: Site) -> bool:
        return not site.terminal and not self.kept[site.step] and any(job.step == site.step for job in self.in_flight)

    def expected_yield(self, step: int, usual: float) -> float:
        """The step's yield, drawn towards the seed's, and that towards the source's."""
        return (self.kept[step] + 1) / (self.ended[step] + 1 / rate_of(self.record, usual))

    @property
    def record(self) -> tuple[int, int]:
        """How many of its attempts were kept, and how many have ended."""
        return self.kept.total(), self.ended.total()


def rate_of(record: tuple[int, int], usual: float) -> float:
    return (record[0] + 1) / (record[1] + 1 / usual)
