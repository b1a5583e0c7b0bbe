"""`estimate`: run the start of a recipe for a few dollars, and work out what the whole will take."""

from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..core.errors import unless_stopped
from ..core.records import Record
from ..injector.outcomes import KEPT
from ..injector.scheduling.cost_forecast import CostSamples, Interval, forecast
from ..injector.scheduling.run_plan import RunPlan
from ..injector.scheduling.strong_agent import too_strong
from ..models.settings import ModelSettings
from ..models.spend.budget import BudgetSpent
from ..shards.funnel import FEW_TASKS
from .generate import generate
from .recipe import Recipe
from .run_loop import Progress
from .setup.loaded_recipe import LoadedRecipe

FREE_ATTEMPTS = 30
"""For each source, where the models cost nothing, so that no amount would end the pilot."""
NATURAL_SUFFIX = " (natural)"
"""A source's natural traces are estimated apart, under its name and this."""


class SourceEstimate(Record):
    """What a pilot showed of one source."""

    target: int
    tasks: int
    attempts: int
    kept: int
    dollars_per_trace: Interval | None
    """Null, as the others are, where the pilot kept no trace."""
    supply: Interval | None
    """The most traces that its tasks can give."""


class Estimate(Record):
    """What a whole run is likely to take, going by its pilot."""

    target: int
    pilot_traces: int
    pilot_dollars: float
    dollars_per_trace: Interval | None
    dollars: Interval | None
    """For the whole run, the pilot included."""
    seconds: Interval | None
    """For what is left."""
    concurrency: int
    enough_tasks: Literal["yes", "no", "unsure"]
    sources: dict[str, SourceEstimate]
    warnings: list[str]


def estimate(recipe: Recipe, path: Path, pilot_usd: float) -> Estimate:
    """The pilot is the run's own start, so `generate` goes on from it. Like a budget, its amount spans reruns."""
    limit = pilot_usd if recipe.budget_usd is None else min(pilot_usd, recipe.budget_usd)
    loaded, lanes = LoadedRecipe(recipe.model_copy(update={"budget_usd": limit}), path), _lanes(recipe)

    def has_room(now: Progress, in_flight: int) -> bool:
        """Start only what the rest of the amount is likely to finish: half-done jobs would tell nothing."""
        if in_flight >= min(lanes, max(now.attempts, 2)):
            return False
        if not now.dollars:
            return now.attempts + in_flight < FREE_ATTEMPTS * len(recipe.sources)
        return now.dollars + (in_flight + 1) * now.dollars / max(now.attempts, now.tasks, 1) <= limit

    last = RunPlan.find(loaded.dataset.store) if loaded.budget.ledger.refresh().total.known_dollars else None
    funnel, stopped = generate(loaded, has_room)
    made = _work_out(loaded, lanes, funnel.traces)
    if last and _tiers(last.recipe) != _tiers(loaded.plan.recipe):
        made.warnings.append(
            "A `service_tier` has changed, and these figures go by what was paid, also at the old one. "
            "For the price and the speed of the new one alone, run a pilot in another --out."
        )
    if isinstance(stopped, BudgetSpent) and not funnel.attempts:
        made.warnings.append(
            "The pilot ended before any attempt did. Each call in flight holds back its worst case, with all of its "
            "`max_tokens`, so raise --pilot-usd or lower `max_tokens`."
        )
    if recipe.budget_usd is not None and made.dollars and made.dollars.high > recipe.budget_usd:
        made.warnings.append(f"`budget_usd` is {recipe.budget_usd:g}, and the run may need more.")
    return unless_stopped(made, None if isinstance(stopped, BudgetSpent) else stopped)


def _tiers(part: Any) -> set[tuple[str, str]]:
    """The models that name a tier, anywhere in a stored recipe."""
    if isinstance(part, dict) and part.get("service_tier") and "model" in part:
        return {(part["model"], part["service_tier"])}
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return {found for each in inner for found in _tiers(each)}


def _by_agent(recipe: Recipe) -> list[list[tuple[int, ModelSettings]]]:
    """The number and the model of each source, in groups that share their limits: one model, at one address."""
    groups = defaultdict(list)
    for number, agent in enumerate(map(recipe.agent_of, recipe.sources)):
        groups[agent.model, agent.api_base].append((number, agent))
    return list(groups.values())


def _lanes_of(group: list[tuple[int, ModelSettings]], most: int) -> int:
    return min(most, *(agent.concurrency or (1 if agent.is_local else most) for _, agent in group))


def _lanes(recipe: Recipe) -> int:
    return min(recipe.concurrency, sum(_lanes_of(group, recipe.concurrency) for group in _by_agent(recipe)))


