"""Closing the block that a stop sequence left open, since a reply ends before its stop sequence."""

import re
from collections.abc import Iterable

_CLOSER = re.compile(r"</[^<>]+>|\[/[^\[\]]+\]|\\end\{[^{}]+\}|<[^<>]*end[^<>]*>|(?:`{3,}|~{3,})(?![\w`~])", re.I)


def with_block_closed(text: str, stops: Iterable[str]) -> str:
    """Only one stop sequence can have ended the reply, so only the innermost block is closed."""
    closers = {found[0] for stop in stops if (found := _CLOSER.match(stop.strip()))}
    at, closer = max(((_open_at(text, closer), closer) for closer in closers), default=(-1, ""))
    return text if at < 0 else f"{text}\n{closer}"


def _open_at(text: str, closer: str) -> int:
    """Where the block that `closer` would end begins, or -1."""
    if closer[0] in "`~":
        fences = [found.start() for found in re.finditer(closer, text)]
        return fences[-1] if len(fences) % 2 else -1
    if closer[1] == "/":
        opener = rf"{re.escape(closer[0] + closer[2:-1])}(?:[ =][^<>\[\]\n]*)?{re.escape(closer[-1])}"
    else:
        opener, pairs = re.subn(r"(?i)(?<![a-z])end(?![a-z])", "(?i:begin|start)", re.escape(closer))
        if not pairs:
            return -1
    # A tag in quotes is only spoken of.
    opened = [found.start() for found in re.finditer(rf"(?<![`'\"]){opener}|{opener}(?![`'\"])", text)]
    return opened[-1] if opened and opened[-1] > text.rfind(closer) else -1
