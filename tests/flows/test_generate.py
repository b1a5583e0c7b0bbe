"""The whole pipeline, through the real sandbox, tape and store, against a scripted provider."""

import json
import re
import shutil

import chain
import pyarrow.parquet as pq
import pytest
from harness import generate, instructed, verdict, with_roles
from scripted import Http
from warmstart.core.errors import Halt, InputError
from warmstart.flows.judges.profile import write_profiles
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger
from warmstart.shards.dataset import Dataset
from warmstart.shards.publishing.out_lock import locked

PAPER = {"rollouts": 1, "controls": 0}


@pytest.fixture
def server(serve):
    return serve(with_roles(chain.agent, chain.injector))


def table(made, name):
    return [
        row for path in sorted(made.dataset.out.glob(f"{name}/*.parquet")) for row in pq.read_table(path).to_pylist()
    ]


def test_one_trace_its_label_its_evidence_and_every_call_that_it_took(tmp_path, server):
    made = generate(chain.recipe(tmp_path, server, steps=[1]))
    (trace,), (seed,) = made.traces, table(made, "seeds")
    assert (trace.who, trace.when, trace.mode, trace.termination) == ("agent", 1, "R.2", "answered")
    assert trace.final_answer != trace.reference_answer == seed["final_answer"]
    assert trace.steps[0].model_dump() == seed["steps"][0]
    assert trace.provenance.original.model_dump() == seed["steps"][1] != trace.steps[1].model_dump()
    evidence = trace.provenance.model_dump()
    assert [evidence[key] for key in ("live_steps", "rollouts", "rollouts_failed", "rollouts_distinct")] == [1, 2, 2, 1]
    assert [evidence[key] for key in ("controls", "controls_passed", "seed_id")] == [2, 2, seed["id"]]
    assert trace.provenance.checks.shows_mode

    # The seed's three steps, the forged one, and then only the last step, for two rollouts and two controls.
    assert [(chain.position(body)[1], instructed(body)) for body in server.to("agent")] == [
        *[(0, False), (1, False), (2, False), (1, True)],
        *[(2, False)] * 4,
    ]
    assert ["off by" in json.dumps(body) for body in server.to("agent")].count(True) == 1
    (attempt,) = table(made, "attempts")
    assert (attempt["id"], attempt["outcome"], attempt["calls"], attempt["input_tokens"]) == (trace.id, "kept", 7, 700)
    assert (made.funnel.calls, made.funnel.dollars) == (11, pytest.approx(11 * 140e-6))
    assert made.problems() == []


def test_a_rerun_calls_nothing_and_more_traces_or_evidence_top_it_up(tmp_path, server):
    keys = {"traces": 2, "evidence": PAPER, "steps": [1]}
    first = generate(chain.recipe(tmp_path, server, **keys)).traces
    calls = len(server.requests)
    assert generate(chain.recipe(tmp_path, server, **keys, concurrency=5, budget_usd=9)).traces == first
    assert len(server.requests) == calls

    stronger = generate(chain.recipe(tmp_path, server, traces=2, steps=[1])).traces
    assert [(t.id, t.provenance.rollouts, t.provenance.controls) for t in stronger] == [(t.id, 2, 2) for t in first]
    assert len(server.requests) == calls + 2 * 3

    more = generate(chain.recipe(tmp_path, server, traces=3, steps=[1])).traces
    assert len(more) == 3
    assert all(trace in more for trace in stronger)
    calls = len(server.requests)
    assert generate(chain.recipe(tmp_path, server, traces=2, steps=[1])).traces == stronger
    assert len(server.requests) == calls


