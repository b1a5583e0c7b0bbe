"""One OSWorld task as an environment."""

import ctypes
import os
import re
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from desktop import Desktop
from osworld_score import Unscorable, verdict
from osworld_setup import SetUp, StepFailed
from serve import Json, row, serve

PR_SET_DUMPABLE = 4


class Task:
    """The agent has a terminal in this container, so all that tells of the right answer is kept in our memory."""

    def __init__(self) -> None:
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
        self._row = row()
        self._files = {url: Path(name).read_bytes() for url, name in self._row["downloads"].items()}
        Path(os.environ["WARMSTART_TASK"]).unlink()
        shutil.rmtree("downloads", ignore_errors=True)
        self._scored = False

    @cached_property
    def _started(self) -> tuple[Desktop, SetUp]:
        """At the first request, so that the clock has moved as far in every episode."""
        set_up = SetUp(desktop := Desktop(), self._files)
        for step in self._row["config"]:
            set_up.apply(step)
        desktop.settle()
        return desktop, set_up

    def route(self, handle: Callable[[Desktop, Json], Json]) -> Callable[[Json], Json]:
        """An exit voids the episode, so no fault of ours can pass for the agent's."""

        def guarded(body: Json) -> Json:
            if self._scored:
                raise SystemExit("The task was scored before the agent had ended.")
            try:
                return handle(self._started[0], body)
            except (StepFailed, Unscorable) as problem:
                raise SystemExit(str(problem)) from None

        return guarded

    def result(self, desktop: Desktop, body: Json) -> Json:
        self._scored = True
        gave_up = bool(re.match(r"\W*INFEASIBLE\b", body["answer"] or "", re.IGNORECASE))
        return verdict(self._row, desktop, self._started[1], self._files, gave_up=gave_up)


if __name__ == "__main__":
    task = Task()
    handlers = {"/env/observe": Desktop.observe, "/env/act": Desktop.act, "/env/run": Desktop.run_code}
    serve({path: task.route(handle) for path, handle in (handlers | {"/result": task.result}).items()})
