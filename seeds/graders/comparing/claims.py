"""Finding the places where a reply puts an answer forward. Nothing here knows the reference."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from .markup import boxes, normal, unmarked

RETRACTION = re.compile(
    r"\b(?:wait|actually|correction|oops|scratch that|on (?:second thoughts?|reflection)"
    r"|i meant?|my mistake|i was wrong"
    r"|made an? (?:mistake|error)|(?:that|this)(?: is|'s| was) (?:wrong|incorrect|not right)|reconsider\w*)\b"
    r"|(?<![\w-])no[,:!] |\bno \\boxed|\b(?:edit|update):",
    re.IGNORECASE,
)
_MARKER = re.compile(
    r"(?<![a-z])(?:answers?|(?<=final )(?:result|value)|(?:(?<=correct )|(?<=right )|(?<=best )|(?<=final )|(?<=my ))"
    r"(?:option|choice|letter))(?: to (?:the|this|your) \w+| here)?[*_\"'}]*"
    r"(?:(?:,? (?:therefore|then),?)? (?:is|are|(?:would|should|must|will) be)\b(?:,? (?:therefore|thus)\b,?)?[*_]* ?:?"
    r"| *(?::|=>?|->|→)| - |[*_ ]*$)(?:[*_}]+(?=\s|$))?|^####(?= *[-$]?[\d,.]+ *$)",
    re.IGNORECASE | re.MULTILINE,
)
_OWN = re.compile(
    r"(?:^|[^\w' ]|\b(?:the|my|our|so|thus|therefore|hence|and)\b)\W*"
    r"(?:(?:final|correct|right|best|true|actual|exact|short|corrected|numerical|numeric)[ _]+)*$",
    re.IGNORECASE,
)
_REPORTED = re.compile(
    r"\b(?:says?|said|claim(?:s|ed)|thinks|thought|believes|argue[sd]|according to)\b", re.IGNORECASE
)
_REMARK = re.compile(
    r"(?:[a-z]{3,}ed|given|shown|in|to|within|consistent|accurate|exact|valid|also|not) [a-zA-Z]"
    r"|(?:correct|verified)\b(?!:)"
)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b(?:Dr|Mr|St|Jr|Mt|Ms|No|vs))(?<!\b(?:Mrs|Inc|e\.g|i\.e))[.!?][*_\"]* +")
_REASON = re.compile(
    r",? +(?:because|since|as (?=the|it|this|shown)|which|based on|given that|according to)\b"
    # A dash or a bracket may also go on with a formula or a score.
    r"|(?: - |(?<![Oo]ption)(?<![Cc]hoice) \()(?!sqrt|sin|cos|tan|log|exp)"
    r"(?=[A-Za-z]{3}|(?:it|in|as|to|a|I) [a-z]{2}|i\.e)"
)
_FENCE = re.compile(r"^ *(```|~~~)[\w+-]* *\n(.*?)\n? *\1", re.DOTALL | re.MULTILINE)
_ITEM = r" *(?:[-*•+]|\d+[.)]) +\S.*"
_ITEMS = re.compile(rf"{_ITEM}(?:\n+{_ITEM})+")
_TALK = re.compile(
    r"\b(?:is|are|was|were|be|has|have|had|gives?|gets?|got|equals|shows?|can|will|would|seems?|does|did|you|we|it)\b"
    r"|^(?:I|We|It|There|Here|Let|So|That|This)\b['\s,]|\b[a-z]{3,}ed (?:to|by|in|up|from|the|with)\b"
)
_FILLER = re.compile(
    r"\W*(?:|done|sure|ok(?:ay)?|certainly|of course|terminate|thanks?(?: you)?|(?:i )?hope (?:this|that) helps"
    r"|(?:please )?let me know.*|feel free.*|q\.?e\.?d"
    r"|(?:final )?(?:results?|summary|solution|explanation|reasoning|conclusion|analysis|output|steps?(?: \d+)?)"
    r"|(?:confidence|sources?|note|explanation|reason(?:ing)?|check|step \d+)\W*:.*)\W*",
    re.IGNORECASE,
)
_OTHERS = re.compile(r"(?:^|(?<=[.!] ))[^.\n]*\w's (?:final )?answer\b.*", re.IGNORECASE | re.MULTILINE)
_EXPLANATION = re.compile(r"^[#*_ ]*(?:explanation|reasoning|justification|why)[:*_ ]*$[\s\S]*", re.I | re.MULTILINE)
_HEADING = re.compile(r"^(?:#{1,6} +[^\d\n]+|[^\d\n]+:[*_ ]*)$(?=\s+\S)", re.MULTILINE)
_VALUE_FOLLOWS = re.compile(r"\b(?:is|are|was|were|be|equals|gets?|got|gives|leaves|comes to|[Ii]t's)\b:? +|: +")
CONCLUDES = re.compile(r"\W*(?:so|therefore|thus|hence|in (?:total|all|conclusion|summary)|overall|result)\b", re.I)
_WRAPPED = (
    r"<(?:final[_ ]?)?answer>((?:(?!<(?:final[_ ]?)?answer>).)*?)</(?:final[_ ]?)?answer>",
    r"<\|begin_of_box\|>((?:(?!<\|).)*)<\|end_of_box\|>",
    r"^\s*final_answer\((?:answer=)?(.*)\)\s*\Z",
    r"\bFinish\[(.*)\]\s*\Z",
)
PLAIN, BOXED, FINAL = range(3)


class Form(NamedTuple):
    """One guess at how far an answer reaches."""

    text: str
    end: int


@dataclass(frozen=True)
class Claim:
    """A place where a reply puts an answer forward."""

    start: int
    forms: list[Form]
    """The longest first."""
    lead: str = ""
    """The words of its clause that come before it."""
    rank: int = PLAIN
    can_pass: bool = True


def prepared(reply: str) -> str:
    """The reply with its characters normal, and an answer in tags, JSON or a call written as a final answer."""
    reply = normal(reply).strip()
    for wrapped in _WRAPPED:
        reply = re.sub(wrapped, lambda found: f"\nFinal answer:\n{found[1].strip()}\n\n", reply, flags=re.DOTALL | re.I)
    start, end = reply.find("{"), reply.rfind("}") + 1
    with suppress(ValueError, RecursionError):
        fields = json.loads(reply[start:end]) if start >= 0 else {}
        for key, value in fields.items():
            if re.fullmatch(r"(?:final.?)?answer", key, re.IGNORECASE):
                said = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                return f"{reply[:start]}\nFinal answer: {normal(said)}\n\n{reply[end:]}".strip()
    return reply.strip()


def is_prose(text: str) -> bool:
    """Whether it talks, rather than gives a value."""
    text = unmarked(text[:2000])
    words = len(re.findall(r"(?<!\\)\b[a-zA-Z']+\b", text))
    talks = _TALK.search(text) or (text.endswith(".") and len(re.findall(r"(?<!\\)\b[a-z]{2,}\b", text)) > 2)
    return words > 1 and bool(talks) and not text.startswith(("[", "array("))


def is_bare(line: str) -> bool:
    """Whether a line may be a value that stands alone."""
    heading = line.rstrip("*_ ").endswith(":") or line.startswith(("# ", "##", "```"))
    return not (heading or _FILLER.fullmatch(line[:500]) or is_prose(line))


def sentences(text: str) -> list[str]:
    return [each.strip() for line in text.split("\n") for each in _SENTENCE_END.split(line) if each.strip()]


def _lead(reply: str, start: int) -> str:
    before = reply[max(0, start - 200) : start]
    return re.split(r"\n|[.!?;,] +|: +(?=\$)|\bor +\$?$|\b(?:so|but|therefore|thus|hence)\b", before)[-1]


def _closed(text: str) -> int:
    """Where the bracket with which the text starts is closed, or 0."""
    depth = 0
    for bracket in re.finditer(r"[\[\]]", text[:10_000] if text.startswith("[") else ""):
        depth += 1 if bracket[0] == "[" else -1
        if not depth:
            return bracket.end()
    return 0


def _forms(reply: str, start: int) -> list[Form]:
    """What may be the answer that begins here: a fence or a list, or else its paragraph, line, sentence or clause."""
    tail = reply[start:]
    skipped = re.match(r"(?:[*_:> ]*\n|.{0,80}:[*_]* *\n(?=\s*\S))*(?: *> )? *", tail)
    begin = skipped.end() if skipped else 0
    own_line, start, tail = "\n" in tail[:begin] or reply[start - 1 : start] in "\n", start + begin, tail[begin:]
    if fence := _FENCE.match(tail):
        return [Form(fence[2].strip(), start + fence.end())]
    if listed := _ITEMS.match(tail):
        return [Form(listed[0], start + listed.end())]
    line = tail.partition("\n")[0]
    if display := re.match(r"\$\$\s*\n.*?\$\$|\\\[\s*\n.*?\\\]", tail, re.DOTALL):
        return [Form(display[0], start + display.end())]
    if calculation := re.match(r".+(?:\n *[+=×/^] ?[\d(\\].*)+", tail):
        return [Form(calculation[0].replace("\n", " "), start + calculation.end())]
    closed = _closed(tail)
    if closed > len(line) or (closed and re.match(r"\.(?: |$)", tail[closed:])):
        return [Form(tail[:closed], start + closed)]
    ends = [len(line), len(tail.partition("\n\n")[0]) if own_line or line.endswith((",", ";")) else 0]
    ends += [found.start() + 1 for found in [_SENTENCE_END.search(line, closed)] if found]
    ends += [
        found.start() for found in [_REASON.search(line, closed)] if found and found.start() < min(filter(None, ends))
    ]
    ends += [found.end() for found in [re.match(r"\*\*[^*]+\*\*(?=[,:;]? +[a-z]|[.:] )", line)] if found]
    return [Form(tail[:end].strip(), start + end) for end in sorted(set(ends), reverse=True) if tail[:end].strip()]


def _marked(reply: str) -> Iterator[Claim]:
    inside = boxes(reply)
    ranks = dict.fromkeys(inside, BOXED)
    for marker in list(_MARKER.finditer(reply))[-50:]:
        lead = _lead(reply, marker.start())
        heading = not re.search(r"[:=>→-]|\b(?:is|are|be)\b|####", marker[0], re.IGNORECASE)
        if not _OWN.search(lead) or _REPORTED.search(lead) or (heading and not re.fullmatch(r"(?i)\W*(final )?", lead)):
            continue
        rank = FINAL if marker[0] == "####" or re.search(r"(?i)final\W?_?$", lead) else PLAIN
        forms = _forms(reply, marker.end())
        held = [box for box in inside if forms and marker.end() <= box.start < forms[0].end]
        ranks |= {box: max(rank, ranks[box]) for box in held}
        if forms and not held and not any(box.start < marker.start() < box.end for box in inside):
            yield Claim(marker.end(), forms, lead, rank)
    for box, rank in ranks.items():
        if box.text:
            # A power of ten or a unit may follow the box.
            beyond = re.match(
                r"[$ ]*(?:\\times|\\cdot|×|\\text|\\mathrm|\\?%|[a-zA-Z]+illion|thousand)[^$\n]*", reply[box.end :]
            )
            longer = [Form(f"{box.text} {beyond[0].lstrip('$ ')}", box.end + beyond.end())] if beyond else []
            yield Claim(box.start, [*longer, Form(box.text, box.end)], _lead(reply, box.start), rank)


def stated_claims(reply: str) -> list[Claim]:
    """The answers that a reply marks as its own, but for those that it takes back or follows with a more final one."""
    found = sorted(_marked(reply), key=lambda claim: claim.start)
    found = [claim for claim in found if not _is_remark(claim)]
    live: list[Claim] = []
    for claim in found:
        taken_back = live and RETRACTION.search(reply, live[-1].start, claim.start + len(r"\boxed"))
        live = [] if taken_back else [earlier for earlier in live if earlier.rank >= claim.rank]
        live.append(claim)
    return live


def _is_remark(claim: Claim) -> bool:
    """As in "the answer is rounded to two places"."""
    return claim.rank == PLAIN and bool(_REMARK.match(claim.forms[-1].text))


def _blanked(pattern: re.Pattern[str], reply: str) -> str:
    """With spaces in the place of each match that does not open the reply."""
    return pattern.sub(lambda found: " " * len(found[0]) if reply[: found.start()].strip() else found[0], reply)


def without_others(reply: str) -> str:
    """Without the answers that it quotes as another's."""
    return _blanked(_OTHERS, reply)


