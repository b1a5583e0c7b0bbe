"""Episodes that follow one another in one sandbox, as forks of one parent."""

import inspect
import json
import os
import threading

import pytest
from programs import PROBLEM, echo, make_system, play
from warmstart.agents.problem import Problem
from warmstart.agents.replay import replay
from warmstart.agents.replay_rules import ReplayRules
from warmstart.agents.run import run
from warmstart.agents.tape import Tape
from warmstart.core.errors import Halt, InputError
from warmstart.sandbox import warm_pool
from warmstart.sandbox.engines.process import Pipes
from warmstart.sandbox.program import Limits

COLD = ["env", "python", "agent.py"]
# Each guest has a port of its own, but two containers may draw the same one, and its parent has the same pid.
WHERE = "answer(os.environ['WARMSTART_URL'] + open(f'/proc/{os.getppid()}/stat').read().split()[21])\n"


def test_the_next_episode_has_the_same_parent_and_none_of_its_state(tmp_path, sandbox):
    source = """
        import decimal, pathlib, tempfile
        files = sorted(str(path) for path in pathlib.Path().rglob("*"))
        say(str([files, decimal.getcontext().prec, os.environ.get("MARK"), os.get_blocking(1)]))
        decimal.getcontext().prec, os.environ["MARK"] = 3, "1"
        os.set_blocking(1, False)
        for folder in (".", os.environ["HOME"], tempfile.gettempdir()):
            open(f"{folder}/mark", "w").write(task()["question"])
        """
    system = make_system(tmp_path, source + WHERE, preload=["decimal"])
    first, second = (play(system, sandbox, problem=Problem(question=text)) for text in ("one", "two"))
    assert first.answer == second.answer
    assert first.calls[0].request == second.calls[0].request
    assert "mark" not in first.calls[0].reply.text


def test_closing_a_guest_takes_no_deeper_a_stack_for_its_many_episodes(tmp_path, process, monkeypatch):
    warm_pool.drain()
    system, close, depths = make_system(tmp_path, "answer('1')"), Pipes.close, []
    monkeypatch.setattr(Pipes, "close", lambda pipes: depths.append(len(inspect.stack(0))) or close(pipes))
    for episodes in (1, 4):
        assert [play(system, process).answer for _ in range(episodes)] == ["1"] * episodes
        warm_pool.drain()
    assert depths == [depths[0]] * 2


def test_a_tape_replays_warm_or_cold_however_it_was_recorded(tmp_path, sandbox):
    source = """
        import email.generator, multiprocessing, random, tempfile, traceback, uuid
        drawn = [random.random(), random.Random().random(), uuid.uuid4(), tempfile.mkdtemp(), set("abcdefgh")]
        drawn += [bytes(multiprocessing.current_process().authkey), traceback.format_stack(), sys.argv, sys.path[0]]
        answer(say(str([drawn, __name__, sorted(os.environ)])))
    """
    # `multiprocessing` draws its key when it is imported.
    warm, cold = make_system(tmp_path, source, preload=["multiprocessing"]), make_system(tmp_path, source, command=COLD)
    assert replay(cold, PROBLEM, play(warm, sandbox), sandbox).termination == "answered"
    assert replay(warm, PROBLEM, play(cold, sandbox), sandbox).termination == "answered"
    assert warm.key == make_system(tmp_path, source).key


def test_only_an_older_tape_starts_python_with_typing_and_its_lines_have_not_moved(tmp_path, process):
    code = "import random, sys; print('typing' in sys.modules, random.Random.seed.__code__.co_firstlineno)"
    system = make_system(tmp_path, f"answer(run_python({code!r}))")
    assert play(system, process).answer == "False 26"
    assert play(system, process, tape=Tape(rules=ReplayRules(version=3))).answer == "True 26"


def test_a_process_draws_the_same_whether_random_is_loaded_early_or_late(tmp_path, sandbox):
    code = "import os; a = os.urandom(2); import random; print(a.hex(), random.random(), random.Random().random())"
    system = make_system(tmp_path, f"open('random.py', 'w'); answer(run_python({code!r}))")
    late, early = (play(system, sandbox, tape=Tape(rules=rules)).answer for rules in (None, ReplayRules(version=3)))
    assert late == early and late.split()[1] == "0.8444218515250481"


def test_an_episode_is_the_first_to_go_when_memory_runs_out_from_its_first_line(tmp_path, sandbox):
    source = "answer(open('/proc/self/oom_score_adj').read())"
    for system in (make_system(tmp_path, source), make_system(tmp_path, source, command=COLD)):
        assert int(play(system, sandbox).answer) == 1000


