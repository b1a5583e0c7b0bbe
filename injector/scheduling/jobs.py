"""The four kinds of job. A job says only what to try, so it outlives a change of model, prompt or grader."""

import sys
from typing import Annotated, Any, TypeVar
from weakref import WeakValueDictionary

from pydantic import AfterValidator, Field

from ...core.records import Record, digest, field_names
from ...models.model import Scope

NATURAL = "(natural)"
"""Stands for a mode where traces are counted, since a natural trace's own is not ours to choose."""

R = TypeVar("R", bound=Record)

_IN_USE: WeakValueDictionary[int, Any] = WeakValueDictionary()


def shared(part: R) -> R:
    """An equal one that is in memory already, if there is one. A seed or a plan recurs in many stored jobs."""
    found = _IN_USE.setdefault(hash(part), part)
    return found if found == part else part


Shared = Annotated[R, AfterValidator(shared)]
SharedText = Annotated[str, AfterValidator(sys.intern)]


class _Small(Record):
    """A run holds tens of thousands of these."""

    def model_post_init(self, context: Any, /) -> None:
        object.__setattr__(self, "__pydantic_fields_set__", field_names(type(self)))


class _Job(_Small):
    @property
    def id(self) -> str:
        return digest(self)

    @property
    def scope(self) -> Scope:
        return Scope(account=self.id, key=self.id)


class SeedJob(_Job):
    """Run the agent on one task, to get a seed."""

    source: SharedText
    task_id: str
    decoy: "AttemptJob | None" = None
    """Admit the run that recovered from this attempt, in place of a fresh one."""


class Plan(_Small):
    """An error that the injector proposed when it scouted a seed."""

    step: int
    mode: SharedText
    error: str
    wrong_answer: str
    made_for: SharedText
    """As in `ScoutJob`."""


class AttemptJob(_Job):
    """Inject one mode at one step of a seed. `sample` counts the tries at that site."""

    seed: Shared[SeedJob]
    step: int
    mode: SharedText
    sample: int = 0
    plan: Shared[Plan] | None = Field(default=None, exclude_if=lambda plan: plan is None)
    """None if its seed was not scouted. It is then left out, so that the jobs of format 1 keep their ids."""


class SearchJob(_Job):
    """Search a run that failed by itself for its decisive step. By default, that is the run of `seed`."""

    seed: Shared[SeedJob]
    sample: int = 0
    """From 1: run the task once more, and search that run if it fails."""
    control_of: "AttemptJob | SearchJob | None" = None
    """Search the control that failed in this job."""
    may_be_terminal: bool
    """False if terminal traces were at their cap, so that an error in the last step is not worth proving."""

    @property
    def mode(self) -> str:
        return NATURAL


class WantedMode(_Small):
    """The steps of a seed at which one mode is wanted."""

    mode: SharedText
    steps: tuple[int, ...]
    needed: tuple[int, ...]
    """Those of them in the positions that have the fewest traces. None if the mode has its share."""


class ScoutJob(_Job):
    """Have the injector read a seed and propose plans. It holds what was known at launch, so a rerun asks the same."""

    seed: Shared[SeedJob]
    made_for: SharedText
    """A hash of the seed's episode and of the injector. With another of either, the job and its plans count no more."""
    round: int
    wanted: tuple[Shared[WantedMode], ...]
    tried: tuple[tuple[Shared[Plan], SharedText | None], ...]
    """The earlier plans for this seed, each with its outcome if it has one."""
    elsewhere: tuple[tuple[Shared[Plan], SharedText], ...]
    """The latest that have ended on other seeds of this source: a few that were kept, and a few that were not."""
    natural: tuple[Shared[SearchJob], ...]
    """Searches that gave natural traces of this source."""

    @property
    def scope(self) -> Scope:
        """Its seed pays, so that every call belongs to a row of `seeds/` or `attempts/`."""
        return Scope(account=self.seed.id, key=self.id)


ForkJob = AttemptJob | SearchJob
"""The jobs that end in an attempt."""
Job = SeedJob | AttemptJob | SearchJob | ScoutJob
SeedJob.model_rebuild()
