"""An environment: an HTTP server in a sandbox of its own, which holds the state that the agent acts on.

The agent's requests reach it under /env/. Only the host can ask for /result.
"""

import itertools
import json
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import Field, field_validator, model_validator

from ..core.errors import Halt, Unavailable, unknown
from ..core.text import Json, clean, shorten
from ..sandbox.connection import GuestConnection, Response
from ..sandbox.guest_frames import Exit, ProgramResponse, Request
from ..sandbox.program import Limits, Program, Sandbox
from ..sandbox.warm_pool import launched
from .episode import EnvironmentReport, Termination
from .gateway.routes import TOOL
from .problem import Attachment
from .replay_rules import ReplayRules
from .system import SNAPSHOT, System, SystemCard, files_of

NO_ENVIRONMENT = f"{TOOL}environment"
"""With no environment, its requests go to `live` as this tool's: a check stands in for it, and a run refuses."""

MIN_PROCESSES = 1024
"""Threads count as processes, and a browser starts hundreds."""

START_SECONDS = 30
"""How long `check` waits for it to listen."""

STOP_SECONDS = 5
"""How long its sandbox may take to be emptied for the next episode. After that it is dropped."""

UNTOUCHED = "the system sent no request to the environment."
"""The detail of a report of no success on an episode with no action."""

Fetch = Callable[[bytes], Response]

_KEYS = (
    *("command", "files", "requirements", "apt", "image", "env", "preload", "tools", "services"),
    *("writable", "try_each_task"),
)
_NOT_WRITABLE = ("bin", "dev", "etc", "lib", "lib64", "proc", "sbin", "sys", "usr", "warmstart")
_NOT_FOUND = Response(b'{"error": "Not found."}', status=404)
_CONNECT_ONLY = Request.model_construct(method="", path="/", body=b"")
_NOISE = re.compile(r"(?m)^-{40}$|RemoteDisconnected\(.*\)\Z")


class SavedEnvironmentCard(SystemCard):
    """An environment's card as a dataset saves it."""

    writable: list[str] = Field(default_factory=list)
    """Folders that it can write beside its working directory, such as `/tmp`. Each starts empty, and counts toward
    `limits.memory_mb`. An environment that has some runs only in Docker."""
    try_each_task: bool = False
    """True if some tasks may not start, or may not fail with nothing done. `check` then tries each with no agent, and
    so does a run before it pays for one."""

    @field_validator("writable")
    @classmethod
    def _own_folders(cls, folders: list[str]) -> list[str]:
        for folder in folders:
            if not re.fullmatch(r"(/\.?\w[\w.-]*)+/?", folder):
                raise ValueError(f"{folder!r} is not a folder's full path. Write it as /tmp or /home/user.")
            if folder.split("/")[1] in _NOT_WRITABLE:
                raise ValueError(f"an empty {folder} would hide what the sandbox needs. Choose one such as /home/user.")
        return [folder.rstrip("/") for folder in folders]


