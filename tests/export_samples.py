"""Small traces for the tests of the export formats."""

from warmstart.core.step import Step, ToolCall
from warmstart.shards.export import export
from warmstart.shards.formats import FORMATS
from warmstart.shards.formats.helpers import ExportContext
from warmstart.shards.schema import Checks, Provenance, Trace
from warmstart.taxonomy.modes import Taxonomy

PNG, JPEG = b"\x89PNG\r\n\x1a\nchart", b"\xff\xd8\xff\xe0photo"
FOREIGN_FORMATS = [name for name in FORMATS if name not in ("parquet", "preference")]
"""Those that need no run's store."""
SECRET = "PROVENANCE"


def step(speaker, n, *, kind="action", round=0, tool="search", arguments=None, observed=True, images=()):
    calls = [ToolCall(name=tool, arguments=arguments or f'{{"q": "argument-{n}"}}')] if tool else []
    observation = f"observation-{n}" if observed else None
    return Step(
        speaker=speaker,
        kind=kind,
        round=round,
        text=f"reply-{n}",
        tool_calls=calls,
        observation=observation,
        images=list(images),
    )


def trace(steps=None, when=1, *, forge="instruct", **changes):
    steps = steps or [step("solver", 0), step("checker", 1), step("solver", 2, tool=None, observed=False)]
    provenance = Provenance(
        seed_id=f"{SECRET}-seed",
        agent_model=f"{SECRET}-agent",
        injector_model=f"{SECRET}-injector",
        checker_model=f"{SECRET}-checker",
        forge=forge,
        error=f"{SECRET}-error",
        wrong_answer=f"{SECRET}-answer",
        original=steps[when].model_copy(update={"text": f"{SECRET}-original"}),
        live_steps=len(steps) - when - 1,
        rollouts=2,
        rollouts_failed=2,
        rollouts_distinct=2,
        candidates=1,
        chosen_as="next_in_line",
        controls=2,
        controls_passed=2,
        controls_distinct=2,
        decoy_steps=[],
        checks=Checks(checked=True, reason=f"{SECRET}-check"),
    )
    fields = {
        "id": "t1",
        "benchmark": "sums",
        "system": "team",
        "modality": "text",
        "task_id": "task-1",
        "question": "Combien font 6 × 7 ?",
        "images": [],
        "reference_answer": "forty-two",
        "final_answer": "13",
        "termination": "answered",
        "steps": steps,
        "shareable": True,
        "who": steps[when].speaker,
        "when": when,
        "mode": "R.2",
        "provenance": provenance,
    }
    return Trace(**fields | changes)


def write(traces, format, to, framework=None, split="train"):
    pairs = ((split, each) for each in traces)
    return export(pairs, format, to, ExportContext(Taxonomy.load(), {"team": framework}))