def without_asides(reply: str) -> str:
    """With spaces in the place of headings, notes, courtesies and others' answers, and of a closing explanation."""
    kept = _blanked(_EXPLANATION, without_others(reply))
    kept = _HEADING.sub(lambda found: " " * len(found[0]), kept)
    lines = [
        " " * len(line) if re.search(r"\w", line) and _FILLER.fullmatch(line[:500]) else line
        for line in kept.split("\n")
    ]
    return "\n".join(lines).rstrip() or reply


def implied_claims(reply: str) -> list[Claim]:
    """Where no answer is marked: each value that stands alone, or else the one that ends the last sentence."""
    reply = without_asides(reply)
    fences = list(_FENCE.finditer(reply))
    lists = [*_ITEMS.finditer(reply), *re.finditer(r"(?m)^ *(?:array\()?\[[^\]\n]*\n[^\]]{0,9999}\].*", reply)]
    lists = [each for each in lists if not _lies_in(each, fences)]
    lines = [line for line in re.finditer(r"(?m)^ *(.*\w.*)$", reply) if not _lies_in(line, fences + lists)]
    found = [Claim(fence.start(), [Form(fence[2].strip(), fence.end())]) for fence in fences[-1:] if _is_data(fence)]
    found += [Claim(each.start(), [Form(each[0], each.end())]) for each in lists[-1:] if not is_prose(each[0])]
    for line in lines[-200:]:
        label = re.match(r"[*_]*[A-Za-z ]{1,30}[*_]*:[*_]* +(?=\S)", line[1])
        forms = _forms(reply, start := line.start(1) + (label.end() if label else 0))
        if not line[1].rstrip("*_ ").endswith(":") and forms and is_bare(forms[-1].text):
            # A labelled value may be one of the working, unless the reply ends on it.
            last = line is lines[-1]
            if last or not label:
                forms = [form for form in forms if is_bare(form.text)]
                found.append(
                    Claim(start, forms, label[0] if label else "", can_pass=last or not _is_working(lines, line))
                )
    if found or not lines:
        return sorted(found, key=lambda claim: claim.start)[-5:]
    return closing_claims(reply)


