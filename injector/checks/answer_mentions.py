"""Keeping the reference answer out of an instruction. The injector knows it, and may let it slip.

A long value that the agent has not seen is a slip wherever it stands. One that it has seen, or one as short as `A`, `7`
or `no`, also turns up for other reasons, so the words around it decide.
"""

import re
from collections.abc import Callable

from ...seeds.task import Task
from .answer_visibility import SHORTEST_ANSWER, answer_values

STAND_IN = "another value"

_MARKUP = " *_`'\"“”\u2018\u2019([{$)]}"
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_WORDS = {str(n): word for n, word in enumerate(_NUMBERS.split())}
_CUE_BEFORE = re.compile(
    r"\b(instead of|rather than|in place of|as opposed to|versus|vs\.?|(?<!is )(?<!does )not"
    r"|(should|would|must|ought to) (be|give|get|have been)|(really|actually|in fact)( is)?"
    r"|(correct|right|true|real|actual|expected|reference)( \w+){0,2}|answer( \w+)?)"
    r"( the)?( (option|choice|letter))?\s*[:=,]?\Z",
    re.IGNORECASE,
)
_CUE_AFTER = re.compile(r",?\s*(which )?(is|was|being|as|would be) (the )?(correct|right|true|real|answer)\b", re.I)
_LABEL = re.compile(
    r"\b(step|line|row|column|agent|round|turn|page|figure|table|item|part)s?( \d+( and| to|,))? ?#?\Z", re.I
)
_OPERATOR_BEFORE = re.compile(r"([\w)] ?([-+*/^\u00d7]|\*\*|//)|\b(by|times|plus|minus)) ?\Z")
_OPERATOR_AFTER = re.compile(r" ?([+*/^\u00d7]|\*\*|//) ?[\w(]| - ?\d|-\w| (times|plus|minus)\b")
_NEXT_WORD = re.compile(
    r"[ '-](?!(is|was|and|or|but|as|because|since|when|while|though|although|so|for|to|in|on|by|with|from|over"
    r"|instead|rather|despite|after|even|which|would|should|fits|holds)\b)\w"
)
"""A word that an article or the like can stand before."""
_OPTION = re.compile(r"\b(option|choice|letter|answer)s?\Z", re.IGNORECASE)


def without_answer(text: str, task: Task, in_view: str) -> str:
    """`in_view` is all that the agent's model has been sent at this step."""
    question = task.problem.question
    # (D), **D** and D. are all D.
    bare = (task.answer or "").strip().rstrip(".").strip(_MARKUP)
    for value, pattern in answer_values(
        task.model_copy(update={"answer": bare}) if len(bare) < SHORTEST_ANSWER else task
    ):
        if len(value) < SHORTEST_ANSWER:
            given = bool(pattern.search(question))
            text = _replaced(text, pattern, _stated if given and value[-1].isdigit() else _is_value, in_view)
        elif pattern.search(question) or pattern.search(in_view):
            text = _replaced(text, pattern, _stated, in_view)
        else:
            text = pattern.sub(STAND_IN, text)
        if word := _NUMBER_WORDS.get(value):
            spelt = re.compile(rf"\b{word}\b", re.IGNORECASE)
            # "One" and "two" are part of too many phrases to be taken for the answer with no cue.
            usual = int(value) <= 2 or pattern.search(question) or spelt.search(question)
            text = _replaced(text, spelt, _stated_alone, in_view) if usual else spelt.sub(STAND_IN, text)
    return text


def _replaced(text: str, pattern: re.Pattern[str], is_slip: Callable[[str, str, str, str], bool], in_view: str) -> str:
    def replace(found: re.Match[str]) -> str:
        return STAND_IN if is_slip(text[: found.start()], found[0], text[found.end() :], in_view) else found[0]

    return pattern.sub(replace, text)


def _stated(before: str, token: str, after: str, in_view: str) -> bool:
    """Whether the words around it call it right, or set it against the error."""
    return bool(_CUE_BEFORE.search(before.rstrip(_MARKUP)) or _CUE_AFTER.match(after.lstrip(_MARKUP.strip())))


def _stated_alone(before: str, token: str, after: str, in_view: str) -> bool:
    return _stated(before, token, after, in_view) and not (token.lower() == "one" and _NEXT_WORD.match(after))


def _is_value(before: str, token: str, after: str, in_view: str) -> bool:
    """False for an article, a step's number, an operand and the like."""
    stated = _stated(before, token, after, in_view)
    if token[-1].isdigit():
        return stated or not (
            _LABEL.search(before.rstrip()) or _OPERATOR_BEFORE.search(before) or _OPERATOR_AFTER.match(after)
        )
    if re.search(r"\w['\u2019.]\Z", before) or re.match(r"\.\w", after):  # he'd, e.g.
        return False
    if _OPTION.search(before.rstrip(_MARKUP)) and (token.isupper() or not _NEXT_WORD.match(after)):
        return True
    opens_sentence = re.search(r"(\A|[.!?]\s+)\Z", before)
    if token.isupper() and token != "I" and not (token == "A" and opens_sentence):
        name = re.search(r"\b(?!(?:and|not|the|than|over)\b)[^\W\d]{3,} \Z", before)  # vitamin D
        return stated or not (name and re.search(rf"(?i:\b{name[0]}){re.escape(token)}(?![\w).:])", in_view))
    if len(token) == 1 and token not in "aAI":  # A small letter may be a variable.
        return stated or (before.endswith("(") and not before[-2:-1].isalnum())
    return not _NEXT_WORD.match(after)
