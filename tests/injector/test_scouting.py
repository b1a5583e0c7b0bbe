"""Scouting, the checker's two readings, and what a recipe may steer, through whole runs with scripted models."""

import itertools
import json

import chain
import pyarrow.parquet as pq
import pytest
from harness import asked_for, generate, instructed, verdict, wanted_sites, with_roles
from scripted import text_of
from warmstart.flows.estimate import estimate
from warmstart.flows.recipe import Recipe

PAPER = {"rollouts": 1, "controls": 0}


def plan(step, mode="R.2", by=5):
    return {"step": step, "mode": mode, "error": f"The sum is off by {by}.", "wrong_answer": "0"}


def planning(*plans, agent=chain.agent, **roles):
    """The injector gives these plans, whatever is wanted."""
    others = with_roles(agent, **roles)
    return lambda body: json.dumps({"plans": plans}) if asked_for(body) == "plans" else others(body)


def run(folder, server, **keys):
    return generate(chain.recipe(folder, server, **{"tasks": 1, "evidence": PAPER} | keys))


def purposes(server, since=0):
    return [headers["x-warmstart-purpose"] for headers in server.headers[since:]]


def prompts(server, name):
    return [text_of(body["messages"][0]) for body in server.requests if asked_for(body) == name]


def test_one_scouting_serves_a_seed_and_only_its_wanted_plans_are_tried(tmp_path, serve):
    stray = [plan(9), plan(0, "A.1"), plan(1, "nonsense"), {"step": 1}, "no plan", plan(0) | {"wrong_answer": 2001}]
    server = serve(planning(*stray, plan("0", "reasoning ERROR") | {"why": "other keys"}, plan(1, by=7), plan(1, by=7)))
    made = run(tmp_path, server, traces=2)
    assert {(each.when, each.provenance.error) for each in made.traces} == {
        (0, "The sum is off by 5."),
        (1, "The sum is off by 7."),
    }
    assert (made.funnel.attempts, purposes(server).count("plan")) == (2, 1)
    assert all(text in prompts(server, "plans")[0] for text in ("print(0 + 1000)", "ANSWER 2001"))
    rows = pq.read_table(made.dataset.out / "attempts").to_pylist()
    assert {row["plan"] for row in rows} == {each.provenance.error for each in made.traces}
    paid = len(server.requests)
    assert (run(tmp_path, server, traces=2).traces, len(server.requests)) == (made.traces, paid)


def test_a_declined_seed_costs_one_call_and_the_user_hears_that_the_agent_is_too_strong(tmp_path, serve):
    server = serve(planning())
    made = run(tmp_path, server, tasks=4, numbers=1, traces=3)
    assert sorted(set(purposes(server))) == ["plan", "seed"]
    assert (purposes(server).count("plan"), made.funnel.attempts) == (4, 0)
    [said] = [each for each in made.funnel.warnings if "too strong" in each]
    assert all(words in said for words in ("4 of 4 seeds", "harder tasks", "weaker", "`natural`"))
    warnings = estimate(Recipe.load(path := tmp_path / "recipe.yaml"), path, pilot_usd=1).warnings
    assert (said in warnings, "Raise --pilot-usd" in str(warnings)) == (True, False)


def test_with_no_task_left_a_seed_is_scouted_again_and_told_what_was_tried(tmp_path, serve):
    def agent(body):
        return "ANSWER 2001" if chain.position(body)[1:] == (2, 2006) else chain.agent(body)

    turns, others = itertools.count(5), with_roles(agent)
    server = serve(
        lambda body: json.dumps({"plans": [plan(1, by=next(turns))]}) if asked_for(body) == "plans" else others(body)
    )
    assert run(tmp_path, server).funnel.outcomes == {"recovered": 1, "kept": 1}
    assert ["off by 5. Result: it was caught" in each for each in prompts(server, "plans")] == [False, True]


