"""Doing a job again that has ended before: for more evidence, or because a grader or a limit has changed.

What it forged and what the checker said still stand, so today's prompts and filters are not run on it.
"""

from dataclasses import replace

from ..models.model import Scope
from ..seeds.source_runner import GradedEpisode
from .attempt import AttemptRunner, attempt
from .attempt_record import Attempt, CheckerFindings, LabelEvidence
from .checks.checker import refuse_unless_allowed
from .forging.by_instruction import ForgedReply
from .fork_point import InjectionPoint
from .method import InjectionSetup, method_hash
from .outcomes import FAULTS, REGRADED, Dropped


def resume_attempt(
    earlier: Attempt, point: InjectionPoint, method: InjectionSetup, scope: Scope, *, check_again: bool = False
) -> Attempt:
    """`check_again` is for when the user has changed the checker, or the reference answer that it is shown."""
    if earlier.support:
        return _ResumedRunner(earlier, earlier.support, point, method, scope, check_again).run()
    # With the same prompts, the journal answers all that was asked before. With others, all would be paid
    # for anew, which is worth it only where the set-up was at fault.
    if earlier.outcome in FAULTS or earlier.method_hash == method_hash():
        return attempt(point, earlier.sample, method, scope)
    return earlier.model_copy(update={"seed": point.seed})


def why_no_failure(published: GradedEpisode) -> str | None:
    """What a changed grader has against a trace's own run, if anything."""
    verdict = {"pass": "passes", "void": f"has no verdict: {published.detail}"}.get(published.result)
    return verdict and f"its answer now {verdict}"


class _ResumedRunner(AttemptRunner):
    """The evidence chain, from the stored step of a kept attempt. It never asks for less evidence than that had."""

    def __init__(
        self,
        kept: Attempt,
        support: LabelEvidence,
        point: InjectionPoint,
        method: InjectionSetup,
        scope: Scope,
        check_again: bool,
    ) -> None:
        evidence = support.topped_up_to(method.evidence)
        rejection = Dropped(kept.first_refusal) if kept.first_refusal else None
        super().__init__(point, kept.sample, replace(method, evidence=evidence), scope, rejection)
        self._kept, self._stored, self._check_again = kept, support, check_again
        self.label = kept.mode or self.label
        self._published = point.runner.episode(kept.rollout or "")

    @property
    def _is_same_run(self) -> bool:
        """False if the run now goes otherwise, as under a lower step limit. It is then checked as a new one."""
        then, now = self._published, self.chain.rollouts[0].episode
        return (then.key, then.termination, then.answer) == (now.key, now.termination, now.answer)

    def _forge(self) -> ForgedReply:
        reply = self._published.calls[self.point.at].reply
        return ForgedReply(reply, self._stored.error or "", self._stored.wrong_answer)

    def _refuse_known_error(self, *, claim: bool) -> None:
        """It has its row already."""

    def _check_first_rollout(self, played: GradedEpisode) -> None:
        if not self._is_same_run:
            return super()._check_first_rollout(played)
        if why := why_no_failure(played):
            raise Dropped(REGRADED, why)
        return None

    def _check(self) -> CheckerFindings:
        if self._check_again or not self._is_same_run:
            return super()._check()
        refuse_unless_allowed(self._stored.checks, self.method.allow)
        return self._stored.checks

    def _result(self, outcome: str, detail: str, support: LabelEvidence | None) -> Attempt:
        reason = self._stored.grader_reason
        # The reason stays the one that the checker saw. With none, its row has no prompts, and judges' stored results
        # hold only while that stays so.
        if support and self._is_same_run and (reason is None or not self._check_again):
            support = support.model_copy(update={"grader_reason": reason})
        result = super()._result(outcome, detail, self._stored if outcome == REGRADED else support)
        made_by = self._kept.model_dump(include={"warmstart_version", "method_hash"})
        return result.model_copy(update=made_by) if self._is_same_run else result
