"""An `out` of format 1 under a later warmstart, whose prompts, filters, built-in cards or graders have changed."""

import dataclasses
import shutil

import pyarrow.parquet as pq
import pytest
import warmstart
import yaml
from harness import generate
from release import kit
from release.provider import Provider
from warmstart.core import cards
from warmstart.core.errors import Halt, InputError
from warmstart.core.version import VERSION
from warmstart.injector import prompting
from warmstart.injector.attempt_record import Attempt
from warmstart.injector.checks.filters import leaked
from warmstart.seeds.graders.rules import RULES
from warmstart.seeds.graders.verdict import PASS, fail, unclear
from warmstart.seeds.source_runner import load_episode
from warmstart.taxonomy import modes, profiles


@pytest.fixture
def provider(monkeypatch):
    with Provider() as scripted:
        for name, value in scripted.env.items():
            monkeypatch.setenv(name, value)
        yield scripted


@pytest.fixture
def old(tmp_path):
    """mathchat on math, with four traces."""
    return kit.unpack("unfinished", tmp_path)


@pytest.fixture
def new_prompts(tmp_path, monkeypatch):
    folder = shutil.copytree(prompting.PROMPTS, tmp_path / "prompts")
    for name in ("plan", "check", "instruction"):
        append(folder / f"{name}.jinja", "Reworded.")
    monkeypatch.setattr(prompting, "PROMPTS", folder)


def append(path, text):
    path.write_text(f"{path.read_text()}\n{text}\n")


def traces(folder):
    return {trace.id: trace for trace in warmstart.load(folder / "out")}


def resume(folder, count=4, **changes):
    recipe = yaml.safe_load((folder / "recipe.yaml").read_text())
    (folder / "again.yaml").write_text(yaml.safe_dump(recipe | {"traces": count} | changes))
    return generate(folder / "again.yaml")


def correct_grader(monkeypatch, verdict_for):
    """The math grader as a later version has it. `verdict_for` may overrule it."""
    rule = RULES["math"]
    corrected = dataclasses.replace(
        rule, version=rule.version + 1, grade=lambda case: verdict_for(case) or rule.grade(case)
    )
    monkeypatch.setitem(RULES, "math", corrected)


@pytest.mark.slow
def test_new_prompts_and_filters_cost_nothing_and_only_new_attempts_use_them(old, provider, new_prompts, monkeypatch):
    before = traces(old)
    with monkeypatch.context() as patch:
        patch.setattr(leaked, "reason_to_refuse", lambda forged: "every step is refused now.")
        assert (resume(old).funnel.traces, traces(old), provider.calls) == (4, before, [])
    made = resume(old, 6)
    versions = {trace.id: trace.provenance.warmstart_version for trace in made.traces}
    assert before.items() <= traces(old).items()
    assert [versions.pop(name) for name in before] == [None] * 4
    assert (list(versions.values()), made.problems()) == ([VERSION] * 2, [])


@pytest.mark.slow
def test_more_evidence_or_another_limit_goes_on_from_the_stored_step(old, provider, new_prompts):
    before, outcomes = traces(old), warmstart.load(old / "out").status().outcomes
    made = resume(old, limits={"steps": 40})
    assert (traces(old), made.funnel.outcomes, provider.calls) == (before, outcomes, [])

    made = resume(old, limits={"steps": 40}, evidence={"rollouts": 3, "controls": 2})
    assert {name: trace.steps for name, trace in traces(old).items()} == {
        name: trace.steps for name, trace in before.items()
    }
    assert {
        (t.provenance.rollouts, t.provenance.warmstart_version) for t in made.traces if t.provenance.live_steps
    } == {(3, None)}
    assert (set(provider.kinds), made.problems()) == ({"astray"}, [])


@pytest.mark.slow
def test_a_changed_checker_reads_the_stored_traces_and_nothing_is_forged_again(old, provider, new_prompts):
    before = traces(old)
    models = yaml.safe_load((old / "recipe.yaml").read_text())["models"]
    made = resume(old, 1, models=models | {"checker": models["checker"] | {"model": "openai/second"}})
    assert [(trace.id in before, trace.provenance.checker_model) for trace in made.traces] == [(True, "openai/second")]
    assert provider.kinds == ["blame", "check"]


