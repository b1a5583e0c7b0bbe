"""Numbers in text, compared by value."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

from ..verdict import PASS, Undecided, Verdict, best, differs, doubtful
from . import units
from .markup import unmarked
from .words import NEGATION, readable, stated

_UNITS = "zero one two three four five six seven eight nine ten"
_TEENS = "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(f"{_UNITS} {_TEENS}".split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALES |= {"lakh": 10**5, "crore": 10**7, "doz": 12}
_LETTERS = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "cents": Fraction(1, 100)}
_ORDINALS = {
    word: n
    for n, word in enumerate(["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"], 1)
}
_ORDINALS |= {"tenth": 10, "once": 1, "single": 1, "twice": 2, "both": 2, "pair": 2, "couple": 2}
_WORD = "|".join([*_WORDS, *_SCALES])
_SPELT = re.compile(rf"\b(?:{'|'.join(_WORDS)})\b(?:(?:[ -]|(?<=[dn]) and )(?:{_WORD})\b)*")
_BELOW_20, _TEN_ON = (words.replace(" ", "|") for words in (f"{_UNITS} {_TEENS}", f"ten {_TEENS} {_TENS}"))
_SPOKEN = re.compile(
    rf"\b(?:(?:{_BELOW_20})[ -](?:oh|{'|'.join(_WORDS)})|(?:{_TENS.replace(' ', '|')})[ -](?:oh|zero|{_TEN_ON}))\b"
)
"""Words that do not add up to their number, as in "four sixty-nine"."""
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w)])- ?|\b(?:minus|negative) )?[$€£¥₹]?(?:(?P<whole>\d+) (?=\d+/\d))?"
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?:(?:e|\s*[x×*·]\s*10\s*(?:\^|\*\*)\s*[{(]?)(?P<power>[-+]?\d{1,3})(?!\d)[})]?)?"
    r"(?: ?/ ?(?P<below>-?\d*[1-9]\d*(?:\.\d+)?))?"
    rf"(?: ?(?P<percent>%|per ?cent\b)| ?(?P<scale>{'|'.join([*_SCALES, *_LETTERS])})s?\b(?<!ms)(?!/))?"
)
_NO_UNIT = re.compile("and|or|is|was|are|as|the|to|of|for|from|with|by|at|on|so|but|which|because|since|units|exactly")
_UNIT = re.compile(r" ?(° ?[cf]\b|°|[a-zμωå]+(?:/[a-z]+)?)")
_UNREAD = re.compile(
    r"[\d)] ?(?:[*^+×÷!·/]|[x-] )[ *]?[\d({-]|\d[-x]\d|sqrt|\bpi\b|\d[:_]\d|\d\.\(|\bpoint\b|^[ivxlc]{2,}$|\d[a-z]+\d"
    r"|\dx[a-f]+\b"
    r"|\d (?:in|out of|times|plus|minus|over|divided by|to the|and a) \w|\d[-!^](?: |$)|\b[a-z]+\(-?\d|\d ?\^"
    rf"|\d ?(?:{units.KNOWN}|['\"]),? ?(?:and )?\d|\d'\d"
    r"|\b(?:half|halves|(?:third|quarter|fourth|fifth|sixth|eighth|tenth|hundredth)s?|squared|cubed|root|factorial"
    r"|binary|octal|hex\w*|base \d|repeating|recurring|tens|thousands|millions|billions)\b"
    r"|\|-|\d (?:score|pairs|gross)\b"
    # Any other character may be an operator, a digit or a word that is not known here.
    r"|[^\sa-zà-öø-ÿμω0-9.,;:!?'\"()\[\]{}$€£¥₹%°/#&@*_=≈·×|<>≤≥^+-]"
)
_ADJACENT = re.compile(r"\d(?:[^\sa-z\d]+| +-?| [^\sa-z\d(]+ )\d")
"""Digits with no word between them may be one number."""
_BOUND = re.compile(
    r"\b(?:at (?:least|most)|(?:more|less|fewer|greater|smaller|larger) than|up to|between|or (?:more|less|so|fewer))\b"
    r"|\b(?:over|under|above) [$-]?\d|[<>≤≥]|\d\+|\d(?![kmbgsljh]|e[-+]\d)[a-z]\b|\?"
    r"|\b(?:but|except|far from|double|triple|twice|exceeds?|nicht|pas|no es|(?:at|on) (?:row|line|step)) [$-]?\d"
)
_DOWN = re.compile(
    r"\b(?:loss|lose|lost|decreas|declin|drop|below|down|fell|fall|less|fewer|lower|short|deficit|debt|owe|reduc|negativ"
    r"|releas|left|west|south|bc|behind|shr[aiu]nk)|- \d|\([$€£]?\d[^()]{0,20}\)"
)
_ROUGHLY = re.compile(
    r"(?:\b(?:about|around|roughly|approx\w*|nearly|almost|some|circa)|≈) ?\D?([\d,]{1,30}0)\b(?!\.\d)"
)
_ASIDE = re.compile(r"\d[^=≈]{0,80}(?:[(,;] ?| (?:at|for|when|with|where|if) )[a-z][\w-]* ?[=≈]")
"""As in "0.13 (p = 0.03)", where the last figure is not the result."""
_CONTEXT = re.compile(r"\b(?:the|all|among|across|las|los|les|den) \d[\d,]*\b")
"""As in "all 40 are fine": what was counted among, and not the count."""
_SHARE = re.compile(r"%|\b(?:per ?cent|rates?\b|ratio|share|proportion|probabilit|fraction|chance|accuracy)", re.I)
_FOREIGN = re.compile(r"\d{1,3}(?:[. ]\d{3})+(?:,\d+)?|\d+,\d+")


class Number(NamedTuple):
    """A number as it was written: its value, its precision, and any percent sign, scale word or unit."""

    value: Fraction
    step: Fraction = Fraction(0)
    """What its last digit is worth. Zero for a fraction, which is exact."""
    percent: bool = False
    scale: str | None = None
    unit: str = ""
    """The word that follows it, which may be a unit."""

    def times(self, factor: Fraction | int) -> "Number":
        return Number(self.value * factor, self.step * abs(factor))

    def readings(self) -> list["Number"]:
        """50% is both 50 and 0.5, and 5 m is five metres or five million."""
        factor = Fraction(1, 100) if self.percent else (_SCALES | _LETTERS).get(self.scale or "")
        return [self, self.times(factor)] if factor else [self]


Compare = Callable[[Number, Number], Verdict]


def _spelt(found: re.Match[str]) -> str:
    total = part = 0
    for word in re.findall(rf"\b(?:{_WORD})\b", found[0]):
        if word in _WORDS:
            part += _WORDS[word]
        elif _SCALES[word] < 1000:
            part *= _SCALES[word]
        else:
            total, part = total + part * _SCALES[word], 0
    return str(total + part)


def plain(text: str) -> str:
    """Without the LaTeX, Markdown and typography that numbers come in."""
    text = re.sub(r"\\(?:text\w*|mathrm|mbox)\s*\{([^{}]*)\}", r" \1", readable(text))
    text = re.sub(r"^> ", "", unmarked(text).casefold()).replace("\\approx", "≈").replace("\\mu", "μ")
    text = re.sub(r"\\[dt]?frac\s*(?:\{(-?[\d.]+)\}|(\d))\s*(?:\{([\d.]+)\}|(\d))", r" \1\2/\3\4", text)
    text = re.sub(r"(?<=\d)[_'](?=\d{3})|(?<=[\w.])\[\d\d?\]", "", re.sub(r"\^?\{?\\circ\}?", "°", text))
    text = re.sub(r"(?<=[a-z])\^\{?-?\d\}?|(?<!\d)\*\*|\*\*(?![-\d(])", "", re.sub(r"\\times|\\cdot", "×", text))
    text = re.sub(r"([x×*·]\s*)?(?<![\d.])10\^", lambda found: found[0] if found[1] else "1×10^", text)
    text = re.sub(
        rf"\ba (?=(?:{'|'.join(_SCALES)})\b)|\b(?:np\.\w+|decimal)(?=\()",
        lambda found: "one " * (found[0] == "a "),
        text,
    )
    # These are no amounts.
    text = re.sub(
        r"\b(?:agent|step) \d+(?='s|:)|(?<=to )(?:\d|two|three|four) (?=decimal|significant|sig |d\.?p|s\.?f)", "", text
    )
    return re.sub(r"[ ~]+", " ", text).strip()


def is_unread(text: str) -> bool:
    """Whether it holds more than numbers and words: 6*7, two thirds, or a character that is not known here."""
    text = re.sub(rf"(?<![\d.,])(?:{_FOREIGN.pattern})(?![\d,]|\.\d)", "1", plain(text))
    text = _NUMBER.sub(lambda found: f"{'-' * bool(found['sign'])}1{' m' * (found['scale'] == 'm')}", text)
    if _SPOKEN.search(text):
        return True
    text = _SPELT.sub("1", text) if not re.search(r"\d", text) else text
    return bool(_UNREAD.search(text) or _ADJACENT.search(text))


def numbers_in(text: str) -> list[Number]:
    text = plain(text)
    found = []
    text = text if re.search(r"\d", text) else _SPELT.sub(_spelt, text)
    for match in _NUMBER.finditer(text):
        digits, power = match["digits"].replace(",", ""), Fraction(10) ** int(match["power"] or 0)
        value, step = Fraction(digits) * power, power / 10 ** len(digits.partition(".")[2])
        if match["below"]:
            value, step = value / Fraction(match["below"]) + int(match["whole"] or 0), Fraction(0)
        word = _UNIT.match(text, match.end())
        unit = match["scale"] if match["scale"] in _LETTERS else word[1].replace(" ", "") if word else ""
        unit = "" if _NO_UNIT.fullmatch(unit) else unit
        found.append(Number(-value if match["sign"] else value, step, bool(match["percent"]), match["scale"], unit))
    return found


def only_number(text: str) -> Number | None:
    """The number, if the text is nothing else."""
    if len(text) > 500:
        return None
    text = plain(text).strip(" \"'`$").removesuffix(".").removeprefix("+")
    return numbers_in(text)[0] if _NUMBER.fullmatch(text) else None


def equal(given: Number, wanted: Number) -> Verdict:
    """Equal, or one is the other rounded to three digits or more. Fewer digits, or cut-off ones, leave doubt."""
    gap, size = abs(given.value - wanted.value), max(abs(given.value), abs(wanted.value))
    if gap == 0 or (gap <= size / 10**9 and (given.value.denominator, wanted.value.denominator) != (1, 1)):
        return PASS
    coarse, fine = sorted((given, wanted), key=lambda number: -number.step)
    near = False
    if coarse.step and fine.value % coarse.step:
        rounded = gap <= coarse.step / 2
        near = rounded or (gap < coarse.step and abs(coarse.value) < abs(fine.value))
        if coarse.step == 1 or (coarse is wanted and coarse.step < 1 and coarse.value.denominator == 1):
            # A whole number is seldom a rounded one, least of all in a reference.
            near = near and gap <= size / (20 if coarse is given else 200)
        elif rounded and abs(coarse.value) >= 100 * coarse.step:
            return PASS
    return (doubtful if near else differs)(_show(given), _show(wanted))


def within(absolute: float = 0, relative: float = 0) -> Compare:
    """A benchmark's own tolerance. What misses it only by its rounding is in doubt."""

    def compare(given: Number, wanted: Number) -> Verdict:
        size = max(abs(given.value), abs(wanted.value))
        if abs(given.value - wanted.value) <= max(Fraction(str(absolute)), Fraction(str(relative)) * size):
            return PASS
        verdict = equal(given, wanted)
        return doubtful(_show(given), _show(wanted)) if verdict is PASS and given.step > wanted.step else verdict

    return compare


