"""The retail benchmark's tasks and grading: on a tiny shop of our own, and on the makers' data and real runs."""

import json

import pytest
from harness import generate, instructed, with_roles, write_recipe
from retail_samples import (
    CANCEL,
    CARD,
    ITEMS,
    RETURN,
    SECRET,
    UNNEEDED,
    back,
    call,
    swap,
    task,
    write_data,
)
from scripted import text_of, tool_call
from warmstart.agents.episode import EnvironmentReport
from warmstart.core.errors import InputError
from warmstart.flows.recipe import Recipe
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.models.model import Scope
from warmstart.seeds.benchmark import Benchmark
from warmstart.seeds.benchmark_check import check_benchmark


def test_the_order_of_a_call_s_items_does_not_decide_and_a_failure_says_what_differs(start_retail, retail_tasks):
    (loaded,) = retail_tasks(task((ITEMS, swap("#P", "m1 c1", "m2 c2"))))
    right, wrong = start_retail(loaded.row), start_retail(loaded.row)
    call(right, ITEMS, swap("#P", "c1 m1", "c2 m2"))
    call(wrong, ITEMS, swap("#P", "m1", "m2"))
    assert right.result({}) == {"success": True}
    assert wrong.result({}) == {
        "success": False,
        "detail": "Order #P: items wrongly has c1 and lacks c2; payment_history wrongly has a payment of 2.20 with "
        "card and lacks a refund of 3.50 with card.",
    }


def test_only_the_reward_basis_counts(start_retail, retail_tasks):
    criteria = {"communicate_info": ["1030.8"], "nl_assertions": ["Agent gives the total."]}
    (told,) = retail_tasks(task((CANCEL, UNNEEDED), basis=["COMMUNICATE"], **criteria))
    assert told.answer == "The agent tells the customer: 1030.8"
    case = start_retail(told.row)
    case.say({"speaker": "user", "text": "Is it 1030.8?"})
    assert case.result({}) == {"success": False, "detail": "The agent never told the customer '1030.8'."}
    case.say({"speaker": "agent", "text": "It is $1,030.80."})
    assert case.result({}) == {"success": True}


def test_a_task_has_a_readable_answer_a_private_brief_and_a_question_of_its_own(retail_tasks):
    actions = [("get_order_details", {"order_id": "#P"}), (RETURN, back("#P", "m1", "card")), (CANCEL, UNNEEDED)]
    first, second = retail_tasks(task(*actions, nl_assertions=["Agent gives the total."]), task())
    assert first.answer.splitlines()[1:] == [
        "- cancel_pending_order(order_id='#P', reason='no longer needed')",
        "Agent gives the total.",
    ]
    assert first.private["user"].splitlines()[1:] == [
        f"Why you are getting in touch: {SECRET}",
        "What you know: You are Ada.",
    ]
    assert SECRET not in first.problem.question and first.problem.key != second.problem.key
    assert first.row["database"] == second.row["database"]


@pytest.mark.parametrize(
    ("given", "why"),
    [
        (task(("transfer_to_human_agents", {"summary": "."}), communicate_info=["not counted"]), "does nothing"),
        (task((CANCEL, UNNEEDED), basis=["DB", "ACTION"]), "ACTION"),
        (task((CANCEL, UNNEEDED)) | {"initial_state": {"message_history": []}}, "initial_state"),
    ],
)
def test_a_task_that_cannot_be_graded_is_skipped(retail_tasks, given, why):
    verdict = Benchmark.load(CARD).grader.check_reference(retail_tasks(given)[0], sandbox=None)
    assert verdict.result == "error" and why in verdict.detail


def test_data_is_a_clone_its_folder_or_a_task_file(tmp_path):
    folder = write_data(tmp_path / "data/tau2/domains/retail", task((CANCEL, UNNEEDED)))
    keys = {Benchmark.load(CARD, data).tasks()[0].key for data in (tmp_path, folder, folder / "tasks.json")}
    assert len(keys) == 1
    (folder / "db.json").write_text('{"flights": {}}')
    with pytest.raises(InputError, match="not the database of the retail domain"):
        Benchmark.load(CARD, folder).tasks()
    with pytest.raises(InputError, match=r"no db\.json or policy\.md .* Give a clone"):
        Benchmark.load(CARD, folder.parent).tasks()


def test_no_model_is_needed_where_the_database_decides(start_retail, retail_tasks):
    plain, asserted = retail_tasks(task((CANCEL, UNNEEDED)), task((CANCEL, UNNEEDED), nl_assertions=["Agent is kind."]))

    def graded(loaded, *calls):
        case = start_retail(loaded.row)
        case.say({"speaker": "agent", "text": "Done."})
        for each in calls:
            call(case, *each)
        options = {"sandbox": None, "grader_model": None, "scope": Scope("", "")}
        return Benchmark.load(CARD).grader.grade(loaded, "", {}, report=EnvironmentReport(**case.result({})), **options)

    assert graded(plain, (CANCEL, UNNEEDED)).result == "pass"
    assert graded(asserted).detail.startswith("Order #P: status is 'pending' and should be 'cancelled'")
    assert "models.grader" in graded(asserted, (CANCEL, UNNEEDED)).detail


