"""Grading by the state in which the agent left its environment."""

from pathlib import Path

from ....core.text import render, shorten
from ..verdict import PASS, Rule, Submission, Verdict, error, fail
from .by_model import LONGEST, opinions

PROMPT = Path(__file__).with_name("screens.jinja")


def reported(case: Submission) -> Verdict:
    if case.report is None or case.report.success is None:
        return error(f"the environment gave no verdict. {case.report.detail if case.report else ''}".strip())
    return PASS if case.report.success else fail(case.report.detail or "the environment reports no success.")


def tested(case: Submission) -> Verdict:
    if case.report is None or case.report.success is None:
        return error(case.report.detail if case.report else "the tests were not run.")
    return PASS if case.report.success else fail(case.report.detail)


def screens(case: Submission) -> Verdict:
    """A model sees the task, the answer and the last screenshots, and no reference."""
    if not case.answer:
        return fail("there is no answer")
    if case.report is None or not case.report.images:
        return error("the environment gave no screenshots.")
    texts = {"question": shorten(case.task.problem.question, LONGEST), "answer": shorten(case.answer, LONGEST)}
    images = [{"type": "image_url", "image_url": {"url": url}} for url in case.report.images]
    return opinions(case, lambda second: [{"type": "text", "text": render(PROMPT, second=second, **texts)}, *images])


RULES = {
    "environment": Rule(reported, by_state=True, right=lambda _: None),
    "harbor": Rule(tested, by_state=True, in_container=True, right=lambda _: None),
    "screens": Rule(screens, version=2, by_state=True, needs_model=True, right=lambda _: None),
}
