"""Graders that run an answer's code, in a sandbox, each time from fresh state.

A reply may hold drafts, quotations and examples beside its program. It passes if the program that it clearly offers
does, and fails only if every program that it may mean does.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ....core.text import without_thinking
from ...task import Task
from .. import worker_pool
from ..verdict import PASS, Rule, Submission, Verdict, error, fail, unclear

TEST_SECONDS = 20
MAX_READINGS = 12
"""Each costs a sandbox. A reply with more is in doubt, unless it passes."""
SEVERAL = "the reply can be read as several programs, and which one it means decides the verdict"


class CodeReading(NamedTuple):
    """One program that a reply may mean. `code_readings.py` says what the standings are."""

    standing: Literal["clear", "rival", "loose"]
    program: list[str]


def _readings(answer: str, kind: str, *arguments: str) -> list[CodeReading]:
    def of(text: str) -> list[CodeReading]:
        found = worker_pool.call(worker_pool.script("code_readings.py"), kind, [text, *arguments])
        return [CodeReading(*each) for each in found]

    if (said := without_thinking(answer)) == answer:
        return of(answer)
    whole = of(answer)
    # The tags may be the program's own strings. And where the thinking holds the only program, that may be meant.
    quoting = [each for each in whole if any(without_thinking(code) != code for code in each.program)]
    return (quoting + of(said)) or [each._replace(standing="loose") for each in whole]


def _runner(case: Submission, function: str, *arguments: Any, cpu_seconds: float) -> Callable[[list[str]], Any]:
    source = worker_pool.script("programs.py")
    return lambda program: worker_pool.call_isolated(case, source, function, [program, *arguments], None, cpu_seconds)


def _weigh(readings: list[CodeReading], run_program: Callable[[list[str]], Any], if_none: str) -> Verdict:
    tried: list[tuple[str, Verdict]] = []
    rivals = sum(each.standing == "rival" for each in readings)
    for standing, program in sorted(readings, key=lambda each: each.standing == "loose")[:MAX_READINGS]:
        tried.append((standing, verdict := verdict_of(*run_program(program))))
        if verdict == PASS and (standing == "clear" or tried.count(("rival", PASS)) == rivals > 0):
            return PASS
    verdicts = [verdict for _, verdict in tried]
    if PASS in verdicts or len(readings) > MAX_READINGS:
        return unclear(SEVERAL)
    return next((each for each in verdicts if each.result != "fail"), verdicts[0]) if verdicts else fail(if_none)


def run(case: Submission, function: str, *arguments: Any, cpu_seconds: float) -> tuple[str, Any]:
    """Run the answer as a script that draws. Its readings must agree on what is drawn, or all draw nothing."""
    readings, run_program = (
        _readings(case.answer, "script"),
        _runner(case, function, *arguments, cpu_seconds=cpu_seconds),
    )
    results = [(each.standing, *run_program(each.program)) for each in readings[:MAX_READINGS]]
    drawn = [marks for _, result, marks in results if result == "drawn" and any(marks.values())]
    if not results:
        return "fail", "the reply holds no Python that parses"
    standing, result, detail = results[0]
    agreed = standing == "clear" and all(marks == detail for marks in drawn)
    if len(readings) > MAX_READINGS or (drawn and not agreed):
        return "unclear", SEVERAL
    return next(((other, why) for _, other, why in results if other == "error" and not drawn), (result, detail))


def verdict_of(result: str, detail: str) -> Verdict:
    return PASS if result == "pass" else {"fail": fail, "unclear": unclear}.get(result, error)(detail)


def _function(case: Submission, head: str, style: str, cpu_seconds: float) -> Verdict:
    name = case.row["entry_point"]
    run_program = _runner(case, "function", head, name, case.row["test"], style, cpu_seconds=cpu_seconds)
    readings = _readings(case.answer, "function", head, name)
    return _weigh(readings, run_program, f"the reply holds no definition of {name} that parses")


def humaneval(case: Submission) -> Verdict:
    return _function(case, case.row["prompt"], "check", 10)


def bigcodebench(case: Submission) -> Verdict:
    return _function(case, case.row["code_prompt"], "unittest", 240)


def empty_function(task: Task) -> str:
    return f"def {task.row['entry_point']}(*args, **kwargs):\n    return 'wrong'"


def contest(case: Submission) -> Verdict:
    run_program = _runner(case, "contest", case.row["tests"], TEST_SECONDS, cpu_seconds=240)
    return _weigh(_readings(case.answer, "contest"), run_program, "the reply holds no C++ program with a `main`")


RULES = {
    "humaneval": Rule(humaneval, version=2, executes=True, wrong=empty_function),
    "bigcodebench": Rule(bigcodebench, version=2, executes=True, wrong=empty_function),
    "livecodebench_pro": Rule(contest, version=2, executes=True, right=lambda _: None, wrong=lambda _: "int main() {}"),
}
