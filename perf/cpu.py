"""CPU for one more attempt, under release 0.1.0 and under this tree, on the same scripted recipe. Linux only.

    python perf/cpu.py [--traces 10 210] [--rounds 1] [--only today]

Each release runs `generate` at both sizes, and the difference takes its start out. The two take turns every few
seconds, so that they meet the same machine. `command` is that process alone, and `all` adds every process that it
starts: the Prefect server and the sandboxes. The scripted provider is in neither.
It needs a checkout with the project's history. Exits 1 if an attempt costs over 0.6 of what it did.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import threading
import tomllib
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import bench
import chain

RELEASE = "80b61e3"
TARGET = 0.6
ROOT = Path(__file__).parents[1]
SUBREAPER = 36
TURN = 50
"""Calls, which take two or three seconds."""


def released_answer(body: dict[str, Any]) -> str:
    """Its injector planned one error at a time, and its checker had other keys."""
    if body["model"] == "checker":
        return json.dumps(
            {"reason": "scripted", "shows_mode": True, "causes_failure": True, "gives_itself_away": False}
        )
    return chain.injector(body) if body["model"] == "injector" else chain.agent(body)


SCRIPTS = {RELEASE: released_answer, "today": bench.answer}


def entry_point(tree: Path) -> str:
    project = tomllib.loads((tree / "warmstart" / "pyproject.toml").read_text())["project"]
    return "from {} import {} as main; raise SystemExit(main())".format(*project["scripts"]["warmstart"].split(":"))


class Turns:
    """Lets one release's calls through at a time. A shared machine's speed can swing by half within a minute."""

    def __init__(self, names: Iterable[str]) -> None:
        self._calls, self._changed = dict.fromkeys(names, 0), threading.Condition()

    def answer(self, name: str, body: dict[str, Any]) -> Any:
        with self._changed:
            self._changed.wait_for(lambda: name == min(self._calls, key=lambda each: self._calls[each] // TURN))
            self._calls[name] += 1
            self._changed.notify_all()
        return SCRIPTS[name](body)

    def leave(self, name: str) -> None:
        with self._changed:
            del self._calls[name]
            self._changed.notify_all()


def timed(tree: Path, recipe: Path) -> tuple[int, float, float]:
    """The attempts of one run, and the CPU seconds of the command and of all. It needs a process to itself."""
    ctypes.CDLL(None).prctl(SUBREAPER, 1, 0, 0, 0)
    printed, said, before = recipe.with_name("printed"), recipe.with_name("said"), os.times()
    command = [sys.executable, "-P", "-c", entry_point(tree), "generate", recipe, "--json"]
    with printed.open("w") as stdout, said.open("w") as stderr:
        process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(tree)}, stdout=stdout, stderr=stderr)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    if process.wait():
        sys.exit(f"generate failed under {tree}:\n{said.read_text()[-3000:]}")
    with suppress(ChildProcessError):
        while True:  # A process counts once it has been waited for, and orphans come to us.
            os.wait()
    own, whole = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), sum(os.times()[2:4]) - sum(before[2:4])
    return sum(json.loads(printed.read_text())["outcomes"].values()), own, whole


def generate(tree: Path, turns: Turns, traces: int) -> tuple[float, ...]:
    """The attempts and calls of one run, and the CPU seconds of the command and of all."""
    provider = bench.Provider(script=partial(turns.answer, tree.name))
    try:
        with bench.folder() as where, ProcessPoolExecutor(1, get_context("spawn")) as apart:
            recipe = bench.recipe(where, provider, traces, concurrency=8)
            attempts, own, whole = apart.submit(timed, tree, recipe).result()
    finally:
        turns.leave(tree.name)
        provider.close()
    return attempts, len(provider.requests), own, whole


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--traces", nargs=2, type=int, default=[10, 210], help="the two sizes")
    parser.add_argument("--rounds", type=int, default=1, help="how often to repeat all four runs")
    parser.add_argument("--only", choices=[RELEASE, "today"])
    options = parser.parse_args()
    with bench.folder() as trees, ThreadPoolExecutor() as pool:
        (old := trees / RELEASE / "warmstart").mkdir(parents=True)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=old, input=archive, check=True)
        (trees / "today").mkdir()
        (trees / "today" / "warmstart").symlink_to(ROOT.resolve())
        # Or the first run would pay for it, and the difference would be too small.
        subprocess.run([sys.executable, "-m", "compileall", "-q", "-x", "tests|/[.]", old, ROOT], check=True)
        added = {name: [0.0] * 4 for name in SCRIPTS if options.only in (None, name)}
        for _ in range(options.rounds):
            for sign, traces in zip((-1, 1), options.traces, strict=True):
                turns = Turns(added)
                runs = {name: pool.submit(generate, trees / name, turns, traces) for name in added}
                for name, run in runs.items():
                    added[name] = [total + sign * more for total, more in zip(added[name], run.result(), strict=True)]
    print(f"{'for each attempt':18}{'calls':>9}{'command s':>11}{'all s':>9}")
    for name, (attempts, calls, own, whole) in added.items():
        print(f"{name:18}{calls / attempts:9.1f}{own / attempts:11.3f}{whole / attempts:9.3f}")
    if options.only:
        return 0
    then, now = (whole / attempts for attempts, _, _, whole in added.values())
    print(f"today / {RELEASE}: {now / then:.3f}")
    return now / then > TARGET


if __name__ == "__main__":
    sys.exit(main())
