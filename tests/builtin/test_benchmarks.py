"""The built-in cards, on rows that we wrote in each source's documented layout."""

import json
import shutil
import zipfile

import pytest
from drawn import plain
from warmstart.core import cards
from warmstart.core.errors import InputError
from warmstart.seeds.benchmark import Benchmark
from warmstart.seeds.graders import worker_pool


def test_every_card_says_where_it_is_from_and_what_it_needs():
    benchmarks = [Benchmark.load(path) for path in cards.built_in("benchmark").values()]
    assert len(benchmarks) >= 15
    for benchmark in benchmarks:
        card = benchmark.card
        assert card.name == benchmark.path.parent.name
        assert all([card.description, card.source, card.licence])
        assert card.family or card.name in ("tau2-retail", "harbor")  # These may take the modes that suit any run.
        assert ("judge" in card.needs) == benchmark.grader.needs_model
        assert bool({"access", "local copy"} & set(card.needs)) == bool(card.access)


def test_gaia(built_in, write, grade, tmp_path):
    row = {"task_id": "t1", "Question": "Sum the sheet.", "Level": "1", "Final answer": "17", "file_name": "t1.csv"}
    write("2023/validation/metadata.jsonl", [row, row | {"task_id": "t2", "file_name": ""}])
    write("2023/test/metadata.jsonl", [row | {"Final answer": "?"}])
    write("2023/validation/t1.csv", "8\n9\n")
    for copy in (tmp_path, tmp_path / "2023" / "validation"):
        tasks = built_in("gaia", copy).tasks()
        assert [[each.name for each in task.problem.files] for task in tasks] == [["t1.csv"], []]
        assert [grade("gaia", tasks[0], answer) for answer in ("17", "18")] == ["pass", "fail"]


def test_gpqa_shuffles_the_same_way_each_time(built_in, write, grade):
    header = "Record ID,Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3\n"
    write(
        "gpqa_diamond.csv", header + "".join(f"rec{n},Which is a metal?,Iron ,Neon,Argon,Carbon\n" for n in range(30))
    )
    write("gpqa_main.csv", header)
    tasks = built_in("gpqa").tasks()
    assert tasks == built_in("gpqa").tasks()
    assert {task.answer for task in tasks} == set("ABCD")
    for task in tasks:
        assert f"({task.answer}) Iron\n" in task.problem.question
        assert [grade("choice", task, answer) for answer in (task.answer, "Iron", "Neon")] == ["pass", "pass", "fail"]


def test_mmlu_pro_hides_the_tell_tale_space(built_in, write):
    write("test.jsonl", [{"question_id": 1, "question": "?", "options": ["x", " y", "N/A"], "answer": "B"}])
    assert "(A) x\n(B) y\n\n" in built_in("mmlu_pro").tasks()[0].problem.question


def test_databench_in_the_hub_s_layout(built_in, write):
    write("qa.jsonl", [{"question": "Any?", "answer": "True", "type": "boolean", "dataset": "001_Shops"}])
    write("data/001_Shops/all.parquet", "table")
    (task,) = built_in("databench").tasks()
    assert [each.name for each in task.problem.files] == ["all.parquet"]


@pytest.fixture
def double(built_in, write):
    """A HumanEval task."""
    row = {
        "task_id": "Own/0",
        "prompt": 'import math\n\n\ndef double(x):\n    """Twice x."""\n',
        "entry_point": "double",
        "canonical_solution": "    return 2 * x\n",
        "test": "def check(candidate):\n    assert candidate(3) == 6\n",
    }
    write("tasks.jsonl", [row])
    return built_in("humaneval").tasks()[0]


@pytest.mark.slow
def test_code_is_found_in_any_reply_and_passes_only_by_passing(double, grade, process):
    right = "def double(x):\n    return math.floor(2 * x)\n"
    wanted = {
        f"Here it is:\n```python\n{right}```\nTry:\n```python\nfrom mine import double\ndouble(y)\n```": "pass",
        f"```\ndef double(x): return x\n```\nNo, rather:\n```py\n{right}```": "pass",
        f"Here is the code.\n{right}This should do it.": "pass",
        f"{right}if __name__ == '__main__':\n    input()": "pass",
        "    y = 2 * x\n    return y": "pass",
        "if x:\n    return 2 * x": "pass",
        "def double(x):\n    return x": "fail",
        "def double(x:": "fail",
        "I cannot solve this.": "fail",
        "import sys\nsys.exit(0)\ndef double(x): pass": "fail",
        "def double(x):\n    raise SystemExit(0)": "fail",
        "import os\ndef double(x):\n    os._exit(0)": "error",
        f"import not_installed\n{right}": "error",
        "def double(x):\n    raise MemoryError": "error",
    }
    assert {answer: grade("humaneval", double, answer, sandbox=process) for answer in wanted} == wanted


def test_code_that_runs_out_of_time_is_an_error(double, grade, process, monkeypatch):
    monkeypatch.setattr(worker_pool, "WALL_SECONDS", -9)
    assert grade("humaneval", double, "import time\ndef double(x):\n    time.sleep(600)", sandbox=process) == "error"


@pytest.mark.slow
def test_code_that_is_killed_for_memory_is_an_error(double, grade, docker):
    answers = "def double(x):\n    return len(b'x' * (3 << 30))", double.answer
    assert [grade("humaneval", double, answer, sandbox=docker) for answer in answers] == ["error", "pass"]


