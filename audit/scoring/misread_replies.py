"""The replies that were scored as saying something else than the judge meant. It needs only a result's record."""

from collections.abc import Collection, Sequence

from ...core.text import without_thinking
from ...taxonomy.modes import Taxonomy
from ..judging.read_prediction import CLEANED, Prediction, read_as_meant, read_prediction, without_noise
from .accepted_answers import bare_step
from .judge_results import JudgeResult
from .metrics import is_unreadable


def misread(results: Sequence[JudgeResult]) -> dict[int, Prediction | None]:
    """By place in `results`: what the judge meant, where the record can tell."""
    seen = {code for each in results for code in (each.error_mode, each.prediction and each.prediction.error_mode)}
    codes = {code for code in seen if code} | {mode.code for mode in Taxonomy.load().modes}
    found: dict[int, Prediction | None] = {}
    for number, result in enumerate(results):
        if not (reply := result.raw_output) or not result.prediction:
            continue
        if result.protocol == "all_at_once":
            own: Collection[str] = codes if result.error_mode or (result.ground_truth or {}).get("mode") else ()
            if _verdict(meant := read_as_meant(reply, own)) != _verdict(read_prediction(reply, own)):
                found[number] = meant
        elif CLEANED not in result.prediction.parse_warnings and _could_mislead(reply, result):
            # Release 0.1.0 read these with their thinking, and each verdict decided what was asked next.
            found[number] = None
    return found


def rescored(results: Sequence[JudgeResult], meant: dict[int, Prediction | None]) -> list[JudgeResult] | None:
    """The results with each misread reply scored as it was meant. None where a record does not allow that."""
    mended = list(results)
    for number, prediction in meant.items():
        if not (prediction and (notes := results[number].warmstart)):
            return None
        changed = {"prediction": prediction, "score": notes.accepted.score(prediction)}
        mended[number] = results[number].model_copy(update=changed)
    return mended


def _could_mislead(replies: str, result: JudgeResult) -> bool:
    return without_noise(replies) != replies and (without_thinking(replies) != replies or is_unreadable(result))


def _verdict(said: Prediction) -> tuple[str, str, str | None]:
    return (said.agent_name or "").lower(), bare_step(said.step_coord or ""), said.error_mode
