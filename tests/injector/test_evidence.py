import runpy
from pathlib import Path

import pytest
from warmstart.injector.method import EvidenceSettings
from warmstart.injector.scheduling.jobs import AttemptJob, SeedJob
from warmstart.injector.scheduling.pools.own_failures import OwnFailures

simulate = runpy.run_path(str(Path(__file__).parents[2] / "perf" / "labels.py"))["simulate"]


@pytest.mark.slow
def test_two_rollouts_and_controls_have_at_most_a_third_of_the_papers_wrong_labels():
    paper, default = (
        simulate(EvidenceSettings(rollouts=1, controls=0), 200),
        simulate(EvidenceSettings(rollouts=2), 200),
    )
    assert 0 < default.wrong <= paper.wrong / 3
    assert default.calls_per_trace > paper.calls_per_trace


@pytest.mark.slow
@pytest.mark.parametrize("rates", [(0.3, 0.3), (0.3, 0.95)])
def test_the_default_evidence_keeps_wrong_labels_rare_where_the_agent_often_fails(rates):
    fixed, default = (simulate(each, 100, rates=rates) for each in (EvidenceSettings(rollouts=2), EvidenceSettings()))
    assert default.wrong <= 0.05 < fixed.wrong


def test_a_task_that_has_failed_needs_more_rollouts_and_passing_controls_lower_the_need():
    own, (steady, flaky) = OwnFailures(), (SeedJob(source="s", task_id=name) for name in "ab")
    own.add_seed(passed=True)
    assert own.rollouts_needed(steady, 4) == 1
    own.add_seed(passed=False)
    assert own.rollouts_needed(steady, 4) == 5
    for step in (*range(6), 0, 0):
        own.add_controls(AttemptJob(seed=steady, step=step, mode="R.2"), 4, [True, True])
    own.add_rerun(flaky, passed=False)
    assert (own.rollouts_needed(steady, 4), own.rollouts_needed(flaky, 4)) == (2, 4)
    assert own.rollouts_needed(steady, 1) == 5
    assert [EvidenceSettings(**given).with_at_least(4).rollouts for given in ({}, {"rollouts": 2})] == [4, 2]
