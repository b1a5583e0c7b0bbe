"""`audit --judge`: have a model rate a dataset's failures, paying once, and starting Prefect only if there is work."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_jsonable_python

from ...audit.checks.compared_runs import AgainstRuns, ComparedRun, by_origin, task_of
from ...audit.judging.plausibility_pairs import PAIR_PROMPT, FailurePair, judge_pair, pairs_of
from ...audit.judging.plausibility_questions import Failure, prompts_key, rate
from ...audit.judging.plausibility_results import (
    JudgedPair,
    Plausibility,
    RatedFailure,
    save_plausibility,
    store_in,
    summarise,
)
from ...audit.judging.runner import Jobs, JudgeRunner
from ...core.errors import InputError
from ...core.progress import progress_log
from ...core.records import digest
from ...core.store import Store
from ...models.model import Model
from ...seeds.collect import Seed
from ...shards.corpus import Corpus, RowLocation
from ...shards.dataset import Dataset
from ...shards.natural_failures import natural_failures, read_failure
from ..prefect.temporary_server import prefect_api
from .choose_model import ModelName, choose_model

NATURAL_SAMPLE = 50
"""Failed seeds are rated up to this many, or as many as there are traces."""

_ADDED_SINCE = dict.fromkeys(
    ("warmstart_version", "grader_reason", "private", "origin", "reruns", "repair", "found_blind", "planned_mode"), True
) | {"checks": {"at_fault", "owns_up", "blind_step", "blind_mode"}}


class FailureToRate(NamedTuple):
    """A trace or a failed seed. It is read only when its turn comes."""

    key: str
    id: str
    injected: bool
    read: Callable[[], Failure]
    has_images: bool = False


Case = FailureToRate | FailurePair


def rate_plausibility(
    corpus: Corpus,
    notes: Path,
    model_name: ModelName,
    *,
    budget_usd: float | None,
    concurrency: int,
    max_traces: int | None,
    against: AgainstRuns | None = None,
) -> tuple[Plausibility, BaseException | None]:
    """Returns all that this judge has said so far, and what ended the run early, if anything did."""
    settings = choose_model(model_name, corpus.dataset.manifest.recipe if corpus.dataset else None)
    store, method = store_in(notes), digest(settings.behaviour(), settings.vision, prompts_key())
    parts = corpus.dataset.parts if corpus.dataset else []
    # By key, which is a hash: the first few are a fair sample, and a larger one holds the smaller.
    traces, seeds = (
        [case._replace(key=digest(method, key)) for key, case in sorted({case.key: case for case in group}.items())]
        for group in (_traces(corpus), chain.from_iterable(_seeds(corpus, part) for part in parts))
    )
    asking = digest(settings.behaviour(), settings.vision, PAIR_PROMPT.read_text(encoding="utf-8"))
    pairs = {digest(asking, pair.key): pair for pair in _pairs(corpus, against)}
    # In turns, so that a run which stops early has some of each.
    groups = (
        [(case.key, case) for case in traces[:max_traces]],
        [(case.key, case) for case in seeds[: max_traces or max(len(traces), NATURAL_SAMPLE)]],
        [*pairs.items()][:max_traces],
    )
    wanted: dict[str, Case] = dict(filter(None, chain.from_iterable(zip_longest(*groups))))
    runner = JudgeRunner(store, budget_usd)

    def is_done(key: str) -> bool:
        return bool(store.get("paired", key, JudgedPair) if key in pairs else store.get("judged", key, RatedFailure))

    with runner.locked(notes):
        if left := {key: case for key, case in wanted.items() if not is_done(key)}:
            _rate_all(left, Model(settings, store, runner.budget), runner, concurrency)
        rated = {case.key: _rating(store, case) for case in traces + seeds}
        paired = {key: store.get("paired", key, JudgedPair) for key in pairs}
        # These are not stored, so a rerun tries them again.
        for key, error in runner.unavailable.items():
            if isinstance(case := left[key], FailurePair):
                paired[key] = JudgedPair(**case.ids, fault="errored", detail=str(error))
            else:
                rated[key] = RatedFailure(id=case.id, injected=case.injected, fault="errored", detail=str(error))
        dollars = runner.budget.ledger.refresh().accounts[settings.label].dollars
        unjudged = sum(not (rated.get(key) or paired.get(key)) for key in wanted)
        ratings, picks = [*filter(None, rated.values())], [*filter(None, paired.values())]
        save_plausibility(notes, made := summarise(settings.label, ratings, unjudged, dollars, picks))
    return made, runner.stopped


def _rating(store: Store, case: FailureToRate) -> RatedFailure | None:
    """Release 0.1.0 took every Who&When log for a natural failure, our own exports too."""
    found = store.get("judged", case.key, RatedFailure)
    return found and found.model_copy(update={"injected": case.injected})


def _rate_all(cases: dict[str, Case], model: Model, runner: JudgeRunner, concurrency: int) -> None:
    failures = [case for case in cases.values() if isinstance(case, FailureToRate)]
    if not model.provider.sees and any(case.has_images for case in failures):
        raise InputError(
            f"--judge: the traces have images, and {model.settings.label} is not known to see. "
            "Choose a model that can, or name a YAML file that gives it `vision: true`."
        )
    model.provider.prepare()
    pairs = len(cases) - len(failures)
    progress_log.info(f"Asking {model.settings.label} about {len(failures)} failures and {pairs} pairs")

    def job(key: str, case: Case) -> None:
        if isinstance(case, FailurePair):
            runner.store.put("paired", key, judge_pair(case, model))
        else:
            runner.store.put("judged", key, rate(case.read(), model))

    jobs = {key: partial(job, key, case) for key, case in cases.items()}
    names = {
        key: " and ".join(case.ids.values()) if isinstance(case, FailurePair) else case.id
        for key, case in cases.items()
    }
    _run_as_flow(runner, jobs, names, concurrency)


def _run_as_flow(runner: JudgeRunner, jobs: Jobs, names: dict[str, str], concurrency: int) -> None:
    with prefect_api():
        from ..prefect.plausibility_flow import run_as_flow

        run_as_flow(runner, jobs, names, concurrency)


def _pairs(corpus: Corpus, against: AgainstRuns | None) -> list[FailurePair]:
    own = [ComparedRun.of_entry(corpus, entry) for entry in corpus.entries(lambda row: None)]
    return pairs_of(by_origin(own, against).values())


def _traces(corpus: Corpus) -> Iterator[FailureToRate]:
    """Rows that cannot be read are the audit's to report."""

    def read(place: RowLocation) -> Failure:
        trace, injected = (entry := corpus.entry(place)).trace, entry.injected
        original = trace.provenance.original if trace.provenance and injected else None
        return Failure(trace, entry.framework, injected, trace.when, original)

    for entry in corpus.entries(lambda row: None):
        # Only the fields of format 1, so that an upgrade finds the ratings that it has.
        row = (trace := entry.trace).model_dump(exclude={"provenance": _ADDED_SINCE})
        if row["prompts"] is None:
            del row["prompts"]
        key = digest(to_jsonable_python(row, bytes_mode="hex"))
        yield FailureToRate(key, trace.id, entry.injected, partial(read, entry.place), trace.modality != "text")


def _seeds(corpus: Corpus, dataset: Dataset) -> Iterator[FailureToRate]:
    """Without those whose task has a natural trace, which is rated in their place."""

    def read(seed: Seed) -> Failure:
        return Failure(read_failure(dataset, seed)[1], seed.system, False, None, None)

    natural = {task_of(entry.trace) for entry in corpus.entries(lambda row: None) if not entry.injected}
    for seed in chain.from_iterable(natural_failures(dataset).values()):
        if task_of(seed) not in natural:
            yield FailureToRate(digest(seed.id, seed.task), seed.id, False, partial(read, seed))
