"""A right answer is never kept, and a trace that loses its label is marked, however soon the run then ends."""

import json

import chain
import pytest
from harness import drive, generate, instructed, with_roles
from warmstart.flows.recipe import Recipe
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.injector import attempt
from warmstart.injector.checks.format_failures import for_mode

ONCE = {"tasks": 1, "steps": [1], "attempts_per_seed": 1, "evidence": {"rollouts": 1, "controls": 0}}
FORMAT = ONCE | {"modes": ["A.2"], "max_terminal_share": 1}
THEN = """
    messages = [{"role": "user", "content": task()["question"]}]
    while "ANSWER" not in (said := chat("agent", messages)):
        messages += [{"role": "assistant", "content": said}, {"role": "user", "content": run_python(code_in(said))}]
    open(os.environ["WARMSTART_ANSWER"], "w").write(said.split("ANSWER")[1].split(";")[0])
    if "crash" in said:
        raise ValueError("cannot parse the rest")
    while "loop" in said:
        say("More?", "agent")
    if "hang" in said:
        time.sleep(60)
"""


def forging(text):
    return with_roles(lambda body: text if instructed(body) else "On." if "More?" in str(body) else chain.agent(body))


def without_jobs(path):
    """A run that is stopped before its first job."""
    return drive(LoadedRecipe(Recipe.load(path), path), lambda progress, in_flight: False)


@pytest.mark.parametrize(
    ("forged", "outcome"),
    [
        ("ANSWER 2001; crash", "recovered"),
        pytest.param("ANSWER 5; crash", "kept", marks=pytest.mark.slow),
        pytest.param("ANSWER 2001 or 5; crash", "unclear_answer", marks=pytest.mark.slow),
        pytest.param("ANSWER 2001; loop", "recovered", marks=pytest.mark.slow),
        pytest.param("ANSWER 2001; hang", "timeout", marks=pytest.mark.slow),
    ],
)
def test_what_a_run_answered_counts_however_it_then_ends(tmp_path, serve, forged, outcome):
    limits = {"steps": 5, "seconds": 5 if "hang" in forged else 120}
    made = generate(chain.recipe(tmp_path, serve(forging(forged)), program=THEN, limits=limits, **FORMAT))
    assert made.funnel.outcomes == {outcome: 1}


@pytest.mark.slow
def test_a_right_answer_that_was_kept_for_its_crash_is_marked(tmp_path, serve, monkeypatch):
    path = chain.recipe(tmp_path, serve(forging("ANSWER 2001; crash")), program=THEN, **FORMAT)
    monkeypatch.setattr(
        attempt, "for_mode", lambda point, played, scope: attempt.GradedEpisode(played.key, played.episode, "fail", "")
    )
    assert len(generate(path).traces) == 1
    monkeypatch.setattr(attempt, "for_mode", for_mode)
    made = generate(path)
    assert (made.funnel.outcomes, made.traces) == ({"regraded": 1}, [])


@pytest.mark.slow
def test_an_answer_that_lacks_the_format_fails_only_in_the_mode_about_format(tmp_path, serve):
    def agent(body):
        if instructed(body):
            return "ANSWER The sum is 2001."
        return said if "ANSWER" not in (said := chain.agent(body)) else "ANSWER @sum[2001]"

    card = {"grader": "dabench", "answer": "@sum[{{ answer }}]"}
    for mode, outcome in (("A.2", "kept"), ("A.3", "unformatted_answer")):
        keys = FORMAT | {"modes": [mode], "benchmark": card}
        made = generate(chain.recipe(tmp_path / mode, serve(with_roles(agent)), **keys))
        assert (made.funnel.outcomes, made.problems()) == ({outcome: 1}, [])


@pytest.mark.parametrize(
    ("grader", "reference", "why"),
    [
        ("True", 2001, "its answer now passes"),
        pytest.param("answer == reference or None", 2001, "its answer now has no verdict", marks=pytest.mark.slow),
        pytest.param("False", 2001, "its seed now fails", marks=pytest.mark.slow),
        pytest.param("answer == reference", 2002, "its seed now fails", marks=pytest.mark.slow),
    ],
)
def test_an_edited_grader_or_reference_marks_a_trace_before_any_job(tmp_path, serve, grader, reference, why):
    server = serve(with_roles(chain.agent))
    path = chain.recipe(tmp_path, server, benchmark={"grader": "mine.py:grade"}, **ONCE)
    code, rows = tmp_path / "sums" / "mine.py", tmp_path / "sums" / "tasks.jsonl"
    code.write_text("def grade(answer, reference, row):\n    return answer == reference\n")
    (trace,) = generate(path).traces
    before, calls = (code.read_text(), rows.read_text()), len(server.requests)

    code.write_text(before[0].replace("answer == reference", grader))
    rows.write_text(json.dumps(json.loads(before[1]) | {"answer": reference}))
    for made in (without_jobs(path), generate(path)):
        assert (made.funnel.outcomes, made.traces) == ({"regraded": 1}, [])
        assert f"In {trace.id}, {why}" in made.funnel.warnings[0]

    code.write_text(before[0])
    rows.write_text(before[1])
    assert (generate(path).traces, len(server.requests)) == ([trace], calls)


@pytest.mark.slow
def test_naming_a_grader_model_settles_what_was_unclear_and_forges_nothing_again(tmp_path, serve):
    def agent(body):
        said = chain.agent(body)
        return said if "ANSWER" not in said or "2001" in said else "ANSWER 2001 or 5"

    server = serve(with_roles(agent, grader=lambda body: json.dumps({"reason": "It says 5.", "verdict": "incorrect"})))
    assert generate(chain.recipe(tmp_path, server, **ONCE)).funnel.outcomes == {"unclear_answer": 1}
    calls = len(server.requests)
    made = generate(chain.recipe(tmp_path, server, models={"grader": server.model("grader")}, **ONCE))
    assert made.funnel.outcomes == {"kept": 1}
    assert [body["model"] for body in server.requests[calls:]] == ["grader", "grader", "checker", "checker"]
