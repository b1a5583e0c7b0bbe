"""The limits that providers set on an image, and bringing one within them."""

import io

from PIL import Image, ImageOps

MAX_BYTES = 3_750_000
"""As base64 this is 5 MB, the lowest limit of the large providers."""
MAX_SIDE = 8000
MAX_PIXELS = 16_000_000
MAX_DECODED_PIXELS = 80_000_000
"""A larger image is not even opened to be scaled down."""
FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_CONVERTED = ("BMP", "TIFF", "AVIF")
BROKEN = (OSError, SyntaxError, Image.DecompressionBombError)


def fit(data: bytes, side: int = MAX_SIDE) -> bytes:
    """The same bytes if they are within the limits and `side`, or else a copy that is. Raises ValueError."""
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS + _CONVERTED)
        pixels = image.width * image.height
        if pixels > MAX_DECODED_PIXELS:
            raise ValueError(f"it has {pixels:,} pixels, and at most {MAX_DECODED_PIXELS:,} are read")
        scale = min(side / max(image.size), (MAX_PIXELS / pixels) ** 0.5, 1)
        image.load()  # A file that was cut short has a sound header.
        if scale == 1 and len(data) <= MAX_BYTES and image.format not in _CONVERTED:
            return data
        layers = ImageOps.exif_transpose(image).convert("RGBA")
    except BROKEN:
        raise ValueError(f"it is not a whole image in one of {', '.join(FORMATS + _CONVERTED)}") from None
    # Charts are often black on nothing, which would otherwise become black on black.
    flat = Image.alpha_composite(Image.new("RGBA", layers.size, "white"), layers).convert("RGB")
    while True:
        size = max(int(flat.width * scale), 1), max(int(flat.height * scale), 1)
        flat.resize(size, Image.Resampling.LANCZOS).save(smaller := io.BytesIO(), "JPEG", quality=90, subsampling=0)
        if smaller.tell() <= MAX_BYTES:
            return smaller.getvalue()
        scale *= 0.75
