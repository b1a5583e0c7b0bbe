"""Names and phrases, compared as text."""

import re
import unicodedata
from difflib import SequenceMatcher

from ....core.text import without_thinking
from ..verdict import PASS, Unclear, Verdict, differs, doubtful
from .claims import is_prose, prepared, stated_claims
from .markup import boxes, unmarked

LONGEST = 10_000
NEGATION = re.compile(r"\b(?:not|never|cannot|neither|unless)\b|n['’]t\b|≠|!=|\\neq?\b", re.IGNORECASE)
_DECLINES = re.compile(
    r"\b(?:can ?not|can't|could ?n[o']t|unable to|not able to|not possible to|impossible to|failed to|did ?n[o']t) "
    r"(?:be )?(?:\w+ly )?(?:tell|say|answer|determin|find|found|solv|comput|calculat|complet|access|read|open"
    r"|load|provid|giv|identif|help|continu|proceed|get|locat|finish)"
    r"|\b(?:do ?n[o']t|does ?n[o']t) (?:know|have)\b|\bno (?:idea|answer)"
    r"|\b(?:not enough|insufficient) (?:data|information)|\bgive up\b|\bunanswerable\b|\bi(?:'ll| will)? stop\b"
    r"|^\W*(?:(?:now|next|first),? )?(?:let me(?! know)|let's|i(?:'ll| will| need to)|we need to)\b|\b\w*error: "
    r"|^\W*(?:done|unknown|undetermined|n/a|none|null|error|terminate|task completed?)\W*$",
    re.IGNORECASE,
)
_TRUTH = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
_SMALL = ("a", "an", "the")
_LINKS = ("of", "and", "in", "to", "for", "on", "de")
_NUMERALS = [
    re.compile(pattern)
    for pattern in (
        r"\d.*",
        r"[ivx]+",
        r"one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty",
        r"first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|\w+teen|\w+tie)th",
    )
]
_ALIKE = [
    re.compile(rf"\b(?:{words})\b")
    for words in (
        r"increas\w*|up(?:wards?)?|ris(?:e|es|ing)|rose|grow\w*|positive\w*|higher|more|greater|larger|direct\w*",
        r"decreas\w*|down(?:wards?)?|fall\w*|fell|declin\w*|drop\w*|negative\w*|lower|less|fewer|smaller|inverse\w*",
        r"no|non|not|none|neither|flat|stable|steady|constant|fluctuat\w*|mixed|negligible|un(?:clear|changed|\w*related)",
        r"females?|wom[ae]n|f",
        r"males?|m[ae]n|m",
        r"poor\w*|bad|weak\w*|low",
        r"good|strong\w*|high\w*",
        r"us|usa|america|united states",
        r"uk|gb|britain|united kingdom",
    )
]
"""Words that the labels of tables and charts use for one another."""


def boxed(text: str) -> list[str]:
    """The contents of the last few `\\boxed{}`."""
    return [box.text for box in boxes(text)]


def stated(reply: str) -> str:
    """The last answer that a reply marks, or else all of it. It is one reading, and so no ground for a failure."""
    reply = prepared(without_thinking(reply))
    claims = stated_claims(reply)
    return claims[-1].forms[0].text if claims else reply


def readable(text: str) -> str:
    """Rules run on the host, where nothing can stop one that takes too long."""
    if len(text) > LONGEST:
        raise Unclear(f"the reply is over {LONGEST:,} characters long, and does not end on a marked answer")
    return text


def tidy(text: str) -> str:
    """Without markup, letter case, spacing, and the quotes or full stop around it."""
    text = re.sub(r"(?<=[a-z])[_^](?=\d)", "", " ".join(unmarked(text).casefold().split()))
    return text.lstrip(" \"'`*").rstrip(" \"'`*.!") or text


def _unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def bare(text: str) -> list[str]:
    """Only the words, without accents, punctuation or articles."""
    letters = re.sub(r"(?<=\d),(?=\d{3})|(?<=[a-z])(?:'s\b|[.'])|\\\W", "", _unaccented(tidy(text)))
    words = re.findall(r"(?<!\w)-?\d+(?:\.\d+)?|[^\W_]+", letters.replace("&", " and "))
    return [word for word in words if word not in _SMALL] or words


def truth(text: str) -> bool | None:
    return _TRUTH.get(tidy(text))


def declines(text: str) -> bool:
    """Whether it gives up, or only says what is still to be done."""
    return bool(_DECLINES.search(text))


def _scripts(text: str) -> set[str]:
    """LATIN, CYRILLIC and so on. A symbol such as an arrow or an emoji counts as one too."""
    found = (c for c in set(text) if c.isalpha() or unicodedata.category(c) == "So")
    return {unicodedata.name(c, "?").split()[0] for c in found}


def in_other_script(text: str) -> bool:
    return bool(_scripts(text) - {"LATIN", "DEGREE"})


def _abbreviates(one: str, other: str) -> bool:
    """As "st" does "saint", either way round."""
    short, long = sorted((one, other), key=len)
    letters = iter(long)
    return one == other or (short.isalpha() and short[0] == long[0] and all(letter in letters for letter in short))


