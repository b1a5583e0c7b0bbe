"""The logs of the original Who&When dataset. Both halves are read; the algorithm-generated layout is written."""

import re
from pathlib import Path

from ...agents.step_text import TAGGED_REPLY, step_text
from ...core.records import digest
from ...core.step import Step
from ...core.text import Json, clean
from ..schema import BadLabel, Trace
from .helpers import (
    ExportContext,
    Traces,
    listed_prompts,
    read_image,
    read_prompts,
    save_image,
    save_json,
    times_of,
    whole_number,
)
from .label_reason import reason_for

TERMINAL = "Computer_terminal"
"""The speaker of tool output in the original logs."""


def write(traces: Traces, to: Path, context: ExportContext) -> None:
    # The original scripts sort the files by the number in their names.
    for number, (split, trace) in enumerate(traces, start=1):
        save_json(to / split / f"{number}.json", _log(trace, to / split, context))


def _log(trace: Trace, folder: Path, context: ExportContext) -> Json:
    def attached(images: list[bytes]) -> Json:
        return {"images": [save_image(image, folder) for image in images]} if images else {}

    history: list[Json] = []
    places: list[int] = []
    for step in trace.steps:
        places.append(len(history))
        history.append({"content": step_text(step, TAGGED_REPLY), "role": "assistant", "name": step.speaker})
        if step.observation is not None or step.images:
            seen = attached(step.images) | times_of(step)
            history.append({"content": step.observation or "", "role": "user", "name": TERMINAL} | seen)
    # The original logs have one system prompt for each agent, so it is the first.
    first = {each.speaker: each.system for each in reversed(trace.prompts or []) if each.system}
    return {
        "is_correct": False,
        "question": trace.question,
        **attached(trace.images),
        "question_ID": trace.task_id,
        "ground_truth": trace.reference_answer or "",
        "history": history,
        **({"system_prompt": first} if first else {}),
        **listed_prompts(trace, places),
        "mistake_agent": trace.who,
        "mistake_step": str(places[trace.when]),
        "mistake_reason": reason_for(trace, context.taxonomy, places),
        "mistake_mode": trace.mode or None,
        **context.listed_origin(trace, "mistake_origin"),
        **trace.model_dump(include={"id", "benchmark", "system", "shareable"}),
    }


def is_injected(log: Json) -> bool:
    """Only our own export has `mistake_mode`. The original logs are of natural failures."""
    return "mistake_mode" in log and log.get("mistake_origin") != "natural"


def read_log(log: Json, path: Path) -> Trace:
    """Every message is a step, a person's and a terminal's too, since that is how `mistake_step` counts."""
    log = clean(log)

    def images(holder: Json) -> list[bytes]:
        return [read_image(path.parent, name) for name in holder.get("images", [])]

    steps = [
        Step(
            speaker=message.get("name") or re.sub(r"\s*\(.*\)$", "", message["role"]),
            kind="message",
            round=number,
            text=message["content"] or "",
            tool_calls=[],
            observation=None,
            images=images(message),
            frame_times=message.get("frame_times", []),
        )
        for number, message in enumerate(log["history"])
    ]
    when = whole_number(log, "mistake_step")
    if not 0 <= when < len(steps):
        raise BadLabel("step", f"`mistake_step` is {when}, and the messages run from 0 to {len(steps) - 1}")
    # The dataset's two halves are two systems, and only their folders name them.
    half = path.resolve().parent.name
    return Trace(
        id=log.get("id") or f"{half}/{path.stem}",
        benchmark=log.get("benchmark") or half,
        system=log.get("system") or half,
        modality="image" if log.get("images") or any(step.images for step in steps) else "text",
        task_id=str(log.get("question_ID") or digest(log["question"])),
        question=log["question"],
        images=images(log),
        reference_answer=str(log.get("ground_truth") or "") or None,
        final_answer=None,
        termination="unknown",
        prompts=read_prompts(log, steps),
        steps=steps,
        shareable=log.get("shareable", True),
        who=steps[when].speaker,
        when=when,
        mode=log.get("mistake_mode") or "",
        provenance=None,
    )
