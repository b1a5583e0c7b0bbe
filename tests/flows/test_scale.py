"""What a long, paid run relies on: knowing the cost first, a full disk, workers, and carrying the dataset away."""

import errno
import json
import shutil
import threading
from pathlib import Path

import chain
import fsspec
import pytest
from harness import Made, drive, generate, with_roles
from typer.testing import CliRunner
from warmstart.cli.main import app
from warmstart.core.errors import Halt, InputError
from warmstart.flows.judges.choose_model import choose_model
from warmstart.flows.prefect.remote_worker import loaded_for
from warmstart.flows.recipe import Recipe
from warmstart.flows.run_loop import open_run
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.shards.dataset import Dataset

PAPER = {"rollouts": 1, "controls": 0}
CALL = 140e-6


@pytest.fixture
def server(serve):
    return serve(with_roles(chain.agent, chain.injector))


@pytest.fixture
def command(monkeypatch):
    """A command's exit code and JSON, with threads in place of Prefect."""

    def plainly(loaded, has_room):
        made = drive(loaded, has_room)
        return made.funnel, made.stopped

    def run(*arguments):
        done = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
        return done.exit_code, json.loads(done.stdout) if "--json" in arguments else done.stdout

    monkeypatch.setattr("warmstart.flows.estimate.generate", plainly)
    return run


@pytest.mark.slow
def test_the_estimate_holds_the_true_cost_and_generate_reuses_its_pilot(tmp_path, server, command):
    models = {
        role: server.model(role, max_tokens=30, price={"input": 0, "output": 7}) for role in ("agent", "injector")
    }
    keys = {"tasks": 12, "steps": [1], "evidence": PAPER, "models": models | {"checker": None}}
    path = chain.recipe(tmp_path, server, traces=8, **keys)
    code, made = command("estimate", path, "--pilot-usd", 28 * CALL, "--json")
    pilot = len(server.requests)
    assert (code, made["pilot_dollars"], made["enough_tasks"]) == (0, pytest.approx(pilot * CALL), "yes")
    assert 18 <= pilot <= 28
    assert "Enough tasks:  no" in command("estimate", path, "--pilot-usd", 28 * CALL, "--traces", 5000)[1]
    assert len(server.requests) == pilot

    assert generate(path).funnel.traces == 8
    assert len(server.requests) == 8 * 6
    assert made["dollars"]["low"] <= 8 * 6 * CALL * 1.01 <= made["dollars"]["high"]
    assert made["seconds"]["low"] > 0


def test_a_pilot_that_keeps_nothing_gives_no_number(tmp_path, server, command):
    code, made = command("estimate", chain.recipe(tmp_path, server), "--pilot-usd", 0.0001, "--json")
    assert (code, made["dollars"], server.requests) == (1, None, [])
    assert "Raise --pilot-usd" in made["warnings"][0]


def test_a_dry_run_calls_and_writes_nothing(tmp_path, server, command):
    path = chain.recipe(tmp_path, server, traces=30)
    plan = {"sources": [{"source": "sums/tiny", "tasks": 3, "traces": 30, "modes": ["R.2"]}]}
    assert command("generate", path, "--dry-run", "--json") == (0, plan)
    assert "can give at most 24" in command("generate", path, "--dry-run")[1]
    assert (server.requests, (tmp_path / "out").exists()) == ([], False)


@pytest.mark.parametrize("full_at", ["episodes", "attempts", ".publishing"])
@pytest.mark.slow
def test_a_full_disk_loses_no_call_and_no_shard(tmp_path, server, monkeypatch, full_at):
    first = generate(chain.recipe(tmp_path, server, steps=[1], evidence=PAPER))
    before, replace = first.traces, Path.replace

    def replace_unless_full(self, target):
        if full_at in self.relative_to(tmp_path).parts[1:3]:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(self, target)

    path = chain.recipe(tmp_path, server, steps=[1], evidence=PAPER, traces=2)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "replace", replace_unless_full)
        generate(path)
    assert first.traces == before
    assert (generate(path).funnel.traces, len(server.requests)) == (2, 2 * 8)


def test_a_worker_stops_when_its_run_does_and_refuses_other_cards(tmp_path, server):
    path = chain.recipe(tmp_path, server)
    with open_run(LoadedRecipe(Recipe.load(path))) as run:
        cancelled: threading.Event = loaded_for(str(tmp_path / "out"), run.lease).budget.cancelled
        assert not cancelled.wait(0.2)
        run.interrupt()
        assert cancelled.wait(30)
    (tmp_path / "tiny" / "agent.py").write_text("pass")
    with pytest.raises(Halt, match="other cards"):
        loaded_for(str(tmp_path / "out"), "ab" * 8)


@pytest.mark.slow
def test_a_copy_goes_to_any_fsspec_url_and_verifies_where_it_is_fetched(tmp_path, server, command):
    traces = generate(chain.recipe(tmp_path, server, steps=[1], evidence=PAPER, traces=2)).traces
    url, memory = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    for format in ("sft", "parquet"):
        assert command("export", tmp_path / "out", "--format", format, "--to", url, "--json")[1]["count"] == 2
    shutil.rmtree(tmp_path / "out")
    memory.get(f"{url}/", f"{tmp_path}/copy/", recursive=True)
    assert not (tmp_path / "copy" / "train.jsonl").exists()
    assert command("audit", tmp_path / "copy", "--json")[0] == 0
    copy = Made(Dataset(tmp_path / "copy"), None, None)
    assert (copy.traces, copy.problems(), copy.dataset.funnel().traces) == (traces, [], 2)
    files = [path for path in (tmp_path / "copy").rglob("*") if path.is_file()]
    assert [path for path in files if bytes(tmp_path) in path.read_bytes()] == []

    memory.pipe(f"{url}/mine.txt", b"mine")
    with pytest.raises(InputError, match="Files were added"):
        command("export", tmp_path / "copy", "--format", "sft", "--to", url)
    with pytest.raises(InputError, match="Cannot export to nowhere://x"):
        command("export", tmp_path / "copy", "--format", "sft", "--to", "nowhere://x")


def test_a_datasets_recipe_does_not_decide_where_keys_go():
    models = {"agent": "a", "injector": {"model": "gpt-5.4", "api_base": "https://example.invalid/v1"}}
    with pytest.raises(InputError, match="YAML file"):
        choose_model("gpt-5.4", {"models": models})
