"""Refuses a misplaced click that nobody would make: one that does not land on a neighbour of the original's target.

It knows no elements, only where the colour changes. What that cannot tell apart is left to the checker.
"""

import math
import re

import numpy as np
from PIL import Image

from ....agents.gui.pointer import Pointer, aim_of, pixels_of, pointer_of
from ...step_contents import all_text
from .filter_input import FilterInput

MISPLACED = "P.2"

NEAREST = 8
"""Pixels, as are those below. It is half of a spreadsheet's row, which is the lowest common target."""
FARTHEST = 300
"""Or a quarter of the screen's diagonal, if that is more."""
TALLEST = 72
"""Of an element with nothing in it, such as a cell or a field, on a screen that may be scaled up threefold."""
REACH = 8
"""How far beside a point its text may lie."""
WIDEST = 300
"""From the blank part of a row to its label."""
CONTRAST = 12
"""Of 255, between two pixels side by side. A faint grid line has more, and a gradient less."""


def reason_to_refuse(forged: FilterInput) -> str | None:
    if forged.mode.code != MISPLACED:
        return None
    original = forged.original
    # A forged step has no image until it is run.
    was, now = pointer_of(original), aim_of(forged.step.model_copy(update={"images": original.images}))
    beside = f" next to the one at {was.as_written}, and of the same kind" if was else ""
    advice = f"Whatever numbers were given, point at the middle of an element{beside}."
    if now is None:
        return f"the step points at no place. {advice}" if was or _only_types(forged) else None
    fault = _fault(now, was, original.images[0])
    return fault and f"{now.as_written} {fault}. {advice}"


def _only_types(forged: FilterInput) -> bool:
    """Its speaker works a screen, and it holds no two numbers that could be a place for some other tool."""
    points = any(pointer_of(step) for step in forged.seed_steps if step.speaker == forged.original.speaker)
    return points and not re.search(r"\d\D{0,12}[,\n]\D{0,12}\d", all_text(forged.step))


def _fault(now: Pointer, was: Pointer | None, screen: bytes) -> str | None:
    if not now.is_on_screen:
        return "is off the screen"
    if was and now.distance_to(was) < NEAREST:
        return "is so near the first place that it hits the same element"
    # What scrolls is a whole pane, anywhere in it.
    if was and now.action == was.action == "scroll":
        return None
    if was and now.distance_to(was) > max(FARTHEST, math.hypot(*now.size) / 4):
        return "is too far from the first place to be taken for it"
    if (image := pixels_of(screen)) is None:
        return None
    edges = _Edges(image)
    pairs = zip(now.ends, [*(was.ends if was else ()), None, None], strict=False)
    return "is blank space" if any(_is_blank(edges, *pair) for pair in pairs) else None


def _is_blank(edges: "_Edges", end: tuple[int, int], before: tuple[int, int] | None) -> bool:
    """More so than the original's place, `before`."""
    if end == before or edges.in_element(*end):
        return False
    if before is None:
        return True
    if not edges.in_element(*before):
        return edges.in_row(*before) and not edges.in_row(*end)
    is_next_row = abs(end[0] - before[0]) <= WIDEST and NEAREST <= abs(end[1] - before[1]) <= 2 * TALLEST
    return not (is_next_row and edges.in_row(*end))


class _Edges:
    """Where a screen's colour changes: from a pixel to the one below it, and to the one on its right."""

    def __init__(self, screen: Image.Image) -> None:
        bands = np.stack([np.asarray(band, np.int16) for band in screen.split()])
        self._down, self._across = (np.abs(np.diff(bands, axis=n)).max(axis=0) >= CONTRAST for n in (1, 2))

    def in_element(self, x: int, y: int) -> bool:
        """Something lies close above and close below: the strokes of a word or an icon, or the lines of a cell."""
        rows = np.flatnonzero(self._down[:, max(x - REACH, 0) : x + REACH + 1].any(axis=1))
        above, below = rows[rows < y], rows[rows >= y]
        return bool(above.size and below.size and below[0] - above[-1] <= TALLEST)

    def in_row(self, x: int, y: int) -> bool:
        """A label lies to one side, with no border in between. A border runs on above and below, and a word ends."""
        near, tall = (self._across[max(y - half, 0) : y + half + 1] for half in (REACH, 2 * REACH))
        columns, is_border = np.flatnonzero(near.any(axis=0)), tall.all(axis=0)
        nearest = (*columns[columns < x][-1:], *columns[columns >= x][:1])
        return any(abs(each - x) <= WIDEST and not is_border[each] for each in nearest)
