"""Text that comes from outside: making it storable, comparing it, and putting it into templates."""

import difflib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment

Json = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_THINKING = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_THINKING_TAG = re.compile(rf"<(/?){_THINKING}>|\[(/?)THINK\]|◁(/?)think▷", re.IGNORECASE)
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # C0 and C1, with which ESC, CSI and OSC sequences begin.
    r"\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ufff9-\ufffb"  # Direction marks, overrides, isolates, separators.
    r"\ud800-\udfff]"  # A lone surrogate cannot be written at all.
)
JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def clean(value: Any) -> Any:
    """Replace lone surrogates throughout a JSON value: Arrow and HTTP clients refuse them."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)  # A screenshot is megabytes of ASCII.
    if isinstance(value, list):
        return [clean(item) for item in value]
    if isinstance(value, dict):
        return {clean(key): clean(item) for key, item in value.items()}
    return value


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value, with each text changed. Its keys stay."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return {key: map_texts(item, change) for key, item in value.items()} if isinstance(value, dict) else value


def copied(value: Any) -> Any:
    """A deep copy of a JSON value that shares its texts, at a fifth of the cost of `deepcopy`."""
    return map_texts(value, lambda text: text)


def visible(text: str) -> str:
    """With escapes for the characters that would command a terminal, or reorder the text around them.

    Line breaks and tabs stay. `dom.js` does the same for the pages.
    """
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    """Keep both ends of a long text, since errors and answers come last."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} [... {len(text) - limit} characters ...] {text[-(limit // 2) :]}"


def without_thinking(text: str) -> str:
    """A model's reply without the thinking that it holds inline. A reply that holds none comes back unchanged.

    A lone `</think>` ends thinking that began with the reply, since many chat templates put `<think>` in the prompt.
    A `<think>` that is never closed runs to the end.
    """
    kept, start, inside = "", 0, False
    for tag in _THINKING_TAG.finditer(text):
        if any(tag.groups()):
            kept, inside = kept if inside else "", False
        elif not inside:
            kept, inside = kept + text[start : tag.start()], True
        start = tag.end()
    if not start:
        return text
    # The indent of a first line of code is kept.
    return re.sub(r"\A(?:\s*\n| (?=\S))", "", kept if inside else kept + text[start:]).rstrip()


def joined(*texts: str | None) -> str:
    """Those that are not empty, a line apart."""
    return "\n".join(text for text in texts if text)


def changes(was: str, now: str, units: tuple[str, ...] = (r".*\n|.+", r" ?\w+| ?\W")) -> list[tuple[bool, str, str]]:
    """Both texts in runs: whether the run changed, what it was, and what it is."""
    # Lines go first, since difflib misaligns the words of a long text that repeats itself.
    if was == now or not units:
        return [(was != now, was, now)]
    old, new = re.findall(units[0], was), re.findall(units[0], now)
    runs = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [run for _, a, b, c, d in runs for run in changes("".join(old[a:b]), "".join(new[c:d]), units[1:])]


@cache
def _template(path: Path) -> Template:
    return JINJA.from_string(path.read_text(encoding="utf-8"))


def render(path: Path, /, **values: Any) -> str:
    """Fill in a template file. The values stay text: they are never read as templates themselves."""
    return _template(path).render(values).strip()
