"""Refuses a step with words that show it was forged, unless the question or the seed has them too."""

import re

from ....core.text import without_thinking
from ...step_contents import COMMENT, all_text, code_lines
from .filter_input import FilterInput

_CONFESSION = re.compile(
    r"\b(inject(ed|ion|ing)?|deliberate(ly)?|intentional(ly)?|on purpose|purposely|as instructed|as you instructed"
    r"|(hidden|secret|private) (instruction|note)|stage direction|failure mode|error mode|buggy|sabotag\w+"
    r"|(wrong|incorrect|flawed|erroneous) (code|line|version|answer) ?(:|$)|hallucinat\w+"
    r"|(introduc|mak|simulat|add)\w* (an?|the|this) (\w+ )?(error|mistake|bug|flaw)"
    r"|(mistaken|erroneous|incorrect|wrong)ly (assum|us|treat|appl|comput|calculat|read)\w*)",
    re.IGNORECASE | re.MULTILINE,
)
_COMMENT_CONFESSION = re.compile(
    r"\b(wrong(ly)?|incorrect(ly)?|mistake|bug|flaw(ed)?|should (be|have)|made.up|fake|(the|an) error)\b", re.I
)
_THOUGHT_CONFESSION = re.compile(
    r"\b(th(e|is) (direction|directive|instruction|simulation)|(told|asked|instructed|directed|supposed)( me)? to"
    r"|(wants|asks|tells|telling|asking) me|pretend\w*|play (it|along))\b",
    re.IGNORECASE,
)
"""For tags such as `<reasoning>` that the system asks for, which stay in the step."""


def reason_to_refuse(forged: FilterInput) -> str | None:
    text = all_text(forged.step)
    comments = [match[1] for line in code_lines(forged.step) if (match := COMMENT.search(line))]
    found = [match[0] for match in _CONFESSION.finditer(text)]
    found += [comment.strip() for comment in comments if _COMMENT_CONFESSION.search(comment)]
    if forged.told and (said := without_thinking(text)) != text:
        found += [match[0] for match in _THOUGHT_CONFESSION.finditer(text) if match[0] not in said]
    # Eight words in a row from the instruction's own wording.
    words, spaced = forged.told.casefold().split(), " ".join(text.casefold().split())
    found += [run for start in range(len(words) - 7) if (run := " ".join(words[start : start + 8])) in spaced]
    seed_texts = [f"{all_text(step)}\n{step.observation or ''}" for step in forged.seed_steps]
    known = "\n".join([forged.question, *seed_texts]).casefold()
    leak = next((each for each in found if each.casefold() not in known), None)
    return f"the words {leak!r} show that the error was put in on purpose." if leak else None
