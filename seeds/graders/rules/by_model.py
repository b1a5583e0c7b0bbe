"""Grading by a model."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from ....core.text import Json, render, shorten, without_thinking
from ....models.model import Model, Scope
from ....models.reply import NoReply, Unreadable, json_format, read_object
from ..comparing.readings import Reader, weigh
from ..comparing.words import tidy
from ..verdict import PASS, Rule, Submission, Terms, Unclear, Verdict, differs, error, fail, unclear

PROMPT = Path(__file__).with_name("judge.jinja")
SETTLE = Path(__file__).with_name("settle.jinja")
LONGEST = 20_000
_VERDICTS = ["correct", "incorrect", "unsure"]
_REMINDER = "Reply with one JSON object: reason, verdict."
_FORMAT = json_format("grade", {"reason": {"type": "string"}, "verdict": {"type": "string", "enum": _VERDICTS}})


class _Opinion(BaseModel):
    reason: str = ""
    verdict: Annotated[Literal["correct", "incorrect", "unsure"], BeforeValidator(lambda text: tidy(str(text)))]


def says_one_of(answer: str, accepted: list[str]) -> bool:
    """Whether it commits to one of these, word for word. No model is needed for that."""
    tidied = {tidy(each) for each in accepted}
    reader = Reader(accepted[0], lambda text: PASS if tidy(text) in tidied else differs(text, accepted), lambda _: True)
    with suppress(Unclear):
        return weigh(answer, reader) is PASS
    return False


def _texts(case: Submission) -> dict[str, str]:
    texts = {"question": case.question, "reference": case.reference, "answer": case.answer}
    return {name: shorten(text, LONGEST) for name, text in texts.items()}


def judged(case: Submission, kind: Literal["fact", "set", "analysis"] = "fact") -> Verdict:
    if says_one_of(case.answer, [case.reference]):
        return PASS
    return opinions(case, lambda second: render(PROMPT, kind=kind, second=second, **_texts(case)))


def settled(case: Submission, terms: Terms, doubt: Verdict) -> Verdict:
    """What the grader model makes of an answer that a rule left unclear."""
    try:
        return opinions(case, lambda second: render(SETTLE, terms=terms, second=second, **_texts(case)))
    except NoReply as reason:
        # It stays unclear, so that another model or a higher `max_tokens` gets its turn.
        return unclear(f"{doubt.detail}, and the grader model gave no verdict: {reason}", model_asked=True)


def _opinion(model: Model, content: str | list[Json], scope: Scope) -> _Opinion:
    """A verdict that the model drafts while it thinks is none. An unreadable reply gets one reminder."""
    messages: list[Json] = [{"role": "user", "content": content}]
    text = model.complete({"messages": messages, "response_format": _FORMAT}, scope).text
    with suppress(Unreadable):
        return read_object(without_thinking(text), _Opinion)
    messages = [*messages, {"role": "assistant", "content": text}, {"role": "user", "content": _REMINDER}]
    text = model.complete({"messages": messages, "response_format": _FORMAT}, scope).text
    return read_object(without_thinking(text), _Opinion)


def opinions(case: Submission, content: Callable[[bool], str | list[Json]]) -> Verdict:
    """A fail needs two. `content` is told whether it is asking for the second."""
    if case.grader_model is None:
        return error("only a model can grade this answer. Set `models.grader` in the recipe.")
    reason = ""
    # The second opinion is asked from the other side, since at temperature 0 a repeat would be no evidence.
    for second in (False, True):
        opinion = _opinion(case.grader_model, content(second), case.scope.within("judge", second, purpose="grade"))
        if opinion.verdict == "correct" and not second:
            return PASS
        if opinion.verdict == "correct":
            return unclear(f"the judge's two verdicts differ: {reason} / {opinion.reason}", model_asked=True)
        if opinion.verdict == "unsure":
            return unclear(f"the judge is unsure: {opinion.reason}", model_asked=True)
        reason = reason or opinion.reason
    return fail(reason)


def deepsearchqa(case: Submission) -> Verdict:
    return judged(case, "set" if case.row.get("answer_type") == "Set Answer" else "fact")


RULES = {
    "judge": Rule(judged, version=2, needs_model=True),
    "deepsearchqa": Rule(deepsearchqa, version=2, needs_model=True),
}
