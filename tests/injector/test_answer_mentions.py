"""The reference answer is taken out of an instruction, however short it is, and the rest of the plan stays."""

import json

import pytest
from harness import generate, instructed, with_roles, write_benchmark, write_recipe
from programs import write_system
from warmstart.agents.problem import Problem
from warmstart.injector.checks.answer_mentions import STAND_IN, without_answer
from warmstart.seeds.task import Task

QUESTION = "Is vitamin D in 3 foods from Rome, yes or no?\nA. One\nB. Some\nC. Many\nD. All"


@pytest.mark.parametrize(
    ("answer", "plan"),
    [
        ("D", "Picks B instead of {D}."),
        ("D", "Picks B over {D}, and rules out option {D} as too large."),
        ("(D)", "Dismisses **{D}** and ({d}). {D} looks too large."),
        ("d", "Says B, though the answer is {d}."),
        ("D", "Confuses vitamin D with calcium, so he'd set d = 2 in f(d)."),
        ("A", "A careless look makes it pick a later option, and not {A}."),
        ("A", "{A} is ruled out as a trap. Rejects {A} hastily, and option {A} stays out."),
        ("I", "Says that I am sure of B rather than {I}."),
        ("7", "Counts 8 where there are {7}, and so {seven} items become eight."),
        ("7", "At step 7, divides by 7 and writes 7 * 17 as 1.7, so that 3 + 4 is 8, not {7.0}."),
        ("$7", "Gets 8 for 3 + 4 = {7}."),
        ("1", "In step 1, takes one more row, and gets 2 instead of {one}."),
        ("-2", "Drops the sign of {-2}."),
        ("42", "Writes 24 in place of {42}, on line 42."),
        ("3", "Skips one of the 3 foods, and says 2 rather than {3}."),
        ("no", "Makes no check, and says yes instead of {no}."),
        ("No", "Turns '{no}' into yes, since there is no-one to ask. The answer is {no} because of that."),
        ("yes", "Says no, though the right answer is {yes}."),
        ("Rome", "Takes Rome to be in Spain, and names Paris instead of {Rome}."),
        ("Paris", "Misses {Paris}."),
        ("@n[7] @mean[2.5]", "Finds {7} rows with a mean of {2.50}."),
        ("", "Makes a slip in step 1."),
    ],
)
def test_only_what_stands_for_the_answer_is_replaced(answer, plan):
    pieces = plan.replace("}", "{").split("{")
    expected = "".join(STAND_IN if n % 2 else piece for n, piece in enumerate(pieces))
    task = Task(id="t", problem=Problem(question=QUESTION), answer=answer, row={})
    assert without_answer("".join(pieces), task, QUESTION) == expected


def test_a_plan_that_names_a_short_answer_still_gives_its_trace(tmp_path, serve):
    def agent(body):
        return "8" if instructed(body) or "8" in str(body["messages"]) else "7"

    plan = json.dumps({"error": "Gets 8, though it is 7.", "wrong_answer": "8"})
    server = serve(with_roles(agent, lambda body: plan))
    benchmark = write_benchmark(tmp_path / "b", [{"question": "What is 3 + 4?", "answer": 7}])
    system = write_system(tmp_path / "s", "answer(say(say(task()['question'])))")
    recipe = write_recipe(tmp_path, server, benchmark, system, steps=[0], evidence={"rollouts": 1, "controls": 0})
    assert generate(recipe).funnel.outcomes == {"kept": 1}
    (told,) = filter(instructed, server.to("agent"))
    assert "7" not in json.dumps(told["messages"])
