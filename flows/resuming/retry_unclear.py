"""Giving seeds and attempts whose answers were unclear another try, once the recipe names a model to settle them."""

from ...injector.method import method_hash
from ...injector.scheduling.job_results import JobHistory
from ...injector.scheduling.jobs import SeedJob
from ...seeds.source_runner import NAME_A_GRADER
from ..setup.loaded_recipe import LoadedRecipe


def can_now_be_settled(loaded: LoadedRecipe, job: SeedJob, detail: str) -> bool:
    return NAME_A_GRADER in detail and loaded.runners[job.source].grader_model is not None


def reopen_unclear(loaded: LoadedRecipe, history: JobHistory) -> bool:
    """Remove their results, so that they count as unfinished, and keep their episodes. True if there were any."""
    seeds = [job for job, seed in history.seeds.items() if can_now_be_settled(loaded, job, seed.detail)]
    # Under other prompts an attempt would be paid for anew. One that was once kept is left to `regrade`.
    attempts = [
        job
        for job, made in history.attempts.items()
        if can_now_be_settled(loaded, job.seed, made.detail) and not made.support and made.method_hash == method_hash()
    ]
    for folder, jobs in (("seeds", seeds), ("attempts", attempts)):
        for job in jobs:
            loaded.dataset.store.remove(folder, loaded.plan.keys.of(job) or "")
    return bool(seeds or attempts)
