"""Refuses a comment that is left from the original, and names a number, a name or an operation that its code lost.

A comment that was written with the step is the agent's own reasoning, however wrong, and is never stale.
"""

import re

from .code_comments import code_lines, comments_of
from .filter_input import FilterInput

_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|\*\*|//|[-+*/%]")
_TARGET = re.compile(r"^[\w, ]+=(?!=)")
_NUMBERING = re.compile(r"^\d+[.):] |\b(step|part|case) \d+", re.IGNORECASE)
_FORMULA = re.compile(r"[=^<>≤≥≡]")
_RESULT = re.compile(r"[=<>≤≥≡] *(\d+(?:\.\d+)?)(?![\w(]|\.\d| *[-+*/^=])")
_NUMBERS = "two three four five six seven eight nine ten"
_FILLER = {"and", "for", "not", "the", "from", "with"}
_SPOKEN = {
    "+": {"add", "adding", "plus"},
    "-": {"subtract", "subtracting", "minus"},
    "*": {"multiply", "multiplying", "times", "product"},
    "/": {"divide", "dividing", "divided"},
    "%": {"remainder", "modulo", "mod"},
    "mean": {"average"},
    "max": {"maximum", "largest", "highest"},
    "min": {"minimum", "smallest", "lowest"},
    **{str(n): {word} for n, word in enumerate(_NUMBERS.split(), 2)},
}


def reason_to_refuse(forged: FilterInput) -> str | None:
    old, new = ({line.code for line in code_lines(step)} for step in (forged.original, forged.step))
    # What a changed line lost may have moved to another new line.
    written = _tokens(" ".join(new - old))
    before = comments_of(forged.original)
    described = {comment: code for code, comment in before if code not in new}
    for code, comment in comments_of(forged.step):
        if comment not in described or (code, comment) in before:
            continue
        # A new name for the result contradicts nothing.
        was, kept = _TARGET.sub("", described[comment]), written | _tokens(code)
        gone = _tokens(was) - kept
        spoken = {word for token in gone for word in _SPOKEN.get(token, ())}
        gone = {token for token in gone if token[0].isdigit() or len(token) > 2} - _FILLER | spoken
        if gone & _stated(comment, was) - kept:
            return f"the comment {comment!r} describes what the code no longer does."
    return None


def _tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text.casefold()))


def _stated(comment: str, code: str) -> set[str]:
    """A derivation is full of small numbers. Unless it quotes the code, only its results speak of the code."""
    tokens = _tokens(_NUMBERING.sub("", comment))
    quotes_code = not code.strip().isdigit() and code.replace(" ", "") in comment.replace(" ", "")
    if quotes_code or not _FORMULA.search(comment):
        return tokens
    return {token for token in tokens if not token[0].isdigit()} | set(_RESULT.findall(comment))
