"""Each tool's log reads as its own tool counts it, and only a known failure is one."""

import json
import sys
from collections import Counter

import pytest
import warmstart
from export_samples import JPEG, PNG, step, trace, write
from log_samples import mini, outline, save, tau2, verdicts
from warmstart.core.step import SpeakerPrompt, ToolDefinition
from warmstart.shards.corpus import graded_runs

SAMPLES = {
    "atif/hermes.json": {"hermes": 31},
    "atif/hermes_nemoflow.json": {"hermes-nemoflow": 31},
    "mini-swe-agent/django__django-10999.traj.json": {"agent": 18},
    "mini-swe-agent/django__django-13660.traj.json": {"agent": 46},
    "mini-swe-agent/django__django-14752.traj.json": {"agent": 31},
    "otel/openai_agents_genai_live_spans.json": {"coordinator": 3, "research_specialist": 2, "math_specialist": 3},
    "otel/openai_agents_openinference_live_spans.json": {"coordinator": 2, "math_specialist": 3},
    "otel/tempo_export_with_batches.json": {"helm_agent": 2},
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_real_log_has_a_step_for_each_reply_and_no_verdict(shared_data, name):
    [found] = warmstart.load(shared_data / "logs" / name).runs()
    run = found.run
    assert (type(run), found.verdict, Counter(each.speaker for each in run.steps)) == (
        warmstart.Run,
        "unknown",
        SAMPLES[name],
    )
    assert run.question and all(each.observation for each in run.steps[:-1] if each.tool_calls)


def test_two_writers_of_one_run_read_alike(shared_data):
    one, other = warmstart.load(shared_data / "logs" / "atif")
    assert one.question.strip() == other.question.strip()
    assert [each.tool_calls for each in one.steps] == [each.tool_calls for each in other.steps]
    assert not [each for each in other.steps if other.question in (each.observation or "")]


@pytest.mark.parametrize(("name", "failed"), [("gpt-4.1", {"36", "62", "86"}), ("gpt-4.1-finetuned", {"18", "64"})])
def test_real_tau2_results(shared_data, name, failed):
    path = shared_data / "logs" / "tau2" / f"retail_{name}.json"
    said = [
        [m for m in each["messages"] if m["role"] != "tool"] for each in json.loads(path.read_bytes())["simulations"]
    ]
    assert [len(run.steps) for run in warmstart.load(path)] == [*map(len, said)]
    assert {task for task, verdict in verdicts(path).items() if verdict != "passed"} == failed


@pytest.mark.slow
def test_real_inspect_logs_with_either_compression(shared_data, tmp_path):
    logs = pytest.importorskip("inspect_ai.log")
    folder = shared_data / "logs" / "inspect"
    found = Counter((len(each.run.steps), each.verdict) for each in graded_runs(folder))
    assert found == {(5, "passed"): 1, (1, "passed"): 83, (1, "failed"): 17}
    logs.write_eval_log(logs.read_eval_log(folder / "browser.json"), tmp_path / "new.eval")
    assert list(warmstart.load(tmp_path)) == list(warmstart.load(folder / "browser.json"))


@pytest.mark.slow
def test_inspect_examples_are_no_steps_and_only_a_plain_score_is_a_verdict(tmp_path):
    logs, model = pytest.importorskip("inspect_ai.log"), pytest.importorskip("inspect_ai.model")
    from inspect_ai.scorer import Score

    messages = [
        model.ChatMessageUser(content="1+1?", source="input"),
        model.ChatMessageAssistant(content="2", source="input"),
        model.ChatMessageUser(content="2+2?", source="input"),
        model.ChatMessageAssistant(content="5", source="generate"),
    ]
    cases = {
        "passed": [{"a": "C"}, {"a": 1}, {"a": True, "b": "C"}],
        "failed": [{"a": "I"}, {"a": 0.0}, {"a": {"x": 0, "y": "N"}}],
        "unknown": [
            {},
            {"a": "P"},
            {"a": 0.5},
            {"a": "C", "b": "I"},
            {"stars": 1},
            {"stars": 5},
            {"a": "I", "error": 0},
        ],
    }
    error = logs.EvalError(message="429", traceback="", traceback_ansi="")
    samples = [
        logs.EvalSample(
            id=f"{verdict}-{n}",
            epoch=1,
            input="2+2?",
            target="4",
            messages=messages,
            scores={name: Score(value=value) for name, value in scores.items() if name != "error"},
            error=error if "error" in scores else None,
        )
        for verdict, own in cases.items()
        for n, scores in enumerate(own)
    ]
    spec = logs.EvalSpec(
        created="2026-01-01T00:00:00Z", task="t", dataset=logs.EvalDataset(), model="m", config=logs.EvalConfig()
    )
    logs.write_eval_log(logs.EvalLog(eval=spec, samples=samples), tmp_path / "log.json")
    assert verdicts(tmp_path) == {each.id: each.id.partition("-")[0] for each in samples}
    run = next(iter(warmstart.load(tmp_path)))
    assert (run.question, outline(run)) == ("user: 1+1?\n\nassistant: 2\n\nuser: 2+2?", [("agent", "5", [], None)])
    (tmp_path / "log.eval").write_bytes(b"PK")
    with pytest.raises(warmstart.InputError, match=r"log\.eval cannot be read: inspect_ai says"):
        verdicts(tmp_path, strict=True)


@pytest.mark.slow
def test_inspect_gives_no_verdict_for_a_scorers_fault_and_keeps_a_providers_own_tool(tmp_path):
    logs, model = pytest.importorskip("inspect_ai.log"), pytest.importorskip("inspect_ai.model")
    from inspect_ai.scorer import Score

    used = model.ContentToolUse(tool_type="web_search", id="s", name="search", arguments="{}", result="2 hits")
    messages = [model.ChatMessageUser(content="2+2?"), model.ChatMessageAssistant(content=[used])]
    common = {"epoch": 1, "input": "2+2?", "target": "4", "messages": messages}
    wanted = {"refusal": "failed", "timeout": "unknown", "grader_failed": "unknown", "zeroed": "unknown"}
    samples = [logs.EvalSample(id=why, scores={"a": Score(value="I", reason=why)}, **common) for why in wanted]
    struck = logs.ProvenanceData(author="ann")
    samples.append(logs.EvalSample(id="struck", scores={"a": Score(value="I")}, invalidation=struck, **common))
    spec = logs.EvalSpec(
        created="2026-01-01T00:00:00Z", task="t", dataset=logs.EvalDataset(), model="m", config=logs.EvalConfig()
    )
    logs.write_eval_log(logs.EvalLog(eval=spec, samples=samples), tmp_path / "log.json")
    assert verdicts(tmp_path) == wanted | {"struck": "unknown"}
    run = next(iter(warmstart.load(tmp_path)))
    assert (run.question, outline(run)) == ("2+2?", [("agent", "", ["search"], "2 hits")])


def test_without_inspect_its_logs_name_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    save(tmp_path / "log.json", {"version": 2, "eval": {"task": "t"}})
    with pytest.raises(warmstart.InputError, match=r"pip install 'warmstart\[inspect\]'"):
        next(iter(warmstart.load(tmp_path)))


def test_our_atif_export_reads_back_whole(tmp_path):
    steps = [
        step("user", 0, kind="message", tool=None, observed=False),
        step("solver", 1, arguments='{"q": ', images=[PNG]).model_copy(update={"frame_times": [1.5]}),
        step("solver", 2, kind="plan", round=1, observed=False, images=[JPEG]),
    ]
    prompts = [
        SpeakerPrompt(
            speaker="solver",
            from_step=1,
            system="Add.",
            tools=[ToolDefinition(name="f", description=None, parameters="{}")],
        )
    ]
    made = [trace(steps, prompts=prompts, images=[PNG], modality="video", shareable=False), trace(id="t2", when=0)]
    write(made, "atif", tmp_path, split="test")
    assert list(warmstart.load(tmp_path)) == [each.model_copy(update={"provenance": None}) for each in made]
    assert {(each.verdict, each.injected, each.split) for each in graded_runs(tmp_path)} == {("failed", True, "test")}
    document = json.loads((path := tmp_path / "test" / "2.json").read_bytes())
    document["extra"]["label"]["step_id"] = 9
    with pytest.raises(warmstart.InputError, match="`step_id`, 9, is not that of step 0"):
        next(iter(warmstart.load(save(path, document))))


def atif(name, *steps, **root):
    numbered = [
        {"step_id": n, "source": source, "message": text, **more} for n, (source, text, more) in enumerate(steps, 1)
    ]
    return {"schema_version": "ATIF-v1.8", "agent": {"name": name, "version": "1"}, "steps": numbered, **root}


@pytest.mark.parametrize(
    ("reward", "error", "verdict"),
    [(1, None, "passed"), (0, None, "failed"), (0, "AgentTimeoutError", "failed"), (0, "RateLimitError", "unknown")],
)
def test_a_harbor_trial_is_one_run_with_its_subagents_its_continuation_and_its_reward(tmp_path, reward, error, verdict):
    called = {"observation": {"results": [{"content": "4", "subagent_trajectory_ref": [{"trajectory_id": "s"}]}]}}
    helper = atif("helper", ("user", "Add.", {}), ("agent", "4", {}), trajectory_id="s")
    image = [{"type": "image", "source": {"path": "../result.json"}}]
    more = {"subagent_trajectories": [helper], "continued_trajectory_ref": "trajectory.cont-1.json"}
    folder = tmp_path / "trial" / "agent"
    save(folder / "trajectory.json", atif("lead", ("user", image, {}), ("agent", "Help.", called), **more))
    save(
        folder / "trajectory.cont-1.json",
        atif("lead", ("agent", "Help.", {"is_copied_context": True}), ("agent", "5", {})),
    )
    save(folder / "mini-swe-agent.trajectory.json", mini("a"))
    result = {"task_name": "sums", "verifier_result": {"rewards": {"reward": reward}}}
    save(folder.with_name("result.json"), result | {"exception_info": error and {"exception_type": error}})
    [run] = warmstart.load(tmp_path)
    assert outline(run) == [("lead", "Help.", [], "4"), ("helper", "4", [], None), ("lead", "5", [], None)]
    assert (run.images, verdicts(tmp_path)) == ([], {"sums": verdict})


def test_each_step_of_a_harbor_trial_has_its_own_verdict_and_a_simulated_user_is_no_run(tmp_path):
    ends = {"a": (1, None), "b": (0, None), "c": (0, {"exception_type": "RateLimitError"})}
    for name, (reward, _) in ends.items():
        folder = tmp_path / "steps" / name
        for side in ("agent", "user-agent"):
            save(folder / side / "trajectory.json", atif(side, ("user", name, {}), ("agent", side, {})))
        save(folder / "verifier" / "reward.txt", reward)
    results = [
        {"step_name": name, "verifier_result": {"rewards": {"reward": reward}}, "exception_info": error}
        for name, (reward, error) in ends.items()
    ]
    whole = {"task_name": "sums", "verifier_result": {"rewards": {"reward": 0.33}}}
    save(tmp_path / "result.json", whole | {"step_results": results})
    found = [(each.run.task_id, each.verdict) for each in graded_runs(tmp_path)]
    assert found == [("sums", "passed"), ("sums", "failed"), ("sums", "unknown")]


def test_mini_names_the_benchmark_of_its_batch(tmp_path):
    other = mini("b")
    other["info"]["config"] = {"agent_type": "minisweagent.run.benchmarks.programbench.ProgramBenchAgent"}
    save(tmp_path / "a.traj.json", mini("a"))
    save(tmp_path / "b.traj.json", other)
    assert [run.benchmark for run in warmstart.load(tmp_path)] == ["swe-bench", "programbench"]


def test_a_full_window_in_tau2_may_be_the_customers(tmp_path):
    assert verdicts(save(tmp_path / "a.json", tau2((0, "context_window_exceeded")))) == {"0": "unknown"}


def test_mini_keeps_a_malformed_reply_and_reads_the_responses_api(tmp_path):
    call = {"type": "function_call", "call_id": "c", "name": "bash", "arguments": '{"command":"ls"}'}
    words = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "I look \ud83d"}]}
    lost = {"choices": [{"message": {"role": "assistant", "content": "No call."}}]}
    log = mini("a")
    log["messages"][2:] = [
        {"role": "user", "content": "Call a tool.", "extra": {"interrupt_type": "FormatError", "response": lost}},
        {"role": "user", "content": "One block.", "extra": {"interrupt_type": "FormatError", "model_response": "Two."}},
        {"object": "response", "output": [{"type": "reasoning", "summary": []}, words, call]},
        {"type": "function_call_output", "call_id": "c", "output": "a.py"},
    ]
    [run] = warmstart.load(save(tmp_path / "a.traj.json", log))
    assert outline(run) == [
        ("agent", "No call.", [], "Call a tool."),
        ("agent", "Two.", [], "One block."),
        ("agent", "I look \ufffd", ["bash"], "a.py"),
    ]
    assert (run.steps[2].tool_calls[0].arguments, run.prompts[0].system) == ('{"command": "ls"}', "You have a shell.")


