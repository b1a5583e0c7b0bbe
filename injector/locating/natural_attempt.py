"""A natural trace, top to bottom: find the step of a run that failed by itself, and keep it only on evidence."""

from dataclasses import replace

from ...core.records import digest
from ...core.version import VERSION
from ...seeds.collect import FAILED, admit
from ...seeds.source_runner import GradedEpisode, SourceRunner
from ...seeds.task import Task
from ..attempt_record import Attempt, SearchFindings
from ..checks.checker import check
from ..checks.step_owners import claim, first_owner, is_taken
from ..evidence import EvidenceChain, control, require_replay
from ..fork_point import ForkPoint
from ..method import EvidenceSettings, InjectionSetup, method_hash
from ..outcomes import DRIFT, DUPLICATE, KEPT, NEVER_PASSED, PASSED, REGRADED, TOO_SHORT, Dropped
from ..resume_attempt import why_no_failure
from ..scheduling.jobs import SearchJob
from ..step_contents import words_of
from ..step_facts import facts_of
from .repair import repair
from .step_search import GoodBranch, StepSearch, rerun


class NaturalAttempt:
    """One search job. `start` is its task's seed at step 0, and `earlier` is the attempt in which a control failed."""

    def __init__(self, job: SearchJob, start: ForkPoint, earlier: Attempt | None, method: InjectionSetup) -> None:
        self._job, self._start, self._earlier, self._method = job, start, earlier, method
        self._found = SearchFindings(job=job)
        self._chain: EvidenceChain | None = None
        self._mode: str | None = None

    def run(self) -> Attempt:
        """Stops at the first no."""
        method = self._method
        try:
            failed = self._failed_run()
            good = self._locate(failed)
            self._chain = chain = EvidenceChain(self._fork(failed, good), self._job.scope)
            played = chain.first_rollout(replace(failed, t=good.t).call.reply)
            chain.require_failure()
            require_replay(chain.point, played.episode)
            verdict = check(chain.point, played, method.checker, method.taxonomy, method.allow, self._job.scope)
            self._mode = next(iter(verdict.modes), None)
            self._found = self._found.model_copy(update={"good_goes_on": chain.goes_on(chain.point.episode)})
            chain.complete(method.evidence)
        except Dropped as dropped:
            return self._result(dropped.outcome, dropped.reason)
        repairer = {"injector_model": method.injector.settings.label} if self._found.repair else {}
        support = chain.support(method.checker, verdict.findings).model_copy(update=repairer)
        return self._result(KEPT, "").model_copy(update={"support": support})

    def _failed_run(self) -> ForkPoint:
        start, played = self._start, self._run_to_search()
        if played.result != "fail":
            raise Dropped(PASSED) if played.result == "pass" else Dropped(played.why_void, played.detail)
        self._found = self._found.model_copy(update={"failure": played.key})
        if (seed := admit(start.runner, start.task, played)).outcome != FAILED:
            raise Dropped("not_the_agent", seed.detail)
        if len((failed := replace(start, seed=seed)).steps) < self._method.min_steps:
            raise Dropped(TOO_SHORT)
        if any(is_taken(start.runner.store, _key(failed, t), self._job.id) for t in range(len(failed.steps))):
            raise Dropped(DUPLICATE)
        require_replay(failed, played.episode)
        return failed

    def _run_to_search(self) -> GradedEpisode:
        job, start = self._job, self._start
        if earlier := self._earlier:
            return control(replace(start, seed=earlier.seed, t=earlier.step), len(earlier.controls) - 1, job.id)
        if job.sample:
            return rerun(start, job.sample - 1, job.id)
        return start.runner.grade(start.task, start.seed.episode or "", job.scope)

    def _locate(self, failed: ForkPoint) -> GoodBranch:
        search = StepSearch(failed, self._job.id, checked=self._method.checker is not None)
        own_steps = [facts.step for facts in facts_of(failed.episode, failed.runner.system, failed.task)]
        try:
            good = search.run(may_be_terminal=self._job.may_be_terminal, seed_passed=self._start.seed.admitted)
        except Dropped as dropped:
            # A repair shows that a step can be bettered, and only a checker can say that the error began there.
            if dropped.outcome != NEVER_PASSED or self._method.checker is None:
                raise
            good, told = repair(failed, own_steps, self._method.injector, self._job.scope)
            self._found = self._found.model_copy(update={"repair": told})
        finally:
            self._found = self._found.model_copy(update={"reruns": search.reruns})
        if good.t not in own_steps:
            speaker = failed.steps[good.t].speaker
            raise Dropped("not_the_agent", f"the pass rate falls at step {good.t}, by {speaker}, which takes no label.")
        return good

    def _fork(self, failed: ForkPoint, good: GoodBranch) -> ForkPoint:
        runner, key = failed.runner, _key(failed, good.t)
        if not claim(runner.store, key, self._job.id):
            raise Dropped(DUPLICATE)
        # A search that is done again may end on another good step, which would reroll the evidence.
        first = first_owner(runner.store, digest(key, "good step"), good.passed.key)
        if not (seed := admit(runner, failed.task, runner.grade(failed.task, first, self._job.scope))).admitted:
            raise Dropped(DRIFT, seed.detail)
        return replace(failed, seed=seed, t=good.t)

    def _result(self, outcome: str, detail: str) -> Attempt:
        job = self._job
        if self._chain:
            made = self._chain.attempt(outcome, detail, None, mode=self._mode, sample=job.sample)
            return made.model_copy(update={"search": self._found})
        return Attempt(
            id=digest(job.id, self._start.seed.id)[:16],
            seed=self._start.seed,
            search=self._found,
            step=None,
            position=None,
            mode=None,
            sample=job.sample,
            outcome=outcome,
            detail=detail,
            warmstart_version=VERSION,
            method_hash=method_hash(),
        )


def resume_natural(kept: Attempt, runner: SourceRunner, task: Task, evidence: EvidenceSettings) -> Attempt:
    """Take a kept attempt on from its stored fork, under today's grader, and with no less evidence than it had."""
    assert kept.search and kept.support and kept.step is not None
    had, scope, point = kept.support, kept.search.job.scope, ForkPoint(runner, task, kept.seed, kept.step)
    chain = EvidenceChain(point, scope)
    seed = kept.seed.model_copy(update={"grader_version": runner.benchmark.grader.version})
    try:
        if runner.grade(point.task, seed.episode or "", scope).result != "pass":
            raise Dropped(REGRADED, "the run from its good step no longer passes")
        if why := why_no_failure(chain.first_rollout(runner.episode(kept.rollout or "").calls[point.at].reply)):
            raise Dropped(REGRADED, why)
        chain.complete(had.topped_up_to(evidence))
    except Dropped as dropped:
        outcome, detail, support = dropped.outcome, dropped.reason, had if dropped.outcome == REGRADED else None
    else:
        made = had.model_dump(include={"injector_model", "checker_model", "grader_reason"})
        outcome, detail, support = KEPT, "", chain.support(None, had.checks).model_copy(update=made)
    ended = {"outcome": outcome, "detail": detail, "support": support, "controls": chain.control_verdicts}
    return kept.model_copy(update=ended | {"seed": seed})


def _key(failed: ForkPoint, t: int) -> str:
    """Of the run's words as far as step t, since a run that begins with them holds the same error."""
    said = [words_of(step) for step in failed.steps[: t + 1]]
    return digest("natural", failed.runner.name, failed.runner.key, failed.task.key, said)
