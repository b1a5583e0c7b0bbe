"""Sources with their own `agent` and `name`: one recipe, several models."""

import json
import shutil
from collections import Counter

import chain
import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from harness import generate, with_roles, write_benchmark
from release.kit import unpack
from scripted import ScriptedServer
from warmstart.cli.output.run_summary import print_funnel
from warmstart.core.errors import InputError
from warmstart.flows.estimate import _lanes, _seconds_left
from warmstart.flows.judges.profile import write_profiles
from warmstart.flows.judges.retest import RetestRunner
from warmstart.flows.recipe import Recipe
from warmstart.flows.setup.dataset_identity import DatasetIdentity
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.injector.scheduling.cost_forecast import CostSamples
from warmstart.seeds.task import Task
from warmstart.shards.corpus import Corpus
from warmstart.shards.dataset import Dataset

slow = pytest.mark.slow
PAPER = {"rollouts": 1, "controls": 0}


def play(body):
    """The model `weak` gets every sum wrong. The others say the same, word for word."""
    return "ANSWER 0" if body["model"] == "weak" else with_roles(chain.agent, chain.injector)(body)


def recipe(folder, server, *sources, **keys):
    """Each source is the same pair, with these keys. An `agent` is a model that the server plays."""
    path = chain.recipe(folder, server, **{"tasks": 2, "steps": [1], "evidence": PAPER, "traces": len(sources)} | keys)
    written = yaml.safe_load(path.read_text())
    agents = [{"agent": server.model(own["agent"])} if isinstance(own.get("agent"), str) else {} for own in sources]
    written["sources"] = [written["sources"][0] | own | agent for own, agent in zip(sources, agents, strict=True)]
    written["models"] = {role: model for role, model in written["models"].items() if model}
    path.write_text(yaml.safe_dump(written))
    return path


def load(path):
    return LoadedRecipe(Recipe.load(path), path)


def table(out, name):
    rows = (row for path in out.glob(f"{name}/*.parquet") for row in pq.read_table(path).to_pylist())
    return {row["id"]: row for row in rows}


def models_called(server, since=0):
    return {body["model"] for body in server.requests[since:]} - {"injector", "checker"}


SMALL = {"name": "small", "agent": "mini"}


@pytest.fixture(scope="module")
def server():
    yield (made := ScriptedServer(play))
    made.close()


@pytest.fixture(scope="module")
def grown(tmp_path_factory, server):
    """A finished run that got a second model. Also its first rows, and the models that were called after them."""
    folder = tmp_path_factory.mktemp("grown")
    out = generate(recipe(folder, server, {})).dataset.out
    first, calls = {name: table(out, name) for name in ("data", "seeds", "attempts")}, len(server.requests)
    made = generate(recipe(folder, server, {}, SMALL))
    return made, first, models_called(server, calls)


@pytest.fixture
def folder(grown, tmp_path):
    shutil.copytree(grown[0].dataset.out, tmp_path / "out")
    return tmp_path


def test_a_second_model_changes_no_row_pays_for_nothing_again_and_is_named_in_its_rows(grown):
    made, first, called = grown
    out = made.dataset.out
    assert called == {"mini"}
    for name, rows in first.items():
        assert {key: table(out, name)[key] for key in rows} == rows
    for name in ("seeds", "attempts"):
        found = {(row["source"], row["agent_model"]) for row in table(out, name).values()}
        assert found == {("sums/tiny", "openai/agent"), ("small", "openai/mini")}
    attempts = table(out, "attempts")
    assert Counter(each.provenance.agent_model for each in made.traces) == {"openai/agent": 1, "openai/mini": 1}
    assert all(attempts[each.id]["agent_model"] == each.provenance.agent_model for each in made.traces)


def test_the_funnel_compares_the_models(grown, capsys):
    funnel = grown[0].dataset.funnel()
    assert funnel == grown[0].funnel
    assert funnel.by_model == {"openai/agent": funnel.by_source["sums/tiny"], "openai/mini": funnel.by_source["small"]}
    assert sum(each.dollars for each in funnel.by_model.values()) == pytest.approx(funnel.dollars)
    print_funnel(funnel, slices=True)
    seeds = str(funnel.sources["small"].seeds["admitted"])
    assert ["small", "openai/mini", seeds, seeds] in [line.split() for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([{}, {"agent": "mini"}], r"sources\[1\]: sums/tiny is there twice. Give this one a `name`"),
        ([SMALL, {}, SMALL], r"sources\[2\].name: small is already the name of sources\[0\]"),
        ([SMALL, {"name": "Small"}], r"sources\[1\].name: Small is too like small"),
        ([{"name": "sums-tiny"}, {}], r"sources\[0\].name: sums-tiny is too like sums/tiny"),
        ([{"name": "../small"}], r"sources\[0\].name: '../small' is not a plain name"),
        ([{"agent": {"model": "gtp-4.1"}}], r"sources\[0\].agent: unknown model 'gtp-4.1'"),
        ([{"agent": {"temperature": 1}}], r"sources\[0\].agent.model: this key is required"),
    ],
)
def test_a_bad_source_is_refused_with_its_place(sources, message, server, tmp_path):
    with pytest.raises(InputError, match=message):
        load(recipe(tmp_path, server, *sources))