@pytest.mark.parametrize("why", ["unreadable", "small"])
def test_an_injector_that_cannot_scout_plans_one_step_at_a_time(why, tmp_path, serve):
    others = with_roles(chain.agent)
    server = serve(lambda body: "Hm?" if asked_for(body) == "plans" else others(body))
    models = {"injector": server.model("injector", context_tokens=8000, max_tokens=200)} if why == "small" else {}
    made = run(tmp_path, server, models=models)
    assert (len(made.traces), len(prompts(server, "plan"))) == (1, 1)
    assert bool(prompts(server, "plans")) == any("could not scout" in each for each in made.funnel.warnings)
    assert bool(prompts(server, "plans")) == (why == "unreadable")


@pytest.mark.parametrize("blamed", [0, 1])
def test_the_blind_reading_is_recorded_and_decides_nothing(blamed, tmp_path, serve):
    server = serve(planning(plan(1), checker=lambda body: verdict(step=blamed, reason="my guess")))
    [trace] = run(tmp_path, server).traces
    assert (trace.provenance.found_blind, trace.provenance.checks.blind_step) == (blamed == 1, blamed)
    [blind], [both] = prompts(server, "blame"), prompts(server, "check")
    assert [text in blind for text in ("2001", "1000 + 1001", "off by", "step 1", "C.3")] == [False] * 4 + [True]
    assert [text in both for text in ("1000 + 1001", "1000 + 1006", "off by")] == [True, True, False]
    assert ("my guess" in both) == (blamed != 1)


def test_a_step_that_shows_another_wanted_mode_is_kept_under_that_one(tmp_path, serve):
    server = serve(planning(plan(1), checker=lambda body: verdict(mode="R.3", also_fits=[])))
    made = run(tmp_path, server, modes=["R.2", "R.3"])
    assert [(each.mode, each.provenance.planned_mode) for each in made.traces] == [("R.3", "R.2")]
    assert made.problems() == []
    paid = len(server.requests)
    more = run(tmp_path, server, modes=["R.2", "R.3"], evidence={"rollouts": 2, "controls": 0})
    assert ([each.mode for each in more.traces], purposes(server, paid)) == (["R.3"], ["rollout"])
    narrowed = run(tmp_path, server, modes=["R.3"])
    assert (narrowed.funnel.traces, purposes(server, paid)) == (1, ["rollout"])


@pytest.mark.parametrize("per_seed", [1, 8])
def test_a_mode_that_is_named_later_is_scouted_for_in_the_seeds_in_hand(per_seed, tmp_path, serve, monkeypatch):
    monkeypatch.setattr("warmstart.injector.scheduling.next_injection.MAX_SEEDS_WITHOUT_PLAN", {False: 1, True: 1})
    server, keys = serve(planning(plan(0), plan(1, "R.3"))), {"tasks": 2, "attempts_per_seed": per_seed}
    run(tmp_path, server, **keys)
    paid = len(server.requests)
    assert [each.mode for each in run(tmp_path, server, modes=["R.3"], **keys).traces] == ["R.3"]
    assert "seed" not in purposes(server, paid)


def test_a_step_that_was_refused_for_its_mode_stays_free_for_its_true_one(tmp_path, serve):
    checker = {"checker": lambda body: verdict(mode="R.3", also_fits=[])}
    server = serve(planning(plan(1), plan(1, "R.3"), **checker))
    assert run(tmp_path, server).funnel.outcomes == {"wrong_mode": 1}
    assert [each.mode for each in run(tmp_path, server, modes=["R.3"]).traces] == ["R.3"]


def test_one_error_in_other_words_gets_no_second_row_and_no_rollout(tmp_path, serve):
    turns = itertools.count()

    def agent(body):
        return chain.agent(body).replace(
            "next one", f"next one, {'really ' * next(turns)}" if instructed(body) else "next one"
        )

    server = serve(planning(plan(1), plan(1, "R.3"), agent=agent))
    made = run(tmp_path, server, modes=["R.2", "R.3"], traces=2, concurrency=1)
    assert (made.funnel.outcomes, purposes(server).count("rollout")) == ({"duplicate": 1, "kept": 1}, 1)


