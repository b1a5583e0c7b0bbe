"""An environment whose tasks have files and a set-up of their own."""

import shutil

import pytest
import yaml
from harness import generate, instructed, with_roles, write_recipe
from warmstart.agents.environment import Environment, EnvironmentCard
from warmstart.core.cards import built_in
from warmstart.core.errors import InputError
from warmstart.core.settings_files import validate_settings
from warmstart.sandbox.program import Runtime
from warmstart.seeds.benchmark import Benchmark
from warmstart.seeds.benchmark_check import check_benchmark
from warmstart.shards.verify import Verifier

LOADER = """
def load(source):
    for name in ("red", "nothing", "crash"):
        yield {"id": name, "environment_files": {"given/goal": source.folder / f"{name}.txt"}}
"""
SERVER = """
from pathlib import Path
from serve import serve
goal, said = Path("given/goal").read_text(), ["nothing"]
assert goal != "crash", "the set-up broke"
serve({"/env/say": lambda body: said.append(body["word"]) or {}, "/result": lambda _: {"success": said[-1] == goal}})
"""
AGENT = """
import kit, os
assert not os.path.exists("given")
kit.post("/env/say", {"word": kit.chat("agent", kit.opening("Say a colour.", "Now."))})
"""


@pytest.fixture
def card(tmp_path):
    for name in ("red", "nothing", "crash"):
        (tmp_path / f"{name}.txt").write_text(name)
    for name, text in {"loader": LOADER, "server": SERVER, "agent": AGENT}.items():
        (tmp_path / f"{name}.py").write_text(text)
    shutil.copy(built_in("benchmark")["alfworld"].with_name("serve.py"), tmp_path)
    shutil.copy(built_in("system")["debate"].with_name("kit.py"), tmp_path)
    environment = {"command": "python server.py", "files": ["server.py", "serve.py"], "try_each_task": True}
    keys = {"name": "colours", "loader": "loader.py:load", "id": "id", "question": "Say it.", "grader": "environment"}
    (tmp_path / "card.yaml").write_text(yaml.safe_dump(keys | {"environment": environment}))
    (tmp_path / "system.yaml").write_text("{name: sayer, command: python agent.py, files: [agent.py, kit.py]}")
    return tmp_path / "card.yaml"


@pytest.mark.slow
def test_only_a_task_that_starts_undone_is_paid_for_and_verify_finds_its_files(tmp_path, serve, card, process):
    server = serve(with_roles(lambda body: "blue" if instructed(body) else "red"))
    options = {"traces": 3, "modes": ["R.1"], "steps": [0], "max_terminal_share": 1}
    made = generate(write_recipe(tmp_path, server, card, tmp_path / "system.yaml", **options))
    assert made.funnel.seeds == {"admitted": 1, "environment_error": 1, "unpassable": 1}
    assert len([body for body in server.to("agent") if not instructed(body)]) == 1
    assert [trace.task_id for trace in made.traces] == ["red"] and made.problems() == []
    (tmp_path / "moved").mkdir()
    (tmp_path / "red.txt").rename(tmp_path / "moved" / "red.txt")
    with pytest.raises(InputError, match="Pass --data"):
        made.problems()
    checked = Verifier(made.dataset, process, trust=True, data=tmp_path / "moved").check_all(1)
    assert [each.problem for each in checked] == [None]


@pytest.mark.slow
def test_check_names_a_task_that_cannot_start_where_the_grader_goes_by_the_answer(card, process):
    card.write_text(yaml.safe_dump(yaml.safe_load(card.read_text()) | {"grader": "exact", "answer": "{{ id }}"}))
    results = {each.name: each.ok for each in check_benchmark(Benchmark.load(card), sandbox=lambda: process, limit=3)}
    assert [results[name] for name in ("red", "crash", "the reference passes")] == [True, False, True]


@pytest.mark.parametrize(
    ("old", "new", "said"), [("given/goal", "../goal", "leads out"), ("{name}.txt", "{name}.csv", "there is no file")]
)
def test_a_bad_file_of_a_loader_is_refused(card, old, new, said):
    card.with_name("loader.py").write_text(LOADER.replace(old, new))
    with pytest.raises(InputError, match=f"loader: .*{said}"):
        Benchmark.load(card).tasks()


@pytest.mark.parametrize("folder", ["tmp", "/", "/home/../usr", "/usr/lib", "/warmstart/work", "/tmp:ro", "~"])
def test_a_folder_that_cannot_be_writable_is_refused(tmp_path, folder):
    with pytest.raises(InputError, match=r"writable: .*/home/user"):
        validate_settings(EnvironmentCard, {"command": "true", "writable": [folder]}, tmp_path / "card.yaml")


def test_a_saved_environment_keeps_its_folders_and_its_key(tmp_path):
    made = Environment.of(EnvironmentCard(command="true", writable=["/tmp/", "/home/user"]), tmp_path / "card.yaml")
    made.program.save(tmp_path / "saved")
    loaded = Environment.load(tmp_path / "saved")
    assert (loaded.card.writable, loaded.program.key) == (["/tmp", "/home/user"], made.program.key)


def test_a_requirement_can_come_alone():
    runtime = Runtime(requirements=["a==1 --no-deps", "b==2"])
    assert runtime.split_requirements() == (["b==2"], ["a==1"])
