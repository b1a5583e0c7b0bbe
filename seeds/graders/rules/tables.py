"""Graders of the benchmarks that ask about tables."""

import ast
from dataclasses import replace

from ...task import Task
from ..comparing.numbers import Number, equal, only_number, within
from ..comparing.readings import weigh
from ..comparing.values import list_reader, value_reader
from ..verdict import PASS, AnswerWithFiles, Rule, Submission, Terms, Verdict, differs, doubtful
from .by_model import judged
from .code import run, verdict_of

_APPROXIMATE = ("CorrelationAnalysis", "TrendForecasting", "StatisticalAnalysis")


def databench(case: Submission) -> Verdict:
    compare = within(absolute=0.0099)
    if str(case.row.get("type")).startswith("list"):
        return weigh(case.answer, list_reader(case.reference, compare))
    return weigh(case.answer, value_reader(case.reference.strip("[]"), compare, case.question))


def kramabench(case: Submission) -> Verdict:
    kind = case.row["answer_type"]
    close = within(relative=0.01 if "approximate" in kind else 0 if isinstance(case.row["answer"], int) else 1e-6)
    listed = kind.startswith("list")
    reader = list_reader(case.reference, close) if listed else value_reader(case.reference, close, case.question)
    verdict = weigh(case.answer, reader)
    if verdict is PASS or "approximate" not in kind:
        return verdict
    if kind != "numeric_approximate":
        return judged(case, "set" if listed else "fact")
    far = weigh(case.answer, value_reader(case.reference, within(relative=0.1), case.question))
    return doubtful(case.answer, case.reference) if far is PASS else far


def _kramabench_terms(task: Task) -> Terms:
    return "within_1" if "approximate" in task.row["answer_type"] else "same"


def tablebench(case: Submission) -> Verdict:
    kind = case.row["qsubtype"]
    if case.row["qtype"] == "Visualization":
        return _chart(case)
    if case.row["qtype"] == "DataAnalysis" and kind not in (*_APPROXIMATE, "ImpactAnalysis"):
        return judged(case, "analysis")
    compare = within(relative=0.1) if kind in _APPROXIMATE else _rounds_to
    if only_number(case.reference) or "," not in case.reference:
        return weigh(case.answer, value_reader(case.reference, compare, case.question))
    in_order, in_any_order = (list_reader(case.reference, compare, ordered=ordered) for ordered in (True, False))

    def as_list(text: str) -> Verdict:
        verdict = in_order.compare(text)
        # Few questions fix an order, so the right items in another one may be right.
        if verdict.result == "fail" and kind != "Ranking" and in_any_order.compare(text).result != "fail":
            return doubtful(text, case.reference)
        return verdict

    return weigh(case.answer, replace(in_order, compare=as_list))


def _tablebench_terms(task: Task) -> Terms | None:
    if task.row["qtype"] == "Visualization":
        return None
    return "within_10" if task.row["qsubtype"] in _APPROXIMATE else "same"


def _rounds_to(given: Number, wanted: Number) -> Verdict:
    return PASS if abs(given.value - wanted.value) <= wanted.step / 2 else equal(given, wanted)


def _plotted(reference: str) -> list[float]:
    series = ast.literal_eval(reference.partition("=")[2].strip())
    return [float(value) for each in series for value in (each if isinstance(each, list) else [each])]


def tablebench_reference(task: Task) -> AnswerWithFiles:
    if task.row["qtype"] != "Visualization":
        return task.answer or "", {}
    mark = "pie" if task.row.get("chart_type") == "pie" else "plot"
    return f"import matplotlib.pyplot as plt\nplt.{mark}({_plotted(task.answer or '')})", {}


def _chart(case: Submission) -> Verdict:
    result, marks = run(case, "chart", case.row["csv"], cpu_seconds=60)
    if result != "drawn":
        return verdict_of(result, marks)
    wanted = _plotted(case.reference)
    shares = [value / (sum(wanted) or 1) for value in wanted]
    drawn = [value for values in marks.values() for value in values]
    for given, gold in [(marks["shares"], shares), (drawn, wanted), *((each, wanted) for each in marks.values())]:
        if len(given) == len(gold) and all(abs(a - b) < 0.01 for a, b in zip(sorted(given), sorted(gold), strict=True)):
            return PASS
    # The right data may be drawn beside more, in thousands, or with marks that we cannot read.
    scales = [10.0**power for power in (0, 2, -2, 3, -3, 6, -6, 9, -9)]
    among = any(all(any(abs(a * scale - b) < 0.01 for a in drawn) for b in wanted) for scale in scales)
    return doubtful(drawn, wanted) if among or not drawn else differs(drawn, wanted)


RULES = {
    "databench": Rule(databench, version=2, terms=lambda _: "hundredth"),
    "tablebench": Rule(
        tablebench, version=2, needs_model=True, terms=_tablebench_terms, executes=True, right=tablebench_reference
    ),
    "kramabench": Rule(kramabench, version=2, needs_model=True, terms=_kramabench_terms),
}