def _show(number: Number) -> int | float:
    return int(number.value) if number.value.denominator == 1 or abs(number.value) > 1e300 else float(number.value)


def _any_reading(given: Number, wanted: Number, compare: Compare) -> Verdict:
    if units.differ(given.unit, wanted.unit) and compare(given, wanted).result != "fail":
        return doubtful(f"{_show(given)} {given.unit}", f"{_show(wanted)} {wanted.unit}")
    if (given.percent and wanted.percent) or (given.scale and given.scale == wanted.scale):
        return compare(given, wanted)
    if given.scale and wanted.scale:
        return compare(given.readings()[-1], wanted.readings()[-1])
    for one, other in ((given, wanted), (wanted, given)):
        if one.scale in _SCALES and compare(one, other).result != "fail":
            return doubtful(f"{_show(one)} {one.scale}", _show(other))
    return best(compare(one, other) for one in given.readings() for other in wanted.readings())


def _has_words(line: str) -> bool:
    """Other than units, and those that only announce a value."""
    idle = rf"{units.KNOWN}|{_NO_UNIT.pattern}|mol|final|answer|result|sum|total|value"
    return any(not re.fullmatch(idle, word) for word in re.findall("[a-z]{3,}", line))


def _other_readings(text: str, given: list[Number], wanted: Number, question: str | None) -> Iterator[Number]:
    """What it would be with a decimal comma, a sign given in words, a percent sign left out, or in another unit."""
    grouped = re.findall(rf"-?[$€£]?(?:{_FOREIGN.pattern})(?: ?%|e-?\d+)?", text)
    found = [re.sub("[. ]", "", each).replace(",", ".") for each in grouped]
    found += [re.sub(r"(?<=\d),(?=\d)", ".", text)]  # with any power of ten, scale or unit
    for each in {*found, re.sub(r"(?<=\d)[ ,](?=\d{2,3}\b)", "", text)} - {text}:
        yield from numbers_in(each)
    yield from numbers_in(_SPELT.sub(_spelt, text))
    yield from (Number(Fraction(_ORDINALS[word])) for word in re.findall("[a-z]+", text) if word in _ORDINALS)
    if re.search(r"\b(?:none|nothing|nil)\b|\bno \w", text):
        yield Number(Fraction(0))
    of_share = question is None or _SHARE.search(question) or wanted.percent
    # Any word beside an amount may give its sign: "3 degrees colder".
    worded = [line for line in text.split("\n") if wanted.value < 0 and _has_words(line)]
    yield from (number.times(-1) for line in worded for number in numbers_in(line))
    for digits in (each.replace(",", "") for each in _ROUGHLY.findall(text)):
        if 2 * abs(int(digits) - abs(wanted.value)) <= 10 ** (len(digits) - len(digits.rstrip("0") or "0")):
            yield wanted
    # A table may count in thousands or in millions, and then its figures are small.
    scaled = abs(wanted.value) < 10**6 or re.search("(?i)thousand|illion|000s", question or "")
    down = _DOWN.search(text)
    for number in given:
        if down or (number.value < 0 and _DOWN.search((question or "").casefold())):
            yield number.times(-1)
        if number.scale and scaled:
            yield from (number.readings()[-1].times(Fraction(1, 1000**power)) for power in (1, 2, 3))
        if wanted.step == 1 and 1900 <= wanted.value < 2100 and number.value == wanted.value % 100 > 9:
            yield wanted  # A year without its century.
        if not number.percent and 0 < abs(wanted.value) < 1 and not wanted.percent:
            yield number.times(Fraction(1, 100))
        # Unless a share was asked for, 1/10 is not 10. But 0.6975 is not 69.75 by chance.
        if not number.percent and 0 < abs(number.value) < 1 and (of_share or 0 < 10 * number.step < abs(number.value)):
            yield number.times(100)
        if number.unit and number.unit != wanted.unit:
            yield from _converted(number, wanted)


