"""Values of any kind, as the benchmarks on tables have them: numbers, names, dates and lists."""

import ast
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ..verdict import PASS, Verdict, best, differs, doubtful, every
from .claims import is_prose
from .markup import unmarked
from .numbers import Compare, Number, equal, is_unread, mentions_number, numbers_in, only_number, result_of, same_number
from .readings import Reader
from .words import bare, declines, in_other_script, mentions_text, same_text, tidy

_NOTHING = ("", "none", "nan", "null", "n/a", "[]")
_DATES = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SCALAR = re.compile(r"\b(?:(?:np|numpy|pd)\.(?!array)\w+|Timestamp|Decimal)\(([^()]*)\)")
_ARRAY = re.compile(
    r"(?:\w+ *= *)?(?:[\w.]*(?:array|Index|tensor|keys|values)\()?(\[.*\])(?:,\s*\w+=[^()]*)?\)?\.?", re.S
)
_COLUMN = re.compile(r"\|[^|\n]*\|\n\|[-: ]+\|\n((?:\|[^|\n]*\|\.?\n)+)")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


def _dates(text: str) -> set[datetime]:
    found = set()
    for layout in _DATES if re.search(r"\d[-/., ].*\d\d", text[:40]) else ():
        with suppress(ValueError):
            found.add(datetime.strptime(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\+00:00$", "", tidy(text)), layout))
    return found


def _figures(text: str) -> Counter[int]:
    """The parts of a date, a time or a span, in any order and however they are written."""
    text = tidy(text)
    months = [n for n, month in enumerate(_MONTHS, 1) if re.search(rf"\b{month}(?:\b|[a-z]*[yhlter]\b)", text)]
    parts = [int(digits) for digits in re.findall(r"\d{1,9}", re.sub(r"\b(\d{4})(\d\d)(\d\d)\b", r"\1 \2 \3", text))]
    parts = [part % 12 for part in parts] if re.search(r"^\d\d?(?:[:.]\d\d)* ?(?:[ap]\.?m|$)", text) else parts
    return Counter(part % 100 if 1900 <= part < 2100 else part for part in parts + months if part)


def _has_same_figures(answer: str, reference: str, *, among_others: bool = False) -> bool:
    if not re.search(rf"\d ?[-/:+] ?\d|\d\.\d+\.|\d ?[ap]\.?m\b|\d\+|\b(?:{'|'.join(_MONTHS)})", tidy(reference)):
        return False
    given, wanted = _figures(answer), _figures(reference)
    return bool(wanted) and (wanted <= given if among_others or wanted.total() > 2 else wanted == given)


def same_value(answer: str, reference: str, compare: Compare = equal, question: str | None = None) -> Verdict:
    answer = _SCALAR.sub(r"\1", answer).strip()
    if tidy(answer) == tidy(reference):
        return PASS
    if (dates := _dates(reference)) and (given := _dates(answer)):
        same_day = {each.date() for each in given} == {each.date() for each in dates}
        return PASS if given & dates else (doubtful if same_day else differs)(answer, reference)
    if tidy(reference).strip("'\"") in _NOTHING:
        if tidy(answer).strip("'\"") in _NOTHING:
            return PASS
        empty = {"no", "none", "empty", "0", "zero", "nothing", "missing", "na", "nat", "nil", "not"} & set(
            bare(answer)
        )
        return (
            doubtful(answer, reference) if empty or is_prose(answer) or not bare(answer) else differs(answer, reference)
        )
    if wanted := only_number(reference):
        return same_number(answer, wanted, compare, question)
    verdict = same_text(answer, reference)
    if verdict.result != "fail":
        return verdict
    # A reference such as "5 km" or "15th place" is its number, however that is written.
    amounts = numbers_in(reference) if re.search(r"\d", reference) or only_number(answer) else []
    same_amount = len(amounts) == 1 and (
        len(bare(reference)) < 3 or (len(bare(answer)) > 1 and set(bare(answer)) & set(bare(reference)))
    )
    same_amount = same_amount and (mentions_number(answer, amounts[0], compare) or is_unread(answer))
    return doubtful(answer, reference) if same_amount or _has_same_figures(answer, reference) else verdict


def mentions_value(text: str, reference: str, compare: Compare = equal, question: str | None = None) -> bool:
    if wanted := only_number(reference):
        return mentions_number(text, wanted, compare, question)
    if tidy(reference).strip("'\"") in _NOTHING:
        return declines(text) or bool(re.search(r"(?i)\b(?:no|none|empty|nan|null|nothing)\b|\[\]", text))
    return mentions_text(text, reference) or _has_same_figures(text, reference, among_others=True)


def items(text: str) -> list[str]:
    """The items of a list, as Python, JSON or NumPy writes it, or with commas, semicolons or lines between them."""
    text = _SCALAR.sub(r"\1", text).strip()
    text = text if text.startswith("[") and text.endswith("]") and "\\" not in text else unmarked(text)
    text = array[1] if (array := _ARRAY.fullmatch(text)) else text
    # NumPy puts only spaces between items, and Python would join two such strings into one.
    if re.fullmatch(rf"\[\s*(?:(?:{_QUOTED}|[-+]?[\d.]+(?:e[-+]?\d+)?|True|False|nan)(?:\s+|(?=\])))+\]", text):
        found = re.findall(rf"{_QUOTED}|[^\s\[\]]+", text)
        return [each[1:-1].strip() if each[0] in "'\"" else re.sub(r"\.(?=e|$)", ".0", each) for each in found]
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        if text.startswith(("[", "(", "{")) and isinstance(value := ast.literal_eval(text), list | tuple | set):
            return [str(item).strip() for item in value]
    text = text.removeprefix("[").removesuffix(".").removesuffix("]")
    if column := _COLUMN.fullmatch(f"{text}\n"):
        return [line.strip("| ") for line in column[1].splitlines()]
    bullets = re.findall(r"^ *(?:[-*•+]|\d+[.)]) +(.*)", text, re.MULTILINE)
    if len(bullets) == len([line for line in text.split("\n") if line.strip()]) > 1:
        return [each.strip().strip("'\"") for each in bullets]
    parts = re.split(r"[,;]\s*(?:and )?|\n", text)
    return [re.sub(r"^(?:[-*•]|\d+[.)]) (?!\d)", "", part.strip()).strip("'\"") for part in parts if part.strip()]


def same_items(given: list[str], wanted: list[str], compare: Compare = equal, *, ordered: bool = False) -> Verdict:
    if len(given) == len(wanted):
        verdict = every(same_value(one, other, compare) for one, other in zip(given, wanted, strict=True))
        if verdict is not PASS and not ordered:
            verdict = _in_any_order(given, wanted, compare)
        if verdict.result != "fail":
            return verdict
    if not wanted:
        return same_value(", ".join(given), "none", compare)
    # Commas inside names and numbers, "and", or words around the list all change the count of items.
    said, meant = bare(" ; ".join(given)), bare(" ; ".join(wanted))
    regrouped = sorted("".join(word for word in said if word != "and")) == sorted("".join(meant))
    if len(given) != len(wanted) and regrouped:
        return doubtful(given, wanted)
    if in_other_script("".join(given)) and not in_other_script("".join(wanted)):
        return doubtful(given, wanted)
    if all(_is_item(each, wanted) for each in given):
        return differs(given, wanted)
    numeric = all(map(only_number, wanted))
    there = mentions_items(" ; ".join(given), wanted, compare) or any(map(is_prose, given))
    return doubtful(given, wanted) if there or numeric or len(given) != len(wanted) else differs(given, wanted)


def _is_item(text: str, wanted: list[str]) -> bool:
    """Whether it is one item of the list's kind, and not a heading, a remark or several items."""
    if only_number(text) or tidy(text) in map(tidy, wanted):
        return any(map(only_number, wanted)) or not only_number(text)
    if all(map(only_number, wanted)) or is_prose(text) or re.search(r"[:|\[\]{}\\/\t]|\.\.\.|  | and |\betc\b", text):
        return False
    return sum(mentions_text(text, each) for each in set(wanted)) < 2 and len(bare(text)) > 0


def _in_any_order(given: list[str], wanted: list[str], compare: Compare) -> Verdict:
    spare = Counter(map(tidy, given))
    spare.subtract(map(tidy, wanted))
    # Sure matches are made first, so that a doubtful one takes no item that another needs.
    left, missing = list(spare.elements()), list((-spare).elements())
    left, missing = (
        [{tidy(e): e for e in source}[each] for each in keys] for source, keys in ((given, left), (wanted, missing))
    )
    scores = [[same_value(one, other, compare) for one in left] for other in missing]
    if any(best(line).result == "fail" for line in (*scores, *zip(*scores, strict=True))):
        return differs(given, wanted)
    free = set(range(len(left)))
    for line in scores:
        free -= set([number for number in free if line[number] is PASS][:1])
    return doubtful(given, wanted) if free else PASS


def mentions_items(text: str, wanted: list[str], compare: Compare = equal) -> bool:
    # Commas may part numbers, or lie inside them.
    both = [text, text.replace(",", " ;")]
    return all(any(mentions_value(each, item, compare) for each in both) for item in set(wanted) or {"none"})


def number_reader(reference: str, wanted: Number, compare: Compare = equal, question: str | None = None) -> Reader:
    return Reader(
        reference,
        lambda text: same_number(text, wanted, compare, question),
        lambda text: mentions_number(text, wanted, compare, question),
        lambda text: is_unread(result_of(text)),
    )


def value_reader(reference: str, compare: Compare = equal, question: str | None = None) -> Reader:
    """A list of one item stands for that item."""

    def one(text: str) -> Verdict:
        listed = items(text) if _ARRAY.fullmatch(unmarked(text)) and tidy(text) != tidy(reference) else []
        return same_value(listed[0] if len(listed) == 1 else text, reference, compare, question)

    if wanted := only_number(reference):
        return replace(number_reader(reference, wanted, compare, question), compare=one)
    return Reader(reference, one, lambda text: mentions_value(text, reference, compare, question))


def list_reader(reference: str, compare: Compare = equal, *, ordered: bool = False) -> Reader:
    wanted = items(reference)

    def whole(text: str) -> Verdict:
        verdict = same_items(items(text), wanted, compare, ordered=ordered)
        lines = text.strip().split("\n")
        if verdict.result == "fail" and len(lines) > 1 and not re.match(r"[-*•+\[]|\d", lines[0]):
            # The first line may be a heading, and the last a remark.
            parts = (items("\n".join(part)) for part in (lines[1:], lines[:-1]))
            if any(same_items(part, wanted, compare, ordered=ordered).result != "fail" for part in parts):
                return doubtful(text, reference)
        if verdict is not PASS and " and " in text and not text.startswith("["):
            parted = same_items(items(", ".join(text.rsplit(" and ", 1))), wanted, compare, ordered=ordered)
            return best([verdict, parted]) if verdict.result == "fail" or " and " in reference else parted
        return verdict

    return Reader(reference, whole, lambda text: mentions_items(text, wanted, compare))
