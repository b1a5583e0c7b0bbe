"""The same guest as a plain process: a clean environment and a fresh folder, but no isolation."""

import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NoReturn

from filelock import FileLock

from ...core.errors import InputError, log
from ...core.files import cache_dir, replacing
from ...core.records import digest
from ..guest.clock import HOST_TIMELINE, SHARED_TIMELINE
from ..program import BOOT, COMPILE, GUEST, LINK, NO_TASK_IMAGES, NO_WRITABLE_FOLDERS, WORKDIR, Channel, Limits, Runtime
from ..task_image import TaskImage


class Pipes:
    """The channel to a guest that is a child process."""

    def __init__(self, guest: subprocess.Popen[bytes], masks: Mapping[str, str]) -> None:
        assert guest.stdin and guest.stdout
        self.masks = masks
        self._guest, self._stdin, self._stdout = guest, guest.stdin, guest.stdout

    def write(self, data: bytes) -> None:
        self._stdin.write(data)
        self._stdin.flush()

    def read(self) -> Iterator[bytes]:
        with self._stdout:
            yield from iter(lambda: os.read(self._stdout.fileno(), 1 << 16), b"")

    def close(self) -> None:
        with suppress(OSError):
            self._stdin.close()
        try:
            self._guest.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(self._guest.pid, signal.SIGKILL)
            self._guest.wait()


class ProcessSandbox:
    """Runs each guest as a child process."""

    opens_tasks = False

    def prepare(self, runtime: Runtime) -> str:
        return virtual_environment(runtime)

    @contextmanager
    def open(self, runtime: Runtime, limits: Limits, writable: Sequence[str] = ()) -> Iterator[Channel]:
        if writable:
            raise InputError(NO_WRITABLE_FOLDERS)
        venv = self.prepare(runtime)
        folder = Path(tempfile.mkdtemp(prefix="warmstart-")).resolve()
        with guest_process([sys.executable, *BOOT, "--on-host"], folder, venv) as pipes:
            pipes.masks = {str(folder / "work"): WORKDIR, str(folder / HOST_TIMELINE): SHARED_TIMELINE, **pipes.masks}
            yield pipes

    def open_task(self, runtime: Runtime, limits: Limits, image: TaskImage, disk_mb: int) -> NoReturn:
        raise InputError(NO_TASK_IMAGES)


@contextmanager
def guest_process(command: list[str], folder: Path, venv: str) -> Iterator[Pipes]:
    """Run a guest in a temporary folder, which goes with it. It works one level down, since `ls -a` shows `..`."""
    (folder / "work").mkdir(exist_ok=True)
    guest = subprocess.Popen(
        command,
        cwd=folder / "work",
        env={"PATH": path_of(venv), "WARMSTART_LIBRARY": host_library()},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is for the host, which then closes the pipe.
    )
    # Tracebacks name these folders. They read as in the default image, wherever they are on this machine.
    library = {f"{prefix}/lib/python": "/usr/local/lib/python" for prefix in (venv, sys.base_prefix)}
    pipes = Pipes(guest, {**library, f"{venv}/": "/usr/local/"})
    try:
        yield pipes
    finally:
        pipes.close()
        shutil.rmtree(folder, ignore_errors=True)


def path_of(venv: str) -> str:
    return os.pathsep.join([f"{venv}/bin", "/usr/local/bin", "/usr/bin", "/bin"])


def host_library() -> str:
    """The path of guest/repeatable.c as this machine compiles it, or "" if it cannot."""
    return _compiled(cache_dir())


@cache
def _compiled(cache_folder: Path) -> str:
    source = GUEST / "repeatable.c"
    library = cache_folder / "libraries" / f"{digest(source.read_text('utf-8'), COMPILE, platform.machine())[:16]}.so"
    try:
        if not library.exists():
            with replacing(library) as scratch:
                subprocess.run(
                    [*COMPILE.split(), "-o", scratch, source, *LINK.split()], capture_output=True, check=True
                )
    except (OSError, subprocess.CalledProcessError):
        log.warning(
            "Episodes have the real clock here, so a date or a file time in a request will drift. "
            "To hold it, use Docker, or Linux with a C compiler (`cc`)."
        )
        return ""
    return str(library)


def virtual_environment(runtime: Runtime) -> str:
    """One with the card's requirements. `apt` and `image` are left to this machine."""
    folder = cache_dir() / "venvs" / digest(sys.base_prefix, sys.version, runtime.requirements)[:16]
    ready = folder / "ready"
    if not ready.exists():
        with FileLock(folder.with_suffix(".lock")):
            if not ready.exists():
                _create(folder, runtime)
                ready.touch()
    return str(folder)


def _create(folder: Path, runtime: Runtime) -> None:
    requirements, (usual, alone) = runtime.requirements, runtime.split_requirements()
    commands = [[sys.executable, "-m", "venv", "--clear", *([] if requirements else ["--without-pip"]), str(folder)]]
    install = [f"{folder}/bin/python", "-m", "pip", "install", "--disable-pip-version-check"]
    commands += [[*install, *usual]] * bool(usual) + [[*install, "--no-deps", *alone]] * bool(alone)
    for command in commands:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            raise InputError(
                f"Could not install the card's `requirements` ({', '.join(requirements)}). Check their names and "
                f"versions.\n{(done.stderr or done.stdout)[-1000:]}"
            )
