"""What a grader is given, and what it gives."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from ...agents.episode import EnvironmentReport
from ...core.migrations import StoredFormat, adding
from ...core.records import Record
from ...core.text import Json, clean, shorten
from ...models.model import Model, Scope
from ...sandbox.program import Runtime, Sandbox
from ..task import Task


class Verdict(Record):
    """A grader's result. `error` means that it cannot tell."""

    stored_format = StoredFormat(adding(unclear=False, model_asked=False, form_only=False))

    result: Literal["pass", "fail", "error"]
    detail: str = ""
    unclear: bool = False
    """The `error` is no fault of the grader's: the answer may or may not be right."""
    model_asked: bool = False
    """It is unclear to the grader model too."""
    form_only: bool = False
    """The `fail` is proved only of the answer's form, which is not the one demanded. Its values may be right."""


PASS = Verdict(result="pass")


def fail(detail: str) -> Verdict:
    return Verdict(result="fail", detail=clean(shorten(detail, 500)))


def error(detail: str) -> Verdict:
    return Verdict(result="error", detail=clean(shorten(detail, 500)))


def unclear(detail: str, *, model_asked: bool = False) -> Verdict:
    return Verdict(result="error", detail=clean(shorten(detail, 500)), unclear=True, model_asked=model_asked)


def differs(answer: object, reference: object) -> Verdict:
    return fail(f"{answer!r:.200} is not {reference!r:.200}")


def doubtful(answer: object, reference: object) -> Verdict:
    return unclear(f"{answer!r:.200} may or may not mean {reference!r:.200}")


def every(verdicts: Iterable[Verdict]) -> Verdict:
    """All parts must pass, and one that fails outweighs those in doubt."""
    return min(verdicts, key=lambda verdict: ("fail", "error", "pass").index(verdict.result), default=PASS)


def best(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: ("fail", "error", "pass").index(verdict.result))


class Undecided(Exception):
    """Ends the grading with an `error`."""


class Unclear(Undecided):
    """Ends it with an `error` that is due to the answer, and not to the grader."""


@dataclass(frozen=True)
class Submission:
    """One answer to grade."""

    task: Task
    answer: str
    files: Mapping[str, bytes]
    sandbox: Sandbox
    runtime: Runtime
    grader_model: Model | None
    scope: Scope
    report: EnvironmentReport | None = None

    @property
    def reference(self) -> str:
        return self.task.answer or ""

    @property
    def question(self) -> str:
        return self.task.problem.question

    @property
    def row(self) -> Json:
        return self.task.row


AnswerWithFiles = tuple[str, Mapping[str, bytes]]
Terms = Literal[
    "same", "in_order", "named", "choice", "math", "chart", "hundredth", "within_1", "within_5", "within_10"
]
"""What counts as right, as `rules/settle.jinja` words it for the grader model."""


@dataclass(frozen=True)
class Rule:
    """A built-in grader."""

    grade: Callable[[Submission], Verdict]
    version: int = 1
    """Raise it when verdicts change. `generate` then grades an old run's seeds and traces again."""
    needs_model: bool = False
    terms: Callable[[Task], Terms | None] | None = None
    """On which the grader model settles an unclear answer. None where the answer is code, files or a state."""
    by_state: bool = False
    """It reads the environment's report, and needs no reference answer."""
    in_container: bool = False
    """That report is of the tests in the task's own container."""
    executes: bool = False
    """It runs answers in a sandbox."""
    right: Callable[[Task], AnswerWithFiles | None] = lambda task: (task.answer or "", {})
    """An answer that must pass, or None if the task has none to try."""
    wrong: Callable[[Task], str] | None = None
    """An answer that must fail, if the reference with other numbers in it would not do."""
