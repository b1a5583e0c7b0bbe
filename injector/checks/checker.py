"""The checker, on a fork of either origin: a model reads the failed run blind, and then beside the run that passed."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator

from ...agents.episode import Episode
from ...agents.speaker_prompts import prompts_of, prompts_text
from ...agents.steps import steps_of
from ...core.step import Step
from ...core.text import Json
from ...models.model import Model, Scope
from ...models.reply import NoReply, Reply, json_format
from ...seeds.source_runner import GradedEpisode
from ...taxonomy.modes import Taxonomy
from ..attempt_record import CheckerFindings
from ..fork_point import ForkPoint, InjectionPoint
from ..outcomes import NOT_AT_FAULT, OWNED_UP, STAGED, Dropped
from ..prompt_fitting import TooLong
from ..prompt_images import fitted_content, whole_run_content
from ..prompting import transcript
from .owning_up import owning_up

T = TypeVar("T", bound=BaseModel)

OBJECTION = "a reader found: "
"""Opens the reason of an attempt that the checker refused."""
LATER_STEPS = 12
LATER_CHARACTERS = 1000
"""How much the checker is shown of the passing run after the good step: so many steps, with so much of each part."""


class _BlindReading(BaseModel):
    reason: str
    step: int | None
    mode: str | None


class _Opinion(BaseModel):
    reason: str
    causes_failure: bool
    at_fault: Annotated[
        Literal["agent", "nobody", "user", "grader", "task"], BeforeValidator(lambda said: str(said).strip().lower())
    ]
    looks_staged: bool
    owns_up: bool
    mode: str | None
    also_fits: list[str] | None = None


@dataclass(frozen=True)
class CheckerVerdict:
    """What the checker found, and the codes of the modes that fit the step, the best first."""

    findings: CheckerFindings
    modes: list[str]


def why_it_failed(played: GradedEpisode) -> str:
    if played.episode.termination == "crash":
        return f"the program crashed: {played.detail}"
    return played.detail or "the grader gave no reason."


def without_grader_text(point: InjectionPoint, rejection: Dropped) -> Dropped:
    """The checker may quote a brief or a hidden test. Only the injector hears its words, and never those on tests."""
    may_be_heard = rejection.outcome == "wrong_mode" and not point.task.container
    return rejection if may_be_heard or not rejection.reason.startswith(OBJECTION) else Dropped(rejection.outcome)


def check(
    point: ForkPoint,
    played: GradedEpisode,
    checker: Model | None,
    taxonomy: Taxonomy,
    allow: Collection[str],
    scope: Scope,
) -> CheckerVerdict:
    """Raises Dropped unless the label stands. The checker is told neither the plan, nor its mode, nor the origin."""
    steps = steps_of(played.episode, point.runner.system)
    admission = owning_up(steps, point.t, point.task.private)
    if admission and OWNED_UP not in allow:
        raise Dropped(OWNED_UP, f"step {admission[0]} says {admission[1]!r}.")
    if checker is None:
        return CheckerVerdict(CheckerFindings(checked=False, owns_up=bool(admission) or None), [])
    fork = point.in_todays_words()
    blind = _read_blind(fork, played.episode, steps, checker, taxonomy, scope)
    rival = blind if blind.step is not None and blind.step != point.t else None
    content = _both_branches(fork, played.episode, steps, checker, taxonomy, why_it_failed(played), rival)
    opinion = _ask(checker, content, "check", _opinion_format(fork, taxonomy), _Opinion, scope)
    if opinion.at_fault not in ("agent", "nobody"):
        raise Dropped("not_the_agent", f"{OBJECTION}the {opinion.at_fault} is at fault. {opinion.reason}")
    if not opinion.causes_failure:
        raise Dropped("other_cause", OBJECTION + opinion.reason)
    blind_mode = taxonomy.named_in(blind.mode or "")
    findings = CheckerFindings(
        checked=True,
        shows_mode=True,
        causes_failure=True,
        at_fault=opinion.at_fault == "agent",
        # A step that the agent wrote by itself was not staged, however it looks.
        gives_itself_away=opinion.looks_staged if isinstance(point, InjectionPoint) else None,
        owns_up=opinion.owns_up or bool(admission),
        blind_step=blind.step,
        blind_mode=blind_mode and blind_mode.code,
        reason=opinion.reason,
    )
    refuse_unless_allowed(findings, allow)
    if (best := taxonomy.named_in(opinion.mode or "")) is None:
        raise Dropped("checker_error", f"it named no known mode: {opinion.mode!r:.80}.")
    others = filter(None, map(taxonomy.named_in, opinion.also_fits or []))
    return CheckerVerdict(findings, [mode.code for mode in (best, *others)])


def refuse_unless_allowed(findings: CheckerFindings, allow: Collection[str]) -> None:
    for outcome, objects in (
        (NOT_AT_FAULT, findings.at_fault is False),
        (OWNED_UP, findings.owns_up),
        (STAGED, findings.gives_itself_away),
    ):
        if objects and outcome not in allow:
            raise Dropped(outcome, OBJECTION + findings.reason if findings.reason else "")


def refuse_unreadable_step(point: ForkPoint, checker: Model, taxonomy: Taxonomy) -> None:
    """Raises Dropped if no rollout could fit the checker's window, so that none is paid for."""
    steps = [*point.steps[: point.t], point.step_with(Reply(message={}))]
    unanswered = point.episode.model_copy(update={"answer": None})
    _both_branches(point.in_todays_words(), unanswered, steps, checker, taxonomy)


