"""Bringing the card up to date around what the user has written in it."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from pathlib import Path

import yaml

from ...core.errors import log
from ...core.text import Json
from .dataset_card import CONFIGS, header_with, split_card
from .publication import Publication

_CONFIGS_BLOCK = re.compile(r"^configs:.*\n(?:[ \t-].*\n|(?:(?:#.*)?\n)+(?=[ \t-]))*", re.MULTILINE)
_WORDS = re.compile(r"\d+(?:\.\d+)?|\w+|\W")


def card_with_edits(
    out: Path, new: Publication, set_aside: Callable[[Path, str, str], None]
) -> Callable[[list[Json]], bytes]:
    """From our configs to the bytes of README.md. A card that cannot be read goes to `set_aside`."""
    path = out / "README.md"
    written = path.read_bytes() if path.is_file() else b""
    text = written.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    header, body = split_card(text)
    if damage := _damage(text, header, body, new):
        if path.is_file():
            set_aside(out, path.name, damage)
        elif new.last_card:
            log.warning(f"{path} was missing, and is written again.")
        # Where only the header is at fault, the text under it is still the user's.
        header, body = (None, body) if damage == _BAD_HEADER and header is not None else (None, new.last_card)
    body, clashed = merge(new.last_card, body, new.card) if new.last_card else (body + new.card, False)
    if clashed:
        log.warning(f"{path} keeps your edits, so the figures next to them may be old. `warmstart status` has today's.")
    line_end = "\r\n" if b"\r\n" in written and not damage else "\n"
    return lambda configs: (_header(header, configs) + body).replace("\n", line_end).encode()


def merge(base: str, theirs: str, ours: str) -> tuple[str, bool]:
    """Their changes to `base` and ours, by line and then by word. Where the two clash, theirs stand, and it says so."""
    pieces, clashed = [], False
    for lines in _hunks(*(text.splitlines(keepends=True) for text in (base, theirs, ours))):
        by_word = _hunks(*(_WORDS.findall("".join(each)) for each in lines))
        for was, their, our in by_word if _both(*lines) is None else [lines]:
            both = _both(was, their, our)
            pieces += their if both is None else both
            clashed |= both is None and bool(their)
    return "".join(pieces), clashed


def _both(base: list[str], theirs: list[str], ours: list[str]) -> list[str] | None:
    """None unless one side left the hunk alone, or theirs only adds to one end of it."""
    if ours == base:
        return theirs
    # Theirs may hold ours already, where a kill came after the card was written.
    for held in sorted([base, ours] if ours else [base], key=len, reverse=True):
        if theirs[: len(held)] == held:
            return ours + theirs[len(held) :]
        if theirs[-len(held) :] == held:
            return theirs[: -len(held)] + ours
    return None


def _hunks(base: list[str], *sides: list[str]) -> Iterator[tuple[list[str], ...]]:
    """The texts side by side, cut at each piece of `base` that all of them still have."""
    kept = [
        {
            a + n: b + n
            for a, b, size in SequenceMatcher(None, base, side, False).get_matching_blocks()
            for n in range(size)
        }
        for side in sides
    ]
    texts, start = (base, *sides), [0] * (1 + len(sides))
    for at in range(len(base)):
        if all(at in places for places in kept):
            ends = [at, *(places[at] for places in kept)]
            yield tuple(text[begin:end] for text, begin, end in zip(texts, start, ends, strict=True))
            yield ([base[at]],) * len(texts)
            start = [end + 1 for end in ends]
    yield tuple(text[begin:] for text, begin in zip(texts, start, strict=True))


_BAD_HEADER = "has a header that `datasets` cannot read"


def _damage(text: str, header: str | None, body: str, new: Publication) -> str | None:
    if not text.strip() or "\0" in text or "\ufffd" in text.replace(new.card, "").replace(new.last_card, ""):
        return "was damaged, or is not UTF-8"
    if _settings(header) is None or (header is None and text.startswith("---\n")):
        return _BAD_HEADER
    # A user who removes the last sections does not stop within a line.
    if new.last_card.startswith(body) and not new.last_card.startswith(body.rstrip("\n") + "\n"):
        return "was cut short"
    return None


def _settings(header: str | None) -> Json | None:
    """None unless it is a mapping whose `configs`, if it has any, are a list of mappings."""
    try:
        settings = yaml.safe_load(header or "") or {}
        return settings if all(isinstance(each, dict) for each in settings.get("configs") or []) else None
    except (yaml.YAMLError, AttributeError, TypeError):
        return None


def _header(header: str | None, configs: list[Json]) -> str:
    """Only where our three configs have their files is ours. Other keys and other configs stay."""
    if header is None:
        return header_with(configs)
    settings = _settings(header) or {}
    theirs = {str(each.get("config_name")): each for each in settings.get("configs") or []}
    merged = [
        each | {key: value for key, value in theirs.get(each["config_name"], {}).items() if key not in each}
        for each in configs
    ]
    for each in merged:
        said = re.sub(r"\s*contents [0-9a-f]{16}", "", str(theirs.get(each["config_name"], {}).get("description", "")))
        if said:
            each["description"] = f"{said} {each.get('description', '')}".strip()
    merged += [each for name, each in theirs.items() if name not in CONFIGS]
    found = _CONFIGS_BLOCK.search(header)
    if found and settings["configs"] == merged:
        return f"---\n{header}---\n"
    before, block, after = (header[: found.start()], found[0], header[found.end() :]) if found else (header, "", "")
    comments = "".join(re.findall(r"(?:^|(?<=\s))#.*\n", block, re.MULTILINE))
    return (
        f"---\n{before}{comments}{yaml.safe_dump({'configs': merged}, sort_keys=False, allow_unicode=True)}{after}---\n"
    )
