"""The part of the `math` grader that runs in a worker, since sympy can take for ever."""

import logging
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

import sympy
from math_verify import LatexExtractionConfig, parse, verify
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

logging.disable(logging.CRITICAL)

_DEFAULT = LatexExtractionConfig(boxed_match_priority=0)
# With `units`, the parser takes 4t for four tonnes, and so for 4.
_CONFIG = replace(_DEFAULT, normalization_config=replace(_DEFAULT.normalization_config, units=False))
_KNOWN = re.compile(
    r"\\(?:[dt]?frac|sqrt|pi|cdot|times|div|left|right|infty|cup|pm|[lg]eq?|in|circ|sin|cos|tan|cot|sec|csc|log|ln|exp"
    r"|theta|alpha|beta|binom|displaystyle|(?:begin|end)\{[pb]matrix\})(?![a-zA-Z])|\\[\\,;!{}$% ]"
)
_POINTS = (0.37, 1.83, 2.59)


def _latex(text: str) -> str:
    """Programs print `2*sqrt(3)` and people type `2√3`."""
    text = text.replace("**", "^").replace("π", " pi ").replace("∞", " oo ").replace("−", "-").replace("°", "")
    text = re.sub(
        r"\\math(?:bf|rm|it)\s*(?=\{)|\\displaystyle", "", text.replace("×", r"\times ").replace("·", r"\cdot ")
    )
    text = re.sub(r"√\s*(\w+)", r"sqrt(\1)", text).replace("√", "sqrt").replace("²", "^2").replace("³", "^3")
    text = re.sub(
        r"(?<![\\a-z])(?:math\.|np\.|sympy\.)?(sqrt|pi|sin|cos|tan|cot|sec|csc|log|ln|exp)(?![a-z])", r"\\\1", text
    )
    text = re.sub(r"(?<![\\a-z])(?:oo|inf|infinity)\b", r"\\infty", text)
    text = re.sub(r"(?<=\d)[Ij]\b|\*?\bI\b", "i", re.sub(r"(?<=\d)e([-+]?\d+)", r"\\times 10^{\1}", text))
    text = re.sub(r"\bE\b(?=\^)", "e", re.sub(r"(?:Fraction|Rational)\((-?\d+), ?(\d+)\)", r"(\1/\2)", text))
    for _ in range(3):
        text = re.sub(r"(\\sqrt|\^)\(([^()]*)\)", r"\1{\2}", text)
    return re.sub(
        r"\^(-?\d{2,}|-\d)", r"^{\1}", text.replace("∪", r"\cup ").replace("≤", r"\le ").replace("≥", r"\ge ")
    )


@lru_cache(1024)
def _read(text: str) -> list[Any]:
    options: dict[str, Any] = {"fallback_mode": "no_fallback", "extraction_mode": "first_match"}
    return parse(f"\\boxed{{{text}}}", [_CONFIG], parsing_timeout=0, **options)


def _values(parsed: list[Any]) -> list[float] | None:
    """The real numbers that make up a number, a tuple, a set, an interval or a matrix."""
    try:
        whole = parsed[0].rhs if _names_a_value(parsed[0]) else parsed[0]
        if getattr(whole, "is_Interval", False):
            return [float(whole.start), float(whole.end)]
        return [float(part.doit()) for part in whole] if hasattr(whole, "__len__") else [float(whole.doit())]
    except (IndexError, TypeError, AttributeError, ValueError):
        return None


def _names_a_value(parsed: Any) -> bool:
    """As x = 5, f(x) = 2x and 6*7 = 42 do, and 3x - y = 0 does not."""
    if not isinstance(parsed, sympy.Eq):
        return False
    left: Any = parsed.lhs
    named = left.is_Symbol or isinstance(left, AppliedUndef | sympy.Tuple) or not left.free_symbols
    return bool(named and left not in parsed.rhs.free_symbols)


def _samples(expression: Any, symbols: set[Any]) -> list[complex]:
    ordered = sorted(symbols, key=str)
    places = [{symbol: point * (1 + n * n * 0.61) + n for n, symbol in enumerate(ordered)} for point in _POINTS]
    return [complex(expression.subs(place).doit().evalf()) for place in places]


def _is_close(one: complex, other: complex) -> bool:
    return abs(one - other) <= 1e-9 * max(abs(one), abs(other))


