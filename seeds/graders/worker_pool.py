"""Graders that can hang run in a few long-lived processes, which can be killed and which end with the host."""

import atexit
import base64
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...core.errors import Unavailable
from ...core.text import Json
from ...sandbox.program import Limits, Program, Runtime
from ...sandbox.warm_pool import execute
from .verdict import Submission, Undecided

WORKER = Path(__file__).with_name("scripts") / "worker.py"
CPU_SECONDS = 10
WALL_SECONDS = 120
START_SECONDS = 300
"""For the interpreter and the grader's imports, which are not part of a call."""
PRELOAD = ("queue", "tempfile", "unittest")
"""What the worker and our scripts import in a sandbox."""


class _Worker:
    def __init__(self) -> None:
        self._replies: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self.process = subprocess.Popen(
            [sys.executable, "-P", WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=self._read, daemon=True).start()

    def call(self, job: Json) -> Json:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.write(json.dumps(job).encode() + b"\n")
            self.process.stdin.flush()
        try:
            reply = self._replies.get(timeout=START_SECONDS)
        except queue.Empty:
            raise Unavailable(f"The grader did not start in {START_SECONDS} s.") from None
        try:
            return reply or self._replies.get(timeout=WALL_SECONDS)
        except queue.Empty:
            raise Undecided(f"the grader did not finish in {WALL_SECONDS} s") from None

    def kill(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(OSError):
            self.process.stdin.close()
        self.process.wait()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout:
            for line in self.process.stdout:
                self._replies.put(json.loads(line))
        self._replies.put({"error": _death(self.process.wait())})


_slots = threading.Semaphore(min(4, os.cpu_count() or 1))
_idle: list[_Worker] = []
_lock = threading.Lock()


def call(source: bytes, function: str, arguments: list[Any], files: Mapping[str, bytes] | None = None) -> Any:
    """What the function returns. Raises Undecided if it raises, dies or hangs."""
    with _slots:
        with _lock:
            while (worker := _idle.pop() if _idle else _Worker()).process.poll() is not None:
                worker.kill()
        try:
            reply = worker.call(_job(source, function, arguments, files))
        except BaseException:
            worker.kill()
            raise
        with _lock:
            _idle.append(worker)
    return _value(reply)


def call_isolated(
    case: Submission,
    source: bytes,
    function: str,
    arguments: list[Any],
    files: Mapping[str, bytes] | None = None,
    cpu_seconds: float | None = None,
) -> Any:
    """The same, in a sandbox, from fresh state."""
    cpu_seconds = cpu_seconds or CPU_SECONDS
    program = isolated(case.runtime, source, function, arguments, files, cpu_seconds)
    done = execute(case.sandbox, program, Limits(seconds=WALL_SECONDS + cpu_seconds))
    if done is None:
        raise Undecided(f"the grader's sandbox did not finish in {WALL_SECONDS + cpu_seconds:g} s")
    if done.out_of_memory:
        raise Undecided("the grader's sandbox ran out of memory")
    return _value(json.loads(done.answer) if done.answer else {"error": _death(done.code)})


def isolated(
    runtime: Runtime,
    source: bytes,
    function: str,
    arguments: list[Any],
    files: Mapping[str, bytes] | None,
    cpu_seconds: float,
) -> Program:
    """An answer's own processes start with `typing`, as they did for every stored verdict."""
    job = json.dumps(_job(source, function, arguments, files) | {"cpu_seconds": cpu_seconds}).encode()
    given = {"main.py": script(WORKER.name), "job.json": job}
    return Program(runtime, ["python3", "main.py", "job.json"], given, preload=PRELOAD, early_imports=True)


@cache
def script(name: str) -> bytes:
    """One of our own functions' files, which run in a worker and import nothing of the host."""
    return (Path(__file__).with_name("scripts") / name).read_bytes()


def _job(source: bytes, function: str, arguments: list[Any], files: Mapping[str, bytes] | None) -> Json:
    return {
        "source": base64.b64encode(source).decode(),
        "function": function,
        "arguments": arguments,
        "files": None if files is None else {name: base64.b64encode(data).decode() for name, data in files.items()},
        "cpu_seconds": CPU_SECONDS,
    }


def _value(reply: Json) -> Any:
    if "error" in reply:
        raise Undecided(reply["error"])
    return reply["value"]


def _death(code: int) -> str:
    if code == -signal.SIGPROF:
        return "the grader ran out of processor time"
    return f"the grader's process ended early, with code {code}"


@atexit.register
def _close() -> None:
    for worker in _idle:
        worker.kill()
