"""The scheduler against simulated results, which finish in random order."""

import random
from collections import Counter

import pytest
from warmstart.core.records import digest
from warmstart.injector.scheduling.goal import Goal, SourceGoal, apportion
from warmstart.injector.scheduling.jobs import AttemptJob, Plan, ScoutJob, SeedJob
from warmstart.injector.scheduling.scheduler import Scheduler
from warmstart.injector.scheduling.terms import Cell, Group, Site
from warmstart.injector.step_facts import position


def goal(traces, weights=None, tasks=200, sources=None, **keys):
    ids = [str(n) for n in range(tasks)]
    made = {
        name: SourceGoal(tasks=ids, weights=weights or {"R.2": 1}, traces=n)
        for name, n in (sources or {"s": None}).items()
    }
    return Goal(traces=traces, sources=made, **keys)


class World:
    """`sticks(job)` is the chance that an attempt is kept, and `steps(job)` a seed's length, or 0 if it fails."""

    def __init__(
        self,
        goal,
        sticks=lambda job: 1,
        steps=lambda job: 5,
        salt=0,
        concurrency=16,
        otherwise="recovered",
        *,
        plans=None,
        cost=lambda job: 0,
        stop_after=10**6,
    ):
        """With `plans`, each seed is scouted, and gives so many. No job is launched after `stop_after`."""
        self.goal, self.sticks, self.steps, self.salt, self.otherwise = goal, sticks, steps, salt, otherwise
        self.plans, self.cost, self.ended = plans, cost, []
        self.schedule, in_flight, order = Scheduler(goal, scouts=plans is not None), [], random.Random(salt)
        while True:
            while (
                len(in_flight) < concurrency
                and len(self.schedule.numbers) < stop_after
                and (job := self.schedule.next_job())
            ):
                assert job not in in_flight
                in_flight.append(job)
            if not in_flight:
                break
            self.ended.append(in_flight.pop(order.randrange(len(in_flight))))
            self.finish(self.schedule, self.ended[-1])
        self.chosen = self.schedule.counts.chosen()
        self.seeds, self.scoutings, self.attempts = (
            [job for job in self.schedule.numbers if isinstance(job, kind)] for kind in (SeedJob, ScoutJob, AttemptJob)
        )

    def kept(self, job):
        return random.Random(digest(job, self.salt)).random() < self.sticks(job)

    def terminal(self, job):
        return job.mode == "A.3" or job.step == self.steps(job.seed) - 1

    def finish(self, schedule, job):
        if isinstance(job, ScoutJob):
            sites = [(step, each.mode) for each in job.wanted for step in each.steps]
            picked = random.Random(job.id).sample(sites, min(self.plans, len(sites)))
            said = {"error": f"Error {job.round}.", "wrong_answer": "", "made_for": job.made_for}
            return schedule.add_scouting(job, [Plan(step=step, mode=mode, **said) for step, mode in picked])
        if isinstance(job, AttemptJob):
            outcome = "kept" if self.kept(job) else self.otherwise
            return schedule.add_attempt(job, outcome, terminal=self.terminal(job), cost=self.cost(job))
        n, modes, first = self.steps(job), self.goal.sources[job.source].weights, job.decoy.step + 1 if job.decoy else 0
        sites = [
            Site(t, m, position(t, n), t == n - 1 or m == "A.3") for t in range(first, n) for m in modes if m != "never"
        ]
        return schedule.add_seed(job, sites if n else None, made_for="" if self.plans is None else job.id)

    def rerun(self):
        schedule = Scheduler(self.goal, self.schedule.numbers, scouts=self.plans is not None)
        for job in self.seeds + self.scoutings + self.attempts:
            self.finish(schedule, job)
        return schedule


@pytest.mark.parametrize("salt", range(5))
def test_labels_spread_evenly_though_late_injections_stick_best(salt):
    world = World(goal(60), lambda job: 0.3 if job.step < 3 else 1, salt=salt)
    by_step = Counter(job.step for job in world.chosen)
    assert by_step.total() == 60
    assert max(by_step.values()) <= 0.3 * 60
    assert sum(map(world.kept, world.attempts)) == 60


