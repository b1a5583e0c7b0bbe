"""Running the agent again from the prefixes of a failed run, until the step at which its pass rate falls is known."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

from ...agents.steps import step_calls, steps_of
from ...agents.tape import PendingCall, Tape
from ...core.records import digest
from ...models.model import Scope
from ...models.reply import CutOff, Refused
from ...seeds.source_runner import GradedEpisode
from ..fork_point import ForkPoint
from ..outcomes import NEVER_PASSED, TERMINAL, Dropped
from ..step_contents import words_of
from .pass_rates import PassRates

BEFORE_A_PASS = 3
"""Reruns that all fail, after which the whole task is run until one passes."""
WHOLE_RUNS = {False: 5, True: 10}
"""Such runs after which the search ends, by whether the task's seed passed."""
MOST_RERUNS = 20
"""And four more each time that the run's length doubles."""
MOST_VOID = 3
"""Reruns with no verdict, and one more for every three with one. They tell nothing, and many would bias the rest."""


class GoodBranch(NamedTuple):
    """A run that is the failed one's up to step `t`, takes another step there, and passes."""

    t: int
    passed: GradedEpisode


class StepSearch:
    """The search on one failed run. `failed` is that run, at any step."""

    def __init__(self, failed: ForkPoint, account: str, *, checked: bool) -> None:
        self._failed, self._account = failed, account
        self._rates = PassRates(len(failed.steps), checked=checked)
        self._repeats: Counter[int] = Counter()
        self._passed: defaultdict[int, list[GradedEpisode]] = defaultdict(list)
        self._written: list[range] = []
        """For each rerun, the steps that it wrote as the failed run had. It wrote the next one otherwise."""
        self._void = self._passes = self._whole_runs = 0
        self.reruns = 0

    def run(self, *, may_be_terminal: bool, seed_passed: bool) -> GoodBranch:
        """Raises Dropped unless one step stands out, and a rerun from just before it has passed."""
        most = MOST_RERUNS + int(4 * math.log2(len(self._failed.steps)))
        while (t := self._rates.decisive_step(self._only_repeated())) not in self._passed:
            if not may_be_terminal and self._rates.points_to_last_step():
                raise Dropped(TERMINAL)
            if not self._passes and self._whole_runs == WHOLE_RUNS[seed_passed]:
                raise Dropped(NEVER_PASSED, f"none of {self.reruns} reruns passed, {self._whole_runs} from the start.")
            if self.reruns == most:
                raise Dropped("no_single_step", f"after {most} reruns, no one step explains the failure.")
            in_doubt = not self._passes and self.reruns >= BEFORE_A_PASS
            self._rerun(0 if in_doubt else self._rates.next_start() if t is None else t)
        assert t is not None
        # By hash, so that failures which share these reruns do not all stake their labels on one good step.
        return GoodBranch(t, min(self._passed[t], key=lambda played: digest(self._failed.seed.id, played.episode.key)))

    def _rerun(self, start: int) -> None:
        point, repeat = replace(self._failed, t=start), self._repeats[start]
        self._repeats[start] += 1
        try:
            played = rerun(point, repeat, self._account)
        except Dropped:
            self._void += 1
            if self._void >= MOST_VOID + self.reruns // 3:
                raise
            return
        if played.key == self._failed.seed.episode:  # It was chosen because it failed, so it is no sample.
            return
        self.reruns += 1
        self._whole_runs += start == 0
        if (parted := parts_at(point, played)) is not None:
            self._written.append(range(start, parted))
        if played.result != "pass":
            self._rates.add_failure(start)
            return
        self._passes += 1
        self._rates.add_pass(start, start if parted is None else parted)
        if parted is not None:
            self._passed[parted].append(played)

    def _only_repeated(self) -> dict[int, int]:
        """For each step that no rerun has written otherwise, how many have repeated it."""
        varied = {same.stop for same in self._written}
        return Counter(t for same in self._written for t in same if t not in varied)


def rerun(point: ForkPoint, repeat: int, account: str) -> GradedEpisode:
    """Keep the steps before `t`, and have the agent write the rest anew. Raises Dropped if that gives no verdict.

    Runs with the same prefix share their reruns.
    """
    runner, calls, anew = point.runner, list(point.episode.calls), _written_anew(point)
    kept = [call for index, call in enumerate(calls) if call.after <= point.at and index not in anew]
    prefix = sorted(digest(call.key, call.reply.message) for call in kept)
    key = digest("rerun", runner.name, point.task.id, prefix, point.call.key, repeat)
    scope = Scope(account, key, "search")
    for index in anew:
        ask = PendingCall(calls[index].key, point.request_of(calls[index]))
        try:
            calls[index] = calls[index].model_copy(update={"reply": runner.complete(point.task, ask, scope)})
        except (CutOff, Refused) as error:
            raise Dropped("cut_off" if isinstance(error, CutOff) else "refused", str(error)) from None
    played = runner.play(point.task, Tape.cut(point.episode.model_copy(update={"calls": calls}), point.at), scope)
    if played.result == "void":
        raise Dropped(played.why_void, played.detail)
    return played


def parts_at(point: ForkPoint, played: GradedEpisode) -> int | None:
    """The first step from `t` on in which another run says something else. None if the runs part in another way."""
    system, episodes = point.runner.system, (point.episode, played.episode)
    own, other = ([each.calls[index].key for index in step_calls(each, system)] for each in episodes)
    steps = steps_of(played.episode, system)
    for t in range(point.t, min(len(own), len(other))):
        if own[t] != other[t]:  # A tool or a hidden speaker answered otherwise, so the step was asked another thing.
            break
        if words_of(point.steps[t]) != words_of(steps[t]):
            return t
    return None


def _written_anew(point: ForkPoint) -> list[int]:
    """The calls of step t and of later steps that were asked for beside it, unless a kept call may rest on one."""
    calls = point.episode.calls
    last_asked = max(call.after for call in calls if call.after <= point.at)
    later = step_calls(point.episode, point.runner.system)[point.t :]
    return [index for index in later if calls[index].after <= point.at and index >= last_asked]
