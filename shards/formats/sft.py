"""Chat messages for fine-tuning a judge: a run as the prompt, and as the reply its label, or that it has none."""

from pathlib import Path

from ...agents.speaker_prompts import prompts_text
from ...agents.step_text import TAGGED, step_text
from ...core.text import Json, render
from ...models.image_parts import content_parts
from ...taxonomy.modes import Taxonomy
from ..schema import Run, Trace
from .helpers import ExportContext, Traces, append_line, media_type, timed_images
from .label_reason import reason_for
from .training.passing_runs import passing_runs
from .training.row_files import Rows, save_rows

NEEDS_MODE = True

_PROMPTS = Path(__file__).parent / "templates"


def write(traces: Traces, to: Path, context: ExportContext) -> None:
    if context.with_seeds:
        save_rows(_with_seeds(traces, context), to)
        return
    for split, trace in traces:
        row = _row(trace, _prompt(trace, context), _reply(trace, context.taxonomy), context.listed_origin(trace))
        append_line(to / f"{split}.jsonl", row)


def _with_seeds(traces: Traces, context: ExportContext) -> Rows:
    without_prompts = set[tuple[str, str, str]]()
    for split, seed in passing_runs(context):
        context.on_seed(seed)
        if seed.prompts is None:
            without_prompts.add((seed.benchmark, seed.system, seed.task_id))
        yield split, _row(seed, _prompt(seed, context), render(_PROMPTS / "sft_no_error.jinja"), {"origin": "seed"})
    for split, trace in traces:
        # A seed of 0.1.0 has no prompts, and a later trace of it has. They would tell that the run failed.
        is_bare = (trace.benchmark, trace.system, trace.task_id) in without_prompts
        prompt = _prompt(trace.model_copy(update={"prompts": None}) if is_bare else trace, context)
        yield split, _row(trace, prompt, _reply(trace, context.taxonomy), {"origin": context.origin(trace)})


def _row(run: Run, prompt: str | list[Json], reply: str, origin: Json) -> Json:
    messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]
    return {"id": run.id, "shareable": run.shareable, **origin, "messages": messages}


def _reply(trace: Trace, taxonomy: Taxonomy) -> str:
    reason = " ".join(reason_for(trace, taxonomy).split())
    return render(_PROMPTS / "sft_reply.jinja", who=trace.who, when=trace.when, mode=trace.mode, reason=reason)


def _prompt(run: Run, context: ExportContext) -> str | list[Json]:
    """Plain text, or with images the parts of a Chat Completions message."""
    modes, may_pass = context.taxonomy.modes, context.with_seeds
    pieces = [render(_PROMPTS / "sft_task.jinja", modes=modes, question=run.question, may_pass=may_pass), *run.images]
    if setup := prompts_text(run.prompts, run.steps):
        pieces.append(setup)
    for number, step in enumerate(run.steps):
        text = render(_PROMPTS / "sft_step.jinja", number=number, speaker=step.speaker, body=step_text(step, TAGGED))
        pieces += [text, *timed_images(step)]
    pieces.append(render(_PROMPTS / "sft_ask.jinja", may_pass=may_pass))
    for image in (piece for piece in pieces if isinstance(piece, bytes)):
        media_type(image)  # It refuses a format that no model reads, and names the fix.
    parts = content_parts(pieces, between="\n\n")
    return parts if len(parts) > 1 else parts[0]["text"]
