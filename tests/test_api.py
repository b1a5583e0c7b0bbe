"""`import warmstart`, as a script or a notebook uses it."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import chain
import pytest
import warmstart
import yaml
from harness import generate, with_roles
from judged import judge, write_logs
from release import kit
from typer.testing import CliRunner
from warmstart.cli.main import app
from warmstart.core.files import cache_dir

ROOT = Path(__file__).parents[1]

IN_A_NOTEBOOK = """
import asyncio, logging, os, sys, yaml
import warmstart

async def cell():
    environment = {name: value for name, value in os.environ.items() if "PREFECT" in name or "TRACK" in name}
    {call}
    assert environment == {name: value for name, value in os.environ.items() if "PREFECT" in name or "TRACK" in name}
    assert logging.getLogger("prefect.task_runs").level < logging.CRITICAL
    assert not logging.root.handlers
    import prefect.settings
    assert prefect.settings.get_current_settings().api.url is None

asyncio.run(cell())
"""


@pytest.fixture
def server(serve):
    return serve(with_roles(chain.agent, chain.injector))


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", tmp_path / "runs" / "demo")


def test_a_path_a_dict_and_a_recipe_are_the_same_run(tmp_path, server, monkeypatch):
    made = generate(path := chain.recipe(tmp_path, server, steps=[1], traces=2, limits={"steps": 9}))
    calls, written = len(server.requests), yaml.safe_load(path.read_text())
    monkeypatch.chdir(tmp_path)
    with_paths = written | {"out": Path("out"), "sources": [{"benchmark": Path("sums"), "system": Path("tiny")}]}
    for recipe in (path, str(path), written, with_paths, warmstart.Recipe(**written), warmstart.Recipe.load(path)):
        data = warmstart.generate(recipe)
        assert (list(data), len(data), data.path) == (made.traces, 2, tmp_path / "out")
    assert len(warmstart.generate(warmstart.Recipe(**written), traces=1)) == 1
    assert (len(server.requests), data.status().calls) == (calls, calls)


def test_results_are_typed(stored, tmp_path, serve):
    data = warmstart.load(stored)
    assert [type(each) for each in data] == [warmstart.Trace] * 3
    verified, audit, done = data.verify(trust=True), data.audit(), data.export("sft", tmp_path / "chats")
    assert (type(verified), verified.ok, verified.rows) == (warmstart.Verification, True, 3)
    assert (type(audit), audit.flagged, audit.report.is_file()) == (warmstart.Audit, 0, True)
    assert (type(done), done.splits, type(data.status())) == (warmstart.Export, {"train": 3}, warmstart.Funnel)
    found = data.evaluate(serve(judge()).model("judge"), out=str(tmp_path / "results"), max_traces=2)
    assert (type(found), found.scores.metrics.composite.shares["when"], found.pending) == (warmstart.Evaluation, 1, 1)
    assert all(getattr(warmstart, name).__doc__ for name in warmstart.__all__)
    assert warmstart.__version__ == kit.run("--version").stdout.strip() != "0.1.0"


def test_other_formats_load_and_export_and_a_bad_row_is_named(tmp_path):
    data = warmstart.load(write_logs(tmp_path / "logs", [1, 2]))
    assert ([trace.when for trace in data], len(data)) == ([1, 2], 2)
    assert data.export("atif", tmp_path / "atif").count == 2
    with pytest.raises(warmstart.InputError, match="Choose another format"):
        data.export("parquet", tmp_path / "copy")
    (tmp_path / "logs" / "2.json").write_text("{")
    with pytest.raises(warmstart.InputError, match=r"2\.json: a row cannot be read"):
        list(data)
    assert data.export("sft", tmp_path / "chats", drop_flagged=True).dropped == 1


def test_work_that_is_stopped_raises_with_what_was_done(tmp_path, serve):
    model = serve(judge()).model("judge", price={"input": 0, "output": 1000}, max_tokens=20)
    data = warmstart.load(write_logs(tmp_path / "logs", [1, 1, 2, 3]))
    with pytest.raises(warmstart.WarmstartError, match="is left of") as stopped:
        data.evaluate(model, budget_usd=0.05, concurrency=1, out=tmp_path / "results")
    assert stopped.value.partial.pending == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: warmstart.load(data.path / "data"), "holds no traces"),
        (lambda data: warmstart.generate({"out": "x", "trace": 3}), "the recipe: unknown key 'trace'. Did you mean"),
        (lambda data: warmstart.generate("nowhere.yaml"), "Cannot read nowhere.yaml"),
        (lambda data: data.verify(trust=True, sandbox="proces"), "Did you mean 'process'"),
        (lambda data: data.verify(concurrency=0), "concurrency is 0"),
        (lambda data: data.evaluate("gpt-5.4", protocol="hybird"), "Did you mean 'hybrid'"),
        (lambda data: data.audit(judge="gpt-5.4", budget_usd=-1), "0 or more"),
        (lambda data: data.export("sfft", data.path / "x"), "Did you mean 'sft'"),
    ],
)
def test_bad_arguments_name_their_fix(stored, call, message):
    with pytest.raises(warmstart.InputError, match=message):
        call(warmstart.load(stored))


def test_the_manuals_examples_run(stored, tmp_path, monkeypatch, capsys):
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    (snippet,) = (each for each in snippets if "runs/demo" in each)
    monkeypatch.chdir(tmp_path)
    exec(snippet, {})
    assert capsys.readouterr().out.splitlines() == [
        *(f"solver 1 {trace.mode}" for trace in warmstart.load(stored)),
        "True",
        "0",
        "3",
    ]


@pytest.mark.slow
def test_a_read_only_dataset_opens_and_nothing_is_written_to_it(stored, tmp_path):
    before = sorted(stored.rglob("*"))
    for path in (stored, *before):
        path.chmod(0o555)
    script = f"""
