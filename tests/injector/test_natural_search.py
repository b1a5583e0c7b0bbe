"""The search and its scheduling, in a simulated world where the step to blame is known."""

import random

import pytest
from slipping import Odds, simulate
from warmstart.injector.locating.pass_rates import PassRates
from warmstart.injector.scheduling.goal import Goal, SourceGoal
from warmstart.injector.scheduling.pools.failure_pool import HOPELESS_AFTER, RUNS_FOR_A_FAILURE, SEARCHES_FOR_A_TRACE
from warmstart.injector.scheduling.run_plan import RunPlan
from warmstart.injector.scheduling.scheduler import Scheduler


@pytest.fixture(scope="module")
def short():
    return simulate(lambda _: Odds([0.12] * 5), 30)


def rebuilt(run, goal):
    again = Scheduler(goal, run.scheduler.numbers)
    for job in run.scheduler.numbers.keys() - run.attempts.keys():
        failed = run.world.played[job.id].result == "fail"
        again.add_seed(job, None if failed else [])
        again.failures[job.source].add_seed(job, again.numbers[job], failed=failed)
    for job in reversed(run.attempts):
        RunPlan.enter_attempt(again, job, run.attempts[job])
    return again


def believed(steps, rate_at):
    rates, dice = PassRates(steps), random.Random(0)
    for _ in range(150):
        start = rates.next_start()
        rates.add_pass(start, start) if dice.random() < rate_at(start) else rates.add_failure(start)
    return rates.decisive_step()


def test_labels_are_on_the_first_slip_and_under_the_terminal_cap(short):
    assert (len(short.traces), short.wrong) == (30, [])
    assert sum(made.terminal for made in short.traces) <= 6
    assert {made.step for made in short.traces} == {0, 1, 2, 3, 4}


def test_no_run_of_the_search_counts_as_evidence(short):
    assert {"seed", "search", "rollout", "control"} == set(short.world.calls)
    for made in short.traces:
        counts = made.support.rollouts_failed, made.support.controls_passed
        assert counts == ((1, 0) if made.terminal else (2, 2))
        assert made.rollout not in (made.search.failure, made.seed.episode)


def test_failures_come_from_seeds_controls_and_further_runs(short):
    kinds = {(job.sample > 0, job.control_of is not None) for job in short.scheduler.counts.chosen()}
    assert kinds == {(False, False), (True, False), (False, True)}


def test_the_same_results_in_any_order_give_the_same_traces_and_no_more_work(short):
    again = rebuilt(short, short.scheduler.goal)
    assert (again.next_job(), again.counts.chosen()) == (None, short.scheduler.counts.chosen())


def test_a_slip_that_can_be_mended_until_the_end_is_blamed_and_not_the_last_chance():
    assert believed(12, lambda start: 0.9 if start <= 3 else 0.3) == 3


def test_a_rate_that_sinks_all_along_blames_no_step():
    assert believed(12, lambda start: 0.9 * (1 - start / 12)) is None


def test_steps_that_every_rerun_repeats_are_cleared():
    rates = PassRates(4)
    for _ in range(4):
        rates.add_pass(0, 2)
        rates.add_failure(0)
    for _ in range(4):
        rates.add_failure(3)
    assert (rates.decisive_step(), rates.decisive_step({0: 8, 1: 8})) == (None, 2)


def test_an_agent_that_never_passes_is_searched_briefly_and_on_a_few_tasks():
    run = simulate(lambda _: Odds([1, 0, 0, 0]), 5, tasks=100)
    assert run.outcomes == {"never_passed": HOPELESS_AFTER}
    assert max(made.search.reruns for made in run.attempts.values()) <= 8
    assert "Use easier tasks" in "".join(run.scheduler.why_closed().values())


def test_an_error_in_the_only_step_that_ever_varies_is_labelled_though_it_is_the_last():
    run = simulate(lambda _: Odds([0, 0, 0, 0.5], verbatim=True), 10, max_terminal_share=1)
    assert [made.step for made in run.traces] == [3] * 10
    assert run.outcomes["no_single_step"] < 5


def test_an_agent_that_never_fails_is_not_run_on_every_task():
    run = simulate(lambda _: Odds([0, 0]), 5, tasks=1000)
    assert run.world.calls == {"seed": 2 * RUNS_FOR_A_FAILURE}
    assert "Use harder tasks or a weaker agent" in "".join(run.scheduler.why_closed().values())


def test_an_error_in_the_last_step_is_not_searched_for_once_the_cap_is_full():
    run = simulate(lambda _: Odds([0.5]), 10, tasks=1000)
    assert (len(run.traces), run.outcomes["terminal"]) == (2, SEARCHES_FOR_A_TRACE)
    assert all(made.search.reruns == 0 for made in run.attempts.values() if made.outcome == "terminal")


@pytest.mark.parametrize(("natural", "count"), [(0.5, 6), (0.25, 3), (1, 11), (0.01, 0)])
@pytest.mark.parametrize("fixed", [(None, None), (3, None), (3, 8)])
def test_the_share_is_of_the_whole_and_sources_keep_their_counts(natural, count, fixed):
    sources = {name: SourceGoal(tasks=["1"], weights={"R.2": 1}, traces=n) for name, n in zip("ab", fixed, strict=True)}
    quotas = Goal(traces=11, natural=natural, sources=sources).quotas({})
    assert (sum(quotas.values()), sum(n for group, n in quotas.items() if group.is_natural)) == (11, count)
    assert not fixed[0] or sum(n for group, n in quotas.items() if group.source == "a") == 3


def test_a_higher_cap_takes_up_the_searches_that_stopped_at_the_old_one():
    run = simulate(lambda _: Odds([0.5]), 10, tasks=1000)
    again = rebuilt(run, run.scheduler.goal.model_copy(update={"max_terminal_share": 1}))
    stopped = {job.model_copy(update={"may_be_terminal": True}) for job in run.attempts if not job.may_be_terminal}
    launched = list(iter(again.next_job, None))
    assert len(launched) == 8 and set(launched) <= stopped
