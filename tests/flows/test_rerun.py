"""A finished run, run again: it imports nothing slow, and still notices what has changed."""

import subprocess
import sys

import chain
import pytest
from harness import generate, with_roles
from warmstart.core.errors import InputError
from warmstart.flows.estimate import estimate
from warmstart.flows.generate import generate_from
from warmstart.flows.recipe import Recipe

RERUN = "import sys, warmstart.cli.main as cli; cli.app(['generate', sys.argv[1]], standalone_mode=False)"
PAPER = {"rollouts": 1, "controls": 0}


@pytest.mark.slow
def test_a_finished_run_imports_neither_litellm_nor_prefect(tmp_path, serve, monkeypatch):
    server = serve(with_roles(chain.agent, chain.injector))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")

    def recipe(**agent):
        models = {"agent": {"model": "gpt-5.4", **agent}}
        return chain.recipe(tmp_path, server, models=models, evidence=PAPER, budget_usd=5)

    path = recipe()
    ids, calls = [trace.id for trace in generate(path).traces], len(server.requests)
    assert generate_from(path).traces == 1
    command = [sys.executable, "-c", f"{RERUN}; print(*sys.modules)", path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "1 of 1 traces" in printed
    assert not {"litellm", "prefect", "datasets"} & set(printed.split())

    with monkeypatch.context() as changed, pytest.raises(InputError, match=r"models\.agent: .*OPENAI_API_KEY"):
        changed.delenv("OPENAI_API_KEY")
        generate_from(path)
    with pytest.raises(InputError, match="Did you mean"):
        generate_from(recipe(model="gtp-5.4"))
    next(tmp_path.rglob("checked_models.json")).write_text("{")
    warnings = estimate(Recipe.load(recipe(service_tier="flex")), path, 5).warnings
    assert any("`service_tier` has changed" in each for each in warnings)
    assert ([trace.id for trace in generate(path).traces], len(server.requests)) == (ids, calls)
