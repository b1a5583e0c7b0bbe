"""All that is known of one trace, attempt or seed: its runs, its outcome, and the calls that led to it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from ...core.errors import InputError
from ...injector.attempt_record import Attempt
from ...injector.forging.scouting import Scouting
from ...injector.outcomes import KEPT, OUTCOMES
from ...injector.scheduling.jobs import Plan
from ...injector.scheduling.seedless_source import SEED_FIXES
from ...models.job_log import LogEntry, LoggedRequest, read_log
from ...shards.dataset import Dataset
from ...shards.formats.logs.log_files import READ_ERRORS
from ...shards.parquet_files import from_plain, read_plain
from ...shards.schema import Run, SeedRow, Trace
from ...shards.stored_runs import stored_run, stored_trace
from .advice import ATTEMPT_FIXES, SEED_OUTCOMES
from .listed_row import ListedRow, RowKind
from .row_index import DataRows

_CALLS = {
    "plan": "The injector plans",
    "forge": "The step is forged",
    "blind": "The checker reads the run blind",
    "check": "The checker judges the label",
    "grade": "The grader weighs an answer",
}
EARLIER = "It was made under an earlier recipe, and is in none of today's tables."
NO_LOG = "Its requests and other runs may be missing here, since public releases and earlier versions keep no log."


@dataclass(frozen=True)
class RowDetails:
    """With both runs and a step, it is a fork."""

    kind: RowKind
    row: ListedRow
    outcome: str = ""
    """In a sentence."""
    reason: str = ""
    """What was recorded of why it ended so."""
    fix: str | None = None
    run: Run | None = None
    """The one with the bad step, or a seed's own. A `Trace` if it has a label."""
    run_key: str | None = None
    passing: Run | None = None
    step: int | None = None
    numbers: list[str] | None = None
    """Of `run`'s steps, where its format has its own."""
    options: dict[str, str] = field(default_factory=dict)
    decoy_steps: list[int] = field(default_factory=list)
    plan: Plan | None = None
    scoutings: list[Scouting] = field(default_factory=list)
    log: list[LogEntry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is lacking, and why."""
    dataset: Dataset | None = None
    read_run: Callable[[str], Run] | None = None
    """By an episode's key."""

    @property
    def why_no_run(self) -> str:
        """For an attempt of which only the seed can be shown."""
        earlier = any(entry.purpose == "rollout" for entry in self.log)
        return f"{'The second forging was not' if earlier else 'No forged step was'} rolled out. This is the seed."

    @property
    def shareable(self) -> bool:
        return all(run.shareable for run in (self.run, self.passing) if run)


def call_title(call: LoggedRequest) -> str:
    return _CALLS.get(call.purpose, "A call of the agent's fails")


def details_of(data: DataRows, kind: RowKind, row: ListedRow) -> RowDetails:
    if not data.dataset:
        return _of_other(data, row)
    if kind == "seeds":
        return _of_seed(data, row)
    published = data.rows["traces"].get(row.id)
    trace = data.corpus.entry(published.place).trace if data.corpus and published and published.place else None
    if trace and trace.id != row.id:
        raise InputError(f"{data.path} has been published anew. Look again in a moment.")
    try:
        if found := data.attempt(row):
            return _of_attempt(data, kind, row, *found, trace)
        lacking = "Its other runs and its requests are not in this copy's store."
    except InputError as error:
        lacking = str(error)
    if not trace:
        return RowDetails(kind, row, _ended(row.outcome), row.detail, notes=[lacking])
    decoys = trace.provenance.decoy_steps if trace.provenance else []
    return RowDetails(kind, row, run=trace, step=trace.when, decoy_steps=decoys, notes=[lacking])


def _of_other(data: DataRows, row: ListedRow) -> RowDetails:
    assert data.corpus and row.place
    with suppress(*READ_ERRORS, OSError):
        if not (logs := data.corpus.logs):
            if (trace := (entry := data.corpus.entry(row.place)).trace).id == row.id:
                numbers, options = entry.coordinates, entry.options
                return RowDetails("traces", row, run=trace, step=trace.when, numbers=numbers, options=options)
        elif (found := logs.run(*row.place)).run.id == row.id:
            verdict = "Its verdict is unknown." if found.verdict == "unknown" else f"The run {found.verdict}."
            notes = [] if found.has_content else ["It was recorded without its messages."]
            step = found.trace and found.trace.when
            return RowDetails("traces", row, verdict, found.reason, run=found.run, step=step, notes=notes)
    raise InputError(f"{row.place.file} has changed since it was read. Run the command again.")


def _of_seed(data: DataRows, row: ListedRow) -> RowDetails:
    if row.place:
        shard = read_plain(data.path / row.place.file, SeedRow)
        run = from_plain(SeedRow, next(islice(shard, row.place.at, None)))
        return RowDetails("seeds", row, f"A seed: {SEED_OUTCOMES[row.outcome]}.", run=run, decoy_steps=run.decoy_steps)
    jobs, seed = next(((jobs, seed) for jobs in data.stores if (seed := jobs.seed(row))), (None, None))
    if not (jobs and seed):
        raise InputError(f"The seed {row.id} has been made anew since it was listed. Look again in a moment.")
    scoutings = jobs.scoutings(row.id)
    return RowDetails(
        "seeds",
        row,
        f"{'A seed' if seed.admitted else 'No seed'}: {SEED_OUTCOMES.get(row.outcome, row.outcome)}.",
        seed.detail,
        SEED_FIXES.get(row.outcome),
        run=stored_run(jobs.dataset, seed, seed.episode) if seed.episode else None,
        decoy_steps=seed.decoy_steps,
        scoutings=[scouting for _, scouting in scoutings],
        log=[entry for key in (seed.id, *dict(scoutings)) for entry in read_log(jobs.store, key)],
        dataset=jobs.dataset,
    )


def _of_attempt(
    data: DataRows, kind: RowKind, row: ListedRow, dataset: Dataset, made: Attempt, trace: Trace | None
) -> RowDetails:
    seed, plan, read_run = made.seed, made.job and made.job.plan, partial(stored_run, dataset, made.seed)
    key = made.rollout or (made.search and made.search.failure)
    if not trace and made.outcome == KEPT:
        trace = stored_trace(dataset, made)
    own = read_log(dataset.store, made.id)
    scouted = [
        name for jobs in data.stores for name, each in jobs.scoutings(row.seed_id or "") if plan in (each.plans or ())
    ]
    # A search that found no step has the task's own seed, which is no branch of it.
    has_good_step = seed.episode and (made.rollout or not made.search)
    found = RowDetails(
        kind,
        row,
        _ended(made.outcome, made.first_refusal),
        "" if made.detail == OUTCOMES.get(made.outcome) else made.detail,
        ATTEMPT_FIXES.get(made.outcome),
        run=trace or (read_run(key) if key else None),
        run_key=key,
        step=made.step,
        decoy_steps=seed.decoy_steps,
        plan=plan,
        log=[*(entry for name in scouted[:1] for entry in read_log(dataset.store, name)), *own],
        notes=[EARLIER] * (row.id in data.earlier) + [NO_LOG] * _lacks_requests(made, own),
        dataset=dataset,
        read_run=read_run,
    )
    with suppress(InputError):
        return replace(found, passing=read_run(seed.episode or "") if has_good_step else None)
    return replace(found, notes=[*found.notes, "The passing run is missing from the store, or damaged."])


def _ended(outcome: str, first_refusal: str | None = None) -> str:
    said = "Kept, as a labelled failure." if outcome == KEPT else f"Dropped, because {OUTCOMES.get(outcome, outcome)}."
    return said + (f" It was forged twice: at first, {OUTCOMES.get(first_refusal)}." if first_refusal else "")


def _lacks_requests(made: Attempt, log: list[LogEntry]) -> bool:
    """An older attempt that was graded again has a log of its episodes alone."""
    if made.rollout and not made.search:
        return not any(entry.purpose == "forge" for entry in log)
    return not log and bool(made.rollout or made.calls or not made.warmstart_version)