import warmstart
data = warmstart.load({str(stored)!r})
print(len(list(data)), data.status().traces, data.verify(trust=True).ok, data.audit().report)
print(data.export("parquet", {str(tmp_path / "copy")!r}).count)
"""
    # Root may write anywhere, unless it gives that right up.
    bound = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    env = os.environ | {"WARMSTART_CACHE": str(tmp_path / "cache")}
    done = subprocess.run([*bound, sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert (done.stdout.split(), sorted(stored.rglob("*"))) == (["3", "3", "True", "None", "3"], before), done.stderr


def test_show_gives_images_as_base64(tmp_path):
    out = kit.unpack("images", tmp_path) / "out"
    shown = json.loads(CliRunner().invoke(app, ["show", str(out), "--json"], catch_exceptions=False).stdout)
    assert [*map(base64.urlsafe_b64decode, shown["images"])] == next(iter(warmstart.load(out))).images != []


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        "print(*(len(warmstart.generate(yaml.safe_load(open('recipe.yaml')), traces=n)) for n in (1, 2)))",
        "from warmstart.flows.flows import generate; "
        "print(*(generate('recipe.yaml', traces=n)['traces'] for n in (1, 2)))",
    ],
    ids=["api", "flow"],
)
def test_inside_an_event_loop_it_is_quiet_and_leaves_the_process_and_the_home_alone(tmp_path, server, call):
    chain.recipe(tmp_path, server, steps=[1])
    (home := tmp_path / "home").mkdir()
    env = {name: value for name, value in os.environ.items() if not re.match("PREFECT_|DO_NOT_TRACK|CI$", name)}
    env |= {"HOME": str(home), "WARMSTART_CACHE": str(cache_dir())}
    script = IN_A_NOTEBOOK.replace("{call}", call)
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, list(home.iterdir())) == (0, "1 2\n", []), done.stderr
    assert not re.search("prefect|flow run|task run", done.stderr, re.IGNORECASE), done.stderr
