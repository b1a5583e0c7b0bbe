"""The funnel: what became of every seed and attempt, and what it cost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from pydantic import Field

from ..core.records import Record
from ..injector.attempt_record import Attempt
from ..injector.outcomes import ADVICE, KEPT, OUTCOMES, REGRADED
from ..injector.scheduling.job_results import JobHistory
from ..injector.scheduling.scheduler import Scheduler
from ..injector.scheduling.strong_agent import too_strong
from ..models.spend.ledger import Ledger, Usage
from ..seeds.collect import Seed
from .schema import Checks

SHAKY_CONTROLS = MANY_FAULTS = 0.2
FEW_TASKS = 10
"""Intervals over fewer tasks say little."""


class FunnelSlice(Record):
    """The attempts of one source, model, origin, mode or position. Only the first two's dollars include seeds."""

    attempts: int
    kept: int
    traces: int
    """Those that are published. The other kept ones wait for a larger target."""
    outcomes: dict[str, int]
    dollars: float | None
    dollars_per_trace: float | None


class SourceSeeds(Record):
    """What one source runs, and what became of its tasks."""

    benchmark: str
    system: str
    agent_model: str | None
    seeds: dict[str, int]
    """By outcome."""


class GivenUp(Record):
    """A cell on which the scheduler stopped spending."""

    source: str
    mode: str
    position: int
    attempts: int


class Funnel(Record):
    """What became of a run's seeds and attempts, and what they cost."""

    target: int
    traces: int
    terminal: int
    tasks: int
    """That the traces come from."""
    seeds: dict[str, int]
    """By outcome."""
    attempts: int
    outcomes: dict[str, int]
    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float | None
    """All that this folder has ever cost. Null if a model's price is unknown."""
    assumed_dollars: float = 0
    """The part of `dollars` that is the worst case of calls that were cut short. The provider may have billed less."""
    dollars_per_trace: float | None
    sources: dict[str, SourceSeeds] = Field(default_factory=dict)
    """By name, those that have run a task."""
    by_source: dict[str, FunnelSlice]
    by_model: dict[str, FunnelSlice] = Field(default_factory=dict)
    """By the agent's model. The dollars are those of every role."""
    by_origin: dict[str, FunnelSlice] = Field(default_factory=dict)
    by_mode: dict[str, FunnelSlice]
    by_position: dict[str, FunnelSlice]
    """These two leave out the searches that did not come as far as a mode, or a step."""
    given_up: list[GivenUp]
    warnings: list[str]


def funnel_of(history: JobHistory, scheduler: Scheduler, ledger: Ledger) -> Funnel:
    chosen = [history.attempts[job] for job in scheduler.counts.chosen()]
    total = ledger.refresh().total

    def sliced(
        key: Callable[[Attempt], Any], of_seed: Callable[[Seed], Any] = lambda _: None
    ) -> dict[str, FunnelSlice]:
        outcomes: defaultdict[str, list[str]] = defaultdict(list)
        usages: defaultdict[str, list[Usage]] = defaultdict(list)
        for job, attempt in history.attempts.items():
            if (name := key(attempt)) is not None:
                outcomes[str(name)].append(attempt.outcome)
                usages[str(name)].append(ledger.accounts[job.id])
        for job, seed in history.seeds.items():
            if name := of_seed(seed):
                usages[name].append(ledger.accounts[job.id])
        traces = Counter(str(key(attempt)) for attempt in chosen)
        return {name: _slice(outcomes[name], traces[name], usages[name]) for name in sorted(usages)}

    return Funnel(
        target=scheduler.goal.traces,
        traces=len(chosen),
        terminal=sum(attempt.terminal for attempt in chosen),
        tasks=len({attempt.seed.task for attempt in chosen}),
        seeds=dict(Counter(seed.outcome for job, seed in history.seeds.items() if not job.decoy).most_common()),
        attempts=len(history.attempts),
        outcomes=in_order([attempt.outcome for attempt in history.attempts.values()]),
        calls=total.calls,
        input_tokens=total.input_tokens,
        output_tokens=total.output_tokens,
        dollars=total.dollars,
        assumed_dollars=total.assumed_dollars,
        dollars_per_trace=dollars_for_each(total.dollars, len(chosen)),
        sources=_sources(history),
        by_source=sliced(lambda attempt: attempt.seed.source, lambda seed: seed.source),
        by_model=sliced(lambda attempt: attempt.seed.agent_model, lambda seed: seed.agent_model),
        by_origin=sliced(lambda attempt: attempt.origin),
        by_mode=sliced(lambda attempt: attempt.mode),
        by_position=sliced(lambda attempt: attempt.position),
        given_up=[
            GivenUp(source=group.source, mode=group.mode, position=position, attempts=scheduler.counts.tried[cell])
            for cell in scheduler.given_up()
            for group, position, _ in [cell]
        ],
        warnings=[
            *_regraded_warnings(history),
            *_seed_warnings(history),
            *_scouting_warnings(history),
            *too_strong(history, scheduler),
            *_fault_warnings(history),
            *_control_warnings(history),
            *_shortfalls(history, scheduler, len(chosen)),
            *_caveats(chosen),
        ],
    )


