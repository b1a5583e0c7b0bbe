"""Writing and reading a Who&When Pro release, which the official harness scores judges on."""

import base64
import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ....core.errors import InputError, unknown
from ....core.records import Record, digest
from ....core.text import Json, clean
from ...schema import Trace
from ..helpers import ExportContext, Traces, append_line, listed_prompts, read_image, read_prompts, save
from .frameworks import DEFAULT, FRAMEWORKS, SPLIT_FILES, Framework, find_framework, split_files
from .read_trajectory import displayed_steps, labelled_step
from .write_trajectory import DoesNotFit, Trajectory, inline, lay_out

NEEDS_MODE = True


class FrameworkFallback(Record):
    """Traces that did not fit the framework that was asked for, and were written as the default one."""

    system: str
    framework: str
    reason: str
    count: int

    def __str__(self) -> str:
        return (
            f"{self.count} of {self.system}'s traces were written as {DEFAULT.name}, "
            f"since they do not fit {self.framework}: {self.reason}."
        )


def write(traces: Traces, to: Path, context: ExportContext) -> list[FrameworkFallback]:
    """A system that `export_as` omits keeps its name if that is a framework's, as in a release that was read in."""
    # In a merge, two runs may each have a system of one name.
    asked = {run: run.manifest.export_as for run in context.datasets} | {context.dataset: context.export_as}
    chosen = {run: FRAMEWORKS | {s: _framework_for(s, name) for s, name in own.items()} for run, own in asked.items()}
    modes = {mode.code: {"name": mode.name, "description": mode.definition} for mode in context.taxonomy.modes}
    save(to / "taxonomy.yaml", yaml.safe_dump(modes, sort_keys=False).encode())
    misfits: Counter[tuple[str, str, str]] = Counter()
    for split, trace in traces:
        framework = chosen[context.dataset_of(trace)].get(trace.system, DEFAULT)
        try:
            trajectory = _checked(trace, framework)
        except DoesNotFit as misfit:
            misfits[trace.system, framework.name, str(misfit)] += 1
            framework, trajectory = DEFAULT, _as_default(trace)
        for path, frame in trajectory.frames.items():
            save(to / "video_assets" / framework.name / path, frame)
        row = _row(split, trace, framework, trajectory, context)
        append_line(to / "data" / f"{_split_file(trace)}.jsonl", row)
    return [
        FrameworkFallback(system=system, framework=name, reason=reason, count=count)
        for (system, name, reason), count in misfits.items()
    ]


def _framework_for(system: str, name: str | None) -> Framework:
    try:
        return DEFAULT if name is None else find_framework(name)
    except ValueError as error:
        raise InputError(f"`export_as` of the system {system}: {error}") from None


def _checked(trace: Trace, framework: Framework) -> Trajectory:
    """The harness checks no label, so each is followed back through the entries to its step."""
    trajectory = lay_out(trace, framework)
    steps = displayed_steps(framework, trajectory.entries, lambda _: [])
    if len(steps) != len(trace.steps) or labelled_step(framework, trajectory.labels[trace.when], steps) != trace.when:
        raise DoesNotFit("the label would not land on its step")
    return trajectory


def _as_default(trace: Trace) -> Trajectory:
    try:
        return _checked(trace, DEFAULT)
    except DoesNotFit as misfit:
        raise InputError(f"Trace {trace.id} fits no framework: {misfit}. Change {trace.system}'s speakers.") from None


def _split_file(trace: Trace) -> str:
    name = "image_gui" if trace.modality == "gui" else trace.modality
    if name not in SPLIT_FILES:
        raise InputError(f"Trace {trace.id}: {unknown('modality', name, SPLIT_FILES)}")
    return name


