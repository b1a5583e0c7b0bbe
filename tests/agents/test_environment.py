"""The contract between an agent, its environment and the host."""

import json
import os
import re
import textwrap
import threading
from pathlib import Path

import pytest
from harness import generate, write_benchmark, write_recipe
from programs import PROBLEM, echo, make_system, reply
from scripted import Http
from warmstart.agents.environment import Environment, EnvironmentCard
from warmstart.agents.replay import replay
from warmstart.agents.run import run
from warmstart.agents.tape import Drift, Tape
from warmstart.agents.tools.browser_pages import EpisodePages, PageRequest, load_page
from warmstart.core.cards import built_in
from warmstart.core.errors import InputError
from warmstart.core.settings_files import validate_settings
from warmstart.core.store import Store
from warmstart.models.model import Scope
from warmstart.sandbox.program import Limits

COUNTER = """
import os, subprocess, sys, time
from serve import row, serve
total = []
def add(body):
    {on_add}
    total.append(body["n"])
    return {{"total": sum(total)}}
serve({{"/env/add": add, "/result": lambda body: {result}}})
"""
ADDS = """
    for word in ("1", "2"):
        note("agent", observation=str(post("/env/add", {"n": int(say(word)[-1])})["total"]))
"""


def counter(folder, on_add="pass", result='{"success": sum(total) == row()["goal"]}'):
    (folder / "counter.py").write_text(textwrap.dedent(COUNTER).format(on_add=on_add, result=result))
    (folder / "serve.py").write_bytes(built_in("benchmark")["alfworld"].with_name("serve.py").read_bytes())
    card = EnvironmentCard.model_validate({"command": "python counter.py", "files": ["counter.py", "serve.py"]})
    return Environment.of(card, folder / "card.yaml").task_environment({"goal": 3}, reports=True)


def play(system, sandbox, task_environment, tape=None, **limits):
    return run(
        system, PROBLEM, tape or Tape(), sandbox, echo, limits=Limits(**limits), task_environment=task_environment
    )


def test_actions_are_executed_again_from_fresh_state(tmp_path, sandbox):
    system, task_environment = make_system(tmp_path / "agent", ADDS), counter(tmp_path)
    seed = play(system, sandbox, task_environment)
    assert (seed.termination, seed.report.success, len(seed.calls)) == ("no_answer", True, 2)
    forged = play(system, sandbox, task_environment, Tape.cut(seed, 1, reply("7")))
    assert ([call.note.observation for call in forged.calls], forged.report.success) == (["1", "8"], False)


# The parent's start and the guest's port tell one sandbox from another.
SEEN = """{"success": True, "detail": " ".join([
    os.environ["WARMSTART_URL"] + open(f"/proc/{os.getppid()}/stat").read().split()[21], *map(str, total)
])}"""


def test_the_next_environment_has_the_same_parent_and_none_of_its_state(tmp_path, sandbox):
    marks = """total.append(os.path.exists("mark") or hasattr(sys, "mark")); sys.mark = open("mark", "w")
    total.append(subprocess.Popen(["sleep", "60"], start_new_session=True).pid)
    return {"total": 0}"""
    system = make_system(tmp_path / "agent", "post('/env/add', {})")
    first, second = (play(system, sandbox, counter(tmp_path, marks, SEEN)).report.detail.split() for _ in range(2))
    assert first[:2] == second[:2] == [first[0], "False"]
    if not sandbox.opens_tasks:
        with pytest.raises(ProcessLookupError):
            os.kill(int(second[2]), 0)


def test_an_environment_starts_before_its_clock_moves_however_soon_the_agent_acts(tmp_path, process):
    counter(tmp_path, result='{"success": True, "detail": f"{began % 60:.0f} {time.time() % 60:.0f}"}')
    source = tmp_path / "counter.py"
    source.write_text(f"import time; time.sleep(0.3); began = time.time() // 1{source.read_text()}")
    card = EnvironmentCard.model_validate({"command": "python counter.py", "files": ["*.py"]})
    slow = Environment.of(card, tmp_path / "card.yaml").task_environment({}, reports=True)
    assert play(make_system(tmp_path / "agent", "post('/env/add', {'n': 1})"), process, slow).report.detail == "0 20"


def test_a_replay_must_reach_the_same_report(tmp_path, process):
    system = make_system(tmp_path / "agent", ADDS)
    seed = play(system, process, counter(tmp_path))
    with pytest.raises(Drift, match=r"report\.success"):
        replay(system, PROBLEM, seed, process, task_environment=counter(tmp_path, result='{"success": False}'))


def test_the_state_at_the_step_limit_is_reported(tmp_path, process):
    episode = play(make_system(tmp_path / "agent", ADDS + "    say('more')"), process, counter(tmp_path), steps=2)
    assert (episode.termination, episode.report.success) == ("step_limit", True)


