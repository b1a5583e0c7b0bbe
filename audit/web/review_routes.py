"""What the review page may ask of its session."""

from pydantic import BaseModel

from ...core.text import Json
from ..reviews.stored_reviews import ReviewRating
from .labelling_session import Finding, LabellingSession
from .review_changes import ChangeContext, ReviewRefusal
from .review_session import Pick, ReviewSession


class _Body(BaseModel, extra="allow"):
    context: ChangeContext | None = None


def answer(review: ReviewSession | LabellingSession, method: str, path: list[str], body: bytes) -> tuple[int, Json]:
    """The status and the reply. `path` is relative to the page."""
    try:
        match method, *path:
            case "GET", "traces":
                return 200, review.overview()
            case "GET", "traces", key if key in review.sampled:
                return 200, review.open(key)
            case "POST", "traces", key, what if key in review.sampled and (saved := _save(review, key, what, body)):
                return 200, saved
    except ReviewRefusal as refusal:
        return refusal.status, {"error": str(refusal), **refusal.told}
    return 404, {
        "error": "That is not part of the review that is now at this address. Reload the page to see that one."
    }


def _save(review: ReviewSession | LabellingSession, key: str, what: str, body: bytes) -> Json | None:
    sent = _Body.model_validate_json(body, strict=True)
    if sent.context and sent.context.review != review.id:
        return None
    match what, review:
        case "pick", ReviewSession():
            return review.pick(key, Pick.model_validate(sent.model_extra, strict=True))
        case "rating", ReviewSession():
            return review.rate(key, ReviewRating.model_validate(sent.model_extra, strict=True), sent.context)
        case "label", LabellingSession():
            return review.label(key, Finding.model_validate(sent.model_extra, strict=True), sent.context)
    return None
