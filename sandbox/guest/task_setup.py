"""Runs in a task's own container, as root: starts programs as the task's users, and holds them to its disk."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import re
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from .processes import background
from .work_folder import OWN, WORK, encode, read_capped

RUNTIME = WORK.with_name("runtime")
REWARDS = Path("/logs/verifier")
POLL_SECONDS = 0.1


class TaskSetup:
    """The task's working directory and users. The guest's own folder lies elsewhere."""

    def __init__(self, image: dict[str, Any], order: dict[str, Any]) -> None:
        self.image_since: int = image["since"]
        self._user: str = image["user"] or "0"
        self._home: str | None = image["home"]
        self._env: dict[str, str] = order["env"]
        self._workdir = Path("/", image["workdir"], order["workdir"] or "")
        self._workdir.mkdir(parents=True, exist_ok=True)
        for name in ("agent", "artifacts"):
            open_folder(REWARDS.with_name(name))
        self.disk = DiskWatch(order["disk_mb"] << 20)

    def launch(self, start: dict[str, Any], ours: dict[str, str]) -> tuple[list[str], dict[str, str], dict[str, Any]]:
        """The command, its environment, and how to start it. Raises KeyError for a user that the image lacks."""
        how, home = _account(start["user"] or self._user)
        open_folder(OWN)
        open_folder(REWARDS)
        env = {**start["defaults"], **os.environ, "HOME": self._home or home, **self._env}  # Ours is root's.
        if start["script"]:
            return start["command"], {**env, **start["env"]}, {**how, "cwd": self._workdir}
        given = dict(start["env"])
        imports = [str(WORK / folder) for folder in given.pop("PYTHONPATH", "").split(os.pathsep)]
        env |= {**ours, **given, "WARMSTART_IMPORTS": os.pathsep.join([*imports, str(WORK)])}
        return _with_our_files(start["command"]), env, {**how, "cwd": self._workdir}

    def wait(self, child: int) -> int:
        """The program's exit code, once no process is left. We are the container's init, and so reap all."""
        while (ended := os.wait())[0] != child:
            pass
        with contextlib.suppress(ChildProcessError):
            while True:
                kill_all()
                os.wait()
        self.disk.look(count=True)
        return os.waitstatus_to_exitcode(ended[1])

    def rewards(self) -> dict[str, str]:
        found = {name: read_capped(REWARDS / name, 1 << 16) for name in ("reward.json", "reward.txt")}
        return {name: encode(data) for name, data in found.items() if data is not None}


class DiskWatch:
    """Ends the program when it has written too much. Docker has such a quota on few file systems."""

    def __init__(self, limit: int) -> None:
        self.full = False
        self._limit = self._room = limit
        self._since, self._free, self._lock = time.time() - 1, _free(), threading.Lock()
        background(self._watch)

    def look(self, *, count: bool = False) -> None:
        """Free space is quick to read, but others use it too. So it only says when to count our own files.

        What others free can hide what we write, so a program's last look must `count` in any case.
        """
        with self._lock:
            before, self._free = self._free, _free()
            self._room -= max(before - self._free, 0)
            if (count or self._room <= 0) and not self.full:
                self._room = self._limit - self._written()
                if self._room <= 0:
                    self.full = True
                    kill_all()

    def _watch(self) -> None:
        while not self.full:
            time.sleep(POLL_SECONDS)
            self.look()

    def _written(self) -> int:
        sizes: dict[tuple[int, int], int] = {}
        for folder, inner, names in os.walk("/"):
            inner[:] = [name for name in inner if Path(folder, name) not in _NOT_ON_DISK]
            for name in (*inner, *names):
                with contextlib.suppress(OSError):
                    if (file := os.lstat(f"{folder}/{name}")).st_ctime >= self._since:
                        sizes[file.st_dev, file.st_ino] = file.st_blocks * 512
        return sum(sizes.values())


_NOT_ON_DISK = {Path("/proc"), Path("/sys"), Path("/dev"), RUNTIME, WORK}


def kill_all() -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)


def open_folder(path: Path) -> None:
    path.mkdir(parents=True, exist_ok=True)
    path.chmod(0o777)


def _free() -> int:
    disk = os.statvfs("/")
    return disk.f_bfree * disk.f_frsize


def _account(spelled: str) -> tuple[dict[str, Any], str]:
    """`user[:group]`, each a name or a number, as Docker reads it. Returns Popen's arguments, and the home."""
    user, _, group = spelled.partition(":")
    try:
        entry = pwd.getpwuid(int(user)) if user.isdigit() else pwd.getpwnam(user)
        uid, gid, home = entry.pw_uid, entry.pw_gid, entry.pw_dir
        others = [each.gr_gid for each in grp.getgrall() if entry.pw_name in each.gr_mem]
    except KeyError:
        if not user.isdigit():
            raise
        uid, gid, home, others = int(user), 0, "/", []
    if group:
        gid, others = int(group) if group.isdigit() else grp.getgrnam(group).gr_gid, []
    return {"user": uid, "group": gid, "extra_groups": others}, home


def _with_our_files(command: list[str]) -> list[str]:
    """The card's command, for a working directory and an image that hold neither its files nor its Python."""
    first, *rest = (str(WORK / word) if os.path.isfile(WORK / word) else word for word in command)  # noqa: PTH113
    python, name = str(RUNTIME / "bin" / "python3"), Path(first).name
    if re.fullmatch(r"python[\d.]*", name):
        # With -m, the task's folder would come first on the path, and its modules would hide the agent's.
        return [python, *(["-P"] if "-m" in rest[:3] and sys.version_info >= (3, 11) else []), *rest]
    script = RUNTIME / "scripts" / name
    return [python, str(script), *rest] if first == name and script.exists() else [first, *rest]