def _converted(number: Number, wanted: Number) -> Iterator[Number]:
    for value, factor in units.conversions(number.value, number.unit):
        # A factor is seldom exact, so the last digits may differ.
        near = abs(value - wanted.value) <= min(abs(value) / 20, max(number.step * factor / 2, abs(value) / 200))
        yield wanted if near else Number(value)
    # A word that is not known may be a scale or have a prefix, and a known unit may be squared or be a rate.
    factors = [10**power for power in (2, 3, 4, 5, 6, 7, 9, 10, 12)] + [60, 3600] * ("/" in number.unit)
    # "1.2 Mio." is rounded, but "2 apples" is no guess at 213.
    amount = number if number.step < 1 else Number(number.value)
    yield from (amount.times(Fraction(factor) ** sign) for factor in factors for sign in (1, -1))


def mentions_number(text: str, wanted: Number, compare: Compare = equal, question: str | None = None) -> bool:
    """Whether any number in the text may be the reference, in any reading."""
    given = list(dict.fromkeys(numbers_in(text)))
    if any(_any_reading(number, wanted, compare).result != "fail" for number in given):
        return True
    others = set(_other_readings(plain(text), given, wanted, question))
    return any(_any_reading(number, wanted, compare).result != "fail" for number in others)


def _may_combine(text: str, wanted: Number) -> bool:
    """Whether its numbers may be parts of one, as in "$2 and 50 cents", "one less than 43" or "FY02"."""
    text = _SPELT.sub(_spelt, plain(text))
    if re.search(r"\d[a-z%]*(?: [a-z]+){1,2} [$€£]?\d|[a-z]\d", _NUMBER.sub("1", text)):
        return True
    values = [number.value for number in numbers_in(text)][-10:]
    return any(wanted.value in (a + b, a - b, a * b, a / (b or 1)) for a, b in permutations(values, 2))


