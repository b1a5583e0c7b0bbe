"""A label for each step up to the labelled one, for process reward models.

Such a model scores a step at its last token. So each completion holds what had happened since the last one, and ends
with a reply: none shows what its own step led to, and the last has the form of any other.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ....agents.speaker_prompts import people_in, tool_line
from ....agents.step_text import TAGGED_REPLY, step_text
from ....core.step import SpeakerPrompt, Step
from ....core.text import Json, render
from ....models.image_parts import Piece, data_url
from ...schema import Trace
from ..helpers import ExportContext, Traces, media_type, timed_images
from .row_files import about, save_with_card

_TEMPLATES = Path(__file__).parents[1] / "templates"
_COLUMNS = {"prompt": "string", "completions": ["string"], "labels": ["bool"], "by_agent": ["bool"]}
_SHORTEST_QUOTE = 20
"""Characters. A shorter reply, such as a number, may stand in an observation that came before it."""


def write(traces: Traces, to: Path, context: ExportContext) -> None:
    save_with_card(((split, about(trace, context) | _row(trace)) for split, trace in traces), to, "steps", _COLUMNS)


def _row(trace: Trace) -> Json:
    steps, people = trace.steps[: trace.when + 1], people_in(trace.steps, trace.prompts)
    wrong = {trace.when, *(trace.provenance.decoy_steps if trace.provenance else ())}
    opening: list[Piece] = [render(_TEMPLATES / "steps_question.jinja", question=trace.question), *trace.images]
    before: defaultdict[int, list[Piece]] = defaultdict(list)
    for number, step in enumerate(steps):
        # A step shows the screen that it acted on, and one that observed nothing has the images that it was shown.
        looked_at = trace.modality == "gui" or not (step.observation or step.tool_calls)
        before[number] += timed_images(step) if looked_at else []
        if step.observation or (step.images and not looked_at):
            seen = render(_TEMPLATES / "steps_observation.jinja", speaker=step.speaker, text=step.observation)
            before[_observed_before(trace.steps, number)] += [seen, *(() if looked_at else timed_images(step))]
    # Only the first prompt comes before all steps. A later one may quote them, and tells that the run got that far.
    told: dict[str, SpeakerPrompt] = {}
    for each in trace.prompts or ():
        if each.from_step <= trace.when:
            (before[each.from_step] if told else opening).append(_news_in(each, told.get(each.speaker)))
            told[each.speaker] = each
    completions = [[*before[number], _reply(number, step)] for number, step in enumerate(steps)]
    images = [piece for pieces in (opening, *completions) for piece in pieces if isinstance(piece, bytes)]
    for image in images:
        media_type(image)  # It refuses a format that no model reads, and names the fix.
    return {
        "prompt": _text(opening) + "\n",
        "completions": ["\n" + _text(pieces) for pieces in completions],
        "labels": [number not in wrong for number in range(len(steps))],
        "by_agent": [step.speaker not in people for step in steps],
        "images": [*map(data_url, images)],
    }


def _observed_before(steps: Sequence[Step], number: int) -> int:
    """The next step, as a rule. What a speaker heard back from others belongs after their steps."""
    step, after = steps[number], number + 1
    for later in range(number + 1, len(steps)):
        if (other := steps[later]).speaker == step.speaker:
            break
        is_called = re.search(rf"(?<!\w){re.escape(other.speaker)}\(", step_text(step, TAGGED_REPLY))
        if is_called or (len(other.text) >= _SHORTEST_QUOTE and other.text in (step.observation or "")):
            after = later + 1
    return after


def _news_in(prompt: SpeakerPrompt, last: SpeakerPrompt | None) -> str:
    """The parts that are new, or have changed."""
    now, was = (
        {"system": each.system or "", "tools": "\n".join(map(tool_line, each.tools))} if each else {}
        for each in (prompt, last)
    )
    parts = {kind: text for kind, text in now.items() if text != was.get(kind, "")}
    return render(_TEMPLATES / "steps_setup.jinja", speaker=prompt.speaker, parts=parts)


def _reply(number: int, step: Step) -> str:
    body = step_text(step, TAGGED_REPLY)
    return render(_TEMPLATES / "steps_reply.jinja", number=number, speaker=step.speaker, body=body)


def _text(pieces: Sequence[Piece]) -> str:
    return "\n\n".join("<image>" if isinstance(piece, bytes) else piece for piece in pieces if piece)
