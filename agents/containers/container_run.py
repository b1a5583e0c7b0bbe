"""Work in a task's own container: the agent or the solution first, and then the tests, on what it left."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ...sandbox.connection import GuestConnection
from ...sandbox.guest_frames import Exit
from ...sandbox.program import Limits, Program, Runtime, Sandbox
from ...sandbox.task_image import RUN_TESTS
from ..episode import EnvironmentReport
from ..replay_rules import ReplayRules
from .core_share import CoreShare
from .harbor_reward import read_reward
from .task_container import TaskContainer, TaskScript

DISK_MB = 10_240
"""For a task that names no size."""
OUTPUT_CHARACTERS = 300
"""With the reason before it, this fits a verdict's detail."""


@contextmanager
def entered(container: TaskContainer, runtime: Runtime, sandbox: Sandbox, limits: Limits) -> Iterator[GuestConnection]:
    """A new container each time, since a root agent can leave anything behind."""
    disk_mb = container.disk_mb or DISK_MB
    roomy = limits.model_copy(update={"memory_mb": max(limits.memory_mb, container.memory_mb or 0)})
    with sandbox.open_task(runtime, roomy, container.image(), disk_mb) as channel:
        guest = GuestConnection(channel)
        guest.enter_task(container.workdir, container.env, disk_mb)
        yield guest


def run_tests(
    guest: GuestConnection, container: TaskContainer, rules: ReplayRules, cancelled: threading.Event | None = None
) -> EnvironmentReport:
    """The guest has by now ended every process and closed the gateway. Tests that break give no verdict."""
    guest.remove("/logs/verifier")
    command = ["bash", "-c", RUN_TESTS.read_text(encoding="utf-8")]
    ended = _run_script(guest, container.tests, "/tests", command, rules, cancelled)
    if ended is None:
        return EnvironmentReport(success=None, detail=f"the tests ran for over {container.tests.seconds:g} s.")
    if ended.out_of_memory or ended.out_of_disk:
        return EnvironmentReport(
            success=None, detail=f"the tests ran out of {'disk' if ended.out_of_disk else 'memory'}."
        )
    success, reason = read_reward(ended.files)
    if not ended.files and ended.code:
        reason += f", and test.sh exited with code {ended.code}, as it does at a failing test if it has `set -e`"
    return EnvironmentReport(success=success, detail=reason if success else reason + _output(ended))


def why_unusable(container: TaskContainer, sandbox: Sandbox, limits: Limits, runtime: Runtime) -> str | None:
    """None if, with no network, the solution passes and doing nothing fails. Raises InputError if there is no image."""
    if container.solution is None:
        return "it has no solution/solve.sh, which would show that its tests can pass here. Add one."
    rules = ReplayRules.starting_now()
    with entered(container, runtime, sandbox, limits) as guest, CoreShare(guest):
        solved = _run_script(guest, container.solution, "/solution", ["bash", "/solution/solve.sh"], rules, None)
        if solved is None:
            return f"its solution ran for over {container.solution.seconds:g} s."
        report = run_tests(guest, container, rules)
    if not report.success:
        if solved.code:
            return f"its solution does not score 1: solve.sh exited with code {solved.code}{_output(solved)}"
        return f"its solution does not score 1 with no network: {report.detail}"
    with entered(container, runtime, sandbox, limits) as guest, CoreShare(guest):
        report = run_tests(guest, container, rules)
    return None if report.success is False else f"doing nothing does not score 0: {report.detail}"


def _run_script(
    guest: GuestConnection,
    script: TaskScript,
    folder: str,
    command: list[str],
    rules: ReplayRules,
    cancelled: threading.Event | None,
) -> Exit | None:
    files = {f"{folder}/{each.file.name}": each for each in script.files}
    program = Program(
        Runtime(),
        command,
        {name: each.file.path for name, each in files.items()},
        script.env,
        modes={name: 0o755 if name.endswith(".sh") else each.mode | 0o444 for name, each in files.items()},
        clock=rules.started,
        user=script.user,
        script=True,
    )
    guest.remove(folder)
    guest.start(program)
    return guest.wait(script.seconds, cancelled)


def _output(ended: Exit) -> str:
    text = ended.log.decode(errors="replace").strip()
    if len(text) > OUTPUT_CHARACTERS:
        text = text[-OUTPUT_CHARACTERS:].split("\n", 1)[-1]
    return f". The output ends:\n{text}" if text else "."
