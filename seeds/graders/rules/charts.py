"""Graders of the benchmarks on charts and pictures."""

from dataclasses import replace

from ...task import Task
from ..comparing.numbers import Number, within
from ..comparing.readings import Reader, weigh
from ..comparing.values import items, mentions_items, same_items, same_value, value_reader
from ..comparing.words import tidy
from ..verdict import PASS, Rule, Submission, Verdict, every
from .by_model import judged, says_one_of
from .short_answers import choice


def _near(given: Number, wanted: Number) -> Verdict:
    """A value that is read off a chart may miss by 5% of the reference."""
    return within(absolute=float(abs(wanted.value)) / 20)(given, wanted)


def _is_choice(task: Task) -> bool:
    letter = (task.answer or "").strip("(). ")
    return task.row.get("kind") == "Multi Choice" and len(letter) == 1 and letter.isalpha()


def chartqapro(case: Submission) -> Verdict:
    """A list is compared by position, and a year has no tolerance."""
    if _is_choice(case.task):
        return choice(case)
    years = case.row.get("years") or [False]
    if not case.reference.startswith("["):
        return weigh(case.answer, value_reader(case.reference, within() if any(years) else _near, case.question))
    wanted = items(case.reference)
    years = years if len(years) == len(wanted) else [any(years)] * len(wanted)

    def compare(text: str) -> Verdict:
        given = items(text)
        as_list = same_items(given, wanted, _near, ordered=True)
        if len(given) != len(wanted) or as_list is not PASS:
            return as_list
        pairs = zip(given, wanted, years, strict=True)
        return every(same_value(one, other, within()) for one, other, year in pairs if year)

    return weigh(case.answer, Reader(case.reference, compare, lambda text: mentions_items(text, wanted, _near)))


def _is_printed(task: Task) -> bool:
    return tidy(str(task.row.get("is_clear"))) in ("true", "1")


def evochart(case: Submission) -> Verdict:
    """A value that is printed in the chart must be exact."""
    compare = within() if _is_printed(case.task) else _near
    return weigh(case.answer, value_reader(case.reference, compare, case.question))


def any_accepted(case: Submission) -> Verdict:
    """The column `accepted` lists answers that are as right as the reference."""
    accepted = list(dict.fromkeys([case.reference, *case.row.get("accepted", [])]))
    if says_one_of(case.answer, accepted):
        return PASS
    reference = "Any one of these:\n" + "\n".join(accepted) if accepted[1:] else case.reference
    return judged(replace(case, task=case.task.model_copy(update={"answer": reference})))


RULES = {
    "chartqapro": Rule(chartqapro, version=2, terms=lambda task: "choice" if _is_choice(task) else "chart"),
    "evochart": Rule(evochart, version=2, terms=lambda task: "same" if _is_printed(task) else "chart"),
    "any_accepted": Rule(any_accepted, version=2, needs_model=True),
}
