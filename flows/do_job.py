"""Doing one job, a seed, a scouting, an injection or a search, and storing its result."""

import time
from dataclasses import replace

from ..agents.replay_rules import ReplayRules
from ..agents.steps import step_calls
from ..injector.attempt import attempt
from ..injector.attempt_record import Attempt
from ..injector.forging.scouting import scout
from ..injector.fork_point import ForkPoint, InjectionPoint
from ..injector.locating.natural_attempt import NaturalAttempt, resume_natural
from ..injector.locating.own_errors import own_errors
from ..injector.resume_attempt import resume_attempt
from ..injector.scheduling.jobs import AttemptJob, Job, ScoutJob, SearchJob, SeedJob
from ..injector.step_facts import SeedFacts, can_arise, facts_of
from ..models.job_log import LoggedRequest, collecting, extend_log
from ..models.spend.ledger import Usage
from ..seeds.collect import Seed, admit, collect
from ..seeds.source_runner import SourceRunner
from ..seeds.task import Task
from .resuming.earlier_attempts import checked_with, find_earlier
from .setup.loaded_recipe import LoadedRecipe


def do_job(loaded: LoadedRecipe, job: Job) -> None:
    if isinstance(job, SeedJob):
        _collect(loaded, job)
    elif isinstance(job, ScoutJob):
        natural = own_errors(loaded.results, job.natural, loaded.runners[job.seed.source])
        with collecting() as log:
            scouting = scout(_start(loaded, job.seed), job, natural, loaded.method)
        extend_log(loaded.dataset.store, job.id, log)
        loaded.results.put_scouting(job, scouting)
    else:
        began, launch = time.monotonic(), loaded.results.launch_of(job)
        with collecting() as log:
            made = _search(loaded, job) if isinstance(job, SearchJob) else _inject(loaded, job, launch.rollouts)
        # One that is taken on from its stored step asks for no forging, and keeps the requests that it has.
        forged = any(entry.purpose == "forge" for entry in log)
        extend_log(loaded.dataset.store, made.id, log, anew=forged)
        paid = loaded.budget.ledger.refresh().accounts[job.id]
        noted = {"chosen_as": launch.reason, "calls": paid.calls, "dollars": paid.known_dollars}
        noted |= {"seconds": time.monotonic() - began, "job": job if isinstance(job, AttemptJob) else None}
        loaded.results.put_attempt(job, made.model_copy(update=noted))


def injection_point(loaded: LoadedRecipe, job: AttemptJob) -> InjectionPoint:
    start, find = _start(loaded, job.seed), loaded.taxonomy.find
    here = [facts for facts in loaded.results.facts(job.seed).steps if facts.step == job.step]
    wanted = loaded.plan.profiles[job.seed.source].modes.items()
    others = frozenset(code for facts in here for code, share in wanted if can_arise(facts, find(code), share))
    return InjectionPoint(
        start.runner, start.task, start.seed, job.step, find(job.mode), job.plan, others, templates=start.templates
    )


def _start(loaded: LoadedRecipe, job: SeedJob) -> ForkPoint:
    runner, task = loaded.runner_and_task(job)
    return ForkPoint(runner, task, loaded.results.seed(job), 0, templates=loaded.method.templates)


def seed_facts(runner: SourceRunner, task: Task, seed: Seed, seconds: float) -> SeedFacts:
    if not (seed.admitted and seed.episode):
        return SeedFacts(steps=[], length=None, seconds=seconds)
    episode = runner.episode(seed.episode)
    steps = facts_of(episode, runner.system, task, seed.decoy_steps)
    return SeedFacts(steps=steps, length=len(step_calls(episode, runner.system)), seconds=seconds)


def _collect(loaded: LoadedRecipe, job: SeedJob) -> None:
    (runner, task), began = loaded.runner_and_task(job), time.monotonic()
    if job.decoy:
        recovered = runner.grade(task, loaded.results.attempt(job.decoy).rollout or "", job.scope)
        seed = admit(runner, task, recovered).model_copy(update={"decoy_steps": [job.decoy.step]})
    else:
        with collecting() as log:
            seed = collect(runner, task, job.scope, _rules(loaded, job))
        # The seed names its one episode itself.
        extend_log(runner.store, seed.id, [entry for entry in log if isinstance(entry, LoggedRequest)], anew=True)
    loaded.results.put_seed(job, seed, seed_facts(runner, task, seed, time.monotonic() - began))


def _rules(loaded: LoadedRecipe, job: SeedJob) -> ReplayRules:
    """Stored before the first call, so that a seed which is run again, on any day, asks what it has paid for."""
    store = loaded.dataset.store
    if (rules := store.get("rules", job.id, ReplayRules)) is None:
        begun_in_format_1 = loaded.budget.ledger.refresh().accounts.get(job.scope.account, Usage()).calls > 0
        store.put("rules", job.id, rules := ReplayRules() if begun_in_format_1 else ReplayRules.starting_now())
    return rules


def _inject(loaded: LoadedRecipe, job: AttemptJob, rollouts: int) -> Attempt:
    point, results = injection_point(loaded, job), loaded.results
    method = replace(loaded.method, evidence=loaded.method.evidence.with_at_least(rollouts))
    if short_of_evidence := results.find_attempt(job):
        return resume_attempt(short_of_evidence, point, method, job.scope)
    if earlier := find_earlier(results.store, loaded.plan, job, point.seed):
        check_again = earlier.checked_with != checked_with(loaded.plan, point.task)
        return resume_attempt(earlier.attempt, point, method, job.scope, check_again=check_again)
    return attempt(point, job.sample, method, job.scope)


def _search(loaded: LoadedRecipe, job: SearchJob) -> Attempt:
    (runner, task), results = loaded.runner_and_task(job.seed), loaded.results
    if short_of_evidence := results.find_attempt(job):
        return resume_natural(short_of_evidence, runner, task, loaded.method.evidence)
    earlier = job.control_of and results.attempt(job.control_of)
    return NaturalAttempt(job, _start(loaded, job.seed), earlier, loaded.method).run()