class EnvironmentCard(SavedEnvironmentCard):
    """The keys of a system card that declare a program, and two of its own."""

    @model_validator(mode="before")
    @classmethod
    def _program_only(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if stranger := next((key for key in value if key not in _KEYS), None):
            raise ValueError(unknown("key", stranger, _KEYS))
        if value.get("tools") not in (None, [], ["fetch"]):
            raise ValueError("tools: an environment has only one. Write `tools: [fetch]`.")
        return value | {"name": "environment"}


@dataclass(frozen=True)
class Environment:
    """An environment's program. Its card and files are read, saved and hashed as a system's are."""

    program: System

    @classmethod
    def of(cls, card: EnvironmentCard, path: Path) -> "Environment":
        return cls(System(card, {name: file.read_bytes() for name, file in files_of(card, path).items()}))

    @classmethod
    def load(cls, folder: Path) -> "Environment":
        return cls(System.load(folder / SNAPSHOT, SavedEnvironmentCard))

    @property
    def card(self) -> SavedEnvironmentCard:
        assert isinstance(self.program.card, SavedEnvironmentCard)
        return self.program.card

    def task_environment(self, row: Json, *, reports: bool, given: Sequence[Attachment] = ()) -> "TaskEnvironment":
        card, own = self.card, {each.name: each.path for each in given}
        files = own | self.program.files | {".warmstart/task.json": json.dumps(row).encode()}
        preload = ["http.server", *card.preload]
        program = Program(
            card.runtime(), card.command, files, card.env, serves=True, writable=card.writable, preload=preload
        )
        return TaskEnvironment(program, bool(card.tools), reports)


@dataclass(frozen=True)
class TaskEnvironment:
    """An environment, given one task."""

    program: Program
    fetches: bool
    reports: bool
    """Whether the grader reads its /result."""


class EnvironmentBroken(Exception):
    """The environment failed, which says nothing of the agent."""

    def __init__(self, detail: str, termination: Termination = "environment_error") -> None:
        super().__init__(f"the environment {detail}")
        self.termination: Termination = termination


def is_for_environment(path: str) -> bool:
    return path.partition("?")[0].split("/")[:2] == ["", "env"]


class RunningEnvironment:
    """One episode's environment. It takes requests one at a time, in the order in which they were made."""

    def __init__(self, task_environment: TaskEnvironment, guest: GuestConnection, limits: Limits, fetch: Fetch) -> None:
        self._task_environment, self._guest, self._limits = task_environment, guest, limits
        self._fetch = fetch if task_environment.fetches else None
        self._numbers = itertools.count()
        self._awaited: dict[int, tuple[Request, Callable[[Response], object]]] = {}
        self.touched = False
        self._closed = threading.Event()
        self._stopping = False
        self.failure: Exception | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def forward(self, request: Request, then: Callable[[Response], object]) -> None:
        """Pass on a request of the agent's. A server may resolve `..`, which would lead out of /env/."""
        path = request.path.partition("?")[0]
        while (plainer := unquote(path)) != path:
            path = plainer
        if ".." in path or "\\" in path or not (request.path.isascii() and request.path.isprintable()):
            then(_NOT_FOUND)
        else:
            self.touched = True
            self._send(request, then)

    def report(self, answer: str | None, cancelled: threading.Event | None = None) -> EnvironmentReport | None:
        """None if the grader reads none. Raises EnvironmentBroken."""
        if not self._task_environment.reports:
            return None
        request = Request.model_construct(method="POST", path="/result", body=json.dumps({"answer": answer}).encode())
        if (response := self._ask(request, self._limits.seconds, cancelled)) is None:
            raise EnvironmentBroken(
                f"did not answer POST /result in {self._limits.seconds:g} s (`limits.seconds`).", "timeout"
            )
        report = _read_report(response)
        return report if self.touched or report.success else report.model_copy(update={"detail": UNTOUCHED})

    def wait_until_ready(self) -> None:
        """Raises EnvironmentBroken."""
        if self._ask(_CONNECT_ONLY, START_SECONDS, None) is None:
            fix = "Have it listen on 127.0.0.1, at the port in $WARMSTART_PORT, before any slow set-up."
            raise EnvironmentBroken(f"took no connection in {START_SECONDS:g} s. {fix}", "timeout")

    def _ask(self, request: Request, seconds: float, cancelled: threading.Event | None) -> Response | None:
        reply: Future[Response] = Future()
        self._send(request, reply.set_result)
        for _ in range(round(seconds * 10)):
            with suppress(TimeoutError):
                return reply.result(0.1)
            if self.failure:
                raise self.failure
            if cancelled and cancelled.is_set():
                raise Halt("Interrupted.")
        return None

    def stop(self) -> None:
        """End a server that is idle and well, so that its sandbox may serve another episode."""
        if not (self.failure or self._awaited):
            self._stopping = True
            with suppress(Unavailable):
                self._guest.kill()
                self._listener.join(STOP_SECONDS)

    def close(self) -> None:
        self._closed.set()

    def _send(self, request: Request, then: Callable[[Response], object]) -> None:
        self._awaited[number := next(self._numbers)] = request, then
        self._guest.forward(number, request)

    def _listen(self) -> None:
        try:
            while not self._closed.is_set():
                self._handle(self._guest.next(0.1))
        except Exception as error:  # The episode's own thread raises it.
            self.failure = error

    def _handle(self, event: Request | ProgramResponse | Exit | None) -> None:
        if isinstance(event, Request):
            fetch = self._fetch if event.path == "/tools/fetch" and not self._stopping else None
            self._guest.respond(event, fetch(event.body) if fetch else _NOT_FOUND)
        elif isinstance(event, Exit) and self._stopping:
            self.close()
        elif event and (event.out_of_memory or (isinstance(event, Exit) and event.code == -9)):
            raise EnvironmentBroken(
                f"was killed; its limit is {self._limits.memory_mb} MB (`limits.memory_mb`).", "out_of_memory"
            )
        elif isinstance(event, Exit):
            raise EnvironmentBroken(f"exited with code {event.code}{_output(event.log)}")
        elif isinstance(event, ProgramResponse):
            request, then = self._awaited.pop(event.id)
            if event.status >= 500:
                asked = f"{request.method} {shorten(request.path, 200)}"
                # This is how the guest says that no reply came. The body is then the server's output.
                dropped = (event.status, event.content_type) == (502, "text/plain")
                fault = f"failed on {asked}" if dropped else f"answered {asked} with status {event.status}"
                raise EnvironmentBroken(fault + _output(event.body))
            then(Response(event.body, event.status, event.content_type))


@contextmanager
def start_environment(
    task_environment: TaskEnvironment,
    sandbox: Sandbox,
    limits: Limits,
    fetch: Fetch,
    rules: ReplayRules | None = None,
    cancelled: threading.Event | None = None,
) -> Iterator[RunningEnvironment]:
    program = (rules or ReplayRules()).applied_to(task_environment.program)
    roomy = limits.model_copy(update={"processes": max(limits.processes, MIN_PROCESSES)})
    with launched(sandbox, program, roomy, cancelled) as guest:
        running = RunningEnvironment(task_environment, guest, limits, fetch)
        try:
            yield running
            running.stop()
        finally:
            running.close()


def _read_report(response: Response) -> EnvironmentReport:
    try:
        if response.status == 200:
            return EnvironmentReport.model_validate(clean(json.loads(response.body)))
    except ValueError:
        pass
    said = shorten(response.body.decode(errors="replace"), 200)
    raise EnvironmentBroken(
        f'answered POST /result with {response.status} {said!r}. Answer {{"success": true}} or false.'
    )


def _output(data: bytes) -> str:
    """The end of a sentence: what it wrote, from its last traceback on."""
    _, start, rest = _NOISE.sub("", data.decode(errors="replace")).rpartition("Traceback (most recent call last)")
    return f":\n{text[-1500:]}" if (text := (start + rest).strip()) else ", and gave no output."
