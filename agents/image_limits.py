"""Images on their way to a model: refusing one that is over the limits."""

import base64
import io
from typing import Annotated

from PIL import Image
from pydantic import AfterValidator

from ..models.image_parts import DATA_URL, data_url
from ..models.image_scaling import BROKEN, FORMATS, MAX_BYTES, MAX_PIXELS, MAX_SIDE
from ..models.image_scaling import fit as fit
from ..models.shared_images import once_per_image, shared


def check(data: bytes) -> None:
    """Reads the header alone. Raises ValueError."""
    if len(data) > MAX_BYTES:
        raise ValueError(f"an image takes {len(data):,} bytes, and the limit is {MAX_BYTES:,}. Scale it down")
    try:
        width, height = Image.open(io.BytesIO(data), formats=FORMATS).size
    except BROKEN:
        raise ValueError(f"an image must be PNG, JPEG, GIF or WebP, of at most {MAX_PIXELS:,} pixels") from None
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise ValueError(
            f"an image is {width}x{height}, and the limits are {MAX_PIXELS:,} pixels and {MAX_SIDE} a side. "
            "Scale it down"
        )


@once_per_image
def _inline(url: str) -> str:
    # For some providers the host would fetch the address, and so give the agent a way out.
    if not (image := DATA_URL.fullmatch(url)):
        raise ValueError("an image must be a base64 data URL, not an address")
    check(data := base64.b64decode(image[2]))
    return shared(data_url(data))


ImageUrl = Annotated[str, AfterValidator(_inline)]
"""A data URL within the limits, written in one way and with its true media type. Equal ones are one object."""
