"""The four protocols by which a judge is asked who made the decisive error, when, and in which mode."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

from ...agents.speaker_prompts import prompts_text
from ...core.text import Json, render
from ...models.image_parts import content_parts
from ...shards.corpus import CorpusEntry
from ...taxonomy.modes import Mode
from ..scoring.accepted_answers import bare_step
from .read_prediction import (
    CLEANED,
    Prediction,
    read_as_meant,
    read_prediction,
    read_reason,
    read_upper,
    read_yes,
    without_noise,
)
from .transcript import show_question, show_steps

PROMPT = Path(__file__).parent / "prompts" / "attribution.jinja"

AskJudge = Callable[[list[Json]], str]
"""Has one user message answered."""
Reader = Callable[[str, Collection[str]], Prediction]


class BlindTrace:
    """All that a judge may know of a trace. The protocols are given nothing else."""

    def __init__(self, entry: CorpusEntry, modes: Sequence[Mode], with_answer: bool) -> None:
        trace, self.framework, self.coordinates = entry.trace, entry.framework, entry.coordinates
        # A run's traces are all asked about in the same words, or the prompt would tell a natural one from the rest.
        is_natural = trace.provenance and trace.provenance.origin == "natural"
        self.modes = modes if trace.mode or is_natural else []
        self.scores_mode = bool(trace.mode)
        self.speakers = [step.speaker for step in trace.steps]
        self._question = show_question(trace.question, trace.images, entry.framework)
        self._setup = lambda stop: prompts_text(trace.prompts, trace.steps[:stop], entry.coordinates)
        self._answer = trace.reference_answer if with_answer else None
        self._steps = show_steps(trace.steps, entry.coordinates, trace.images, entry.framework, trace.modality)

    def prompt(self, part: str, start: int = 0, stop: int | None = None, **values: Any) -> list[Json]:
        """What is asked comes last, so that a provider can cache what the calls on one trace share."""
        values |= {
            "modes": self.modes if part in ("all_at_once", "mode") else [],
            "dotted": any("." in coordinate for coordinate in self.coordinates),
            "framework": self.framework,
        }
        opening, closing = (render(PROMPT, part=each, **values) for each in ("opening", part))
        answer = ["\n## Correct Answer", self._answer] if self._answer else []
        setup = [f"\n{text}"] if (text := self._setup(stop)) else []
        steps = [piece for step in self._steps[start:stop] for piece in step]
        return content_parts(
            [opening, "\n## User Question", *self._question, *answer, *setup, "\n## Transcript", *steps, "", closing]
        )

    def step_prompt(self, n: int) -> list[Json]:
        return self.prompt("step", 0, n + 1, step=self.coordinates[n], agent=self.speakers[n])

    def half_prompt(self, start: int, middle: int, end: int) -> list[Json]:
        at = self.coordinates
        return self.prompt("half", start, end + 1, upper=(at[start], at[middle]), lower=(at[middle + 1], at[end]))

    def mode_prompt(self, step: str, agent: str | None) -> list[Json]:
        return self.prompt("mode", step=step, agent=agent)

    def read(self, reply: str, reader: Reader = read_as_meant) -> Prediction:
        return reader(reply, [mode.code for mode in self.modes])


class Attribution(Prediction):
    """What a protocol concluded from all of its calls on one trace."""

    unreadable: bool = False
    """Part of the prediction is missing because a reply could not be read."""


def _hearing_no_drafts(protocol: Callable[[BlindTrace, AskJudge], Attribution]) -> Callable[..., Attribution]:
    """For the protocols that the official harness lacks, and which therefore need not share its misreadings."""

    @wraps(protocol)
    def run(case: BlindTrace, ask: AskJudge) -> Attribution:
        noisy = []

        def heard(content: list[Json]) -> str:
            cleaned = without_noise(reply := ask(content))
            noisy.append(cleaned != reply)
            return cleaned

        found = protocol(case, heard)
        return found.model_copy(update={"parse_warnings": found.parse_warnings + [CLEANED] * any(noisy)})

    return run


def all_at_once(case: BlindTrace, ask: AskJudge, reader: Reader = read_prediction) -> Attribution:
    said = case.read(ask(case.prompt("all_at_once")), reader)
    whole = said.agent_name and said.step_coord and (said.error_mode or not case.scores_mode)
    return Attribution(**said.model_dump(), unreadable=not whole)


@_hearing_no_drafts
def step_by_step(case: BlindTrace, ask: AskJudge) -> Attribution:
    return _with_mode(case, ask, _scan(case, ask, range(len(case.speakers))))


@_hearing_no_drafts
def binary_search(case: BlindTrace, ask: AskJudge) -> Attribution:
    start, end, reply, at = 0, len(case.speakers) - 1, "", case.coordinates
    while start < end:
        middle = (start + end) // 2
        reply = ask(case.half_prompt(start, middle, end))
        # The original picks a half at random here, which would give a judge credit for a reply that says nothing.
        if (upper := read_upper(reply)) is None:
            return Attribution(parse_warnings=[f"no half named for steps {at[start]} to {at[end]}"], unreadable=True)
        start, end = (start, middle) if upper else (middle + 1, end)
    return _with_mode(case, ask, _blame(case, start, reply))


@_hearing_no_drafts
def hybrid(case: BlindTrace, ask: AskJudge) -> Attribution:
    """All-at-once names the agent, and step-by-step then goes over that agent's steps."""
    first = all_at_once(case, ask, read_as_meant)
    agent = (first.agent_name or "").lower()
    found = _scan(case, ask, [n for n, speaker in enumerate(case.speakers) if speaker.lower() == agent])
    if found.step_coord is None:
        warnings, unreadable = first.parse_warnings + found.parse_warnings, found.unreadable or not agent
        return first.model_copy(update={"step_coord": None, "parse_warnings": warnings, "unreadable": unreadable})
    if first.error_mode and bare_step(first.step_coord or "") == found.step_coord:
        return found.model_copy(update={"error_mode": first.error_mode})
    return _with_mode(case, ask, found)


PROTOCOLS = {protocol.__name__: protocol for protocol in (all_at_once, step_by_step, binary_search, hybrid)}


def _scan(case: BlindTrace, ask: AskJudge, positions: Iterable[int]) -> Attribution:
    """The first yes is the prediction. Anything else moves on."""
    warnings = []
    for n in positions:
        reply = ask(case.step_prompt(n))
        if yes := read_yes(reply):
            return _blame(case, n, reply).model_copy(update={"parse_warnings": warnings})
        if yes is None:
            warnings.append(f"neither yes nor no at step {case.coordinates[n]}")
    return Attribution(parse_warnings=[*warnings, "no step blamed"], unreadable=bool(warnings))


def _blame(case: BlindTrace, n: int, reply: str) -> Attribution:
    return Attribution(agent_name=case.speakers[n], step_coord=case.coordinates[n], reason=read_reason(reply))


def _with_mode(case: BlindTrace, ask: AskJudge, found: Attribution) -> Attribution:
    """The published prompts of these protocols ask for no mode, so one more call does."""
    if found.step_coord is None or not case.scores_mode:
        return found
    mode = case.read(ask(case.mode_prompt(found.step_coord, found.agent_name))).error_mode
    warnings = found.parse_warnings + ([] if mode else ["missing field: Error Mode"])
    return found.model_copy(update={"error_mode": mode, "parse_warnings": warnings, "unreadable": not mode})
