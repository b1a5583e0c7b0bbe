"""Grading for tau2-bench: the environment checks the database, and a model checks what is asserted of the talk."""

from pathlib import Path

from ....core.text import render
from ..verdict import Rule, Submission, Verdict
from .by_environment import reported
from .by_model import opinions

PROMPT = Path(__file__).with_name("tau2.jinja")


def state_and_assertions(case: Submission) -> Verdict:
    """Where only the row's `assertions` are left open, the environment gives no verdict, and the talk as its detail."""
    if case.report is None or case.report.success is not None or not case.row.get("assertions"):
        return reported(case)
    texts = {"conversation": case.report.detail, "assertions": case.row["assertions"]}
    return opinions(case, lambda second: render(PROMPT, second=second, **texts))


RULES = {"tau2": Rule(state_and_assertions, version=2, by_state=True, needs_model=True, right=lambda _: None)}
