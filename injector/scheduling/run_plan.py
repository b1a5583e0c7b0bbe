"""A recipe as plain data, from which its scheduler can be rebuilt."""

from collections.abc import Sequence

from ...core.errors import InputError
from ...core.migrations import StoredFormat
from ...core.records import Record
from ...core.store import Store
from ...core.text import Json
from ...seeds.collect import Seed
from ...taxonomy.modes import Taxonomy
from ...taxonomy.profiles import Profile
from ..method import EvidenceSettings
from ..step_facts import StepFacts, sites_for
from .goal import Goal
from .job_results import JobHistory, JobResults, ResultKeys
from .jobs import SeedJob
from .scheduler import Scheduler
from .seedless_source import is_fault_of_set_up, why_stopped

_CURRENT = "0" * 8
"""The one key in the store's folder `campaign`, which keeps its name from format 1."""


def _name_built_ins(old: Json) -> Json:
    """A recipe gives a built-in card by its bare name, and any other by its path."""
    cards = [(kind, source[kind]) for source in old["recipe"]["sources"] for kind in ("benchmark", "system")]
    return old | {"built_in": [f"{kind}:{name}" for kind, name in cards if "/" not in name], "method_hash": None}


class RunPlan(Record):
    """What `generate` stores of its recipe, so that `status` and workers need no card and no model."""

    stored_format = StoredFormat(_name_built_ins)

    recipe: Json
    goal: Goal
    keys: ResultKeys
    taxonomy: Taxonomy
    profiles: dict[str, Profile]
    """By source, and keyed by code."""
    steps: list[int] | None
    evidence: EvidenceSettings
    built_in: list[str]
    """The built-in cards that this run or an earlier one has used, as `system:<name>` or `benchmark:<name>`."""
    method_hash: str | None

    def save(self, store: Store) -> None:
        store.put("campaign", _CURRENT, self)

    @classmethod
    def find(cls, store: Store) -> "RunPlan | None":
        """The one that ran last, if any has."""
        return store.get("campaign", _CURRENT, cls)

    @classmethod
    def load(cls, store: Store) -> "RunPlan":
        if plan := cls.find(store):
            return plan
        raise InputError(
            f"{store.root.parent} holds no run. Name the `out` folder of a recipe that you have generated."
        )

    def enter_seed(self, scheduler: Scheduler, job: SeedJob, seed: Seed, facts: Sequence[StepFacts]) -> None:
        modes = self.profiles[job.source].modes.items()
        sites = [s for code, share in modes for s in sites_for(facts, self.taxonomy.find(code), share, self.steps)]
        ran, broken = seed.episode is not None, is_fault_of_set_up(seed)
        scheduler.add_seed(job, sites if seed.admitted else None, ran=ran, broken=broken)

    def scheduler(self, results: JobResults, history: JobHistory) -> Scheduler:
        counts = zip(self.goal.sources, (each.get("give_up_after") for each in self.recipe["sources"]), strict=True)
        scheduler = Scheduler(self.goal, history.numbers, {name: count for name, count in counts if count})
        for job, seed in history.seeds.items():
            self.enter_seed(scheduler, job, seed, results.facts(job) if seed.admitted else [])
        unfinished = set(history.unfinished)
        for job in history.numbers:
            if isinstance(job, SeedJob):
                continue
            attempt = history.attempts.get(job)
            if attempt and not attempt.lacks(self.evidence):
                scheduler.add_attempt(job, attempt.outcome, terminal=attempt.terminal)
            elif attempt or job in unfinished:
                scheduler.resume(job)
        for name in filter(scheduler.is_stopped, self.goal.sources):
            seeds = [seed for job, seed in history.seeds.items() if job.source == name and not job.decoy]
            scheduler.why_stopped[name] = why_stopped(results.store, seeds)
        return scheduler
