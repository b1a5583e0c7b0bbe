"""Forging by instruction: the injector plans an error, and the agent's own model writes the step."""

from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...agents.step_text import REPLY, step_text
from ...models.model import Model, Scope
from ...models.reply import Reply, json_format, text_of
from ..checks.answer_mentions import without_answer
from ..checks.private_text import refuse_private_text
from ..fork_point import ForkPoint, InjectionPoint
from ..outcomes import Dropped
from ..prompt_images import fitted_content
from ..step_contents import as_text
from .original_reasoning import with_original_reasoning


@dataclass(frozen=True)
class ForgedReply:
    """The reply that takes the place of the seed's, and the error that it is meant to hold."""

    reply: Reply
    error: str
    wrong_answer: str | None = None
    told: str = ""
    """The instruction's own wording, which the step must not repeat."""


class ErrorPlan(BaseModel):
    """An error, as the injector words it."""

    model_config = ConfigDict(str_strip_whitespace=True)

    error: str = Field(min_length=1)
    wrong_answer: str = ""

    @field_validator("wrong_answer", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> str:
        return "" if value is None else as_text(value)


def forge_by_instruction(
    point: InjectionPoint, injector: Model, scope: Scope, sample: int, rejection: Dropped | None, candidate: int
) -> ForgedReply:
    """All candidates share one plan."""
    # Where only the writing was refused, the plan is asked for as before, and so comes from the journal.
    replan = rejection if rejection and rejection.outcome in ("unforgeable", "wrong_mode") else None
    plan = point.plan or _plan(point, injector, scope, sample, replan)
    name = "instruction_0_1" if point.is_old and "instruction" not in point.templates.own else "instruction"
    fill = partial(point.templates.fill, name, effect=point.mode.effect, last=point.t == len(point.steps) - 1)
    why = for_the_agent(point, rejection.reason) if rejection and not replan else None
    instruction = fill(error=for_the_agent(point, plan.error), refusal=why, draft=(draft := _draft(point)))
    reply = write_step(point, instruction, scope.within("write", candidate, purpose="forge"))
    return ForgedReply(reply, plan.error, plan.wrong_answer, told=fill(error="", refusal=None, draft=draft and "..."))


def _draft(point: InjectionPoint) -> str | None:
    """The original step, so that all but the error stays as it was. A model too weak to scout would only copy it."""
    draft = step_text(point.original, REPLY)
    return draft if point.plan and for_the_agent(point, draft) == draft else None


def refuse_bad_plan(point: ForkPoint, plan: ErrorPlan) -> None:
    if point.task.answer and plan.wrong_answer.casefold() == point.task.answer.strip().casefold():
        raise Dropped("unforgeable", "its wrong answer is the right answer.")
    refuse_private_text(point, plan.error)


def for_the_agent(point: ForkPoint, text: str) -> str:
    """The injector's words, without the reference answer."""
    return without_answer(text, point.task, "\n".join(map(text_of, point.call.request["messages"])))


def write_step(point: ForkPoint, instruction: str, scope: Scope) -> Reply:
    """Have the agent's own model write step t under an instruction, of which nothing stays in the reply."""
    request = point.request_of(point.call)
    request["messages"].append({"role": "user", "content": instruction})
    written = point.runner.models[point.call.key.speaker].complete(request, scope)
    message = with_original_reasoning(point, written.message)
    # The original's token counts, since a program may act on them, and these would include the instruction.
    return point.call.reply.model_copy(update={"message": message, "finish_reason": written.finish_reason})


def _plan(point: InjectionPoint, injector: Model, scope: Scope, sample: int, rejection: Dropped | None) -> ErrorPlan:
    """For a seed that was not scouted."""
    task = point.task

    def write(run: str, limit: int) -> str:
        return point.templates.fill(
            "plan_step",
            question=task.problem.question,
            answer=task.answer,
            setting=point.setting(limit=limit),
            graded_on=point.graded_on,
            run=run,
            speaker=point.original.speaker,
            original=point.original_text,
            t=point.t,
            mode=point.mode,
            sample=sample,
            refusal=rejection and rejection.reason,
        )

    content = fitted_content(write, injector, point)
    wanted = json_format("plan", {"error": {"type": "string"}, "wrong_answer": {"type": "string"}})
    request = {"messages": [{"role": "user", "content": content}], "response_format": wanted}
    plan = injector.ask(request, ErrorPlan, scope.within("plan", purpose="plan"))
    refuse_bad_plan(point, plan)
    return plan