def test_preloaded_modules_are_there_and_a_file_that_one_holds_is_flushed(tmp_path, process):
    source = "sys.modules['decimal'].held = file = open(os.environ['WARMSTART_ANSWER'], 'w'); file.write('loaded')"
    assert play(make_system(tmp_path, source, preload=["decimal"]), process).answer == "loaded"


def test_a_module_of_the_programs_own_wins_over_a_preloaded_one(tmp_path, process):
    (tmp_path / "decimal.py").write_text("OWNER = 'the program'")
    system = make_system(tmp_path, "import decimal; answer(decimal.OWNER)", preload=["decimal"], files=["*.py"])
    assert play(system, process).answer == "the program"


@pytest.mark.parametrize("command", [["python", "-m", "agent"], COLD])
def test_a_cards_pythonpath_holds_and_randomness_is_still_fixed(tmp_path, process, command):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "helper.py").write_text("import random; DRAWN = random.random()")
    card = {"command": command, "env": {"PYTHONPATH": "lib"}, "files": ["*.py", "lib"]}
    system = make_system(tmp_path, "import helper; answer(str(helper.DRAWN))", **card)
    assert play(system, process).answer == "0.8444218515250481"


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ({"preload": ["no_such_module"]}, "`preload` failed: importing no_such_module raised ModuleNotFoundError"),
        ({"preload": ["open-ai"]}, "'open-ai' is not a module"),
        ({"preload": ["json"], "command": ["python", "-I", "agent.py"]}, r"needs a `command` such as \[python"),
    ],
)
def test_a_bad_preload_is_named(tmp_path, process, card, message):
    with pytest.raises(InputError, match=message):
        play(make_system(tmp_path, "", **card), process)


def test_a_python_that_is_not_there_is_named(tmp_path, process):
    episode = play(make_system(tmp_path, "", command=["python0.1", "agent.py"]), process)
    assert (episode.termination, "Cannot start python0.1" in episode.detail) == ("crash", True)


def doubtful(tmp_path, deed):
    return make_system(tmp_path, f"{WHERE}if task()['question'] == 'do it':\n    {deed}", env={"TEST": tmp_path.name})


def is_dropped(system, sandbox):
    first = play(system, sandbox, problem=Problem(question="do it"))
    after, last = play(system, sandbox), play(system, sandbox)
    assert (after.termination, after.answer) == ("answered", last.answer)
    return first.answer != after.answer


@pytest.mark.parametrize(
    "deed",
    [
        "sys.exit(1)",
        "subprocess.Popen(['sleep', '60'], start_new_session=True, stdout=-3, stderr=-3)",
        "os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)",
        "os.chmod('.', 0o711)",
        "open(sys.modules['sitecustomize'].__cached__, 'a').write('!')",
    ],
)
def test_a_sandbox_is_dropped_at_any_doubt(tmp_path, process, deed):
    assert is_dropped(doubtful(tmp_path, f"import subprocess; {deed}"), process)


@pytest.mark.slow
@pytest.mark.parametrize(
    "deed",
    [
        "open('/dev/shm/note', 'w')",
        "os.remove(clock := os.environ['WARMSTART_CLOCK']); os.mkdir(clock)",
        "import socket as s; a = s.create_server(('', 50051)); s.create_connection(a.getsockname()); a.accept()",
        "os.kill(os.getppid(), 9); time.sleep(60)",
    ],
)
def test_a_container_is_dropped_at_any_doubt(tmp_path, docker, deed):
    assert is_dropped(doubtful(tmp_path, deed), docker)


@pytest.mark.slow
def test_an_episode_cannot_open_its_parent(tmp_path, docker):
    source = "answer(str([os.access(f'/proc/{os.getppid()}/{n}', os.R_OK) for n in ('mem', 'fd', 'environ')]))"
    assert play(make_system(tmp_path, source), docker).answer == "[False, False, False]"


def test_a_cancelled_episode_is_killed(tmp_path, process):
    cancelled, asked = threading.Event(), []

    def live(ask):
        asked.append(ask.request["messages"][0]["content"])
        cancelled.set()
        return echo(ask)

    system = make_system(tmp_path, "say(json.dumps([os.getpid(), os.getppid()])); time.sleep(60)")
    with pytest.raises(Halt):
        run(system, PROBLEM, Tape(), process, live, limits=Limits(), cancelled=cancelled)
    for pid in json.loads(asked[0]):
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
