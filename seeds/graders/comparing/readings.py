"""One verdict from all the reasonable readings of a reply.

A reply passes if each answer that it puts forward is right, and it holds none of them in doubt. It fails if each of
them is understood and wrong, and nothing else in it that may be its answer can be right. All the rest is unclear. So a
way of writing that no code here knows can cost a verdict, and cannot give a wrong one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ..verdict import PASS, Verdict, doubtful, fail, unclear
from .claims import (
    CONCLUDES,
    RETRACTION,
    Claim,
    Form,
    closing_claims,
    implied_claims,
    is_bare,
    is_prose,
    prepared,
    sentences,
    stated_claims,
    without_asides,
    without_others,
)
from .words import NEGATION, declines, in_other_script, readable, tidy

HEDGE = re.compile(
    r"\b(?:maybe|perhaps|possibly|alternative(?:ly)?|either|unsure|uncertain|not (?:sure|certain)|candidates?|guess"
    r"|(?:could|might|may) (?:also |well |just |equally )*be(?! \w{3,}ed\b)"
    r"|also (?:be|correct|right|possible|valid|works?|fits?)"
    r"|possib(?:le answers?|ilit(?:y|ies))|equally|depend(?:s|ing) on|toss-up|unless)\b|(?:^|\n)\W*or\b|~~",
    re.IGNORECASE,
)
_OFFERS = re.compile(r"\b(?:if|or|also|could|might|may|would|but|otherwise|however|though|else|too)\b", re.IGNORECASE)
_DENIES = re.compile(r"\b(?:wrong|incorrect|tempting|naive|mistaken?|doubt)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Reader:
    """How one kind of answer is compared with one reference."""

    reference: str
    compare: Callable[[str], Verdict]
    """For a text that is given as the answer. It fails only one that it understands."""
    mentions: Callable[[str], bool]
    """Whether the reference may be somewhere in a text."""
    is_obscure: Callable[[str], bool] = in_other_script
    """Whether a text may hold an answer that `mentions` cannot see."""
    wording: str = ""
    """The right answer in words, where the reference is only its letter."""

    @property
    def own_words(self) -> str:
        return self.wording or self.reference


def weigh(reply: str, reader: Reader) -> Verdict:
    if reply.split() == reader.reference.split():
        return PASS
    reply = prepared(reply)
    if claims := stated_claims(reply):
        return _agreed([_stated(claim, reply, reader) for claim in claims], claims, reader)
    return _unmarked(readable(reply), reader)


def own_answer(reply: str, grade: Callable[[str], Verdict]) -> Verdict:
    """For answers in a set format. One that the reply quotes as another's cannot pass it, but may be what it means."""
    verdict = grade(own := without_others(reply))
    if verdict.result == "fail" and own != reply and grade(reply).result != "fail":
        return unclear(f"{verdict.detail}, but the reply also quotes an answer that may be right")
    return verdict


def _agreed(verdicts: list[Verdict], claims: list[Claim], reader: Reader) -> Verdict:
    if len({verdict.result for verdict in verdicts}) == 1:
        return verdicts[-1]
    return doubtful(" / ".join(claim.forms[-1].text for claim in claims), reader.reference)


def _stated(claim: Claim, reply: str, reader: Reader) -> Verdict:
    # The working before a marked answer is no reading of it, unless the marker may be a turn of phrase.
    return _claim(claim, reply, reader, reply[: claim.start] if is_prose(claim.forms[-1].text) else "")


def _claim(claim: Claim, reply: str, reader: Reader, before: str) -> Verdict:
    in_doubt, verdicts = doubtful(claim.forms[0].text, reader.reference), []
    if NEGATION.search(claim.lead) or _DENIES.search(claim.lead):
        return in_doubt
    for form in claim.forms:
        verdicts.append(reader.compare(readable(form.text)))
        if verdicts[-1] is PASS:
            return PASS if claim.can_pass and not _is_hedged(claim, form, reply, reader) else in_doubt
    shortest = claim.forms[-1]
    if verdicts[-1].result != "fail":
        return _declined(shortest.text, reply, reader) or in_doubt
    # A right answer may have been cut in two, so the claim is searched along with the rest. But a list with one item
    # too many holds the reference too, and that is no doubt.
    whole = all(verdict.result == "fail" for verdict in verdicts)
    said, after = reply[claim.start : claim.forms[0].end], reply[claim.forms[0].end :]
    if RETRACTION.search(after) or (not whole and RETRACTION.search(said)):
        return in_doubt
    apart = whole and (not (before + after).strip() or reader.mentions(readable(claim.forms[0].text)))
    places = [before, after] if apart else [f"{before}\n{said}{after}"]
    if any(reader.mentions(readable(text)) for text in places if text.strip()):
        return in_doubt
    return verdicts[0] if whole else verdicts[-1]


