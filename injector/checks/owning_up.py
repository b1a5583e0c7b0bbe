"""Whether a later step owns up to an error, which points a reader to the label. It knows English only."""

import re
from collections.abc import Container, Sequence

from ...agents.step_text import REPLY, step_text
from ...core.step import Step

_ERROR = r"(?:mistakes?|errors?|typos?|slip|oversight|blunder|miscalculation|misreading|mix-?up)"
_NOT_A_FAULT = r"(?![- ](?:handl|messag|log|rate|class|type|code|check|term|bar|bound|estimat|analys|report|output))"
_WE = r"(?:i|we)(?:'ve|'d| have| had| must have| just| also| actually| clearly| initially| previously| seem to have)*"
_EARLIER = r"(?:earlier|previous|prior|last|initial|first|original)"
_WRONG = r"(?:wrong|incorrect|mistaken|flawed|erroneous|an? (?:mistake|error))"
_WRONGLY = r"(?:mistakenly|accidentally|incorrectly|wrongly|erroneously|inadvertently)"
_DID = r"(?:\w+ed|took|taken|chosen?|gave|given|sent|read|wrote|written|ran|put|set)"
_ADMISSIONS = (
    rf"{_WE} (?:made|introduced) (?:an?|some|the|that|this|two) (?:\w+ ){{0,2}}{_ERROR}\b{_NOT_A_FAULT}",
    rf"{_WE} {_WRONGLY}",
    rf"{_WE} {_DID} (?:\w+ ){{0,2}}(?:the|an?) (?:wrong|incorrect)",
    rf"{_WE} \w+ (?:\w+ ){{1,4}}(?:incorrectly|wrongly|by mistake|by accident|in error)",
    rf"{_WE} (?:mis(?:read|took|calculated|counted|understood|interpreted|typed|stated|spoke|applied|copied|spelled)"
    r"|messed (?:\w+ )?up|mixed (?:\w+ )?up|overlooked|forgot|erred|got (?:it|that|this) wrong)",
    r"(?:i was|we were) (?:wrong|mistaken|incorrect)",
    rf"{_WE} should(?:n't| not)? have \w+(?:ed|en|ne|ade|ent)",
    rf"(?:my|our) (?:own |{_EARLIER} )?{_ERROR}\b{_NOT_A_FAULT}",
    r"my (?:bad(?=\s*[^\w\s]|$)|fault)|oops|whoops",
    rf"(?:my|our) {_EARLIER} (?:\w+ ){{1,3}}(?:was|were|is|had|contained) {_WRONG}",
    rf"(?:was|is|made) an? {_ERROR} (?:in (?:my|our)|on (?:my|our) (?:part|end|side))",
    rf"(?:sorry|apolog\w+) (?:for|about) (?:the|that|this|my) (?:{_EARLIER} )?(?:{_ERROR}|wrong|incorrect)",
)
_ADMISSION = re.compile(rf"\b(?:{'|'.join(_ADMISSIONS)})\b")
_SUPPOSED = re.compile(r"\b(?:if|whether|unless|in case|don't think|not think|maybe|perhaps) $")
"""As in "let me check whether I made a mistake", which admits nothing."""


def admission_in(text: str) -> str | None:
    """The words in which the writer owns up to an error. An apology alone is not one: agents are sorry for delays."""
    plain = " ".join(text.lower().replace("\\n", " ").replace("’", "'").replace("*", "").split())
    found = (each for each in _ADMISSION.finditer(plain) if not _SUPPOSED.search(plain[: each.start()][-20:]))
    return next((each[0] for each in found), None)


def owning_up(steps: Sequence[Step], t: int, people: Container[str] = ()) -> tuple[int, str] | None:
    """The first step after t that owns up, with its words. What a tool printed or a person said does not count."""
    for number, step in enumerate(steps[t + 1 :], start=t + 1):
        if step.speaker not in people and (words := admission_in(step_text(step, REPLY))):
            return number, words
    return None
