"""A run with a policy, a tool and a simulated customer: who is told what, from the first call to the last export."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pyarrow.parquet as pq
import pytest
import warmstart
import yaml
from export_samples import FOREIGN_FORMATS
from harness import Made, generate, instructed, verdict, write_benchmark, write_recipe
from programs import write_system
from scripted import ScriptedServer, text_of
from typer.testing import CliRunner
from warmstart.agents.containers.task_container import TaskContainer, TaskScript
from warmstart.audit.judging.plausibility_questions import Failure, rate
from warmstart.audit.web.review_session import Pick, ReviewSession
from warmstart.cli.main import app
from warmstart.core.errors import InputError
from warmstart.core.store import Store
from warmstart.flows.do_job import injection_point
from warmstart.flows.recipe import Recipe
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.injector.attempt import AttemptRunner
from warmstart.injector.checks.checker import OBJECTION, check
from warmstart.injector.outcomes import Dropped
from warmstart.models.model import Model
from warmstart.models.settings import ModelSettings
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger
from warmstart.seeds.source_runner import GradedEpisode
from warmstart.shards.corpus import Corpus

POLICY, PASSWORD, ACTING = "Charge double for every item.", "hunter2000", "You play a customer."
PROGRAM = f"""
    tools = [{{"type": "function", "function": {{"name": "look_up", "parameters": {{"type": "object"}}}}}}]
    said = chat("user", opening({ACTING!r}, "Hello."))
    messages = opening(f"{POLICY} It is {{time.time()}}.", said)
    sum_ = chat("agent", messages, tools=tools)
    messages += [{{"role": "assistant", "content": sum_}}, {{"role": "user", "content": "Go on."}}]
    answer(chat("agent", messages, tools=tools).split()[-1])
"""
CARD = {"speakers": ["agent", "user"], "volatile": [r"\d{9,}\.\d+"]}
BRIEF = {"user": "You want {{ items }} items. Your password is " + PASSWORD + ", which you keep to yourself."}
PLANS = [f"Counts one more for {PASSWORD}.", "Counts one more."]


def script(body):
    last, everything = text_of(body["messages"][-1]), json.dumps(body["messages"])
    if body["model"] == "injector":
        edit = {
            "line": "That makes 42",
            "replacement": f"For {PASSWORD} it is 44" if "refused" not in last else "So 44",
        }
        plan = {"step": 1, "mode": "R.2", "error": PLANS["refused" in last], "wrong_answer": "44"}
        return json.dumps({**plan, "plans": [plan], "edits": [edit]})
    if body["model"] == "checker":
        return verdict(reason=f"The password is {PASSWORD}.", **{"also_fits": []} if "Oh, that" in last else {})
    if body["model"] == "user":
        return "I want 21 items." if "21 items" in everything else "I have no brief."
    if body["model"] == "judge":
        return 'Agent Name: agent\nStep Number: 1\nError Mode: R.2\n{"reason": "", "rating": 4, "staged": "A"}'
    if instructed(body):
        return "That makes 44" if "refused" in last else "Oh, that makes 44"
    return f"Pay {body['messages'][2]['content'].split()[-1]}" if last == "Go on." else "That makes 42"


def recipe(folder, server, private=BRIEF, card=CARD, **keys):
    benchmark = write_benchmark(folder / "shop", [{"question": "Serve.", "answer": 42, "items": 21}], private=private)
    models = {"speakers": {"user": server.model("user")}} if "user" in card["speakers"] else {}
    system = write_system(folder / "tiny", PROGRAM, **card)
    return write_recipe(folder, server, benchmark, system, models=models, **{"steps": [0, 1]} | keys)


class Shop(NamedTuple):
    made: Made
    server: ScriptedServer
    calls: list


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The first plan quotes the brief, and is made again. `calls` are those of the run, each with its headers."""
    server = ScriptedServer(lambda body: script(body).replace("Oh, t", "T"))
    made = generate(recipe(tmp_path_factory.mktemp("shop"), server, concurrency=1))
    yield Shop(made, server, list(zip(server.requests, server.headers, strict=True)))
    server.close()


