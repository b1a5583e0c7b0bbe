"""Ctrl-C or `kill -9` for `generate` and `export`, at 200 random moments: what is lost, doubled or paid for again.

Publishing is a small part of a run, so most moments are drawn from within it. Each command is frozen before it gets
its signal, and the folders then show where it really was. To save their start-up, the commands are forked from a
process that has done the imports, and share one Prefect server. An argument sets another number of moments.
"""

import multiprocessing
import os
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import bench
import datasets
import pyarrow.parquet as pq
import warmstart
import yaml
from warmstart.core.store import Store
from warmstart.flows.prefect.temporary_server import QUIET, prefect_api

MOMENTS, FIRST_TRACES, SLOTS = 200, 12, 4
SPLITS = [{"train": 1}, {"train": 0.6, "test": 0.4}, {"train": 0.4, "dev": 0.3, "test": 0.3}]
FORMATS = ["parquet", "parquet", "whowhen-pro", "whowhen", "atif", "sft"]
AIMS = {"anywhere": 1, "calls": 3, "writing": 3, "swap": 4, "export": 7, "export anywhere": 2}
"""Where a moment is drawn from, with its weight."""
PRELOAD = ["litellm", "warmstart.cli.main", "warmstart.flows.prefect.generate_flow", "warmstart.flows.export_data"]

dice, forks = random.Random(0), multiprocessing.get_context("forkserver")


def command(arguments: list[str], log: Path) -> None:
    """In the child: what the `warmstart` script does."""
    os.setsid()
    with log.open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["warmstart", *arguments]
    import_module("warmstart.cli.main").main()


class Trial:
    """One `out` and its exports, through many stopped commands."""

    def __init__(self, where: Path) -> None:
        self.where, self.out, self.log = where, where / "out", where / "log"
        self.provider = bench.Provider(0.05)
        evidence = {"rollouts": 1, "controls": 0}
        self.recipe = bench.recipe(where, self.provider, FIRST_TRACES, 3, concurrency=SLOTS, evidence=evidence)
        self.seconds: dict[str, float] = {}
        """From each aim's start to the command's end, when it last ran to its end."""
        self.stopped: Counter[tuple[str, str]] = Counter()
        self.faults: list[str] = []
        self.rows: set[str] = set()
        self.exported: dict[str, int] = {}
        self._began = 0

    def run(self, arguments: list[object], aim: str, sign: signal.Signals | None) -> None:
        child = forks.Process(target=command, args=([*map(str, arguments)], self.log))
        reached, calls = self._reached(aim, arguments), len(self.provider.requests)
        self._began = time.time_ns()
        child.start()
        assert child.pid
        while child.is_alive() and not reached():
            time.sleep(0.0005)
        began = time.monotonic()
        if sign is None:
            while aim in ("writing", "swap") and child.is_alive() and self._stage().exists():
                time.sleep(0.0005)
            child.join(None if aim not in ("writing", "swap") else 0)
            self.seconds[aim] = time.monotonic() - began
        else:
            child.join(dice.uniform(0, self.seconds[aim]))
            with suppress(ProcessLookupError):
                if child.is_alive():
                    os.kill(child.pid, signal.SIGSTOP)
                    time.sleep(0.05)
                    self.stopped[self._phase(arguments, calls), sign.name] += 1
                    os.kill(child.pid, sign)
                    os.kill(child.pid, signal.SIGCONT)
        child.join(120)
        said = self.log.read_text()
        if child.is_alive() or "Traceback" in said or child.exitcode == 2 or (sign is None and child.exitcode):
            self.faults.append(f"{arguments[0]}, {aim}, {sign and sign.name}: exit {child.exitcode}\n{said[-2500:]}")
            child.kill()

    def generate(self, aim: str, sign: signal.Signals | None) -> None:
        """Each run has something new to publish: other splits and, where it is to make calls, more to make."""
        recipe = yaml.safe_load(self.recipe.read_text())
        recipe["splits"] = dice.choice([each for each in SPLITS if each != recipe.get("splits")])
        if aim == "calls":
            recipe["traces"] = max(len(self.rows), FIRST_TRACES) + 2
            recipe["evidence"]["rollouts"] += dice.random() < 0.1
        self.recipe.write_text(yaml.safe_dump(recipe))
        self.run(["generate", self.recipe], aim, sign)
        self.check_dataset(f"generate, {aim}, {sign and sign.name}")

    def export(self, aim: str, sign: signal.Signals | None, kind: str) -> None:
        """The folder holds the export that it held before, or the new one."""
        self.run(["export", self.out, "--format", kind, "--to", to := self.where / kind], aim, sign)
        self.check_dataset(when := f"export {kind}, {sign and sign.name}")
        try:
            count = yaml.safe_load((to / "warmstart-export.yaml").read_text())["count"]
            if kind in ("sft", "atif"):  # We have no reader for these.
                found = sum(len(path.read_text().splitlines()) for path in to.glob("*.jsonl"))
                found += len(list(to.glob("*/*.json")))
            else:
                found = len(list(warmstart.load(to)))
            assert found == count in (self.exported.get(kind), len(self.rows)), f"{found} traces of {count}"
            self.exported[kind] = found
        except Exception as error:
            self.faults.append(f"{when}: the export does not load: {error!r}")

    def check_dataset(self, when: str) -> None:
        """Every reader gets a whole dataset, with each row that it had before."""
        readers: dict[str, Callable[[], list[str]]] = {
            "load": lambda: [trace.id for trace in warmstart.load(self.out)],
            "pyarrow": lambda: pq.read_table(self.out / "data")["id"].to_pylist(),
            "datasets": lambda: [
                name
                for split in datasets.load_dataset(str(self.out), cache_dir=str(self.where / "hf")).values()  # pyright: ignore[reportAttributeAccessIssue]
                for name in split["id"]
            ],
        }
        found = []
        for reader, read in readers.items():
            try:
                found.append(set(ids := read()))
                assert len(ids) == len(set(ids)), "a row is doubled"
                assert self.rows <= set(ids), f"{len(self.rows - set(ids))} rows are gone"
            except Exception as error:
                self.faults.append(f"{when}: {reader}: {error!r}")
        self.rows = set.intersection(*found) if found else self.rows

    def _stage(self) -> Path:
        return self.out / ".publishing"

    def _scratch(self, arguments: list[object]) -> Path:
        return self.where / f".{Path(str(arguments[-1])).name}.warmstart-partial" / "new"

    def _reached(self, aim: str, arguments: list[object]) -> Callable[[], bool]:
        """What a killed command left behind does not count."""
        if aim == "calls":
            calls = len(self.provider.requests)
            return lambda: len(self.provider.requests) > calls
        marks = {"writing": self._stage() / "data", "swap": self._stage() / "publication.json"}
        mark = marks.get(aim, self._scratch(arguments))
        return lambda: aim.endswith("anywhere") or self._is_new(mark)

    def _is_new(self, path: Path) -> bool:
        with suppress(FileNotFoundError):
            return path.stat().st_mtime_ns >= self._began
        return False

    def _phase(self, arguments: list[object], calls: int) -> str:
        if arguments[0] == "export":
            return "export, writing" if self._is_new(self._scratch(arguments).parent) else "export, elsewhere"
        if self._is_new(self._stage()):
            is_pending = (self._stage() / "publication.json").exists()
            return "generate, moving shards in" if is_pending else "generate, writing shards"
        return "generate, making calls" if len(self.provider.requests) > calls else "generate, elsewhere"


