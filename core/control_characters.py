"""Showing the characters that would command a terminal, or reorder the text around them, as escapes."""

import re

_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # C0 and C1, with which ESC, CSI and OSC sequences begin.
    r"\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ufff9-\ufffb"  # Direction marks, overrides, isolates, separators.
    r"\ud800-\udfff]"  # A lone surrogate cannot be written at all.
)


def visible(text: str) -> str:
    """Line breaks and tabs stay. `review.js` does the same for the review page."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