def test_the_recipes_agent_is_needed_only_by_a_source_with_none(server, tmp_path):
    loaded = load(recipe(tmp_path, server, SMALL, models={"agent": None}))
    assert loaded.plan.keys.agent_models == {"small": "openai/mini"}
    with pytest.raises(InputError, match=r"models.agent: this key is required, since sources\[1\] has no `agent`"):
        load(recipe(tmp_path, server, SMALL, {}, models={"agent": None}))


def test_a_speakers_own_model_holds_in_every_source_and_a_simulated_person_is_not_the_agent(server, tmp_path):
    cards = {"card": {"speakers": ["agent", "coder", "user"]}, "benchmark": {"private": {"user": "Be brief."}}}
    own = {"coder": server.model("big"), "user": server.model("person")}
    loaded = load(recipe(tmp_path, server, {}, SMALL, models={"speakers": own}, **cards))
    assert loaded.plan.keys.agent_models == {
        "sums/tiny": "openai/agent + openai/big",
        "small": "openai/mini + openai/big",
    }
    everyone = {"speakers": {"agent": server.model("big"), "coder": server.model("big")}}
    with pytest.raises(InputError, match=r"sources\[1\].agent: it would write no step"):
        load(recipe(tmp_path, server, {}, SMALL, models=everyone, **cards))


def test_two_sources_that_would_do_the_same_get_a_warning(server, tmp_path, caplog):
    load(recipe(tmp_path, server, {"tasks": ["t0"]}, {"name": "rest", "tasks": ["t1"]}, SMALL))
    assert not caplog.messages
    load(recipe(tmp_path, server, {}, {"name": "small"}))
    assert "sums/tiny and small have the same benchmark, system and models" in caplog.text


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([{"name": "big"}, SMALL], "as sums/tiny, and as big it would pay for .* again. Take its `name` out"),
        ([{}, SMALL | {"name": "little"}], r"sources\[1\].* Give it `name: small`"),
        ([{}, {"name": "small"}], "mix two datasets: .* agent in small was openai/mini, and is now openai/agent"),
        ([{"agent": "other"}, SMALL], "in sums/tiny was openai/agent, .* add a source with its own `agent` and `name`"),
    ],
)
@pytest.mark.parametrize("record", ["whole", "lost"])
def test_an_edit_that_would_pay_again_or_mix_models_is_refused(sources, message, record, folder, server):
    if record == "lost":
        shutil.rmtree(folder / "out" / "store" / "identity")
    with pytest.raises(InputError, match=message):
        load(recipe(folder, server, *sources)).identity()


def test_a_name_cannot_move_to_another_benchmark(folder, server):
    other = write_benchmark(folder / "other", [{"question": "Add 1 and 2.", "answer": 3}], name="other")
    with pytest.raises(InputError, match=r"small is the name of sums/tiny, and here .* other/tiny.* another `name`"):
        load(recipe(folder, server, {}, SMALL | {"benchmark": str(other)})).identity()
    # The same system may have another model on another benchmark, with no name.
    loaded = load(recipe(folder, server, {}, SMALL, {"benchmark": str(other), "agent": "third"}))
    assert loaded.identity().sources.keys() == {"sums/tiny", "small", "other/tiny"}


def test_reordering_the_sources_or_moving_the_model_into_one_costs_nothing(grown, folder, server):
    calls = len(server.requests)
    made = generate(recipe(folder, server, SMALL, {"agent": "agent"}, models={"agent": None}))
    assert (made.traces, len(server.requests)) == (grown[0].traces, calls)