def _seconds_left(loaded: LoadedRecipe, draws: dict[str, CostSamples], left: dict[str, int]) -> np.ndarray:
    """The agents' models work side by side, so the run takes as long as its lanes or the slowest of them need."""
    recipe, runners = loaded.recipe, list(loaded.runners.values())

    def total(cost: str, sources: Collection[str]) -> np.ndarray:
        own = {name for source in sources for name in (source, source + NATURAL_SUFFIX)}
        return np.sum([getattr(draws[name], cost) * count * (name in own) for name, count in left.items()], axis=0)

    bounds = [total("seconds", loaded.runners) / _lanes(recipe)]
    for group in _by_agent(recipe):
        own = {runners[number].name: runners[number].models.values() for number, _ in group}
        # At most one model's limit can be known to bind a source, and its agent makes most of the calls.
        rates = [agent.requests_per_minute for _, agent in group]
        rates += [model.line.calls_a_minute for models in own.values() for model in models]
        bounds.append(total("seconds", own) / _lanes_of(group, recipe.concurrency))
        if rate := min(filter(None, rates), default=None):
            bounds.append(60 * total("calls", own) / rate)
    return np.max(bounds, axis=0)


def _work_out(loaded: LoadedRecipe, lanes: int, traces: int) -> Estimate:
    plan, results, ledger = loaded.plan, loaded.results, loaded.budget.ledger.refresh()
    scheduler = plan.scheduler(results, history := results.history())
    targets: Counter[tuple[str, bool]] = Counter()
    for group, count in plan.goal.quotas({}).items():
        targets[group.source, group.is_natural] += count
    tried: dict[str, int] = {}
    sources: dict[str, SourceEstimate] = {}
    draws: dict[str, CostSamples] = {}
    for (source, natural), target in (+targets).items():
        name, tasks = source + NATURAL_SUFFIX * natural, len(loaded.tasks[source])
        jobs = [
            job for job, made in history.attempts.items() if job.seed.source == source and bool(made.search) == natural
        ]
        ends, tried[name] = [history.attempts[job].outcome for job in jobs], len({job.seed.task_id for job in jobs})
        seeds = sum(job.source == source and not job.decoy for job in history.seeds)
        likely = len(jobs) / max(seeds, 1) if natural else scheduler.expected_attempts(source)
        counts = {"tasks": tasks, "per_seed": (likely, plan.goal.attempts_per_seed), "natural": natural}
        found = forecast(source, results, history, ledger, **counts) if KEPT in ends else None
        draws |= {name: found} if found else {}
        sources[name] = SourceEstimate(
            target=target,
            tasks=tasks,
            attempts=len(ends),
            kept=ends.count(KEPT),
            dollars_per_trace=found and Interval.of(found.dollars),
            supply=found and Interval.of(found.supply),
        )
    target, spent, blank = plan.goal.traces, ledger.total.known_dollars, sorted(sources.keys() - draws.keys())
    made = {"dollars_per_trace": None, "dollars": None, "seconds": None, "enough_tasks": "unsure"}
    if not blank:
        left = {name: 0 if traces == target else max(each.target - each.kept, 0) for name, each in sources.items()}
        dollars = np.sum([draws[name].dollars * count for name, count in left.items()], axis=0)
        made = {
            "dollars_per_trace": Interval.of((spent + dollars) / target),
            "dollars": Interval.of(spent + dollars),
            "seconds": Interval.of(_seconds_left(loaded, draws, left)),
            "enough_tasks": "yes" if traces == target else _enough(loaded, draws),
        }
    closed = scheduler.why_closed()
    still_open = {group for group, count in plan.goal.quotas({}).items() if count} - closed.keys()
    why_closed = {
        group.source + NATURAL_SUFFIX * group.is_natural: f"A larger pilot would not help: {why}"
        for group, why in closed.items()
        if not any((each.source, each.is_natural) == (group.source, group.is_natural) for each in still_open)
    }
    warnings = [*too_strong(history, scheduler)]
    warnings += [
        f"{name}: the pilot kept no trace in {sources[name].attempts} attempt(s), so its cost is unknown. "
        + why_closed.get(name, "Raise --pilot-usd, or see what `warmstart status` says.")
        for name in blank
    ]
    warnings += [
        f"{name}: the pilot's attempts were on {tried[name]} task(s), so the ranges may be too narrow. "
        f"Raise --pilot-usd until there are {FEW_TASKS}."
        for name in draws
        if tried[name] < FEW_TASKS and traces < target
    ]
    warnings += [
        f"{label} reached its provider's rate limit in the pilot, so a higher `concurrency` will not shorten the run."
        for label in sorted({model.settings.label for model in loaded.models if model.line.slowed})
    ]
    return Estimate(
        target=target,
        pilot_traces=traces,
        pilot_dollars=spent,
        concurrency=lanes,
        sources=sources,
        warnings=warnings,
        **made,
    )


def _enough(loaded: LoadedRecipe, draws: dict[str, CostSamples]) -> str:
    """Sources make up for one another, but for those with a count of their own. The origins do not."""
    goal = loaded.plan.goal
    enough = True
    for natural, share in ((False, 1 - goal.natural), (True, goal.natural)):
        own = {name: draws[key] for name in goal.sources if (key := name + NATURAL_SUFFIX * natural) in draws}
        supply = sum(
            np.minimum(each.supply, share * (goal.sources[name].traces or np.inf)) for name, each in own.items()
        )
        enough &= supply >= int(share * goal.traces)
    chance = np.mean(enough)
    return "yes" if chance >= 0.95 else "no" if chance <= 0.05 else "unsure"
