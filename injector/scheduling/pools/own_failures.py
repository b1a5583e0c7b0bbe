"""How often the agent fails by itself, and so how many failed rollouts it takes to show that an injection did it."""

import math
from collections import Counter, defaultdict

from ..jobs import AttemptJob, SeedJob

BY_CHANCE = 0.01
"""The most that all of a harmless step's rollouts may fail by chance. `perf/labels.py` shows what that gives."""
MOST_ROLLOUTS = 16
PRIOR_RUNS = 4
"""What a wider rate counts for. Failed seeds count for no more, since the agent may always fail those tasks."""


class OwnFailures:
    """One source's runs that held no injected error."""

    def __init__(self) -> None:
        self.seeds: Counter[bool] = Counter()
        """By whether they passed."""
        self._controls: defaultdict[int, Counter[bool]] = defaultdict(Counter)
        self._counted: Counter[tuple[str, AttemptJob | None, int]] = Counter()
        """The controls of each seed and step, which its attempts share."""
        self._by_task: defaultdict[str, Counter[bool]] = defaultdict(Counter)

    def add_seed(self, *, passed: bool) -> None:
        self.seeds[passed] += 1

    def add_rerun(self, seed: SeedJob, *, passed: bool) -> None:
        self._by_task[seed.task_id][passed] += 1

    def add_controls(self, job: AttemptJob, position: int, verdicts: list[bool]) -> None:
        for passed in verdicts[self._counted[step := (job.seed.task_id, job.seed.decoy, job.step)] :]:
            self._counted[step] += 1
            self._controls[position][passed] += 1
            self._by_task[job.seed.task_id][passed] += 1

    def rollouts_needed(self, seed: SeedJob, position: int) -> int:
        """By the controls from that position, since an early step leaves more to go wrong, or by the task's runs."""
        rate = _drawn_to(self.seeds[False] / (self.seeds.total() + 1), self._controls[position])
        rate = max(rate, _drawn_to(rate, self._by_task[seed.task_id]))
        return min(math.ceil(math.log(BY_CHANCE) / math.log(rate)), MOST_ROLLOUTS) if rate else 1


def _drawn_to(prior: float, runs: Counter[bool]) -> float:
    """The share of these runs that failed, as far as they are enough to say."""
    return (runs[False] + PRIOR_RUNS * prior) / (runs.total() + PRIOR_RUNS)