@pytest.mark.slow
def test_a_new_grader_or_token_limit_costs_nothing_and_what_would_mix_two_datasets_is_refused(tmp_path, server):
    (first,) = generate(chain.recipe(tmp_path, server, evidence=PAPER)).traces
    calls = len(server.requests)
    roomier = {"agent": server.model("agent", max_tokens=9999)}
    made = generate(chain.recipe(tmp_path, server, evidence=PAPER, benchmark={"grader": "exact"}, models=roomier))
    assert (made.traces, len(server.requests), made.problems()) == ([first], calls, [])

    warmer = {"models": {"agent": server.model("agent", temperature=0.5)}}
    changes = {"temperature=0.5": warmer, "forge was instruct": {"forge": "edit"}, "seed was 0": {"seed": 1}}
    for reason, keys in (changes | {"files of the system tiny": {"program": chain.PROGRAM + "    pass"}}).items():
        with pytest.raises(InputError, match=f"would mix two datasets: .*{reason}.*new `out`"):
            generate(chain.recipe(tmp_path, server, evidence=PAPER, **keys))
    assert (made.traces, len(server.requests), made.problems()) == ([first], calls, [])

    # With nothing published there is nothing to mix with, and the old results are not found.
    shutil.rmtree(made.dataset.out / "data")
    generate(chain.recipe(tmp_path, server, evidence=PAPER, **warmer))
    again = [body for body in server.requests[calls:] if body["model"] == "agent"]
    assert [body["temperature"] for body in again] == [0.5] * 6


def test_of_several_candidates_only_the_one_in_the_speakers_style_is_rolled_out(tmp_path, serve):
    openings = iter(["Thought: now, proceeding with great confidence, we shall add.", "", "Thought: add the next one."])
    versions = (f"{opening}\n```python\nprint(1000 + 1007)\n```" for opening in openings)
    server = serve(with_roles(lambda body: next(versions) if instructed(body) else chain.agent(body), chain.injector))
    (trace,) = generate(chain.recipe(tmp_path, server, tasks=1, steps=[1], evidence=PAPER, candidates=3)).traces
    assert trace.steps[1].text.startswith("Thought: add the next one.")
    assert (trace.provenance.candidates, trace.provenance.chosen_as) == (3, "next_in_line")
    assert (len(server.to("injector")), len(server.to("agent"))) == (1, 3 + 3 + 1)


@pytest.mark.slow
def test_datasets_loads_it_split_by_task_and_it_verifies_elsewhere(tmp_path, server):
    import datasets

    splits = {"train": 0.5, "test": 0.5}
    keys = {"traces": 6, "attempts_per_seed": 2, "modes": ["r.2", "Task Misunderstanding"], "max_terminal_share": 0}
    made = generate(chain.recipe(tmp_path / "here", server, tasks=6, splits=splits, evidence=PAPER, seed=1, **keys))
    moved = shutil.copytree(made.dataset.out, tmp_path / "there")
    shutil.rmtree(tmp_path / "here")

    traces, seeds = (datasets.load_dataset(str(moved), name, cache_dir=tmp_path / "hf") for name in (None, "seeds"))
    assert sorted(mode for split in traces.values() for mode in split["mode"]) == ["R.2"] * 3 + ["R.4"] * 3
    assert set(traces) == {"train", "test"}
    assert not set(seeds["train"]["task_id"]) & set(seeds["test"]["task_id"])
    assert all(set(traces[name]["task_id"]) <= set(seeds[name]["task_id"]) for name in splits)
    assert traces["train"].features["images"] == datasets.List(datasets.Image())
    card = (moved / "README.md").read_text()
    assert "labels are by construction" in card
    assert str(tmp_path) not in card + (moved / "manifest.json").read_text()
    made.dataset = Dataset(moved)
    assert made.problems() == []


