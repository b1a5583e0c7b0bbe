"""A source whose agent passes nothing is stopped, and one of its runs is shown."""

import random
import re

import chain
import pytest
import warmstart
from harness import generate, with_roles
from warmstart.injector.scheduling import scheduler
from warmstart.injector.scheduling.goal import Goal, SourceGoal
from warmstart.injector.scheduling.jobs import AttemptJob, SeedJob
from warmstart.injector.scheduling.scheduler import Scheduler
from warmstart.injector.scheduling.terms import Site


def goal(traces=500, sources="a"):
    source = SourceGoal(tasks=[str(n) for n in range(200)], weights={"R.2": 1})
    return Goal(traces=traces, sources=dict.fromkeys(sources, source))


def play(schedule, passes, concurrency=16, **lost):
    """The seed jobs that it launches. Failures end first, as short runs do."""
    in_flight = []
    while True:
        while len(in_flight) < concurrency and (job := schedule.next_job()):
            in_flight.append(job)
        if not in_flight:
            return [job for job in schedule.numbers if isinstance(job, SeedJob)]
        in_flight.remove(job := min(in_flight, key=lambda job: isinstance(job, SeedJob) and passes(job)))
        if isinstance(job, AttemptJob):
            schedule.add_attempt(job, "kept")
        else:
            schedule.add_seed(job, [Site(0, "R.2", 1, False)] if passes(job) else None, **{} if passes(job) else lost)


@pytest.mark.parametrize("concurrency", [1, 16, 64])
def test_it_stops_after_thirty_at_any_concurrency_and_the_other_source_makes_up_the_count(concurrency):
    schedule = Scheduler(goal(300, "ab"))
    jobs = play(schedule, lambda job: job.source == "b", concurrency)
    assert (sum(job.source == "a" for job in jobs), len(schedule.counts.chosen())) == (30, 300)
    assert [schedule.is_stopped(name) for name in "ab"] == [True, False]


def test_an_agent_that_passes_a_fifth_is_all_but_never_stopped():
    stopped = 0
    for salt in range(200):
        play(schedule := Scheduler(goal(1)), lambda job, salt=salt: random.Random(f"{salt} {job}").random() < 0.2)
        stopped += schedule.is_stopped("a")
    assert stopped <= 1


def test_one_seed_or_the_users_word_lets_it_go_on_and_tasks_that_never_ran_do_not_count():
    assert len(play(Scheduler(goal()), lambda job: job.task_id == "29")) > 30
    assert len(play(Scheduler(goal(), give_up_after={"a": 90}), lambda job: False, broken=True)) == 90
    assert len(play(Scheduler(goal()), lambda job: False, ran=False)) == 200
    assert len(play(Scheduler(goal()), lambda job: False, 1, broken=True)) == 10


def test_a_task_that_once_gave_a_seed_is_run_again_after_a_change():
    failed, passed = [SeedJob(source="a", task_id=str(n)) for n in range(40)], SeedJob(source="a", task_id="99")
    kept = AttemptJob(seed=passed, step=0, mode="R.2")
    schedule = Scheduler(goal(1), {job: number for number, job in enumerate([*failed, passed, kept])})
    for job in failed:
        schedule.add_seed(job, None)
    schedule.resume(kept)
    assert schedule.next_job() == passed


@pytest.fixture
def three_runs(monkeypatch):
    monkeypatch.setattr(scheduler, "SEEDLESS_AFTER", 3)


@pytest.mark.slow
def test_the_step_limit_is_named_with_one_run_and_a_higher_one_goes_on(tmp_path, serve, three_runs):
    server = serve(with_roles(chain.agent))
    made = generate(chain.recipe(tmp_path, server, tasks=9, limits={"steps": 2}))
    (said,) = (each for each in made.funnel.warnings if "was stopped" in each)
    assert (made.funnel.seeds, len(server.requests)) == ({"failed": 3}, 6)
    for part in ("(3 step_limit)", "Raise `limits.steps`", "task: Add", "agent says: Thought", "answer: (none)"):
        assert part in said
    assert said in warmstart.load(tmp_path / "out").status().warnings

    assert generate(tmp_path / "recipe.yaml").funnel == made.funnel
    assert generate(chain.recipe(tmp_path, server, tasks=9, limits={"steps": 9})).funnel.traces == 1


def test_a_wrong_answer_is_shown_by_its_reference_but_a_gated_run_is_not_published(tmp_path, serve, three_runs, caplog):
    server = serve(with_roles(lambda body: "ANSWER 7"))
    made = generate(chain.recipe(tmp_path, server, tasks=9, benchmark={"shareable": False}))
    assert "mend the benchmark's `answer` or `grader`" in str(made.funnel.warnings)
    assert "answer: 7\n  reference: " in caplog.text
    assert "task: Add" not in str(made.funnel.warnings)
    assert not re.search(r"\d001", " ".join(made.funnel.warnings))  # Each reference ends so.


@pytest.mark.slow
def test_the_recipe_can_ask_for_more_tasks_and_pays_for_none_twice(tmp_path, serve):
    server = serve(with_roles(lambda body: "ANSWER 7"))
    for count in (2, 4):
        made = generate(chain.recipe(tmp_path, server, tasks=9, source={"give_up_after": count}))
        assert (made.funnel.seeds, len(server.requests)) == ({"failed": count}, count)


@pytest.mark.slow
def test_a_source_whose_runs_are_all_too_short_is_stopped_and_told_so_once(tmp_path, serve, three_runs):
    made = generate(chain.recipe(tmp_path, serve(with_roles(chain.agent)), tasks=9, min_steps=4))
    cause, stop = made.funnel.warnings
    assert "3 admitted seed(s) are not used, since they have under 4 steps" in cause
    assert "3 tasks gave no seed to use, so it was stopped" in stop and "min_steps" not in stop
