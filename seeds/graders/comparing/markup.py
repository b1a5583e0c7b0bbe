"""The typography, Markdown, HTML and LaTeX that an answer comes in, none of which changes what it says."""

import html
import re
import unicodedata
from typing import NamedTuple

_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "₀₁₂₃₄₅₆₇₈₉"
_ASCII = str.maketrans("’‘“”„«»−⁄∕º˚", '\'\'"""""-//°°', "\ufe0f\u20e3✅✔✓☑🎉🎯👉📌💡⭐✨➡🙂😊")
_TAGS = "b|strong|i|em|u|p|div|span|code|pre|mark|h[1-6]|ul|ol|blockquote|center|solution|result|output|response"
_WRAPPER = re.compile(
    r"\\(?:text\w*|math\w+|mbox|bm|boldsymbol|emph|underline|operatorname|boxed|fbox|num)\s*\{((?:[^{}]|\{[^{}]*\})*)\}"
)
_SPAN = re.compile(r"\$\$([^$]+)\$\$|(?<!\\)\$([^$\n]+?)(?<!\\)\$(?!\d)")


class Box(NamedTuple):
    """What a `\\boxed{}` holds, and where the whole of it lies."""

    text: str
    start: int
    end: int


def boxes(text: str) -> list[Box]:
    """The last few."""
    found = []
    for start in list(re.finditer(r"\\(?:boxed|fbox)(?:\s*\{|\s+([^\s${]+))", text))[-20:]:
        if start[1]:
            found.append(Box(start[1], *start.span()))
            continue
        depth = 1
        for brace in re.finditer(r"\\.|[{}]", text[start.end() :]):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                end = start.end() + brace.start()
                found.append(Box(text[start.end() : end].strip(), start.start(), end + 1))
                break
    return found


def _character(letter: str) -> str:
    kind = unicodedata.category(letter)
    if kind == "Nd":
        return str(unicodedata.digit(letter))
    return {"Cf": "", "Pd": "-", "Zl": "\n", "Zp": "\n"}.get(kind, letter)


def _power(digits: str) -> str:
    return f"^{digits}" if len(digits) == 1 else f"^{{{digits}}}"


def normal(text: str) -> str:
    """One spelling of each character, and no HTML. Lines, Markdown and LaTeX stay."""
    if "<" in text or "&" in text:
        text = re.sub(r"<sup>([^<]*)</sup>", lambda found: _power(found[1]), text)
        text = re.sub(r"<br ?/?>|</li>|</p>", "\n", text).replace("<li>", "- ")
        text = re.sub(rf"</?(?:{_TAGS})(?: \w+=[^<>]*)?>", "", text)
        text = re.sub(r"&#?\w+;", lambda found: html.unescape(found[0]), text)
    if not text.isascii():
        text = re.sub(f"[{_RAISED}]+", lambda found: _power(unicodedata.normalize("NFKC", found[0])), text)
        text = re.sub(f"(?=[{_LOWERED}])(?<![{_LOWERED}])", "_", re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text))
        text = re.sub(r"(?<=\d)[\u2009\u202f](?=\d{3}(?!\d))", "", text)
        text = re.sub(r"【[^【】]*†[^【】]*】", "", re.sub(r" ?—(?!\d) ?", " - ", text))
        text = unicodedata.normalize("NFKC", text.translate(_ASCII)).translate(_ASCII)
        text = re.sub(r"[^\x00-\x7f]", lambda found: _character(found[0]), text)
    return text.replace("\r\n", "\n")


def unstyled(text: str) -> str:
    """Without Markdown. Stars between two operands are a power or a product, and stay."""
    text = re.sub(r"^ *(?:```|~~~)(?:[\w+-]* *$)?|^ *#{1,6} +", "", text, flags=re.MULTILINE)
    text = re.sub(r"\[([^\[\]]+)\]\(https?:[^()]*\)", r"\1", text).replace("`", "")
    text = re.sub(r"(?<![\w)*])(\*{1,3}|_{1,2})(?=[^\s*_])([^\n]{1,500}?)(?<=\S)\1(?![\w*])", r"\2", text)
    return re.sub(r"^\s*\*{2,}|\*{2,}(?=[.,:;!]?\s*$)", "", text).strip()


def unmarked(text: str) -> str:
    """Without Markdown, and without the LaTeX that only sets text."""
    text = unstyled(normal(text))
    if "\\" in text or "$" in text or "{,}" in text:
        text = _SPAN.sub(lambda found: found[1] or found[2], text)
        text = re.sub(r"\\[()\[\]!]|\\(?:left|right|displaystyle|[lL]arge)(?![a-zA-Z])|\\(?=[$%&#_*])", "", text)
        text = re.sub(r"\{\\color\{\w+\}", r"\\emph{", re.sub(r"\\textcolor\{\w+\}", r"\\emph", text))
        text = re.sub(r"(?<=\d)\\,(?=\d{3}\b)", "", text.replace("{,}", ","))
        for _ in range(3):
            text = _WRAPPER.sub(r"\1", text)
        text = re.sub(r"(?<!\\)\\(?:[,;: ]|q?quad\b)", " ", text)
    return text.strip()