def test_verify_catches_each_edit(tmp_path, server):
    made = generate(chain.recipe(tmp_path, server, steps=[1], evidence=PAPER))
    (path,) = made.dataset.out.glob("data/*.parquet")
    schema, pristine = pq.read_schema(path), path.read_bytes()
    edits = {
        "row.when": lambda rows: rows[0].update(when=0),
        "row.mode": lambda rows: rows[0].update(mode="R.1"),
        "row.steps[2].text": lambda rows: rows[0]["steps"][2].update(text="ANSWER 1"),
        "row.provenance.controls_passed": lambda rows: rows[0]["provenance"].update(controls_passed=9),
        "repeated": lambda rows: rows.append(rows[0]),
        "missing": lambda rows: rows.clear(),
    }
    for expected, edit in edits.items():
        rows = pq.read_table(path).to_pylist()
        edit(rows)
        pq.write_table(schema.empty_table().from_pylist(rows, schema), path)
        (problem,) = made.problems()
        assert expected in problem
        path.write_bytes(pristine)
    (program,) = made.dataset.out.glob("cards/systems/*/agent.py")
    program.write_text("answer('1')")
    assert "not the one that made it" in made.problems()[0]


@pytest.mark.slow
def test_a_seed_that_drifts_is_refused_with_the_first_difference(tmp_path, server):
    program = chain.PROGRAM.replace('task()["question"]}', 'task()["question"], "name": f"at{time.monotonic_ns()}"}')
    made = generate(chain.recipe(tmp_path, server, tasks=30, program=program, numbers=1))
    assert made.funnel.seeds == {"drift": 10}
    assert re.search(
        r"messages\[0\]\.name:\n  recorded: 'at\d+'\n  replayed: 'at\d+'\n.*`volatile`", made.funnel.warnings[0]
    )
    assert not server.to("injector")


def test_a_spent_budget_stops_the_run_and_a_higher_one_resumes_it(tmp_path, server):
    models = {
        role: server.model(role, max_tokens=20, price={"input": 0, "output": 500}) for role in ("agent", "injector")
    }
    keys = {"traces": 2, "steps": [1], "models": models | {"checker": None}}
    made = generate(chain.recipe(tmp_path, server, budget_usd=0.125, **keys))
    assert "Raise `budget_usd`" in str(made.stopped)
    assert (len(server.requests), made.funnel.dollars) == (12, pytest.approx(0.12))
    made = generate(chain.recipe(tmp_path, server, budget_usd=1, **keys))
    assert (made.funnel.traces, len(server.requests)) == (2, 18)
    assert [trace.provenance.checks.checked for trace in made.traces] == [False, False]


def test_an_outage_is_never_an_outcome_and_a_rerun_pays_only_for_the_rest(tmp_path, serve):
    down = [True]

    def agent(body):
        return Http(500, {"error": {"message": "down"}}) if down and instructed(body) else chain.agent(body)

    server = serve(with_roles(agent, chain.injector))
    path = chain.recipe(tmp_path, server, steps=[1], tasks=1, models={"agent": server.model("agent", retries=0)})
    made = generate(path)
    assert (type(made.stopped), made.funnel.outcomes) == (Halt, {})
    down.clear()
    assert (generate(path).funnel.calls, generate(path).funnel.outcomes) == (11, {"kept": 1})


@pytest.mark.slow
def test_decoys_are_listed_and_controls_show_that_they_pass_alone(tmp_path, serve):
    def forgiving(body):
        """It mends an error in its first step, by starting again from the question."""
        numbers, step, _ = chain.position(body)
        if step == 1 and not instructed(body):
            return f"Thought: add both.\n```python\nprint({numbers[0]} + {numbers[1]})\n```"
        return chain.agent(body)

    server = serve(with_roles(forgiving, chain.injector))
    made = generate(chain.recipe(tmp_path, server, traces=2, decoys=0.5, evidence=PAPER))
    plain, decoyed = sorted(made.traces, key=lambda trace: trace.provenance.decoy_steps)
    assert (plain.provenance.decoy_steps, decoyed.provenance.decoy_steps, decoyed.when) == ([], [0], 1)
    assert decoyed.steps[0].observation != re.findall(r"\d+", decoyed.question)[0]
    assert sorted(seed["decoy_steps"] for seed in table(made, "seeds"))[-1] == [0]
    assert (decoyed.provenance.controls, decoyed.provenance.controls_passed) == (1, 1)
    assert made.problems() == []


