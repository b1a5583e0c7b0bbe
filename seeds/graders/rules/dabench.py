"""The DA-Bench grader. Its questions demand each value as `@name[value]`."""

import re
from collections import defaultdict

from ..comparing.claims import RETRACTION
from ..comparing.markup import normal, unmarked
from ..comparing.numbers import is_unread, only_number, within
from ..comparing.readings import HEDGE, own_answer
from ..comparing.values import items, mentions_items, same_items, same_value
from ..comparing.words import bare, readable, truth
from ..verdict import Rule, Submission, Verdict, doubtful, error, every, fail

_NAMED = re.compile(r"@[*`{ ]*(\w+)[*`}:= ]*\[((?:[^\[\]]|\[[^\[\]]*\])*)\]")
_FINAL = re.compile(r"final[ _]answer", re.IGNORECASE)
_NEGATIVE = {"not", "non", "no", "none", "false", "abnormal", "insignificant"}
_CLOSE = within(absolute=1e-6)


def _plain(text: str) -> str:
    """Markdown and LaTeX escape the format's own characters."""
    text = re.sub(r"\\(?:text\w*|math\w+)\{([^{}]*)\}", r"\1", normal(text))
    return re.sub(r"(@[\w\\]+)\\\[(.*?)\\\]", r"\1[\2]", re.sub(r"\\left|\\right|\\(?=[_@])", "", text))


def _named(text: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name, value in _NAMED.findall(text):
        found[name.strip("_").casefold()].append(value.strip())
    return found


def _value(given: str, wanted: str) -> Verdict:
    if len(items(wanted)) > 1 and not only_number(wanted):
        return same_items(items(given), items(wanted), _CLOSE)
    verdict = same_value(given.removeprefix("[").removesuffix("]"), wanted.strip("[]"), _CLOSE)
    if only_number(wanted) or (truth(given) is not None and truth(wanted) is not None):
        return verdict
    # Labels such as "Non-normal" and "not normal" say the same, and "normal" says the opposite.
    one, other = (set(bare(re.sub(r"(?i)\bnon(?=[a-z]{3})", "non ", each))) for each in (given, wanted))
    if one - _NEGATIVE == other - _NEGATIVE != set() and bool(one & _NEGATIVE) != bool(other & _NEGATIVE):
        return fail(f"{given!r} is the opposite of {wanted!r}")
    # "Yes" may answer what the label "normal" does.
    alike = (one & _NEGATIVE and other & _NEGATIVE) or (truth(given) and not other & _NEGATIVE)
    return doubtful(given, wanted) if verdict.result == "fail" and alike else verdict


def _values(given: list[str], wanted: list[str]) -> Verdict:
    """Two values for one name are candidates, unless the reference repeats it too."""
    if len(given) == len(wanted):
        return every(map(_value, given, wanted))
    # A reply may first quote the format, with a name in the place of each number.
    given = [each for each in given if re.search(r"\d", each) or not only_number(wanted[-1])] or given
    verdicts = [_value(each, wanted[-1]) for each in given]
    return verdicts[-1] if len({each.result for each in verdicts}) == 1 else doubtful(given, wanted[-1])


def grade(case: Submission) -> Verdict:
    if not (wanted := _named(case.reference)):
        return error("the reference holds no @name[value]")
    return own_answer(_plain(case.answer), lambda reply: _reply(reply, wanted))


def _reply(reply: str, wanted: dict[str, list[str]]) -> Verdict:
    # What follows "final answer", or a word that takes an answer back, overrules what came before.
    given = _named(reply)
    for cut in sorted(found.start() for pattern in (_FINAL, RETRACTION) for found in pattern.finditer(reply))[-20:]:
        given |= _named(reply[cut:])
    after = readable(unmarked(_NAMED.split(reply)[-1])) if given else ""
    verdicts = {name: _values(given[name], values) for name, values in wanted.items() if name in given}
    for name, verdict in verdicts.items():
        if verdict.result == "fail":
            amended = RETRACTION.search(after) and mentions_items(after, items(wanted[name][-1]), _CLOSE)
            return doubtful(reply, dict(wanted)) if amended else verdict
    if missing := [name for name in wanted if name not in given]:
        return _without(missing, reply, wanted)
    wavers = HEDGE.search(after) or RETRACTION.search(after) or HEDGE.search(reply.partition("@")[0].split("\n")[-1])
    return doubtful(reply, dict(wanted)) if wavers else every(verdicts.values())


def _without(missing: list[str], reply: str, wanted: dict[str, list[str]]) -> Verdict:
    """The format is broken. That is all that is proved, unless a number is nowhere in the reply."""
    rest = readable(_NAMED.sub(lambda found: "" if found[1].casefold() in wanted else f" {found[2]} ", reply))
    for name in missing:
        if re.search(rf"@\W{{0,9}}{name}\W{{1,9}}\[", reply, re.IGNORECASE) and "]" in reply:
            return doubtful(reply, f"@{name}[{wanted[name][-1]}]")  # It is there, in markup that is not known here.
        value = wanted[name][-1]
        if only_number(value) and not mentions_items(rest, [value], _CLOSE) and not is_unread(rest.replace("_", " ")):
            return fail(f"there is no @{name}[...], and {value} is nowhere in the answer")
    return fail(f"there is no @{missing[0]}[...]").model_copy(update={"form_only": True})


RULES = {"dabench": Rule(grade, version=2, terms=lambda _: "named")}