def main(moments: int) -> None:
    datasets.disable_progress_bars()
    with bench.folder() as where, prefect_api():
        api = import_module("prefect.settings").get_current_settings().api
        os.environ.update(QUIET, PREFECT_API_URL=api.url, PREFECT_LOGGING_TO_API_ENABLED="false")
        os.environ.update({"PREFECT_API_AUTH_STRING": api.auth_string.get_secret_value()} if api.auth_string else {})
        os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        forks.set_forkserver_preload([*PRELOAD, "__main__"])
        trial = Trial(where)
        for aim in ("calls", "calls", "anywhere", "writing", "swap"):
            trial.generate(aim, None)
        for aim, kind in zip(["export"] * 5 + ["export anywhere"], reversed(FORMATS), strict=True):
            trial.export(aim, None, kind)
        while trial.stopped.total() < moments:
            (aim,), sign = dice.choices([*AIMS], [*AIMS.values()]), dice.choice([signal.SIGINT, signal.SIGKILL])
            trial.export(aim, sign, dice.choice(FORMATS)) if "export" in aim else trial.generate(aim, sign)
            print(f"{trial.stopped.total()} moments, {len(trial.faults)} faults", end="\r", file=sys.stderr)
        trial.generate("anywhere", None)
        trial.export("export", None, "parquet")
        report(trial)
    sys.exit(1 if trial.faults else 0)


def report(trial: Trial) -> None:
    print(f"{'Stopped in':<28}{'SIGINT':>8}{'SIGKILL':>9}")
    for phase in sorted({phase for phase, _ in trial.stopped}):
        print(f"{phase:<28}{trial.stopped[phase, 'SIGINT']:>8}{trial.stopped[phase, 'SIGKILL']:>9}")
    print(*trial.faults, f"{len(trial.faults)} faults at {trial.stopped.total()} moments", sep="\n")
    print(f"From {FIRST_TRACES} rows to {len(trial.rows)}: {bench.verified(trial.out)}")
    print(f"Its parquet export: {bench.verified(trial.where / 'parquet')}")
    # Each call is reserved before it is sent. Those that a signal cut short were never settled with a reply.
    store = trial.out / "store"
    in_flight = (store / "ledger.jsonl").read_text().count('"worst"') - warmstart.load(trial.out).status().calls
    again = len(trial.provider.requests) - len(Store(store).keys("journal"))
    print(f"{again} of {len(trial.provider.requests)} calls were paid for again; {in_flight} were cut short")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else MOMENTS)
