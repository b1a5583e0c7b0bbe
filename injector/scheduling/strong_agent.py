"""Telling the user that an agent is too strong for its tasks, so that its errors are scarce and dear."""

from collections.abc import Iterator

from ..outcomes import OWNED_UP, RECOVERED
from .job_results import JobHistory
from .scheduler import Scheduler

MOSTLY = 0.75
FEWEST = {"attempts": 8, "seeds": 4}
"""Fewer show nothing."""


def too_strong(history: JobHistory, scheduler: Scheduler) -> Iterator[str]:
    """A sentence for each source whose agent passes most tasks, and leaves little room for an injected error."""
    for source, own in scheduler.own_failures.items():
        passed, runs = own.seeds[True], own.seeds.total()
        # In a terminal attempt it had no turn in which to catch anything.
        ends = [
            made.outcome
            for job, made in history.attempts.items()
            if job.seed.source == source and not (made.search or made.terminal)
        ]
        caught = sum(outcome in (RECOVERED, OWNED_UP) for outcome in ends)
        read = [each for job, each in history.scoutings.items() if job.seed.source == source and not job.round]
        declined = sum(each.plans == [] and not each.passed_over for each in read)
        signs = []
        if len(ends) >= FEWEST["attempts"] and caught >= MOSTLY * len(ends):
            signs.append(f"it mended or owned up to {caught} of {len(ends)} errors after which it went on")
        if len(read) >= FEWEST["seeds"] and declined >= MOSTLY * len(read):
            signs.append(f"the injector saw no place for an error in {declined} of {len(read)} seeds")
        if signs and passed >= MOSTLY * runs:
            natural = ", or set `natural` to take the failures that it makes by itself" * (not scheduler.goal.natural)
            yield (
                f"{source}: the agent is too strong for these tasks: it passed {passed} of {runs}, and "
                f"{' and '.join(signs)}. Use harder tasks or a weaker `agent` model{natural}."
                f"{'' if ends else ' Another `models.injector` may find more.'}"
            )
