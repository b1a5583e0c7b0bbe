"""Forging by sampling: the agent's model writes the step several times, hotter than usual, and is told nothing."""

from contextlib import suppress

from pydantic import BaseModel

from ...agents.step_text import FOR_INJECTOR, step_text
from ...core.records import digest
from ...models.model import Model, Scope
from ...models.reply import CutOff, Reply, json_format
from ..fork_point import InjectionPoint
from ..outcomes import NO_SLIP, Dropped
from ..prompt_fitting import TooLong
from ..prompt_images import fitted_content
from ..step_contents import words_of
from .by_instruction import ForgedReply

SAMPLES = 6
HOTTER_BY = 0.3
HOTTEST = 1.3
"""Beyond this, replies tend to fall apart rather than to err."""


class _Pick(BaseModel):
    error: str
    reply: int | None


def forge_by_sampling(
    point: InjectionPoint, injector: Model, scope: Scope, sample: int, rejection: Dropped | None, number: int
) -> ForgedReply:
    """The replies are shared by all modes at this step, so that none is paid for twice."""
    if rejection:
        raise rejection  # There is nobody to tell the reason to.
    shared = Scope(scope.account, digest("samples", point.seed.id, point.t, sample, number), "forge")
    by_words = {tuple(words_of(point.step_with(reply))): reply for reply in _draw(point, shared)}
    by_words.pop(tuple(words_of(point.original)), None)
    if not (replies := list(by_words.values())):
        raise Dropped(NO_SLIP)
    pick = _pick(point, replies, injector, scope.within("pick", number, purpose="plan"))
    if pick.reply is None or not 0 <= pick.reply < len(replies):
        raise Dropped(NO_SLIP)
    return ForgedReply(replies[pick.reply], pick.error)


def _draw(point: InjectionPoint, scope: Scope) -> list[Reply]:
    model, request = point.runner.models[point.call.key.speaker], point.request_of(point.call)
    usual = (request | model.settings.sampling()).get("temperature")
    hot = model.at_temperature(max(usual or 0, min(round((1 if usual is None else usual) + HOTTER_BY, 2), HOTTEST), 1))
    replies = []
    for repeat in range(SAMPLES):
        with suppress(CutOff):
            replies.append(hot.complete(request, scope.within(repeat)))
    return replies


def _pick(point: InjectionPoint, replies: list[Reply], injector: Model, scope: Scope) -> _Pick:
    def write(run: str, limit: int) -> str:
        return point.templates.fill(
            "pick",
            question=point.task.problem.question,
            answer=point.task.answer,
            setting=point.setting(limit=limit),
            run=run,
            original=point.original_text,
            samples=[step_text(point.step_with(reply), FOR_INJECTOR) for reply in replies],
            t=point.t,
            mode=point.mode,
        )

    try:
        content = fitted_content(write, injector, point)
    except TooLong as error:
        raise Dropped("unforgeable", str(error)) from None
    wanted = json_format("pick", {"error": {"type": "string"}, "reply": {"type": ["integer", "null"]}})
    return injector.ask({"messages": [{"role": "user", "content": content}], "response_format": wanted}, _Pick, scope)
