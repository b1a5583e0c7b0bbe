"""CPU for one more attempt, under release 0.1.0 and under this tree, on the same scripted recipe. Linux only.

    python perf/cpu.py [--traces 10 60] [--rounds 1] [--only today]

Each release runs `generate` at both sizes, and the difference takes its start out. `command` is that process alone,
and `all` adds every process that it starts: the Prefect server and the sandboxes. The scripted provider is in neither.
It needs a checkout with the project's history. Exits 1 if an attempt costs over 0.6 of what it did.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import bench
import chain

RELEASE = "80b61e3"
TARGET = 0.6
ROOT = Path(__file__).parents[1]
SUBREAPER = 36


def released_answer(body: dict[str, Any]) -> str:
    """Its injector planned one error at a time, and its checker had other keys."""
    if body["model"] == "checker":
        return json.dumps(
            {"reason": "scripted", "shows_mode": True, "causes_failure": True, "gives_itself_away": False}
        )
    return chain.injector(body) if body["model"] == "injector" else chain.agent(body)


def entry_point(tree: Path) -> str:
    project = tomllib.loads((tree / "warmstart" / "pyproject.toml").read_text())["project"]
    return "from {} import {} as main; raise SystemExit(main())".format(*project["scripts"]["warmstart"].split(":"))


def generate(tree: Path, script: Callable[[dict], Any], traces: int) -> tuple[float, ...]:
    """The attempts and calls of one run, and the CPU seconds of the command and of all."""
    provider, before = bench.Provider(script=script), os.times()
    with bench.folder() as where, (where / "printed").open("w+") as printed, (where / "said").open("w+") as said:
        recipe = bench.recipe(where, provider, traces, concurrency=8)
        command = [sys.executable, "-P", "-c", entry_point(tree), "generate", recipe, "--json"]
        process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(tree)}, stdout=printed, stderr=said)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        if process.wait():
            sys.exit(f"generate failed under {tree}:\n{(where / 'said').read_text()[-3000:]}")
        with suppress(ChildProcessError):
            while True:  # A process counts once it has been waited for, and orphans come to us.
                os.wait()
        attempts = sum(json.loads((where / "printed").read_text())["outcomes"].values())
    provider.close()
    own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return attempts, len(provider.requests), own, sum(os.times()[2:4]) - sum(before[2:4])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--traces", nargs=2, type=int, default=[10, 60], help="the two sizes")
    parser.add_argument("--rounds", type=int, default=1, help="how often to repeat all four runs")
    parser.add_argument("--only", choices=[RELEASE, "today"])
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(SUBREAPER, 1, 0, 0, 0)
    with bench.folder() as trees:
        (old := trees / RELEASE / "warmstart").mkdir(parents=True)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=old, input=archive, check=True)
        (trees / "today").mkdir()
        (trees / "today" / "warmstart").symlink_to(ROOT.resolve())
        # Or the first run would pay for it, and the difference would be too small.
        subprocess.run([sys.executable, "-m", "compileall", "-q", "-x", "tests|/[.]", old, ROOT], check=True)
        scripts = {RELEASE: released_answer, "today": bench.answer}
        added = {name: [0.0] * 4 for name in scripts if options.only in (None, name)}
        for _ in range(options.rounds):
            for sign, traces in zip((-1, 1), options.traces, strict=True):
                for name, sums in added.items():
                    used = generate(trees / name, scripts[name], traces)
                    added[name] = [total + sign * more for total, more in zip(sums, used, strict=True)]
    print(f"{'for each attempt':18}{'calls':>9}{'command s':>11}{'all s':>9}")
    for name, (attempts, calls, own, whole) in added.items():
        print(f"{name:18}{calls / attempts:9.1f}{own / attempts:11.3f}{whole / attempts:9.3f}")
    if options.only:
        return 0
    then, now = (whole / attempts for attempts, _, _, whole in added.values())
    print(f"today / {RELEASE}: {now / then:.2f}")
    return now / then > TARGET


if __name__ == "__main__":
    sys.exit(main())
