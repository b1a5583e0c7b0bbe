"""Units of measure. They pass no answer: they only show that one in another unit may be right."""

import math
import re
from fractions import Fraction
from functools import lru_cache

_KINDS: list[dict[str, float]] = [
    {"s|secs?|seconds?": 1, "mins?|minutes?": 60, "h|hrs?|hours?": 3600, "days?": 86400, "weeks?": 604800},
    {"days?": 1, "weeks?": 7, "months?": 365 / 12, "yrs?|years?": 365, "decades?": 3652.5, "century|centuries": 36525},
    {"bits?": 1 / 8, "bytes?": 1, "ki?b": 2**10, "mi?b": 2**20, "gi?b": 2**30, "ti?b": 2**40},
    {
        "m|met(?:er|re)s?": 1,
        "km|kilomet(?:er|re)s?": 1e3,
        "cm|centimet(?:er|re)s?": 1e-2,
        "mm|millimet(?:er|re)s?": 1e-3,
        "nm": 1e-9,
        "pm": 1e-12,
        "inch(?:es)?": 0.0254,
        "ft|feet|foot": 0.3048,
        "yd|yards?": 0.9144,
        "mi|miles?": 1609.344,
    },
    {"g|grams?": 1, "mg": 1e-3, "kg|kilograms?": 1e3, "tonnes?": 1e6, "oz|ounces?": 28.3495, "lbs?|pounds?": 453.592},
    {"l|lit(?:er|re)s?": 1, "ml": 1e-3, "gal|gallons?": 3.78541, "quarts?": 0.946353, "cups?": 0.236588},
    {"j|joules?": 1, "kj": 1e3, "cal|calories?": 4.184, "kcal": 4184, "ev": 1.602177e-19, "kwh": 3.6e6},
    {"pa": 1, "kpa": 1e3, "mpa": 1e6, "bar": 1e5, "atm": 101325, "torr|mmhg": 133.322, "psi": 6894.76},
    {"rad|radians?": 1, "°|deg|degrees?": math.pi / 180},
    {"m/s": 1, "km/h|kph": 1 / 3.6, "mph": 0.44704, "ft/s": 0.3048},
    {"cents?|pence": 1, "dollars?|euros?": 100},
]
_TEMPERATURES = {"k|kelvins?": (1, 0), "°c|celsius": (1, 273.15), "°f|fahrenheit": (5 / 9, 459.67 * 5 / 9)}
KNOWN = "|".join(names for kind in (*_KINDS, _TEMPERATURES) for names in kind)


@lru_cache(1024)
def _sizes(one: str, other: str) -> list[object]:
    """Of both units, if they are known and measure one thing."""
    for kind in (*_KINDS, _TEMPERATURES):
        sizes: list[object] = [
            size for unit in (one, other) for names, size in kind.items() if re.fullmatch(names, unit)
        ]
        if len(sizes) == 2:
            return sizes
    return []


def convertible(one: str, other: str) -> bool:
    return one.partition("/")[0].rstrip("s") == other.partition("/")[0].rstrip("s") or bool(_sizes(one, other))


def differ(one: str, other: str) -> bool:
    """Whether they measure one thing, and are not of one size."""
    return any(len(set(_sizes(*pair))) > 1 for pair in ((one, other), (one.split("/")[0], other.split("/")[0])))


def conversions(value: Fraction, unit: str) -> list[tuple[Fraction, Fraction]]:
    """The amount in each other unit of its kind, with the factor that led there."""
    found = []
    for kind in _KINDS:
        for size in (size for names, size in kind.items() if re.fullmatch(names, unit)):
            found += [(size / other, 0.0) for other in kind.values() if other != size]
    if unit in ("°", "degrees") or any(re.fullmatch(names, unit) for names in _TEMPERATURES):
        scales = _TEMPERATURES.values()
        found += [(a / c, (b - d) / c) for a, b in scales for c, d in scales if (a, b) != (c, d)]
    return [(value * Fraction(factor) + Fraction(shift), Fraction(factor)) for factor, shift in found]
