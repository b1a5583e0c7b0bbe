"""Grading a run's stored seeds and traces again, after a change of grader or of reference answer. No agent is run.

It comes before any job, so a trace that has lost its label is marked however soon the run then ends.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ...agents.episode import StoredEpisode
from ...core.errors import Unavailable, WarmstartError
from ...core.progress import progress_log
from ...core.store import DamagedFile
from ...injector.attempt_record import Attempt
from ...injector.checks.format_failures import for_mode
from ...injector.fork_point import InjectionPoint
from ...injector.locating.natural_attempt import resume_natural
from ...injector.method import EvidenceSettings
from ...injector.outcomes import KEPT, REGRADED
from ...injector.resume_attempt import resume_attempt, why_no_failure
from ...injector.scheduling.job_results import JobHistory
from ...injector.scheduling.jobs import AttemptJob, ForkJob, SearchJob, SeedJob
from ...models.job_log import collecting, extend_log
from ...seeds.collect import FAILED, Seed
from ...seeds.task import Task
from ..do_job import do_job, injection_point
from ..setup.loaded_recipe import LoadedRecipe
from .earlier_attempts import once_kept
from .retry_unclear import can_now_be_settled


def regrade(loaded: LoadedRecipe, history: JobHistory) -> tuple[bool, WarmstartError | None]:
    """Returns whether there was anything to grade, and what kept some of it from being graded, such as the budget.

    It is safe to interrupt, since each result names its grader.
    """

    def is_outdated(job: SeedJob, seed: Seed) -> bool:
        return seed.grader_version != loaded.runners[job.source].benchmark.grader.version

    seeds = [partial(_regrade_seed, loaded, job, seed) for job, seed in history.seeds.items() if is_outdated(job, seed)]
    traces, crashes = [], []
    for job, made in history.attempts.items():
        stale = is_outdated(job.seed, made.seed) or can_now_be_settled(loaded, job.seed, made.detail)
        if made.support and stale and job.seed in history.seeds:
            traces.append(partial(_regrade_trace, loaded, job, made))
        elif isinstance(job, AttemptJob) and made.outcome == KEPT and _answered_and_crashed(loaded, job, made):
            crashes.append(partial(_mark_if_disproved, loaded, job, made))
    # A user's edit changes the keys, so what it bears on shows as unfinished.
    unfinished = [job for job in history.unfinished if isinstance(job, ForkJob)]
    edited = [
        partial(_mark_if_disproved, loaded, *each) for each in once_kept(loaded.dataset.store, loaded.plan, unfinished)
    ]
    if seeds or traces:
        progress_log.info(f"A grader has changed: grading {len(seeds)} seeds and {len(traces)} traces again")
    stages = seeds, traces + crashes + edited
    return any(stages), _do_all(stages, loaded.recipe.concurrency)


def _do_all(stages: Sequence[Sequence[Callable[[], None]]], concurrency: int) -> WarmstartError | None:
    """What needs no model is still graded when the budget is spent. Publishing reports a damaged file."""
    errors: list[WarmstartError] = []

    def do(work: Callable[[], None]) -> None:
        try:
            with suppress(DamagedFile):
                if not any(isinstance(each, Unavailable) for each in errors):
                    work()
        except WarmstartError as error:
            errors.append(error)

    with ThreadPoolExecutor(concurrency) as pool:
        for stage in stages:
            list(pool.map(do, stage))
    return errors[0] if errors else None


def _regrade_seed(loaded: LoadedRecipe, job: SeedJob, seed: Seed) -> None:
    runner, task = loaded.runner_and_task(job)
    graded = seed.episode and runner.grade(task, seed.episode, job.scope).result
    if graded and graded != ("pass" if seed.admitted else "fail" if seed.outcome == FAILED else None):
        do_job(loaded, job)  # It finds the stored episode.
    else:
        loaded.results.put_seed(job, seed.model_copy(update={"grader_version": runner.benchmark.grader.version}))


def _regrade_trace(loaded: LoadedRecipe, job: ForkJob, kept: Attempt) -> None:
    # So that only the rollouts and controls that it already has are asked for.
    least = EvidenceSettings(rollouts=1, controls=0)
    with collecting() as log:
        if isinstance(job, SearchJob):
            again = resume_natural(kept, *loaded.runner_and_task(job.seed), least)
        elif (point := injection_point(loaded, job)).seed.admitted:
            again = resume_attempt(kept, point, replace(loaded.method, evidence=least), job.scope)
        else:
            ended = {"seed": point.seed, "outcome": REGRADED, "detail": f"its seed is now {point.seed.outcome}"}
            again = kept.model_copy(update=ended)
    extend_log(loaded.dataset.store, kept.id, log)
    update = {"seed": again.seed, "outcome": KEPT if again.outcome == KEPT else REGRADED, "detail": again.detail}
    loaded.results.put_attempt(job, kept.model_copy(update=update))


def _answered_and_crashed(loaded: LoadedRecipe, job: AttemptJob, kept: Attempt) -> bool:
    """Earlier releases kept such a run without grading its answer."""
    if loaded.taxonomy.find(job.mode).effect == "breaks":
        with suppress(DamagedFile):
            stored = loaded.dataset.store.require("episodes", kept.rollout or "", StoredEpisode)
            return stored.ending["termination"] == "crash" and bool(stored.ending["answer"] or stored.files)
    return False


def _mark_if_disproved(loaded: LoadedRecipe, job: ForkJob, kept: Attempt) -> None:
    """Grades the trace and its seed as they were published. One that stands is left for its job to take on."""
    (runner, task), seed = loaded.runner_and_task(job.seed), kept.seed
    asked = runner.store.require("tasks", seed.task, Task).problem
    if (asked.key, seed.system_key) != (task.problem.key, runner.system.key):
        return  # Today's reference is not the answer to what that run was asked.
    passed = runner.grade(task, seed.episode or "", job.seed.scope)
    if passed.result == "void" and passed.why_void == "grader_error":
        return  # A grader that is broken, as by a typo, proves nothing against a row.
    if passed.result != "pass":
        why = "its seed now fails" if passed.result == "fail" else f"its seed now has no verdict: {passed.detail}"
    else:
        failed = runner.grade(task, kept.rollout or "", job.scope)
        if isinstance(job, AttemptJob):
            point = InjectionPoint(runner, task, seed, job.step, loaded.taxonomy.find(job.mode))
            failed = for_mode(point, failed, job.scope)
        why = why_no_failure(failed)
    if why:
        seed = seed.model_copy(update={"grader_version": runner.benchmark.grader.version})
        loaded.results.put_attempt(job, kept.model_copy(update={"seed": seed, "outcome": REGRADED, "detail": why}))
