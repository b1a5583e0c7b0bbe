"""Runs in the sandbox: the warm parent, which imports modules once, sees no task, and forks for each episode.

It is the card's own command, held in `sitecustomize` before Python has opened the script. A fork returns from there,
and so has the arguments, tracebacks and exit of a cold start. The guest sends it nothing but a pipe and a port.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import gc
import io
import json
import os
import random
import socket
import sys
import threading
from pathlib import Path

DUMPABLE, SUBREAPER = 4, 36
USUAL = ["base64", "concurrent.futures.thread", "encodings.idna", "subprocess", "typing", "urllib.request"]
"""What an agent with no framework spends most of its start on."""

prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: 0


def serve(order: str) -> None:
    """Returns only in a fork."""
    fd, command, preload = json.loads(order)
    guest = socket.socket(fileno=fd)
    guest.set_inheritable(False)
    try:
        prctl(DUMPABLE, 0, 0, 0, 0)  # Episodes run as the same user, and must not reach this memory through /proc.
        prctl(SUBREAPER, 1, 0, 0, 0)  # Whatever an episode leaves running becomes our child.
        inherited: dict[str, object] = {}
        atexit.register(_abandon, inherited)  # The first to be registered is the last to run.
        _tell(guest, _load(preload))
        inherited |= {name: module for name, module in sys.modules.items() if name != "__main__"}
        loaded = {name.partition(".")[0] for name in sys.modules} - {"sitecustomize", "__main__"}
        state = random.getstate()
        own = [folder for folder in sys.path if Path(folder).is_relative_to(Path.cwd())]
        searched = [str(Path(sys.argv[0]).parent), *own]
        gc.freeze()  # Or each fork would copy every page when it collects.
        while True:
            port, (output,), *_ = socket.recv_fds(guest, 8, 1)
            if not (child := os.fork()):
                break
            os.close(output)
            while (ended := os.wait())[0] != child:
                pass
            _tell(guest, [os.waitstatus_to_exitcode(ended[1]), childless := _childless()])
            if not childless:  # The guest either kills them or drops us.
                with contextlib.suppress(ChildProcessError):
                    while os.wait():
                        pass
                _tell(guest, True)
        os.setsid()
        _tell(guest, os.getpid())
        guest.close()
        _become_episode(output, state, own)
        if int(port):
            os.environ["WARMSTART_PORT"] = port.decode()
        if _shadowed(loaded, searched):
            os.execvp(command[0], command)
    except BaseException:  # Python would report it and run the script, outside any episode.
        os._exit(1)


def _tell(guest: socket.socket, value: object) -> None:
    guest.sendall(json.dumps(value).encode() + b"\n")


def _load(preload: list[str]) -> str | None:
    """What went wrong, if anything."""
    for name in USUAL + preload:
        try:
            __import__(name)
        except Exception as error:
            return f"importing {name} raised {error!r}"
        if threading.active_count() > 1:
            return f"importing {name} starts a thread, which a fork would lose"
    return None


def _abandon(inherited: dict[str, object]) -> None:
    """Taking the parent's modules apart would cost more than a short episode. The program's own end as usual."""
    for each in gc.get_objects():  # One of them may hold on to a file that the program never closed.
        if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                each.flush()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))
    for name in inherited:
        sys.modules.pop(name, None)


def _childless() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return True
    return False


def _become_episode(output: int, state: tuple[object, ...], own_folders: list[str]) -> None:
    prctl(DUMPABLE, 1, 0, 0, 0)
    # When memory runs out, the kernel takes the episode and not the guest. Nobody may write this before the prctl.
    with contextlib.suppress(OSError):
        os.write(score := os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")
        os.close(score)
    nothing = os.open(os.devnull, os.O_RDONLY)
    for source, target in ((nothing, 0), (output, 1), (output, 2)):
        os.dup2(source, target)
    os.close(nothing)
    os.close(output)
    # These two reseed themselves in a fork, which a cold start does not.
    random.setstate(state)
    if names := getattr(sys.modules.get("tempfile"), "_name_sequence", None):
        names._rng_pid = os.getpid()
    for folder in own_folders:
        sys.path_importer_cache.pop(folder, None)


def _shadowed(loaded: set[str], folders: list[str]) -> bool:
    """Whether the program has a module of its own, such as `email.py`, that a cold start would import instead."""
    # Each object that a fork touches costs it a page, so this does without `pathlib`.
    names = [name for folder in folders if os.path.isdir(folder) for name in os.listdir(folder)]  # noqa: PTH112, PTH208
    return any((name.rpartition(".")[0] or name) in loaded for name in names)
