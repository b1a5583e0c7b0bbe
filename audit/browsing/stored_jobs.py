"""What a run's store knows and its tables do not: failed seeds, scoutings, and attempts since it last published."""

from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress

from ...core.store import DamagedFile
from ...injector.attempt_record import Attempt
from ...injector.forging.scouting import Scouting
from ...injector.scheduling.job_results import JobResults, Launch
from ...injector.scheduling.jobs import ForkJob, Job, ScoutJob, SeedJob
from ...injector.scheduling.run_plan import RunPlan
from ...models.settings import ModelSettings
from ...models.spend.ledger import Ledger
from ...seeds.collect import Seed
from ...seeds.task import Task
from ...shards.dataset import Dataset
from .listed_row import ListedRow, RowKind, gist_of

DECOY = "decoy"
"""The outcome of a seed that was made of an attempt from which the agent recovered. No task was run for it."""


class StoredJobs:
    """The results under the recipe that ran last. It only reads, so a run may be going on."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.store = dataset, dataset.store
        self.plan = RunPlan.load(self.store)
        self.results = JobResults(self.store, self.plan.keys)
        self.ledger = Ledger(self.store.root)
        self.unfinished: dict[str, Job] = {}
        began, published = moments(dataset)
        self.is_ahead = began > published and not dataset.is_copy
        """It may hold more than the tables. Each `generate` saves its plan first, and publishes last."""
        self._listed_ids = {own: listed for listed, own in dataset.own_ids.items()}
        self._seen: set[str] = set()
        self._jobs: dict[str, str] = {}
        """By the id of a seed or an attempt that was read here."""
        self._scouts: defaultdict[str, list[str]] = defaultdict(list)
        """The scoutings' jobs, by that of their seed."""

    def new_rows(self, published_jobs: Container[str | None]) -> Iterator[tuple[RowKind, ListedRow]]:
        """Those of the jobs that have ended since the last call. The tables have the attempts of `published_jobs`."""
        if self.is_ahead:
            self.ledger.refresh()
        for name in self.store.keys("jobs"):
            if name in self._seen or (name in published_jobs and not self.is_ahead):
                continue
            self._seen.add(name)
            with suppress(DamagedFile):  # `generate` does such a job again.
                if self.plan.keys.of(job := self._job(name)):
                    self.unfinished[name] = job
        for name, job in list(self.unfinished.items()):
            with suppress(DamagedFile):
                if result := self.results.find(job):
                    del self.unfinished[name]
                    yield from self._rows(name, job, result)

    def seed(self, row: ListedRow) -> Seed | None:
        found = self._result(self._jobs.get(row.id))
        return found if isinstance(found, Seed) and self._listed(found.id) == row.id else None

    def attempt(self, row: ListedRow) -> Attempt | None:
        found = self._result(self._jobs.get(row.id) or row.job)
        return found if isinstance(found, Attempt) and self._listed(found.id) == row.id else None

    def earlier_attempt(self, start: str) -> tuple[ListedRow, Attempt] | None:
        """One that another recipe made. It has no row, so all of the store's attempts are read."""
        for key in self.store.keys("attempts"):
            with suppress(DamagedFile):
                if (made := self.store.require("attempts", key, Attempt)).id.startswith(start):
                    return self._attempt_row("", made.seed.source, made), made
        return None

    def scoutings(self, seed_id: str) -> list[tuple[str, Scouting]]:
        """Each with its job's id, in the order of their rounds."""
        jobs = [job for job in map(self._job, self._scouts[self._jobs.get(seed_id, "")]) if isinstance(job, ScoutJob)]
        return [(job.id, self.results.scouting(job)) for job in sorted(jobs, key=lambda job: job.round)]

    def _listed(self, own_id: str) -> str:
        """Two runs of a release may give one id to different rows. A seed that failed is in none of its tables."""
        return self._listed_ids.get(own_id, f"{own_id}-{self.dataset.out.name}") if self.dataset.is_part else own_id

    def _job(self, name: str) -> Job:
        return self.store.require("jobs", name, Launch).job

    def _result(self, name: str | None) -> Seed | Scouting | Attempt | None:
        launch = self.store.get("jobs", name, Launch) if name else None
        return launch and self.results.find(launch.job)

    def _rows(self, name: str, job: Job, result: Seed | Scouting | Attempt) -> Iterator[tuple[RowKind, ListedRow]]:
        if isinstance(job, ScoutJob):
            self._scouts[job.seed.id].append(name)
        elif isinstance(job, SeedJob) and isinstance(result, Seed):
            self._jobs[self._listed(result.id)] = name
            yield "seeds", self._seed_row(name, job, result)
        elif isinstance(job, ForkJob) and isinstance(result, Attempt):
            self._jobs[self._listed(result.id)] = name
            yield "attempts", self._attempt_row(name, job.seed.source, result)

    def _seed_row(self, name: str, job: SeedJob, seed: Seed) -> ListedRow:
        return ListedRow(
            id=self._listed(seed.id),
            source=job.source,
            task_id=seed.task_id,
            outcome=DECOY if job.decoy else seed.outcome,
            gist=gist_of(self.store.require("tasks", seed.task, Task).problem.question),
            detail=gist_of(seed.detail),
            model=self._model(seed),
            steps=self.results.facts(job).length if seed.admitted else None,
            seed_id=self._listed(seed.id),
            job=name,
        )

    def _attempt_row(self, name: str, source: str, made: Attempt) -> ListedRow:
        paid = self.ledger.accounts.get(name)
        return ListedRow(
            id=self._listed(made.id),
            source=source,
            task_id=made.seed.task_id,
            outcome=made.outcome,
            gist=gist_of(made.job.plan.error if made.job and made.job.plan else None),
            detail=gist_of(made.detail),
            model=self._model(made.seed),
            origin=made.origin,
            mode=made.mode,
            step=made.step,
            calls=paid and paid.calls,
            dollars=paid and paid.dollars,
            seed_id=self._listed(made.seed.id),
            job=name,
        )

    def _model(self, seed: Seed) -> str | None:
        """An earlier version's seed does not name it, where speakers have models of their own."""
        agent = self.plan.agent_of(seed.source)
        return seed.agent_model or (ModelSettings.model_construct(**agent).label if agent else None)


def moments(dataset: Dataset) -> tuple[float, float]:
    """When the plan was last saved, and when the manifest was. 0 for one that is not there."""
    files = dataset.out.glob("store/campaign/*/*.json"), dataset.out.glob("manifest.json")
    began, published = (max((path.stat().st_mtime for path in found), default=0) for found in files)
    return began, published
