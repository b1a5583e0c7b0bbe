"""The method, top to bottom: forge one step of a seed, let the run go on, and keep it only on evidence."""

from ..agents.steps import steps_of
from ..agents.tape import Drift
from ..core.records import Record, digest
from ..core.version import VERSION
from ..models.model import Scope
from ..models.reply import CutOff, Refused, Unreadable
from ..seeds.source_runner import GradedEpisode
from .attempt_record import Attempt, CheckerFindings, LabelEvidence
from .checks.answer_visibility import answer_is_visible
from .checks.checker import check, why_it_failed, without_grader_text
from .checks.filters import refuse_bad_step
from .checks.format_failures import for_mode
from .forging.by_edit import forge_by_edit
from .forging.by_instruction import ForgedReply, forge_by_instruction
from .forging.style_distance import style_distance
from .injection_point import InjectionPoint
from .method import InjectionSetup, method_hash
from .outcomes import DRIFT, DUPLICATE, FORGE_AGAIN, KEPT, RECOVERED, Dropped
from .step_contents import all_text, errored
from .step_facts import position


class ForgedStepOwner(Record):
    """Which attempt forged a step first."""

    owner: str


def attempt(point: InjectionPoint, sample: int, method: InjectionSetup, scope: Scope) -> Attempt:
    """Stops at the first no. A step that is refused is forged once more, with the reason."""
    first = AttemptRunner(point, sample, method, scope, None)
    result = first.run()
    if result.outcome in FORGE_AGAIN:
        return AttemptRunner(point, sample, method, scope, Dropped(result.outcome, result.detail)).run()
    return result