def test_a_run_of_0_1_0_names_its_source_and_model_and_keeps_them(tmp_path):
    dataset = Dataset(unpack("unfinished", tmp_path) / "out")
    ((name, source),) = dataset.funnel().sources.items()
    assert (name, source.agent_model) == ("math/mathchat", "openai/agent")
    assert {dataset.attempt(each).seed.source for each in dataset.index.attempts} == {name}

    old = DatasetIdentity.find(dataset.store)
    same = old.sources["*/mathchat"].model_copy(update={"pair": name})
    other = same.model_copy(update={"speakers": {each: {"model": "other"} for each in same.speakers}})
    tasks = {each: {task.id: task for task in dataset.store.all("tasks", Task)} for each in (name, "big")}

    def add(sources):
        return old.model_copy(update={"sources": sources}).added_to(dataset, tasks).sources

    assert add({name: same, "big": other}) == {name: same, "big": other}
    for sources, message in (({name: other}, "mix two datasets"), ({"big": same}, "Take its `name` out")):
        with pytest.raises(InputError, match=message):
            add(sources)


def test_each_models_limits_bind_only_its_own_sources(server, tmp_path):
    slowest = {"name": "small", "agent": server.model("mini", concurrency=1, requests_per_minute=6)}
    loaded = load(recipe(tmp_path, server, {}, slowest, concurrency=4))
    each = CostSamples(*[np.array([2.0])] * 4)
    draws = {"sums/tiny": each, "small": each}
    assert _lanes(loaded.recipe) == 4
    assert _seconds_left(loaded, draws, {"sums/tiny": 100, "small": 0}) == [100 * 2 / 4]
    assert _seconds_left(loaded, draws, {"sums/tiny": 100, "small": 5}) == [60 * 5 * 2 / 6]


@slow
def test_sources_of_one_pair_share_no_run_even_with_one_model_and_a_task_lies_in_one_split(server, tmp_path):
    keys = {"evidence": None, "traces": 4, "attempts_per_seed": 1, "splits": {"train": 0.5, "test": 0.5}}
    made = generate(recipe(tmp_path, server, {}, {"name": "again"}, **keys))
    one, other = made.funnel.by_source.values()
    assert (one.traces, other.traces, one.dollars) == (2, 2, pytest.approx(other.dollars))
    assert len(table(made.dataset.out, "seeds")) == len(table(made.dataset.out, "attempts")) == 4
    assert len({(trace.task_id, split) for split, trace in made.dataset.traces()}) == 2
    assert made.problems() == []


@slow
def test_a_source_with_no_trace_may_change_its_model_and_its_failures_have_their_own_profile(grown, folder, server):
    made = generate(recipe(folder, server, {}, SMALL, {"name": "third", "agent": "weak", "traces": 1}, traces=2))
    assert (made.funnel.sources["third"].agent_model, made.funnel.sources["third"].seeds) == (
        "openai/weak",
        {"failed": 2},
    )
    ((name, _, path),) = write_profiles(made.dataset, model=None, source="third", to=None, limit=1)
    assert (name, path.name) == ("third", "third.yaml")

    calls = len(server.requests)
    made = generate(recipe(folder, server, {}, SMALL, {"name": "third", "agent": "better"}))
    assert (made.funnel.by_source["third"].traces, models_called(server, calls)) == (1, {"better"})
    assert "openai/weak" not in json.dumps([*table(folder / "out", "seeds").values()])
    assert all(trace in made.traces for trace in grown[0].traces)


@slow
def test_a_changed_limit_takes_each_source_on_from_its_own_attempts(grown, folder, server):
    calls, roomier = len(server.requests), SMALL | {"agent": server.model("mini", max_tokens=999)}
    made = generate(recipe(folder, server, {}, roomier, limits={"steps": 20}))
    assert (made.traces, len(server.requests)) == (grown[0].traces, calls)


@slow
def test_a_retest_runs_each_trace_with_its_own_model_or_not_at_all(folder, server):
    def retest(notes):
        return RetestRunner(Corpus(folder / "out"), folder / notes, 2, budget_usd=None, trust=True).run(2)

    calls = len(server.requests)
    assert retest("notes")[1] is None
    assert Counter(body["model"] for body in server.requests[calls:]) == {"agent": 1, "mini": 1}

    # With one attempt on its one task, the first source leaves room for the trace of the one that has gone.
    only = table(folder / "out", "attempts").values()
    task = next(row["task_id"] for row in only if row["source"] == "sums/tiny" and row["published"])
    made = generate(recipe(folder, server, {"tasks": [task]}, traces=2, attempts_per_seed=1))
    assert {row["source"] for row in table(folder / "out", "attempts").values() if row["published"]} == {
        "sums/tiny",
        "small",
    }
    assert made.problems() == []
    with pytest.raises(InputError, match=r"small has left the recipe.* Put that source and its model back"):
        retest("other")
