"""The Prefect flows. They are thin: results and resuming rest on the store, never on Prefect's database."""

import contextvars
import gc
import queue
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from ...core.errors import Unavailable, WarmstartError, unless_stopped
from ...core.interrupts import interrupt_calls
from ...core.text import Json
from ...injector.scheduling.jobs import AttemptJob, Job, ScoutJob, SearchJob, SeedJob
from ...shards.publishing.saved_cards import keep_cards
from ..do_job import do_job
from ..recipe import Recipe
from ..run_loop import Done, RunLoop, open_run
from ..setup.loaded_recipe import LoadedRecipe
from .remote_worker import do_job_remotely, loaded_for
from .temporary_server import import_prefect, is_watched, prefect_api

import_prefect()  # First, since users may import this file themselves, as a deployment does.

from prefect import Flow, flow, task  # noqa: E402
from prefect.artifacts import create_table_artifact  # noqa: E402
from prefect.cache_policies import NO_CACHE  # noqa: E402
from prefect.context import get_run_context  # noqa: E402

RUNS: dict[str, RunLoop] = {}
"""The runs that this process has open, by OUT. Flows and tasks take plain data, and find the rest here."""

_LANES: dict[tuple[str, type], queue.SimpleQueue[tuple[Job, Done] | None]] = {}


@contextmanager
def registered(run: RunLoop) -> Iterator[str]:
    """Yields the key by which flows and tasks find the run."""
    # Workers check cards/ against this, and the run has just written to it.
    keep_cards(run.loaded.dataset.out, run.loaded.dataset.store)
    RUNS[out := str(run.loaded.recipe.out)] = run
    try:
        yield out
    finally:
        del RUNS[out]


class _FlowWithTemporaryServer(Flow):
    """Called from Python with no server set, it uses our temporary one, as the command does, and not Prefect's own."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with prefect_api():
            return super().__call__(*args, **kwargs)


@partial(_FlowWithTemporaryServer, name="generate")
def generate(recipe: str, out: str | None = None, traces: int | None = None, sandbox: str | None = None) -> Json:
    """Make the dataset that the recipe at this path declares, and return its funnel."""
    if out in RUNS:
        return _generate(out)
    loaded = LoadedRecipe(Recipe.load(recipe, out=out or None, traces=traces, sandbox=sandbox), recipe)
    with open_run(loaded) as run, registered(run) as key:
        loaded.prepare()
        funnel = _generate(key)
    return unless_stopped(funnel, run.stopped)


def _generate(out: str) -> Json:
    """Seeds are collected as they are needed, so the subflows that do jobs run side by side."""
    run, subflows = RUNS[out], {SeedJob: collect_seeds, AttemptJob: inject}
    subflows |= {SearchJob: locate} if run.loaded.recipe.natural else {}
    subflows |= {ScoutJob: scout_seeds} if run.loaded.plan.keys.scout else {}
    recipe = run.loaded.recipe
    with recipe.runner.task_runner(recipe.concurrency) as runner, ThreadPoolExecutor(len(subflows)) as pool:
        for kind, subflow in subflows.items():
            _LANES[out, kind] = queue.SimpleQueue()
            pool.submit(contextvars.copy_context().run, _keep_lane, subflow.with_options(task_runner=runner), out, kind)
        try:
            # Raised within the loop, an interrupt could lose a job's end, and the run would wait for it for ever.
            with interrupt_calls(run.interrupt), _imports_left_alone():
                run.drive(lambda job, done: _LANES[out, type(job)].put((job, done)))
        finally:
            for kind in subflows:
                _LANES[out, kind].put(None)
    return write_shards(out)


@contextmanager
def _imports_left_alone() -> Iterator[None]:
    """Each full collection would stop every job for half a second, to look through LiteLLM's and Prefect's objects."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _keep_lane(subflow: Callable[[str], None], out: str, kind: type) -> None:
    """If Prefect cannot run the subflow, its jobs must still come back, or the run would wait for ever."""
    try:
        subflow(out)
    except BaseException as error:
        for _, done in _jobs(out, kind):
            done(error)


