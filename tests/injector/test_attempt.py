"""Each link of the evidence chain refuses its case, and each mode that text allows gives a trace."""

import itertools
import json

import chain
import pytest
from harness import PLAN, asked_for, generate, generate_and_verify, instructed, verdict, with_roles, write_benchmark
from programs import write_system
from scripted import Http, text_of
from warmstart.taxonomy.modes import Taxonomy


def code(line):
    return f"Thought: add the next one.\n```python\n{line}\n```"


def attempt_once(tmp_path, server, **keys):
    """One attempt, at the middle of three steps that add 1000 and 1001."""
    made = generate(chain.recipe(tmp_path, server, **{"tasks": 1, "steps": [1], "attempts_per_seed": 1} | keys))
    return made, *made.funnel.outcomes


def forging(text):
    return lambda body: text if instructed(body) else chain.agent(body)


def then(*replies, forged=True):
    """The last step, after a forged step or else after the original one, gives these in turn."""
    turns = itertools.chain(replies, itertools.repeat(None))

    def agent(body):
        _, step, total = chain.position(body)
        return (step == 2 and (total != 2001) == forged and next(turns)) or chain.agent(body)

    return agent


CASES = {
    "unchanged": {"agent": forging(code("print(1000  +  1001)"))},
    "wrong_format": {"agent": forging("```python\nprint(1000 + 5)\n```")},
    "leaked": {"agent": forging(code("print(1000 + 5)  # deliberately off"))},
    "step_errored": {
        "agent": lambda body: (
            "ANSWER 0" if "Traceback" in str(body) and not instructed(body) else forging(code("print(nothing)"))(body)
        )
    },
    "unforgeable": {"injector": lambda body: "I would rather not."},
    "recovered": {"agent": then("ANSWER 2,001.0")},
    "crash": {"agent": then("I have no code.")},
    "cut_off": {"agent": then(*[{"content": "ANSWER 5", "finish_reason": "length"}] * 2)},
    "refused": {"agent": then(Http(400, {"error": {"message": "broken tool call"}}))},
    "unclear_answer": {"agent": then("ANSWER 2001 or 5")},
    "wrong_mode": {"checker": lambda body: verdict(mode="R.4", also_fits=[])},
    "not_at_fault": {"checker": lambda body: verdict(at_fault="nobody")},
    "not_the_agent": {"checker": lambda body: verdict(at_fault="grader")},
    "staged": {"checker": lambda body: verdict(looks_staged=True)},
    "owned_up": {"checker": lambda body: verdict(owns_up=True)},
    "other_cause": {"checker": lambda body: verdict(causes_failure=False)},
    "checker_error": {"checker": lambda body: "It looks fine to me."},
    "unstable": {"agent": then(None, "ANSWER 2001")},
    "control_failed": {"agent": then(None, None, "ANSWER 5", forged=False)},
    "control_void": {"agent": then(None, "No code here.", forged=False)},
}


@pytest.mark.parametrize("outcome", CASES)
def test_each_refusal_is_named(tmp_path, serve, outcome):
    made, found = attempt_once(tmp_path, serve(with_roles(**{"agent": chain.agent} | CASES[outcome])))
    assert (found, made.traces) == (outcome, [])
    assert any("controls failed" in warning for warning in made.funnel.warnings) == (outcome == "control_failed")


def test_with_no_checker_a_later_steps_own_error_is_not_blamed_on_the_injection(tmp_path, serve):
    def agent(body):
        if "Traceback" in str(body):
            return "ANSWER 0"
        _, step, total = chain.position(body)
        return code("print(nothing)") if step == 1 and total != 1000 else chain.agent(body)

    made, found = attempt_once(tmp_path, serve(with_roles(agent)), steps=[0], models={"checker": None})
    assert (found, made.traces) == ("other_cause", [])


