"""Which traces a retest takes, which runs each gets, and what is stored of those."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from ...agents.steps import step_calls
from ...agents.tape import Tape
from ...core.records import Record, digest
from ...core.store import Store
from ...injector.attempt_record import Attempt
from ...injector.method import EvidenceSettings
from ...models.model import Scope
from ...seeds.source_runner import load_episode
from ...shards.dataset import Dataset

Branch = Literal["rollout", "control"]

_FOLDER = "retest"
"""Under the audit's notes. It has a journal and a ledger of its own, so the recipe's stay as they are."""
_RUNS = "runs"


class FreshRun(Record):
    """How one rollout or control of a retest ended."""

    result: Literal["pass", "fail", "void"]
    why_void: str = ""
    repeated: bool = False
    """A model spoke in it, and said word for word what it had said in the published run or in the seed."""


class PlannedRun(NamedTuple):
    """One rollout or control that a sampled trace gets."""

    branch: Branch
    scope: Scope
    """No run of `generate` has it."""
    key: str
    """Of its result."""


class DrawnTrace(NamedTuple):
    """A published trace, and the runs that test its label."""

    attempt: Attempt
    runs: list[PlannedRun]


class RetestSample:
    """A dataset's traces in one fixed random order. A sample is its start, so a larger one extends a smaller."""

    def __init__(self, dataset: Dataset, notes: Path) -> None:
        self.dataset, self.store = dataset, retest_store(notes)
        self.evidence = EvidenceSettings.model_validate(dataset.manifest.recipe["evidence"])
        self.ids = sorted(dataset.index.attempts, key=lambda trace_id: digest("retest order", trace_id))

    def first(self, size: int | None) -> Iterator[DrawnTrace]:
        return map(self._sampled, islice(self.ids, size))

    def find(self, run: PlannedRun) -> FreshRun | None:
        return self.store.get(_RUNS, run.key, FreshRun)

    def put(self, run: PlannedRun, ended: FreshRun) -> None:
        self.store.put(_RUNS, run.key, ended)

    def _sampled(self, trace_id: str) -> DrawnTrace:
        attempt, recipe = self.dataset.attempt(trace_id), self.dataset.manifest.recipe
        account, runs = digest("retest", trace_id), []
        # When one of these changes, the run is made again, and the journal answers all that it asked before.
        shaped_by = recipe["limits"], recipe["models"]["grader"], attempt.seed.grader_key, attempt.seed.grader_version
        for branch, count in self._counts(attempt).items():
            scopes = (Scope(account, digest(account, branch, repeat), branch) for repeat in range(count))
            runs += [PlannedRun(branch, scope, digest(scope.key, shaped_by)) for scope in scopes]
        return DrawnTrace(attempt, runs)

    def _counts(self, attempt: Attempt) -> dict[Branch, int]:
        """What the recipe asks of a new trace of its kind."""
        if attempt.is_all_replay:
            has_controls = attempt.origin == "natural" and self._good_step_goes_on(attempt)
            return {"rollout": 1, "control": self.evidence.controls * has_controls}
        return {"rollout": self.evidence.rollouts, "control": self.evidence.controls_for(attempt.seed)}

    def _good_step_goes_on(self, attempt: Attempt) -> bool:
        passed, system = load_episode(self.dataset.store, attempt.seed.episode or ""), self.dataset.system(attempt.seed)
        replayed = Tape.cut(passed, step_calls(passed, system)[attempt.step or 0]).calls
        return any(call.key.speaker in system.card.speakers for call in passed.calls[len(replayed) :])


def retest_store(notes: Path) -> Store:
    return Store(notes / _FOLDER)