def test_the_agent_reaches_neither_the_result_nor_the_row(tmp_path, process):
    source = """
        for path in ("/env/../result", "/env/%252e%252e/result"):
            try:
                post(path, {})
            except OSError as error:
                say(f"{error.code} {error.read().decode()} {task()}")
        post("/result", {})
    """
    episode = play(make_system(tmp_path / "agent", source), process, counter(tmp_path))
    heard = [call.request["messages"][0]["content"] for call in episode.calls]
    assert [text.startswith('404 {"error": "Not found."}') and "goal" not in text for text in heard] == [True, True]
    assert episode.termination == "bad_request"


@pytest.mark.parametrize(
    ("fault", "termination", "detail"),
    [
        ({"on_add": "1 / 0"}, "environment_error", "ZeroDivisionError"),
        ({"on_add": "os._exit(0)"}, "environment_error", "the environment"),
        ({"on_add": "time.sleep(99)"}, "timeout", "limits.seconds"),
        ({"result": '{"success": "no"}'}, "environment_error", "POST /result"),
    ],
)
def test_a_broken_environment_is_not_the_agents_failure(tmp_path, process, fault, termination, detail):
    seconds = 1 if termination == "timeout" else 600
    episode = play(make_system(tmp_path / "agent", ADDS), process, counter(tmp_path, **fault), seconds=seconds)
    assert (episode.termination, episode.report) == (termination, None)
    assert detail in episode.detail


@pytest.mark.slow
def test_nor_is_a_memory_kill_that_the_server_survives(tmp_path, docker):
    task_environment = counter(tmp_path, on_add="subprocess.run([sys.executable, '-c', 'b\"x\" * 2**29'])")
    episode = play(make_system(tmp_path / "agent", ADDS), docker, task_environment, memory_mb=128)
    assert (episode.termination, episode.report) == ("out_of_memory", None)


def test_a_key_of_a_system_card_is_refused(tmp_path):
    with pytest.raises(InputError, match="unknown key 'speakers'"):
        validate_settings(EnvironmentCard, {"command": "x", "speakers": ["a"]}, tmp_path / "card.yaml")


def test_pages_come_from_the_tape_in_any_order_and_live_only_after_it():
    playing, asked = [True], []
    pages = EpisodePages({"a": b"1", "b": b"2"}, lambda wanted: asked.append(wanted.url) or b"3", lambda: playing[0])

    def get(url):
        return pages.serve(json.dumps({"url": url}).encode()).body

    assert [get("b"), get("a"), get("b")] == [b"2", b"1", b"2"]
    assert b"error" in get("c")
    playing[0] = False
    assert ([get("c"), get("c")], asked) == ([b"3", b"3"], ["c"])


def test_a_page_on_this_machine_is_refused_unless_the_card_names_it(tmp_path, serve):
    server = serve(lambda body: Http(200, {}))

    def load(services):
        scope = Scope("", str(services))
        return json.loads(load_page(PageRequest(url=server.url), services, Store(tmp_path), scope, threading.Event()))

    assert "not a public address" in load([])["error"]
    assert "501" in load([server.url])["error"]


def test_a_crash_names_the_request_and_gives_one_traceback(tmp_path, process):
    chained = "try: 1 / 0\n    except ArithmeticError: raise KeyError('n')"
    detail = play(make_system(tmp_path / "agent", ADDS), process, counter(tmp_path, on_add=chained)).detail
    assert detail.startswith("the environment failed on POST /env/add:\nTraceback")
    assert detail.endswith("KeyError: 'n'") and detail.count("Traceback") == 1


@pytest.mark.parametrize(
    ("said", "outcomes"), [("3", {"admitted": 1}), ("2", {"failed": 1}), ("no", {"no_actions": 1})]
)
def test_the_manual_s_pair_runs_and_a_system_that_never_acts_is_named(tmp_path, serve, said, outcomes):
    manual = (Path(__file__).parents[2] / "docs" / "guides" / "add-a-benchmark.md").read_text()
    for source, name in re.findall(r"```python\n(# (\S+).*?)```", manual, re.DOTALL):
        (tmp_path / name).write_text(source)
    (system := tmp_path / "system.yaml").write_text("{name: adder, command: python agent.py}")
    card = {"answer": None, "grader": "environment", "environment": {"command": "python server.py"}}
    benchmark = write_benchmark(tmp_path, [{"question": "Reach 3.", "goal": 3}], **card)
    server = serve(lambda body: "done" if body["messages"][1:] else said)
    funnel = generate(write_recipe(tmp_path, server, benchmark, system, steps=[9])).funnel
    assert funnel.seeds == outcomes
    warned = " ".join(funnel.warnings)
    assert ("the total is 2." in warned, "$WARMSTART_URL/env/" in warned) == (said == "2", said == "no")
