"""The Prefect flow of `audit --judge`. Results and resuming rest on the notes folder, never on Prefect's database."""

import contextvars
from collections.abc import Callable, Mapping
from functools import partial

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from ...audit.judging.runner import Jobs, JudgeRunner
from .temporary_server import is_watched


def run_as_flow(runner: JudgeRunner, jobs: Jobs, names: Mapping[str, str], concurrency: int) -> None:
    """Run the jobs as the flow `plausibility`, with a task for each. `names` are the traces' ids, by key."""

    @task(name="rate", task_run_name="rate {trace}", cache_policy=NO_CACHE, persist_result=False)
    def rate(trace: str, key: str) -> None:
        jobs[key]()

    @flow(name="plausibility")
    def plausibility() -> None:
        in_flow = contextvars.copy_context()
        work: Callable[..., object] = rate if is_watched() else rate.fn
        runner.run({key: partial(in_flow.copy().run, partial(work, names[key], key)) for key in jobs}, concurrency)

    plausibility()
