"""Doing one job, a seed, an injection or a search, and storing its result."""

import time

from ..agents.replay_rules import ReplayRules
from ..injector.attempt import attempt
from ..injector.attempt_record import Attempt
from ..injector.fork_point import ForkPoint, InjectionPoint
from ..injector.locating.natural_attempt import NaturalAttempt, resume_natural
from ..injector.resume_attempt import resume_attempt
from ..injector.scheduling.jobs import AttemptJob, Job, SearchJob, SeedJob
from ..injector.step_facts import SeedFacts, facts_of
from ..models.spend.ledger import Usage
from ..seeds.collect import admit, collect
from .resuming.earlier_attempts import checked_with, find_earlier
from .setup.loaded_recipe import LoadedRecipe


def do_job(loaded: LoadedRecipe, job: Job) -> None:
    if isinstance(job, SeedJob):
        _collect(loaded, job)
    else:
        began = time.monotonic()
        made = _search(loaded, job) if isinstance(job, SearchJob) else _inject(loaded, job)
        noted = {"chosen_as": loaded.results.reason(job), "seconds": time.monotonic() - began}
        loaded.results.put_attempt(job, made.model_copy(update=noted))


def injection_point(loaded: LoadedRecipe, job: AttemptJob) -> InjectionPoint:
    runner, task = loaded.runner_and_task(job.seed)
    return InjectionPoint(runner, task, loaded.results.seed(job.seed), job.step, loaded.taxonomy.find(job.mode))


def _collect(loaded: LoadedRecipe, job: SeedJob) -> None:
    (runner, task), began = loaded.runner_and_task(job), time.monotonic()
    if job.decoy:
        recovered = runner.grade(task, loaded.results.attempt(job.decoy).rollout or "", job.scope)
        seed = admit(runner, task, recovered).model_copy(update={"decoy_steps": [job.decoy.step]})
    else:
        seed = collect(runner, task, job.scope, _rules(loaded, job))
    episode = runner.episode(seed.episode) if seed.admitted and seed.episode else None
    steps = facts_of(episode, runner.system, task, seed.decoy_steps) if episode else []
    loaded.results.put_seed(job, seed, SeedFacts(steps=steps, seconds=time.monotonic() - began))


def _rules(loaded: LoadedRecipe, job: SeedJob) -> ReplayRules:
    """Stored before the first call, so that a seed which is run again, on any day, asks what it has paid for."""
    store = loaded.dataset.store
    if (rules := store.get("rules", job.id, ReplayRules)) is None:
        begun_in_format_1 = loaded.budget.ledger.refresh().accounts.get(job.scope.account, Usage()).calls > 0
        store.put("rules", job.id, rules := ReplayRules() if begun_in_format_1 else ReplayRules.starting_now())
    return rules


def _inject(loaded: LoadedRecipe, job: AttemptJob) -> Attempt:
    point, method, results = injection_point(loaded, job), loaded.method, loaded.results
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
    return NaturalAttempt(job, ForkPoint(runner, task, results.seed(job.seed), 0), earlier, loaded.method).run()
