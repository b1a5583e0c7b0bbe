"""Rings on a copy of a screenshot, for a reader that can be given no overlay."""

import io
from functools import lru_cache

from PIL import ImageChops, ImageDraw, ImageFilter

from .pointer import Pointer, pixels_of

RADIUS = 22
"""Pixels. An icon, or a row of a menu or a sheet, fits inside."""
COLOURS = {"magenta": "#ff00c8", "orange": "#ff8000", "blue": "#0060ff", "green": "#00c000"}


@lru_cache(maxsize=32)
def with_rings(screen: bytes, rings: tuple[tuple[Pointer, str], ...]) -> bytes | None:
    """Each pointer in its colour. None if the image is damaged. It is cached, since a prompt is sized and then made."""
    if (bare := pixels_of(screen)) is None:
        return None
    draw = ImageDraw.Draw(image := bare.copy())
    # A white edge sets a ring off from a dark screen, and from one of its own colour.
    for pointer, colour in rings:
        for end in pointer.ends:
            draw.circle(end, RADIUS + 1, outline="white", width=5)
            draw.circle(end, RADIUS, outline=COLOURS[colour], width=3)
        draw.line(pointer.path, COLOURS[colour])
    # A ring crosses its own label and the next row's, so whatever has a sharp outline shows through it.
    box = ImageChops.difference(image, bare).getbbox()
    outlines = bare.convert("L").filter(ImageFilter.FIND_EDGES).crop(box).point([0] * 100 + [210] * 156)
    image.paste(bare.crop(box), box, outlines.filter(ImageFilter.MaxFilter(3)))
    image.save(made := io.BytesIO(), "JPEG" if screen.startswith(b"\xff\xd8") else "PNG", quality=90)
    return made.getvalue()
