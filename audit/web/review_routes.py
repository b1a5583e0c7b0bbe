"""What the review page may ask of its session."""

from ...core.text import Json
from ..reviews.stored_reviews import ReviewRating
from .labelling_session import Finding, LabellingSession
from .review_session import Pick, ReviewSession


def answer(review: ReviewSession | LabellingSession, method: str, path: list[str], body: bytes) -> tuple[int, Json]:
    """The status and the reply. `path` is relative to the page."""
    match method, *path:
        case "GET", "traces":
            return 200, review.overview()
        case "GET", "traces", key if key in review.sampled:
            return 200, review.open(key)
        case "POST", "traces", key, "pick" if key in review.sampled and isinstance(review, ReviewSession):
            return 200, review.pick(key, Pick.model_validate_json(body, strict=True))
        case "POST", "traces", key, "rating" if key in review.sampled and isinstance(review, ReviewSession):
            return 200, review.rate(key, ReviewRating.model_validate_json(body, strict=True))
        case "POST", "traces", key, "label" if key in review.sampled and isinstance(review, LabellingSession):
            return 200, review.label(key, Finding.model_validate_json(body, strict=True))
    return 404, {"error": "That is not part of this review. Reload the page."}
