"""The letter of one option among several."""

import re

from ..verdict import PASS, Verdict, differs, doubtful
from .claims import sentences
from .markup import unmarked
from .numbers import only_number
from .words import NEGATION, bare, declines, tidy

_LEADING = re.compile(
    r"(?i:(?:option|choice|letter) +)?[(\[{<'\"]*([A-Z]|[a-z](?=[)\]'\"]|\.?$))"
    r"(?:[)\]}>'\"]+[.:,]?|[.:,](?!\w)| +-|$|(?<![AI])(?= ))"
)
# "A" and "I" are also words, which another word follows.
_LETTER = re.compile(
    r"\(([A-Za-z])\)|\b(?i:option|choice|letter) +([A-Za-z])\b(?<! a)"
    r"|(?<![\w'°/-])([B-HJ-Z]|[AI](?! +(?!(?:is|was|and|or|fits|seems|because|since"
    r"|(?:would|could|might|may) (?:be|also)|too)\b)[\w$]))(?![\w'/-])",
    re.ASCII,
)
_DISMISSES = re.compile(
    r"\b(?:wrong|incorrect|fails?|false|invalid|too \w+|rul(?:ed?|ing) out|eliminat\w+|reject\w*|exclud\w+|misses"
    r"|all but|except|other than|ignores|confuses|distractor|trap|tempting|irrelevant)\b",
    re.IGNORECASE,
)
_PICKS = re.compile(
    r"\b(?:is|seems|looks) (?:the )?(?:only )?(?:correct|right|best|answer|most \w+)\b"
    r"|\b(?:choose|pick|select|go(?:ing)? with)\b"
    r"|\b(?:matches|corresponds to|which is|that is|it is|it's) (?:option|choice|\()",
    re.IGNORECASE,
)


class Options:
    """A question's options, by letter, and the right one. There may be no texts."""

    def __init__(self, wanted: str, texts: list[str]) -> None:
        self._wanted = wanted
        self._texts = {chr(65 + number): text for number, text in enumerate(texts)}
        # Letter case counts where it is all that parts two options, as with Bb and BB.
        self._tidy = tidy if len(set(map(tidy, texts))) == len(set(texts)) else lambda text: unmarked(text).rstrip(".")
        self._tidied = {letter: self._tidy(text) for letter, text in self._texts.items()}

    def compare(self, answer: str) -> Verdict:
        text = unmarked(answer).lstrip("> ")
        leading = _LEADING.match(text)
        letter = leading[1].upper() if leading else ""
        after = text[leading.end() :].strip() if leading else text
        if quoted := self._quoted(text):
            # An option's text may itself be a letter.
            picked = quoted | ({letter} if letter in self._texts and not after else set())
            return PASS if self._wanted in quoted and picked == quoted else self._verdict(picked, text)
        if leading and letter in self._quoted(after):
            return self._verdict({letter}, text)
        if re.fullmatch(r"(?:(?:[A-Z]|or|and|[Oo]ptions?)\b|[\s(),/&.])+", text):
            return self._verdict(self._letters(text.replace(" ", ",")), text)
        if leading and not re.match(r"(?:is|was|does|would)\b", after):
            others = {each for clause in _clauses(after) if not _dismisses(clause) for each in self._letters(clause)}
            others |= self._quoted(after) | ({self._wanted} if self._holds_text(after) else set())
            return self._verdict({letter} | others, text)
        standing = [clause for clause in _clauses(text) if not _dismisses(clause)]
        picked = {each for clause in standing if _PICKS.search(clause) for each in self._letters(clause)}
        if not picked and len(sentences(text)) == 1 and not _dismisses(text) and len(bare(text)) < 9:
            picked = {
                "".join(found).upper()
                for found in _LETTER.findall(text)
                if not found[2] or text.rstrip(".").endswith(found[2])
            }
        if len(picked) != 1 or (self._wanted not in picked and self.mentions(text)):
            return doubtful(text, self._wanted)
        return self._verdict(picked, text)

    def mentions(self, text: str) -> bool:
        """Whether it names the right option, other than to dismiss it."""
        text = unmarked(text)
        if declines(text) and re.search(
            r"(?i)\b(?:none|cannot|not|insufficient)\b", self._texts.get(self._wanted, "")[:30]
        ):
            return True
        standing = [clause for clause in _clauses(text) if not _dismisses(clause) or _PICKS.search(clause)]
        return any(self._wanted in self._letters(clause) or self._holds_text(clause) for clause in standing)

    def _verdict(self, letters: set[str], text: str) -> Verdict:
        if letters == {self._wanted}:
            return PASS
        right = self._tidied.get(self._wanted)
        twin = right is not None and any(self._tidied.get(letter) == right for letter in letters)
        known = letters and (not self._texts or letters <= self._texts.keys())
        if self._wanted in letters or twin or not known:
            return doubtful(text, self._wanted)
        return differs(", ".join(sorted(letters)), self._wanted)

    def _letters(self, text: str) -> set[str]:
        found = {"".join(groups).upper() for groups in _LETTER.findall(text)}
        return found & self._texts.keys() if self._texts else found

    def _quoted(self, text: str) -> set[str]:
        """The options whose text this is."""
        said, number = self._tidy(text), only_number(text)
        return {
            letter
            for letter, option in self._texts.items()
            if said and (self._tidied[letter] == said or (number and only_number(option) == number))
        }

    def _holds_text(self, text: str) -> bool:
        right = bare(self._texts.get(self._wanted, ""))
        return bool(right) and f" {' '.join(right)} " in f" {' '.join(bare(text))} "


def _clauses(text: str) -> list[str]:
    lines = re.sub(r"(?<=\w [A-Z])\. ", ".\n", text)
    parts = r";|,? \b(?:(?<![Aa]ll )but|while|whereas|so|because|since|leaving|which leaves)\b|, (?=not\b|and [A-Z(])"
    return [clause for sentence in sentences(lines) for clause in re.split(parts, sentence)]


def _dismisses(clause: str) -> bool:
    """Two negatives, as in "not wrong", dismiss nothing."""
    return bool(_DISMISSES.search(clause)) != bool(NEGATION.search(clause))
