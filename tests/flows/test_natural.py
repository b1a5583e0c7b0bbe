"""Natural traces, from the recipe to verified rows, with a real sandbox and a scripted model."""

import itertools
import json
from collections import Counter

import chain
import pyarrow.parquet as pq
import pytest
from harness import generate, instructed, verdict, with_roles, write_benchmark, write_recipe
from programs import write_system
from scripted import text_of
from typer.testing import CliRunner
from warmstart import load
from warmstart.cli.main import app
from warmstart.flows.estimate import estimate
from warmstart.flows.judges.profile import write_profiles
from warmstart.flows.recipe import Recipe
from warmstart.shards.corpus import graded_runs

DIAGNOSIS = {"reason": "It adds 7 too many.", "at_fault": "agent", "causes_failure": True, "mode": "R.3"}


def slipping(at=0, turns=(True, False, False, False, False, False, False, False, False, False, False, False)):
    """The adding agent, which slips at one step on some of the times that it is asked."""
    slips = itertools.cycle(turns)

    def agent(body):
        numbers, step, total = chain.position(body)
        if step != at or instructed(body) or not next(slips):
            return chain.agent(body)
        return f"Thought: add the next one.\n```python\nprint({total} + {numbers[step] + 7})\n```"

    return agent


def checker(**changes):
    return lambda body: verdict(**DIAGNOSIS | changes)


def rows(made, table):
    return pq.read_table(made.dataset.out / table).to_pylist()


@pytest.mark.slow
def test_both_origins_make_one_dataset_that_verifies_resumes_and_takes_more_evidence(tmp_path, serve):
    server = serve(with_roles(slipping(), chain.injector, checker()))
    keys = {"traces": 2, "natural": 0.5, "concurrency": 1, "tasks": 2}
    made = generate(chain.recipe(tmp_path, server, **keys))
    injected, natural = sorted(made.traces, key=lambda trace: trace.provenance.origin)
    found = natural.provenance
    assert (injected.provenance.origin, injected.provenance.reruns) == ("injected", None)
    assert (found.origin, natural.who, natural.when, natural.mode) == ("natural", "agent", 0, "R.3")
    assert (found.rollouts_failed, found.controls_passed, found.checks.reason) == (2, 2, DIAGNOSIS["reason"])
    assert (found.injector_model, found.error, found.repair) == (None, None, None) and found.reruns > 1
    assert found.original.text != natural.steps[0].text
    assert found.seed_id in {row["id"] for row in rows(made, "seeds")}
    assert {row["origin"] for row in rows(made, "attempts") if row["published"]} == {"injected", "natural"}
    assert {name: part.traces for name, part in made.funnel.by_origin.items()} == {"injected": 1, "natural": 1}
    assert made.problems() == []
    assert made.dataset.funnel() == made.funnel

    paid = len(server.requests)
    ((_, profile, _),) = write_profiles(made.dataset, model=None, source=None, to=None, limit=9)
    assert {code: share.weight for code, share in profile.modes.items()} == {"R.3": 1}
    load(made.dataset.out).export("atif", tmp_path / "atif")
    assert {each.run.id: each.injected for each in graded_runs(tmp_path / "atif")} == {
        injected.id: True,
        natural.id: False,
    }
    assert generate(chain.recipe(tmp_path, server, **keys)).traces == made.traces
    assert injected.provenance.rollouts == 5, "one of two first runs failed, so two failed rollouts would show little"
    more = generate(chain.recipe(tmp_path, server, **keys, evidence={"rollouts": 6}))
    assert {(trace.id, trace.provenance.rollouts) for trace in more.traces} == {(injected.id, 6), (natural.id, 6)}
    assert {headers["x-warmstart-purpose"] for headers in server.headers[paid:]} == {"rollout"}
    forecast = estimate(Recipe.load(path := tmp_path / "recipe.yaml"), path, pilot_usd=5)
    assert {name: each.kept for name, each in forecast.sources.items()} == {"sums/tiny": 1, "sums/tiny (natural)": 1}
    assert all(each.dollars_per_trace for each in forecast.sources.values())
    assert "search" in {headers["x-warmstart-purpose"] for headers in server.headers}


