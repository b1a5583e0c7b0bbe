"""The key under which the result of each job lies."""

from pydantic import Field

from ...core.records import Record, digest
from ...seeds.collect import Seed
from ...seeds.task_ids import StoredKeys
from .jobs import AttemptJob, Job, ScoutJob, SearchJob


class ResultKeys(Record):
    """The inputs that are in force. A result that was made from others is not found, and so never mixed in."""

    sources: dict[str, str]
    tasks: dict[str, StoredKeys]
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
