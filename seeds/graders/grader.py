"""A card's grader: a built-in rule, or the user's own function."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from ...agents.checking.idle_environment import idle_report
from ...agents.containers.container_run import why_unusable
from ...agents.containers.task_container import TaskContainer
from ...agents.environment import Environment, TaskEnvironment
from ...agents.episode import EnvironmentReport
from ...core.errors import InputError, WarmstartError, unknown
from ...core.files import write_atomically
from ...core.records import Record, digest, digest_bytes
from ...core.text import clean, without_thinking
from ...models.model import Model, Scope
from ...models.reply import NoReply
from ...sandbox.program import NO_TASK_IMAGES, NO_WRITABLE_FOLDERS, Limits, Runtime, Sandbox
from ..card_function import CardFunction
from ..task import Task
from . import worker_pool
from .comparing.words import truth
from .rules import RULES
from .rules.by_model import settled
from .verdict import PASS, AnswerWithFiles, Submission, Terms, Unclear, Undecided, Verdict, error, fail, unclear

OWN_VERSION = 2
"""Of what a user's function is given. From 2 on, that is the answer without its thinking."""


class SavedGrader(Record):
    """The file grader.json, beside a dataset's copy of a benchmark card."""

    grader: str
    runtime: Runtime
    environment: bool = False


