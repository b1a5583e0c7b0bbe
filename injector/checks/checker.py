"""The checker: a model reads the failed run, and says whether its label is true."""

from typing import Any

from pydantic import BaseModel

from ...agents.episode import Episode
from ...agents.steps import steps_of
from ...core.step import Step
from ...core.text import Json
from ...models.model import Model, Scope
from ...models.reply import NoReply, Reply, json_format
from ...seeds.source_runner import GradedEpisode
from ...taxonomy.modes import Taxonomy
from ..attempt_record import CheckerFindings
from ..fork_point import ForkPoint, InjectionPoint
from ..outcomes import Dropped
from ..prompt_fitting import TooLong
from ..prompt_images import fitted_content
from ..prompting import prompt

OBJECTION = "a reader found: "
"""Opens the reason of an attempt that the checker refused."""


class _Opinion(BaseModel):
    reason: str
    shows_mode: bool
    causes_failure: bool
    gives_itself_away: bool


def why_it_failed(played: GradedEpisode) -> str:
    if played.episode.termination == "crash":
        return f"the program crashed: {played.detail}"
    return played.detail or "the grader gave no reason."


def without_grader_text(point: InjectionPoint, rejection: Dropped) -> Dropped:
    """The checker may quote a brief or a hidden test. Only the injector hears its words, and never those on tests."""
    may_be_heard = point.is_old or (rejection.outcome == "wrong_mode" and not point.task.container)
    return rejection if may_be_heard or not rejection.reason.startswith(OBJECTION) else Dropped(rejection.outcome)


def check(
    point: InjectionPoint, played: GradedEpisode, checker: Model, taxonomy: Taxonomy, scope: Scope
) -> CheckerFindings:
    """Raises Refusal unless the label stands. The checker is not shown the plan, so it judges only what was written."""
    rollout = played.episode
    steps = steps_of(rollout, point.runner.system)
    reason = None if point.is_old else why_it_failed(played)
    content = _content(point, rollout, steps, reason, checker, taxonomy)
    wanted = {name: {"type": "string" if name == "reason" else "boolean"} for name in _Opinion.model_fields}
    request = {"messages": [{"role": "user", "content": content}], "response_format": json_format("check", wanted)}
    try:
        opinion = checker.ask(request, _Opinion, scope.within("check", purpose="check"))
    except NoReply as error:
        raise Dropped("checker_error", str(error)) from None
    for outcome, objects in (
        ("wrong_mode", not opinion.shows_mode),
        ("other_cause", not opinion.causes_failure),
        ("leaked", opinion.gives_itself_away),
    ):
        if objects:
            raise Dropped(outcome, OBJECTION + opinion.reason)
    return CheckerFindings(checked=True, **opinion.model_dump())


def refuse_unreadable_step(point: InjectionPoint, checker: Model, taxonomy: Taxonomy) -> None:
    """Raises Dropped if no rollout could fit the checker's window, so that none is paid for."""
    empty = point.step_with(Reply(message={}))
    _content(
        point,
        point.episode.model_copy(update={"answer": None}),
        [*point.steps[: point.t], empty],
        None,
        checker,
        taxonomy,
    )


def _content(
    point: InjectionPoint, rollout: Episode, steps: list[Step], reason: str | None, checker: Model, taxonomy: Taxonomy
) -> str | list[Json]:
    neighbour = taxonomy.find(point.mode.neighbour) if point.mode.neighbour else None
    label = {"mode": point.mode, "neighbour": neighbour, "decoy_steps": point.seed.decoy_steps}
    return checker_content("check", point, rollout, steps, checker, grader_reason=reason, **label)


def checker_content(
    template: str, point: ForkPoint, rollout: Episode, steps: list[Step], checker: Model, **more: Any
) -> str | list[Json]:
    """What the checker is shown of a fork of either origin. Raises Dropped if that cannot fit its window."""

    def write(run: str, limit: int) -> str:
        return prompt(
            template,
            question=point.task.problem.question,
            answer=point.task.answer,
            setting=point.setting(rollout, limit),
            graded_on=point.graded_on,
            people=list(point.task.private),
            run=run,
            final_answer=rollout.answer,
            termination=rollout.termination,
            original=point.original_text,
            t=point.t,
            **more,
        )

    try:
        return fitted_content(write, checker, point, steps)
    except TooLong as error:
        raise Dropped("checker_error", str(error)) from None
