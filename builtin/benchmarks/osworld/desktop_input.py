"""The actions that the browser environments take too, as commands of xdotool."""

import re
from typing import Any, NamedTuple

MOST_CHARACTERS = 5000
MOST_NOTCHES = 50
PIXELS_IN_A_NOTCH = 100
PAGE_NOTCHES = 5

BUTTONS = {"click": "1", "middle_click": "2", "right_click": "3"}
KEYS = {
    "Alt": "alt",
    "ArrowDown": "Down",
    "ArrowLeft": "Left",
    "ArrowRight": "Right",
    "ArrowUp": "Up",
    "Backspace": "BackSpace",
    "CapsLock": "Caps_Lock",
    "ContextMenu": "Menu",
    "Control": "ctrl",
    "ControlOrMeta": "ctrl",
    "Enter": "Return",
    "Meta": "super",
    "PageDown": "Next",
    "PageUp": "Prior",
    "Shift": "shift",
    "Space": "space",
} | {name: name for name in ("Delete", "End", "Escape", "Home", "Insert", "Tab", *(f"F{n}" for n in range(1, 13)))}
"""From a browser's names to X's."""


class Command(NamedTuple):
    """xdotool's arguments, and its input. Text goes in there, so that it is never read as an option."""

    words: list[str]
    text: str = ""


def commands_for(name: str, arguments: list[Any], size: tuple[int, int]) -> list[Command]:
    """The desktop is left to rest between them. Raises ValueError."""
    match name, arguments:
        case "click" | "middle_click" | "right_click", [x, y]:
            return [_move(x, y, size), _do("click", BUTTONS[name])]
        case "double_click", [x, y]:
            return [_move(x, y, size), _do("click", "--repeat", 2, "--delay", 20, 1)]
        case "hover", [x, y]:
            return [_move(x, y, size)]
        case "drag", [x, y, *rest] if rest and len(rest) % 2 == 0 and len(rest) <= 40:
            path = [_pixel(*place, size) for place in zip(arguments[::2], arguments[1::2], strict=True)]
            return [_move(x, y, size), _do("mousedown", 1), *_along(path), _do("mouseup", 1)]
        case "fill", [x, y, str(text)]:
            return [*commands_for("click", [x, y], size), _press("Control+a"), *_type(text)]
        case "type", [str(text)]:
            return _type(text)
        case "press", [str(keys)]:
            return [_press(keys)]
        case "scroll", ["up" | "down" as way]:
            return [_do("click", "--repeat", PAGE_NOTCHES, "--delay", 20, 4 if way == "up" else 5)]
        case "scroll", [x, y, int() | float() as right, int() | float() as down]:
            return [_move(x, y, size), *_wheel(right, 6, 7), *_wheel(down, 4, 5)]
        case "wait", []:
            return []
        case "goto" | "back" | "select", _:
            raise ValueError(f"there is no {name} on a desktop. Use the mouse and the keyboard.")
    raise ValueError(f"there is no action {name} with those arguments.")


def _do(*words: object) -> Command:
    return Command([*map(str, words)])


def _pixel(x: Any, y: Any, size: tuple[int, int]) -> tuple[int, int]:
    """A place is in thousandths of the screen. A whole pixel that was turned into those may lie a hair below itself."""
    if not all(isinstance(each, int | float) and 0 <= each < 1000 for each in (x, y)):
        raise ValueError(f"{[x, y]} is no place on the screen.")
    return int(x * size[0] / 1000 + 1e-6), int(y * size[1] / 1000 + 1e-6)


def _move(x: Any, y: Any, size: tuple[int, int]) -> Command:
    return _do("mousemove", *_pixel(x, y, size))


def _along(path: list[tuple[int, int]]) -> list[Command]:
    """A program starts a drag on the first movement, and takes its end from a later one."""
    (x, y), (to_x, to_y) = path[:2]
    begun = x + (to_x - x) // 2, y + (to_y - y) // 2
    return [_do("mousemove", *place) for place in (begun, *path[1:])]


def _wheel(pixels: float, back: int, on: int) -> list[Command]:
    if not abs(pixels) > 0:
        return []
    notches = max(round(min(abs(pixels) / PIXELS_IN_A_NOTCH, MOST_NOTCHES)), 1)
    return [_do("click", "--repeat", notches, "--delay", 20, on if pixels > 0 else back)]


def _press(keys: str) -> Command:
    names = re.split(r"(?<!\+)\+(?=.)", keys)
    if unknown := [name for name in names if name not in KEYS and not (len(name) == 1 and name.isprintable())]:
        raise ValueError(f"there is no key {unknown[0]!r}. There are single characters, and {', '.join(KEYS)}.")
    return _do("key", "+".join(KEYS.get(name) or _symbol(name) for name in names))


def _symbol(character: str) -> str:
    """X numbers Latin-1 as Unicode does."""
    return hex(ord(character) if ord(character) < 0x100 else 0x1000000 + ord(character))


def _type(text: str) -> list[Command]:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"at most {MOST_CHARACTERS:,} characters can be typed at once.")
    if odd := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", text):
        raise ValueError(f"the character {odd[0]!r} cannot be typed. Press a key instead.")
    parts = filter(None, re.split(r"(\n)", text.replace("\r\n", "\n").replace("\r", "\n")))
    return [_press("Enter") if part == "\n" else Command(["type", "--file", "-"], part) for part in parts]