def with_earlier_rows(funnel: Funnel, earlier: Collection[Attempt]) -> Funnel:
    """With a warning of the rows in data/ that the funnel does not count."""
    if not earlier:
        return funnel
    warnings = [
        f"data/ also holds {len(earlier)} trace(s) that were published under an earlier recipe. They stay until they "
        "are checked under this one, or others take their place. To drop them, lower `traces`.",
        *_gated_warnings(earlier),
    ]
    return funnel.model_copy(update={"warnings": list(dict.fromkeys([*funnel.warnings, *warnings]))})


def _sources(history: JobHistory) -> dict[str, SourceSeeds]:
    by_name: defaultdict[str, list[Seed]] = defaultdict(list)
    for job, seed in history.seeds.items():
        if not job.decoy:
            by_name[job.source].append(seed)
    return {
        name: SourceSeeds(
            **seeds[0].model_dump(include={"benchmark", "system", "agent_model"}),
            seeds=dict(Counter(seed.outcome for seed in seeds).most_common()),
        )
        for name, seeds in sorted(by_name.items())
    }


def in_order(outcomes: Iterable[str] | Mapping[str, int]) -> dict[str, int]:
    counts = Counter(outcomes)
    return {name: counts[name] for name in OUTCOMES if counts[name]}


def dollars_for_each(dollars: float | None, traces: int) -> float | None:
    return dollars / traces if dollars is not None and traces else None


def dollars_of_no_source(dollars: float | None, by_source: Iterable[float | None]) -> float:
    """What went on jobs that are unfinished or of an earlier recipe. Under half a cent counts as nothing."""
    rest = (dollars or 0) - sum(filter(None, by_source))
    return rest if rest >= 0.005 else 0


def _slice(outcomes: list[str], traces: int, usages: list[Usage]) -> FunnelSlice:
    dollars = None if any(usage.unpriced_calls for usage in usages) else sum(usage.known_dollars for usage in usages)
    return FunnelSlice(
        attempts=len(outcomes),
        kept=outcomes.count(KEPT),
        traces=traces,
        outcomes=in_order(outcomes),
        dollars=dollars,
        dollars_per_trace=dollars_for_each(dollars, traces),
    )


def _regraded_warnings(history: JobHistory) -> Iterator[str]:
    if gone := [attempt for attempt in history.attempts.values() if attempt.outcome == REGRADED]:
        example = _example(f"In {gone[0].id}, {gone[0].detail}.", gone[0].seed)
        yield f"{len(gone)} trace(s) left data/, since their grader changed. {example}"


def _example(text: str, seed: Seed) -> str:
    """Warnings are published in manifest.json, and an example may quote a task or its answer."""
    return text if seed.shareable else "`warmstart view` shows why."


def _seed_warnings(history: JobHistory) -> Iterator[str]:
    """One example of each way in which a seed was lost. Wrong answers are only news if there is no seed at all."""
    lost = defaultdict(list)
    for job, seed in history.seeds.items():
        lost[job.source, seed.outcome].append(seed)
    for (source, outcome), seeds in lost.items():
        if outcome != "admitted" and (outcome != "failed" or (source, "admitted") not in lost):
            example = _example(f"On {seeds[0].task_id}, {seeds[0].detail}", seeds[0])
            yield f"{source}: {len(seeds)} task(s) gave no seed ({outcome}). {example}"


