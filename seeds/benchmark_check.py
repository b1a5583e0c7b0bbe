"""The conformance check for a benchmark card. It calls no model."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

from ..agents.checking.idle_environment import idle_report
from ..agents.environment import EnvironmentBroken, TaskEnvironment
from ..agents.episode import EnvironmentReport
from ..core.cards import is_built_in
from ..core.check_result import CheckResult
from ..core.errors import FieldError, InputError
from ..core.progress import progress_log
from ..models.model import Scope
from ..sandbox.program import Channel, Limits, Runtime, Sandbox
from ..sandbox.task_image import TaskImage
from .benchmark import Benchmark, columns_in
from .graders.verdict import Verdict
from .task import Task

SEARCHED_BYTES = 4 << 20
STARTED = 3
"""How many tasks have their environment started."""
TELLING_LENGTH = 12
"""A shorter answer turns up in a question or a table by chance."""

_LOAD, _IDS, _FILES = "rows load", "ids are unique", "attachments exist"
_RIGHT, _WRONG, _HIDDEN = "the reference passes", "a wrong answer fails", "the answer is hidden"
_STARTS, _IDLE, _VIDEOS = "the environment starts", "doing nothing fails", "videos decode"
_RUNNABLE = "tasks can run here"


class _LazySandbox:
    """Most graders need no sandbox, and their check must not need Docker."""

    def __init__(self, make: Callable[[], Sandbox]) -> None:
        self._make = cache(make)

    def prepare(self, runtime: Runtime) -> str:
        return self._make().prepare(runtime)

    def open(self, runtime: Runtime, limits: Limits, writable: Sequence[str] = ()) -> AbstractContextManager[Channel]:
        return self._make().open(runtime, limits, writable)

    @property
    def opens_tasks(self) -> bool:
        return self._make().opens_tasks

    def open_task(
        self, runtime: Runtime, limits: Limits, image: TaskImage, disk_mb: int
    ) -> AbstractContextManager[Channel]:
        return self._make().open_task(runtime, limits, image, disk_mb)


def check_benchmark(benchmark: Benchmark, *, sandbox: Callable[[], Sandbox], limit: int | None) -> list[CheckResult]:
    try:
        tasks = benchmark.tasks(limit)
    except InputError as error:
        field = error.field if isinstance(error, FieldError) else ""
        name = {"id": _IDS, "files": _FILES, "images": _FILES, "video": _VIDEOS}.get(field, _LOAD)
        return [CheckResult(name=name, ok=False, detail=str(error))]
    files = {each.path for task in tasks for each in (*task.problem.files, *task.problem.images)}
    files |= {each.path for task in tasks for each in task.environment_files}
    videos = {task.problem.video.path for task in tasks if task.problem.video}
    ids = f"the column {benchmark.card.id}" if benchmark.card.id else "a hash of each row"
    engine = _LazySandbox(sandbox)
    return [
        CheckResult(name=_LOAD, ok=True, detail=f"{len(tasks)} tasks"),
        CheckResult(name=_IDS, ok=True, detail=ids),
        CheckResult(name=_FILES, ok=True, detail=f"{len(files)} files"),
        *([CheckResult(name=_VIDEOS, ok=True, detail=f"{len(videos)} files")] if videos else []),
        *(_each_task if benchmark.grader.tries_each_task else _environment)(benchmark, tasks, engine),
        *([] if benchmark.grader.by_state else _grading(benchmark, tasks, engine)),
        _hidden(benchmark, tasks),
    ]


def _environment(benchmark: Benchmark, tasks: list[Task], sandbox: Sandbox) -> Iterator[CheckResult]:
    grader, tasks = benchmark.grader, tasks[:STARTED]
    if grader.environment is None:
        return
    if grader.environment.card.writable:
        grader.require_engine(sandbox)
    reports: dict[str, EnvironmentReport | None] = {}
    for task in tasks:
        task_environment = grader.task_environment(task)
        assert isinstance(task_environment, TaskEnvironment)
        try:
            reports[task.id] = idle_report(task_environment, sandbox, Limits())
        except (EnvironmentBroken, InputError) as error:
            yield CheckResult(name=_STARTS, ok=False, detail=f"{task.id}: {error}")
            return
    yield CheckResult(name=_STARTS, ok=True, detail=f"{len(tasks)} tasks")
    if grader.by_state and not grader.needs_model:
        if bad := [name for name, report in reports.items() if report and report.success is not False]:
            yield CheckResult(name=_IDLE, ok=False, detail=f"/result must give `success: false` in {_some(bad, tasks)}")
        else:
            yield CheckResult(name=_IDLE, ok=True, detail=f"{len(tasks)} tasks")


def _each_task(benchmark: Benchmark, tasks: list[Task], sandbox: Sandbox) -> Iterator[CheckResult]:
    """One line for each task, since each has a set-up and tests of its own."""
    grader, usable = benchmark.grader, 0
    grader.require_engine(sandbox)
    sandbox.prepare(grader.environment.card.runtime() if grader.environment else Runtime())
    fine = "its solution scores 1, and doing nothing 0" if grader.in_container else "it starts, and doing nothing fails"
    # Harbor tasks are the user's to mend. Those of a published benchmark are not.
    skipped = None if is_built_in(benchmark.path) and not grader.in_container else False
    for number, task in enumerate(tasks, 1):
        if not task.row.get("ungradable"):
            doing = "Building and trying" if task.container else "Trying"
            progress_log.info(f"{doing} {task.id} ({number} of {len(tasks)})")
        try:
            verdict = grader.check_reference(task, sandbox=sandbox)
        except EnvironmentBroken as broken:
            verdict = Verdict(result="error", detail=str(broken))
        usable += verdict.result == "pass"
        if verdict.result == "pass":
            yield CheckResult(name=task.id, ok=True, detail=fine)
        else:
            yield CheckResult(name=task.id, ok=skipped, detail=f"A run would skip it: {verdict.detail}")
    if not grader.in_container:
        yield CheckResult(name=_RUNNABLE, ok=bool(usable), detail=f"{usable} of {len(tasks)}")


def _grading(benchmark: Benchmark, tasks: list[Task], sandbox: Sandbox) -> Iterator[CheckResult]:
    grader = benchmark.grader

    def wrong(task: Task) -> Verdict:
        return grader.grade(
            task, grader.wrong_answer(task), {}, sandbox=sandbox, grader_model=None, scope=Scope("", "")
        )

    grader.prepare(sandbox)
    with ThreadPoolExecutor(4) as pool:
        rights = list(pool.map(lambda task: grader.grade_reference(task, sandbox), tasks))
        usable = [task for task, verdict in zip(tasks, rights, strict=True) if verdict.result == "pass"]
        wrongs = list(pool.map(wrong, usable))

    if skipped := [f"{task.id}: {v.detail}" for task, v in zip(tasks, rights, strict=True) if v.result != "pass"]:
        # The faults of a published benchmark are not its user's to mend.
        ok = None if usable and is_built_in(benchmark.path) else False
        yield CheckResult(name=_RIGHT, ok=ok, detail=f"A run would skip {_some(skipped, tasks)}")
    elif all(grader.right_answer(task) is None for task in tasks):
        yield CheckResult(name=_RIGHT, ok=None, detail="there is no reference answer to try")
    else:
        yield CheckResult(name=_RIGHT, ok=True, detail=f"{len(tasks)} tasks")

    graded = list(zip(usable, wrongs, strict=True))
    if passed := [f"{task.id}: {grader.wrong_answer(task)!r:.80}" for task, v in graded if v.result == "pass"]:
        yield CheckResult(name=_WRONG, ok=False, detail=f"Make the grader stricter. It passes {_some(passed, usable)}")
    elif errors := [f"{task.id}: {v.detail}" for task, v in graded if v.result == "error"]:
        if grader.needs_model:
            yield CheckResult(
                name=_WRONG, ok=None, detail=f"{len(errors)} of {len(usable)} tasks need the judge for that"
            )
        else:
            ok = False if len(errors) == len(usable) else None
            unclear = all(v.unclear for _, v in graded if v.result == "error")
            lead = "Without `models.grader`, it is unclear in" if unclear else "It gets no verdict in"
            yield CheckResult(name=_WRONG, ok=ok, detail=f"{lead} {_some(errors, usable)}")
    else:
        yield CheckResult(name=_WRONG, ok=True if usable else None, detail=f"{len(usable)} tasks")


def _some(notes: list[str], tasks: list[Task]) -> str:
    return f"{len(notes)} of {len(tasks)} tasks: {'; '.join(notes[:3])}{'; ...' if notes[3:] else ''}"


def _hidden(benchmark: Benchmark, tasks: list[Task]) -> CheckResult:
    """A sure leak fails. An answer that is merely in view may be one of the options, or a cell to find."""
    card = benchmark.card
    answers = columns_in(card.answer or "")
    if answers and answers <= columns_in(card.question) - {"row"} and all(map(_in_question, tasks)):
        shown = ", ".join(sorted(answers))
        return CheckResult(
            name=_HIDDEN, ok=False, detail=f"`question` shows the answer's column, {shown}. Take it out."
        )

    @cache
    def lines(path: Path) -> list[str]:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(SEARCHED_BYTES).casefold().splitlines()

    sure, seen = [], []
    for task in (task for task in tasks if task.answer):
        answer, question = (task.answer or "").casefold(), task.problem.question.casefold()
        labelled = re.compile(rf"\b(?:answer|solution)\W*(?:is|:|=)\W*{re.escape(answer)}[.\"']*\s*$", re.MULTILINE)
        cells = [cell.casefold() for cell in task.row.values() if isinstance(cell, str) and cell.casefold() in question]
        asked = max(cells, key=len, default="").strip()
        spellings = {asked, json.dumps(asked)[1:-1]} if len(asked) >= TELLING_LENGTH else set()
        if labelled.search(question):
            sure.append(f"{task.id}: in the question")
        elif len(answer) >= TELLING_LENGTH and answer in question and not _is_option(task):
            seen.append(f"{task.id}: in the question")
        for file in task.problem.files:
            holding = [line for line in lines(file.path) if answer in line]
            keyed = any(
                each in line and _holds(line.replace(each, ""), answer) for line in holding for each in spellings
            )
            if keyed or file.path == card.data or any(labelled.search(line) for line in holding):
                sure.append(f"{task.id}: in {file.name}")
                break
            if holding and len(answer) >= TELLING_LENGTH:
                seen.append(f"{task.id}: in {file.name}")
                break
    # One task in many may show its answer by chance, in an example of the format.
    if len(sure) * 2 >= len(tasks):
        return CheckResult(
            name=_HIDDEN, ok=False, detail=f"Keep it from the agent. It is given in {_some(sure, tasks)}"
        )
    if sure or seen:
        detail = f"That is fine if the task is to find it. It is in view in {_some(sure + seen, tasks)}"
        return CheckResult(name=_HIDDEN, ok=None, detail=detail)
    return CheckResult(name=_HIDDEN, ok=True, detail=f"{len(tasks)} tasks")


def _holds(text: str, answer: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", text))


def _in_question(task: Task) -> bool:
    return (task.answer or "") in task.problem.question and not _is_option(task)


def _is_option(task: Task) -> bool:
    return any(isinstance(cell, list) and len(cell) > 1 and task.answer in cell for cell in task.row.values())
