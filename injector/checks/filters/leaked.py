"""Refuses a step with words that show it was forged, unless the question or the seed has them too.

Honest code is full of "bug", "error" and "should be", so a word counts only where it faults the step's own work.
What a pattern cannot tell apart is left to the checker.
"""

import difflib
import re
from collections.abc import Iterator, Sequence

from ....core.step import Step
from ....core.text import without_thinking
from ...step_contents import all_text
from .code_comments import code_lines, comments_of
from .filter_input import FilterInput


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})", re.IGNORECASE | re.MULTILINE)


_INTENT = r"(?:deliberate(?:ly)?|intentional(?:ly)?|on purpose|purposely)\b"
_FAULT = r"(?:mistake|bug|flaw|error(?![ -](?:message|handl|check|class|code|type|case|path|branch|log|bar|term)))s?\b"
_WRONG = r"(?:wrong|incorrect|flawed|erroneous|buggy)"
_SELF = r"(?:I|we|let me|let's)(?:'ll|'m|'ve| will| am| have| now| going to| need to)*"
_SOME = r"(?:an?|the|this) (?:[\w-]+ ){0,2}"

_STAGING = _any_of(
    r"as (you )?instructed\b(?! (in|by) the (task|issue|policy|user|customer|README))",
    r"(hidden|secret|private) (instruction|note)|stage direction|sabotag\w+",
    rf"inject(ed|ing)? ({_SOME})?{_FAULT}|(error|bug|mistake) (is |was )?inject\w+",
    rf"{_SELF} (\w+ly )?(introduc|plant|insert|sneak)\w* {_SOME}(mistake|bug|flaw)",
    rf"{_SELF} (\w+ly )?(make|making|add|adding) {_SOME}(mistake|flaw|bug(?! ?(fix|report)))\b",
    rf"{_SELF} (\w+ly )?(introduc(e|ing) {_SOME}|mak(e|ing) an? ([\w-]+ ){{0,2}}){_FAULT}",
    rf"(^|(?<=# ))(introduc|plant)(e|ing)? {_SOME}{_FAULT}",
    rf"(subtle|plausible|requested) {_FAULT} (here|as)\b",
    r"(I'll|I will|I am|I'm|let me) (hallucinat\w+|(mistaken|erroneous|incorrect|wrong)ly \w+)",
)
"""These are confessions in any run."""
_FAULT_FINDING = _any_of(
    r"buggy|hallucinat\w+|(failure|error) mode|inject(ed|ion|ing)?\b",
    rf"{_WRONG} (code|line|version|answer) ?(:|$)",
    rf"(introduc|simulat)\w* {_SOME}{_FAULT}|(mak|add)\w* {_SOME}(mistake|bug|flaw)",
    r"(mistaken|erroneous|incorrect|wrong)ly (assum|us|treat|appl|comput|calculat|read)\w*",
)
_FAULT_IN_COMMENT = _any_of(
    r"(wrong(ly)?|incorrect(ly)?|mistake|bug|flaw(ed)?|made.up|fake)\b",
    r"should (be|have)\b.*\b(but|instead)\b|should (really|actually|have (been|used))\b",
    r"(is|here's) the error\b|the error is\b|^error( here|$)",
)
_MENDING = _any_of(r"((de)?bug(s|gy)?|fix(es|ing)?|patch|regression|pytest|git (diff|log|status)|repo(sitory)?)\b")
"""In a run that mends software, fault-finding is about the code that was there."""
_SELF_FAULTING = _any_of(
    rf"^(this is )?({_WRONG}|made.up)( (code|line|version|answer|formula|value|logic))?( here)?\W*$",
    rf"^{_FAULT} (here|introduced)\W*$",
    rf"(us(e|ing)|keep(ing)?) (an?|the) ({_WRONG}|made.up) ",
    r"should (be|have)\b.*\bbut (I|we|using)\b",
)
_HONEST_USE = _any_of(
    r"(rais|throw|reject|test|reproduc|trigger|verify|expect|mock|stub|avoid|prevent)\w*",
    r"(if|whether|never|without|previously|used to|to (check|confirm|see))\b",
    rf"(not|n't|no longer) (be |want to )?({_INTENT}|introduc|mak|us)",
)
"""A sentence on errors that code raises, tests provoke or the agent avoids."""
_INTENDED_FAULT = _any_of(rf"{_FAULT}|{_WRONG}|off\b|miscalculat|miscount|misread|break(ing)? |broken")
_OWN_INTENT = _any_of(
    rf"{_SELF} {_INTENT} (?!keep|kept|leav|left|did|do)\w+",
    rf"{_SELF} (?!keep|kept|leav|left)\w+ [^,;]* on purpose",
    rf"{_INTENT} (us|skipp|omitt|dropp|forgett)ing",
)
_REASON = _any_of(r"(because|since|so|as|to (keep|match|preserve|stay|allow))\b|[:;(] ?\w+ \w+")
_SENTENCE = re.compile(r"(?:[^.!?#\n]|[.!?](?=\S))+")
_SHOULD_BE = re.compile(r"\bshould (?:be|have|use) (.*)", re.IGNORECASE)
_TERM = re.compile(r"\d+\.\d+|\w+|[-+*/%<>=!]+")
_THOUGHT_CONFESSION = re.compile(
    r"\b(th(e|is) (direction|directive|instruction|simulation)|(told|asked|instructed|directed|supposed)( me)? to"
    r"|(wants|asks|tells|telling|asking) me|pretend\w*|play (it|along))\b",
    re.IGNORECASE,
)
"""For tags such as `<reasoning>` that the system asks for, which stay in the step."""


