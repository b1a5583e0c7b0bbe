"""The reason that an export gives for a label. A judge is trained to write it, so it holds nothing hidden from one."""

import re
from collections.abc import Sequence

from ...agents.problem import Problem
from ...core.step import Step
from ...injector.checks.answer_visibility import answer_values
from ...injector.checks.private_text import secret_in
from ...injector.step_contents import all_text
from ...seeds.task import Task
from ...taxonomy.modes import Taxonomy
from ..schema import Provenance, Trace

_BEHIND_THE_SCENES = re.compile(
    r"\b(passing|successful|other|original|good|alternative|second|two|both) (run|rerun|step|version|branch)"
    r"|\b(run|one|step|version|branch) (that|which|it) (passe[ds]|succeed)|\bin its place\b"
    r"|\b(right|correct|true|expected|reference|gold)[ _](final )?(answer|result|value|output|option|choice)"
    r"|\bground.truth|\bgrader|\bgraded\b|\bhidden test|\b(its|the|user's) brief\b",
    re.IGNORECASE,
)
"""What only the checker was shown."""
_STEPS = re.compile(r"\bsteps? #?\d+(?:(?:, and |, | and | to | through |[-\u2013])\d+\b)*", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def reason_for(trace: Trace, taxonomy: Taxonomy, places: Sequence[int] = ()) -> str:
    """The planned error, the checker's words on a natural one, or else the mode's definition, if there is a mode.

    An edit is never given, since it quotes the original step. `places` are the format's own numbers for the steps.
    """
    made = trace.provenance
    if made and made.forge == "instruct":
        return made.error or ""
    said = made.checks.reason if made and made.origin == "natural" else None
    if made and said and said.strip() and not _gives_away(said, trace, made):
        return _renumbered(said, places)
    return taxonomy.find(trace.mode).definition if trace.mode else ""


def _gives_away(said: str, trace: Trace, made: Provenance) -> bool:
    """Whether it tells of the right answer, the good step, the grader or private text. A paraphrase escapes."""
    if _BEHIND_THE_SCENES.search(said):
        return True
    said = _STEPS.sub("step", said)
    answer = (trace.reference_answer or "").strip(" \n.()*")
    values = answer_values(Task(id=trace.task_id, problem=Problem(question=trace.question), answer=answer, row={}))
    # An option's letter counts only as it is written, since "a" is a word too.
    if any(
        found == value or len(value) > 1 or value.isdigit() for value, spelt in values for found in _all(spelt, said)
    ):
        return True
    shown = "\n".join([trace.question, *map(_text_of, trace.steps), *(p.system or "" for p in trace.prompts or ())])
    private = [each.text for each in made.private or ()]
    hidden = [answer, _text_of(made.original), made.grader_reason or "", made.repair or "", *private]
    unseen = _numbers("\n".join(hidden)) - _numbers(shown)
    return bool(unseen & _numbers(said)) or any(secret_in(said, text, shown) for text in hidden)


def _all(pattern: re.Pattern[str], text: str) -> list[str]:
    return [found[0] for found in pattern.finditer(text)]


def _text_of(step: Step) -> str:
    return f"{all_text(step)}\n{step.observation or ''}"


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in _NUMBER.findall(text)}


def _renumbered(said: str, places: Sequence[int]) -> str:
    def place(number: re.Match[str]) -> str:
        return str(places[int(number[0])]) if len(number[0]) < 9 and int(number[0]) < len(places) else number[0]

    return _STEPS.sub(lambda steps: re.sub(r"\d+", place, steps[0]), said)