def _scouting_warnings(history: JobHistory) -> Iterator[str]:
    scoutings = history.scoutings.values()
    if failed := [each for each in scoutings if each.plans is None]:
        yield (
            f"The injector could not scout {len(failed)} seed(s), whose errors were planned one step at a time. "
            f"On one, {failed[0].passed_over[0]}"
        )
    passed_over = [why for each in scoutings if each.plans is not None for why in each.passed_over]
    if len(passed_over) > sum(len(each.plans or ()) for each in scoutings):
        yield f"Most of the injector's plans were passed over ({len(passed_over)}). Of one: {passed_over[0]}"


def _fault_warnings(history: JobHistory) -> Iterator[str]:
    for outcome, fix in ADVICE.items():
        lost = [attempt for attempt in history.attempts.values() if attempt.outcome == outcome]
        if len(lost) > MANY_FAULTS * len(history.attempts):
            example = _example(f"On {lost[0].seed.task_id}, {lost[0].detail}", lost[0].seed)
            yield f"{len(lost)} attempt(s) ended as {outcome}. {fix} {example}"


def _control_warnings(history: JobHistory) -> Iterator[str]:
    shared: defaultdict[str, dict[tuple, bool]] = defaultdict(dict)
    for job, attempt in history.attempts.items():
        if not attempt.search:  # A search has shown where the rate falls, and its tasks are chosen for failing.
            shared[job.seed.source] |= {(job.seed, attempt.step, n): ok for n, ok in enumerate(attempt.controls)}
    for source, controls in shared.items():
        failed = sum(not passed for passed in controls.values())
        if failed > SHAKY_CONTROLS * len(controls):
            yield (
                f"{source}: {failed} of {len(controls)} controls failed. The agent often fails by itself, so some kept "
                "labels may be wrong. Raise `evidence`, or use a stronger agent model or a lower temperature."
            )


def _shortfalls(history: JobHistory, scheduler: Scheduler, traces: int) -> Iterator[str]:
    for source, count in sorted((+scheduler.too_short).items()):
        yield (
            f"{source}: {count} admitted seed(s) are not used, since they have under {scheduler.goal.min_steps} steps. "
            "Lower `min_steps`, or use longer tasks."
        )
    modes = defaultdict(list)
    seeds = Counter((job.source, seed.broken) for job, seed in history.seeds.items() if not job.decoy)
    in_use = {job.source for job, seed in history.seeds.items() if seed.admitted}
    for group, why in scheduler.why_closed().items():
        if group.source in in_use and seeds[group.source, True] > seeds[group.source, False]:
            why = "a fault of the set-up kept most of its tasks from giving a seed. Mend that first."
        modes[f"{group.source}{' with decoys' if group.decoy else ''}", why].append(
            "natural traces" if group.is_natural else group.mode
        )
    for (source, why), codes in modes.items():
        made_up = " (others made up the count)" if traces == scheduler.goal.traces else ""
        yield f"{source} is short of {', '.join(codes)}{made_up}: {why}"
    if cells := [f"{group.source} {group.mode} in fifth {position}" for group, position, _ in scheduler.given_up()]:
        yield f"Gave up where attempts cost too much for what they kept: {'; '.join(cells)}."


def _caveats(chosen: list[Attempt]) -> Iterator[str]:
    supports = [attempt.support for attempt in chosen if attempt.support]
    unchecked = Counter(each.origin for each in chosen if each.support and not each.support.checks.checked)
    if count := unchecked["injected"]:
        yield f"No checker ran on {count} trace(s): each mode is the one asked for, and the cause is unchecked."
    if count := unchecked["natural"]:
        yield f"No checker ran on {count} natural trace(s), so they have no mode. Name `models.checker` to get one."
    allowed = Counter(words for each in supports for words in Checks(**dict(each.checks)).objections())
    for words, count in sorted(allowed.items()):
        yield f"`allow` kept {count} trace(s) in which {words}. They are marked in `provenance.checks`."
    if equal := sum(support.rollouts > 1 and support.rollouts_distinct == 1 for support in supports):
        yield f"In {equal} trace(s) the rollouts were the same word for word, so they are no more evidence than one."
    if (tasks := len({attempt.seed.task for attempt in chosen})) < FEW_TASKS <= len(chosen) / 2:
        yield f"The traces come from {tasks} task(s), too few for `audit` to probe. Lower `attempts_per_seed` for more."
    yield from _gated_warnings(chosen)


def _gated_warnings(published: Collection[Attempt]) -> Iterator[str]:
    if private := sorted({attempt.seed.benchmark for attempt in published if not attempt.seed.shareable}):
        yield f"Do not publish this dataset as it is: {', '.join(private)} forbids resharing (see `shareable`)."
