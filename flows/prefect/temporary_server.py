"""Prefect's API for one run, where the user has no server of their own.

Prefect's own temporary server shares one SQLite file among runs, writes to the terminal, takes Ctrl-C for itself and
outlives a `kill -9`. This one has a database to itself, and ends when its standard input closes.
"""

import asyncio
import gc
import logging
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from contextvars import ContextVar
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...core.errors import Halt
from ...core.files import cache_dir, replacing
from ...core.interrupts import interrupt_deferred

NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
}
QUIET = NO_TELEMETRY | {"PREFECT_LOGGING_LEVEL": "CRITICAL", "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL"}
_LOGGERS = ("prefect", "prefect.flow_runs", "prefect.task_runs", "prefect._internal")

AsgiApp = Callable[[Any, Any, Any], Awaitable[None]]

_within_api = ContextVar("within_api", default=False)
_temporary = ContextVar("temporary", default=False)


def import_prefect() -> None:
    """Import it with no telemetry, and without the ~/.prefect and the root log handler that it would add."""
    if "prefect.main" in sys.modules:
        return
    handlers, level = list(logging.root.handlers), logging.root.level
    with _without_telemetry(), interrupt_deferred():
        import_module("prefect.main")
        import_module("prefect.logging.configuration").setup_logging()
        logging.root.handlers[:] = handlers
        logging.root.setLevel(level)


def _without_telemetry() -> AbstractContextManager[None]:
    """A user who has no ~/.prefect gets a folder in our cache instead."""
    cache_dir().mkdir(parents=True, exist_ok=True)
    home = {} if (Path.home() / ".prefect").exists() else {"PREFECT_HOME": str(cache_dir() / "prefect-home")}
    return _defaults_in_environment(NO_TELEMETRY | home)


@contextmanager
def prefect_api() -> Iterator[None]:
    """Within this, flows report to the user's Prefect server if they have set one, and else to a temporary one.

    It leaves the process as it found it, since that may be a notebook with flows of its own.
    """
    with ExitStack() as stack:
        if not (_within_api.get() or _in_users_flow()):
            stack.callback(_within_api.reset, _within_api.set(True))
            stack.enter_context(_without_telemetry())
            _connect(stack)
        yield


def is_watched() -> bool:
    """Whether anyone could look at a task run. Under the temporary server, none is worth making."""
    return not _temporary.get()


def _in_users_flow() -> bool:
    return "prefect" in sys.modules and import_module("prefect.context").FlowRunContext.get() is not None


def _connect(stack: ExitStack) -> None:
    server = stack.enter_context(ExitStack())
    # It starts up while this process imports Prefect. If a profile turns out to name a server, it goes unused.
    ready = None if os.environ.get("PREFECT_API_URL") else server.enter_context(_temporary_server())
    import_prefect()
    from prefect import get_client, settings
    from prefect.events.clients import NullEventsClient
    from prefect.events.worker import EventsWorker

    for logger in map(logging.getLogger, () if "PREFECT_LOGGING_LEVEL" in os.environ else _LOGGERS):
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
    stack.enter_context(_defaults_in_environment(QUIET))  # For the workers of a cluster on this machine.
    updates: dict[Any, Any] = {settings.PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: False}
    if (url := settings.get_current_settings().api.url) or not ready:
        server.close()
        with get_client(sync_client=True) as client:
            if client.api_healthcheck():
                raise Halt(f"No Prefect server answers at {url}. Start it, or unset PREFECT_API_URL to do without.")
    else:
        updates[settings.PREFECT_API_URL], updates[settings.PREFECT_API_AUTH_STRING] = ready()
        updates[settings.PREFECT_LOGGING_TO_API_ENABLED] = False
        # Nobody can look at this server, so it is sent no events.
        stack.callback(_temporary.reset, _temporary.set(True))
        EventsWorker.set_client_override(NullEventsClient)
        stack.callback(EventsWorker.set_client_override, None)
    stack.enter_context(settings.temporary_settings(updates))


@contextmanager
def _defaults_in_environment(defaults: Mapping[str, str]) -> Iterator[None]:
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


@contextmanager
def _temporary_server() -> Iterator[Callable[[], tuple[str, str]]]:
    """Yields a function that waits for it, and returns its address and password."""
    password, home = f"warmstart:{secrets.token_hex()}", tempfile.mkdtemp(prefix="warmstart-prefect-")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | QUIET
    env |= {"PREFECT_HOME": home, "PREFECT_SERVER_API_AUTH_STRING": password, "PREFECT_UI_ENABLED": "0"}
    env |= {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "0", "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "0"}
    with (Path(home) / "log").open("wb") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        child = subprocess.Popen([sys.executable, "-P", "-m", __name__], env=env, start_new_session=True, **pipes)

    def ready() -> tuple[str, str]:
        assert child.stdout
        port = child.stdout.readline().strip().decode()
        if not port.isdecimal():
            said = (Path(home) / "log").read_text(encoding="utf-8", errors="replace")[-1000:]
            raise Halt(f"Prefect's temporary server did not start. Set PREFECT_API_URL to use your own.\n{said}")
        return f"http://127.0.0.1:{port}/api", password

    with child:
        yield ready


def _serve(home: Path) -> None:
    def end_with_host() -> None:
        sys.stdin.read()
        shutil.rmtree(home, ignore_errors=True)
        os._exit(0)

    threading.Thread(target=end_with_host, daemon=True).start()
    # Migrating an empty database takes seconds, so a migrated one is kept.
    migrated, database = cache_dir() / f"prefect-{version('prefect')}.db", home / "prefect.db"
    if migrated.exists():
        shutil.copyfile(migrated, database)
        os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
    gc.disable()  # Starting makes little garbage, and looking for it is a fifth of the time.
    import uvicorn
    from prefect.server.api.server import create_app

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                if not migrated.exists():
                    _copy_database(database, migrated)
                gc.freeze()
                gc.enable()
                print(listener.getsockname()[1], flush=True)

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply's body is held back for 40 ms.
    app = _one_at_a_time(create_app(ephemeral=True, webserver_only=True, final=True))
    Server(uvicorn.Config(app, log_level="error")).run([listener])


def _one_at_a_time(app: AsgiApp) -> AsgiApp:
    """SQLite refuses one of two subflows that start or end together, and its client waits seconds to ask again."""
    turn = asyncio.Lock()

    async def in_turn(scope: Any, receive: Any, send: Any) -> None:
        async with turn if scope["type"] == "http" else nullcontext():
            await app(scope, receive, send)

    return in_turn


def _copy_database(source: Path, target: Path) -> None:
    with (
        replacing(target) as scratch,
        closing(sqlite3.connect(source)) as old,
        closing(sqlite3.connect(scratch)) as new,
    ):
        old.backup(new)


if __name__ == "__main__":
    _serve(Path(os.environ["PREFECT_HOME"]))
