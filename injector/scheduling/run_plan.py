"""A recipe as plain data, from which its scheduler can be rebuilt."""

import re
from urllib.parse import quote

from pydantic import Field

from ...core.errors import InputError
from ...core.migrations import StoredFormat
from ...core.records import Record
from ...core.store import ONLY_RECORD, Store
from ...core.text import Json
from ...seeds.collect import ADMITTED, FAILED, Seed
from ...taxonomy.modes import Taxonomy
from ...taxonomy.profiles import Profile
from ..attempt_record import Attempt
from ..method import EvidenceSettings
from ..outcomes import BARS_THE_SEED, KEPT, PASSED
from ..step_facts import SeedFacts, sites_for
from .goal import Goal
from .job_results import JobHistory, JobResults
from .jobs import ForkJob, ScoutJob, SearchJob, SeedJob
from .result_keys import ResultKeys
from .scheduler import Scheduler
from .seedless_source import is_fault_of_set_up, why_stopped
from .trace_counts import cost_of


def _name_built_ins(old: Json) -> Json:
    """A recipe gives a built-in card by its bare name, and any other by its path."""
    cards = [(kind, source[kind]) for source in old["recipe"]["sources"] for kind in ("benchmark", "system")]
    return old | {"built_in": [f"{kind}:{name}" for kind, name in cards if "/" not in name], "method_hash": None}


def _add_natural(old: Json) -> Json:
    return old | {"goal": {"natural": 0} | old["goal"], "keys": {"search": ""} | old["keys"]}


def _add_steering(old: Json) -> Json:
    added = {"goal": {"min_steps": 1}, "keys": {"scout": ""}, "evidence": {"adaptive": False}}
    return {"templates": {}} | old | {name: fields | old[name] for name, fields in added.items()}


def _add_agent_models(old: Json) -> Json:
    """Where speakers have models of their own, only the cards can tell, so the next run fills them in."""
    models = old["recipe"]["models"]
    label = re.sub(r"^local//(.*/)?", "local/", models["agent"]["model"])
    known = {} if models["speakers"] else dict.fromkeys(old["keys"]["sources"], label)
    return old | {"keys": {"agent_models": known} | old["keys"]}


def _pack_tasks(old: Json) -> Json:
    goal, keys = old["goal"], old["keys"]
    sources = {
        name: source | {"tasks": "".join(f"{quote(task_id)} " for task_id in source["tasks"])}
        for name, source in goal["sources"].items()
    }
    tasks = {
        name: "".join(sorted(f"{quote(task_id)}={key} " for task_id, key in by_id.items()))
        for name, by_id in keys["tasks"].items()
    }
    return old | {"goal": goal | {"sources": sources}, "keys": keys | {"tasks": tasks}}


class RunPlan(Record):
    """What `generate` stores of its recipe, so that `status` and workers need no card and no model."""

    stored_format = StoredFormat(_name_built_ins, _add_natural, _add_steering, _add_agent_models, _pack_tasks)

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
    templates: dict[str, str] = Field(default_factory=dict)
    """The text of the recipe's own, by name."""

    def save(self, store: Store) -> None:
        """Its folder keeps its name from format 1."""
        store.put("campaign", ONLY_RECORD, self)

    @classmethod
    def find(cls, store: Store) -> "RunPlan | None":
        """The one that ran last, if any has."""
        return store.get("campaign", ONLY_RECORD, cls)

    @classmethod
    def load(cls, store: Store) -> "RunPlan":
        if plan := cls.find(store):
            return plan
        raise InputError(
            f"{store.root.parent} holds no run. Name the `out` folder of a recipe that you have generated."
        )

    def settings_of(self, source: str) -> Json:
        """Its entry in the recipe's `sources`. Empty if it has left the recipe."""
        return dict(zip(self.goal.sources, self.recipe["sources"], strict=True)).get(source, {})

    def agent_of(self, source: str) -> Json | None:
        """The settings of its own model, or else of the recipe's."""
        return self.settings_of(source).get("agent") or self.recipe["models"]["agent"]

    def enter_seed(self, scheduler: Scheduler, job: SeedJob, seed: Seed, facts: SeedFacts | None) -> None:
        """`facts` are needed only if it was admitted."""
        sites = None
        if seed.admitted and facts and facts.length is not None and facts.length < self.goal.min_steps:
            scheduler.too_short[job.source] += not job.decoy
        elif seed.admitted and facts:
            modes = [(self.taxonomy.find(code), share) for code, share in self.profiles[job.source].modes.items()]
            sites = [site for mode, share in modes for site in sites_for(facts.steps, mode, share, self.steps)]
        ran, broken = seed.episode is not None, is_fault_of_set_up(seed)
        scheduler.add_seed(job, sites, ran=ran, broken=broken, made_for=self.keys.made_for(seed))
        if not job.decoy and seed.outcome in (ADMITTED, FAILED) and not seed.broken:
            scheduler.failures[job.source].add_seed(job, scheduler.numbers[job], failed=not seed.admitted)
            scheduler.own_failures[job.source].add_seed(passed=seed.admitted)

    @staticmethod
    def enter_attempt(scheduler: Scheduler, job: ForkJob, attempt: Attempt) -> None:
        repaired, own = bool(attempt.search and attempt.search.repair), scheduler.own_failures[job.seed.source]
        if isinstance(job, SearchJob):
            scheduler.add_search(job, attempt.outcome, terminal=attempt.terminal, repaired=repaired)
            if job.sample and (attempt.outcome == PASSED or (attempt.search and attempt.search.failure)):
                own.add_rerun(job.seed, passed=attempt.outcome == PASSED)
        else:
            mode, cost = attempt.mode if attempt.outcome == KEPT else None, cost_of(attempt.dollars, attempt.calls)
            scheduler.add_attempt(job, attempt.outcome, terminal=attempt.terminal, mode=mode, cost=cost)
            own.add_controls(job, attempt.position or 0, attempt.controls)
        # A control after a decoy or a repair holds a step that the agent did not write by itself.
        if attempt.outcome == BARS_THE_SEED and not (job.seed.decoy or repaired):
            scheduler.failures[job.seed.source].add_control(job, scheduler.numbers[job], attempt.position or 0)

    def scheduler(self, results: JobResults, history: JobHistory) -> Scheduler:
        counts = {name: count for name in self.goal.sources if (count := self.settings_of(name).get("give_up_after"))}
        scheduler = Scheduler(self.goal, history.numbers, counts, scouts=bool(self.keys.scout))
        for job, seed in history.seeds.items():
            self.enter_seed(scheduler, job, seed, results.facts(job) if seed.admitted else None)
        unfinished = set(history.unfinished)
        for job in history.numbers:
            if isinstance(job, SeedJob):
                continue
            if job in unfinished:
                scheduler.resume(job)
            elif isinstance(job, ScoutJob):
                if scouting := history.scoutings.get(job):
                    scheduler.add_scouting(job, scouting.plans)
            elif (attempt := history.attempts.get(job)) and attempt.lacks(self.evidence):
                scheduler.resume(job)
            elif attempt:
                self.enter_attempt(scheduler, job, attempt)
        for name in filter(scheduler.is_stopped, self.goal.sources):
            seeds = [seed for job, seed in history.seeds.items() if job.source == name and not job.decoy]
            scheduler.why_stopped[name] = why_stopped(results.store, seeds)
        return scheduler
