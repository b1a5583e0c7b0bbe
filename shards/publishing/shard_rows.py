"""The rows of data/, seeds/ and attempts/, from the store."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from ...agents.episode import Episode
from ...agents.system import System
from ...core.errors import InputError, log
from ...core.store import DamagedFile
from ...injector.attempt_record import Attempt
from ...injector.scheduling.job_results import JobHistory
from ...injector.scheduling.jobs import AttemptJob, ForkJob, Job, SeedJob
from ...injector.scheduling.run_plan import RunPlan
from ...models.spend.ledger import Usage
from ...seeds.collect import Seed
from ...seeds.recent_blobs import RecentBlobs
from ...seeds.source_runner import SourceRunner, load_episode
from ...seeds.task import Task
from ..dataset import Dataset
from ..parquet_files import from_plain, write_shards
from ..rows import attempt_row, run_row, split_of, trace_row
from ..schema import AttemptRow, SeedRow, Trace
from ..stored_runs import stored_task


class Tables:
    """Writes the shards of one publication. A row of an earlier recipe is built from what was stored with it."""

    def __init__(
        self,
        dataset: Dataset,
        plan: RunPlan,
        history: JobHistory,
        runners: Mapping[str, SourceRunner],
        tasks: Mapping[str, Mapping[str, Task]],
    ) -> None:
        self._dataset, self._plan, self._history = dataset, plan, history
        self._tasks, self._blobs = tasks, RecentBlobs(dataset.store)
        self._systems = {runner.system.key: runner.system for runner in runners.values()}
        self._splits: dict[str, str] = {}

    def write_traces(
        self, folder: Path, attempts: Iterable[Attempt], on_lost: Callable[[str, DamagedFile], None]
    ) -> dict[str, str]:
        """Returns the split of each trace that was written, by id."""
        splits: dict[str, str] = {}

        def rows(split: str, attempts: list[Attempt]) -> Iterator[Trace]:
            for attempt in attempts:
                try:
                    trace, splits[attempt.id] = self._trace(attempt), split
                    yield trace
                except DamagedFile as error:
                    on_lost(attempt.id, error)

        by_split: defaultdict[str, list[Attempt]] = defaultdict(list)
        # By id, which is a hash: a row's place says nothing of how it was made.
        for attempt in sorted(attempts, key=lambda attempt: attempt.id):
            try:
                by_split[self._split(attempt.seed)].append(attempt)
            except DamagedFile as error:
                on_lost(attempt.id, error)
        for split, group in by_split.items():
            write_shards(folder, split, Trace, rows(split, group))
        return splits

    def write_seeds(self, folder: Path, published: Iterable[Attempt]) -> None:
        """The admitted seeds, and the passing run of each trace. A natural trace's is one of its search's reruns."""
        seeds: dict[str, tuple[Job, Seed]] = {
            made.seed.id: (made.search.job if made.search else self._job_of(made).seed, made.seed) for made in published
        }
        seeds |= {seed.id: (job, seed) for job, seed in self._history.seeds.items() if seed.admitted}
        by_split: defaultdict[str, list[tuple[Job, Seed]]] = defaultdict(list)
        for _, (job, seed) in sorted(seeds.items()):
            by_split[self._split(seed)].append((job, seed))
        for split, group in by_split.items():
            write_shards(folder, split, SeedRow, filter(None, (self._seed(*pair) for pair in group)))

    def write_attempts(
        self, folder: Path, earlier: Iterable[Attempt], published: Mapping[str, str], accounts: Mapping[str, Usage]
    ) -> None:
        history = self._history.attempts
        known = {attempt.id for attempt in history.values()}
        pairs = [*history.items(), *((self._job_of(old), old) for old in earlier if old.id not in known)]
        rows = (attempt_row(made, job.id, accounts[job.id], published=made.id in published) for job, made in pairs)
        write_shards(folder, "train", AttemptRow, rows)

    def _trace(self, attempt: Attempt) -> Trace:
        seed, dataset = attempt.seed, self._dataset
        try:
            passed, failed = self._episode(seed.episode), self._episode(attempt.rollout)
            return trace_row(attempt, self._task(seed), self._system(seed), passed, failed)
        except DamagedFile as error:
            rows = (
                (row for _, row in dataset.whole_rows() if row["id"] == attempt.id) if dataset.has_traces else iter(())
            )
            if (row := next(rows, None)) is None:
                raise
            log.warning(f"{error} Trace {attempt.id} stays as it was published, and cannot be verified without it.")
            trace = from_plain(Trace, row)
            return trace.model_copy(update={"shareable": trace.shareable and seed.shareable})

    def _seed(self, job: Job, seed: Seed) -> SeedRow | None:
        try:
            episode = self._episode(seed.episode)
            run = run_row(seed, self._task(seed), self._system(seed), episode)
        except DamagedFile as error:
            log.warning(f"{error} Without it, seeds/ lacks the seed {seed.id}.")
            return None
        own = seed.model_dump(include={"source", "agent_model", "decoy_steps", "warmstart_version"})
        return SeedRow(**dict(run), **own, job=job.id)

    def _episode(self, key: str | None) -> Episode:
        return load_episode(self._dataset.store, key or "", self._blobs)

    def _split(self, seed: Seed) -> str:
        """By today's `splits` for every row, so that no task lies in two."""
        if seed.task not in self._splits:
            self._splits[seed.task] = split_of(self._task(seed), self._plan.recipe["splits"], self._plan.goal.seed)
        return self._splits[seed.task]

    def _task(self, seed: Seed) -> Task:
        """Today's, if it is the same, since that needs no file of the store."""
        task = self._tasks.get(seed.source, {}).get(seed.task_id)
        return task if task and task.key == seed.task else stored_task(self._dataset.store, seed.task)

    def _system(self, seed: Seed) -> System:
        if seed.system_key not in self._systems:
            try:
                self._systems[seed.system_key] = self._dataset.system(seed)
            except InputError as error:
                raise DamagedFile(str(error)) from None
        return self._systems[seed.system_key]

    def _job_of(self, old: Attempt) -> ForkJob:
        if old.search:
            return old.search.job
        if old.job:
            return old.job
        seed = old.seed
        assert old.step is not None and old.mode
        job = SeedJob(source=seed.source, task_id=seed.task_id)
        if seed.decoy_steps:
            job = self._decoy_jobs.get((job, old.step, old.mode, old.sample, seed.decoy_steps[0]), job)
        return AttemptJob(seed=job, step=old.step, mode=old.mode, sample=old.sample)

    @cached_property
    def _decoy_jobs(self) -> dict[tuple, SeedJob]:
        return {
            (job.seed.decoy.seed, job.step, job.mode, job.sample, job.seed.decoy.step): job.seed
            for job in self._history.numbers
            if isinstance(job, AttemptJob) and job.seed.decoy
        }