class Grader:
    """Grades answers for one benchmark."""

    def __init__(self, rule: str | CardFunction, runtime: Runtime, environment: Environment | None = None) -> None:
        self._runtime, self.environment = runtime, environment
        self.by_state = isinstance(rule, str) and RULES[rule].by_state
        """It reads the environment's report, and needs no reference answer."""
        self.in_container = isinstance(rule, str) and RULES[rule].in_container
        self.tries_each_task = self.in_container or bool(environment and environment.card.try_each_task)
        """A task is run with no agent before one is paid for."""
        if self.by_state and not self.in_container and environment is None:
            raise ValueError(f"{rule} grades by the state of an environment. Add `environment` to the card.")
        self._rule = RULES[rule] if isinstance(rule, str) else rule
        self.name = rule if isinstance(rule, str) else f"grader.py:{rule.name}"
        self.own_code = isinstance(rule, CardFunction)
        self.needs_model = isinstance(rule, str) and RULES[rule].needs_model
        self.can_use_model = self.needs_model or (isinstance(rule, str) and RULES[rule].terms is not None)
        """It needs a model, or has one settle its unclear answers if the recipe names one."""
        self.version = RULES[rule].version if isinstance(rule, str) else OWN_VERSION
        code = 1 if isinstance(rule, str) else digest_bytes(rule.source)
        self.key = digest(self.name, code, runtime, *([environment.program.key] if environment else []))
        """Of the grader as the card declares it. An upgrade changes `version` alone, so results are still found."""

    @classmethod
    def named(
        cls, name: str, folder: Path, runtime: Runtime | None = None, environment: Environment | None = None
    ) -> "Grader":
        """Raises ValueError."""
        if ":" in name or name.endswith(".py"):
            return cls(CardFunction.find(name, folder), runtime or Runtime(), environment)
        if name.casefold() not in RULES:
            raise ValueError(f"{unknown('grader', name, RULES)} Or name your own, as grade.py:function.")
        return cls(name.casefold(), runtime or Runtime(), environment)

    def task_environment(self, task: Task) -> TaskEnvironment | TaskContainer | None:
        if task.container:
            return task.container
        if self.environment is None:
            return None
        return self.environment.task_environment(task.row, reports=self.by_state, given=task.environment_files)

    def save(self, folder: Path) -> None:
        if isinstance(self._rule, CardFunction):
            write_atomically(folder / "grader.py", self._rule.source)
        if self.environment:
            self.environment.program.save(folder / "environment")
        snapshot = SavedGrader(grader=self.name, runtime=self._runtime, environment=bool(self.environment))
        write_atomically(folder / "grader.json", snapshot.to_file())

    @classmethod
    def load(cls, folder: Path) -> "Grader":
        """Runs none of the folder's code."""
        path = folder / "grader.json"
        try:
            snapshot = SavedGrader.from_file(path)
            if snapshot.grader.rpartition(":")[0] not in ("", "grader.py"):
                raise ValueError("it names a file other than grader.py.")
            environment = Environment.load(folder / "environment") if snapshot.environment else None
            return cls.named(snapshot.grader, folder, snapshot.runtime, environment)
        except (OSError, ValidationError, json.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{path} is missing or damaged. Restore it from a copy of the dataset.") from None
        except ValueError as problem:
            raise InputError(f"{path}: {problem} Restore it from a copy, or upgrade warmstart.") from None

    def require_engine(self, sandbox: Sandbox) -> None:
        if self.in_container and not sandbox.opens_tasks:
            raise InputError(NO_TASK_IMAGES)
        if self.environment and self.environment.card.writable and not sandbox.opens_tasks:
            raise InputError(NO_WRITABLE_FOLDERS)

    def prepare(self, sandbox: Sandbox) -> None:
        if self.environment:
            sandbox.prepare(self.environment.program.card.runtime())
        if not isinstance(self._rule, CardFunction) and self._rule.executes:
            sandbox.prepare(self._runtime)

    def grade(
        self,
        task: Task,
        answer: str | None,
        files: Mapping[str, bytes],
        *,
        sandbox: Sandbox,
        grader_model: Model | None,
        scope: Scope,
        isolate: bool = False,
        report: EnvironmentReport | None = None,
    ) -> Verdict:
        """With `isolate`, a user's function runs in the sandbox. Only a WarmstartError is ever raised."""
        if reason := task.row.get("ungradable"):
            return error(str(reason))
        if task.answer is None and not (self.own_code or self.by_state):
            return error("the task has no reference answer")
        case = Submission(task, (answer or "").strip(), files, sandbox, self._runtime, grader_model, scope, report)
        if not (case.answer or task.problem.outputs or self.by_state):
            return fail("there is no answer")
        try:
            verdict = self._by_rule(case, isolate)
            if verdict.unclear and not verdict.model_asked and grader_model and (terms := self.terms(task)):
                return settled(replace(case, answer=without_thinking(case.answer) or case.answer), terms, verdict)
            return verdict
        except WarmstartError:
            raise
        except (Undecided, NoReply) as reason:
            return error(str(reason))
        except Exception as problem:  # No answer, however odd, may end the run or count as wrong by accident.
            return error(f"the {self.name} grader raised {problem!r}")

    def terms(self, task: Task) -> Terms | None:
        """On which a model may settle an unclear answer to this task."""
        return None if isinstance(self._rule, CardFunction) or not self._rule.terms else self._rule.terms(task)

    def _by_rule(self, case: Submission, isolate: bool) -> Verdict:
        rule = self._rule
        # Tags may be a part of a program, or of the reference itself.
        is_code = not isinstance(rule, CardFunction) and rule.executes and not self.terms(case.task)
        if not is_code and without_thinking(case.reference) == case.reference:
            if said := without_thinking(case.answer).strip():
                case = replace(case, answer=said)
            elif not (case.task.problem.outputs or self.by_state or (self.needs_model and not self.terms(case.task))):
                return unclear("the reply is all thinking, which may or may not end on an answer")
        try:
            return _call(rule, case, isolate) if isinstance(rule, CardFunction) else rule.grade(case)
        except Unclear as reason:
            return unclear(str(reason))

    def right_answer(self, task: Task) -> AnswerWithFiles | None:
        """An answer and files that must pass, or None if the task has none to try."""
        if isinstance(self._rule, CardFunction):
            return None if task.answer is None or task.problem.outputs else (task.answer, {})
        return self._rule.right(task)

    def wrong_answer(self, task: Task) -> str:
        """An answer that must fail."""
        if not isinstance(self._rule, CardFunction) and self._rule.wrong:
            return self._rule.wrong(task)
        reference = task.answer or ""
        if (said := truth(reference)) is not None:
            return str(not said)
        changed = re.sub(r"(?<![\w.])\d{1,99}", lambda digits: str(3 * int(digits[0]) + 71), reference)
        return changed if changed != reference else "Zebra umbrella"

    def check_reference(
        self, task: Task, *, sandbox: Sandbox, limits: Limits | None = None, runtime: Runtime | None = None
    ) -> Verdict:
        """Whether the task can be passed at all. Calls no model. A container is tried with the agent's own set-up.

        Raises EnvironmentBroken.
        """
        if reason := task.row.get("ungradable"):
            return error(str(reason))
        if task.container:
            try:
                reason = why_unusable(task.container, sandbox, limits or Limits(), runtime or Runtime())
            except InputError as no_image:
                return Verdict(result="error", detail=clean(str(no_image)))
            return Verdict(result="error", detail=clean(reason)) if reason else PASS
        if self.tries_each_task and isinstance(environment := self.task_environment(task), TaskEnvironment):
            report = idle_report(environment, sandbox, limits or Limits())
            if report and report.success:
                return error("it passes with nothing done, so no step could make it fail.")
            if report and report.success is None and not self.needs_model:
                return error(f"doing nothing gets no verdict, so its failures may get none: {report.detail}")
        return self.grade_reference(task, sandbox)

    def grade_reference(self, task: Task, sandbox: Sandbox) -> Verdict:
        """The last part of `check_reference`, which starts no environment."""
        if reason := task.row.get("ungradable"):
            return error(str(reason))
        try:
            right = self.right_answer(task)
        except Exception as problem:
            return error(f"the {self.name} grader cannot read this row: {problem!r}")
        if right is None:
            return Verdict(result="pass", detail="there is no reference answer to try")
        return self.grade(task, *right, sandbox=sandbox, grader_model=None, scope=Scope("", ""))


def _call(function: CardFunction, case: Submission, isolate: bool) -> Verdict:
    arguments = [case.answer, case.task.answer, case.row]
    job = function.source, function.name, arguments, case.files if case.task.problem.outputs else None
    value = worker_pool.call_isolated(case, *job) if isolate else worker_pool.call(*job)
    if not isinstance(value, bool):
        return error(f"{function.name} returned {value!r:.100}. Return True or False.")
    return PASS if value else fail(f"{function.name} returned False")
