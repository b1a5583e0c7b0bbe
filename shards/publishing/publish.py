"""Write the shards, the manifest and the dataset card from the store. Running it again gives the same dataset."""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from ...core.errors import InputError, log
from ...core.files import write_atomically
from ...core.text import Json, shorten
from ...injector.attempt_record import Attempt
from ...injector.outcomes import REGRADED
from ...injector.scheduling.job_results import JobHistory, JobResults
from ...injector.scheduling.jobs import AttemptJob, SeedJob
from ...injector.scheduling.run_plan import RunPlan
from ...models.spend.ledger import Ledger
from ...seeds.source_runner import SourceRunner, load_episode
from ...seeds.task import Task
from ..dataset import Dataset, Manifest, TraceIndex
from ..funnel import Funnel, funnel_of
from ..parquet_files import write_shards
from ..rows import attempt_row, run_row, split_of, trace_row
from ..schema import AttemptRow, SeedRow, Trace
from . import dataset_card

PACKAGES = ("warmstart", "litellm", "prefect", "datasets", "pyarrow", "docker", "math-verify")


def publish(
    dataset: Dataset, plan: RunPlan, runners: Mapping[str, SourceRunner], tasks: Mapping[str, Mapping[str, Task]]
) -> Funnel:
    store, out = dataset.store, dataset.out
    results, ledger = JobResults(store, plan.keys), Ledger(store.root)
    history = results.history()
    scheduler = plan.scheduler(results, history)
    funnel, chosen = funnel_of(history, scheduler, ledger), set(scheduler.counts.chosen())
    if leaving := _regraded_rows(out, history):
        log.warning(
            f"{len(leaving)} trace(s) have left data/, since a changed grader no longer supports their labels: "
            f"{shorten(', '.join(leaving), 400)}. They stay in the store, and attempts/ lists them as {REGRADED}."
        )
    elif not chosen and any(out.glob("data/*.parquet")):
        return funnel  # A changed recipe that has made nothing yet must not cost the user the dataset that they have.

    def task_of(job: SeedJob) -> Task:
        return tasks[job.source][job.task_id]

    def split(job: SeedJob) -> str:
        return split_of(task_of(job), plan.recipe["splits"], plan.goal.seed)

    def seed_of(job: SeedJob) -> SeedRow:
        seed = history.seeds[job]
        run = run_row(seed, task_of(job), runners[job.source].system, load_episode(store, seed.episode or ""))
        return SeedRow(**dict(run), job=job.id, decoy_steps=seed.decoy_steps, warmstart_version=seed.warmstart_version)

    def trace_of(job: AttemptJob, attempt: Attempt) -> Trace:
        passed, failed = (load_episode(store, key or "") for key in (attempt.seed.episode, attempt.rollout))
        return trace_row(attempt, task_of(job.seed), runners[job.seed.source].system, passed, failed)

    # By id, which is a hash: a row's place says nothing of how it was made.
    traces: defaultdict[str, list[AttemptJob]] = defaultdict(list)
    for job in sorted(chosen, key=lambda job: history.attempts[job].id):
        traces[split(job.seed)].append(job)
    seeds: defaultdict[str, list[SeedJob]] = defaultdict(list)
    for job, seed in sorted(history.seeds.items(), key=lambda item: item[1].id):
        if seed.admitted:
            seeds[split(job)].append(job)

    if chosen and (empty := sorted(plan.recipe["splits"].keys() - traces.keys())):
        log.warning(f"No trace fell in the split {', '.join(empty)}. Splits go by task: lower `attempts_per_seed`.")

    # Rows move between shards as a run grows, so none takes its place until all are written.
    written: list[Path] = []
    shutil.rmtree(new := out / ".publishing", ignore_errors=True)
    for name, jobs in traces.items():
        written += write_shards(new / "data", name, Trace, (trace_of(job, history.attempts[job]) for job in jobs))
    for name, seed_jobs in seeds.items():
        written += write_shards(new / "seeds", name, SeedRow, map(seed_of, seed_jobs))
    rows = (
        attempt_row(made, job.id, ledger.accounts[job.id], published=job in chosen)
        for job, made in history.attempts.items()
    )
    written += write_shards(new / "attempts", "train", AttemptRow, rows)
    blobs = {
        history.attempts[job].id: (name, store.put_record_blob(history.attempts[job]))
        for name, jobs in traces.items()
        for job in jobs
    }
    manifest = Manifest(
        recipe=_without_folders(plan.recipe),
        packages={"python": python_version(), **{name: version(name) for name in PACKAGES}},
        traces={name: len(jobs) for name, jobs in sorted(traces.items())},
        export_as={runner.system.name: runner.system.card.export_as for runner in runners.values()},
        funnel=funnel,
        index=store.put_record_blob(TraceIndex(taxonomy=plan.taxonomy, attempts=blobs)),
    )
    write_atomically(
        new / "README.md", (dataset_card.header(new) + dataset_card.body(manifest, plan, runners)).encode()
    )
    write_atomically(new / "manifest.json", manifest.to_file())
    _move_in(new, out, written)
    return funnel


def _regraded_rows(out: Path, history: JobHistory) -> list[str]:
    """The ids of the traces that were published last time, and have been regraded since."""
    regraded = {attempt.id for attempt in history.attempts.values() if attempt.outcome == REGRADED}
    try:
        return sorted(regraded and regraded & Dataset(out).index.attempts.keys())
    except InputError:  # There is no manifest, or a damaged one, which is about to be replaced.
        return sorted(regraded)


def _move_in(new: Path, out: Path, shards: list[Path]) -> None:
    for folder in ("data", "seeds", "attempts"):
        (out / folder).mkdir(exist_ok=True)
        for old in out.glob(f"{folder}/*.parquet"):
            old.unlink()
    for path in (*shards, new / "README.md", new / "manifest.json"):
        path.replace(out / path.relative_to(new))
    shutil.rmtree(new)


def _without_folders(recipe: Json) -> Json:
    """Files by their names alone, since a folder can name its owner."""

    def named(settings: Json, *keys: str) -> Json:
        return settings | {key: Path(settings[key]).name for key in keys if settings[key]}

    sources = [named(source, "benchmark", "system", "data") for source in recipe["sources"]]
    return named(recipe, "out", "taxonomy") | {"sources": sources}