def result_of(text: str) -> str:
    """What follows the last sign of equality, if the text is one calculation."""
    if "\n" in text.strip("$\\[] \n") or re.search(r"(?:[a-z]{2}|, |;).*=", plain(text).partition("=")[2][:500]):
        return text
    if _ASIDE.search(plain(text)):
        return text
    return re.split(r"(?<![<>!])=|≈|\\approx", text)[-1]


def same_number(answer: str, wanted: Number, compare: Compare = equal, question: str | None = None) -> Verdict:
    """Passes if each number in the text is right. Fails if it has numbers, all of it is read, and none can be right."""
    text = result_of(answer)
    given = numbers_in(text)
    if not given or is_unread(text):
        return doubtful(answer, _show(wanted))
    if all(_any_reading(number, wanted, compare) is PASS for number in given):
        split = len(given) > 1 and _FOREIGN.search(plain(text))
        return (
            doubtful(answer, _show(wanted)) if NEGATION.search(answer) or _BOUND.search(plain(text)) or split else PASS
        )
    # An amount in a unit that cannot be converted to the reference's cannot be shown to differ from it.
    foreign = wanted.unit and any(each.unit and not units.convertible(each.unit, wanted.unit) for each in given)
    unsure = (
        foreign
        or not numbers_in(_CONTEXT.sub("", plain(text)))
        or _may_combine(text, wanted)
        or mentions_number(text, wanted, compare, question)
        or mentions_number(answer.removesuffix(text), wanted, compare, question)  # f(5) = 0 may answer 5.
    )
    return doubtful(answer, _show(wanted)) if unsure else differs(text.strip(), _show(wanted))


def reference_number(reference: str) -> Number:
    found = numbers_in(text := stated(reference))
    if len(found) != 1 or is_unread(text):
        raise Undecided(f"the reference {reference!r:.100} is not one number. Write it as 1234.5, or change the grader")
    return found[0]
