"""Runs in the sandbox: the guest's folder, and what is read from it or removed after an episode."""

from __future__ import annotations

import base64
import contextlib
import os
import py_compile
import shutil
import sys
from pathlib import Path

MAX_ANSWER = 1 << 20
MAX_OUTPUTS = 32 << 20

WORK = Path.cwd()
OWN = WORK / ".warmstart"
CONTAINED = os.getpid() == 1


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def wipe() -> bool:
    """Empty the working directory, which holds the home and temporary folders too."""
    try:
        for path in WORK.iterdir():
            remove(path)
    except (OSError, RecursionError):
        return False
    return True


def link_bytecode(timeline: Path) -> None:
    """Compiling `sitecustomize` is a sixth of Python's start. It is linked, so that the folder holds only text."""
    site, folder = OWN / "site", _bytecode_folder(timeline)
    if not folder.exists():
        compiled = folder / f"sitecustomize.{sys.implementation.cache_tag}.pyc"
        by_hash = py_compile.PycInvalidationMode.CHECKED_HASH
        py_compile.compile(str(site / "sitecustomize.py"), str(compiled), doraise=True, invalidation_mode=by_hash)
    (site / "__pycache__").symlink_to(folder)


def _bytecode_folder(timeline: Path) -> Path:
    """Its name begins as the clock's does, so that a tape calls it the same on every machine."""
    return Path(f"{timeline}-bytecode")


def surroundings(parent: int, timeline: Path) -> list[object] | None:
    """All else that an episode can change for the next one. The clock's own coming and going is no change."""
    try:
        seen: list[object] = [WORK.stat()[:2], os.listxattr(WORK)]
        if (bytecode := _bytecode_folder(timeline)).exists():
            seen += [_mark(path, timeline) for path in (bytecode, *bytecode.iterdir())]
        for pid in (os.getpid(), parent):
            seen += [read_capped(Path(f"/proc/{pid}/limits"), 4096), os.getpriority(os.PRIO_PROCESS, pid)]
            seen += [os.sched_getaffinity(pid), os.sched_getscheduler(pid)]
        if CONTAINED:
            seen += [read_capped(Path("/proc/sysvipc", kind), 4096) for kind in ("shm", "msg", "sem")]
            for _, place, _, options, *_ in map(str.split, Path("/proc/mounts").read_text().splitlines()):
                if options.startswith("rw") and not place.startswith(("/proc", "/sys", str(WORK))):
                    for folder, _, names in os.walk(place):
                        paths = (Path(folder, name) for name in (".", *names))
                        seen += [(path, _mark(path, timeline)) for path in paths if path != timeline]
    except OSError:
        return None
    return seen


def connections_taken() -> int:
    """By all the servers in a container. One that has closed lingers, and keeps the next episode from its port."""
    counters = (CONTAINED and read_capped(Path("/proc/net/snmp"), 1 << 14)) or b""
    rows = [line.split() for line in counters.splitlines() if line.startswith(b"Tcp:")]
    return int(rows[1][rows[0].index(b"PassiveOpens")]) if rows else 0


def _mark(path: Path, timeline: Path) -> object:
    status = path.lstat()
    return (status.st_mode, os.listxattr(path)) if path == timeline.parent else status.st_ctime_ns


def read_capped(path: Path, limit: int) -> bytes | None:
    """One byte over the limit, so that the host can tell. Only plain files: a pipe would block for ever."""
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return file.read(limit + 1)
    return None


def collect(patterns: list[str]) -> dict[str, str]:
    files, room = {}, MAX_OUTPUTS
    for path in sorted({path for pattern in patterns for path in WORK.glob(pattern) if OWN not in path.parents}):
        data = read_capped(path, room) if room >= 0 else None
        if data is not None:
            files[os.fsencode(path.relative_to(WORK)).decode(errors="replace")] = encode(data)
            room -= len(data)
    return files
