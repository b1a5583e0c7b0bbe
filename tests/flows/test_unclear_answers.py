"""Whole runs in which the grader cannot tell, or the answer lacks its format."""

import json

import chain
import pytest
from harness import generate, with_roles

pytestmark = pytest.mark.slow


def test_a_run_that_is_all_doubt_says_so_and_a_grader_model_then_gives_it_seeds(tmp_path, serve):
    def agent(body):
        said = chain.agent(body)
        return said + "个" * ("ANSWER" in said and "2001" in said)

    server = serve(with_roles(agent, grader=lambda body: json.dumps({"reason": "The same.", "verdict": "correct"})))
    keys = {"tasks": 1, "steps": [1], "attempts_per_seed": 1}
    funnel = generate(chain.recipe(tmp_path, server, **keys)).funnel
    assert [each for each in funnel.warnings if "(unclear_answer)" in each and "`models.grader`" in each]
    for _ in range(2):
        made = generate(chain.recipe(tmp_path, server, models={"grader": server.model("grader")}, **keys))
        assert (made.funnel.outcomes, len(server.to("grader"))) == ({"kept": 1}, 1)
    assert made.problems() == []


@pytest.mark.parametrize(("mode", "outcome"), [("A.2", "kept"), ("R.2", "unformatted_answer")])
def test_the_right_value_without_its_format_fails_only_a_mode_about_format(tmp_path, serve, mode, outcome):
    def agent(body):
        said = chain.agent(body)
        return said if "ANSWER" not in said else "ANSWER @sum[2001]" if "2001" in said else "ANSWER the sum is 2001"

    benchmark = {"grader": "dabench", "answer": "@sum[{{ answer }}]"}
    keys = {"tasks": 1, "steps": [1], "attempts_per_seed": 1, "modes": [mode], "benchmark": benchmark}
    assert generate(chain.recipe(tmp_path, serve(with_roles(agent)), **keys)).funnel.outcomes == {outcome: 1}
