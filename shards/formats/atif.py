"""Trajectories in ATIF, Harbor's Agent Trajectory Interchange Format."""

import json
from pathlib import Path

from ...agents.speaker_prompts import people_in
from ...core.step import Step, ToolCall, ToolDefinition
from ...core.text import Json
from ..schema import Trace
from .helpers import ExportContext, Traces, arguments_of, listed_prompts, media_type, save_image, save_json, times_of

_FIRST_STEP_ID = 2
"""ATIF counts from 1, and the question comes first."""


def write(traces: Traces, to: Path, context: ExportContext) -> None:
    for number, (split, trace) in enumerate(traces, start=1):
        trajectory = _trajectory(split, trace, to / split)
        if split in context.withheld:
            del trajectory["extra"]["label"]
        save_json(to / split / f"{number}.json", trajectory)


def _trajectory(split: str, trace: Trace, folder: Path) -> Json:
    question = {"step_id": 1, "source": "user", "message": _content(trace.question, trace.images, folder)}
    people = people_in(trace.steps, trace.prompts)
    steps = [_step(step_id, step, folder, people) for step_id, step in enumerate(trace.steps, start=_FIRST_STEP_ID)]
    label = {"who": trace.who, "when": trace.when, "step_id": trace.when + _FIRST_STEP_ID, "mode": trace.mode}
    if trace.provenance and trace.provenance.origin == "natural":
        label["origin"] = "natural"
    about = {"benchmark", "modality", "task_id", "reference_answer", "final_answer", "termination", "shareable"}
    return {
        "schema_version": "ATIF-v1.8",
        "trajectory_id": trace.id,
        "agent": _agent(trace),
        "steps": [question, *steps],
        "extra": {"label": label, "split": split, **trace.model_dump(include=about)},
    }


def _agent(trace: Trace) -> Json:
    """The prompts are no steps, so that a label's `step_id` does not depend on them."""
    agent: Json = {"name": trace.system, "version": "unknown"}
    if tools := dict.fromkeys(tool for each in trace.prompts or () for tool in each.tools):
        agent["tool_definitions"] = [*map(_definition, tools)]
    prompts = listed_prompts(trace, range(_FIRST_STEP_ID, _FIRST_STEP_ID + len(trace.steps)))
    return agent | ({"extra": prompts} if prompts else {})


def _definition(tool: ToolDefinition) -> Json:
    schema = {"parameters": json.loads(tool.parameters)} if tool.parameters else {}
    return {"type": "function", "function": tool.model_dump(exclude_none=True) | schema}


def _step(step_id: int, step: Step, folder: Path, people: list[str]) -> Json:
    extra = {"agent": step.speaker, "kind": step.kind, "round": step.round} | times_of(step)
    # ATIF lets only an agent call tools.
    author = "user" if step.speaker in people and not step.tool_calls else "agent"
    entry: Json = {"step_id": step_id, "source": author, "message": step.text, "extra": extra}
    calls = [_call(f"call_{step_id}_{index}", call) for index, call in enumerate(step.tool_calls)]
    if calls:
        entry["tool_calls"] = calls
    if step.observation is not None or step.images:
        # A step has one observation for all its calls, so it can be tied only to a lone call.
        source = {"source_call_id": calls[0]["tool_call_id"]} if len(calls) == 1 else {}
        entry["observation"] = {"results": [source | {"content": _content(step.observation, step.images, folder)}]}
    return entry


def _call(call_id: str, call: ToolCall) -> Json:
    arguments = arguments_of(call)
    malformed = {"extra": {"raw_arguments": call.arguments}} if arguments is None else {}
    return {"tool_call_id": call_id, "function_name": call.name, "arguments": arguments or {}, **malformed}


def _content(text: str | None, images: list[bytes], folder: Path) -> str | list[Json]:
    if not images:
        return text or ""
    sources = [{"media_type": media_type(image), "path": save_image(image, folder)} for image in images]
    words = [{"type": "text", "text": text}] if text else []
    return [*words, *({"type": "image", "source": source} for source in sources)]
