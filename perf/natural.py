"""How many natural labels are on the step that is truly to blame, and what they cost, in worlds where that is known.

    python perf/natural.py [traces] [world ...]

There is no checker, and the evidence is the default. Calls include the seeds. The scheduler, the search and the
evidence chain are the real ones; the sandbox and the model are simulated.
"""

import random
import sys
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from slipping import Odds, simulate

PASS_RATES = (0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95)
"""Before any mending."""
HARMLESS = 0.3


def uneven(dice: random.Random, mendable: float, **more: Any) -> Odds:
    """A task of 5 to 12 steps, whose risk lies either all along the run or in one step."""
    steps, rate = dice.choice((5, 8, 12)), dice.choice(PASS_RATES)
    harmful = [1 - rate ** (1 / steps)] * steps
    if dice.random() < 0.5:
        harmful = [0.005] * steps
        harmful[dice.randrange(steps)] = 1 - rate
    harmless = HARMLESS if rate >= 0.3 else 0
    return Odds([chance / (1 - harmless) for chance in harmful], harmless, mendable, **more)


WORLDS = {
    "short": lambda _: Odds([0.12] * 5),
    "short-verbatim": lambda _: Odds([0.12] * 5, verbatim=True),
    "long": lambda _: Odds([0.02] * 30),
    "mended": partial(uneven, mendable=0.5, mend=0.15, mend_at_end=0.15),
    "mended-verbatim": partial(uneven, mendable=0.5, mend=0.15, mend_at_end=0.15, verbatim=True),
    "always-mendable": partial(uneven, mendable=1, mend=0.1),
    "often-mended": partial(uneven, mendable=1, mend=0.25),
}

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 500
    print("world            traces  wrong labels (95%)  on the last step  calls a trace  outcomes")
    for name in sys.argv[2:] or WORLDS:
        run = simulate(WORLDS[name], count)
        made = len(run.traces)
        wrong, last = len(run.wrong) / made, sum(each.terminal for each in run.traces) / made
        margin, calls = 1.96 * (wrong * (1 - wrong) / made) ** 0.5, run.world.calls.total() / made
        outcomes = ", ".join(f"{n} {outcome}" for outcome, n in run.outcomes.most_common())
        print(f"{name:<17}{made:<8}{wrong:>5.1%} ± {margin:<12.1%}{last:<18.1%}{calls:<15.1f}{outcomes}", flush=True)