def test_weights_sources_and_the_terminal_cap():
    world = World(goal(50, {"R.2": 3, "R.3": 1}, sources={"a": 10, "b": None}, max_terminal_share=0.1), lambda job: 0.5)
    assert Counter((job.seed.source, job.mode) for job in world.chosen) == {
        ("a", "R.2"): 8,
        ("a", "R.3"): 2,
        ("b", "R.2"): 30,
        ("b", "R.3"): 10,
    }
    assert sum(map(world.terminal, world.chosen)) == 5


def test_the_cap_overrides_a_profiles_weights_but_keeps_room_for_named_modes():
    assert Counter(job.mode for job in World(goal(20, {"A.3": 9, "R.2": 1})).chosen)["R.2"] >= 16
    named = World(goal(20, {"R.2": 1, "A.3": 1}, ending_modes=["A.3"], max_terminal_share=0.5))
    assert Counter(job.mode for job in named.chosen) == {"A.3": 10, "R.2": 10}


def test_a_hopeless_cell_is_given_up_after_20_and_the_others_make_up_the_count():
    world = World(goal(12, {"R.2": 1, "R.3": 1, "never": 1}), lambda job: job.mode == "R.2", steps=lambda job: 2)
    assert [job.mode for job in world.chosen] == ["R.2"] * 12
    assert sum(job.mode == "R.3" and job.step == 0 for job in world.attempts) == 20
    assert Cell(Group("s", False, "R.3"), 2) in world.schedule.given_up()
    assert "no step of any seed fits" in world.schedule.why_closed()["s", False, "never"]


def test_one_lucky_trace_does_not_keep_a_poor_cell_open_for_ever():
    def sticks(job):
        return job.step == 1 or (job.seed.task_id, job.sample) == ("0", 0)

    world = World(goal(10, max_terminal_share=0), sticks, steps=lambda job: 3, concurrency=1)
    assert Counter(job.step for job in world.chosen) == {0: 1, 1: 9}
    assert sum(job.step == 0 for job in world.attempts) == 40


def test_attempts_that_share_controls_are_not_in_flight_together_while_seeds_are_still_needed():
    wanted = goal(200, {"R.2": 1, "R.3": 1})
    world, schedule, in_flight = World(wanted), Scheduler(wanted), []
    for _ in range(100):
        while len(in_flight) < 16:
            in_flight.append(schedule.next_job())
        steps = [(job.seed, job.step) for job in in_flight if not isinstance(job, SeedJob) and not world.terminal(job)]
        assert len(set(steps)) == len(steps)
        world.finish(schedule, in_flight.pop(0))
    assert len(world.seeds) <= 200 / 8 + 3


def test_seeds_are_bought_only_as_needed():
    assert (len(World(goal(3)).seeds), len(World(goal(3)).attempts)) == (1, 3)
    assert len(World(goal(3, {"never": 1})).seeds) <= 7
    third_time_lucky = World(goal(1), lambda job: job.sample == 2, steps=lambda job: 2)
    assert (len(third_time_lucky.seeds), len(third_time_lucky.attempts)) == (1, 3)


@pytest.mark.parametrize(("outcome", "steps"), [("control_void", [0, 1, 2, 3, 4]), ("control_failed", [0])])
def test_a_void_control_bars_its_step_and_a_failed_one_its_seed(outcome, steps):
    world = World(goal(5, {"R.2": 1, "R.3": 1}, tasks=1), lambda job: 0, concurrency=1, otherwise=outcome)
    assert sorted(job.step for job in world.attempts) == steps


def test_seeds_that_have_been_yielding_are_preferred(monkeypatch):
    def attempts():
        aim = goal(100, {"R.1": 1, "R.2": 1}, tasks=400)
        worlds = [World(aim, lambda job: 0.9 if int(job.seed.task_id) % 2 else 0.05, salt=salt) for salt in range(2)]
        return sum(len(world.attempts) for world in worlds), set(worlds[0].schedule.reasons.values())

    picking, reasons = attempts()
    monkeypatch.setattr("warmstart.injector.scheduling.pools.seed_pool.WINDOW", 1)
    monkeypatch.setattr("warmstart.injector.scheduling.pools.seed_pool.POOR", 0)
    assert picking < 0.9 * attempts()[0]
    assert {"next_in_line", "best_yield"} <= reasons


