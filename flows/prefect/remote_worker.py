"""A Dask or Ray worker's side of a run. It finds all that it needs in OUT."""

import threading
from pathlib import Path

from ...core.errors import Halt, WarmstartError
from ...injector.scheduling.jobs import Job
from ...injector.scheduling.run_plan import RunPlan
from ...shards.dataset import Dataset
from ..do_job import do_job
from ..recipe import Recipe
from ..setup.loaded_recipe import LoadedRecipe

_OPEN: dict[str, LoadedRecipe] = {}
_OPENING = threading.Lock()


def do_job_remotely(out: str, lease: str, job: Job) -> WarmstartError | None:
    """Our own errors are returned, since Dask would print one that was raised as a failure of its own."""
    try:
        return do_job(loaded_for(out, lease), job)
    except WarmstartError as error:
        return error


def loaded_for(out: str, lease: str) -> LoadedRecipe:
    """The run holds the lock `lease` while it wants work done, so a worker also learns of a `kill -9`."""
    store = Dataset(Path(out)).store
    with _OPENING:
        if lease not in _OPEN:
            if not store.root.is_dir():
                raise Halt(f"A worker cannot see {out}. Put `out`, the cards and the data on a shared file system.")
            recipe = Recipe.model_validate((plan := RunPlan.load(store)).recipe)
            loaded = LoadedRecipe(recipe)
            if (loaded.plan.keys, loaded.plan.method_hash) != (plan.keys, plan.method_hash):
                raise Halt("A worker has other cards, data or another warmstart than this run. Make them the same.")
            _OPEN[lease] = loaded
            threading.Thread(target=_stop_with_run, args=(loaded, lease), daemon=True).start()
        return _OPEN[lease]


def _stop_with_run(loaded: LoadedRecipe, lease: str) -> None:
    with loaded.dataset.store.lock(lease), _OPENING:
        loaded.budget.cancelled.set()
        del _OPEN[lease]
