"""`tell_apart` on made-up traces, with a tell and with none, over random seeds: python perf/tell_apart.py [SEEDS]"""

import sys
from collections import Counter
from pathlib import Path

from warmstart.audit.checks.baseline import compare
from warmstart.audit.checks.compared_runs import ComparedRun
from warmstart.audit.checks.fitness import about_baseline, fitness

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from audit_samples import failures, probed

ALL = {"differ": ["source", "task", "position"], "when": (1, 4)}
WORLDS = {
    "nothing else differs": {},
    "steps of 150 words": {"words": 150},
    "three traces a task": {"differ": ["task"], "copies": 3},
    "another source": {"differ": ["source"]},
    "other positions": {"differ": ["position"], "when": (1, 4)},
    "all three differ": ALL,
    "all three, no labels": ALL | {"labels": False},
}


def fit(tasks: int, seed: int) -> str:
    sides = (
        [ComparedRun.of(each, each.model_copy, injected=side) for each in failures(tasks, injected=side, seed=seed)]
        for side in (True, False)
    )
    return fitness([*about_baseline({"team": compare(*sides)})])


def main(seeds: int) -> None:
    print(f"{'World':24}{'Tasks of each':>14}{'Tell: lowest':>14}{'null':>6}{'None: highest':>15}{'null':>6}")
    for name, world in WORLDS.items():
        for tasks in (10, 20, 50):
            line = f"{name:24}{tasks:14}"
            for tell, worst, width in ((["hmm"], min, 14), ([], max, 15)):
                scores = [probed(tasks * world.get("copies", 1), n, tell=tell, **world).score for n in range(seeds)]
                line += f"{worst(filter(None, scores), default=float('nan')):{width}.2f}{scores.count(None):6}"
            print(line, flush=True)
    for tasks in (20, 50):
        print(
            f"Fit to publish, with no tell and {tasks} tasks of each:",
            dict(Counter(fit(tasks, n) for n in range(seeds))),
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
