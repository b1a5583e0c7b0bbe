"""Forging by instruction: the injector plans an error, and the agent's own model writes the step."""

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...agents.gateway.chat_completions import with_provider_fields
from ...models.model import Model, Scope
from ...models.reply import Reply, json_format, text_of
from ..checks.answer_mentions import without_answer
from ..checks.private_text import refuse_private_text
from ..injection_point import InjectionPoint
from ..outcomes import Dropped
from ..prompt_fitting import TooLong
from ..prompt_images import fitted_content
from ..prompting import prompt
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
    """The injector's reply with `forge: instruct`."""

    model_config = ConfigDict(str_strip_whitespace=True)

    error: str = Field(min_length=1)
    wrong_answer: str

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
    plan = _plan(point, injector, scope, sample, replan)
    request, speaker = point.call.request, point.call.key.speaker
    details = {"effect": point.mode.effect, "last": point.t == len(point.steps) - 1}
    in_view = "\n".join(map(text_of, request["messages"]))
    why = without_answer(rejection.reason, point.task, in_view) if rejection and not replan else None
    instruction = prompt("instruction", error=without_answer(plan.error, point.task, in_view), refusal=why, **details)
    request = with_provider_fields(request, [call.reply for call in point.episode.calls[: point.call.after]])
    request["messages"].append({"role": "user", "content": instruction})
    written = point.runner.models[speaker].complete(request, scope.within("write", candidate, purpose="forge"))
    message = with_original_reasoning(point, written.message)
    # The original's token counts, since a program may act on them, and these would include the instruction.
    reply = point.call.reply.model_copy(update={"message": message, "finish_reason": written.finish_reason})
    return ForgedReply(
        reply, plan.error, plan.wrong_answer, told=prompt("instruction", error="", refusal=None, **details)
    )


def _plan(point: InjectionPoint, injector: Model, scope: Scope, sample: int, rejection: Dropped | None) -> ErrorPlan:
    task = point.task

    def write(run: str, limit: int) -> str:
        return prompt(
            "plan",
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

    try:
        content = fitted_content(write, injector, point)
    except TooLong as error:
        raise Dropped("unforgeable", str(error)) from None
    wanted = json_format("plan", {"error": {"type": "string"}, "wrong_answer": {"type": "string"}})
    request = {"messages": [{"role": "user", "content": content}], "response_format": wanted}
    plan = injector.ask(request, ErrorPlan, scope.within("plan", purpose="plan"))
    if task.answer and plan.wrong_answer.casefold() == task.answer.strip().casefold():
        raise Dropped("unforgeable", "its wrong answer is the right answer.")
    refuse_private_text(point, plan.error)
    return plan
