"""Runs in the sandbox: starting, watching and ending the program's processes."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import threading
from pathlib import Path
from typing import Any

from .work_folder import CONTAINED, read_capped

LOG_BYTES = 4000


class Parent:
    """The warm parent. It stays idle until it is asked to fork, and is never sent anything of a task."""

    def __init__(self, command: list[str], env: dict[str, str], preload: list[str]) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            order = {"WARMSTART_PARENT": json.dumps([theirs.fileno(), command, preload])}
            self.process = spawn(command, env | order, subprocess.PIPE, theirs.fileno())
        background(Log().keep, self.process.stdout)
        self.lines = self.socket.makefile("rb", 0)  # A line that waited in a buffer would be hidden from `select`.

    def hear(self) -> Any:
        """Raises ValueError or OSError if it is gone."""
        return json.loads(self.lines.readline())

    def fork(self, output: int, port: int) -> int:
        socket.send_fds(self.socket, [b"%d" % port], [output])
        return int(self.hear())

    def wait(self) -> tuple[int, bool]:
        """The episode's exit code, and whether it left no process."""
        try:
            code, childless = self.hear()
        except (OSError, ValueError):
            return -signal.SIGKILL, False
        return code, childless

    def sweep(self) -> bool:
        """After `wait` has said that processes are left, kill them. Whether the parent saw the last one go."""
        with contextlib.suppress(OSError, ValueError):
            while True:
                for child in children_of(self.process.pid):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(child, signal.SIGKILL)
                if select.select([self.socket], [], [], 0.01)[0]:
                    return self.hear()
        return False


class Log:
    """The end of what a process has printed."""

    tail = b""

    def keep(self, output: Any) -> None:
        with output:
            while chunk := output.read1(1 << 16):
                self.tail = (self.tail + chunk)[-LOG_BYTES:]


def background(target: Any, *arguments: Any) -> threading.Thread:
    (thread := threading.Thread(target=target, args=arguments, daemon=True)).start()
    return thread


def spawn(command: list[str], env: dict[str, str], output: int, *kept: int, **how: Any) -> subprocess.Popen[bytes]:
    how |= {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, env=env, pass_fds=kept, start_new_session=True, **how)  # pyright: ignore[reportReturnType]


def children_of(parent: int) -> list[int]:
    return [
        int(path.parent.name)
        for path in (folder / "stat" for folder in Path("/proc").glob("[0-9]*"))
        if (read_capped(path, 200) or b"").rpartition(b")")[2].split()[1:2] == [b"%d" % parent]
    ]


def kill_descendants() -> None:
    """Orphans become our children, so this also reaches those that left the program's process group."""
    while children := children_of(os.getpid()):
        for child in children:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def memory_kills() -> int:
    """The kernel may kill a grandchild, and leave the agent to carry on without it."""
    for name in ("memory.events", "memory/memory.oom_control") if CONTAINED else ():
        for line in (read_capped(Path("/sys/fs/cgroup", name), 4096) or b"").splitlines():
            if line.startswith(b"oom_kill "):
                return int(line.split()[1])
    return 0
