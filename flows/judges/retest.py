"""`audit --retest`: fresh rollouts and controls on a sample of the published traces, paying for no call twice."""

from functools import partial
from pathlib import Path

from ...agents.episode import Episode, StoredEpisode
from ...agents.steps import steps_of
from ...audit.judging.plausibility_results import store_in
from ...audit.judging.runner import JudgeRunner
from ...audit.retesting.retest_results import Retest, retest_of
from ...audit.retesting.retest_sample import FreshRun, PlannedRun, RetestSample
from ...core.errors import Halt, InputError
from ...core.progress import progress_log
from ...injector.attempt_record import Attempt
from ...injector.checks.format_failures import for_mode
from ...injector.evidence import EvidenceChain
from ...injector.fork_point import ForkPoint, InjectionPoint
from ...injector.step_contents import all_text
from ...models.spend.ledger import Ledger
from ...seeds.source_runner import SourceRunner, load_episode
from ...seeds.task import Task
from ...shards.corpus import Corpus
from .saved_sources import SavedSources


class RetestRunner:
    """Making one checks all that can be checked without a call, and writes nothing."""

    def __init__(self, corpus: Corpus, notes: Path, size: int, *, budget_usd: float | None, trust: bool) -> None:
        """The budget is for all retests into `notes` together. Unless it is trusted, the dataset stays in Docker."""
        if (dataset := corpus.dataset) is None or not dataset.store.root.is_dir():
            raise InputError(
                f"--retest runs the agent again, which takes a run's store, and {corpus.root} has none. "
                "Name a recipe's `out`, or its export as `--format parquet`."
            )
        self._sample, self._notes, self._size = RetestSample(dataset, notes), notes, size
        if not self._sample.ids:
            raise InputError(f"{corpus.root} has no traces to retest. Generate some first.")
        self._runner = JudgeRunner(self._sample.store, budget_usd)
        self._budget = self._runner.budget
        self._sources = SavedSources(dataset, self._sample.store, self._budget, trust=trust)
        # In the sample's order, so that a budget goes on finishing the first traces, and not on starting all.
        self._jobs = {}
        for attempt, runs in self._sample.first(size):
            if owed := [run for run in runs if not self._sample.find(run)]:
                fork = attempt, self._sources.runner(attempt), self._sources.task(attempt.seed)
                self._jobs |= {run.key: partial(self._play, *fork, run) for run in owed}

    def budget_left(self) -> float | None:
        """For a judge that shares the budget."""
        return _less(self._budget.limit, self._budget.ledger)

    def run(self, concurrency: int, *, with_judge: bool = False) -> tuple[Retest, BaseException | None]:
        """Returns what there is, and what ended the work early. `with_judge`, what that has spent counts too."""
        runner = self._runner
        if with_judge:
            self._budget.limit = _less(self._budget.limit, Ledger(store_in(self._notes).root))
        if self._jobs:
            with runner.locked(self._notes):
                progress_log.info("Preparing the sandbox and the models for the retest")
                self._sources.prepare()
                runner.run(self._jobs, concurrency, verb="Retest: ran")
        stopped = runner.stopped
        if not stopped and (error := next(iter(runner.unavailable.values()), None)):
            stopped = Halt(f"{error} {len(runner.unavailable)} run(s) of the retest did not end. Run again to resume.")
        return retest_of(self._sample, self._size), stopped

    def _play(self, attempt: Attempt, runner: SourceRunner, task: Task, run: PlannedRun) -> None:
        """Every run is made, also after one that speaks against the label, or the plain rates would be skewed."""
        dataset, seed, t = self._sample.dataset, attempt.seed, attempt.step or 0
        before = passed = load_episode(dataset.store, seed.episode or "")
        # A fork reads its seed from its runner's store, which here is the retest's own.
        runner.store.put("episodes", seed.episode or "", StoredEpisode.pack(passed, runner.store))
        point = ForkPoint(runner, task, seed, t)
        if run.branch == "control":
            played = runner.play(task, point.tape(), run.scope)
        else:
            before = load_episode(dataset.store, attempt.rollout or "")
            played = runner.play(task, point.tape(before.calls[point.at].reply), run.scope)
            if attempt.origin == "injected":
                mode = dataset.index.taxonomy.find(attempt.mode or "")
                played = for_mode(InjectionPoint(runner, task, seed, t, mode), played, run.scope)

        def words(episode: Episode) -> list[str]:
            return [*map(all_text, steps_of(episode, runner.system))]

        repeated = EvidenceChain(point, run.scope).goes_on(played.episode) and words(played.episode) == words(before)
        why_void = played.why_void if played.result == "void" else ""
        self._sample.put(run, FreshRun(result=played.result, why_void=why_void, repeated=repeated))


def _less(budget: float | None, ledger: Ledger) -> float | None:
    """A call that a kill left open counts at its worst."""
    spent = ledger.refresh().total.known_dollars + sum(each.worst for each in ledger.open.values())
    return None if budget is None else max(budget - spent, 0)