def test_a_plain_answer_in_the_prefix_costs_no_attempts_call_and_depends_on_the_mode(tmp_path, serve):
    server = serve(with_roles(chain.agent))
    assert attempt_once(tmp_path, server, steps=[2], max_terminal_share=1)[1] == "answer_visible"
    assert [body["model"] for body in server.requests] == ["agent"] * 3 + ["injector"]
    made, *_ = attempt_once(tmp_path, server, steps=[2], max_terminal_share=1, modes=["V.2"])
    evidence = made.traces[0].provenance
    assert (evidence.live_steps, evidence.rollouts, evidence.controls) == (0, 1, 0)


def test_a_comment_that_contradicts_the_edit_is_refused(tmp_path, serve):
    def commenting(body):
        return chain.agent(body).replace("print(", "# add it\nprint(")

    edit = json.dumps({"edits": [{"line": "print(1000 + 1001)", "replacement": "print(1000 * 1001)"}]})
    assert attempt_once(tmp_path, serve(with_roles(commenting, lambda body: edit)), forge="edit")[1] == "stale_comment"


def test_a_refused_step_is_forged_again_once_with_the_reason_and_the_same_plan(tmp_path, serve):
    def agent(body):
        told_why = "refused, because the step is the same" in text_of(body["messages"][-1])
        return code("print(1000 + 1001)") if instructed(body) and not told_why else chain.agent(body)

    server = serve(with_roles(agent))
    assert attempt_once(tmp_path, server)[1] == "kept"
    assert (len(server.to("injector")), sum(map(instructed, server.to("agent")))) == (1, 2)


def test_the_agent_is_not_told_the_reference_even_if_the_injector_lets_it_slip(tmp_path, serve):
    plan = "```json\n" + json.dumps({"error": "Gets 2002 in place of 2001.", "wrong_answer": 2002}) + "\n```"
    server = serve(with_roles(chain.agent, lambda body: plan))
    assert attempt_once(tmp_path, server)[1] == "kept"
    (told,) = map(json.dumps, filter(instructed, server.to("agent")))
    assert "Gets 2002 in place of another value" in told
    assert "2001" not in told
    assert "2001" in json.dumps(server.to("injector"))


def test_one_forged_step_never_gets_two_labels_and_controls_are_shared(tmp_path, serve):
    keys = {"traces": 2, "modes": ["R.2", "R.4"], "attempts_per_seed": 2}
    made, *_ = attempt_once(tmp_path / "same", serve(with_roles(chain.agent)), **keys)
    assert made.funnel.outcomes == {"duplicate": 1, "kept": 1}

    server = serve(with_roles(chain.agent, chain.injector))
    assert attempt_once(tmp_path / "other", server, **keys)[0].funnel.outcomes == {"kept": 2}
    assert [chain.position(body)[1:] for body in server.to("agent")].count((2, 2001)) == 1 + 2


def test_a_rollout_that_cannot_be_replayed_is_not_published(tmp_path, serve):
    server = serve(with_roles(forging(code("import time; print(time.monotonic_ns())"))))
    assert attempt_once(tmp_path, server)[1] == "drift"
    assert not server.to("checker")


def test_stopping_early_must_really_end_the_run(tmp_path, serve):
    keys = {"modes": ["A.3"], "max_terminal_share": 1}
    assert attempt_once(tmp_path / "on", serve(with_roles(chain.agent)), **keys)[1] == "did_not_end"
    made, _ = attempt_once(tmp_path / "off", serve(with_roles(forging("ANSWER 1000"))), **keys)
    assert (len(made.traces[0].steps), made.funnel.terminal) == (2, 1)


def test_a_crash_that_replays_is_a_failure_for_the_format_mode(tmp_path, serve):
    server = serve(with_roles(forging("print(1000 + 1001)")))
    made, _ = attempt_once(tmp_path, server, modes=["A.2"], max_terminal_share=1)
    assert (made.traces[0].termination, made.traces[0].final_answer, made.problems()) == ("crash", None, [])