def _ask(
    checker: Model,
    content: str | list[Json],
    purpose: Literal["blind", "check"],
    keys: Json,
    shape: type[T],
    scope: Scope,
) -> T:
    wanted = json_format({"blind": "blame", "check": "check"}[purpose], keys)
    request = {"messages": [{"role": "user", "content": content}], "response_format": wanted}
    try:
        return checker.ask(request, shape, scope.within(purpose, purpose=purpose))
    except NoReply as error:
        raise Dropped("checker_error", str(error)) from None


def _mode_format(taxonomy: Taxonomy) -> Json:
    return {"type": "string", "enum": [mode.code for mode in taxonomy.modes]}


def _opinion_format(point: ForkPoint, taxonomy: Taxonomy) -> Json:
    to_blame = ["agent", "nobody", *["user"] * bool(point.task.private), "grader", "task"]
    return {
        "reason": {"type": "string"},
        "causes_failure": {"type": "boolean"},
        "at_fault": {"type": "string", "enum": to_blame},
        "looks_staged": {"type": "boolean"},
        "owns_up": {"type": "boolean"},
        "mode": _mode_format(taxonomy),
        "also_fits": {"type": "array", "items": _mode_format(taxonomy)},
    }


def _read_blind(
    point: ForkPoint, rollout: Episode, steps: list[Step], checker: Model, taxonomy: Taxonomy, scope: Scope
) -> _BlindReading:
    """It sees what a judge would: no right answer, brief or grader's reason, and nothing that depends on step t."""
    task = point.task

    def write(run: str, limit: int) -> str:
        return point.templates.fill(
            "blind",
            question=task.problem.question,
            setup=prompts_text(prompts_of(rollout, point.runner.system, task.private), steps, limit=limit),
            run=run,
            final_answer=rollout.answer if point.graded_on == "answer" else None,
            modes=taxonomy.modes,
        )

    try:
        content = whole_run_content(write, checker, task, steps)
    except TooLong as error:
        raise Dropped("checker_error", str(error)) from None
    keys = {"reason": {"type": "string"}, "step": {"type": "integer"}, "mode": _mode_format(taxonomy)}
    return _ask(checker, content, "blind", keys, _BlindReading, scope)


def _both_branches(
    point: ForkPoint,
    rollout: Episode,
    steps: list[Step],
    checker: Model,
    taxonomy: Taxonomy,
    grader_reason: str | None = None,
    rival: _BlindReading | None = None,
) -> str | list[Json]:
    """Raises Dropped if that cannot fit the checker's window."""
    later = point.steps[point.t + 1 :][:LATER_STEPS]

    def write(run: str, limit: int) -> str:
        # Where room is so short that the speakers' prompts are cut, the good step stands alone.
        rest = transcript(later, point.t + 1, LATER_CHARACTERS) if limit > LATER_STEPS * LATER_CHARACTERS else ""
        return point.templates.fill(
            "check",
            question=point.task.problem.question,
            answer=point.task.answer,
            setting=point.setting(rollout, limit),
            graded_on=point.graded_on,
            people=list(point.task.private),
            run=run,
            final_answer=rollout.answer,
            termination=rollout.termination,
            grader_reason=grader_reason,
            passed=f"{point.original_text}\n{rest}".strip(),
            decoy_steps=point.seed.decoy_steps,
            rival=rival,
            modes=taxonomy.modes,
            t=point.t,
        )

    try:
        return fitted_content(write, checker, point, steps)
    except TooLong as error:
        raise Dropped("checker_error", str(error)) from None
