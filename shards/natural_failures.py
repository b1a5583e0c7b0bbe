"""The runs that failed by themselves while seeds were collected, and those that a search labelled."""

from ..agents.problem import Attachment
from ..injector.attempt_record import Attempt
from ..injector.outcomes import KEPT
from ..injector.scheduling.job_results import JobResults
from ..injector.scheduling.run_plan import RunPlan
from ..seeds.collect import FAILED, Seed
from ..seeds.source_runner import load_episode
from ..seeds.task import Task
from .dataset import Dataset
from .rows import run_row
from .schema import Run


def natural_failures(dataset: Dataset) -> dict[str, list[Seed]]:
    """By source. A decoy holds an injected error, and a broken seed is the set-up's failure."""
    failures: dict[str, list[Seed]] = {}
    for job, seed in JobResults(dataset.store, RunPlan.load(dataset.store).keys).history().seeds.items():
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
    """Task images come from the store, so that a copied dataset will do."""
    store = dataset.store
    task = store.require("tasks", seed.task, Task)
    images = [Attachment.of(store.blob_path(image.sha256), image.name) for image in task.problem.images]
    task = task.model_copy(update={"problem": task.problem.model_copy(update={"images": images})})
    return task, run_row(seed, task, dataset.system(seed), load_episode(store, seed.episode or ""))