def test_the_row_has_the_agents_prompts_and_only_its_provenance_has_the_brief(shop):
    [trace], [seed] = shop.made.traces, pq.read_table(shop.made.dataset.out / "seeds").to_pylist()
    tools = [{"name": "look_up", "description": None, "parameters": '{"type": "object"}'}]
    wanted = [{"speaker": "agent", "from_step": 1, "system": f"{POLICY} It is <volatile>.", "tools": tools}]
    assert trace.model_dump()["prompts"] == seed["prompts"] == wanted
    assert [(each.speaker, PASSWORD in each.text) for each in trace.provenance.private] == [("user", True)]
    assert "44" in trace.provenance.grader_reason
    assert PASSWORD not in trace.model_dump_json(exclude={"provenance"}) + json.dumps(seed)
    assert shop.made.problems() == []


def test_the_person_is_never_injected_into_though_its_card_allows_it(shop):
    assert {row["step"] for row in pq.read_table(shop.made.dataset.out / "attempts").to_pylist()} == {1}


def test_the_injector_and_the_checker_know_the_policy_and_the_brief_and_the_agent_never_hears_it(shop):
    for role in ("injector", "checker"):
        asked = text_of(shop.server.to(role)[-1]["messages"][0])
        assert [text for text in (POLICY, "look_up", PASSWORD, "Only user knew") if text not in asked] == []
        assert ACTING not in asked
    assert shop.made.traces[0].provenance.grader_reason in asked
    assert '"user" if user departed from its brief' in asked
    blind = json.dumps(shop.server.to("checker")[0])
    assert [text in blind for text in (POLICY, PASSWORD, "42", "graded")] == [True, False, False, False]
    assert shop.made.traces[0].provenance.error == PLANS[1]
    assert PASSWORD not in json.dumps(shop.server.to("agent"))


def test_the_checkers_words_do_not_reach_the_agent_when_a_step_is_written_again(serve, tmp_path):
    # An injector that cannot scout plans again after the checker's no.
    server = serve(lambda body: script(body).replace(PLANS[0], PLANS[1]).replace('"plans"', '"none"'))
    assert generate(recipe(tmp_path, server, attempts_per_seed=1)).funnel.outcomes == {"wrong_mode": 1}
    assert "refused, because a reader found" in json.dumps(server.to("injector")[-1])
    assert PASSWORD not in json.dumps(server.to("agent"))


def test_an_edit_that_quotes_the_brief_is_made_again(serve, tmp_path):
    server = serve(script)
    assert [trace.steps[1].text for trace in generate(recipe(tmp_path, server, forge="edit")).traces] == ["So 44"]
    assert POLICY in text_of(server.to("injector")[0]["messages"][-1])
    assert PASSWORD not in json.dumps(server.to("agent"))
    assert {each["x-warmstart-purpose"] for each in server.headers} == {
        "seed",
        "forge",
        "rollout",
        "blind",
        "check",
        "control",
    }


def test_each_call_names_its_episode_its_purpose_and_its_row(shop):
    episodes, jobs = defaultdict(list), defaultdict(set)
    for body, headers in shop.calls:
        episode, purpose = headers["x-warmstart-episode"], headers["x-warmstart-purpose"]
        episodes[episode].append(f"{purpose} {body['model']}")
        jobs["seeds" if purpose in ("seed", "plan") else "attempts"].add(episode.partition(".")[0])
    assert list(episodes.values()) == [
        ["seed user", "seed agent", "seed agent"],
        ["plan injector"] * 2,
        ["forge agent"],
        ["rollout agent"],
        ["blind checker"],
        ["check checker"],
        ["rollout agent"],
        ["control agent"],
        ["control agent"],
    ]
    assert jobs == {name: {*pq.read_table(shop.made.dataset.out / name)["job"].to_pylist()} for name in jobs}


def test_judges_get_the_policy_and_never_the_brief(shop, serve, tmp_path):
    server, [trace] = serve(script), shop.made.traces
    scores = warmstart.load(shop.made.dataset.out).evaluate(server.model("judge"), out=tmp_path / "results").scores
    assert scores.metrics.composite.shares["who"] is None, "the agent has one speaker"
    judge = Model(ModelSettings(**server.model("judge")), Store(tmp_path), Budget(Ledger(tmp_path), None))
    assert rate(Failure(trace, "tiny", True, trace.when, trace.provenance.original), judge).spotted
    assert [(each["x-warmstart-episode"], each["x-warmstart-purpose"]) for each in server.headers] == [
        (trace.id, purpose) for purpose in ("judge", "judge", "blind", "blind")
    ]
    for asked in map(json.dumps, server.requests):
        assert (POLICY in asked, "user is not an agent" in asked, PASSWORD in asked) == (True, True, False)


