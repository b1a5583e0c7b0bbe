"""The interval of a retest, where the truth is known."""

import random

import pytest
from warmstart.audit.retesting.retest_results import share_by_task


def test_with_one_trace_a_task_it_is_wilsons():
    found = share_by_task([(str(n), n < 8) for n in range(10)])
    assert (found.low, found.high) == pytest.approx((0.490, 0.943), abs=1e-3)
    assert share_by_task([]) is None


def test_copies_of_a_task_do_not_narrow_it():
    once, often = (share_by_task([(str(n), n < 20) for n in range(40)] * copies) for copies in (1, 8))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize(("tasks", "each"), [(5, 8), (30, 4)])
@pytest.mark.parametrize("rates", [(0.8, 0.8), (0.6, 1), (0, 1, 1, 1, 1)], ids=["apart", "alike", "the same"])
def test_it_covers_the_truth_however_alike_the_traces_of_a_task_are(tasks, each, rates):
    dice, covered = random.Random(0), 0
    for _ in range(300):
        chances = dice.choices(rates, k=tasks)
        found = share_by_task([(str(n), dice.random() < own) for n, own in enumerate(chances) for _ in range(each)])
        covered += found.low <= 0.8 <= found.high
    assert covered / 300 >= 0.92
