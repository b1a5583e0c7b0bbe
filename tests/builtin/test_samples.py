"""On the real samples, every reference passes and every perturbed one fails, but for the exceptions listed here."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from respelling import opposite_of
from warmstart.seeds.benchmark import Benchmark
from warmstart.seeds.benchmark_check import check_benchmark


def perturbed(answer):
    """The nearest kind of wrong answer: one leading digit changed, the opposite, or another name."""
    if opposite := opposite_of(answer):
        return opposite
    changed = re.sub(r"(?<![\w])\d", lambda digit: str((int(digit[0]) + 3) % 9 + 1), answer, count=1)
    if changed == answer:
        changed = re.sub(r"\[[^\[\]]*\]", "[Zanzibar]", answer, count=1)
    return changed if changed != answer else "Zanzibar"


def judged(task):
    free_text = task.row.get("qsubtype") in ("CausalAnalysis", "DescriptiveAnalysis", "AnomalyDetection")
    return free_text or task.row.get("answer_type") == "string_approximate"


SIZES = {"math": 50, "dabench": 60, "mmlu_pro": 56, "scibench": 50, "databench": 60, "tablebench": 54, "kramabench": 30}


@pytest.mark.parametrize("name", SIZES)
def test_samples_graded_by_rule(name, sample, grade):
    benchmark = sample(name)
    tasks = benchmark.tasks()
    assert len(tasks) == SIZES[name]
    tasks = [task for task in tasks if task.row.get("qtype") != "Visualization"]
    for task in tasks:
        assert benchmark.grader.check_reference(task, sandbox=None).result == "pass", task.answer
        assert grade(benchmark.grader, task, f"Let me see.\n\nFinal answer: {task.answer}") == "pass", task.answer
        # With no judge, what only a judge can call wrong is an error.
        assert grade(benchmark.grader, task, perturbed(task.answer)) == ("error" if judged(task) else "fail"), (
            task.answer
        )


def test_math_solutions_pass_as_answers_and_full_math_gives_the_same_references(sample, built_in, write, grade):
    tasks = sample("math").tasks()
    assert {grade("math", task, task.row["solution"]) for task in tasks} == {"pass"}
    full = [{"problem": task.row["problem"], "solution": task.row["solution"], "level": "Level 1"} for task in tasks]
    assert [task.answer for task in built_in("math", write("full.jsonl", full)).tasks()] == [t.answer for t in tasks]


@pytest.mark.parametrize("name", ["math", "dabench", "mmlu_pro", "scibench", "databench", "kramabench"])
@pytest.mark.slow
def test_samples_pass_the_check(name, sample):
    findings = check_benchmark(sample(name), sandbox=pytest.fail, limit=None)
    assert len(findings) == 6
    assert [finding for finding in findings if finding.ok is False] == []


@pytest.mark.parametrize(("name", "size"), [("simpleqa_verified", 20), ("deepsearchqa", 40)])
def test_samples_graded_by_a_model_load(name, size, sample):
    benchmark = sample(name)
    assert benchmark.grader.needs_model
    assert [benchmark.grader.check_reference(task, sandbox=None).result for task in benchmark.tasks()] == [
        "pass"
    ] * size


def learning(task):
    return task.id.startswith("ml-")


def with_last_row_perturbed(table):
    *rows, last = table.decode().splitlines()
    return "\n".join([*rows, ",".join(map(perturbed, last.split(",")))]).encode()


def test_dacode_answers_and_tables(sample, grade):
    benchmark = sample("dacode")
    tasks = [task for task in benchmark.tasks() if not learning(task)]
    assert len(tasks) == 11
    for task in tasks:
        answer, files = benchmark.grader.right_answer(task)
        assert task.problem.outputs == list(files)
        assert not any("gold" in each.path.parts for each in task.problem.files)
        assert grade(benchmark.grader, task, None if files else answer, files) == "pass", task.id
        changed = {name: with_last_row_perturbed(data) for name, data in files.items()}
        wrong = re.sub(r'\["[^"]*"', '["Zanzibar"', answer, count=1)
        assert grade(benchmark.grader, task, wrong, changed) == "fail", task.id
        assert grade(benchmark.grader, task, "Done.") == "fail", task.id


def results(benchmark, tasks, sandbox, grade, wrong):
    benchmark.grader.prepare(sandbox)

    def both(task):
        right = benchmark.grader.check_reference(task, sandbox=sandbox)
        return right.result, grade(benchmark.grader, task, *wrong(task), sandbox=sandbox)

    with ThreadPoolExecutor(2) as pool:
        return {task.id: pair for task, pair in zip(tasks, pool.map(both, tasks), strict=True)}


def exceptions(found):
    return {task_id: pair for task_id, pair in found.items() if pair != ("pass", "fail")}


def wrapping_its_result(task):
    name = task.row["entry_point"]
    return (f"{task.answer}\n_right = {name}\n{name} = lambda *args, **kwargs: {{'of': _right(*args, **kwargs)}}",)


@pytest.mark.slow
def test_humaneval(sample, process, grade):
    benchmark = sample("humaneval")
    found = results(benchmark, benchmark.tasks(), process, grade, wrapping_its_result)
    assert (len(found), exceptions(found)) == (80, {})


@pytest.mark.slow
def test_bigcodebench(sample, shared_data, docker, grade):
    # The sample needs only numpy and pandas, so it shares DA-Code's image.
    path, runtime = sample("bigcodebench").path, sample("dacode").card.grader_runtime
    card = sample("bigcodebench").card.model_copy(update={"grader_runtime": runtime})
    benchmark = Benchmark(card, path, shared_data / "benchmarks" / "bigcodebench")
    found = results(benchmark, benchmark.tasks(), docker, grade, wrapping_its_result)
    assert (len(found), exceptions(found)) == (40, {})


@pytest.mark.slow
def test_dacode_predictions(sample, docker, grade):
    def relabelled(task):
        (name, data), *_ = benchmark.grader.right_answer(task)[1].items()
        header, *rows = data.decode().splitlines()
        rows = [f"{row[: row.rfind(',') + 1]}{5 + number % 2}" for number, row in enumerate(rows)]
        return None, {name: "\n".join([header, *rows]).encode()}

    benchmark = sample("dacode")
    found = results(benchmark, list(filter(learning, benchmark.tasks())), docker, grade, relabelled)
    assert (len(found), exceptions(found)) == (4, {})


@pytest.mark.slow
def test_tablebench_charts(sample, docker, grade):
    benchmark = sample("tablebench")
    tasks = [task for task in benchmark.tasks() if task.row["qtype"] == "Visualization"]
    found = results(benchmark, tasks, docker, grade, lambda _: ("import pylab\npylab.bar([1, 2], [3, 4])",))
    assert (len(found), exceptions(found)) == (3, {})
    code = """Here it is:
```python
import pandas as pd, matplotlib.pyplot as plt
table = pd.read_csv("table.csv")
plt.barh(table.City, table.Passengers.astype(str).str.replace(",", "").astype(int))
plt.show()
plt.close()
```"""
    assert grade(benchmark.grader, tasks[0], code, sandbox=docker) == "pass"


def test_databench_agrees_with_its_makers_package(sample, grade):
    from databench_eval import Evaluator

    official = Evaluator(qa=[]).default_compare
    for task in sample("databench").tasks():
        for answer in (task.answer, perturbed(task.answer)):
            assert official(answer, task.answer, task.row["type"]) == (grade("databench", task, answer) == "pass"), (
                answer
            )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_humaneval_agrees_with_its_makers_package(sample, process, grade):
    from human_eval.execution import check_correctness

    for task in sample("humaneval").tasks(10):
        for answer in (task.answer, *wrapping_its_result(task)):
            official = check_correctness(task.row, answer.removeprefix(task.row["prompt"].lstrip()), timeout=30)[
                "passed"
            ]
            assert official == (grade("humaneval", task, answer, sandbox=process) == "pass"), task.id
