"""The labels that people give to logs. Each is one file, under `labels/<reviewer>/` in the notes beside the logs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from ....core.records import Record, digest
from ....core.step import Step
from ....core.store import Store
from ...schema import Run
from .graded_run import GradedRun, labelled

LABELS = "labels"

T = TypeVar("T")


class RunLabel(Record):
    """What one reviewer said of a run that came with no label."""

    reviewer: str
    run_id: str
    finding: Literal["error", "no_step", "passed"]
    """`error`: it failed at the step `when`. `no_step`: it failed, and no one step of the agent's is to blame."""
    who: str | None = None
    when: int | None = None
    mode: str | None = None
    step_key: str | None = None
    """A hash of that step, so that the label can never come to lie on another."""
    note: Annotated[str, Field(max_length=2000)] = ""

    def fits(self, run: Run) -> bool:
        when = self.when
        return when is None or (0 <= when < len(run.steps) and step_key(run.steps[when]) == self.step_key)


def step_key(step: Step) -> str:
    return digest(step.speaker, step.text, [(call.name, call.arguments) for call in step.tool_calls])


def read_labels(notes: Path) -> dict[str, list[RunLabel]]:
    """By run id."""
    store, found = Store(notes / LABELS), defaultdict(list)
    for folder in sorted(store.root.glob("*/")):
        for label in store.all(folder.name, RunLabel):
            found[label.run_id].append(label)
    return found


def with_labels(found: GradedRun, labels: Iterable[RunLabel]) -> GradedRun:
    """What more than half of its reviewers say holds. They can give a verdict, but cannot fail a run that passed."""
    # A folder that was copied under a second name must not count as a second opinion.
    said = [*{label.reviewer: label for label in labels if label.fits(found.run)}.values()]
    if not said or found.trace or found.verdict == "passed":
        return found
    names = ", ".join(sorted(label.reviewer for label in said))
    verdict = _majority(["passed" if label.finding == "passed" else "failed" for label in said])
    if verdict == "passed" and found.verdict == "failed":
        return found._replace(verdict="unknown", reason=f"{found.reason}, but it passed by the review of {names}")
    if verdict and found.verdict == "unknown":
        found = found._replace(verdict=verdict, reason=f"by the review of {names}")
    if (when := _majority([label.when for label in said])) is None:
        return found
    agreed = [label for label in said if label.when == when]
    trace = labelled(found.run, when, _majority([label.mode for label in agreed]))
    return found._replace(run=trace, labelled_by=tuple(sorted(label.reviewer for label in agreed)))


def _majority(answers: Sequence[T]) -> T | None:
    [(answer, count)] = Counter(answers).most_common(1)
    return answer if 2 * count > len(answers) else None