def test_bigcodebench_restores_imports_and_skips_a_failing_reference(built_in, write, grade, process):
    row = {
        "task_id": "Own/0",
        "instruct_prompt": "Take the root.",
        "code_prompt": "import math\ndef task_func(x):\n",
        "canonical_solution": "    return math.sqrt(x)",
        "entry_point": "task_func",
        "test": "import unittest\nclass TestCases(unittest.TestCase):\n    def test(self): assert task_func(9) == 3",
    }
    write("tasks.jsonl", [row, row | {"task_id": "Own/1", "canonical_solution": "    return x"}])
    good, bad = built_in("bigcodebench").tasks()
    assert grade("bigcodebench", good, "def task_func(x): return math.sqrt(x)", sandbox=process) == "pass"
    assert grade("bigcodebench", bad, bad.answer, sandbox=process) == "fail"


@pytest.mark.skipif(not shutil.which("g++"), reason="the process sandbox uses this machine's compiler")
def test_livecodebench_pro(built_in, write, grade, process, tmp_path):
    write("problems.jsonl", [{"problem_id": name, "problem_statement": "Add two numbers."} for name in "ABCD"])
    tests = {"testdata/1.in": "1 2\n", "testdata/1.ans": "3\n", "testdata/2.in": "5 5", "testdata/2.ans": "10"}
    extras = {
        "A": {"config.yaml": "checker: checker.cpp", "checker.cpp": 'setName("compare sequences of tokens");'},
        "B": {"config.yaml": "type: interactive"},
        "C": {"checker.cpp": "int main() { /* any valid answer */ }"},
    }
    (tmp_path / "testcases").mkdir()
    for name, extra in extras.items():
        with zipfile.ZipFile(tmp_path / "testcases" / f"{name}.zip", "w") as archive:
            for member, text in (tests | extra).items():
                archive.writestr(member, text)
    benchmark = built_in("livecodebench_pro")
    tasks = benchmark.tasks()
    assert [benchmark.grader.check_reference(task, sandbox=process).result for task in tasks] == ["pass"] + [
        "error"
    ] * 3
    code = '```cpp\n#include <cstdio>\nint main() { int a, b; scanf("%d %d", &a, &b); printf("%d ", SUM); }\n```'
    answers = [code.replace("SUM", "a + b"), code.replace("SUM", "3"), code, "int main() { return 0; }"]
    assert [grade(benchmark.grader, tasks[0], each, sandbox=process) for each in answers] == ["pass"] + ["fail"] * 3


def test_dacode(built_in, write, grade):
    with pytest.raises(InputError, match=r"Clone https://github\.com/yiyihum/da-code"):
        Benchmark.load(cards.built_in("benchmark")["dacode"]).tasks()
    rules = {
        "table": ("compare_csv", {"file": ["out.csv"]}),
        "text": ("compare_text", {"number": [{"Agriculytural share": [0.4613], "top": ["A", "B"]}]}),
        "plot": ("compare_image", {"file": ["plot.png"]}),
        "absent": ("compare_csv", {"file": ["out.csv"]}),
    }
    write("configs/task/all.jsonl", [{"id": name, "instruction": "Do it."} for name in rules])
    rows = [{"id": name, "config": {}, "func": [f], "result": [r], "options": [{}]} for name, (f, r) in rules.items()]
    write("configs/eval/eval_all.jsonl", rows)
    for name in ("table", "text", "plot"):
        write(f"source/{name}/README.md", "Data.")
    write("gold/table/out.csv", "name,mean\nAda,1.5\nBo,10\n")
    benchmark = built_in("dacode")
    table, text, *_ = tasks = benchmark.tasks()
    references = [benchmark.grader.check_reference(task, sandbox=None).result for task in tasks]
    assert references == ["pass", "pass", "error", "error"]
    assert (table.problem.outputs, [each.name for each in table.problem.files]) == (["out.csv"], ["README.md"])
    wanted = {
        b",m,n\n0,1.504,ada\n1,10.0,BO\n": "pass",
        b"name,mean\nBo,10\nAda,1.5\n": "error",
        b"name,mean\nAda,1.7\nBo,10\n": "fail",
        b"name,mean\nAda,1.5\n": "fail",
        b"name,mean\n": "fail",
    }
    assert {data: grade("dacode", table, None, {"out.csv": data}) for data in wanted} == wanted
    answers = [{"agricultural share": 0.46, "Top": order} for order in (["a", "b"], ["B", "A"])]
    assert [grade("dacode", text, f"```json\n{json.dumps(each)}\n```") for each in answers] == ["pass", "fail"]


def test_browsecomp_finds_its_images_wherever_their_archives_were_opened(built_in, write, tmp_path):
    row = {"question": "Who?", "image_path": "browsecomp-vl/images/level1/level1_1.jpg", "answers": ["Ada"]}
    member, keys = "WebAgent/WebWatcher/browsecomp-vl/images/level1/level1_1.jpg", set()
    places = {"root": "images/level1/level1_1.jpg", "folder": member, "images": f"images/{member}"}
    for name, place in places.items():
        write(f"{name}/bc_vl_level1.jsonl", [row])
        write(f"{name}/{place}", plain(format="JPEG"))
        (task,) = built_in("browsecomp_vl", tmp_path / name).tasks()
        assert task.problem.images[0].path == tmp_path / name / place
        keys.add(task.key)
    assert len(keys) == 1