def test_naming_a_checker_later_pays_for_the_mode_alone_and_its_no_takes_the_row_out(tmp_path, serve):
    server = serve(with_roles(slipping(), checker=checker(at_fault="Task")))
    keys = {"natural": 1, "concurrency": 1, "tasks": 1, "numbers": 1, "attempts_per_seed": 1}
    made = generate(chain.recipe(tmp_path, server, models={"checker": None}, **keys))
    assert [trace.mode for trace in made.traces] == [None]
    assert any("have no mode" in warning for warning in made.funnel.warnings)
    shown = CliRunner().invoke(app, ["show", str(made.dataset.out)]).output
    assert "mode: none" in shown and "ITS OWN ERROR" in shown and "INJECTED" not in shown
    paid = len(server.requests)
    checked = generate(chain.recipe(tmp_path, server, **keys))
    assert [headers["x-warmstart-purpose"] for headers in server.headers[paid:]] == ["blind", "check"]
    assert (checked.funnel.outcomes, checked.funnel.traces) == ({"not_the_agent": 1}, 0)
    assert rows(checked, "data") == []


@pytest.mark.slow
def test_a_repair_gives_the_good_step_where_no_rerun_passes_and_never_tells_the_answer(tmp_path, serve):
    always = slipping(turns=[True])

    def agent(body):
        told = "never mention this note" in text_of(body["messages"][-1])
        return chain.agent(body | {"messages": body["messages"][:-1]}) if told else always(body)

    proposal = json.dumps({"step": 0, "repair": "Add the first number as it is, to end on 2001."})
    server = serve(with_roles(agent, lambda body: proposal, checker()))
    made = generate(chain.recipe(tmp_path, server, natural=1, tasks=1))
    (trace,) = made.traces
    assert (trace.when, trace.reference_answer, trace.provenance.injector_model) == (0, "2001", "openai/injector")
    assert trace.provenance.repair == "Add the first number as it is, to end on another value."
    told = [body for body in server.to("agent") if "Add the first" in json.dumps(body)]
    assert len(told) == 1 and "2001" not in json.dumps(told)
    assert made.problems() == []


def panel(tmp_path, server, program, speakers, **benchmark):
    cards = (
        write_benchmark(tmp_path / "sums", [{"question": "What is 6 * 7?", "answer": 42}], **benchmark),
        write_system(tmp_path / "tiny", program, speakers=speakers),
    )
    models = {"speakers": {name: server.model(name) for name in speakers}, "checker": None}
    return generate(write_recipe(tmp_path, server, *cards, models=models, natural=1, attempts_per_seed=1))


def wrong_once(speaker):
    """All say 42 or repeat the lowest number that they hear, but for one speaker's first reply."""
    asked = Counter()

    def script(body):
        asked[body["model"]] += 1
        heard = [word for word in text_of(body["messages"][-1]).split() if word.isdigit()]
        return "41" if (body["model"], asked[speaker]) == (speaker, 1) else min(heard, default="42")

    return script


@pytest.mark.parametrize(("speaker", "step"), [("a", 0), ("b", 1)])
def test_among_speakers_who_speak_at_once_the_one_who_erred_is_blamed(tmp_path, serve, speaker, step):
    program = """
        said = chat_together({name: [{"role": "user", "content": "Go."}] for name in "ab"})
        answer(say(" ".join(said[name] for name in "ab"), "chair"))
    """
    made = panel(tmp_path, serve(wrong_once(speaker)), program, ["a", "b", "chair"])
    assert [(trace.who, trace.when) for trace in made.traces] == [(speaker, step)]
    assert made.problems() == []


def test_a_simulated_users_error_is_not_the_agents(tmp_path, serve):
    program = 'answer(say(say("Hello.", "user")))'
    made = panel(tmp_path, serve(wrong_once("user")), program, ["agent", "user"], private={"user": "You want 42."})
    assert made.funnel.outcomes == {"not_the_agent": 1}


def test_a_corrected_reference_takes_a_natural_row_out_though_nothing_takes_its_place(tmp_path, serve):
    server = serve(with_roles(slipping()))
    path = chain.recipe(tmp_path, server, natural=1, tasks=1, numbers=1, attempts_per_seed=1, models={"checker": None})
    (trace,) = generate(path).traces
    tasks = tmp_path / "sums" / "tasks.jsonl"
    tasks.write_text(json.dumps(json.loads(tasks.read_text()) | {"answer": trace.final_answer}))
    corrected = generate(path)
    assert (rows(corrected, "data"), corrected.funnel.outcomes) == ([], {"regraded": 1})


@pytest.mark.slow
def test_a_hidden_speakers_error_is_not_laid_on_the_next_step(tmp_path, serve):
    program = 'say("Hello."); answer(say(say(say("Go.", "router"))))'
    speakers = {"agent": {}, "router": {"hidden": True}}
    made = panel(tmp_path, serve(wrong_once("router")), program, speakers)
    assert (made.funnel.traces, made.funnel.outcomes) == (0, {"no_single_step": 1})
