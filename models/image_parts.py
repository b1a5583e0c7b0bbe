"""Images in a request: writing them, finding them, and the most tokens that one can cost."""

import base64
import io
import math
import re
from collections.abc import Iterable
from itertools import groupby

from PIL import Image

from ..core.text import Json
from .shared_images import once_per_image, shared

Piece = str | bytes
"""Text, or an image."""

DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,(.+)", re.DOTALL)

_SIGNATURES = {"png": (0, b"\x89PNG"), "jpeg": (0, b"\xff\xd8"), "gif": (0, b"GIF8"), "webp": (8, b"WEBP")}


def media_type(image: bytes) -> str:
    for kind, (offset, signature) in _SIGNATURES.items():
        if image.startswith(signature, offset):
            return f"image/{kind}"
    raise ValueError("an image is not PNG, JPEG, GIF or WebP")


def data_url(image: bytes) -> str:
    return f"data:{media_type(image)};base64,{base64.b64encode(image).decode()}"


def image_part(image: bytes) -> Json:
    return {"type": "image_url", "image_url": {"url": shared(data_url(image))}}


def content_parts(pieces: Iterable[Piece], between: str = "\n") -> list[Json]:
    """A message's content. Neighbouring texts become one part."""
    parts: list[Json] = []
    for is_text, group in groupby(pieces, key=lambda piece: isinstance(piece, str)):
        if is_text:
            parts.append({"type": "text", "text": between.join(map(str, group))})
        else:
            parts += [image_part(image) for image in group if isinstance(image, bytes)]
    return parts


def decoded(url: str) -> bytes:
    return base64.b64decode(url.partition(",")[2])


def urls_in(message: Json) -> list[str]:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def images_in(message: Json) -> list[bytes]:
    return [decoded(url) for url in urls_in(message)]


@once_per_image
def _size(url: str) -> tuple[int, int]:
    return Image.open(io.BytesIO(decoded(url))).size


def most_tokens(url: str, model: str) -> int:
    """Providers charge by pixels and not by bytes: a blank page is a few kilobytes, and thousands of tokens."""
    width, height = _size(url)
    if "gpt-4o-mini" in model:
        # It bills 2,833 tokens, and 5,667 for each of up to 8 tiles.
        return 2833 + 5667 * 8
    # Patches of 28 pixels are the finest in common use, and small models bill each up to 2.5 times.
    # Some scale every image up to a fixed number of tokens, which the floor covers.
    return max(math.ceil(2.5 * math.ceil(width / 28) * math.ceil(height / 28)), 3500)
