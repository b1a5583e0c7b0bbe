"""The scheduler alone, on made-up results: its time and memory for each job, in a run and in one ten times as large.

    python perf/scheduling.py [--traces 12326]

A quarter of attempts are kept, and a quarter of traces are natural. `choices` is a hash of the jobs in their order.
"""

import argparse
import json
import random
import time
import tracemalloc
from collections import Counter
from typing import Any

from warmstart.core.records import digest
from warmstart.injector.scheduling.goal import Goal, SourceGoal
from warmstart.injector.scheduling.jobs import AttemptJob, Job, Plan, ScoutJob, SearchJob, SeedJob
from warmstart.injector.scheduling.scheduler import Scheduler
from warmstart.injector.scheduling.terms import Site
from warmstart.injector.step_facts import position

MODES = [f"R.{n}" for n in range(8)]
ATTEMPTS = {"kept": 25, "recovered": 60, "owned_up": 7, "unchanged": 4, "control_failed": 2, "control_void": 2}
SEARCHES = {"kept": 25, "passed": 60, "terminal": 3, "never_passed": 2, "duplicate": 10}
KINDS = {kind.__name__: kind for kind in (SeedJob, ScoutJob, AttemptJob, SearchJob)}


def made_up_result(job: Job, number: int) -> object:
    """As plain JSON."""
    chance = random.Random(number)
    if isinstance(job, SeedJob):
        return chance.randrange(8, 24) if chance.random() < 0.7 else 0
    if isinstance(job, ScoutJob):
        sites = [(step, each.mode) for each in job.wanted for step in each.needed or each.steps]
        said = {"wrong_answer": str(number), "made_for": job.made_for}
        return [
            {"step": step, "mode": mode, "error": f"Error {number} at {step}.".ljust(120), **said}
            for step, mode in chance.sample(sites, min(6, len(sites)))
        ]
    shares = SEARCHES if isinstance(job, SearchJob) else ATTEMPTS
    return chance.choices([*shares], [*shares.values()])[0]


def enter(scheduler: Scheduler, job: Job, result: Any, lengths: dict[str, int]) -> None:
    """As `RunPlan` does."""
    number = scheduler.numbers[job]
    if isinstance(job, SeedJob):
        lengths[job.task_id] = n = result
        places = [(step, mode) for at, mode in enumerate(MODES) for step in range(at % 2, n, 2)]
        sites = [Site(step, mode, position(step, n), step == n - 1) for step, mode in places]
        scheduler.add_seed(job, sites if n else None, made_for=f"{number:032x}")
        scheduler.failures["s"].add_seed(job, number, failed=not n)
        scheduler.own_failures["s"].add_seed(passed=bool(n))
    elif isinstance(job, ScoutJob):
        scheduler.add_scouting(job, [Plan(**plan) for plan in result])
    elif isinstance(job, SearchJob):
        scheduler.add_search(job, result, terminal=result == "terminal", repaired=False)
    else:
        n = lengths[job.seed.task_id]
        scheduler.add_attempt(job, result, terminal=job.step == n - 1, cost=10)
        scheduler.own_failures["s"].add_controls(job, position(job.step, n), [True] * 2 * (result == "kept"))
        if result == "control_failed":
            scheduler.failures["s"].add_control(job, number, position(job.step, n))


def rebuilt(goal: Goal, stored: list[str]) -> Scheduler:
    jobs = [KINDS[kind].model_validate(job) for kind, job, _ in map(json.loads, stored)]
    scheduler, lengths = Scheduler(goal, {job: number for number, job in enumerate(jobs)}, scouts=True), {}
    for job, text in zip(jobs, stored, strict=True):
        enter(scheduler, job, json.loads(text)[2], lengths)
    assert scheduler.next_job() is None
    return scheduler


def measure(traces: int) -> None:
    source = SourceGoal(tasks=[f"task-{n}" for n in range(2 * traces)], weights=dict.fromkeys(MODES, 1))
    goal = Goal(traces=traces, natural=0.25, sources={"s": source})
    scheduler, order, in_flight, lengths, results = Scheduler(goal, scouts=True), random.Random(0), [], {}, {}
    choosing = entering = 0.0
    while True:
        began = time.process_time()
        while len(in_flight) < 32 and (job := scheduler.next_job()):
            scheduler.reasons.pop(job, None)
            in_flight.append(job)
        choosing += time.process_time() - began
        if not in_flight:
            break
        job = in_flight.pop(order.randrange(len(in_flight)))
        results[job] = result = made_up_result(job, scheduler.numbers[job])
        began = time.process_time()
        enter(scheduler, job, result, lengths)
        entering += time.process_time() - began
    stored = [json.dumps([type(job).__name__, job.model_dump(), results[job]]) for job in scheduler.numbers]
    kinds, kept = Counter(type(job).__name__ for job in results), len(scheduler.counts.chosen())
    del scheduler, results
    began = time.process_time()
    rebuilt(goal, stored)
    rebuilding = time.process_time() - began
    tracemalloc.start()
    held, (size, _) = rebuilt(goal, stored), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    jobs = len(held.numbers)
    print(f"{kept} traces from {jobs} jobs {dict(kinds)}, choices {digest(stored)[:8]}")
    times = {"to choose": choosing, "to enter its result": entering, "to rebuild": rebuilding}
    each = ", ".join(f"{1000 * seconds / jobs:.2f} ms {name}" for name, seconds in times.items())
    print(f"  a job: {each}, {size // jobs} bytes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=12_326)
    largest = parser.parse_args().traces
    for count in (round(largest / 10), largest):
        measure(count)