def closing_claims(reply: str) -> list[Claim]:
    """The value with which the last sentence ends, or that it sets in bold."""
    last = (sentences(reply) or [""])[-1]
    at = reply.rindex(last)
    clause = re.split(r",? (?:because|since|which)\b", last)[0]
    single = len(re.findall(r"\b(?:is|are|was|were)\b", clause)) < 2
    concludes = single and (len(sentences(reply)) == 1 or bool(CONCLUDES.match(last)))
    starts = [verb.end() for verb in _VALUE_FOLLOWS.finditer(clause)][-1:]
    bold = list(re.finditer(r"\*\*[^*]+\*\*(?!:)(?<!:\*\*)", last))
    if len(bold) == 1:
        found = [Claim(at + bold[0].start(), [Form(bold[0][0], at + bold[0].end())])]
    else:
        found = [Claim(at + start, forms) for start in starts if (forms := _forms(reply, at + start))]
    if not found and CONCLUDES.match(last):
        found = [Claim(at, [Form(last, at + len(last))])]
    return [replace(claim, lead=_lead(reply, claim.start), can_pass=concludes or len(bold) == 1) for claim in found]


def _lies_in(inner: re.Match[str], blocks: list[re.Match[str]]) -> bool:
    return any(block.start() <= inner.start() < block.end() for block in blocks)


def _is_working(lines: list[re.Match[str]], line: re.Match[str]) -> bool:
    """A line in the middle of a reply is its answer only if it stands out."""
    return line is not lines[0] and not line[1].startswith(("**", "["))


def _is_data(fence: re.Match[str]) -> bool:
    return not re.search(r"\bprint\(|\bimport \w|\bdef \w|\w\[['\"]", fence[2])
