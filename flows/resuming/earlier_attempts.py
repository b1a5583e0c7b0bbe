"""Attempts that ended under an earlier recipe, and so under other keys. A job that is done again starts from them."""

from collections import defaultdict
from collections.abc import Collection

from ...core.migrations import StoredFormat
from ...core.records import Record, digest
from ...core.store import Store
from ...core.text import Json
from ...injector.attempt_record import Attempt, add_grader_reason, add_readings, add_seeds_source
from ...injector.scheduling.job_results import JobResults
from ...injector.scheduling.jobs import ForkJob, SearchJob
from ...injector.scheduling.run_plan import RunPlan
from ...injector.templates import FOR_CHECKING, FOR_FORGING, Templates
from ...models.settings import ModelSettings
from ...seeds.collect import Seed
from ...seeds.task import Task


class EarlierAttempt(Record):
    """An attempt that ended under an earlier recipe, with a hash of what checked it."""

    stored_format = StoredFormat(
        lambda old: old | {"attempt": add_grader_reason(old["attempt"])},
        lambda old: old | {"attempt": {"search": None} | old["attempt"]},
        lambda old: old | {"attempt": add_readings(old["attempt"])},
        lambda old: old | {"attempt": add_seeds_source(old["attempt"])},
    )

    attempt: Attempt
    checked_with: str


def save_earlier(store: Store, old: RunPlan, new: RunPlan) -> None:
    """Before `new` takes the place of `old`, file the attempts that it would not find."""
    if old.keys == new.keys:
        return
    for job, attempt in JobResults(store, old.keys).history().attempts.items():
        if old.keys.of(job) != new.keys.of(job):
            task = store.require("tasks", attempt.seed.task, Task)
            earlier = EarlierAttempt(attempt=attempt, checked_with=checked_with(old, task))
            store.put("earlier", _key(old, job, attempt.seed), earlier)


def find_earlier(store: Store, plan: RunPlan, job: ForkJob, seed: Seed) -> EarlierAttempt | None:
    return store.get("earlier", _key(plan, job, seed), EarlierAttempt)


def once_kept(store: Store, plan: RunPlan, jobs: Collection[ForkJob]) -> list[tuple[ForkJob, Attempt]]:
    """The attempts that these jobs kept under an earlier recipe. Their seeds need not have been run under this one."""

    def site_of(job: ForkJob) -> tuple:
        return (job,) if isinstance(job, SearchJob) else (job.seed.task_id, job.step, job.mode, job.sample)

    by_site: defaultdict[tuple, list[Attempt]] = defaultdict(list)
    for made in (each.attempt for each in store.all("earlier", EarlierAttempt)) if jobs else ():
        job = made.search.job if made.search else made.job
        site = site_of(job) if job else (made.seed.task_id, made.step, made.mode, made.sample)
        by_site[site] += [made] if made.support else []
    return [
        (job, made)
        for job in jobs
        for made in by_site[site_of(job)]
        if (found := find_earlier(store, plan, job, made.seed)) and found.attempt == made
    ]


def checked_with(plan: RunPlan, task: Task) -> str:
    """A hash of the checker, of its templates, and of the reference answer that it is shown."""
    own = Templates(plan.templates).among(*FOR_CHECKING)
    return digest(_identity(plan.recipe["models"]["checker"]), task.answer, *own)


def _key(plan: RunPlan, job: ForkJob, seed: Seed) -> str:
    """Of all that the user chose of how the step was forged."""
    if isinstance(job, SearchJob):
        return digest(job.id, seed.id, seed.system_key)
    recipe, models = plan.recipe, plan.recipe["models"]
    roles = {"agent": plan.agent_of(job.seed.source), "injector": models["injector"]}
    writers = [{name: _identity(each) for name, each in group.items()} for group in (roles, models["speakers"])]
    mode, own = plan.taxonomy.find(job.mode), Templates(plan.templates).among(*FOR_FORGING)
    return digest(job.id, seed.id, seed.system_key, recipe["forge"], recipe["candidates"], writers, mode, *own)


def _identity(settings: Json | None) -> Json | None:
    return settings and ModelSettings.model_construct(**settings).identity()