def _jobs(out: str, kind: type) -> Iterator[tuple[Job, Done]]:
    yield from iter(_LANES[out, kind].get, None)
    _LANES[out, kind].put(None)  # A closed lane stays closed.


@flow(name="collect-seeds")
def collect_seeds(out: str) -> None:
    _submit_all(out, SeedJob, seed)


@flow(name="scout-seeds")
def scout_seeds(out: str) -> None:
    _submit_all(out, ScoutJob, scouting)


@flow(name="inject")
def inject(out: str) -> None:
    _submit_all(out, AttemptJob, attempt)


@flow(name="locate")
def locate(out: str) -> None:
    _submit_all(out, SearchJob, search)


@flow(name="write-shards")
def write_shards(out: str) -> Json:
    funnel = RUNS[out].publish()
    rows = [{"outcome": outcome, "attempts": count} for outcome, count in funnel.outcomes.items()]
    create_table_artifact(rows, "funnel", f"{funnel.traces} of {funnel.target} traces, for {funnel.calls} calls")
    return funnel.model_dump()


@task(name="seed", task_run_name="seed {job[source]} {job[task_id]}", cache_policy=NO_CACHE, persist_result=False)
def seed(out: str, lease: str, job: Json) -> None:
    do_job_in(out, lease, SeedJob(**job))


@task(
    name="attempt",
    task_run_name="attempt {job[mode]} at step {job[step]} of {job[seed][task_id]}",
    cache_policy=NO_CACHE,
    persist_result=False,
)
def attempt(out: str, lease: str, job: Json) -> None:
    do_job_in(out, lease, AttemptJob(**job))


@task(name="search", task_run_name="search {job[seed][task_id]}", cache_policy=NO_CACHE, persist_result=False)
def search(out: str, lease: str, job: Json) -> None:
    do_job_in(out, lease, SearchJob(**job))


@task(name="scout", task_run_name="scout {job[seed][task_id]}", cache_policy=NO_CACHE, persist_result=False)
def scouting(out: str, lease: str, job: Json) -> None:
    do_job_in(out, lease, ScoutJob(**job))


def do_job_in(out: str, lease: str, job: Job) -> None:
    """Apart from the tasks, which travel to workers by value, with every global that they name."""
    do_job(RUNS[out].loaded if out in RUNS else loaded_for(out, lease), job)


def _submit_all(out: str, kind: type, work: Any) -> None:
    with ThreadPoolExecutor(RUNS[out].loaded.recipe.concurrency) as threads:
        for job, done in _jobs(out, kind):
            try:
                threads.submit(contextvars.copy_context().run, _await, _submit(out, job, work), done)
            except Exception as error:
                done(error)


def _submit(out: str, job: Job, work: Any) -> Callable[[], Exception | None]:
    """Returns what a thread calls to see the job to its end. That raises the job's error, or returns it."""
    run = RUNS[out]
    runner, given = run.loaded.recipe.runner.kind, (out, run.lease, job.model_dump())
    if runner == "threads":  # Prefect's own thread pool keeps a little of every task, until the flow ends.
        return partial(work if is_watched() else work.fn, *given)
    if runner == "dask" and not is_watched():  # To send a task's settings and read them back takes 0.2 s of CPU.
        context: Any = get_run_context()
        return context.task_runner.client.submit(do_job_remotely, out, run.lease, job, pure=False).result
    return work.submit(*given).result


def _await(end: Callable[[], Exception | None], done: Done) -> None:
    try:
        returned = end()
    except BaseException as error:
        lost = not isinstance(error, WarmstartError) and type(error).__module__.startswith(("distributed", "ray"))
        done(Unavailable(f"A worker was lost: {error}") if lost else error)
    else:
        done(returned)
