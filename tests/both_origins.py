"""A real run with traces of both origins, from an agent that slips when it is told to, and at times by itself."""

import json
import random

import chain
from harness import generate, instructed, verdict, with_roles
from scripted import text_of


def slipping(chance, seed=0):
    """It slips by itself only at the first step."""
    dice = random.Random(seed)

    def agent(body):
        numbers, step, _ = chain.position(body)
        if step == 0 and not instructed(body) and dice.random() < chance:
            return f"Thought: add the next one.\n```python\nprint(0 + {numbers[0] + dice.randrange(2, 900)})\n```"
        return chain.agent(body)

    return agent


def checker(body):
    if "the agent failed by itself" not in text_of(body["messages"][0]):
        return verdict()
    said = {"reason": "Step 0 copies the first number wrongly.", "at_fault": "agent", "causes_failure": True}
    return json.dumps(said | {"mode": "R.2"})


def run_of_both(folder, server, **keys):
    """Two traces of each origin. `server` is given its script."""
    server.script = with_roles(slipping(0.4), chain.injector, checker)
    keys = {"traces": 4, "natural": 0.5, "steps": [0], "concurrency": 1, "attempts_per_seed": 2} | keys
    made = generate(chain.recipe(folder, server, tasks=8, numbers=1, **keys))
    assert sorted(trace.provenance.origin for trace in made.traces) == ["injected"] * 2 + ["natural"] * 2
    return made
