"""The `math` grader: equal by algebra, by value, or as text."""

import math
import re
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from typing import Any

from .. import worker_pool
from ..comparing.claims import prepared, stated_claims
from ..comparing.markup import unstyled
from ..comparing.numbers import (
    Number,
    equal,
    is_unread,
    mentions_number,
    numbers_in,
    only_number,
    plain,
    result_of,
    same_number,
)
from ..comparing.readings import Reader, weigh
from ..comparing.values import value_reader
from ..comparing.words import NEGATION, boxed, tidy
from ..verdict import PASS, Rule, Submission, Verdict, best, differs, doubtful, every

_SPAN = re.compile(r"\$\$(.+?)\$\$|(?<!\\)\$(.+?)(?<!\\)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_NAMES = r"sqrt|sin|cos|tan|cot|sec|csc|log|exp|inf|infinity|math|sympy|Fraction|Rational"
_WORD = re.compile(rf"(?<![\\a-zA-Z{{])(?!(?:{_NAMES})\b)(?:[a-zA-Z]{{4,}}|(?i:is|so|the|are|get|it|of|we|not)\b)")
_UNIT = re.compile(
    r"(?:\\[,; ]|~| )*(?:\\(?:text|mbox|mathrm)\s*\{[ ~]*([a-zA-Z][a-zA-Z ./]*)\}"
    r"| (?!pi|oo)([a-z]{2,3}))(?:\^\{?\d\}?)?$"
)
_NAMED_VALUE = re.compile(r"\\(?!frac|sqrt|pi\b|left|right)[a-z]|^\\frac\W*\d\W*\d\W*$")
"""Such as infinity, a Greek letter or a quarter."""
_CHANGES_VALUE = re.compile(
    r"\b(?:\w+illion|thousand|hundred|dozen|half|plus|minus|times|over|divided|negative|root|squared|cubed|power|base"
    r"|factorial|than|least|most|between|except|twice)s?\b"
)


def _pieces(text: str) -> list[str]:
    """The formulas in a text: all of it if it has no words, or else what lies between them."""
    unwrapped = _SPAN.sub(lambda found: f" {found[found.lastindex or 0]} ", unstyled(text).removeprefix("> "))
    unwrapped = re.sub(r"(?<=\S),?\s+(?:and|or)\s+", ", ", " ".join(unwrapped.split())).strip("*` ")
    hidden = re.sub(r"\\(?:text\w*|mbox)\{[^{}]*\}", lambda found: found[0].replace(" ", "\\ "), unwrapped)
    parts = [part.strip().strip("*`:,").rstrip(".").strip() for part in re.split(rf"{_WORD.pattern}|\. ", hidden)]
    if len(parts) == 1 or "\\text" in unwrapped:
        return [unwrapped.rstrip(". ")]
    return [part for part in parts if re.search(r"[\d\\+^π]| - |\bpi\b|\w-\w\b", part)][-20:]


def _squeezed(text: str) -> str:
    return re.sub(r"\\left|\\right|\\[!,;]|[\s$]|\\(?:text|mbox)\{([^{}]*)\}", r"\1", text).rstrip(".")


def _without_unit(text: str) -> str:
    unit = _UNIT.search(text)
    return text[: unit.start()] if unit and unit.start() and not _CHANGES_VALUE.search(unit[0]) else text


@lru_cache(256)
def _compared(reference: str, pieces: tuple[str, ...]) -> dict[str, Any]:
    bare = [_without_unit(piece) for piece in pieces]
    return worker_pool.call(worker_pool.script("symbolic.py"), "compare", [_without_unit(reference), bare])


class _Formula:
    """A reference that is a number or a formula."""

    def __init__(self, reference: str, question: str) -> None:
        self._reference, self._question = reference, question
        self._number = only_number(_without_unit(reference))

    @property
    def _values(self) -> list[Number]:
        """The real numbers that it is made of."""
        if self._number:
            return [self._number]
        values = _compared(self._reference, ())["values"] or []
        return [Number(Fraction(value)) for value in values if math.isfinite(value)]

    def compare(self, text: str) -> Verdict:
        if _squeezed(text) == _squeezed(self._reference):
            return PASS
        pieces = _pieces(text)
        wordy = bool(_WORD.search(text)) or not pieces
        if (
            self._number
            and not is_unread(text)
            and (
                only_number(text)
                or ("=" not in text and (wordy or not re.search(r"[a-z]\b(?<![a-z]{2})|\d[a-z]|\\pm", plain(text))))
            )
        ):
            return same_number(text, self._number, question=self._question)
        # A name is no way to write a formula, though it may be a number's in another language.
        if not self._number and re.fullmatch(r"[A-Z][a-z]{5,}\.?", text) and not _NAMED_VALUE.search(self._reference):
            return differs(text, self._reference)
        verdicts = self._each(pieces)
        if not verdicts or NEGATION.search(text) or _CHANGES_VALUE.search(text):
            return doubtful(text, self._reference)
        if every(verdicts) is PASS:
            return PASS
        loose = wordy or (self._number and not is_unread(result_of(text)) and re.search(r"\d[, ]\d", text))
        if any(verdict.result != "fail" for verdict in verdicts) or (loose and self.mentions(text)):
            return doubtful(text, self._reference)
        return differs(text, self._reference)

    def mentions(self, text: str) -> bool:
        if not re.search(r"\w", text):
            return False
        if _squeezed(self._reference) in _squeezed(text) and not self._number:
            return True
        if (values := self._values) and all(mentions_number(text, each, question=self._question) for each in values):
            return True
        sides = [
            side.strip()
            for piece in _pieces(text)
            for side in dict.fromkeys([piece, *piece.split("=")])
            if side.strip()
        ]
        sides = [side for side in sides if is_unread(side) or not self._number]
        return bool(sides) and True in _compared(self._reference, tuple(sides[-40:]))["results"]

    def _each(self, pieces: list[str]) -> list[Verdict]:
        report = _compared(self._reference, tuple(pieces))
        return [self._piece(*each) for each in zip(pieces, report["results"], report["given"], strict=True)]

    def _piece(self, piece: str, same: bool | None, given: list[float] | None) -> Verdict:
        if same:
            return PASS
        reference, values = self._reference, self._values
        # Only a name may stand before the value: 3x+4y=0 is not 0.
        last = re.sub(r"^[a-zA-Z]\w* *=|^.*(?:≈|\\approx)", "", piece).strip()
        named = re.match(r"[a-zA-Z]\w* *=", reference) and "=" in piece and piece[0] != reference[0]
        numeric = only_number(re.sub(r"(?<=\d) +[a-z]$|°|\^\{?\\circ\}?", "", _without_unit(last)))
        degrees = "\\pi" in reference and re.search(r"°|\\circ", piece)
        if numeric and len(values) == 1 and not (named or degrees or "_" in reference + piece):
            return same_number(last, values[0], question=self._question)
        exact = [Number(Fraction(value)) for value in given or [] if math.isfinite(value)]
        in_degrees = [each.times(Fraction(180 / math.pi)) for each in exact]
        doubts = (
            same is None,
            re.search(r"\.\d", piece) and len(values) > 1 and _holds(numbers_in(piece), values),  # rounded parts
            "." in reference and values and _holds(exact, values) and len(values) == 1,  # a rounded reference
            re.search("pi|π", piece) and ("\\circ" in reference or (values and _holds(in_degrees, values))),
            degrees,
            re.search(r"\d_", piece) and not re.search(r"\d_", reference),  # another base
            "_" in reference and "_" not in piece and _is_in_base_ten(piece, reference),
        )
        return doubtful(piece, reference) if any(doubts) else differs(piece, reference)


def _holds(given: list[Number], values: list[Number]) -> bool:
    return all(any(equal(number, value).result != "fail" for number in given) for value in values)


def _is_in_base_ten(piece: str, reference: str) -> bool:
    found = re.fullmatch(r"(\d{1,99})_\{?(\d\d?)\}?", reference)
    return bool(found) and piece == str(sum(int(d) * int(found[2]) ** n for n, d in enumerate(found[1][::-1])))


def grade(case: Submission) -> Verdict:
    reference = (boxed(case.reference) or [case.reference.strip("$ ")])[-1]
    name = re.fullmatch(r"\(?[a-z]\)|[a-z][a-z ]{2,}", tidy(reference))
    if (name and ("\\text" in reference or _WORD.match(reference))) or re.fullmatch(
        r"\\text\{[^{}]*:[^{}]*\}", reference
    ):
        words = value_reader(tidy(reference).strip("()"))
        return weigh(case.answer, replace(words, compare=lambda text: words.compare(re.sub(r"\((\w)\)", r"\1", text))))
    formula = _Formula(reference, case.question)
    reply = re.sub(r"\[asy\][^\0]{0,9999}?\[/asy\]", "", case.answer)  # The source of a figure.
    verdict = weigh(reply, Reader(reference, formula.compare, formula.mentions, is_unread))
    # Several boxes may be the parts of one answer.
    parts = [claim.forms[-1].text for claim in stated_claims(prepared(reply))]
    if verdict is not PASS and len(set(parts)) > 1 and re.search(r",|\\pm", reference) and not only_number(reference):
        return best([verdict, formula.compare(", ".join(dict.fromkeys(parts)))])
    return verdict


RULES = {"math": Rule(grade, version=2, terms=lambda _: "math")}