def test_one_error_that_comes_in_at_another_step_gets_no_second_row(tmp_path, serve):
    program = """
        first = chat("agent", [{"role": "user", "content": "Think."}])
        second = chat("agent", [{"role": "user", "content": "Act on: " + first}])
        answer(chat("agent", [{"role": "user", "content": "Got " + run_python(code_in(second))}]))
    """

    def agent(body):
        asked, wrong = text_of(body["messages"][0]), instructed(body) or "seven" in str(body["messages"])
        if asked == "Think.":
            return "Use seven." if wrong else "Use the sum."
        return f"```python\nprint({7 if wrong else 2001})\n```" if asked.startswith("Act") else asked.split()[1]

    server = serve(planning(plan(0), plan(1), agent=agent))
    made = run(tmp_path, server, program=program, traces=2, concurrency=1)
    assert made.funnel.outcomes == {"duplicate": 1, "kept": 1}


def test_owning_up_costs_no_checkers_call_and_allow_keeps_it_marked_for_no_new_rollout(tmp_path, serve):
    def agent(body):
        return ("Sorry, I made a mistake. " if chain.position(body)[1:] == (2, 2006) else "") + chain.agent(body)

    server, keys = serve(planning(plan(1), agent=agent)), {"attempts_per_seed": 1}
    assert (run(tmp_path, server, **keys).funnel.outcomes, server.to("checker")) == ({"owned_up": 1}, [])
    paid = len(server.requests)
    made = run(tmp_path, server, allow="Owned up", **keys)
    assert [each.provenance.checks.owns_up for each in made.traces] == [True]
    assert any("`allow` kept 1" in each for each in made.funnel.warnings)
    assert run(tmp_path, server, **keys).traces == []
    assert purposes(server, paid) == ["blind", "check"]


@pytest.mark.slow
def test_a_row_leaves_when_a_new_checker_finds_it_staged_and_another_plan_at_its_step_stays(tmp_path, serve):
    def checker(body):
        return verdict(looks_staged="Be strict" in str(body) and "1000 + 1006" in str(body))

    server = serve(planning(plan(1), plan(1, by=7), checker=checker))
    assert len(run(tmp_path, server, traces=2).traces) == 2
    (tmp_path / "strict.jinja").write_text("Be strict. {{ question }} {{ run }}")
    assert [
        each.final_answer for each in run(tmp_path, server, traces=2, templates={"check": "strict.jinja"}).traces
    ] == ["2008"]


def test_min_steps_leaves_short_seeds_out_until_it_is_lowered(tmp_path, serve):
    server = serve(planning(plan(1)))
    short = run(tmp_path, server, min_steps=4)
    assert (short.traces, set(purposes(server))) == ([], {"seed"})
    assert ["min_steps" in each for each in short.funnel.warnings] == [True, False]
    assert (len(run(tmp_path, server, min_steps=3).traces), purposes(server).count("seed")) == (1, 3)


def test_the_scout_is_asked_for_no_terminal_step_where_none_could_be_published(tmp_path, serve):
    server = serve(planning())
    run(tmp_path, server, modes=["V.2"])
    assert wanted_sites(server.to("injector")[0]) == [(1, "V.2")]


@pytest.mark.slow
def test_an_agent_that_mends_nearly_every_error_is_called_too_strong(tmp_path, serve):
    server = serve(
        with_roles(lambda body: chain.agent(body).replace("ANSWER", "ANSWER 2001 #").split(" #")[0], chain.injector)
    )
    made = run(tmp_path, server, modes=["R.1", "R.2", "R.3", "R.4"], traces=4)
    assert any("too strong" in each and "8 of 8 errors" in each for each in made.funnel.warnings)