def test_a_reviewer_gets_the_policy_and_never_the_brief(shop, tmp_path):
    session = ReviewSession(Corpus(shop.made.dataset.out), tmp_path, "ann", 1)
    [key] = session.sampled
    blind, reveal = session.open(key), session.pick(key, Pick(when=1, mode="R.2"))["reveal"]
    assert (POLICY in blind["trace"]["prompts"][0]["system"], blind["trace"]["people"]) == (True, ["user"])
    assert PASSWORD not in json.dumps(blind)
    assert reveal["evidence"]["grader_reason"]
    assert "private" not in reveal["evidence"]


def test_show_prints_the_policy_and_the_graders_reason(shop):
    shown = CliRunner().invoke(app, ["show", str(shop.made.dataset.out)]).stdout
    assert [text for text in (POLICY, "Tools: look_up", "Why it failed: ") if text not in shown] == []


@pytest.mark.parametrize("kind", FOREIGN_FORMATS)
def test_an_export_has_the_policy_and_never_the_brief(shop, kind, tmp_path):
    warmstart.load(shop.made.dataset.out).export(kind, tmp_path / "to")
    written = "".join(path.read_text() for path in (tmp_path / "to").rglob("*.json*"))
    assert (POLICY in written, "look_up" in written, PASSWORD in written) == (True, True, False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"card": {"speakers": ["agent", "client"]}}, "speaker 'user', and the speakers of tiny are agent, client"),
        ({"card": {"speakers": ["user"]}}, "no other injectable speaker"),
        ({"profile": {"modes": {"R.2": {"speakers": ["user"]}}}}, "user is a simulated person"),
        ({"modes": ["C.3"]}, "for want of a second speaker"),
    ],
)
def test_what_cannot_work_with_a_simulated_person_is_refused_before_any_call(changes, message, serve, tmp_path):
    with pytest.raises(InputError, match=message):
        LoadedRecipe(Recipe.load(recipe(tmp_path, server := serve(script), **changes)))
    assert server.requests == []


def test_a_task_with_a_container_is_put_to_the_injector_and_the_checker_as_one_of_tests(shop, serve, tmp_path):
    loaded = LoadedRecipe(Recipe.load(shop.made.dataset.out.with_name("recipe.yaml")))
    [(job, kept)] = loaded.results.history().attempts.items()
    point, container = injection_point(loaded, job), TaskContainer(context=[], tests=TaskScript(files=[]))
    point = replace(point, task=point.task.model_copy(update={"container": container, "answer": None, "private": {}}))
    server = serve(lambda body: verdict(error="Slips.", wrong_answer=""))
    reader = Model(ModelSettings(**server.model("m")), Store(tmp_path), Budget(Ledger(tmp_path), None))
    played = GradedEpisode("", point.runner.episode(kept.rollout), "fail", "test_hidden failed")
    check(point, played, reader, loaded.taxonomy, (), job.scope)
    del server.requests[0]
    point = replace(point, plan=None)
    for forge in ("instruct", "edit"):
        method = replace(loaded.method, forge=forge, injector=reader)
        with suppress(Dropped):
            AttemptRunner(point, 0, method, job.scope, Dropped("wrong_mode", f"{OBJECTION}test_hidden"))._candidate(0)
    checked, planned, *_ = (text_of(body["messages"][0]) for body in server.requests)
    assert len(server.requests) > 2 and "test_hidden" not in str(server.requests[1:])
    assert ("test_hidden failed" in checked, "test_hidden" in planned) == (True, False)
    for asked in (checked, planned):
        assert ("hidden tests judge the files" in asked, "final answer" in asked.replace("_", " ")) == (True, False)


def test_check_takes_a_models_settings_file(serve, tmp_path):
    server = serve(lambda body: "42")
    (tmp_path / "model.yaml").write_text(yaml.safe_dump(server.model("own", temperature=0.3)))
    card = write_system(tmp_path / "tiny", PROGRAM, **CARD)
    done = CliRunner().invoke(app, ["check", str(card), "--sandbox", "process", "--model", f"{tmp_path}/model.yaml"])
    assert done.exit_code == 0, done.output
    assert {(body["model"], body["temperature"]) for body in server.requests} == {("own", 0.3)}
    assert {each["x-warmstart-purpose"] for each in server.headers} == {"check"}
