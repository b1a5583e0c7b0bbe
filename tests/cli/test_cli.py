"""The commands, as a user types them."""

import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

import chain
import pytest
import yaml
from harness import generate, with_roles
from warmstart.cli import main

WARMSTART = str(Path(sys.executable).with_name("warmstart"))


@pytest.fixture
def warmstart(monkeypatch, capsys):
    def call(*words):
        monkeypatch.setattr(sys, "argv", ["warmstart", *map(str, words)])
        monkeypatch.setattr(main.signal, "signal", lambda *args: None)
        with pytest.raises(SystemExit) as ended:
            main.main()
        return ended.value.code, "".join(capsys.readouterr())

    return call


@pytest.fixture
def server(serve):
    return serve(with_roles(chain.agent, chain.injector))


@pytest.mark.slow
def test_generate_runs_under_prefect_with_no_noise_and_contacts_no_other_host(tmp_path, server):
    # Every Python process that it starts on the host says so if it looks up, or connects to, anything but loopback.
    (tmp_path / "spy").mkdir()
    (tmp_path / "spy" / "sitecustomize.py").write_text(f"""
import sys
def spy(event, args):
    host = args[0] if event == "socket.getaddrinfo" else None
    if event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    if host not in (None, "127.0.0.1", b"127.0.0.1", "localhost"):
        open({str(tmp_path / "contacted")!r}, "a").write(f"{{host}}\\n")
        raise OSError("not loopback")
sys.addaudithook(spy)
""")
    path = chain.recipe(tmp_path, server, traces=5, steps=[1])
    env = os.environ | {"PYTHONPATH": str(tmp_path / "spy"), "PREFECT_HOME": str(tmp_path / "prefect")}
    done = subprocess.run(
        [WARMSTART, "generate", path, "--traces", "2", "--out", "there"],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("2 of 2 traces")
    assert "warmstart verify there --trust" in done.stdout
    assert all(line.startswith(("Checking", "Preparing", "Starting", "seeds ")) for line in done.stderr.splitlines()), (
        done.stderr
    )
    assert not (tmp_path / "contacted").exists()


def test_the_commands_that_read(tmp_path, serve, warmstart):
    server = serve(with_roles(lambda body: chain.agent(body).replace("one.", "[bold]one\x1b[2J."), chain.injector))
    made = generate(chain.recipe(tmp_path, server, steps=[1]))
    out, (trace,) = made.dataset.out, made.traces

    code, shown = warmstart("show", out, trace.id[:5])
    assert (code, "\x1b" in shown) == (0, False)
    for expected in (
        "Step 0 · agent · replayed",
        "Step 1 · agent · INJECTED",
        "the original",
        "Step 2 · agent · live",
        "[bold]one",
    ):
        assert expected in shown
    assert json.loads(warmstart("show", out, "--json")[1])["when"] == 1
    assert warmstart("show", out, "zz")[0] == warmstart("status", tmp_path)[0] == warmstart("verify", tmp_path)[0] == 2

    status = json.loads(warmstart("status", out, "--json")[1])
    assert status["by_source"]["sums/tiny"]["dollars_per_trace"] == pytest.approx(status["dollars"])
    assert (status["by_mode"]["R.2"]["kept"], status["by_position"]["3"]["outcomes"]) == (1, {"kept": 1})
    assert "Fifth" in warmstart("status", out)[1]

    assert warmstart("verify", out, "--trust") == (0, "1 of 1 traces verified, with no model call.\n")
    assert warmstart("verify", out, "--sandbox", "process")[0] == 2
    for format in ("whowhen-pro", "whowhen", "atif", "sft"):
        assert warmstart("export", out, "--format", format, "--to", tmp_path / format)[0] == 0
    assert warmstart("generate", tmp_path / "recipe.yaml")[0] == 0

    listed = json.loads(warmstart("list", "--json")[1])
    assert {"math", "dabench"} <= {each["name"] for each in listed["benchmarks"]}
    assert "smolagents" in warmstart("list")[1]


def test_a_run_that_falls_short_exits_1_and_says_why(tmp_path, server, warmstart):
    generate(path := chain.recipe(tmp_path, server, steps=[2], traces=2))
    code, said = warmstart("generate", path)
    assert (code, "Raise `max_terminal_share`" in said) == (1, True)


@pytest.mark.parametrize("kind", ["benchmark", "system"])
def test_a_new_card_passes_the_check(tmp_path, monkeypatch, warmstart, kind):
    monkeypatch.chdir(tmp_path)
    code, said = warmstart("new", kind, "mine")
    assert code == 0
    code, checked = warmstart(*said.split("\n  warmstart ")[1].split(), "--sandbox", "process")
    assert (code, "FAIL" in checked) == (0, False)
    assert warmstart("new", kind, "mine")[0] == 2


def source(**changes):
    return lambda recipe: recipe["sources"][0].update(changes)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"trace": 3}, "unknown key 'trace'. Did you mean 'traces'?"),
        ({"traces": "many"}, "traces: it should be a valid integer"),
        ({"traces": True}, "traces: "),
        ({"evidence": {"control": 1}}, "evidence: unknown key 'control'. Did you mean 'controls'?"),
        ({"modes": ["R.9"]}, "modes: unknown mode 'R.9'"),
        ({"modes": ["C.3"]}, "modes: C.3 cannot arise"),
        ({"modes": ["A.3", "R.2"], "traces": 10}, "Raise `max_terminal_share` to 0.5"),
        ({"forge": "rewrite"}, "forge: it should be 'instruct' or 'edit'"),
        ({"splits": {"train": 0.8, "test": 0.8}}, "splits: the shares add up to 1.6"),
        ({"profile": {"modes": {"R.2": {"speakers": ["agnt"]}}}}, "Did you mean 'agent'?"),
        (source(benchmark="maths"), "sources[0].benchmark: unknown benchmark 'maths'. Did you mean 'math'?"),
        (source(system="team.yaml"), "sources[0].system: there is no system card at"),
        (source(data="nowhere"), "sources[0].data: there is no"),
        (lambda recipe: recipe["models"].update(agent="gtp-4.1"), "models.agent: unknown model 'gtp-4.1'"),
        (
            lambda recipe: recipe["models"].update(checker="claude-sonnet-4-6"),
            "models.checker: claude-sonnet-4-6 needs a key",
        ),
        (lambda recipe: recipe["models"].pop("injector"), "models.injector: this key is required"),
        (lambda recipe: recipe["models"]["agent"].update(api_key="sk-1"), "Did you mean 'api_key_env'?"),
        (lambda recipe: recipe.pop("sandbox"), "sandbox: No Docker engine answers"),
    ],
)
def test_a_bad_recipe_exits_2_with_the_file_the_field_and_the_fix(
    tmp_path, server, warmstart, monkeypatch, change, expected
):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    path = chain.recipe(tmp_path, server)
    recipe = yaml.safe_load(path.read_text())
    change(recipe) if callable(change) else recipe.update(change)
    path.write_text(yaml.safe_dump(recipe))
    code, said = warmstart("generate", path)
    assert (code, server.requests, (tmp_path / "out").exists()) == (2, [], False)
    assert f"{path}: " in said
    assert expected in said


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("recipe.yaml", "traces: 1\n\tout: x", "recipe.yaml, line 2: broken YAML"),
        ("recipe.yaml", "traces: 1\ntraces: 2", "the key 'traces' appears twice"),
        ("recipe.yaml", "", "holds no settings"),
        ("recipe.yaml", "sources: [{benchmark: sums/tasks.jsonl}]", "tasks.jsonl is not a benchmark card"),
        ("recipe.yaml", "out:\u00a0x\nmodels:\n  agent: a", "no-break spaces"),
        ("recipe.yaml", "budget_usd:", "budget_usd: it is empty"),
        ("sums/tasks.jsonl", '{"id": 1, "questoin": "?", "answer": 1}', "Did you mean 'questoin'?"),
        ("tiny/system.yaml", "name: a\ncommand: [python, gone.py]", "system.yaml: command: there is no file"),
    ],
)
def test_a_bad_file_exits_2(tmp_path, server, warmstart, file, text, expected):
    path = chain.recipe(tmp_path, server)
    (tmp_path / file).write_text(text)
    code, said = warmstart("generate", path)
    assert (code, server.requests) == (2, [])
    assert expected in said


def test_a_typo_in_the_injector_is_not_blamed_on_the_checker_too(tmp_path, server, warmstart):
    path = chain.recipe(tmp_path, server)
    models = {"agent": "a", "injector": {"model": "b", "temprature": 1}}
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | {"models": models}))
    code, said = warmstart("generate", path)
    assert (code, "models.injector" in said, "models.checker" in said) == (2, True, False)


def test_the_version(warmstart):
    assert warmstart("--version") == (0, f"{importlib.metadata.version('warmstart')}\n")
