"""Injection, top to bottom: forge one step of a seed, let the run go on, and keep it only on evidence."""

from functools import partial

from ..models.model import Scope
from ..models.reply import CutOff, Refused, Unreadable
from ..seeds.source_runner import GradedEpisode
from ..taxonomy.modes import Mode
from .attempt_record import Attempt, CheckerFindings, LabelEvidence
from .checks.answer_visibility import answer_is_visible
from .checks.checker import OBJECTION, check, refuse_unreadable_step, without_grader_text
from .checks.filters import no_neighbour, refuse_bad_step
from .checks.filters.filter_input import FilterInput
from .checks.format_failures import for_mode
from .checks.step_owners import StepClaims
from .evidence import EvidenceChain, require_replay
from .forging.by_edit import forge_by_edit
from .forging.by_instruction import ForgedReply, forge_by_instruction
from .forging.style_distance import style_distance
from .fork_point import InjectionPoint
from .method import InjectionSetup
from .outcomes import DUPLICATE, FORGE_AGAIN, KEPT, Dropped
from .prompt_fitting import TooLong
from .step_contents import errored


def attempt(point: InjectionPoint, sample: int, method: InjectionSetup, scope: Scope) -> Attempt:
    """Stops at the first no. A step that is refused is forged once more, with the reason."""
    first = AttemptRunner(point, sample, method, scope, None)
    result = first.run()
    # A scouted plan stays as it is, so writing it again would show the same mode.
    if result.outcome in FORGE_AGAIN and not (point.plan and result.outcome == "wrong_mode"):
        return AttemptRunner(point, sample, method, scope, Dropped(result.outcome, result.detail)).run()
    return result


