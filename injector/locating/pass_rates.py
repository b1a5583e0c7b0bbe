"""Where a failed run's pass rate falls, going by reruns from its prefixes, and which rerun would tell the most.

A rerun from step k keeps the steps before k, and has the agent write the rest anew. We weigh a grid of curves of the
pass rate over k by how well they explain the reruns so far. Bisection alone would take a slip that the agent sometimes
mends for a sound step, and blame the last chance to mend it.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

RATES = {0.05: 1, 0.15: 1, 0.3: 1.5, 0.5: 2, 0.7: 2, 0.85: 2, 0.95: 1.5}
"""The agent's pass rate on the task, with each value's weight before any rerun."""
MENDED = {0.15: 2, 0.35: 2, 0.6: 1}
"""The share of that rate which is left just after a slip that can be mended."""
FINAL = 0.5
"""The weight of slips that can never be mended."""
GRADUAL = 0.04
"""The weight of a rate that sinks over the whole run, with no step to blame."""
FLUKE = 0.005
"""No rerun is certain to pass or to fail."""
REPEATED = 0.7
"""The chance that a rerun repeats the step to blame. The rate cannot fall at a step that the agent always writes."""
OVERHEAD = 0.5
"""What a rerun costs beside its calls, as a share of a whole run: it starts a sandbox, replays and is graded."""
LIKELY, TOO_LATE, ON_LAST_STEP = 0.65, 0.14, 0.4
"""The least chance that a step is the one, and the most that an earlier one is. With no checker, less doubt is allowed
where the rate is low before the step already, and on the last step: a missed chance to mend looks like both."""


class PassRates:
    """The belief about one failed run of `steps` steps."""

    def __init__(self, steps: int, *, checked: bool = False) -> None:
        """`checked`: a checker will read the step, and refuse one that only fails to mend an earlier error."""
        self._curves, self._weights = _grid(steps)
        self._steps, self._checked = steps, checked

    def add_failure(self, start: int) -> None:
        self._weigh(1 - self._curves[..., start])

    def add_pass(self, start: int, parted: int) -> None:
        """The rerun said what the failed run had said until step `parted`, so it passed in spite of those steps."""
        self._weigh(self._curves[..., start : parted + 1].min(axis=-1))

    def decisive_step(self, repeats: Mapping[int, int] | None = None) -> int | None:
        """The step at which the rate first falls and stays low. None while that is in doubt.

        Fresh rollouts expose a step that is too early. Nothing exposes a late one, so that doubt must be small.
        `repeats` has the steps that the agent has only ever written as the failed run did, with how often.
        """
        weights = self._weights.sum(axis=1) * [REPEATED ** (repeats or {}).get(t, 0) for t in range(self._steps + 1)]
        *chances, gradual = weights / weights.sum()
        step = int(np.argmax(chances))
        wary = self.rate(step) ** 2 * (ON_LAST_STEP if step == self._steps - 1 else 1)
        allowed = TOO_LATE * (1 if self._checked else wary)
        return step if chances[step] >= LIKELY and sum(chances[:step]) + gradual <= allowed else None

    def points_to_last_step(self) -> bool:
        return bool(self._weights[-2].sum() >= LIKELY)

    def rate(self, start: int) -> float:
        return float((self._weights * self._curves[..., start]).sum())

    def next_start(self) -> int:
        """The rerun that is expected to tell the most about that step, for its calls."""
        chances = self._weights.sum(axis=1)
        passing = np.einsum("tc,tck->tk", self._weights, self._curves)
        told = _entropy(passing.sum(axis=0)) - chances @ _entropy(passing / np.maximum(chances, 1e-30)[:, None])
        calls = self._steps - np.arange(self._steps)
        return int((told / (calls + OVERHEAD * self._steps)).argmax())

    def _weigh(self, likelihood: np.ndarray) -> None:
        weights = self._weights * likelihood
        self._weights = weights / weights.sum()


def _entropy(chance: np.ndarray) -> np.ndarray:
    chance = chance.clip(1e-6, 1 - 1e-6)
    return -chance * np.log(chance) - (1 - chance) * np.log(1 - chance)


@lru_cache(maxsize=8)
def _grid(steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Curves by step to blame, shape and start, and their weights. The last row blames no step."""
    start, blamed = np.arange(steps)[None, :], np.arange(steps)[:, None]
    curves, weights = [], []
    for rate, rate_weight in RATES.items():
        # The risk lies either in the one step, or all along the run, so that the rate rises while all goes well.
        for sound in (np.full(start.shape, rate), rate ** (1 - start / steps)):
            for left, weight in _after_a_slip(start, blamed, steps):
                fallen = sound * np.where(start <= blamed, 1, left)
                curves.append(np.vstack([fallen, sound * (1 - start / steps)]))
                weights.append(rate_weight * weight)
    by_step = np.append(np.full(steps, (1 - GRADUAL) / steps), GRADUAL if steps > 2 else 0)
    prior = np.outer(by_step, weights)
    return np.stack(curves, axis=1).clip(FLUKE, 1 - FLUKE).astype(np.float32), prior / prior.sum()


def _after_a_slip(start: np.ndarray, blamed: np.ndarray, steps: int) -> Iterator[tuple[np.ndarray | float, float]]:
    """The share of the rate that is left at each later start, with that shape's weight."""
    yield 0.0, FINAL
    ahead = np.minimum((steps - start) / np.maximum(steps - blamed - 1, 1), 1)
    for left, weight in MENDED.items():
        # It may be mended at the end, at any step, or only soon after it was made.
        for shape in (left, 1 - (1 - left) ** ahead, left * (ahead > 0.5)):
            yield shape, (1 - FINAL) * weight / sum(MENDED.values()) / 3