def _is_alike(one: str, other: str) -> bool:
    """One word in two spellings or two forms."""
    if _abbreviates(one, other) or (one.isalpha() and len(one) > 4 and one[:5] == other[:5]):
        return True
    return one.isalpha() and one[0] == other[0] and SequenceMatcher(None, one[:99], other[:99]).ratio() >= 0.75


def _sense(words: list[str]) -> set[int]:
    return {number for number, alike in enumerate(_ALIKE) if alike.search(" ".join(words))}


def _may_mean(given: list[str], wanted: list[str]) -> bool:
    """Whether one holds the other's words, abbreviates or respells them, or uses a word for the same."""
    one, other = "".join(given), "".join(wanted)
    if one == other or not (given and wanted):
        return True
    for few, many in ((given, wanted), (wanted, given)):
        if all(any(_is_alike(word, each) for each in many) for word in few if word not in _LINKS):
            return True
        initials = "".join(word[0] for word in many if word not in _LINKS)
        if len(initials) > 1 and any(initials in (word, word[:-1]) or word == initials[:-1] for word in few):
            return len(few) == 1 or len(initials) > 2
    notations = [
        {n for n, numeral in enumerate(_NUMERALS) for word in words if numeral.fullmatch(word)}
        for words in (given, wanted)
    ]
    if all(notations) and notations[0] != notations[1]:
        return True
    if re.findall(r"\d+", one) != re.findall(r"\d+", other):
        # With digits on one side only, the other may spell them out.
        return bool(re.search(r"\d", one)) != bool(re.search(r"\d", other)) and bool(set(given) & set(wanted))
    senses = _sense(given), _sense(wanted)
    if senses[0] and senses[1]:
        return senses[0] <= senses[1] or senses[1] <= senses[0]
    return len(one) < 500 and one[:2] == other[:2] and SequenceMatcher(None, one, other).ratio() > 0.85


def _same_truth(answer: str, wanted: bool) -> Verdict:
    text = tidy(answer)
    leading = re.match(r"(?:np\.|numpy\.)?(true|false|yes|no|y$|n$)_?(?: *[,.:;!(-]|$)", text)
    said = {_TRUTH[word] for word in re.findall(r"\b(?:true|false|yes|no(?! \w))\b", text)}
    if leading and said <= {_TRUTH[leading[1]]} and not re.search(r"\b(?:or|but|if|maybe)\b|\?", text):
        return PASS if _TRUTH[leading[1]] == wanted else differs(answer, wanted)
    return doubtful(answer, wanted)


def _has_other_figures(given: list[str], wanted: list[str]) -> bool:
    """The same sentence, but for its numbers."""
    shapes = [[word if word.isalpha() else "" for word in words] for words in (given, wanted)]
    if shapes[0] != shapes[1] or 2 * shapes[1].count("") >= len(wanted):
        return False
    figures = [sorted(re.sub(r"^0+|\.0+$", "", word) for word in words) for words in (given, wanted)]
    return figures[0] != figures[1]


def same_text(answer: str, reference: str) -> Verdict:
    """Fails only a name or a phrase that has words of its own, and lacks words of the reference."""
    if tidy(answer.replace(", ", " ")) == tidy(reference.replace(", ", " ")):
        return PASS
    if (wanted_truth := truth(reference)) is not None:
        return _same_truth(answer, wanted_truth)
    given, wanted = bare(answer), bare(reference)
    if _has_other_figures(given, wanted):
        return differs(answer, reference)
    names = [re.fullmatch(r"(?:[A-Z][a-z.]* ){1,2}([A-Z][a-z]+)\.?", unmarked(each)) for each in (answer, reference)]
    doubts = (
        is_prose(answer) or len(given) > 2 * len(wanted) + 4,
        len(given) > len(wanted) + 1 and re.match(r"(?:[Tt]he|[Aa]n?) [a-z]+ ", answer),  # a description
        _scripts(unmarked(answer)) - {"DEGREE"} != _scripts(unmarked(reference)) - {"DEGREE"}
        and in_other_script(answer + reference),
        re.search(r"\\[a-zA-Z]|[{}<>]|%[0-9A-F]{2}", unmarked(answer)),  # markup that is not known here
        NEGATION.search(answer) and not set(given) - {"not"} <= set(wanted),
        declines(answer) and declines(reference),
        names[0] and names[1] and names[0][1] == names[1][1] and not _sense(wanted),  # Bill for William
        _may_mean(given, wanted),
    )
    return doubtful(answer, reference) if any(doubts) else differs(answer, reference)


def mentions_text(text: str, reference: str) -> bool:
    """Whether most of the reference's words are in the text, in any form."""
    if (wanted_truth := truth(reference)) is not None:
        return any(_TRUTH[word] == wanted_truth for word in re.findall(r"\b(?:true|false|yes|no(?! \w))\b", tidy(text)))
    words, wanted = bare(text), [word for word in bare(reference) if word not in _LINKS]
    stems = {word[:5] if word.isalpha() else word for word in words}
    found = sum((word[:5] if word.isalpha() else word) in stems for word in wanted)
    joined = "".join(wanted)
    return (
        2 * found > len(wanted)
        or not wanted
        or ((len(joined) > 5 or in_other_script(joined)) and joined in "".join(words))
    )
