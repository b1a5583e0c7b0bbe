"""However a right answer is written, it never fails. And nearly every plainly wrong one still does."""

import json
from collections import Counter
from random import Random

import pytest
from respelling import made_wrong, respelt
from warmstart.seeds.graders.rules import RULES

TABLE = {"qtype": "NumericalReasoning", "qsubtype": "Aggregation"}
GOLD = {"top": ["Niger", "Chad"], "ratio": [0.46]}
CHECK = {"func": "compare_text", "file": "", "gold": [GOLD], "options": {}}
REFERENCES = {
    "exact": [("Ernest Hemingway", {}), ("1994-95", {}), ("Yes", {})],
    "number": [("1062", {}), ("-3.24", {}), ("0.0555", {}), ("2", {})],
    "choice": [("A", {}), ("I", {}), ("C", {"options": ["Red", "Blue", "Green"]})],
    "math": [(r"\frac{14}{3}", {}), (r"3\sqrt{13}", {}), ("3x-y+13=0", {}), ("13535", {})],
    "gaia": [("17.5", {}), ("Saint Petersburg", {}), ("broccoli, celery, sweet potatoes", {})],
    "scibench": [("+65.49", {"unit": r"$\mathrm{kJ}$"}), ("-3.52", {"unit": r"$10^{-19} \mathrm{~J}$"})],
    "dabench": [("@mean_fare[34.65] @is_normal[False]", {}), ("@countries[Kuwait, Saudi Arabia] @r[-0.58]", {})],
    "dacode": [(json.dumps(GOLD), {"checks": [CHECK]})],
    "databench": [
        ("True", {"type": "boolean"}),
        ("[73.0, 85.0, 7.75]", {"type": "list[number]"}),
        ("['Animal Farm', 'The Art of War']", {"type": "list[category]"}),
    ],
    "tablebench": [("838478.3", TABLE), ("spain, france, united kingdom", TABLE), ("No clear trend", TABLE)],
    "kramabench": [
        ("2111635", {"answer_type": "numeric_exact", "answer": 2111635}),
        ("[2010, 2011, 2019]", {"answer_type": "list_exact", "answer": []}),
    ],
    "chartqapro": [("B", {"kind": "Multi Choice"}), ("48.5", {}), ("[2019, 12.5]", {"years": [True, False]})],
    "evochart": [("48.5", {"is_clear": False}), ("North America", {"is_clear": True})],
    "judge": [("Frank Jacobsson", {})],
    "deepsearchqa": [("New Zealand", {})],
    "any_accepted": [("Ada Lovelace", {"accepted": ["Ada King"]})],
}
OF_CODE = {"humaneval", "bigcodebench", "livecodebench_pro"}
"""They have a test of their own."""
SAMPLES = ["math", "mmlu_pro", "scibench", "dabench", "dacode", "databench", "tablebench", "kramabench"]


def test_every_built_in_grader_of_text_is_covered():
    assert set(REFERENCES) == {name for name, rule in RULES.items() if not rule.by_state} - OF_CODE


@pytest.mark.parametrize("times", [10, pytest.param(150, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", REFERENCES)
def test_a_right_answer_never_fails_and_a_wrong_one_never_passes(name, times, grade):
    random = Random(13)
    for reference, row in REFERENCES[name]:
        wrong, results = made_wrong(reference), Counter()
        for number in range(times):
            unknown = number % 3 == 2
            right = respelt(name, reference, wrong, random, unknown=unknown)
            results[result := grade(name, reference, right, row=row)] += 1
            assert result != "fail", right
            other = respelt(name, wrong, reference, random, unknown=unknown)
            assert grade(name, reference, other, row=row) != "pass", other
        assert results["pass"], reference


def is_judged(task):
    free_text = task.row.get("qsubtype") in ("CausalAnalysis", "DescriptiveAnalysis", "AnomalyDetection")
    return free_text or task.row.get("answer_type") == "string_approximate"


@pytest.mark.slow
def test_the_shares_on_the_real_samples(built_in, shared_data, grade):
    """Run it with `-s` for the shares by grader."""
    random, total = Random(13), Counter()
    for name in SAMPLES:
        benchmark, counts = built_in(name, shared_data / "benchmarks" / name), Counter()
        grader = benchmark.grader
        tasks = [task for task in benchmark.tasks() if grader.terms(task) and not is_judged(task)]
        for task in tasks:
            wrong = made_wrong(task.answer)
            answers = [("plain", wrong)]
            for _ in range(10):
                answers += [("wrong", respelt(grader.name, wrong, "unknown", random))]
                answers += [("right", respelt(grader.name, task.answer, wrong, random))]
            for kind, answer in answers:
                counts.update([kind, (kind, result := grade(grader, task, answer))])
                assert result != ("fail" if kind == "right" else "pass"), (task.answer, answer)
        total += counts
        print(name, len(tasks), shares(counts))
    print("all", total["plain"], found := shares(total))
    assert found["plain"] >= 0.95 and found["wrong"] >= 0.95 and found["right"] >= 0.85


def shares(counts):
    ends = {"plain": "fail", "wrong": "fail", "right": "pass"}
    return {kind: round(counts[kind, result] / counts[kind], 3) for kind, result in ends.items()}
