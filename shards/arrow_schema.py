"""The Arrow schema of each table. It is declared, never inferred from rows."""

import pyarrow as pa

from ..core.records import Record
from .schema import AttemptRow, SeedRow, Trace

_TEXT, _INT, _BOOL = pa.string(), pa.int32(), pa.bool_()
IMAGE = pa.struct({"bytes": pa.binary(), "path": _TEXT})
"""As `datasets` stores its Image feature."""
_IMAGES = pa.list_(IMAGE)
_STEP = pa.struct(
    {
        "speaker": _TEXT,
        "kind": _TEXT,
        "round": _INT,
        "text": _TEXT,
        "tool_calls": pa.list_(pa.struct({"name": _TEXT, "arguments": _TEXT})),
        "observation": _TEXT,
        "images": _IMAGES,
        "frame_times": pa.list_(pa.float64()),
    }
)
_TOOL = pa.struct({"name": _TEXT, "description": _TEXT, "parameters": _TEXT})
_PROMPT = pa.struct({"speaker": _TEXT, "from_step": _INT, "system": _TEXT, "tools": pa.list_(_TOOL)})
_RUN = {
    "id": _TEXT,
    "benchmark": _TEXT,
    "system": _TEXT,
    "modality": _TEXT,
    "task_id": _TEXT,
    "question": _TEXT,
    "images": _IMAGES,
    "reference_answer": _TEXT,
    "final_answer": _TEXT,
    "termination": _TEXT,
    "prompts": pa.list_(_PROMPT),
    "steps": pa.list_(_STEP),
    "shareable": _BOOL,
}
_CHECKS = {
    "checked": _BOOL,
    "shows_mode": _BOOL,
    "causes_failure": _BOOL,
    "gives_itself_away": _BOOL,
    "reason": _TEXT,
    "at_fault": _BOOL,
    "owns_up": _BOOL,
    "blind_step": _INT,
    "blind_mode": _TEXT,
}
_PROVENANCE = {
    "seed_id": _TEXT,
    "agent_model": _TEXT,
    "injector_model": _TEXT,
    "checker_model": _TEXT,
    "chosen_as": _TEXT,
    "forge": _TEXT,
    "candidates": _INT,
    "error": _TEXT,
    "wrong_answer": _TEXT,
    "original": _STEP,
    "live_steps": _INT,
    "rollouts": _INT,
    "rollouts_failed": _INT,
    "rollouts_distinct": _INT,
    "controls": _INT,
    "controls_passed": _INT,
    "controls_distinct": _INT,
    "decoy_steps": pa.list_(_INT),
    "checks": pa.struct(_CHECKS),
    "grader_reason": _TEXT,
    "private": pa.list_(pa.struct({"speaker": _TEXT, "text": _TEXT})),
    "warmstart_version": _TEXT,
    "origin": _TEXT,
    "reruns": _INT,
    "repair": _TEXT,
    "found_blind": _BOOL,
    "planned_mode": _TEXT,
}
_ATTEMPT = {
    "id": _TEXT,
    "benchmark": _TEXT,
    "system": _TEXT,
    "task_id": _TEXT,
    "seed_id": _TEXT,
    "step": _INT,
    "position": _INT,
    "mode": _TEXT,
    "sample": _INT,
    "chosen_as": _TEXT,
    "outcome": _TEXT,
    "detail": _TEXT,
    "first_refusal": _TEXT,
    "published": _BOOL,
    "calls": _INT,
    "input_tokens": pa.int64(),
    "output_tokens": pa.int64(),
    "dollars": pa.float64(),
    "job": _TEXT,
    "warmstart_version": _TEXT,
    "origin": _TEXT,
    "plan": _TEXT,
}
_SOURCE = {"source": _TEXT, "agent_model": _TEXT}
_COLUMNS: dict[type[Record], dict[str, pa.DataType]] = {
    SeedRow: _RUN | {"decoy_steps": pa.list_(_INT), "job": _TEXT, "warmstart_version": _TEXT} | _SOURCE,
    Trace: _RUN | {"who": _TEXT, "when": _INT, "mode": _TEXT, "provenance": pa.struct(_PROVENANCE)},
    AttemptRow: _ATTEMPT | _SOURCE,
}

FORMAT_KEY = b"warmstart.format"
SCHEMAS = {
    shape: pa.schema(columns, {FORMAT_KEY: str(shape.stored_format.version)}) for shape, columns in _COLUMNS.items()
}
