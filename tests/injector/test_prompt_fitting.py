"""A prompt that shows a run fits its model's window, and the step in question is never cut."""

import json
import random
import re
from types import SimpleNamespace

import chain
import pytest
from harness import generate, with_roles
from scripted import text_of
from warmstart.core.step import Step
from warmstart.core.text import shorten
from warmstart.injector import attempt
from warmstart.injector.checks.checker import refuse_unreadable_step
from warmstart.injector.outcomes import Dropped
from warmstart.injector.prompt_fitting import ASSUMED_WINDOW, TooLong, fit_prompt, tokens_in
from warmstart.injector.prompting import transcript

ONE = {"tasks": 1, "steps": [1], "attempts_per_seed": 1, "evidence": {"rollouts": 1, "controls": 0}}
POLICY = "Be exact at all times. "


def run_of(*words):
    blank = {"speaker": "a", "kind": "action", "round": 0, "tool_calls": [], "images": []}
    return [Step(**blank, text=f"Look at {n}.", observation="word " * count + "end") for n, count in enumerate(words)]


def fitted(steps, focus, window, background="", **more):
    model = SimpleNamespace(window=window, settings=SimpleNamespace(label="small"))
    return fit_prompt(lambda run, limit: f"{shorten(background, limit)}\n{run}", steps, focus, model, **more)


def whole(text, steps):
    return [n for n, step in enumerate(steps) if transcript([step], n, 10**9) in text]


def test_nothing_is_cut_when_all_fits():
    steps = run_of(5000, 5000, 5000)
    assert fitted(steps, 1, 30_000, POLICY) == f"{POLICY}\n{transcript(steps, limit=10**9)}"


def test_the_far_steps_are_cut_first_and_the_prompt_says_so():
    steps = run_of(*[1000] * 20)
    text = fitted(steps, 8, 12_500, near=[19])
    assert whole(text, steps) == [6, 7, 8, 9, 19]
    assert "was cut to fit, though not in step 8" in text and text.count("<step ") == 20


def test_steps_that_are_left_out_are_named():
    text = fitted(run_of(*[100] * 300), 150, 4000)
    numbers = [*map(int, re.findall(r'<step number="(\d+)"', text))]
    assert f"steps 0 to {numbers[0] - 1} are left out" in text and f"steps {numbers[-1] + 1} to 299 are left" in text


def test_one_long_log_does_not_push_out_the_other_steps_even_with_no_known_window():
    steps = run_of(200, 200, 200, 200_000, 200)
    text = fitted(steps, 4, None)
    assert whole(text, steps) == [0, 1, 2, 4] and 10_000 < tokens_in(text) <= ASSUMED_WINDOW


def test_a_system_prompt_is_cut_only_where_the_step_needs_the_room():
    steps, policy = run_of(2000, 2000), POLICY * 500
    assert policy in fitted(steps, 1, 8000, policy)
    assert whole(text := fitted(steps, 1, 5000, policy), steps) == [1] and policy not in text


def test_any_run_fits_or_is_refused_with_the_fix():
    rng, refused = random.Random(0), 0
    for _ in range(40):
        steps = run_of(*(rng.choice([0, 10, 100, 400, 2000]) for _ in range(rng.randint(1, 30))))
        focus, window = rng.randint(0, len(steps)), rng.randint(600, 6000)
        try:
            text = fitted(steps, focus, window, POLICY * rng.choice([0, 200]), reserved=100)
        except TooLong as error:
            refused += 1
            assert "`context_tokens`" in str(error) and tokens_in(steps[focus].observation) > window - 500
        else:
            assert tokens_in(text) <= window - 100 and (focus in whole(text, steps) or focus == len(steps))
    assert 0 < refused < 20


def wordy(body):
    """Its code lies in the middle of 10,000 characters."""
    said = chain.agent(body)
    return said if "ANSWER" in said else f"{'Let me see. ' * 420}\n{said}\n{'That is all. ' * 380}"


def sized(server, role, tokens):
    return {role: server.model(role, context_tokens=tokens, max_tokens=200)}


@pytest.mark.slow
def test_the_injector_and_the_checker_see_a_long_step_whole_within_their_windows(tmp_path, serve):
    server = serve(with_roles(wordy))
    models = sized(server, "injector", 6000) | sized(server, "checker", 13_000)
    assert generate(chain.recipe(tmp_path, server, models=models, **ONE)).funnel.outcomes == {"kept": 1}
    plan, check = (text_of(server.to(role)[-1]["messages"][0]) for role in ("injector", "checker"))
    assert "print(1000 + 1001)" in plan and "print(1000 + 1001)" in check and "print(1000 + 1002)" in check
    assert "print(0 + 1000)" not in plan + check and tokens_in(plan) <= 5800 and tokens_in(check) <= 12_800


@pytest.mark.parametrize("forge", ["instruct", pytest.param("edit", marks=pytest.mark.slow)])
def test_a_step_that_the_injector_cannot_read_costs_no_call(tmp_path, serve, forge):
    server = serve(with_roles(wordy))
    made = generate(chain.recipe(tmp_path, server, models=sized(server, "injector", 2000), forge=forge, **ONE))
    assert (made.funnel.outcomes, len(server.requests)) == ({"unforgeable": 1}, 3)


def test_a_step_that_the_checker_cannot_read_is_not_sent_and_can_be_told_beforehand(tmp_path, serve, monkeypatch):
    server, points = serve(with_roles(wordy)), []
    run = attempt.AttemptRunner.run
    monkeypatch.setattr(attempt.AttemptRunner, "run", lambda self: points.append(self) or run(self))
    made = generate(chain.recipe(tmp_path, server, models=sized(server, "checker", 3000), **ONE))
    assert (made.funnel.outcomes, server.to("checker")) == ({"checker_error": 1}, [])
    with pytest.raises(Dropped, match="openai/checker has room for 2,800"):
        refuse_unreadable_step(points[0].point, points[0].method.checker, points[0].method.taxonomy)


@pytest.mark.parametrize("tokens", [8192, pytest.param(100_000, marks=pytest.mark.slow)])
def test_a_small_model_edits_from_a_turn_as_plain_as_its_examples(tmp_path, serve, tokens):
    edit = json.dumps({"edits": [{"line": "print(1000 + 1001)", "replacement": "print(1000 + 1002)"}]})
    program = chain.PROGRAM.replace(
        '"agent", messages', f'"agent", [{{"role": "system", "content": "{POLICY}"}}] + messages'
    )
    server = serve(with_roles(lambda body: chain.agent(body | {"messages": body["messages"][1:]}), lambda body: edit))
    keys = ONE | {"models": sized(server, "injector", tokens), "forge": "edit", "program": program}
    assert generate(chain.recipe(tmp_path, server, **keys)).funnel.outcomes == {"kept": 1}
    turn = server.to("injector")[0]["messages"][-1]["content"]
    small = tokens == 8192
    assert (turn.startswith("Task: Add 1000 and 1001.\nEarlier steps:\n<step "), POLICY in turn) == (small, not small)
