"""How often the agent fails by itself, and so how many failed rollouts it takes to show that an injection did it."""

import math
from collections import Counter

from ..jobs import AttemptJob, SeedJob

BY_CHANCE = 0.01
"""The most that all of a harmless step's rollouts may fail by chance. `perf/labels.py` shows what that gives."""
MOST_ROLLOUTS = 16
SEED_WEIGHT = 4
"""In controls. Failed seeds count for no more, since they may be of tasks on which the agent always fails."""


class OwnFailures:
    """One source's runs that held no injected error."""

    def __init__(self) -> None:
        self.seeds: Counter[bool] = Counter()
        """By whether they passed."""
        self._controls: Counter[bool] = Counter()
        self._counted: set[tuple[SeedJob, int, int]] = set()
        self._by_task: Counter[tuple[str, bool]] = Counter()

    def add_seed(self, *, passed: bool) -> None:
        self.seeds[passed] += 1

    def add_rerun(self, seed: SeedJob, *, passed: bool) -> None:
        self._by_task[seed.task_id, passed] += 1

    def add_controls(self, job: AttemptJob, verdicts: list[bool]) -> None:
        for repeat, passed in enumerate(verdicts):
            if (shared := (job.seed, job.step, repeat)) not in self._counted:
                self._counted.add(shared)
                self._controls[passed] += 1
                self._by_task[job.seed.task_id, passed] += 1

    def rollouts_needed(self, seed: SeedJob) -> int:
        """By the task's rate of failure, drawn towards the source's controls, and that towards its seeds."""
        rate = self.seeds[False] / (self.seeds.total() + 1)
        rate = (self._controls[False] + SEED_WEIGHT * rate) / (self._controls.total() + SEED_WEIGHT)
        failed, passed = (self._by_task[seed.task_id, each] for each in (False, True))
        rate = max(rate, (failed + SEED_WEIGHT * rate) / (failed + passed + SEED_WEIGHT))
        return min(math.ceil(math.log(BY_CHANCE) / math.log(rate)), MOST_ROLLOUTS) if rate else 1