def _wavers(text: str, reader: Reader) -> bool:
    """A word of doubt is none where it is a word of the right answer."""
    found = (each[0].casefold() for pattern in (HEDGE, RETRACTION) for each in pattern.finditer(text))
    return any(not re.search(rf"(?<!\w){re.escape(word)}(?!\w)", reader.own_words.casefold() + " ") for word in found)


def _is_hedged(claim: Claim, form: Form, reply: str, reader: Reader) -> bool:
    """Whether the reply wavers, or offers another answer beside this one."""
    after = readable(reply[form.end :])
    if HEDGE.search(claim.lead) or _wavers(form.text + after, reader) or after.lstrip("* ")[:1] == "?":
        return True
    if re.match(r"[^\n.]{0,20}\b(?:or|is (?:wrong|incorrect|not)|isn't)\b", after):
        return True
    later = [each for each in sentences(after) if re.search(r"\w", each)][:50]
    # What is left of its own sentence is a gloss, unless it gives a value in so many words.
    rest = 0 if re.match(r"[\W_]*\n|[ *$]*[,;/&]|[ *$]*and\b", after) or form.text.rstrip('*_"').endswith(".") else 1
    beside = [each for each in later[rest : rest + 1] + later[rest:][-1:] if is_bare(each)]
    offers = [each for each in later if (_OFFERS.search(each) or CONCLUDES.match(each)) and not declines(each)]
    return any(reader.compare(each.lstrip(".,;/&*$ ")).result == "fail" for each in dict.fromkeys(beside + offers))


def _unmarked(reply: str, reader: Reader) -> Verdict:
    """The readings are all that it says, and each value that stands alone or ends it."""
    said = without_asides(reply).strip()
    whole, parts, in_doubt = reader.compare(said), sentences(said) or [""], doubtful(reply, reader.reference)
    wavers = _wavers(reply, reader)
    if whole is PASS:
        goes_on = len(parts) > 1 and reader.compare(parts[-1]).result == "fail"
        is_aside = is_prose(said) and (_DENIES.search(said) or declines(parts[-1]) or goes_on)
        return in_doubt if wavers or (is_aside and tidy(said) not in tidy(reader.own_words)) else PASS
    claims = implied_claims(reply)
    verdicts = [_claim(claim, reply, reader, reply[: claim.start]) for claim in claims]
    if PASS in verdicts:
        # A figure that it works on to is a rival too.
        closing = [each for each in closing_claims(said) if re.search(r"\d", each.forms[-1].text)]
        rivals = [reader.compare(claim.forms[-1].text).result == "fail" for claim in claims + closing]
        return in_doubt if HEDGE.search(reply) or any(rivals) or whole.result == "fail" else PASS
    if whole.result == "fail" and (not claims or len(parts) == 1 or not is_prose(said)):
        elsewhere = said != reply and reader.mentions(reply.replace(said, "") if said in reply else reply)
        return in_doubt if elsewhere else whole
    if not claims:
        return _declined(said, reply, reader) or in_doubt
    if not any(parts[-1] in claim.forms[0].text for claim in claims) and reader.is_obscure(
        parts[-1].replace(claims[-1].forms[0].text, "")
    ):
        return in_doubt
    return _agreed(verdicts, claims, reader)


def _declined(text: str, reply: str, reader: Reader) -> Verdict | None:
    """A reply that gives up, or stops short of an answer, fails whatever the reference."""
    ends = sentences(text) or [""]
    if not (declines(ends[-1]) or (declines(ends[0]) and len(ends) < 4)) or declines(reader.reference):
        return None
    if re.search(r"(?i)\b(?:but|however|guess|likely|probably)\b", text) or reader.is_obscure(text):
        return None
    return None if reader.mentions(readable(reply)) else fail(f"{text!r:.200} gives no answer")