def test_decoys_get_their_share_or_are_given_up():
    world = World(goal(40, decoys=0.3), lambda job: 0.5)
    decoyed = [job for job in world.chosen if job.seed.decoy]
    assert (len(world.chosen), len(decoyed)) == (40, 12)
    assert all(job.step > job.seed.decoy.step for job in decoyed)
    never = World(goal(10, decoys=0.3))
    assert (len(never.chosen), len(never.attempts)) == (10, 10)


def test_a_launched_job_is_resumed_before_a_new_one():
    world = World(goal(4))
    schedule = Scheduler(world.goal, world.schedule.numbers)
    for job in world.attempts:
        schedule.resume(job)
    launched = []
    while job := schedule.next_job():
        launched.append(job)
        world.finish(schedule, job)
    assert launched == world.seeds + world.attempts


@pytest.mark.parametrize("salt", range(60))
def test_any_run_keeps_its_limits_and_its_rerun_launches_nothing(salt):
    dice = random.Random(salt)
    weights = {mode: dice.randint(1, 5) for mode in dice.sample(["R.1", "R.2", "A.3", "never"], dice.randint(1, 4))}
    chance, per_seed = {mode: dice.choice([0, 0.2, 0.9]) for mode in weights}, dice.randint(1, 8)
    wanted = goal(
        dice.randint(1, 25),
        weights,
        tasks=dice.choice([2, 40]),
        sources=dice.choice([None, {"a": 3, "b": None}]),
        attempts_per_seed=per_seed,
        max_terminal_share=dice.choice([0, 0.2, 1]),
        decoys=dice.choice([0, 0, 0.3]),
    )
    world = World(
        wanted,
        lambda job: chance[job.mode],
        lambda job: int(job.task_id) * 7 % 5,
        salt,
        dice.choice([1, 8]),
        plans=dice.choice([None, None, 1, 3]),
        cost=lambda job: salt % 2 * (1 + job.step),
    )
    assert len(set(world.chosen)) == len(world.chosen) <= wanted.traces
    assert all(map(world.kept, world.chosen))
    assert sum(map(world.terminal, world.chosen)) <= wanted.terminal_cap
    assert max(Counter(job.seed for job in world.attempts).values(), default=0) <= per_seed
    assert len(world.chosen) == wanted.traces or world.schedule.why_closed()
    again = world.rerun()
    assert not any(again._is_surely_open(group) for group in again.why_closed())
    assert (again.next_job(), again.counts.chosen()) == (None, world.chosen)


def test_jobs_that_are_read_share_their_parts_and_keep_their_ids():
    plan = {"step": 1, "mode": "R.2", "error": "Add 1.", "wrong_answer": "8", "made_for": "ab"}
    stored = {"seed": {"source": "s", "task_id": "0", "decoy": None}, "step": 1, "mode": "R.2", "sample": 0}
    one, other = (AttemptJob.model_validate(stored | {"plan": plan, "sample": sample}) for sample in (0, 1))
    assert one.seed is other.seed and one.plan is other.plan
    assert (one.id, AttemptJob.model_validate(stored).id) == (digest(stored | {"plan": plan}), digest(stored))


def test_apportion():
    assert apportion(10, {"a": 1, "b": 1, "c": 1}, {}) == {"a": 4, "b": 3, "c": 3}
    assert apportion(10, {"a": 8, "b": 1, "c": 1}, {"a": 2}) == {"a": 2, "b": 4, "c": 4}
    assert apportion(10, {"a": 1, "b": 0}, {"a": 2, "b": 3}) == {"a": 2, "b": 3}


