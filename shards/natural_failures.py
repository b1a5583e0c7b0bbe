"""The runs that failed by themselves while seeds were collected, and those that a search labelled."""

from ..injector.attempt_record import Attempt
from ..injector.outcomes import KEPT
from ..injector.scheduling.job_results import JobResults
from ..injector.scheduling.run_plan import RunPlan
from ..seeds.collect import FAILED, Seed
from ..seeds.task import Task
from .dataset import Dataset
from .schema import Run
from .stored_runs import stored_run, stored_task


def natural_failures(dataset: Dataset) -> dict[str, list[Seed]]:
    """By source. A decoy holds an injected error, and a broken seed is the set-up's failure."""
    failures: dict[str, list[Seed]] = {}
    # A part of a public release has no plan, and no seed that failed. Nor has a copy of the rows alone.
    plan = RunPlan.find(dataset.store) if dataset.is_part or dataset.lacks_store else RunPlan.load(dataset.store)
    for job, seed in JobResults(dataset.store, plan.keys).history().seeds.items() if plan else ():
        if seed.outcome == FAILED and not seed.broken and not job.decoy:
            failures.setdefault(job.source, []).append(seed)
    return failures


def located_failures(dataset: Dataset) -> dict[str, list[Attempt]]:
    """By source: the natural traces that were kept and have a mode, whether or not they are published."""
    located: dict[str, list[Attempt]] = {}
    for job, made in JobResults(dataset.store, RunPlan.load(dataset.store).keys).history().attempts.items():
        if made.search and made.outcome == KEPT and made.mode:
            located.setdefault(job.seed.source, []).append(made)
    return located


def read_failure(dataset: Dataset, seed: Seed) -> tuple[Task, Run]:
    return stored_task(dataset.store, seed.task), stored_run(dataset, seed, seed.episode or "")
