"""Counting the steps of seeds that were stored without that count, once a recipe has `min_steps`."""

from contextlib import suppress

from ...core.store import DamagedFile
from ...injector.scheduling.job_results import JobHistory
from ..do_job import seed_facts
from ..setup.loaded_recipe import LoadedRecipe


def count_steps(loaded: LoadedRecipe, history: JobHistory) -> None:
    for job, seed in history.seeds.items() if loaded.recipe.min_steps > 1 else ():
        with suppress(DamagedFile):  # Publishing names the file.
            if seed.admitted and (old := loaded.results.facts(job)).length is None:
                loaded.results.put_seed(job, seed, seed_facts(*loaded.runner_and_task(job), seed, old.seconds))