def test_swe_benchs_report_gives_verdicts_but_none_for_a_fault_of_the_set_up(tmp_path):
    for name in "abcdef":
        save(
            tmp_path / name / f"{name}.traj.json",
            mini(name, {"c": "LimitsExceeded", "d": "APIError"}.get(name, "Submitted")),
        )
    save(tmp_path / "preds.json", {"a": {"model_patch": "diff"}})
    assert set(verdicts(tmp_path).values()) == {"unknown"}
    lists = {"resolved_ids": ["a"], "unresolved_ids": ["b"], "empty_patch_ids": ["c", "d"], "error_ids": ["e"]}
    save(tmp_path / "model.run.json", lists)
    save(tmp_path / "f" / "report.json", {"f": {"resolved": False}})
    assert [*verdicts(tmp_path).values()] == ["passed", "failed", "failed", "unknown", "unknown", "failed"]
    assert verdicts(tmp_path / "b" / "b.traj.json") == {"b": "failed"}
    save(tmp_path / "other.run.json", {"resolved_ids": ["b"]})
    save(tmp_path / "again" / "c.traj.json", mini("c", text="Another model."))
    assert [each.verdict for each in graded_runs(tmp_path) if each.run.task_id in "bc"] == ["unknown"] * 3


def test_tau2_verdicts_in_one_file_or_apart(tmp_path):
    results = tau2(
        (1, "user_stop"), (0, "max_steps"), (None, "user_stop"), (0, "infrastructure_error"), (0, "user_error")
    )
    whole = save(tmp_path / "whole.json", results)
    assert [*verdicts(whole).values()] == ["passed", "failed", "unknown", "unknown", "unknown"]
    run = next(iter(warmstart.load(whole)))
    assert (run.question, run.reference_answer, [each.speaker for each in run.prompts]) == (
        "Cancel it.",
        'cancel({"n": 1})',
        ["agent"],
    )
    for each in results.pop("simulations"):
        save(tmp_path / "voice" / "simulations" / f"{each['id']}.json", each)
    assert list(warmstart.load(save(tmp_path / "voice" / "results.json", results).parent)) == list(
        warmstart.load(whole)
    )
    assert len(warmstart.load(tmp_path)) == 5