class AttemptRunner:
    """Forges one step, and puts it through every check. `rejection` is why the last forging was refused."""

    def __init__(
        self, point: InjectionPoint, sample: int, method: InjectionSetup, scope: Scope, rejection: Dropped | None
    ) -> None:
        self.point, self.sample, self.method, self.scope, self.rejection = point, sample, method, scope, rejection
        self.chain = EvidenceChain(point, scope)
        self.label = point.mode.code
        self._claims = StepClaims(point, method, scope.key)

    def run(self) -> Attempt:
        try:
            forged = self._forge()
            self._check_first_rollout(self.chain.first_rollout(forged.reply, partial(for_mode, self.point)))
            self._refuse_known_error(claim=False)
            checks = self._check()
            self.chain.complete(self.method.evidence)
            self._refuse_known_error(claim=True)
        except Dropped as rejection:
            self._claims.give_back(rejection.outcome)
            return self._result(rejection.outcome, rejection.reason, None)
        return self._result(KEPT, "", self._support(forged, checks))

    def _forge(self) -> ForgedReply:
        point = self.point
        if self._shows_answer(point.mode):
            raise Dropped("answer_visible")
        if self.method.checker:
            refuse_unreadable_step(point, self.method.checker, self.method.taxonomy)
        candidates, rejections = [], []
        for number in range(self.method.candidates):
            try:
                candidates.append(self._candidate(number))
            except Dropped as rejection:
                rejections.append(rejection)
        candidates.sort(key=lambda each: style_distance(point.step_with(each.reply), point.original, point.steps))
        if forged := next((each for each in candidates if self._claims.take_step(each.reply)), None):
            return forged
        raise Dropped(DUPLICATE) if candidates else rejections[0]

    def _candidate(self, number: int) -> ForgedReply:
        point, forge = self.point, forge_by_edit if self.method.forge == "edit" else forge_by_instruction
        rejection = self.rejection and without_grader_text(point, self.rejection)
        try:
            forged = forge(point, self.method.injector, self.scope, self.sample, rejection, number)
        except (Unreadable, TooLong, CutOff, Refused) as error:
            outcome = {CutOff: "cut_off", Refused: "refused"}.get(type(error), "unforgeable")
            raise Dropped(outcome, str(error)) from None
        step = point.step_with(forged.reply)
        refuse_bad_step(step, point.steps, point.t, point.mode, question=point.task.problem.question, told=forged.told)
        return forged

    def _refuse_known_error(self, *, claim: bool) -> None:
        """It is claimed last of all, so that only a kept trace stands in another's way."""
        if not self._claims.is_new_error(self.chain.steps, self.chain.rollouts[0].episode.answer, take=claim):
            raise Dropped(DUPLICATE, "another attempt on this seed led to the same wrong actions.")

    def _check_first_rollout(self, played: GradedEpisode) -> None:
        self.chain.require_failure()
        if objection := self._against(self.point.mode):
            raise objection
        require_replay(self.point, played.episode)

    def _check(self) -> CheckerFindings:
        method = self.method
        if method.checker is None:
            self._refuse_later_error()
        verdict = check(self.point, self.chain.rollouts[0], method.checker, method.taxonomy, method.allow, self.scope)
        self.label = self.point.mode.code
        if verdict.modes:
            if (label := self._label_from(verdict.modes)) is None:
                raise Dropped("wrong_mode", f"{OBJECTION}it shows {verdict.modes[0]}. {verdict.findings.reason}")
            self.label = label
        return verdict.findings

    def _label_from(self, fitting: list[str]) -> str | None:
        """The mode that was asked for, unless the checker holds that it fits less well than another."""
        asked = self.point.mode.code
        return asked if asked in fitting else next(filter(self._may_be_kept_as, fitting), None)

    def _may_be_kept_as(self, code: str) -> bool:
        """Another mode must be wanted at this step, and the run must have failed in a way that counts for it too."""
        point, other = self.point, self.method.taxonomy.find(code)
        wanted = code in point.other_modes and point.mode.effect != "breaks"
        return wanted and not self._shows_answer(other) and self._against(other) is None and not self._strays(other)

    def _strays(self, mode: Mode) -> bool:
        """A click that was forged for another mode has not been held to what a misplaced one must be."""
        point, step = self.point, self.chain.steps[self.point.t]
        given = FilterInput(step, point.original, point.steps, mode, point.task.problem.question, told="")
        return no_neighbour.reason_to_refuse(given) is not None

    def _shows_answer(self, mode: Mode) -> bool:
        return not mode.answer_may_be_visible and answer_is_visible(self.point.task, self.point.seen)

    def _against(self, mode: Mode) -> Dropped | None:
        point, steps = self.point, self.chain.steps
        if errored(steps[point.t]) and not errored(point.original) and not mode.may_error:
            return Dropped("step_errored", f"the step raised an error: {(steps[point.t].observation or '')[-300:]}")
        return Dropped("did_not_end") if mode.effect == "ends" and len(steps) >= len(point.steps) else None

    def _refuse_later_error(self) -> None:
        """A harmless change can set the agent off on a slip of its own, which no control shows."""
        point, later = self.point, self.chain.steps[self.point.t + 1 :]
        if not point.mode.may_error and sum(map(errored, later)) > sum(map(errored, point.steps[point.t + 1 :])):
            raise Dropped(
                "other_cause", "a later step raised an error, and no checker can say which step was decisive."
            )

    def _support(self, forged: ForgedReply, checks: CheckerFindings) -> LabelEvidence:
        method = self.method
        made = {
            "forge": method.forge,
            "candidates": method.candidates,
            "injector_model": method.injector.settings.label,
        }
        told = {"error": forged.error, "wrong_answer": forged.wrong_answer}
        return self.chain.support(method.checker, checks).model_copy(update=made | told)

    def _result(self, outcome: str, detail: str, support: LabelEvidence | None) -> Attempt:
        mode = self.label if support else self.point.mode.code
        made = self.chain.attempt(outcome, detail, support, mode=mode, sample=self.sample)
        return made.model_copy(update={"first_refusal": self.rejection and self.rejection.outcome})
