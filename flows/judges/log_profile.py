"""`profile` for DATA that is no run of ours: its failures, by the labels that they have and by a model's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ...agents.problem import Attachment, Problem
from ...agents.speaker_prompts import people_in
from ...audit.judging.failure_labels import FailureLabel, label_failure, profile_from
from ...audit.judging.runner import JudgeRunner
from ...core.errors import InputError, log, unknown
from ...core.store import Store
from ...injector.step_facts import position
from ...models.model import Model, Scope
from ...seeds.task import Task
from ...shards.corpus import Corpus
from ...shards.formats.logs.log_folder import failures_among
from ...shards.schema import Run, Trace
from ...taxonomy.modes import Taxonomy
from ...taxonomy.profiles import Profile
from .choose_model import choose_model
from .profile import check_destination, run_to_the_end, save_profile

CONCURRENCY = 8


def write_log_profiles(
    corpus: Corpus,
    notes: Path,
    *,
    model: str | None,
    source: str | None,
    to: Path | None,
    limit: int,
    budget_usd: float | None = None,
) -> Iterator[tuple[str, Profile | None, Path]]:
    """As `write_profiles`. A failure that has a label with a mode costs no call. Replies are kept in `notes`."""
    failures = _failures(corpus, source, limit)
    check_destination(to, failures)
    waiting = {name: [run for run in runs if not _given(run)] for name, runs in failures.items()}
    if (count := sum(map(len, waiting.values()))) and not model:
        if not any(_given(run) for runs in failures.values() for run in runs):
            raise InputError(
                f"Logs name no model to label their {count} failure(s). Give --model, or label them with "
                f"`warmstart review {corpus.path}`."
            )
        log.warning(f"Left out {count} failure(s) that have no mode yet. With --model, a model labels them.")
    runner = JudgeRunner(Store(notes / "profiles" / "store"), budget_usd)
    with ExitStack() as stack:
        labeller = Model(choose_model(model), runner.store, runner.budget) if model and count else None
        if labeller:
            stack.enter_context(runner.locked(notes, "--notes"))
        for name, runs in failures.items():
            given = [label for run in runs if (label := _given(run))]
            asked = _ask(waiting[name], labeller, corpus.taxonomy, runner) if labeller else []
            path = to or notes / "profiles" / (re.sub(r"[^\w.-]", "-", name).lstrip(".")[:200] + ".yaml")
            profile = _profile(given, asked, len(runs), labeller.settings.label if labeller else "")
            if profile:
                save_profile(profile, path)
            yield name, profile, path


def _failures(corpus: Corpus, source: str | None, limit: int) -> dict[str, list[Run]]:
    """By source. Where there are too many, those that have a label go first, and the others by their ids."""
    found: defaultdict[str, list[Run]] = defaultdict(list)
    injected = 0
    for each in failures_among(corpus.runs(corpus.pass_over), corpus.path):
        injected += each.injected
        if not each.injected:
            own = found[f"{each.run.benchmark}/{each.run.system}"]
            own[:] = sorted([*own, each.run], key=lambda run: (not _given(run), run.id))[:limit]
    if injected:
        log.warning(f"{corpus.path}: left out {injected} trace(s) whose error was injected.")
    if source and found and source not in found:
        raise InputError(f"--source: {unknown('source', source, found)}")
    return {name: runs for name, runs in found.items() if source in (None, name)}


def _given(run: Run) -> FailureLabel | None:
    if isinstance(run, Trace) and run.mode:
        return FailureLabel(run.mode, position(run.when, len(run.steps)), run.who)
    return None


def _ask(runs: list[Run], labeller: Model, taxonomy: Taxonomy, runner: JudgeRunner) -> list[FailureLabel]:
    labels: list[FailureLabel | None] = []

    def job(run: Run) -> None:
        scope = Scope("profile", run.id, "judge", run.id)
        labels.append(label_failure(_task_of(run, runner.store), run, labeller, taxonomy, scope))

    run_to_the_end(runner, {run.id: partial(job, run) for run in runs}, CONCURRENCY)
    return [label for label in labels if label]


def _task_of(run: Run, store: Store) -> Task:
    images = [Attachment.of(store.blob_path(key), key) for key in map(store.put_blob, run.images)]
    people = dict.fromkeys(people_in(run.steps, run.prompts), "")
    problem = Problem(question=run.question, images=images)
    return Task(id=run.task_id, problem=problem, answer=run.reference_answer, row={}, private=people)


def _profile(given: list[FailureLabel], asked: list[FailureLabel], failures: int, model: str) -> Profile | None:
    if not given:
        return profile_from(asked, failures, model) if asked else None
    by_model = f", and {len(asked)} are model-labelled" if asked else ""
    note = f"Each weight is a count. Of {failures} natural failures, {len(given)} had a label from `review`{by_model}."
    by = " and ".join(["review", *[model] * bool(asked)])
    return profile_from(given + asked, failures, by).model_copy(update={"note": note})