TEAM = """
    said = task()["question"]
    for speaker in ("lead", "worker", "lead", "worker", "lead"):
        said = chat(speaker, [{"role": "user", "content": said}])
        if "STOP" in said:
            break
        note(speaker, observation="ok")
    answer(said.split("total = ")[1].split()[0] if "total = " in said else "none")
"""
TEXT_MODES = [mode for mode in Taxonomy.load().modes if "image" not in mode.needs]


@pytest.mark.parametrize("forge", ["instruct", pytest.param("edit", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_every_mode_that_text_allows_gives_a_trace(tmp_path, serve, forge):
    def broken(about):
        mode = next(mode for mode in TEXT_MODES if mode.definition in about)
        return f"total = {100 + TEXT_MODES.index(mode)}{' STOP' * (mode.effect == 'ends')}"

    def agent(body):
        last = text_of(body["messages"][-1])
        if instructed(body):
            return f"```\n{last.split('Writes ')[1].splitlines()[0]}\n```"
        return last if "total" in last else "```\ntotal = 42\n```"

    def injector(body):
        asked = text_of(body["messages"][-1 if asked_for(body) == "plans" else 0])
        line = broken(Taxonomy.load().find(asked.split("'")[-2]).definition if asked_for(body) == "plans" else asked)
        edits = {"edits": [{"line": "total = 42", "replacement": line.replace(" STOP", "; 'STOP'").replace(";", " ;")}]}
        return json.dumps(
            edits if forge == "edit" else json.loads(PLAN) | {"error": f"Writes {edits['edits'][0]['replacement']}"}
        )

    benchmark = write_benchmark(tmp_path / "b", [{"question": "What is 6 * 7?", "answer": 42}])
    system = write_system(tmp_path / "s", TEAM, speakers=["lead", "worker"])
    keys = {"modes": [mode.code for mode in TEXT_MODES], "evidence": {"rollouts": 1, "controls": 0}, "forge": forge}
    server = serve(with_roles(agent, injector))
    traces = generate_and_verify(tmp_path, server, benchmark, system, traces=16, attempts_per_seed=16, **keys)
    assert sorted(trace.mode for trace in traces) == sorted(keys["modes"])
    for trace in traces:
        assert next(n for n, step in enumerate(trace.steps) if "total = 42" not in step.text) == trace.when
        assert trace.who == ("lead", "worker")[trace.when % 2]
        assert trace.when > 0 or not {"peer", "earlier_step", "earlier_action"} & set(
            Taxonomy.load().find(trace.mode).needs
        )


def test_a_hidden_speaker_is_no_step_and_a_simulated_user_is_never_forged(tmp_path, serve):
    source = "say('summarise', 'summary'); said = say('begin', 'user'); answer(say(say(said)))"
    system = write_system(
        tmp_path / "s", source, speakers={"user": {"injectable": False}, "summary": {"hidden": True}, "agent": None}
    )
    benchmark = write_benchmark(tmp_path / "b", [{"question": "What is 6 * 7?", "answer": 42}])
    server = serve(with_roles(lambda body: "43" if instructed(body) or "43" in str(body["messages"]) else "42"))
    (trace,) = generate_and_verify(tmp_path, server, benchmark, system)
    assert ([step.speaker for step in trace.steps], trace.who, trace.when) == (["user", "agent", "agent"], "agent", 1)


def test_where_a_system_marks_its_plan_no_other_step_gets_a_planning_error(tmp_path, serve):
    program = """
        chat("first", [{"role": "user", "content": "Begin."}])
        note("first", kind="plan")
        chat("second", [{"role": "user", "content": "Go on."}])
        answer(chat("third", [{"role": "user", "content": "End."}]))
    """
    server = serve(with_roles(lambda body: "2001"))
    card = {"speakers": ["first", "second", "third"]}
    made = generate(chain.recipe(tmp_path, server, tasks=1, program=program, card=card, modes=["PL.1"], steps=[0, 1]))
    assert set(made.funnel.by_position) == {"1"}
