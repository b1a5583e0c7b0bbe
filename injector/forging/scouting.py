"""Scouting: the injector reads a whole seed, and proposes a few errors for it, or none."""

from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from ...agents.gui.pointer import pointer_of
from ...core.records import Record
from ...models.reply import NoReply, json_format, object_of
from ..checks.filters.no_neighbour import MISPLACED
from ..fork_point import ForkPoint
from ..method import InjectionSetup
from ..outcomes import DUPLICATE, KEPT, OUTCOMES, RECOVERED, Dropped
from ..prompt_fitting import TooLong
from ..prompt_images import whole_run_content
from ..scheduling.jobs import Plan, ScoutJob
from .by_instruction import ErrorPlan, refuse_bad_plan

PLANS_ASKED = 3
_RESULTS = {**OUTCOMES, None: "not run yet", KEPT: "it worked", RECOVERED: "it was caught or did no harm"}


class Scouting(Record):
    """What came of scouting a seed."""

    plans: list[Plan] | None
    """None if the injector could not do it. Errors are then planned one site at a time."""
    passed_over: list[str]
    """Why each of its other plans was not taken or, with `plans` None, why there are none."""


class OwnError(NamedTuple):
    """The two steps of a natural trace, as text."""

    mode: str | None
    bad: str
    good: str


class _Proposals(BaseModel):
    plans: list[Any]


class _Proposal(ErrorPlan):
    step: int
    mode: str


def scout(start: ForkPoint, job: ScoutJob, natural: Sequence[OwnError], method: InjectionSetup) -> Scouting:
    """`start` is the seed, at any step. If each plan is refused for how it is worded, it asks once more."""
    last = replace(start, t=len(start.steps) - 1)
    try:
        plans, refused = _sift(_ask(last, job, natural, method, None), last, job, method)
        if not plans and (reason := next((each.reason for each in refused if each.outcome == "unforgeable"), None)):
            plans, refused = _sift(_ask(last, job, natural, method, reason), last, job, method)
    except (NoReply, TooLong) as error:
        return Scouting(plans=None, passed_over=[str(error)])
    return Scouting(plans=plans, passed_over=[each.reason for each in refused])


def _sift(
    proposals: list[Any], seed: ForkPoint, job: ScoutJob, method: InjectionSetup
) -> tuple[list[Plan], list[Dropped]]:
    plans, refused, known = [], [], {_gist(plan) for plan, _ in job.tried}
    for proposal in proposals:
        try:
            if _gist(plan := _taken(proposal, seed, job, method)) in known:
                raise Dropped(DUPLICATE, "it repeats another plan.")
            known.add(_gist(plan))
            plans.append(plan)
        except Dropped as dropped:
            refused.append(dropped)
    return plans, refused


def _gist(plan: Plan) -> tuple[int, str, str]:
    return plan.step, plan.mode, " ".join(plan.error.casefold().split())


def _taken(given: Any, start: ForkPoint, job: ScoutJob, method: InjectionSetup) -> Plan:
    try:
        proposal = _Proposal.model_validate(given)
    except ValidationError:
        raise Dropped("unforgeable", "it lacks a step, a mode or an error.") from None
    mode = method.taxonomy.named_in(proposal.mode)
    if mode is None or not any(each.mode == mode.code and proposal.step in each.steps for each in job.wanted):
        raise Dropped("wrong_mode", f"{proposal.mode:.40} was not wanted at step {proposal.step}.")
    refuse_bad_plan(replace(start, t=proposal.step), proposal)
    return Plan(**proposal.model_dump(exclude={"mode"}), mode=mode.code, made_for=job.made_for)


def _clicks(seed: ForkPoint, job: ScoutJob) -> SimpleNamespace | None:
    """The steps at which a misplaced click is wanted and can be made."""
    wanted = sorted({step for each in job.wanted if each.mode == MISPLACED for step in each.steps})
    found = {n: pointer for n in wanted if (pointer := pointer_of(seed.steps[n]))}
    in_thousandths = any(pointer.in_thousandths for pointer in found.values())
    return SimpleNamespace(steps=list(found), in_thousandths=in_thousandths) if found else None


def _ask(
    last: ForkPoint, job: ScoutJob, natural: Sequence[OwnError], method: InjectionSetup, refusal: str | None
) -> list[Any]:
    wanted = [SimpleNamespace(**dict(each) | {"mode": method.taxonomy.find(each.mode)}) for each in job.wanted]
    tried, elsewhere = (
        [SimpleNamespace(**dict(plan), result=_RESULTS[outcome], worked=outcome == KEPT) for plan, outcome in ended]
        for ended in (job.tried, job.elsewhere)
    )
    clicks = _clicks(last, job)

    def write(run: str, limit: int) -> str:
        return last.templates.fill(
            "plan",
            question=last.task.problem.question,
            answer=last.task.answer,
            setting=last.setting(limit=limit),
            graded_on=last.graded_on,
            people=list(last.task.private),
            clicks=clicks,
            run=run,
            natural=natural,
            tried=tried,
            elsewhere=elsewhere,
            wanted=wanted,
            refusal=refusal,
            most=PLANS_ASKED,
        )

    # The two reasons are asked for only so that the model weighs them before it writes the error.
    texts = {key: {"type": "string"} for key in ("at_fault_because", "unnoticed_because", "error", "wrong_answer")}
    steps = sorted({step for each in job.wanted for step in each.steps})
    site = {"step": {"type": "integer"}, "mode": {"type": "string", "enum": [each.mode for each in job.wanted]}}
    content = whole_run_content(write, method.injector, last.task, last.steps, near=steps, ringed=True)
    request = {
        "messages": [{"role": "user", "content": content}],
        "response_format": json_format("plans", {"plans": {"type": "array", "items": object_of(site | texts)}}),
    }
    return method.injector.ask(request, _Proposals, job.scope.within("plan", purpose="plan")).plans
