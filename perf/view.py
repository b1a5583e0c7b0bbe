"""The viewer's waits and memory beside the time of `warmstart audit`: python perf/view.py [TRACES]

The data is made up, once as a Who&When Pro release and once as a run of ours, which has four attempts for each trace.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from urllib.request import urlopen

from warmstart.injector.scheduling.job_results import JobResults
from warmstart.injector.scheduling.jobs import AttemptJob, SeedJob
from warmstart.injector.scheduling.run_plan import RunPlan
from warmstart.models.spend.ledger import Usage
from warmstart.shards.parquet_files import write_shards
from warmstart.shards.rows import attempt_row
from warmstart.shards.schema import AttemptRow, Trace

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import chain as sums
from audit_samples import failures, release, rows
from harness import generate, with_roles
from scripted import ScriptedServer

WARMSTART = Path(sys.executable).with_name("warmstart")
SYSTEMS, WORDS, ATTEMPTS_A_TRACE, TRACES_A_SEED = 6, 120, 4, 3
FILTERS = [
    "traces?mode=R.2&origin=injected",
    "traces?min_steps=6&sort=steps&down=1",
    "traces?search=ba%20bal",
    "traces?search=nowhere&found_blind=none",
    "attempts?outcome=recovered&sort=id",
    "attempts?search=passed",
    "seeds?outcome=admitted",
    "overview",
]


def made_up_release(folder: Path, count: int) -> Path:
    each = (rows(count // SYSTEMS, steps=4 + n, words=WORDS, system=f"s{n}", seed=n) for n in range(SYSTEMS))
    return release(folder, chain.from_iterable(each))


def made_up_run(folder: Path, count: int) -> Path:
    """A scripted run of one trace, whose records are copied under new ids."""
    provider = ScriptedServer(with_roles(sums.agent, sums.injector))
    dataset = generate(sums.recipe(folder, provider, tasks=1)).dataset
    provider.close()
    plan = RunPlan.load(dataset.store)
    history = (old := JobResults(dataset.store, plan.keys)).history()
    (first, seed), (_, kept) = next(iter(history.seeds.items())), history.attempts.popitem()
    tasks = {f"task-{n}": seed.task for n in range(count // TRACES_A_SEED)}
    plan = plan.model_copy(update={"keys": plan.keys.model_copy(update={"tasks": {first.source: tasks}})})
    plan.save(dataset.store)
    results, facts, seeds = JobResults(dataset.store, plan.keys), old.facts(first), []
    for n, task in enumerate(tasks):
        seeds.append((SeedJob(source=first.source, task_id=task), seed.model_copy(update={"id": f"{n:016x}"})))
        results.launch(seeds[-1][0], n, "")
        results.put_seed(*seeds[-1], facts)

    def attempts() -> Iterator[AttemptRow]:
        for n in range(count * ATTEMPTS_A_TRACE):
            ended = {} if n < count else {"outcome": "recovered", "detail": "the run still passed", "support": None}
            made = kept.model_copy(update={"id": f"a{n:015x}", "seed": seeds[n % len(seeds)][1]} | ended)
            results.launch(job := AttemptJob(seed=seeds[n % len(seeds)][0], step=0, mode="R.2", sample=n), n, "")
            results.put_attempt(job, made)
            yield attempt_row(made, job.id, Usage(calls=9), published=n < count)

    each = (
        failures(count // SYSTEMS, injected=True, seed=n, steps=4 + n, words=WORDS, system=f"s{n}")
        for n in range(SYSTEMS)
    )
    traces = (made.model_copy(update={"id": f"a{n:015x}"}) for n, made in enumerate(chain.from_iterable(each)))
    write_shards(dataset.out / "data", "train", Trace, traces)
    write_shards(dataset.out / "attempts", "train", AttemptRow, attempts())
    manifest = dataset.manifest.model_copy(update={"traces": {"train": count}})
    (dataset.out / "manifest.json").write_bytes(manifest.to_file())
    return dataset.out


def measure(data: Path) -> None:
    start = time.monotonic()
    subprocess.run([WARMSTART, "audit", data, "--json"], capture_output=True, check=False)
    audit, start = time.monotonic() - start, time.monotonic()
    with subprocess.Popen([WARMSTART, "view", data, "--port", "0"], stdout=subprocess.PIPE, text=True) as view:
        assert view.stdout
        url = view.stdout.readline().split()[-1]

        def ask(path: str) -> dict:
            with urlopen(f"{url}api/{path}") as response:
                return json.load(response)

        def slowest_filter() -> float:
            times = [time.monotonic(), *(ask(path) and time.monotonic() for path in FILTERS)]
            return max(later - earlier for earlier, later in pairwise(times))

        while len(ask("traces")["rows"]) < 50:
            time.sleep(0.02)
        first, meanwhile = time.monotonic() - start, 0.0
        while ask("about")["reading"]:
            meanwhile = max(meanwhile, slowest_filter())
            time.sleep(1)
        whole, slowest, counts = time.monotonic() - start, slowest_filter(), ask("about")["counts"]
        peak = next(line for line in Path(f"/proc/{view.pid}/status").read_text().splitlines() if "VmHWM" in line)
        view.terminate()
    print(f"{counts}: audit {audit:.1f} s, memory {int(peak.split()[1]) / 1024:.0f} MB")
    waits = {"first table": first, "slowest filter": slowest, "while reading": meanwhile, "all rows and text": whole}
    for name, seconds in waits.items():
        print(f"  {name:<18}{seconds:6.2f} s, {seconds / audit:.3f} of the audit")


def main(count: int) -> None:
    os.fsync = lambda _: None  # Only making the data is sped up: the commands run in processes of their own.
    for make in (made_up_release, made_up_run):
        with tempfile.TemporaryDirectory() as folder:
            measure(make(Path(folder), count))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 12_000)