class AttemptRunner:
    """Forges one step, and puts it through every check. `rejection` is why the last forging was rejected."""

    def __init__(
        self, point: InjectionPoint, sample: int, method: InjectionSetup, scope: Scope, rejection: Dropped | None
    ) -> None:
        self.point, self.sample, self.method, self.scope, self.rejection = point, sample, method, scope, rejection
        self.rollouts: list[GradedEpisode] = []
        self.controls: list[GradedEpisode] = []
        self.terminal = False

    def run(self) -> Attempt:
        try:
            forged = self._forge()
            self._check_first_rollout(self._rollout(forged))
            checks = self._check()
            if not self.terminal:  # With no live call, repeats would prove nothing.
                self._other_rollouts(forged)
                self._controls()
        except Dropped as rejection:
            return self._result(rejection.outcome, rejection.reason, None)
        return self._result(KEPT, "", self._support(forged, checks))

    def _forge(self) -> ForgedReply:
        point = self.point
        if not point.mode.answer_may_be_visible and answer_is_visible(point.task, point.seen):
            raise Dropped("answer_visible")
        candidates, rejections = [], []
        for number in range(self.method.candidates):
            try:
                candidates.append(self._candidate(number))
            except Dropped as rejection:
                rejections.append(rejection)
        candidates.sort(key=lambda each: style_distance(point.step_with(each.reply), point.original, point.steps))
        if forged := next(filter(self._claim, candidates), None):
            return forged
        raise Dropped(DUPLICATE) if candidates else rejections[0]

    def _candidate(self, number: int) -> ForgedReply:
        point, forge = self.point, forge_by_edit if self.method.forge == "edit" else forge_by_instruction
        rejection = self.rejection and without_grader_text(point, self.rejection)
        try:
            forged = forge(point, self.method.injector, self.scope, self.sample, rejection, number)
        except (Unreadable, CutOff, Refused) as error:
            outcome = {Unreadable: "unforgeable", CutOff: "cut_off", Refused: "refused"}[type(error)]
            raise Dropped(outcome, str(error)) from None
        step = point.step_with(forged.reply)
        refuse_bad_step(step, point.steps, point.t, point.mode, question=point.task.problem.question, told=forged.told)
        return forged

    def _claim(self, forged: ForgedReply) -> bool:
        """One forged step gets one row: a second would repeat it, perhaps under another mode."""
        store, point = self.point.runner.store, self.point
        words = all_text(point.step_with(forged.reply)).split()
        key = digest(point.seed.id, point.t, words, self.method.forge, self.method.injector.settings.identity())
        with store.lock(key):
            claim = store.get("claims", key, ForgedStepOwner)
            if claim is None:
                store.put("claims", key, claim := ForgedStepOwner(owner=self.scope.key))
        return claim.owner == self.scope.key

    def _check_first_rollout(self, played: GradedEpisode) -> None:
        """It is the one that is published, so it must also replay whole. That reproduces a crash, too."""
        point = self.point
        steps, live = steps_of(played.episode, point.runner.system), played.episode.calls[len(point.tape().calls) :]
        self.terminal = not any(call.key.speaker in point.runner.system.card.speakers for call in live)
        if played.result == "pass":
            raise Dropped(RECOVERED)
        self._must_fail(played)
        if errored(steps[point.t]) and not errored(point.original) and not point.mode.may_error:
            raise Dropped("step_errored", f"the step raised an error: {(steps[point.t].observation or '')[-300:]}")
        if point.mode.effect == "ends" and len(steps) >= len(point.steps):
            raise Dropped("did_not_end")
        try:
            point.runner.replay(point.task, played.episode)
        except Drift as drift:
            raise Dropped(DRIFT, str(drift)) from None

    def _check(self) -> CheckerFindings:
        if self.method.checker is None:
            self._refuse_later_error()
            return CheckerFindings(checked=False)
        return check(self.point, self.rollouts[0], self.method.checker, self.method.taxonomy, self.scope)

    def _refuse_later_error(self) -> None:
        """A harmless change can set the agent off on a slip of its own, which no control shows."""
        point = self.point
        later = steps_of(self.rollouts[0].episode, point.runner.system)[point.t + 1 :]
        if not point.mode.may_error and sum(map(errored, later)) > sum(map(errored, point.steps[point.t + 1 :])):
            raise Dropped(
                "other_cause", "a later step raised an error, and no checker can say which step was decisive."
            )

    def _other_rollouts(self, forged: ForgedReply) -> None:
        while len(self.rollouts) < self.method.evidence.rollouts:
            self._must_fail(self._rollout(forged))

    def _controls(self) -> None:
        point = self.point
        # Only a control can show that a decoy, left alone, passes.
        for repeat in range(max(self.method.evidence.controls, 1 if point.seed.decoy_steps else 0)):
            shared = Scope(self.scope.account, digest("control", point.seed.id, point.t, repeat), "control")
            self.controls.append(played := point.runner.play(point.task, point.tape(), shared))
            if played.result != "pass":
                outcome = "control_failed" if played.result == "fail" else "control_void"
                raise Dropped(outcome, played.detail if played.result == "void" else "")

    def _rollout(self, forged: ForgedReply) -> GradedEpisode:
        which = self.point.seed.id, forged.reply.message, len(self.rollouts)
        scope = self.scope.within("rollout", *which, purpose="rollout")
        played = self.point.runner.play(self.point.task, self.point.tape(forged.reply), scope)
        self.rollouts.append(for_mode(self.point, played, scope))
        return self.rollouts[-1]

    def _must_fail(self, played: GradedEpisode) -> None:
        if played.result == "pass":
            raise Dropped("unstable")
        if played.result == "void":
            raise Dropped(played.why_void, played.detail)

    def _support(self, forged: ForgedReply, checks: CheckerFindings) -> LabelEvidence:
        point, method = self.point, self.method
        live = self.rollouts[0].episode.calls[len(point.tape().calls) :]
        return LabelEvidence(
            agent_model=point.runner.models[point.original.speaker].settings.label,
            injector_model=method.injector.settings.label,
            checker_model=method.checker.settings.label if method.checker else None,
            forge=method.forge,
            candidates=method.candidates,
            error=forged.error,
            wrong_answer=forged.wrong_answer,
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

    def _distinct(self, repeats: list[GradedEpisode]) -> int:
        """By their words, since the ids of tool calls always differ."""
        return len({tuple(map(all_text, steps_of(each.episode, self.point.runner.system))) for each in repeats})

    def _result(self, outcome: str, detail: str, support: LabelEvidence | None) -> Attempt:
        point, first = self.point, self.rollouts[0] if self.rollouts else None
        return Attempt(
            id=digest(self.scope.key, point.seed.id, first and first.episode.key)[:16],
            seed=point.seed,
            step=point.t,
            position=position(point.t, len(point.steps)),
            mode=point.mode.code,
            sample=self.sample,
            outcome=outcome,
            detail=detail,
            first_refusal=self.rejection.outcome if self.rejection else None,
            rollout=first.key if first else None,
            terminal=self.terminal,
            controls=[played.result == "pass" for played in self.controls if played.result != "void"],
            support=support,
            warmstart_version=VERSION,
            method_hash=method_hash(),
        )
