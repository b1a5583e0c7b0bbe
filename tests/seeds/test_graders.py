"""Users' own graders, the workers that run them, and the judge."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted import Http
from warmstart.agents.problem import Problem
from warmstart.core.errors import Halt, InputError, Unavailable
from warmstart.models.model import Model, Scope
from warmstart.models.settings import ModelSettings
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger
from warmstart.seeds.graders import worker_pool
from warmstart.seeds.graders.grader import Grader
from warmstart.seeds.task import Task

OWN = """
import os, sys, time
def grade(answer, reference, row):
    print("noise")
    exec(answer.partition("#")[2])
    return eval(answer.partition("#")[0])
"""


@pytest.fixture
def evaluating(write, tmp_path):
    """A grader that returns the value of the answer, after running what follows its `#`."""
    write("grade.py", OWN)
    return Grader.named("grade.py:grade", tmp_path)


@pytest.mark.parametrize("isolate", [False, True])
def test_only_true_passes_and_only_false_fails(evaluating, grade, process, isolate):
    wanted = {
        "reference == row['a']": "pass",
        "False": "fail",
        "1": "error",
        "None": "error",
        "{1}": "error",
        "1 / 0": "error",
        "sys.exit(0)": "error",
        "os._exit(0)": "error",
        "input()": "error",
        f"os.getppid() == {os.getpid()}": "fail" if isolate else "pass",
    }
    options = {"row": {"a": "x"}, "sandbox": process, "isolate": isolate}
    assert {answer: grade(evaluating, "x", answer, **options) for answer in wanted} == wanted


def test_a_hang_is_an_error_and_grading_goes_on(evaluating, grade, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(worker_pool, "CPU_SECONDS", 0.2)
        assert grade(evaluating, "x", "9 ** 9 ** 9 > 0") == "error"
        assert grade("math", "2", "9^{9^{9^{9}}}") == "error"
        patch.setattr(worker_pool, "WALL_SECONDS", 0.2)
        assert grade(evaluating, "x", "True #time.sleep(600)") == "error"
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda n: grade(evaluating, "x", f"{n} % 2 == 0"), range(40))
        assert list(results) == ["pass", "fail"] * 20


def test_a_slow_import_is_no_hang(write, grade, monkeypatch):
    write("slow.py", "import time\nwhile time.process_time() < 0.3: pass\ndef grade(*_): return True")
    monkeypatch.setattr(worker_pool, "CPU_SECONDS", 0.1)
    assert grade("slow.py:grade", "x", "y") == "pass"


def test_a_worker_ends_with_its_host(tmp_path):
    fifo = tmp_path / "alive"
    os.mkfifo(fifo)
    source = f"import time\ndef wait():\n    held = open({str(fifo)!r}, 'w')\n    time.sleep(600)".encode()
    code = f"from warmstart.seeds.graders import worker_pool; worker_pool.call({source!r}, 'wait', [])"
    with subprocess.Popen([sys.executable, "-c", code]) as host, fifo.open() as alive:
        os.set_blocking(alive.fileno(), False)
        host.kill()
        for _ in range(600):
            try:
                assert os.read(alive.fileno(), 1) == b""
                return
            except BlockingIOError:
                time.sleep(0.05)
    pytest.fail("the worker outlived its host")


def test_a_snapshot_grades_alone_and_an_edit_changes_the_key(evaluating, grade, write, tmp_path):
    evaluating.save(tmp_path / "out")
    write("grade.py", OWN.replace("return", "return not"))
    edited, loaded = Grader.named("grade.py:grade", tmp_path), Grader.load(tmp_path / "out")
    assert (loaded.own_code, loaded.key) == (True, evaluating.key)
    assert edited.key != evaluating.key
    assert [grade(each, "x", "True") for each in (evaluating, loaded, edited)] == ["pass", "pass", "fail"]


def test_a_built_in_snapshot_keeps_its_runtime_and_a_damaged_one_is_refused(built_in, write, tmp_path):
    grader = built_in("bigcodebench").grader
    grader.save(tmp_path / "out")
    assert Grader.load(tmp_path / "out").key == grader.key != Grader.named("bigcodebench", tmp_path).key
    for text in ("{", *(json.dumps({"grader": name, "runtime": {}}) for name in ("../x.py:f", "newer"))):
        write("out/grader.json", text)
        with pytest.raises(InputError, match="Restore it"):
            Grader.load(tmp_path / "out")


def test_a_grader_reads_the_files_that_the_agent_wrote(own, write, grade):
    write("grade.py", "def grade(answer, reference, row, files):\n    return files.get('out.txt') == b'42'")
    benchmark = own(grader="grade.py:grade", answer=None, outputs=["out.txt"])
    (task,) = benchmark.tasks()
    assert benchmark.grader.check_reference(task, sandbox=None).result == "pass"
    assert [grade(benchmark.grader, task, None, files) for files in ({"out.txt": b"42"}, {})] == ["pass", "fail"]


def test_a_broken_sandbox_is_no_verdict(evaluating, grade):
    class Broken:
        def open(self, runtime, limits, writable):
            raise Unavailable("The engine is gone.")

    with pytest.raises(Unavailable):
        grade(evaluating, "x", "True", sandbox=Broken(), isolate=True)


@pytest.fixture
def judge(serve, store):
    def judge(*replies):
        replies = iter(replies)
        server = serve(lambda body: next(replies))
        settings = ModelSettings.model_validate(server.model("judge"))
        return server, Model(settings, store, Budget(Ledger(store.root), None))

    return judge


def says(verdict):
    return json.dumps({"reason": "Because.", "verdict": verdict})


@pytest.mark.parametrize(
    ("replies", "result"),
    [
        ([says("Correct")], "pass"),
        ([says("incorrect"), says("INCORRECT")], "fail"),
        ([says("incorrect"), says("correct")], "error"),
        ([says("unsure")], "error"),
        (["INCORRECT", "C"], "error"),
        ([says("incorrect"), "no", "no"], "error"),
        ([f"{says('incorrect')} On second thought: {says('correct')}"], "pass"),
        ([f"{says('incorrect')}</think>It is right.", says("correct")], "pass"),
        ([f"<think>{says('incorrect')}", f"<think>{says('incorrect')}"], "error"),
        ([Http(400, {"error": {"message": "Too long."}})], "error"),
    ],
)
def test_a_judge_fails_an_answer_only_twice_over(replies, result, judge, grade):
    server, model = judge(*replies)
    assert [grade("judge", "Paris", "The French capital", grader_model=model) for _ in range(2)] == [result] * 2
    assert len({json.dumps(body["messages"]) for body in server.requests}) == len(server.requests) == len(replies)


def test_the_judge_is_asked_only_what_no_rule_decides(judge, grade):
    server, model = judge(*[says("correct")] * 3)
    assert grade("judge", "Paris", "paris.", grader_model=model) == "pass"
    assert (
        grade("kramabench", "Ohio", "Iowa", row={"answer_type": "string_exact", "answer": ""}, grader_model=model)
        == "fail"
    )
    assert server.requests == []
    rows = {
        "deepsearchqa": {"answer_type": "Set Answer"},
        "kramabench": {"answer_type": "string_approximate", "answer": ""},
        "tablebench": {"qtype": "DataAnalysis", "qsubtype": "CausalAnalysis"},
    }
    assert {grade(name, "Ohio", "The Buckeye State", row=row, grader_model=model) for name, row in rows.items()} == {
        "pass"
    }
    prompts = [body["messages"][0]["content"] for body in server.requests]
    assert all("Ohio" in prompt and "Buckeye" in prompt and "The question." in prompt for prompt in prompts)
    assert [("a set of items" in each, "an analysis" in each) for each in prompts] == [(1, 0), (0, 0), (0, 1)]


def test_a_refused_key_stops_the_run(judge, grade):
    _, model = judge(Http(401, {"error": {"message": "Wrong key."}}))
    with pytest.raises((Halt, InputError)):
        grade("judge", "Paris", "Lyon", grader_model=model)


def test_a_function_is_given_the_answer_without_its_thinking(evaluating, grade):
    wanted = {"False</think>True": "pass", "<think>True</think>\nFalse": "fail", "<think>False": "error"}
    assert {answer: grade(evaluating, "x", answer) for answer in wanted} == wanted


def settled(model, answer, tmp_path):
    task = Task(id="t", problem=Problem(question="How many?"), answer="42", row={})
    options = {"sandbox": None, "grader_model": model, "scope": Scope("test", "test")}
    verdict = Grader.named("number", tmp_path).grade(task, answer, {}, **options)
    return "unclear" if verdict.unclear else verdict.result


@pytest.mark.parametrize(
    ("replies", "result"),
    [
        ([says("correct")], "pass"),
        ([says("incorrect")] * 2, "fail"),
        ([says("incorrect"), says("correct")], "unclear"),
        ([says("unsure")], "unclear"),
        (["Hm.", "Hm?"], "unclear"),
    ],
)
def test_the_grader_model_settles_doubt_and_is_paid_once(replies, result, judge, tmp_path):
    server, model = judge(*replies)
    assert [settled(model, each, tmp_path) for each in ("42", "41")] == ["pass", "fail"]
    assert server.requests == []
    assert [settled(model, "A draft.</think>quarante-deux", tmp_path) for _ in range(2)] == [result] * 2
    assert len(server.requests) == len(replies)
    prompt = server.requests[0]["messages"][0]["content"]
    assert "quarante-deux" in prompt and "How many?" in prompt and "A draft." not in prompt


def test_settling_stays_within_the_budget(serve, store, tmp_path):
    server = serve(lambda body: says("correct"))
    settings = ModelSettings.model_validate(server.model("judge"))
    with pytest.raises(Halt, match="budget"):
        settled(Model(settings, store, Budget(Ledger(store.root), 1e-9)), "quarante-deux", tmp_path)
    assert server.requests == []


def test_an_answer_that_only_the_judge_grades_is_not_put_to_it_twice(judge, grade):
    server, model = judge(says("unsure"))
    row = {"answer_type": "string_approximate", "answer": ""}
    assert grade("kramabench", "Ohio", "The Buckeye State", row=row, grader_model=model) == "error"
    assert len(server.requests) == 1
