"""Where a step pointed, read from the step alone: its one image is the screen before its action."""

import io
import json
import math
import re
from typing import NamedTuple

from PIL import Image

from ...core.step import Step, ToolCall
from ...models.image_scaling import BROKEN, FORMATS

Point = tuple[float, float]

_MOUSE = {"x", "y", "button", "keys"}
_ARGUMENTS = {
    "click": _MOUSE,
    "double_click": _MOUSE,
    "move": _MOUSE,
    "scroll": _MOUSE | {"scroll_x", "scroll_y"},
    "drag": {"path", "button", "keys"},
}
"""A function with any other name or argument is some other tool, whose x and y may mean anything."""
_ACTION = re.compile(r"^[^\w\n]*Action\W*:[\s*`]*(?=\w+\()", re.MULTILINE)
_NUMBER = r"\s*(-?\d+(?:\.\d*)?)\s*"
_PLACED = (
    re.compile(rf"(click|hover)\({_NUMBER},{_NUMBER}(?:,\s*)?\)"),
    re.compile(rf"""(fill|select)\({_NUMBER},{_NUMBER},\s*["']"""),
)
_UNREADABLE = (*BROKEN, ValueError)
_LARGEST = 1e9


class Pointer(NamedTuple):
    """An action, and its place on a screen."""

    action: str
    written: tuple[Point, ...]
    """In the agent's own numbers: one point, or the path of a drag."""
    in_thousandths: bool
    size: tuple[int, int]

    @property
    def path(self) -> list[tuple[int, int]]:
        """In pixels."""
        width, height = self.size if self.in_thousandths else (1000, 1000)
        return [(math.floor(x * width / 1000), math.floor(y * height / 1000)) for x, y in self.written]

    @property
    def ends(self) -> list[tuple[int, int]]:
        """The pixel of a click, or the first and last of a drag."""
        return self.path[:1] + self.path[1:][-1:]

    @property
    def is_on_screen(self) -> bool:
        return all(0 <= x < self.size[0] and 0 <= y < self.size[1] for x, y in self.path)

    @property
    def in_words(self) -> str:
        place = " to ".join(map(str, self.ends))
        start = "from" if self.written[1:] else "at"
        return f"{self.action.capitalize()} {start} pixel {place} of {self.size[0]}x{self.size[1]}"

    @property
    def as_written(self) -> str:
        return " to ".join(f"({x:g}, {y:g})" for x, y in self.written[:1] + self.written[1:][-1:])

    def distance_to(self, other: "Pointer") -> float:
        """In pixels. Of two drags, by the end that differs more."""
        return max(map(math.dist, self.ends, other.ends))

    def window(self, width: int, height: int) -> tuple[int, int, int, int]:
        """A box on the screen, of at most this size, around where the action began."""
        (x, y), width, height = self.path[0], min(width, self.size[0]), min(height, self.size[1])
        left = max(0, min(x - width // 2, self.size[0] - width))
        top = max(0, min(y - height // 2, self.size[1] - height))
        return left, top, left + width, top + height


def pointer_of(step: Step) -> Pointer | None:
    """None unless it pointed at a place on its screen."""
    aim = aim_of(step)
    return aim if aim and aim.is_on_screen else None


def aim_of(step: Step) -> Pointer | None:
    """The same, though the place may lie off the screen. A function call is in pixels, and text in thousandths."""
    if len(step.images) != 1 or step.frame_times:
        return None
    action, points = _called(step.tool_calls[0]) if step.tool_calls else _written(step.text)
    # Neither a bool nor NaN passes.
    if not points or not all(type(each) in (int, float) and abs(each) < _LARGEST for at in points for each in at):
        return None
    try:
        return Pointer(action, tuple(points), not step.tool_calls, _opened(step.images[0]).size)
    except _UNREADABLE:
        return None


def pixels_of(screen: bytes) -> Image.Image | None:
    """None if it is damaged."""
    try:
        return _opened(screen).convert("RGB")
    except _UNREADABLE:
        return None


def _opened(screen: bytes) -> Image.Image:
    return Image.open(io.BytesIO(screen), formats=FORMATS)


def _called(call: ToolCall) -> tuple[str, list[Point]]:
    try:
        given = json.loads(call.arguments)
        if not given.keys() <= _ARGUMENTS[call.name]:
            return "", []
        points = [(each["x"], each["y"]) for each in given.get("path", [given])]
    except (ValueError, RecursionError, AttributeError, KeyError, TypeError):
        return "", []
    button = f"{given['button']} " if given.get("button") in ("right", "middle", "wheel") else ""
    return button + call.name.replace("_", " "), [] if call.name == "drag" and len(points) < 2 else points


def _written(text: str) -> tuple[str, list[Point]]:
    """Only the first action is run."""
    start = _ACTION.search(text)
    found = start and next(filter(None, (each.match(text, start.end()) for each in _PLACED)), None)
    return (found[1], [(float(found[2]), float(found[3]))]) if found else ("", [])