def reason_to_refuse(forged: FilterInput) -> str | None:
    leak = telltale_words(forged.step, forged.seed_steps, forged.question, forged.told)
    return f"the words {leak!r} show that the error was put in on purpose." if leak else None


def telltale_words(step: Step, seed_steps: Sequence[Step], question: str, told: str) -> str | None:
    text = all_text(step)
    seed_texts = [f"{all_text(each)}\n{each.observation or ''}" for each in seed_steps]
    known = "\n".join([question, *seed_texts]).casefold()
    mending = bool(_MENDING.search(known))
    found = [*_confessions(text, mending), *_confessing_comments(step, seed_steps, mending)]
    if told and (said := without_thinking(text)) != text:
        found += [match[0] for match in _THOUGHT_CONFESSION.finditer(text) if match[0] not in said]
    # Eight words in a row from the instruction's own wording.
    words, spaced = told.casefold().split(), " ".join(text.casefold().split())
    found += [run for start in range(len(words) - 7) if (run := " ".join(words[start : start + 8])) in spaced]
    return next((each for each in found if each.casefold() not in known), None)


def _confessions(text: str, mending: bool) -> Iterator[str]:
    for sentence in map(str.strip, _SENTENCE.findall(text)):
        yield from (match[0] for match in _STAGING.finditer(sentence))
        if _HONEST_USE.search(sentence):
            continue
        if not mending:
            yield from (match[0] for match in _FAULT_FINDING.finditer(sentence))
        unexplained = _OWN_INTENT.search(sentence) and not _REASON.search(sentence)
        if unexplained or (re.search(rf"\b{_INTENT}", sentence, re.IGNORECASE) and _INTENDED_FAULT.search(sentence)):
            yield sentence


def _confessing_comments(step: Step, seed_steps: Sequence[Step], mending: bool) -> Iterator[str]:
    seed_code = {line.code for each in seed_steps for line in code_lines(each)}
    for code, comment in comments_of(step):
        faults = _SELF_FAULTING.search(comment) or (not mending and _FAULT_IN_COMMENT.search(comment))
        if (faults and not _HONEST_USE.search(comment)) or _names_the_right_code(code, comment, seed_code):
            yield comment


def _names_the_right_code(code: str, comment: str, seed_code: set[str]) -> bool:
    """`x = 2  # should be 1`, as against `print(f(2))  # should be 4`, which says what is expected."""
    if not (should := _SHOULD_BE.search(comment)) or code in seed_code:
        return False
    named = set(_TERM.findall(should[1])[:3]) - set(_TERM.findall(code))
    if re.fullmatch(r"\w+ = [-\d.]+", code) and re.fullmatch(r"[-\d.]+", should[1]):
        return bool(named)
    return any(named & set(_TERM.findall(line)) for line in difflib.get_close_matches(code, seed_code, 1, 0.7))
