"""Runs to merge and to release, and ways to look into a release."""

import json
import shutil
from pathlib import Path

import chain
import pyarrow.parquet as pq
from harness import generate, with_roles

FIXTURES = Path(__file__).parent / "fixtures"
SPLITS = {"train": 0.5, "test": 0.5}


def stored_run(to):
    """Three traces of release 0.1.0, all in train."""
    return shutil.copytree(FIXTURES / "format-1", to)


def edit_manifest(out, **changes):
    (out / "manifest.json").write_text(json.dumps(json.loads((out / "manifest.json").read_text()) | changes))


def run_with(folder, server, model, **keys):
    """Every model says the same words, so two of these runs give the same ids to their rows."""
    server.script = with_roles(chain.agent, chain.injector)
    defaults = {"seed": 4, "tasks": 3, "traces": 6, "attempts_per_seed": 2, "modes": ["R.2", "R.3"], "steps": [0, 1]}
    fixed = {"splits": SPLITS, "evidence": {"rollouts": 1, "controls": 0}, "concurrency": 1, "out": model}
    return generate(chain.recipe(folder, server, models={"agent": server.model(model)}, **defaults | fixed | keys))


def rows_of(out, table, split="*"):
    return [row for path in sorted(out.glob(f"{table}/{split}-*.parquet")) for row in pq.read_table(path).to_pylist()]
