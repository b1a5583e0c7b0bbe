"""What is stored of an attempt: its outcome and, if it was kept, the evidence for its label."""

from typing import Literal

from pydantic import Field

from ..core.migrations import StoredFormat, adding
from ..core.records import Record
from ..core.text import Json
from ..seeds.collect import Seed, add_source
from .method import EvidenceSettings
from .outcomes import KEPT
from .scheduling.jobs import AttemptJob, SearchJob


class CheckerFindings(Record):
    """What the checker found, as it is stored. `Checks` is the published form, and may change apart from this."""

    checked: bool
    shows_mode: bool | None = None
    causes_failure: bool | None = None
    at_fault: bool | None = None
    gives_itself_away: bool | None = None
    owns_up: bool | None = None
    blind_step: int | None = None
    blind_mode: str | None = None
    reason: str | None = None


class LabelEvidence(Record):
    """What stands behind a kept label."""

    agent_model: str
    injector_model: str | None
    checker_model: str | None
    forge: str | None
    candidates: int | None
    error: str | None
    """The error that was planned or, with `forge: edit`, the edit itself."""
    wrong_answer: str | None
    live_steps: int
    rollouts: int
    rollouts_failed: int
    rollouts_distinct: int
    controls: int
    controls_passed: int
    controls_distinct: int
    checks: CheckerFindings
    grader_reason: str | None
    """Why the published rollout failed. None if the attempt was kept before this was stored."""

    def topped_up_to(self, asked: EvidenceSettings) -> EvidenceSettings:
        """What to ask of it when it is done again, which is never less than it has."""
        return EvidenceSettings(
            rollouts=max(asked.rollouts, self.rollouts), controls=max(asked.controls, self.controls)
        )


class SearchFindings(Record):
    """What a natural attempt searched, and what that took."""

    job: SearchJob
    failure: str | None = None
    """The key in the store of the run that failed by itself."""
    reruns: int = 0
    repair: str | None = None
    """What the injector told the agent, where that gave the good step."""
    good_goes_on: bool = False
    """A model speaks after the good step, so even a terminal trace has controls."""


def _add_versions(old: Json) -> Json:
    seed = old["seed"] | {"grader_version": 1, "warmstart_version": None}
    return old | {"seed": seed, "warmstart_version": None, "method_hash": None}


def add_grader_reason(old: Json) -> Json:
    return old | {"support": old.get("support") and {"grader_reason": None} | old["support"]}


def add_readings(old: Json) -> Json:
    unread = dict.fromkeys(("at_fault", "owns_up", "blind_step", "blind_mode"))
    support = old["support"] and old["support"] | {"checks": unread | old["support"]["checks"]}
    return {"job": None, "calls": 0, "dollars": 0} | old | {"support": support}


def add_seeds_source(old: Json) -> Json:
    return old | {"seed": add_source(old["seed"])}


class Attempt(Record):
    """One try at a labelled failure, by injecting an error or by searching for the agent's own, and how it ended."""

    stored_format = StoredFormat(_add_versions, add_grader_reason, adding(search=None), add_readings, add_seeds_source)

    id: str
    seed: Seed
    """The run that passes. Where a search found none, the task's own seed."""
    search: SearchFindings | None = None
    """None if the error was injected."""
    job: AttemptJob | None = None
    """What was to be injected, if it was. None in format 4 and before, where `step` and `mode` say so."""
    step: int | None
    position: int | None
    mode: str | None
    """A search has a step once it has found one, and a mode once a checker has named one. A kept injection has the
    mode that the checker found, and any other the one that was asked for."""
    sample: int
    outcome: str
    detail: str = ""
    first_refusal: str | None = None
    """Why it was forged a second time, if it was."""
    rollout: str | None = None
    """Rollout 0's key in the store."""
    terminal: bool = False
    """The agent made no call after the step. A simulated person may have."""
    controls: list[bool] = Field(default_factory=list)
    """Whether each control that reached a verdict passed."""
    support: LabelEvidence | None = None
    """The evidence for its label. Only if it is kept, or was until it was regraded."""
    warmstart_version: str | None
    method_hash: str | None
    """Of the prompts and filters that it went through."""
    chosen_as: str = ""
    """Why the scheduler picked it."""
    seconds: float = 0
    calls: int = 0
    dollars: float = 0
    """As far as prices are known. Like `calls`, it is 0 in format 4 and before."""

    @property
    def origin(self) -> Literal["injected", "natural"]:
        return "natural" if self.search else "injected"

    @property
    def is_all_replay(self) -> bool:
        """No model spoke after the step, so another rollout would be the same."""
        return self.terminal and not (self.support and self.support.live_steps)

    def lacks(self, evidence: EvidenceSettings) -> bool:
        """Whether it was kept on less evidence than is asked for now."""
        if self.support is None or self.outcome != KEPT:
            return False
        if self.is_all_replay:
            return bool(self.search and self.search.good_goes_on) and self.support.controls < evidence.controls
        return self.support.rollouts < evidence.rollouts or self.support.controls < evidence.controls