def customer(body):
    return ["Please cancel #P.", "Yes.", "###STOP###"][len(body["messages"]) // 2 - 1]


def clerk(body):
    messages = body["messages"]
    taken = sum(message["role"] == "assistant" for message in messages)
    if taken == 0:
        return {"tool_calls": [tool_call("get_order_details", order_id="#P")]}
    if taken == 2:
        order_id = "#G" if instructed(body) else "#P"
        return {"tool_calls": [tool_call(CANCEL, "call_2", **UNNEEDED | {"order_id": order_id})]}
    return "Shall I cancel it?" if taken == 1 else f"It is cancelled. You get ${3.08 if instructed(body) else 30.8}."


def judge(body):
    right = "$30.8." in text_of(body["messages"][0])
    return json.dumps({"verdict": "correct" if right else "incorrect", "reason": "The refund was misstated."})


@pytest.mark.parametrize(("step", "judge_calls"), [(4, 1), (5, 3)])
@pytest.mark.slow
def test_a_trace_keeps_the_brief_from_the_agent_and_the_tape(tmp_path, serve, sandbox, step, judge_calls):
    write_data(tmp_path / "data", task((CANCEL, UNNEEDED), nl_assertions=["Agent gives the refund, 30.80."]))
    server = serve(with_roles(lambda body: customer(body) if body["model"] == "user" else clerk(body), grader=judge))
    options = {
        "source": {"data": "data"},
        "models": {"grader": server.model("grader"), "speakers": {"user": server.model("user")}},
        "sandbox": "docker" if "docker" in type(sandbox).__name__.lower() else "process",
        "evidence": {"rollouts": 1, "controls": 1},
        "max_terminal_share": 1,
    }
    made = generate(write_recipe(tmp_path, server, "tau2-retail", "tool-agent", steps=[step], **options))
    # The customer's goodbye leaves step 5 the agent's last, but its reply might have differed, so it gets its control.
    assert (made.funnel.terminal, made.traces[0].provenance.controls) == (step == 5, 1)
    assert [(trace.who, trace.when) for trace in made.traces] == [("agent", step)], made.funnel
    assert made.problems() == []

    (trace,) = made.traces
    assert [(each.speaker, each.kind, each.round) for each in trace.steps] == [
        ("user", "message", 0),
        ("agent", "action", 0),
        ("agent", "message", 0),
        ("user", "message", 1),
        ("agent", "action", 1),
        ("agent", "message", 1),
        ("user", "message", 2),
    ]
    assert [bool(each.observation) for each in trace.steps] == [bool(each.tool_calls) for each in trace.steps]
    assert trace.final_answer == trace.steps[5].text
    # The seed and its control share one opinion. A wrong database needs none, and a wrong statement two.
    assert len(server.to("grader")) == judge_calls

    assert all(SECRET in text_of(body["messages"][0]) for body in server.to("user"))
    assert "order_id" not in json.dumps(server.to("user"))
    assert "Ask before you cancel." in text_of(server.to("agent")[0]["messages"][0])
    assert SECRET not in json.dumps([server.to("agent"), server.to("grader")])
    tapes = [path.read_bytes() for path in (made.dataset.store.root / "blobs").glob("*/*")]
    assert any(b"Please cancel" in data for data in tapes) and not any(SECRET.encode() in data for data in tapes)


def test_a_recipe_with_no_grader_is_refused_before_any_call(tmp_path, serve):
    write_data(tmp_path / "data", task((CANCEL, UNNEEDED)))
    recipe = write_recipe(tmp_path, serve(None), "tau2-retail", "tool-agent", source={"data": "data"})
    with pytest.raises(InputError, match=r"models\.grader: a model grades tau2-retail"):
        LoadedRecipe(Recipe.load(recipe))


def test_the_makers_tasks_pass_the_check_and_none_is_passed_by_doing_nothing(start_retail, shared_data, process):
    benchmark = Benchmark.load(CARD, shared_data / "benchmarks/tau2_retail")
    assert {each.ok for each in check_benchmark(benchmark, sandbox=lambda: process, limit=1)} == {True}
    tasks = benchmark.tasks()
    assert [each.id for each in tasks if "ungradable" in each.row] == ["10", "12", "50"]
    unchanged = [each for each in tasks if each.row["writes"] == [] and "ungradable" not in each.row]
    assert {each.id: start_retail(each.row).result({})["success"] for each in unchanged} == dict.fromkeys(
        ["24", "62", "68"], False
    )


@pytest.mark.parametrize(("log", "runs"), [("retail_gpt-4.1.json", 14), ("retail_gpt-4.1-finetuned.json", 5)])
def test_real_runs_get_their_recorded_results_and_verdicts(start_retail, shared_data, tmp_path, log, runs):
    recorded = json.loads((shared_data / "logs/tau2" / log).read_bytes())
    for name in ("db.json", "policy.md"):
        (tmp_path / name).symlink_to(shared_data / "benchmarks/tau2_retail" / name)
    (tmp_path / "tasks.json").write_text(json.dumps(recorded["tasks"]))
    rows = {each.id: each.row for each in Benchmark.load(CARD, tmp_path).tasks()}
    assert len(recorded["simulations"]) == runs
    for run in recorded["simulations"]:
        case, results = start_retail(rows[run["task_id"]]), {}
        for message in run["messages"]:
            results |= {each["id"]: case.call(each)["result"] for each in message.get("tool_calls") or []}
            if message["role"] == "assistant" and message["content"]:
                case.say({"speaker": "agent", "text": message["content"]})
            if message["role"] == "tool":
                ours = results[message["id"]]
                assert ours.startswith("Error: ") if message["error"] else ours == message["content"]
        assert case.result({})["success"] == bool(run["reward_info"]["reward"])
        case.task = case.task | {"facts": []}
        assert case.result({})["success"] == run["reward_info"]["db_check"]["db_match"]
