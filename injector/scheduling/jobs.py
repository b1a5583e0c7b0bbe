"""The three kinds of job. A job says only what to try, so it outlives a change of model, prompt or grader."""

from ...core.records import Record, digest
from ...models.model import Scope

NATURAL = "(natural)"
"""Stands for a mode where traces are counted, since a natural trace's own is not ours to choose."""


class _Job(Record):
    @property
    def id(self) -> str:
        return digest(self)

    @property
    def scope(self) -> Scope:
        return Scope(account=self.id, key=self.id)


class SeedJob(_Job):
    """Run the agent on one task, to get a seed."""

    source: str
    task_id: str
    decoy: "AttemptJob | None" = None
    """Admit the run that recovered from this attempt, in place of a fresh one."""


class AttemptJob(_Job):
    """Inject one mode at one step of a seed. `sample` counts the tries at that site."""

    seed: SeedJob
    step: int
    mode: str
    sample: int = 0


class SearchJob(_Job):
    """Search a run that failed by itself for its decisive step. By default, that is the run of `seed`."""

    seed: SeedJob
    sample: int = 0
    """From 1: run the task once more, and search that run if it fails."""
    control_of: "AttemptJob | SearchJob | None" = None
    """Search the control that failed in this job."""
    may_be_terminal: bool
    """False if terminal traces were at their cap, so that an error in the last step is not worth proving."""

    @property
    def mode(self) -> str:
        return NATURAL


ForkJob = AttemptJob | SearchJob
"""The jobs that end in an attempt."""
Job = SeedJob | AttemptJob | SearchJob
SeedJob.model_rebuild()
