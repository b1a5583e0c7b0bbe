"""Chat messages for fine-tuning a judge: the failed run as the prompt, and its label as the reply."""

from pathlib import Path

from ...agents.speaker_prompts import prompts_text
from ...agents.step_text import TAGGED, step_text
from ...core.text import Json, render
from ...models.image_parts import content_parts
from ...taxonomy.modes import Taxonomy
from ..schema import Run
from .helpers import ExportContext, Traces, append_line, media_type
from .label_reason import reason_for

NEEDS_MODE = True

_PROMPTS = Path(__file__).parent / "templates"


def write(traces: Traces, to: Path, context: ExportContext) -> None:
    for split, trace in traces:
        reason = " ".join(reason_for(trace, context.taxonomy).split())
        reply = render(_PROMPTS / "sft_reply.jinja", who=trace.who, when=trace.when, mode=trace.mode, reason=reason)
        messages = [
            {"role": "user", "content": _prompt(trace, context.taxonomy)},
            {"role": "assistant", "content": reply},
        ]
        about = {"id": trace.id, "shareable": trace.shareable, **context.listed_origin(trace)}
        append_line(to / f"{split}.jsonl", about | {"messages": messages})


def _prompt(run: Run, taxonomy: Taxonomy) -> str | list[Json]:
    """Plain text, or with images the parts of a Chat Completions message."""
    pieces = [render(_PROMPTS / "sft_task.jinja", modes=taxonomy.modes, question=run.question), *run.images]
    if setup := prompts_text(run.prompts, run.steps):
        pieces.append(setup)
    for number, step in enumerate(run.steps):
        text = render(_PROMPTS / "sft_step.jinja", number=number, speaker=step.speaker, body=step_text(step, TAGGED))
        pieces.append(text)
        for index, image in enumerate(step.images):
            pieces += [f"Frame at {step.frame_times[index]:g} s:", image] if step.frame_times else [image]
    pieces.append(render(_PROMPTS / "sft_ask.jinja"))
    for image in (piece for piece in pieces if isinstance(piece, bytes)):
        media_type(image)  # It refuses a format that no model reads, and names the fix.
    parts = content_parts(pieces, between="\n\n")
    return parts if len(parts) > 1 else parts[0]["text"]
