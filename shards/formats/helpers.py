"""What export formats share: their arguments, and writing images and JSON."""

import base64
import json
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.records import digest_bytes
from ...core.step import SpeakerPrompt, Step, ToolCall
from ...core.text import Json, clean, joined
from ...models import image_parts
from ...taxonomy.modes import Taxonomy
from ..dataset import Dataset
from ..schema import BadLabel, Origin, SeedRow, Trace

Traces = Iterable[tuple[str, Trace]]
"""Each with its split. They come one at a time, and can be gone through only once."""


class ExportContext(NamedTuple):
    """What a format may need to know beside the traces."""

    taxonomy: Taxonomy
    export_as: Mapping[str, str | None]
    """By system: the framework that it is written as in `whowhen-pro`."""
    dataset: Dataset | None = None
    """The run that the traces are from, if they are from one of ours."""
    natural: Container[str] = ()
    """The ids of the natural traces, for those that have no provenance to say so."""
    with_seeds: bool = False
    """For `sft`: passing runs are written too."""
    on_left_out: Callable[[Trace, str], None] | None = None
    """Set by `export`, which keeps the counts."""
    parts: Mapping[str, Dataset] = {}
    """In a merge, in the place of `dataset`: by trace id, the run of ours that it is from."""
    seeds: Callable[[], Iterable[tuple[str, SeedRow]]] | None = None
    """In a merge, in the place of each dataset's seeds/: the rows of them all, under their new ids."""
    merges_origins: bool = False
    """It is a merge with natural traces in it."""
    on_seed: Callable[[SeedRow], None] = lambda seed: None
    """For a writer to call with each passing run that it adds. Set by `export` too."""
    options: Mapping[str, Mapping[str, str]] = {}
    """By trace id: the choices of a Who&When Pro question, which a `Trace` has no place for."""
    version: str | None = None
    withheld: Container[str] = ()
    """The splits that are written with no label. Their traces all come with the same one, which means nothing."""

    def leave_out(self, trace: Trace, reason: str) -> None:
        """For a writer that was given a trace, and cannot write it. `reason` ends "Left out 3 trace(s), since ..."."""
        if self.on_left_out:
            self.on_left_out(trace, reason)

    @property
    def datasets(self) -> list[Dataset]:
        """Every run of ours that the traces are from."""
        return [self.dataset] if self.dataset else list(dict.fromkeys(self.parts.values()))

    def dataset_of(self, trace: Trace) -> Dataset | None:
        """The run whose store holds this trace's episodes, under `trace.id`. None if it is from no run of ours."""
        return self.parts.get(trace.id, self.dataset)

    def origin(self, trace: Trace) -> Origin:
        if trace.provenance:
            return trace.provenance.origin
        return "natural" if trace.id in self.natural else "injected"

    def listed_origin(self, trace: Trace, key: str = "origin") -> Json:
        """A row without it is injected. In a run with `natural` every row has it, so that they have the same keys."""
        is_mixed = self.dataset.manifest.recipe.get("natural") if self.dataset else self.merges_origins
        origin = self.origin(trace)
        return {key: origin} if is_mixed or origin == "natural" else {}


def with_options(trace: Trace, options: Mapping[str, str]) -> Trace:
    """With them under its question, unless that has each already, after its letter."""
    listed = (rf"(?<!\w){re.escape(letter)}\W+{re.escape(text.strip())}" for letter, text in options.items())
    if all(re.search(pattern, trace.question) for pattern in listed):
        return trace
    question = joined(trace.question, *(f"{letter}. {text}" for letter, text in options.items()))
    return trace.model_copy(update={"question": question})


def arguments_of(call: ToolCall) -> Json | None:
    """None where the model wrote anything but a JSON object."""
    try:
        value = json.loads(call.arguments)
        json.dumps(value, allow_nan=False)  # Python reads NaN, which other readers of the export refuse.
    except ValueError:
        return None
    return clean(value) if isinstance(value, dict) else None


def whole_number(label: Json, key: str) -> int:
    """A label's step, written as 3, "3" or a data frame's 3.0. `int` would also take 1.7 and true for step 1."""
    value = label[key]
    if not (found := re.fullmatch(r"([+-]?[0-9]{1,18})(?:\.0+)?", str(value).strip())):
        raise BadLabel("step", f"`{key}` is {json.dumps(value, default=str):.40}, which is not a whole number")
    return int(found[1])


def media_type(image: bytes) -> str:
    try:
        return image_parts.media_type(image)
    except ValueError:
        raise InputError("A trace holds an image that is not PNG, JPEG, GIF or WebP. Convert its images.") from None


def timed_images(step: Step) -> list[image_parts.Piece]:
    """Each after its time, if it is a frame of a video."""
    if not step.frame_times:
        return [*step.images]
    timed = zip(step.frame_times, step.images, strict=False)
    return [piece for time, image in timed for piece in (f"Frame at {time:g} s:", image)]


def times_of(step: Step) -> Json:
    return {"frame_times": step.frame_times} if step.frame_times else {}


def listed_prompts(trace: Trace, places: Sequence[int] = ()) -> Json:
    """The key `prompts`, if the trace has them. `places` are the format's own numbers for the steps."""
    if not trace.prompts:
        return {}
    numbers = places or range(len(trace.steps))
    return {"prompts": [each.model_dump() | {"from_step": numbers[each.from_step]} for each in trace.prompts]}


def read_prompts(holder: Json, steps: Sequence[Step]) -> list[SpeakerPrompt] | None:
    """What `listed_prompts` wrote. A format may rename speakers, so each takes the name that its step has."""
    prompts = [SpeakerPrompt(**each) for each in holder.get("prompts") or []]
    return [each.model_copy(update={"speaker": steps[each.from_step].speaker}) for each in prompts] or None


def encoded(image: bytes) -> str:
    return base64.b64encode(image).decode()


def file_name(image: bytes) -> str:
    """Named by its content, so that traces share the images of a common prefix."""
    return f"{digest_bytes(image)}.{media_type(image).removeprefix('image/')}"


def save(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def save_image(image: bytes, folder: Path) -> str:
    """Returns the image's path from `folder`."""
    path = f"images/{file_name(image)}"
    save(folder / path, image)
    return path


def save_json(path: Path, value: Json) -> None:
    save(path, json.dumps(value, indent=2).encode() + b"\n")


def append_line(path: Path, value: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(json.dumps(value, separators=(",", ":")).encode() + b"\n")


def read_image(folder: Path, name: str) -> bytes:
    # Links are followed, since the Hub's cache is made of them, so it is the path as written that must stay inside.
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError(f"the image {name!r} lies outside {folder}")
    if not (folder / name).is_file():
        raise ValueError(f"the image {folder / name} is missing")
    return (folder / name).read_bytes()
