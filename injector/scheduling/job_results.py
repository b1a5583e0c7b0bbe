"""The jobs that were launched and their results, as they lie in the store. All progress is derived from these."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter

from ...core.migrations import StoredFormat, adding
from ...core.records import Record, SharedParts
from ...core.store import Store
from ...seeds.collect import Seed
from ..attempt_record import Attempt
from ..forging.scouting import Scouting
from ..step_facts import SeedFacts
from .jobs import ForkJob, Job, ScoutJob, SeedJob
from .result_keys import ResultKeys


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

    def history(self, known: Iterable[Job] = ()) -> JobHistory:
        """`known` are jobs that are in memory already, and are not to be there twice."""
        history, parts = JobHistory(), SharedParts(known)
        launches = [(launch.number, parts.of(launch.job)) for launch in self.store.all("jobs", Launch)]
        for number, job in sorted(launches, key=itemgetter(0)):
            history.numbers[job], result = number, self.find(job)
            if isinstance(job, SeedJob) and isinstance(result, Seed):
                history.seeds[job] = parts.of(result)
            elif isinstance(job, ScoutJob) and isinstance(result, Scouting):
                history.scoutings[job] = parts.of(result, plans=result.plans and [*map(parts.of, result.plans)])
            elif isinstance(job, ForkJob) and isinstance(result, Attempt):
                seed = history.seeds.get(job.seed)
                history.attempts[job] = parts.of(result, **{"seed": seed} if seed == result.seed else {})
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
