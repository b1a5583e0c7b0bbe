"""The steps of natural traces, as examples for the injector of how this agent errs."""

from collections.abc import Iterable

from ...agents.step_text import REPLY, step_text
from ...agents.steps import steps_of
from ...seeds.source_runner import SourceRunner
from ..forging.scouting import OwnError
from ..scheduling.job_results import JobResults
from ..scheduling.jobs import SearchJob

EXAMPLE_CHARACTERS = 1200


def own_errors(results: JobResults, jobs: Iterable[SearchJob], runner: SourceRunner) -> list[OwnError]:
    """Without the checker's words, which may quote a hidden test."""
    found = []
    for made in (results.find_attempt(job) for job in jobs if results.keys.of(job)):
        if made and made.rollout and made.seed.episode and made.step is not None:
            steps = (steps_of(runner.episode(key), runner.system) for key in (made.rollout, made.seed.episode))
            bad, good = (step_text(each[made.step], REPLY, EXAMPLE_CHARACTERS) for each in steps)
            found.append(OwnError(made.mode, bad, good))
    return found
