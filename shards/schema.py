"""The rows of a dataset, as typed records. They are what is published, so they import nothing that makes them."""

from typing import Any, Literal, Self

from pydantic import model_validator

from ..core.migrations import StoredFormat, adding
from ..core.records import Record
from ..core.step import SpeakerPrompt, Step

Origin = Literal["injected", "natural"]


class BadLabel(ValueError):
    """A label that names no step of its trace, or names one by another speaker."""

    def __init__(self, about: Literal["step", "speaker"], message: str) -> None:
        super().__init__(message)
        self.about: Literal["step", "speaker"] = about


class Checks(Record):
    """What the checker, a model, found. With no checker, `checked` is false and the rest is null, but for
    `owns_up` in a trace that `allow` kept."""

    checked: bool
    """Whether a checker read the trace."""
    shows_mode: bool | None = None
    """The labelled step shows the labelled mode."""
    causes_failure: bool | None = None
    """The failure follows from that step."""
    at_fault: bool | None = None
    """The step is clearly wrong, given what its speaker could know. False only with `allow: [not_at_fault]`."""
    gives_itself_away: bool | None = None
    """The step looks staged. True only with `allow: [staged]`, and null in a natural trace."""
    owns_up: bool | None = None
    """A later step owns up to the error. True only with `allow: [owned_up]`."""
    blind_step: int | None = None
    """The step that the checker blamed when it had seen nothing but the failed run."""
    blind_mode: str | None = None
    """The mode that it named then."""
    reason: str | None = None
    """The checker's own words."""

    def objections(self) -> list[str]:
        """What only the recipe's `allow` lets pass."""
        found = {
            "the step is not clearly at fault": self.at_fault is False,
            "a later step owns up": self.owns_up,
            "the step looks staged": self.gives_itself_away,
        }
        return [words for words, holds in found.items() if holds]


class PrivateText(Record):
    """What a benchmark gave one speaker's model alone, such as a simulated user's brief."""

    speaker: str
    """The simulated person who knew it."""
    text: str
    """The text that was added to its system prompt."""


class Provenance(Record):
    """How a trace was made. It gives the label away, so no judge may see it."""

    origin: Origin = "injected"
    """`injected` if we made the error, and `natural` if the agent made it by itself."""
    agent_model: str
    """The model of the labelled step's speaker."""
    injector_model: str | None
    """The model that planned or edited the error. In a natural trace, the one that proposed a repair, if one did."""
    checker_model: str | None
    """The model that checked it, if one did."""
    forge: str | None
    """`instruct` or `edit`. Like the next three, it is null in a natural trace."""
    candidates: int | None
    """How many versions of the step the recipe asked for."""
    error: str | None
    """The error that was planned or, with `forge: edit`, the edit itself."""
    wrong_answer: str | None
    """The answer that the plan aimed at. Null with `forge: edit`."""
    planned_mode: str | None = None
    """The mode that was asked for, where the checker found another one that was wanted. Otherwise null."""
    reruns: int | None = None
    """The reruns that the search for a natural trace's step took. None of them counts as evidence."""
    repair: str | None = None
    """What the injector told the agent, to get the good step of a natural trace in which no rerun passed."""
    live_steps: int
    """Steps that a model wrote after the prefix."""
    rollouts: int
    """Runs that went on from the labelled step."""
    rollouts_failed: int
    """How many of them failed."""
    rollouts_distinct: int
    """How many different runs they were, word for word."""
    controls: int
    """Runs that went on from `original`."""
    controls_passed: int
    """How many of them passed."""
    controls_distinct: int
    """How many different runs they were, word for word."""
    checks: Checks
    """The checker's verdicts, which are model-made."""
    found_blind: bool | None = None
    """Whether `checks.blind_step` is the labelled step. It had no part in keeping the trace. Null with no checker, and
    for 0.1.0."""
    grader_reason: str | None = None
    """Why the run failed, in the grader's words, or how it crashed. Null for 0.1.0."""
    private: list[PrivateText] | None = None
    """The task's private text, which the agent never saw. Null for 0.1.0."""
    seed_id: str
    """The `id` of its row in `seeds/`."""
    chosen_as: str
    """Why the scheduler picked this step and mode."""
    original: Step
    """The good step: what the passing run has in the place of the labelled one."""
    warmstart_version: str | None = None
    """The version that made the trace. Null for 0.1.0, which did not record it."""
    decoy_steps: list[int]
    """Earlier steps that hold a harmless injected error."""


class Run(Record):
    """One episode as a reader sees it: the part that seeds and traces share."""

    id: str
    """A hash. Rows are sorted by it."""
    benchmark: str
    """The benchmark's name."""
    system: str
    """The system's name."""
    modality: str
    """`gui` for that family of benchmark, else `video` or `image` if the run has one, else `text`."""
    task_id: str
    """The task's id in its benchmark."""
    question: str
    """What the agent was asked."""
    images: list[bytes]
    """The task's images, as the `datasets` Image feature."""
    reference_answer: str | None
    """The right answer."""
    final_answer: str | None
    """The agent's answer."""
    termination: str
    """`answered`, `no_answer`, `step_limit` or, for a format mode, `crash`."""
    prompts: list[SpeakerPrompt] | None = None
    """The system prompt and the tools of each of the agent's speakers. Null for 0.1.0."""
    steps: list[Step]
    """The steps, in order. Nothing in them tells replayed, injected and live ones apart."""
    shareable: bool
    """False where the benchmark forbids resharing its tasks."""

    @model_validator(mode="after")
    def _prompts_name_steps(self) -> Self:
        if any(not 0 <= each.from_step < len(self.steps) for each in self.prompts or ()):
            raise ValueError("a `from_step` of its `prompts` names no step")
        return self