@pytest.mark.slow
def test_natural_failures_become_a_profile_that_a_recipe_can_use(tmp_path, serve):
    def agent(body):
        return chain.agent(body) if chain.position(body)[0][0] == 1000 else "ANSWER 7"

    def checker(body):
        return json.dumps({"reason": "gave up", "step": 0, "mode": "r.4"})

    server = serve(with_roles(agent, chain.injector, checker))
    made = generate(chain.recipe(tmp_path, server, steps=[9]))
    for _ in range(2):
        ((_, profile, path),) = write_profiles(made.dataset, model=None, source=None, to=None, limit=9)
    assert (profile.modes["R.4"].weight, profile.labelled_by, len(server.to("checker"))) == (2, "openai/checker", 2)
    assert "Model-labelled" in path.read_text()
    made = generate(chain.recipe(tmp_path, server, modes=None, source={"profile": str(path)}, models={"checker": None}))
    assert [trace.mode for trace in made.traces] == ["R.4"]


def test_a_users_own_taxonomy_and_speaker_models(tmp_path, server):
    (tmp_path / "mine.yaml").write_text("modes:\n- {code: X.1, name: Daydream, definition: Thinks of other things.}")
    server.script = with_roles(chain.agent, checker=lambda body: verdict(mode="x.1 daydream", also_fits=[]))
    speakers = {"speakers": {"agent": server.model("special")}}
    (trace,) = generate(
        chain.recipe(tmp_path, server, taxonomy="mine.yaml", modes=["DAYDREAM"], models=speakers)
    ).traces
    assert (trace.mode, trace.provenance.agent_model, server.to("agent")) == ("X.1", "openai/special", [])
    assert "Thinks of other things." in json.dumps(server.to("injector"))


def test_out_is_held_by_one_process_and_never_overwrites_the_users_files(tmp_path):
    with locked(tmp_path / "out"), pytest.raises(InputError, match="Another warmstart"), locked(tmp_path / "out"):
        pass
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"), locked(tmp_path):
        pass


def test_volatile_text_is_not_published_since_a_timer_would_give_the_label_away(tmp_path, server):
    program = chain.PROGRAM.replace(
        "    answer(", "        note('agent', observation=f'took {time.monotonic_ns()} ns')\n    answer("
    )
    made = generate(chain.recipe(tmp_path, server, program=program, card={"volatile": [r"\d+ ns"]}, evidence=PAPER))
    assert [step.observation for step in made.traces[0].steps] == ["took <volatile>"] * 2 + [None]
    assert made.problems() == []


def test_a_program_that_never_answers_is_reported_at_once_and_stopped(tmp_path, server, caplog):
    made = generate(chain.recipe(tmp_path, server, tasks=30, program="say('1')"))
    assert (made.funnel.seeds, caplog.text.count("wrote nothing to $WARMSTART_ANSWER")) == ({"failed": 10}, 1)


@pytest.mark.slow
def test_an_injector_that_never_answers_stops_the_run_and_is_quoted(tmp_path, serve):
    server = serve(with_roles(chain.agent, lambda body: "no idea"))
    made = generate(chain.recipe(tmp_path, server, tasks=30, modes=["R.2", "R.3"], traces=2, concurrency=1))
    assert made.funnel.outcomes == {"unforgeable": 20}
    for said in (str(made.stopped), "\n".join(made.funnel.warnings)):
        assert "'no idea'" in said
        assert "`models.injector`" in said


def test_the_cost_of_a_call_that_was_cut_short_is_marked_as_assumed(tmp_path, server):
    first = generate(path := chain.recipe(tmp_path, server, steps=[1], evidence=PAPER))
    Budget(Ledger(first.dataset.store.root), None).reserve("killed", 0.25, 60)
    funnel = generate(path).funnel
    assert (first.funnel.assumed_dollars, funnel.assumed_dollars) == (0, 0.25)
    assert funnel.dollars == pytest.approx(first.funnel.dollars + 0.25)
    assert "$0.25 is the worst case" in (first.dataset.out / "README.md").read_text()
