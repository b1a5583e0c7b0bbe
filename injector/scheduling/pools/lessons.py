"""What a source's results so far can teach the injector when it scouts the next seed."""

import bisect

from ...outcomes import KEPT, NOT_AT_FAULT, OWNED_UP, RECOVERED, STAGED
from ..jobs import AttemptJob, Plan, SearchJob, SeedJob

EXAMPLES = 3
"""Of each sort."""
_OF_THE_PLAN = {KEPT, RECOVERED, OWNED_UP, STAGED, NOT_AT_FAULT}
"""Other outcomes say more of the set-up or the task."""


class Lessons:
    """Its latest ended plans and natural traces, by launch number, so that the order of results has no part."""

    def __init__(self) -> None:
        self._plans: dict[bool, list[tuple[int, AttemptJob, str]]] = {True: [], False: []}
        self._natural: list[tuple[int, SearchJob]] = []

    def add_plan(self, number: int, job: AttemptJob, outcome: str) -> None:
        if job.plan and outcome in _OF_THE_PLAN:
            bisect.insort(self._plans[outcome == KEPT], (number, job, outcome), key=lambda each: each[0])
            del self._plans[outcome == KEPT][:-EXAMPLES]

    def add_natural(self, number: int, job: SearchJob) -> None:
        bisect.insort(self._natural, (number, job), key=lambda each: each[0])
        del self._natural[:-EXAMPLES]

    def plans(self, but_for: SeedJob) -> tuple[tuple[Plan, str], ...]:
        latest = (each for ended in self._plans.values() for each in ended)
        return tuple((job.plan, outcome) for _, job, outcome in latest if job.plan and job.seed != but_for)

    def natural(self) -> tuple[SearchJob, ...]:
        return tuple(job for _, job in self._natural)