def _same_equation(gold: Any, given: Any) -> bool | None:
    """Two equations are the same if one is a multiple of the other, with all of it on one side."""
    if not isinstance(given, sympy.Eq):
        return None if given.free_symbols else False
    equations: list[Any] = [gold, given]
    sides = [each.lhs - each.rhs for each in equations]
    if given.free_symbols - gold.free_symbols:
        return None
    ratios = [a / b for a, b in zip(*(_samples(side, gold.free_symbols) for side in sides), strict=True)]
    if all(_is_close(ratio, ratios[0]) for ratio in ratios):
        return True
    return False if all(side.doit().is_polynomial() for side in sides) else None


def _kind(parsed: Any) -> object:
    groups = (sympy.Tuple, sympy.Interval, sympy.Union), sympy.FiniteSet, sympy.MatrixBase, sympy.Expr
    return next((group for group in groups if isinstance(parsed, group)), None)


def _is_different(gold: Any, given: Any) -> bool:
    """Whether that can be shown. That algebra found no way from one to the other does not show it."""
    gold, given = (each.rhs if _names_a_value(each) else each for each in (gold, given))
    if _kind(gold) != _kind(given) or _kind(gold) is None:
        # Inequalities may describe an interval, and a tuple a vector, but only with the same numbers.
        wanted, found = ({abs(atom) for atom in each.atoms(sympy.Rational, sympy.Float)} for each in (gold, given))
        turned = isinstance(gold, Relational) and isinstance(given, Relational) and gold.args == given.args
        return turned or not (wanted <= found or (_kind(given) is None and len(found) > len(wanted)))
    if given.free_symbols - gold.free_symbols:
        return False
    if _kind(gold) is not sympy.Expr or gold.has(sympy.oo, -sympy.oo) or given.has(sympy.oo, -sympy.oo):
        return True
    return not all(map(_is_close, _samples(gold, gold.free_symbols), _samples(given, gold.free_symbols)))


def _same(gold: Any, given: Any, *, understood: bool) -> bool | None:
    if isinstance(gold, sympy.Eq) and not _names_a_value(gold):
        same = _same_equation(gold, given)
        return same if same or understood else None
    if isinstance(given, sympy.Eq) and not _names_a_value(given):
        same = _same_equation(gold, given) if isinstance(gold, sympy.Eq) else None
        return same if same or understood else None
    if verify([gold], [given], float_rounding=12, allow_set_relation_comp=True, timeout_seconds=0):
        return True
    return False if understood and _is_different(gold, given) else None


def _is_written_alike(reference: str, piece: str) -> bool:
    """The parser drops a number's base and a list's repeats, and takes a set for a pair."""
    bases = [re.findall(r"\d_\{?(\d+)", text) for text in (reference, piece)]
    shapes = {
        "set" if "\\{" in text else "pair" if re.match(r"(?:\\left)?\(.*,", text) else "" for text in (reference, piece)
    }
    parts = [re.sub(r"\s", "", text).split(",") for text in (reference, piece)]
    repeats = [len(each) - len(set(each)) for each in parts if "(" not in each[0]]
    return (not all(bases) or bases[0] == bases[1]) and shapes != {"set", "pair"} and len(set(repeats)) < 2


def _compare_one(gold: Any, reference: str, piece: str) -> bool | None:
    latex = _latex(piece)
    # The parser passes over much that it does not know, so only what is known here can be shown to differ.
    understood = not re.search(r"[^ -~]|\\|[a-zA-Z]{4}|[&#@?;\"]|\.\.|\d \d", _KNOWN.sub(" ~ ", latex))
    results = []
    for given in (parsed for text in dict.fromkeys([latex, piece]) for parsed in _read(text)):
        try:
            results.append(_same(gold, given, understood=understood))
        except (TypeError, ValueError, AttributeError, ArithmeticError):
            results.append(None)
    if True in results:
        return _is_written_alike(reference, piece) or None
    return results[0] if results else None


def compare(reference: str, pieces: list[str]) -> dict[str, Any]:
    """For each piece: True if it equals the reference, False if it is shown not to, and otherwise None."""
    gold = _read(reference) or _read(_latex(reference))
    return {
        "results": [_compare_one(gold[0], reference, piece) if gold else None for piece in pieces],
        "values": _values(gold),
        "given": [_values(_read(_latex(piece))) for piece in pieces],
    }


_read("1")  # The parser is built at its first use, which must not count as a call's time.
