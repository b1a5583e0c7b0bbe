"""Runs and traces from a dataset's store, whether or not they are published."""

from ..agents.problem import Attachment
from ..core.store import Store
from ..injector.attempt_record import Attempt
from ..seeds.collect import Seed
from ..seeds.source_runner import load_episode
from ..seeds.task import Task
from .dataset import Dataset
from .rows import run_row, trace_row
from .schema import Run, Trace


def stored_task(store: Store, key: str) -> Task:
    """Its images come from the store, so that a copied dataset will do. Raises DamagedFile if one is lost."""
    task = store.require("tasks", key, Task)
    for image in task.problem.images:
        store.get_blob(image.sha256[:32])
    images = [Attachment.of(store.blob_path(image.sha256), image.name) for image in task.problem.images]
    return task.model_copy(update={"problem": task.problem.model_copy(update={"images": images})})


def stored_run(dataset: Dataset, seed: Seed, episode: str) -> Run:
    """Any episode of the seed's task and system."""
    store = dataset.store
    return run_row(seed, stored_task(store, seed.task), dataset.system(seed), load_episode(store, episode))


def stored_trace(dataset: Dataset, kept: Attempt) -> Trace:
    store, seed = dataset.store, kept.seed
    passed, failed = (load_episode(store, key or "") for key in (seed.episode, kept.rollout))
    return trace_row(kept, stored_task(store, seed.task), dataset.system(seed), passed, failed)
