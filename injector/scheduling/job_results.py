"""The jobs that were launched and their results, as they lie in the store. All progress is derived from these."""

from dataclasses import dataclass, field

from pydantic import Field

from ...core.migrations import StoredFormat, adding
from ...core.records import Record, digest
from ...core.store import Store
from ...seeds.collect import Seed
from ..attempt_record import Attempt
from ..forging.scouting import Scouting
from ..step_facts import SeedFacts
from .jobs import AttemptJob, ForkJob, Job, ScoutJob, SearchJob, SeedJob


class ResultKeys(Record):
    """The inputs that are in force. A result that was made from others is not found, and so never mixed in."""

    sources: dict[str, str]
    tasks: dict[str, dict[str, str]]
    """By source, then by task id."""
    modes: dict[str, str]
    search: str = ""
    scout: str = ""
    """Empty if seeds are not scouted."""
    agent_models: dict[str, str] = Field(default_factory=dict)
    """By source. Its key holds its models, so this is also true of a result that was stored without its model."""

    def made_for(self, seed: Seed) -> str:
        """What a scouting of this seed must have been made for, to count. Empty if it is not scouted."""
        # A run of 0.1.0 that had ended would otherwise start paying again.
        return digest(seed.id, self.scout) if self.scout and seed.warmstart_version else ""

    def of(self, job: Job) -> str | None:
        """None if the job's source, task or mode is no longer in the recipe."""
        if isinstance(job, ScoutJob):
            return self.of(job.seed) and job.id  # A changed grader leaves its plans as good as they were.
        if isinstance(job, SearchJob):
            origin = self.of(job.control_of or job.seed)
            return origin and digest(origin, self.search, job.id)
        if isinstance(job, AttemptJob):
            seed = self.of(job.seed)
            return digest(seed, self.modes[job.mode], job.id) if seed and job.mode in self.modes else None
        task = self.tasks.get(job.source, {}).get(job.task_id)
        origin = self.of(job.decoy) if job.decoy else "fresh"
        return digest(self.sources[job.source], task, origin, job.id) if task and origin else None


class Launch(Record):
    """A job that was started, with its place in the order of starts and why it was chosen."""

    # From format 2 on, the job may be a search, and from 3 on a scouting.
    stored_format = StoredFormat(adding(), adding(rollouts=1))

    number: int
    job: Job
    reason: str
    rollouts: int
    """The fewest that it needs, by how often the agent had failed by itself until then."""


@dataclass
class JobHistory:
    """The jobs that were launched and their results, in the order of launch."""

    numbers: dict[Job, int] = field(default_factory=dict)
    seeds: dict[SeedJob, Seed] = field(default_factory=dict)
    attempts: dict[ForkJob, Attempt] = field(default_factory=dict)
    scoutings: dict[ScoutJob, Scouting] = field(default_factory=dict)
    unfinished: list[Job] = field(default_factory=list)


@dataclass(frozen=True)
class JobResults:
    """Reads and writes the results of jobs, under the keys of one recipe. The folder `sites` holds seeds' facts."""

    store: Store
    keys: ResultKeys

    def launch(self, job: Job, number: int, reason: str, rollouts: int = 1) -> None:
        """A job that is launched again keeps its first reason."""
        if self.store.get("jobs", job.id, Launch) is None:
            self.store.put("jobs", job.id, Launch(number=number, job=job, reason=reason, rollouts=rollouts))

    def launch_of(self, job: Job) -> Launch:
        return self.store.require("jobs", job.id, Launch)

    def put_seed(self, job: SeedJob, seed: Seed, facts: SeedFacts | None = None) -> None:
        """Without `facts`, the stored ones stay."""
        if facts:
            self.store.put("sites", self._key(job), facts)
        self.store.put("seeds", self._key(job), seed)

    def put_attempt(self, job: ForkJob, attempt: Attempt) -> None:
        self.store.put("attempts", self._key(job), attempt)

    def seed(self, job: SeedJob) -> Seed:
        return self.store.require("seeds", self._key(job), Seed)

    def facts(self, job: SeedJob) -> SeedFacts:
        return self.store.require("sites", self._key(job), SeedFacts)

    def put_scouting(self, job: ScoutJob, scouting: Scouting) -> None:
        self.store.put("plans", self._key(job), scouting)

    def scouting(self, job: ScoutJob) -> Scouting:
        return self.store.require("plans", self._key(job), Scouting)

    def attempt(self, job: ForkJob) -> Attempt:
        return self.store.require("attempts", self._key(job), Attempt)

    def find_attempt(self, job: ForkJob) -> Attempt | None:
        return self.store.get("attempts", self._key(job), Attempt)

    def find(self, job: Job) -> Seed | Scouting | Attempt | None:
        """Its result, if it has one under this recipe."""
        if (key := self.keys.of(job)) is None:
            return None
        if isinstance(job, ScoutJob):
            return self.store.get("plans", key, Scouting)
        if isinstance(job, SeedJob):
            return (seed := self.store.get("seeds", key, Seed)) and self._with_model(seed)
        if (attempt := self.store.get("attempts", key, Attempt)) is None:
            return None
        named = self._with_model(attempt.seed)
        return attempt if named is attempt.seed else attempt.model_copy(update={"seed": named})

    def history(self) -> JobHistory:
        history = JobHistory()
        for launch in sorted(self.store.all("jobs", Launch), key=lambda launch: launch.number):
            job, result = launch.job, self.find(launch.job)
            history.numbers[job] = launch.number
            if isinstance(job, SeedJob) and isinstance(result, Seed):
                history.seeds[job] = result
            elif isinstance(job, ScoutJob) and isinstance(result, Scouting):
                history.scoutings[job] = result
            elif isinstance(job, ForkJob) and isinstance(result, Attempt):
                history.attempts[job] = result
            elif self.keys.of(job):
                history.unfinished.append(job)
        return history

    def _with_model(self, seed: Seed) -> Seed:
        if seed.agent_model:
            return seed
        return seed.model_copy(update={"agent_model": self.keys.agent_models.get(seed.source)})

    def _key(self, job: Job) -> str:
        key = self.keys.of(job)
        assert key
        return key
