"""What fails only in a mode about format: an answer that lacks the demanded form, and a crash with no right answer."""

from dataclasses import replace

from ...agents.episode import StoredEpisode
from ...core.records import digest
from ...models.model import Scope
from ...seeds.source_runner import GradedEpisode
from ..injection_point import InjectionPoint

STATE_UNREAD = "its task is graded on the state that it left, which is not read after a crash."


def for_mode(point: InjectionPoint, played: GradedEpisode, scope: Scope) -> GradedEpisode:
    """A rollout, with the result that it has under this point's mode."""
    runner, episode = point.runner, played.episode
    if point.mode.effect != "breaks":
        return played
    if episode.termination != "crash":
        return replace(played, result="fail") if played.broke_format else played
    if runner.benchmark.grader.by_state:
        return replace(played, detail=STATE_UNREAD)
    if episode.answer is None and not episode.files:
        return replace(played, result="fail")
    # What it left is graded as if it had then exited cleanly.
    stored, key = runner.store.require("episodes", played.key, StoredEpisode), digest(played.key, "without its crash")
    runner.store.put("episodes", key, stored.model_copy(update={"ending": stored.ending | {"termination": "answered"}}))
    left = for_mode(point, runner.grade(point.task, key, scope), scope)
    return left if left.result == "void" else replace(played, result=left.result)