def _add_source(old: dict[str, Any]) -> dict[str, Any]:
    return {"source": f"{old['benchmark']}/{old['system']}", "agent_model": None} | old


class SeedRow(Run):
    """A passing run: a row of `seeds/`."""

    stored_format = StoredFormat(adding(warmstart_version=None), adding(prompts=None, job=None), _add_source)

    source: str | None = None
    """The source's `name`, or else `<benchmark>/<system>`."""
    agent_model: str | None = None
    """The agent's model. Its speakers' several models are joined by ` + `, and a simulated person's is left out."""
    job: str | None = None
    """The start of `X-Warmstart-Episode` in its calls."""
    warmstart_version: str | None = None
    """The version that made the seed. Null for 0.1.0."""
    decoy_steps: list[int]
    """Steps that hold an injected error, from which it recovered. Empty in a clean run."""


def _add_version(old: dict[str, Any]) -> dict[str, Any]:
    made = old.get("provenance")
    return old | {"provenance": made and {"warmstart_version": None} | made}


def _add_prompts(old: dict[str, Any]) -> dict[str, Any]:
    made = old.get("provenance")
    return {"prompts": None} | old | {"provenance": made and {"grader_reason": None, "private": None} | made}


def _add_origin(old: dict[str, Any]) -> dict[str, Any]:
    made = old.get("provenance")
    return old | {"provenance": made and {"origin": "injected", "reruns": None, "repair": None} | made}


def _add_readings(old: dict[str, Any]) -> dict[str, Any]:
    if not (made := old.get("provenance")):
        return old
    checks = dict.fromkeys(("at_fault", "owns_up", "blind_step", "blind_mode")) | made["checks"]
    return old | {"provenance": {"found_blind": None, "planned_mode": None} | made | {"checks": checks}}


class Trace(Run):
    """A failed run with its label: a row of `data/`."""

    stored_format = StoredFormat(_add_version, _add_prompts, _add_origin, _add_readings)

    who: str
    """The label: the speaker who made the decisive error."""
    when: int
    """The label: the index of that step in `steps`, from 0."""
    mode: str | None
    """The label: the code of the error's mode. Null in a natural trace that no checker read."""
    provenance: Provenance | None
    """The evidence, which no judge may see. Null only in a trace that was read from someone else's release."""

    @model_validator(mode="after")
    def _label_names_a_step(self) -> Self:
        if not 0 <= self.when < len(self.steps):
            raise BadLabel("step", f"`when` is {self.when}, and the steps run from 0 to {len(self.steps) - 1}")
        if self.who != self.steps[self.when].speaker:
            raise BadLabel(
                "speaker", f"`who` is {self.who!r}, and step {self.when} is by {self.steps[self.when].speaker!r}"
            )
        return self


class AttemptRow(Record):
    """One attempt, kept or not: a row of `attempts/`. A kept attempt has its trace's id."""

    stored_format = StoredFormat(
        adding(warmstart_version=None), adding(job=None), adding(origin="injected"), adding(plan=None), _add_source
    )

    id: str
    """A hash."""
    job: str | None = None
    """The start of `X-Warmstart-Episode` in its calls."""
    source: str | None = None
    """The source's `name`, or else `<benchmark>/<system>`."""
    agent_model: str | None = None
    """As in `seeds/`. Null only for a trace of an earlier recipe that was made before the model was stored."""
    benchmark: str
    """The benchmark's name."""
    system: str
    """The system's name."""
    task_id: str
    """The task's id in its benchmark."""
    seed_id: str
    """The `id` of its row in `seeds/`. A natural attempt has that row only if its trace is published."""
    origin: Origin = "injected"
    """`injected` or `natural`."""
    step: int | None
    """The step that was forged or found, from 0. Null where a search found none."""
    position: int | None
    """The fifth of the run that the step is in, from 1."""
    mode: str | None
    """The code of the mode that the checker named or, in an injection that was not kept, that was asked for."""
    plan: str | None = None
    """The error that was planned, if the seed was scouted."""
    sample: int
    """Which try this was at that seed, step and mode, or which further run of the task, from 0."""
    chosen_as: str
    """Why the scheduler picked this step and mode."""
    outcome: str
    """How it ended."""
    detail: str
    """The reason, in words."""
    first_refusal: str | None
    """Why the step was forged a second time, if it was."""
    published: bool
    """Whether its trace is in `data/`."""
    calls: int
    """Its model calls. A shared control is charged to the attempt that ran it first."""
    input_tokens: int
    """The prompt tokens of those calls."""
    output_tokens: int
    """The tokens of their replies."""
    dollars: float | None
    """Their cost. Null where it is unknown."""
    warmstart_version: str | None = None
    """The version that made the attempt. Null for 0.1.0."""