def test_the_ticks_of_a_voice_run_become_turns(tmp_path):
    results = tau2((0, "user_stop"))
    ticks = [{"user_chunk": {"content": text}} for text in ("Can", "cel it.")]
    ticks += [{"agent_tool_calls": [{"name": "cancel", "arguments": {}}], "agent_tool_results": [{"content": "ok"}]}]
    results["simulations"][0] |= {"messages": None, "ticks": [*ticks, {"user_chunk": {"content": "Bye."}}]}
    [run] = warmstart.load(save(tmp_path / "results.json", results))
    assert outline(run) == [
        ("user", "Cancel it.", [], None),
        ("agent", "", ["cancel"], "ok"),
        ("user", "Bye.", [], None),
    ]


def test_a_users_verdicts_come_first_and_a_wrong_one_is_named(tmp_path):
    save(tmp_path / "x" / "a.traj.json", mini("a"))
    save(tmp_path / "results.json", tau2((0, "user_stop"), (0, "user_stop")))
    run = next(iter(warmstart.load(tmp_path)))
    save(tmp_path / "verdicts.json", {"x/a.traj.json": False, run.id: "passed", "1": "unknown"})
    assert verdicts(tmp_path) == {"0": "passed", "1": "unknown", "a": "failed"}
    save(tmp_path / "verdicts.json", {"a": "False"})
    with pytest.raises(warmstart.InputError, match="gives 'a' the verdict \"False\""):
        verdicts(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"trajectory_format": "mini-swe-agent-1", "messages": [', "cannot be read: it is not whole JSON"),
        ('{"schema_version": "ATIF-v1.8", "agent": {}}', "cannot be read: it lacks 'steps'"),
        (
            '[{"trace_id": "t", "span_id": "s", "name": "GET", "start_time": 1}]',
            "must include the calls to the model",
        ),
        ('{"eval": 3}', "holds no run"),
        ("{}", "holds no traces"),
    ],
)
def test_a_file_that_is_no_whole_log_is_named(tmp_path, text, message):
    (tmp_path / "log.json").write_text(text)
    with pytest.raises(warmstart.InputError, match=message):
        next(iter(warmstart.load(tmp_path / "log.json")))