def test_a_source_or_mode_that_yields_nothing_does_not_keep_the_others_from_starting():
    two = goal(20, sources={"hard": None, "easy": None})
    world = World(two, steps=lambda job: 5 * (job.source == "easy"), concurrency=1)
    assert [job.source for job in world.seeds[:2]] == ["hard", "easy"]
    world = World(goal(20, {"R.2": 1, "R.3": 1}), lambda job: job.mode == "R.3", concurrency=1)
    assert [job.mode for job in world.attempts[:2]] == ["R.2", "R.3"]


def test_a_cell_is_given_up_by_what_it_has_cost_long_before_20_attempts():
    def attempts_on_the_dear_step(cost):
        world = World(
            goal(30, max_terminal_share=0),
            lambda job: job.step == 1,
            steps=lambda job: 3,
            concurrency=1,
            cost=lambda job: cost if job.step == 0 else 100,
        )
        assert (len(world.chosen), world.schedule.given_up()) == (30, [Cell(Group("s", False, "R.2"), 1)])
        return sum(job.step == 0 for job in world.attempts)

    assert [attempts_on_the_dear_step(cost) for cost in (1000, 50, 1)] == [6, 8, 20]


def test_a_mode_that_never_sticks_is_given_up_as_a_whole():
    world = World(goal(20, {"R.2": 1, "R.3": 1}), lambda job: job.mode == "R.2", concurrency=1, cost=lambda job: 100)
    assert (len(world.chosen), sum(job.mode == "R.3" for job in world.attempts)) == (20, 5 * 2)


def test_each_seed_is_scouted_once_and_its_plans_are_used_before_another_is_bought():
    world = World(goal(30), lambda job: 0.5, plans=3, concurrency=1)
    assert len(world.chosen) == 30
    assert [job.seed for job in world.scoutings] == world.seeds
    assert all(job.plan for job in world.attempts)
    assert len(world.seeds) <= len(world.attempts) / 2
    assert max(Counter(job.step for job in world.chosen).values()) <= 12


def test_no_more_seeds_are_bought_once_the_scout_has_declined_eight():
    world = World(goal(5), plans=0, concurrency=1)
    assert (len(world.seeds), len(world.scoutings), world.attempts) == (8, 8, [])
    assert "found no place" in world.schedule.why_closed()["s", False, "R.2"]


@pytest.mark.parametrize("salt", range(30))
def test_the_next_jobs_do_not_depend_on_the_order_in_which_results_came(salt):
    dice = random.Random(salt)
    wanted = goal(60, {"R.2": 2, "R.3": 1}, tasks=dice.choice([6, 40]), decoys=dice.choice([0, 0.3]))
    world = World(
        wanted,
        lambda job: 0.9 if int(job.seed.task_id) % 2 else 0.1,
        salt=salt,
        plans=dice.choice([None, 2, 4]),
        cost=lambda job: 10 + 30 * job.step,
        stop_after=dice.randint(10, 90),
    )
    others = [job for job in world.ended if not isinstance(job, SeedJob)]
    seeds = [job for job in world.ended if isinstance(job, SeedJob)]
    again = Scheduler(wanted, world.schedule.numbers, scouts=world.plans is not None)
    for job in dice.sample(seeds, len(seeds)) + dice.sample(others, len(others)):
        world.finish(again, job)
    assert [again.next_job() for _ in range(12)] == [world.schedule.next_job() for _ in range(12)]


def test_attempts_whose_cost_was_never_stored_do_not_make_new_ones_look_dear():
    turns = iter(range(10**6))
    world = World(goal(60), lambda job: 0.4, concurrency=1, cost=lambda job: 100 * (next(turns) > 100))
    assert (len(world.chosen), world.schedule.given_up()) == (60, [])


def test_a_seed_that_has_no_further_plan_for_one_mode_is_not_asked_again_for_each_of_the_others():
    wanted = goal(9, {"R.1": 1, "R.2": 1, "R.3": 1}, tasks=1)
    world, schedule, rounds = World(wanted, plans=1), Scheduler(wanted, scouts=True), []
    while job := schedule.next_job():
        world.plans = int(not getattr(job, "round", 0))
        rounds += [job.round] if isinstance(job, ScoutJob) else []
        world.finish(schedule, job)
    assert rounds == [0, 1]