@pytest.mark.slow
def test_changed_built_ins_are_left_to_new_runs(old, provider, tmp_path, monkeypatch, caplog):
    before, saved = traces(old), sorted((old / "out" / "cards").rglob("*"))
    shipped = shutil.copytree(cards._BUILTIN, tmp_path / "builtin")
    append(shipped / "systems" / "mathchat" / "mathchat.py", "raise SystemExit('this version is never run')")
    card = shipped / "benchmarks" / "math" / "benchmark.yaml"
    card.write_text(card.read_text().replace("in exact form", "exactly"))
    monkeypatch.setattr(cards, "_BUILTIN", shipped)
    today = modes.Taxonomy.load()
    reworded = [mode.model_copy(update={"definition": "Reworded."}) for mode in today.modes]
    monkeypatch.setattr(modes, "_built_in", lambda: today.model_copy(update={"modes": reworded}))
    late = profiles.Profile(modes={code: {"positions": [5]} for code in ("R.2", "R.3")})
    monkeypatch.setattr(profiles, "_defaults", lambda: {(None, None): late})

    assert (resume(old).funnel.traces, traces(old), provider.calls) == (4, before, [])
    assert all(f"built-in {name} has changed" in caplog.text for name in ("system mathchat", "benchmark math"))
    made = resume(old, 6)
    assert (len(made.traces), made.problems()) == (6, [])
    assert all("in exact form" in trace.question for trace in made.traces)
    assert sorted((old / "out" / "cards").rglob("*")) == saved

    append(next((old / "out" / "cards" / "systems").glob("*/kit.py")), "# edited")
    with pytest.raises(InputError, match="was edited"):
        resume(old, 6)


@pytest.mark.slow
def test_a_row_that_a_corrected_grader_passes_leaves_data_and_stays_in_the_store(old, provider, monkeypatch, caplog):
    before = traces(old)
    gone = next(iter(before.values()))
    correct_grader(monkeypatch, lambda case: case.answer == gone.final_answer and PASS)
    made = resume(old, budget_usd=0)
    assert (traces(old), provider.calls, made.problems()) == ({k: v for k, v in before.items() if v != gone}, [], [])
    assert (
        f"1 trace(s) have left data/, since a changed grader no longer supports their labels: {gone.id}" in caplog.text
    )
    assert f"In {gone.id}, its answer now passes." in made.funnel.warnings[0]
    listed = {row["id"]: row["outcome"] for row in pq.read_table(old / "out" / "attempts").to_pylist()}
    (attempt,) = (each for each in made.dataset.store.all("attempts", Attempt) if each.id == gone.id)
    assert (listed[gone.id], load_episode(made.dataset.store, attempt.rollout).answer) == (
        "regraded",
        gone.final_answer,
    )


@pytest.mark.slow
def test_the_traces_of_a_seed_that_a_corrected_grader_fails_leave_too_even_if_none_is_left(old, provider, monkeypatch):
    correct_grader(monkeypatch, lambda case: fail("no"))
    made = resume(old, budget_usd=0)
    assert (made.funnel.outcomes["regraded"], traces(old), provider.calls) == (4, {}, [])
    assert "admitted" not in made.funnel.seeds


@pytest.mark.slow
def test_a_row_in_doubt_leaves_though_the_grading_of_another_is_stopped(old, provider, monkeypatch):
    by_answer = {trace.final_answer: trace.id for trace in traces(old).values()}
    stopping, doubted, *_ = by_answer

    def verdict_for(case):
        if case.answer == stopping:
            raise Halt("No credit.")
        return case.answer == doubted and unclear("it may be right")

    correct_grader(monkeypatch, verdict_for)
    made = resume(old, budget_usd=0)
    assert (str(made.stopped), provider.calls) == ("No credit.", [])
    assert by_answer[doubted] not in traces(old)
    assert by_answer[stopping] in traces(old)
