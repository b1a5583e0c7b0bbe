"""`profile`: have a model label a run's natural failures, and write them up as a profile for each source."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import yaml

from ...audit.judging.failure_labels import FailureLabel, label_failure, profile_from
from ...audit.judging.runner import Jobs, JudgeRunner
from ...core.errors import InputError, unknown
from ...core.files import write_atomically
from ...core.settings_files import read_yaml
from ...injector.attempt_record import Attempt
from ...injector.scheduling.run_plan import RunPlan
from ...models.model import Model, Scope
from ...seeds.collect import Seed
from ...shards.dataset import Dataset
from ...shards.natural_failures import located_failures, natural_failures, read_failure
from ...taxonomy.profiles import Profile
from .choose_model import choose_model


def write_profiles(
    dataset: Dataset, *, model: str | None, source: str | None, to: Path | None, limit: int
) -> Iterator[tuple[str, Profile | None, Path]]:
    """Yields each source that has natural failures, with its profile (None if none got a label) and its file."""
    store = dataset.store
    plan = RunPlan.load(store)
    if source and source not in plan.goal.sources:
        raise InputError(f"--source: {unknown('source', source, plan.goal.sources)}")
    failed, located = natural_failures(dataset), located_failures(dataset)
    failures = {name: failed.get(name, []) for name in failed | located if source in (None, name)}
    check_destination(to, failures)
    runner = JudgeRunner(store, plan.recipe["budget_usd"], budget_option="budget_usd")
    with runner.locked(dataset.out, "OUT"):
        labeller = Model(choose_model(model, plan.recipe), store, runner.budget)
        for name, seeds in failures.items():
            # A label that an experiment gave is better than an opinion, and is paid for.
            found = located.get(name, [])
            searched = {made.search and made.search.failure for made in found}
            unread = [seed for seed in seeds if seed.episode not in searched][:limit]
            labels = [_label_of(dataset, made) for made in found] + _label_all(dataset, plan, unread, labeller, runner)
            path = to or dataset.out / "profiles" / f"{name.replace('/', '-')}.yaml"
            profile = profile_from(labels, len(found) + len(unread), labeller.settings.label) if labels else None
            if profile:
                save_profile(profile, path)
            yield name, profile, path


def check_destination(to: Path | None, sources: Collection[str]) -> None:
    if to and len(sources) > 1:
        raise InputError(
            f"--to names one file, and there are several sources. Add --source, one of {', '.join(sources)}."
        )
    if to and to.exists() and not _is_labelled_profile(to):
        raise InputError(f"{to} is not a profile that this command wrote. Give --to a new file.")


def save_profile(profile: Profile, path: Path) -> None:
    try:
        write_atomically(path, yaml.safe_dump(profile.model_dump(exclude_none=True), sort_keys=False).encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give --to another file.") from None


def run_to_the_end(runner: JudgeRunner, jobs: Jobs, concurrency: int) -> None:
    """Raises unless all were done, since a profile from only some of the failures would pass for one from all."""
    runner.run(jobs, concurrency)
    if error := runner.stopped or next(iter(runner.unavailable.values()), None):
        raise error


def _label_of(dataset: Dataset, kept: Attempt) -> FailureLabel:
    assert kept.mode and kept.position and kept.step is not None
    return FailureLabel(kept.mode, kept.position, read_failure(dataset, kept.seed)[1].steps[kept.step].speaker)


def _label_all(
    dataset: Dataset, plan: RunPlan, seeds: list[Seed], labeller: Model, runner: JudgeRunner
) -> list[FailureLabel]:
    labels: list[FailureLabel | None] = []

    def job(seed: Seed) -> None:
        (task, run), scope = read_failure(dataset, seed), Scope("profile", seed.id, "judge", seed.id)
        labels.append(label_failure(task, run, labeller, plan.taxonomy, scope))

    run_to_the_end(runner, {seed.id: partial(job, seed) for seed in seeds}, plan.recipe["concurrency"])
    return [label for label in labels if label]


def _is_labelled_profile(path: Path) -> bool:
    try:
        return "labelled_by" in read_yaml(path)
    except InputError:
        return False