def _row(split: str, trace: Trace, framework: Framework, trajectory: Trajectory, context: ExportContext) -> Json:
    options = {"options": dict(own)} if (own := context.options.get(trace.id)) else {}
    images = {"images": inline(trace.images)} if trace.images else {}
    extras = trace.model_dump(include={"system", "task_id", "final_answer", "termination", "shareable"})
    columns = {
        "task": {"query": trace.question, "answer": trace.reference_answer, **options, **images},
        "trajectory": trajectory.entries,
        # The harness copies this into its results, so that `leaderboard` can score their origins apart too.
        "ground_truth": {**trajectory.labels[trace.when], "mode": trace.mode, **context.listed_origin(trace)},
        "extras": {"split": split, **extras, **listed_prompts(trace)},
    }
    as_text = {key: json.dumps(value, ensure_ascii=False, separators=(",", ":")) for key, value in columns.items()}
    return {"id": trace.id, "framework": framework.name, "benchmark": trace.benchmark, **as_text}


def read_release(root: Path, on_bad_row: Callable[[InputError], None] | None = None) -> Iterator[Trace]:
    """Stream a release's traces. A row that cannot be read raises, or else is given to `on_bad_row` and skipped."""
    if not (paths := split_files(root)):
        raise InputError(f"{root} is not a Who&When Pro release. Name the folder that holds, say, data/text.jsonl.")
    for path in paths:
        with path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                if not line.strip():
                    continue
                try:
                    row = json.loads(line)
                    trace = read_row(row, path.stem, root / "video_assets" / find_framework(row["framework"]).name)
                except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as cause:
                    fault = f"it lacks {cause}" if isinstance(cause, KeyError) else str(cause).rstrip(".")
                    error = InputError(f"{path}, line {number}: cannot read this row: {fault}. Mend or remove it.")
                    if on_bad_row is None:
                        raise error from None
                    on_bad_row(error)
                else:
                    yield trace


def read_row(row: Json, modality: str, assets: Path) -> Trace:
    return read_release_row(row, modality, assets).trace


class ReleaseRow(NamedTuple):
    """A trace, with its steps' numbers and its label as the release writes them."""

    trace: Trace
    coordinates: list[str]
    truth: Json
    split: str | None


def read_release_row(row: Json, modality: str, assets: Path) -> ReleaseRow:
    """One row, with its columns as JSON text or decoded. An image or frame that is a `path` lies under `assets`."""
    framework = find_framework(row["framework"])
    task, truth, extras = (_decoded(row.get(key)) or {} for key in ("task", "ground_truth", "extras"))
    entries = _decoded(row.get("trajectory")) or []
    extras = row | extras
    images = partial(_images, assets)
    steps = displayed_steps(framework, entries, images)
    when = labelled_step(framework, truth, steps)
    closing = next((entry.get("content") for entry in entries if entry.get("kind") == "final_answer"), None)
    trace = Trace(
        id=row["id"],
        benchmark=row["benchmark"],
        system=extras.get("system") or framework.name,
        modality="gui" if modality == "image_gui" else modality,
        # The release names no task, and one question may come with different images.
        task_id=_text(extras.get("task_id")) or digest(row["benchmark"], task["query"], task.get("images")),
        question=task["query"],
        images=images(task.get("images")),
        reference_answer=_text(task.get("answer")),
        final_answer=_text(extras.get("final_answer", closing)),
        termination=_text(extras.get("termination")) or "unknown",
        prompts=read_prompts(extras, [shown.step for shown in steps]),
        steps=[shown.step for shown in steps],
        shareable=extras.get("shareable", True),
        who=steps[when].step.speaker,
        when=when,
        mode=truth["mode"],
        provenance=None,
    )
    return ReleaseRow(trace, [shown.coordinate for shown in steps], truth, _text(extras.get("split")))


def _decoded(column: Any) -> Any:
    return clean(json.loads(column) if isinstance(column, str) and column else column)


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _images(assets: Path, listed: list[Json] | None) -> list[bytes]:
    return [
        base64.b64decode(image["data"]) if image.get("data") else read_image(assets, image["path"])
        for image in listed or []
        if image.get("data") or image.get("path")
    ]
