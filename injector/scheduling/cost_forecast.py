"""From the seeds and attempts of a pilot to what a source's traces will cost."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...core.records import Record
from ...models.spend.ledger import Ledger
from ...seeds.collect import FAILED
from ..outcomes import KEPT
from .job_results import JobHistory, JobResults

DRAWS = 4000


class Interval(Record):
    """A best guess, and the range that holds 90% of the draws."""

    low: float
    value: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray) -> "Interval":
        low, value, high = np.quantile(draws, [0.05, 0.5, 0.95])
        return cls(low=float(low), value=float(value), high=float(high))


@dataclass(frozen=True)
class CostSamples:
    """Each array holds DRAWS values that the pilot leaves possible."""

    dollars: np.ndarray
    seconds: np.ndarray
    calls: np.ndarray
    """These three are per trace."""
    supply: np.ndarray
    """The traces that all of the source's tasks would give."""


def forecast(
    source: str,
    results: JobResults,
    history: JobHistory,
    ledger: Ledger,
    *,
    tasks: int,
    per_seed: tuple[float, int],
    natural: bool = False,
) -> CostSamples | None:
    """A Bayesian bootstrap over tasks. `per_seed` is the attempts that a seed is likely to get, and the most.

    None if the pilot finished no attempt of that origin on this source.
    """
    seeds: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(5))
    attempts: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(5))
    for job, seed in history.seeds.items():
        if job.source == source and not job.decoy:
            paid, usable = ledger.accounts[job.id], seed.admitted or (natural and seed.outcome == FAILED)
            seeds[job.task_id] += [1, usable, paid.known_dollars, results.facts(job).seconds, paid.calls]
    for job, made in history.attempts.items():
        if job.seed.source == source and bool(made.search) == natural:
            paid = ledger.accounts[job.id]
            attempts[job.seed.task_id] += [1, made.outcome == KEPT, paid.known_dollars, made.seconds, paid.calls]
    if not attempts:
        return None
    random = np.random.default_rng(0)
    admitted, seed_cost = _draw(np.array([*seeds.values()]), random)
    kept, attempt_cost = _draw(np.array([*attempts.values()]), random)
    likely, most = per_seed
    dollars, seconds, calls = (attempt_cost + seed_cost / admitted / likely) / kept
    return CostSamples(dollars, seconds, calls, tasks * admitted * most * kept)


def _draw(by_task: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The share of jobs that succeed, and a job's three costs."""
    jobs, _, *costs = (random.dirichlet(np.ones(len(by_task)), DRAWS) @ by_task).T
    tried, won = by_task[:, 0].sum(), by_task[:, 1].sum()
    # Jobs on one task end alike, so they count for less. Jeffreys' prior keeps 0 of 5 and 5 of 5 uncertain.
    share = won / tried
    spread = ((by_task[:, 1] - share * by_task[:, 0]) ** 2).sum() / (tried * share * (1 - share) or np.inf)
    weight = 1 / max(spread, 1)
    return random.beta(won * weight + 0.5, (tried - won) * weight + 0.5, DRAWS), np.array(costs) / jobs
