"""The evidence for a fork of either origin: rollouts from its bad step fail, and controls from its good one pass."""

from collections.abc import Callable
from functools import cached_property

from ..agents.episode import Episode
from ..agents.steps import steps_of
from ..agents.tape import Drift
from ..core.records import digest
from ..core.step import Step
from ..core.version import VERSION
from ..models.job_log import log_episode
from ..models.model import Model, Scope
from ..models.reply import Reply
from ..seeds.source_runner import GradedEpisode
from .attempt_record import Attempt, CheckerFindings, LabelEvidence
from .checks.checker import why_it_failed
from .fork_point import ForkPoint, InjectionPoint
from .method import EvidenceSettings, method_hash
from .outcomes import DRIFT, RECOVERED, Dropped
from .step_contents import all_text
from .step_facts import position

Regrade = Callable[[GradedEpisode, Scope], GradedEpisode]
"""Gives a rollout the result that it has under the fork's mode."""


class EvidenceChain:
    """The fresh runs of one fork. Each method raises Dropped at the first run that speaks against the label."""

    def __init__(self, point: ForkPoint, scope: Scope) -> None:
        self.point, self._scope = point, scope
        self.rollouts: list[GradedEpisode] = []
        self.controls: list[GradedEpisode] = []
        self._bad_step: tuple[Reply, Regrade] | None = None

    @cached_property
    def steps(self) -> list[Step]:
        """Those of the first rollout, which are the trace's."""
        return steps_of(self.rollouts[0].episode, self.point.runner.system)

    @property
    def terminal(self) -> bool:
        """The agent made no call after the bad step. A simulated person's goodbye leaves it the agent's last."""
        return bool(self.rollouts) and self._live_speakers(self.rollouts[0].episode) <= self.point.task.private.keys()

    @property
    def control_verdicts(self) -> list[bool]:
        return [played.result == "pass" for played in self.controls if played.result != "void"]

    def goes_on(self, episode: Episode) -> bool:
        return bool(self._live_speakers(episode))

    def first_rollout(self, bad_step: Reply, regrade: Regrade = lambda played, _: played) -> GradedEpisode:
        """The one that is published. It raises nothing, so that the caller can say what is wrong with it."""
        self._bad_step = bad_step, regrade
        return self._rollout()

    def require_failure(self) -> None:
        """Of the latest rollout."""
        if (played := self.rollouts[-1]).result == "pass":
            raise Dropped(RECOVERED if len(self.rollouts) == 1 else "unstable")
        if played.result == "void":
            raise Dropped(played.why_void, played.detail)

    def complete(self, evidence: EvidenceSettings) -> None:
        """The other rollouts, and the controls. With no live call after the bad step, repeats would prove nothing."""
        point = self.point
        if self.goes_on(self.rollouts[0].episode):
            while len(self.rollouts) < evidence.rollouts:
                self._rollout()
                self.require_failure()
        # A natural fork's passing run was chosen from many, so it counts for nothing if a model went on in it.
        elif isinstance(point, InjectionPoint) or not self.goes_on(point.episode):
            return
        for repeat in range(evidence.controls_for(point.seed)):
            self.controls.append(played := control(point, repeat, self._scope.account))
            if played.result != "pass":
                outcome = "control_failed" if played.result == "fail" else "control_void"
                raise Dropped(outcome, played.detail if played.result == "void" else "")

    def support(self, checker: Model | None, checks: CheckerFindings) -> LabelEvidence:
        """With nothing on how the bad step was made."""
        point = self.point
        live = self.rollouts[0].episode.calls[len(point.tape().calls) :]
        return LabelEvidence(
            agent_model=point.runner.models[point.original.speaker].settings.label,
            injector_model=None,
            checker_model=checker.settings.label if checker else None,
            forge=None,
            candidates=None,
            error=None,
            wrong_answer=None,
            live_steps=sum(call.key.speaker in point.runner.system.speakers for call in live),
            rollouts=len(self.rollouts),
            rollouts_failed=sum(played.result != "pass" for played in self.rollouts),
            rollouts_distinct=self._distinct(self.rollouts),
            controls=len(self.controls),
            controls_passed=sum(played.result == "pass" for played in self.controls),
            controls_distinct=self._distinct(self.controls),
            checks=checks,
            grader_reason=why_it_failed(self.rollouts[0]),
        )

    def attempt(
        self, outcome: str, detail: str, support: LabelEvidence | None, *, mode: str | None, sample: int
    ) -> Attempt:
        point, first = self.point, self.rollouts[0] if self.rollouts else None
        return Attempt(
            id=digest(self._scope.key, point.seed.id, first and first.episode.key)[:16],
            seed=point.seed,
            step=point.t,
            position=position(point.t, len(point.steps)),
            mode=mode,
            sample=sample,
            outcome=outcome,
            detail=detail,
            rollout=first.key if first else None,
            terminal=self.terminal,
            controls=self.control_verdicts,
            support=support,
            warmstart_version=VERSION,
            method_hash=method_hash(),
        )

    def _live_speakers(self, episode: Episode) -> set[str]:
        live = episode.calls[len(self.point.tape().calls) :]
        return {call.key.speaker for call in live} & self.point.runner.system.card.speakers.keys()

    def _rollout(self) -> GradedEpisode:
        assert self._bad_step
        (reply, regrade), point = self._bad_step, self.point
        scope = self._scope.within("rollout", point.seed.id, reply.message, len(self.rollouts), purpose="rollout")
        self.rollouts.append(played := regrade(point.runner.play(point.task, point.tape(reply), scope), scope))
        log_episode(scope.purpose, played.key, played.result, played.detail)  # As it counts under this mode.
        return played

    def _distinct(self, repeats: list[GradedEpisode]) -> int:
        """By their words, since the ids of tool calls always differ."""
        return len({tuple(map(all_text, steps_of(each.episode, self.point.runner.system))) for each in repeats})


def control(point: ForkPoint, repeat: int, account: str) -> GradedEpisode:
    """All forks with the same good step share their controls, so none is ever rerolled."""
    scope = Scope(account, digest("control", point.seed.id, point.t, repeat), "control")
    return point.runner.play(point.task, point.tape(), scope)


def require_replay(point: ForkPoint, episode: Episode) -> None:
    """What is published must replay whole. That reproduces a crash, too."""
    try:
        point.runner.replay(point.task, episode)
    except Drift as drift:
        raise Dropped(DRIFT, str(drift)) from None
