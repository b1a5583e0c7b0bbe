"""The first process in a sandbox. It follows the host's orders, which come over stdio, each as one line of JSON.

It is sent as source text with the modules beside it that it imports, and they use only the standard library, so that
any image with Python 3.9 will do. When the host's pipe closes or falls silent, the guest ends all that it started.
It runs one episode at a time: as a fork of a warm parent (warm_parent.py) if it has one, and else just once.
"""

from __future__ import annotations

import base64
import contextlib
import ctypes
import http.client
import json
import os
import queue
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .clock import IMAGE_AGE_SECONDS, Clock, clock_environment, timeline_path
from .processes import Log, Parent, background, kill_descendants, memory_kills, spawn
from .relay import Relay, call, free_port
from .task_setup import TaskSetup
from .work_folder import (
    MAX_ANSWER,
    OWN,
    WORK,
    collect,
    connections_taken,
    encode,
    link_bytecode,
    read_capped,
    remove,
    surroundings,
    wipe,
)

SILENCE_SECONDS = 120


class Guest:
    """Starts the program, passes its requests to the host, and reports how it ended."""

    def __init__(self) -> None:
        library = os.environ.pop("WARMSTART_LIBRARY", "")
        self.library = library if Path(library).is_file() else None
        """repeatable.c, compiled. Without it, episodes have the real clock."""
        self.image = json.loads(os.environ.pop("WARMSTART_IMAGE", "{}"))
        if names := json.loads(os.environ.pop("WARMSTART_VARIABLES", "[]")):  # All others are the engine's additions.
            kept = {name: os.environ[name] for name in names if name in os.environ}
            os.environ.clear()
            os.environ.update(kept)
        self.writing = threading.Lock()
        self.relay = Relay(self.send)
        self.served = 0
        self.parent: Parent | None = None
        self.task: TaskSetup | None = None
        self.clock: Clock | None = None
        self.child: int | None = None
        self.ending = False
        self.stopped = False
        self.log = Log()
        self.forwarded: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self.heard = time.monotonic()
        self.spoke = 0
        """When the host was last told something. All that its next reply can depend on had happened by then."""
        self.before: list[object] | None = None
        """The sandbox, as its first episode found it."""

    def send(self, body: bytes = b"", **frame: Any) -> None:
        self.spoke = time.time_ns()
        with self.writing, contextlib.suppress(OSError):
            if not self.ending:  # A program that we kill on our way out has no ending of its own.
                sys.stdout.buffer.write(json.dumps({**frame, "size": len(body)}).encode() + b"\n")
                sys.stdout.buffer.write(body)
                sys.stdout.buffer.flush()

    def listen(self) -> None:
        for line in sys.stdin.buffer:
            self.heard = time.monotonic()
            frame = json.loads(line)
            if frame["type"] == "file":
                path = WORK / frame["name"]
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("ab") as file:
                    file.write(base64.b64decode(frame["data"]))
            elif frame["type"] == "start":
                self.set_up(frame)
                background(self.run, frame)
            elif frame["type"] == "warm":
                background(self.warm, frame)
            elif frame["type"] == "enter":
                self.task = TaskSetup(self.image, frame)
            elif frame["type"] == "remove":
                for name in frame["names"]:
                    remove(Path(name))
            elif frame["type"] == "end":
                return
            elif frame["type"] == "reply":
                if frame["tick"]:
                    self.tick(self.spoke)
                self.relay.answer(frame)
            elif frame["type"] == "forward":
                self.forwarded.put(frame)
            elif frame["type"] == "stop":
                self.stopped = True
                self.kill()

    def tick(self, after: int) -> None:
        if clock := self.clock:
            clock.tick(after)

    def warm(self, order: dict[str, Any]) -> None:
        problem = None
        with contextlib.suppress(OSError, ValueError):  # The program then starts cold, and says what is wrong.
            parent = Parent(order["command"], self.with_clock(self.environment(order), order), order["preload"])
            problem = parent.hear()
            self.parent = parent
        wipe()
        self.send(type="ready", problem=problem)

    def set_up(self, start: dict[str, Any]) -> None:
        """Give the program's files their modes and times, and start the clock. In a task's container it runs on."""
        self.stopped, self.forwarded = False, queue.SimpleQueue()
        if not self.task:
            (OWN / "tmp").mkdir(parents=True, exist_ok=True)
        for name, mode in start["modes"].items():
            (WORK / name).chmod(mode)
            if start["clock"]:
                os.utime(WORK / name, (start["clock"] - IMAGE_AGE_SECONDS,) * 2)
        if start["clock"] and self.library and not self.clock:
            if start["bytecode"]:
                link_bytecode(self.timeline(start))
            self.clock = Clock(start["clock"], self.task.image_since if self.task else 0, self.timeline(start))

    def timeline(self, order: dict[str, Any]) -> Path:
        """In a task's container, our files lie outside the task's working directory already."""
        return timeline_path(with_our_files=bool(self.task or order["clock_in_workdir"]))

    def environment(self, order: dict[str, Any]) -> dict[str, str]:
        (OWN / "tmp").mkdir(parents=True, exist_ok=True)
        given = order["defaults"] | order["env"]
        paths = [str(OWN / "site"), given.get("PYTHONPATH"), os.environ.get("PYTHONPATH")]
        ours = {**addresses(self.relay.url), "HOME": str(OWN), "TMPDIR": str(OWN / "tmp")}
        return {**os.environ, **ours, **given, "PYTHONPATH": os.pathsep.join(filter(None, paths))}

    def with_clock(self, env: dict[str, str], order: dict[str, Any]) -> dict[str, str]:
        if not (self.library and order["clock"]):
            return env
        return env | clock_environment(self.library, env.get("LD_PRELOAD"), self.timeline(order))

    def run(self, start: dict[str, Any]) -> None:
        kills, task = memory_kills(), self.task
        if self.parent and sys.platform == "linux" and not self.before:
            self.before = surroundings(self.parent.process.pid, self.timeline(start))
        code, clean = self.execute(start, kills)
        answer, files = read_capped(OWN / "answer", MAX_ANSWER), collect(start["outputs"])
        killed, deserted = memory_kills() > kills, bool(self.relay.exchanges)
        if task:
            self.relay.close()
        elif clock := self.clock:
            self.clock = None
            clock.end()
        clean = clean and not (killed or deserted) and self.relay.quiet() and wipe()
        clean = clean and connections_taken() <= self.relay.accepted + self.served
        after = clean and self.parent and self.before and surroundings(self.parent.process.pid, self.timeline(start))
        self.send(
            type="exit",
            code=code,
            answer=None if answer is None else encode(answer),
            files=task.rewards() if task and start["script"] else files,
            log=encode(self.log.tail),
            out_of_memory=killed,
            out_of_disk=bool(task and task.disk.full),
            deserted=deserted,
            reusable=bool(after and after == self.before and not os.path.lexists(self.timeline(start))),
        )

    def execute(self, start: dict[str, Any], kills: int) -> tuple[int, bool]:
        """The exit code, and whether it is certain that the sandbox can be used again."""
        self.log, (ours, theirs) = Log(), os.pipe()
        logging = background(self.log.keep, os.fdopen(ours, "rb"))
        port = free_port() if start["serves"] else 0
        try:
            if self.parent:
                self.child, wait = self.parent.fork(theirs, port), self.parent.wait
            else:
                self.child, wait = self.spawn(start, theirs, port)
        except CannotStart as error:
            self.log.tail = str(error).encode()
            return 127, False
        finally:
            os.close(theirs)
        forwarding = port and background(self.forward, port, kills)
        if self.stopped:  # The order came before there was anything to kill.
            self.kill()
        code, childless = wait()
        self.kill()
        self.child, clean = None, childless and not (code or port)
        if self.parent and forwarding and self.stopped and code == -signal.SIGKILL:  # A server has no other ending.
            self.forwarded.put(None)
            forwarding.join(1)
            clean = (childless or self.parent.sweep()) and not forwarding.is_alive()
        logging.join(1)
        return code, clean

    def spawn(self, start: dict[str, Any], output: int, port: int) -> tuple[int, Callable[[], tuple[int, bool]]]:
        """Start the program cold. Returns its process id, and how to wait for it."""
        command, task, how = start["command"], self.task, {}
        try:
            if task:
                command, env, how = task.launch(start, addresses(self.relay.url))
            else:
                env = self.environment(start)
            if port:
                env["WARMSTART_PORT"] = str(port)
            process = spawn(command, self.with_clock(env, start), output, **how)
        except OSError as error:
            raise CannotStart(f"Cannot start {command[0]}: {error.strerror}") from None
        except KeyError as error:
            raise CannotStart(f"The image lacks a `user` that task.toml names ({error.args[0]}).") from None
        with contextlib.suppress(OSError):  # When memory runs out, the kernel takes the program and not us.
            Path(f"/proc/{process.pid}/oom_score_adj").write_text("1000")
        return process.pid, lambda: (task.wait(process.pid) if task else process.wait(), False)

    def forward(self, port: int, kills: int) -> None:
        """Put the host's requests to the program's own server, one at a time."""
        for frame in iter(self.forwarded.get, None):
            try:
                status, kind, body = call(port, frame, lambda: self.tick(time.time_ns()))
            except (OSError, ValueError, http.client.HTTPException) as error:
                time.sleep(0.5)  # Its traceback, or its exit, says more than ours.
                status, kind, body = 502, "text/plain", self.log.tail + repr(error).encode()
            killed = memory_kills() > kills
            self.served += 1
            self.send(body, type="served", id=frame["id"], status=status, content_type=kind, out_of_memory=killed)

    def kill(self) -> None:
        if child := self.child:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child, signal.SIGKILL)

    def watch(self) -> None:
        """A remote engine may never learn that the host is gone, so the host keeps saying that it is there."""
        while time.monotonic() - self.heard < SILENCE_SECONDS:
            time.sleep(5)
        self.end()

    def fail(self, error: BaseException | None) -> None:
        self.send(type="fault", message=repr(error))
        self.end()

    def end(self) -> None:
        self.ending = True
        try:
            self.kill()
            if "--on-host" in sys.argv:  # In a container, our exit ends every process and frees the folder.
                kill_descendants()
                shutil.rmtree(WORK.parent, ignore_errors=True)
        finally:
            os._exit(0)


class CannotStart(Exception):
    """The program's command, or its user, is not there."""


def addresses(url: str) -> dict[str, str]:
    return {
        "WARMSTART_URL": url,
        "WARMSTART_TASK": str(OWN / "task.json"),
        "WARMSTART_ANSWER": str(OWN / "answer"),
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_BASE": f"{url}/v1",
        "OPENAI_API_KEY": "warmstart-dummy-key",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "warmstart-dummy-key",
    }


def main() -> None:
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE: the program runs as the same user, and must not open our stdio.
        prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # With no handler, a container's first process is deaf to it.
    guest = Guest()
    threading.excepthook = lambda thread: guest.fail(thread.exc_value)
    background(guest.watch)
    background(guest.relay.accept)
    try:
        guest.listen()
    except Exception as error:
        guest.fail(error)
    guest.end()
