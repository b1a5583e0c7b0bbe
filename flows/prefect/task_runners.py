"""Where jobs are done: in this process's threads, or on Dask or Ray workers that share the file system."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from ...core.errors import Halt, InputError
from ...core.settings_files import Settings


class RunnerSettings(Settings):
    """A recipe's `runner` block, or just its kind."""

    kind: Literal["threads", "dask", "ray"] = "threads"
    """`dask` and `ray` each need the extra of that name."""
    address: str | None = None
    """The address of a Dask scheduler or a Ray cluster. Default: start one on this machine."""

    @model_validator(mode="after")
    def _threads_are_local(self) -> Self:
        if self.address and self.kind == "threads":
            raise ValueError("threads have no `address`. Add `kind: dask` or `kind: ray`.")
        return self

    def check(self) -> None:
        if self.kind != "threads" and not find_spec(f"prefect_{self.kind}"):
            raise InputError(f'{self.kind} is not installed. In the clone, run: pip install ".[{self.kind}]"')

    @contextmanager
    def task_runner(self, concurrency: int) -> Iterator[Any]:
        """Prefect gives each subflow a copy of its task runner, so the one cluster that they share is held here."""
        with ExitStack() as stack:
            try:
                runner = self._connect(stack, concurrency)
            except (OSError, ValueError) as error:
                where = f"at {self.address}" if self.address else "on this machine"
                raise Halt(f"runner: there is no {self.kind} cluster {where}: {error}. Check `address`.") from None
            yield runner

    def _connect(self, stack: ExitStack, concurrency: int) -> Any:
        if self.kind == "threads":
            return None  # Each subflow calls its tasks in threads of its own.
        if self.kind == "ray":
            ray = import_module("prefect_ray")
            # A job mostly waits for a model. Ray gives each its own process, and by default a whole core.
            stack.enter_context(import_module("prefect_ray.context").remote_options(num_cpus=0.25))
            local = {} if self.address else {"include_dashboard": False}
            return stack.enter_context(ray.RayTaskRunner(self.address, local | {"logging_level": "ERROR"}))
        # Dask's profiler calls sys._current_frames, which can deadlock Python 3.11 when the collector runs inside it.
        stack.enter_context(import_module("dask.config").set({"distributed.worker.profile.enabled": False}))
        dask, workers = import_module("prefect_dask").DaskTaskRunner, min(os.cpu_count() or 1, concurrency)
        local = {"n_workers": workers, "threads_per_worker": -(-concurrency // workers), "dashboard_address": None}
        held = stack.enter_context(dask(address=self.address, cluster_kwargs=None if self.address else local))
        return dask(address=held.client.scheduler.address)


RunnerChoice = Annotated[
    RunnerSettings, BeforeValidator(lambda value: {"kind": value} if isinstance(value, str) else value)
]
"""Settings, or just a kind."""
