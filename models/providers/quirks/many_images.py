"""In a request with over 20 images, Claude takes none that is over 2,000 pixels a side."""

from ....core.text import Json
from ...image_parts import data_url, decoded, urls_in
from ...image_scaling import fit as scaled
from ...reply import Refused
from ...shared_images import once_per_image
from .model_facts import ModelFacts

MANY = 20
SIDE = 2000


def fit(request: Json, model: ModelFacts) -> None:
    if not model.is_claude or sum(len(urls_in(message)) for message in request["messages"]) <= MANY:
        return
    for message in filter(urls_in, request["messages"]):
        for part in message["content"]:
            if part["type"] == "image_url":
                part["image_url"]["url"] = _smaller(part["image_url"]["url"])


@once_per_image
def _smaller(url: str) -> str:
    """Each call of an episode sends its earlier images again."""
    try:
        return data_url(scaled(decoded(url), SIDE))
    except ValueError as error:
        raise Refused(f"an image cannot be sent: {error}.") from None
