"""Graders of short answers."""

import re
from dataclasses import replace
from fractions import Fraction

from ...task import Task
from ..comparing.letters import Options
from ..comparing.numbers import numbers_in, only_number, reference_number, within
from ..comparing.readings import Reader, weigh
from ..comparing.values import list_reader, number_reader, value_reader
from ..comparing.words import same_text, tidy
from ..verdict import PASS, Rule, Submission, Verdict, best, doubtful, error


def exact(case: Submission) -> Verdict:
    by_value = value_reader(case.reference, question=case.question)

    def compare(text: str) -> Verdict:
        if same_text(text, case.reference) is PASS:
            return PASS
        # As text 7 is not 007, but by value it is.
        verdict = by_value.compare(text)
        return doubtful(text, case.reference) if verdict is PASS else verdict

    return weigh(case.answer, replace(by_value, compare=compare))


def number(case: Submission) -> Verdict:
    return weigh(case.answer, number_reader(case.reference, reference_number(case.reference), question=case.question))


def choice(case: Submission) -> Verdict:
    """The reference is a letter. With a column `options`, an option's text stands for its letter."""
    wanted = case.reference.strip("(). ").upper()
    if not re.fullmatch("[A-Z]", wanted):
        return error(f"the reference {case.reference!r:.100} is not one letter")
    listed = case.row.get("options")
    texts = [str(each) for each in listed] if isinstance(listed, list) else []
    options, wording = Options(wanted, texts), "".join(texts[ord(wanted) - 65 :][:1])
    return weigh(case.answer, Reader(wanted, options.compare, options.mentions, wording=wording))


def other_letter(task: Task) -> str:
    return "B" if "A" in (task.answer or "").upper() else "A"


def gaia(case: Submission) -> Verdict:
    reference = case.reference
    if re.search("[,;]", reference) and not only_number(reference):
        return weigh(case.answer, list_reader(reference, within(), ordered=True))
    by_value = value_reader(reference, within(), case.question)

    def compare(text: str) -> Verdict:
        # A sign or a decimal point is no punctuation.
        given, wanted = (re.sub(r"(?![-.]\d|[+#])[\W_]", "", tidy(each)) for each in (text, reference))
        same = given and given == wanted and not (only_number(reference) or "?" in text)
        return PASS if same else by_value.compare(text)

    return weigh(case.answer, replace(by_value, compare=compare))


def scibench(case: Submission) -> Verdict:
    """The unit may hold a power of ten, and the answer may be given with it or without."""
    unit = case.row.get("unit") or ""
    power = re.match(r"[\s$]*(?:\\times\s*)?10\^\{?\s*([-+]?\d+)\}?", unit)
    name = numbers_in(f"1 {unit[power.end() if power else 0 :].replace('$', '')}")[0].unit
    wanted = reference_number(case.reference)
    forms = [wanted, wanted.times(Fraction(10) ** int(power[1]))] if power else [wanted]
    readers = [
        number_reader(case.reference, form._replace(unit=name), within(relative=0.05), case.question + unit)
        for form in forms
    ]
    either = replace(
        readers[0],
        compare=lambda text: best(reader.compare(text) for reader in readers),
        mentions=lambda text: any(reader.mentions(text) for reader in readers),
    )
    return weigh(case.answer, either)


RULES = {
    "exact": Rule(exact, version=2, terms=lambda _: "same"),
    "number": Rule(number, version=2, terms=lambda _: "same"),
    "choice": Rule(choice, version=2, terms=lambda _: "choice", wrong=other_letter),
    "gaia": Rule(gaia, version=2, terms=lambda _: "in_order"),
    "scibench": Rule(scibench, version=2, terms=lambda _: "within_5"),
}
