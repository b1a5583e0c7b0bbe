"""The host's end of the guest's stdio."""

import base64
import io
import json
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..core.errors import Halt, InputError, Unavailable
from .guest_frames import Exit, Fault, ProgramResponse, Ready, Request, frames
from .program import GUEST, WORKDIR, Channel, Program

CHUNK = 1 << 20
PING_SECONDS = 10
WARM_SECONDS = 300

_PARENT = {".warmstart/site/warmstart_parent.py": GUEST / "warm_parent.py"}
_MODULES = ("work_folder", "clock", "processes", "relay", "task_setup", "supervisor")
"""Each after those that it imports."""
_LOAD = """
import sys, types
for name, text in {sources!r}.items():
    module = sys.modules["guest." + name] = types.ModuleType("guest." + name)
    module.__package__ = "guest"
    exec(compile(text, name, "exec"), vars(module))
module.main()
"""

# The same start for every episode, and no library calling its makers.
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MPLBACKEND": "Agg",
    "NO_PROXY": "127.0.0.1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "AUTOGEN_DISABLE_RUNTIME_TRACING": "true",
}


@dataclass(frozen=True)
class Response:
    """An HTTP response for the program."""

    body: bytes
    status: int = 200
    content_type: str = "application/json"


class GuestConnection:
    """Sends files and orders to the guest of one sandbox, and queues the frames that come back."""

    def __init__(self, channel: Channel) -> None:
        self.events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        """The guest's frames. The owner may put events of its own here, to wait for both at once."""
        self.reusable = False
        self._channel, self._in_task = channel, False
        self._writing = threading.Lock()
        self._spoke = time.monotonic()
        threading.Thread(target=self._read, daemon=True).start()
        self._write(_guest_source())

    def warm(self, program: Program, cancelled: threading.Event | None) -> None:
        """Start the parent, and wait for it, so that it has loaded before any file of a task is there."""
        self._upload(
            _site(program.early_imports) | _PARENT, type="warm", preload=list(program.preload), **_order(program)
        )
        deadline = time.monotonic() + WARM_SECONDS
        while not isinstance(ready := self.next(0.1), Ready):
            if cancelled and cancelled.is_set():
                raise Halt("Interrupted.")
            if time.monotonic() > deadline:
                raise Unavailable(f"The sandbox did not start in {WARM_SECONDS} s. Check the card's `preload`.")
        if ready.problem:
            raise InputError(
                f"The card's `preload` failed: {ready.problem[:500]}. List only modules that its `requirements` "
                "install, and that need no task or model to load."
            )

    def start(self, program: Program) -> None:
        """Send the program's files, and start it."""
        self.reusable = False
        files = dict(program.files) if self._in_task else {**program.files, **_site(program.early_imports)}
        self._upload(
            files,
            type="start",
            modes={name: program.modes.get(name, 0o755) for name in files},
            outputs=list(program.outputs),
            serves=program.serves,
            user=program.user,
            script=program.script,
            bytecode=not (program.early_imports or program.clock_in_workdir or self._in_task),
            **_order(program),
        )

    def enter_task(self, workdir: str | None, env: Mapping[str, str], disk_mb: int) -> None:
        """The first order in a task's container."""
        self._in_task = True
        self._send(type="enter", workdir=workdir, env=dict(env), disk_mb=disk_mb)

    def remove(self, *paths: str) -> None:
        self._send(type="remove", names=paths)

    def keep_alive(self) -> None:
        """A guest that hears nothing for long ends by itself."""
        if time.monotonic() - self._spoke > PING_SECONDS:
            self._send(type="ping")

    def next(self, timeout: float) -> Any | None:
        """The next event, if one comes in time. Raises Unavailable if the sandbox is gone."""
        self.keep_alive()
        try:
            event = self.events.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(event, Fault):
            raise Unavailable(f"The sandbox broke: {event.message[:300]}")
        self.reusable = isinstance(event, Exit) and event.reusable
        return event

    def respond(self, request: Request, response: Response, *, tick: bool = False) -> None:
        """With `tick`, the program's clock moves on first."""
        real = {mask: path for path, mask in self._channel.masks.items() if mask == WORKDIR}
        body = base64.b64encode(_replace(response.body, real)).decode()
        head = {"status": response.status, "content_type": response.content_type}
        self._send(type="reply", id=request.id, body=body, tick=tick, **head)

    def forward(self, number: int, request: Request) -> None:
        """Send a request to a program that serves. Its answer is the ProgramResponse event with this number."""
        head = {"method": request.method, "path": request.path, "content_type": request.content_type}
        self._send(type="forward", id=number, body=base64.b64encode(request.body).decode(), **head)

    def wait(self, seconds: float, cancelled: threading.Event | None = None) -> Exit | None:
        """For a program that calls no model. None if it is still running after that time."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if cancelled and cancelled.is_set():
                raise Halt("Interrupted.")
            event = self.next(0.1)
            if isinstance(event, Exit):
                return event
            if isinstance(event, Request):
                self.respond(event, Response(b"{}", status=404))
        return None

    def kill(self) -> None:
        """End the program. Its Exit follows."""
        self._send(type="stop")

    def stop(self) -> Exit:
        """Kill the program, and take what it has left so far."""
        self.kill()
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            if isinstance(event := self.next(1), Exit):
                return event
        raise Unavailable("The sandbox does not answer.")

    def dismiss(self) -> None:
        with suppress(Unavailable):
            self._send(type="end")

    def _upload(self, files: Mapping[str, bytes | Path], **order: Any) -> None:
        """Files, and then an order. Small ones share a write, since each write wakes the guest."""
        lines = []
        for name, content in files.items():
            for chunk in _chunks(content):
                lines.append(json.dumps({"type": "file", "name": name, "data": base64.b64encode(chunk).decode()}))
                if len(chunk) > io.DEFAULT_BUFFER_SIZE or len(lines) == 64:
                    self._write("\n".join(lines))
                    lines.clear()
        self._write("\n".join([*lines, json.dumps(order)]))

    def _send(self, **frame: Any) -> None:
        self._write(json.dumps(frame))

    def _write(self, line: str) -> None:
        self._spoke = time.monotonic()
        try:
            with self._writing:
                self._channel.write(line.encode() + b"\n")
        except OSError as error:
            raise Unavailable(f"The sandbox is gone: {error}") from None

    def _read(self) -> None:
        masks = self._channel.masks
        try:
            for frame in frames(self._channel.read()):
                if isinstance(frame, Request | ProgramResponse):
                    frame.body = _replace(frame.body, masks)
                elif isinstance(frame, Exit):
                    frame.log = _replace(frame.log, masks)
                    frame.answer = frame.answer and _replace(frame.answer, masks)
                self.events.put(frame)
            self.events.put(
                Fault(message="it ended before its program did. It was killed, or its image has no python3.")
            )
        except Exception as error:  # Whatever the transport raises, the episode must hear of it.
            self.events.put(Fault(message=str(error)))


@cache
def _site(early_imports: bool) -> dict[str, bytes]:
    source = (GUEST / "fixed_randomness.py").read_bytes()
    if early_imports:
        source = source.replace(b"import sys\n", b"import sys, random, typing\n")
    return {".warmstart/site/sitecustomize.py": source}


@cache
def _guest_source() -> str:
    sources = {name: (GUEST / f"{name}.py").read_text(encoding="utf-8") for name in _MODULES}
    return f"exec({_LOAD.format(sources=sources)!r})"


def _order(program: Program) -> dict[str, Any]:
    clock = {"clock": program.clock, "clock_in_workdir": program.clock_in_workdir}
    return {"command": list(program.command), "defaults": ENVIRONMENT, "env": dict(program.env), **clock}


def _replace(data: bytes, pairs: Mapping[str, str]) -> bytes:
    for old, new in pairs.items():
        data = data.replace(old.encode(), new.encode())
    return data


def _chunks(content: bytes | Path) -> Iterator[bytes]:
    if isinstance(content, bytes):
        yield content
        return
    with content.open("rb") as file:
        yield file.read(CHUNK)
        yield from iter(lambda: file.read(CHUNK), b"")
