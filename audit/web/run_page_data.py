"""A run as the pages are told of it."""

import json

from ...agents.gui.pointer import pointer_of
from ...agents.speaker_prompts import people_in
from ...core.step import Step
from ...core.text import Json, changes, joined
from ...models.image_parts import data_url
from ...shards.corpus import Corpus
from ...shards.schema import Run
from ..readable_json import readable


def run_on_page(trace: Run, coordinates: list[str]) -> Json:
    """Each field is named, so that one added to the schema stays unsent. Ids are left out: some hold the mode."""
    told = {"benchmark", "system", "question", "reference_answer", "final_answer", "termination", "prompts"}
    return trace.model_dump(include=told) | {
        "images": pictures(trace.images),
        "steps": [step_on_page(step, number) for number, step in zip(coordinates, trace.steps, strict=True)],
        "people": people_in(trace.steps, trace.prompts),
    }


def step_on_page(step: Step, number: str) -> Json:
    return step.model_dump(include={"speaker", "kind", "frame_times"}) | {
        "text": readable(step.text),
        "number": number,
        "tool_calls": [{"name": call.name, "arguments": readable(call.arguments)} for call in step.tool_calls],
        "observation": step.observation and readable(step.observation),
        "images": pictures(step.images),
        "pointer": pointer_on_page(step),
    }


def pointer_on_page(step: Step) -> Json | None:
    """It comes from the step alone, so it tells a blind reviewer nothing that the step does not."""
    found = pointer_of(step)
    return found and {"path": found.path, "ends": found.ends, "size": found.size, "label": found.in_words}


def step_changes(good: Step, bad: Step) -> list[tuple[bool, str, str]]:
    def written(step: Step) -> str:
        return joined(readable(step.text), *(f"→ {call.name}\n{readable(call.arguments)}" for call in step.tool_calls))

    return changes(written(good), written(bad))


def pictures(images: list[bytes]) -> list[str | None]:
    """Null for what is not PNG, JPEG, GIF or WebP: an SVG can hold a script."""

    def raster(image: bytes) -> str | None:
        try:
            return data_url(image)
        except ValueError:
            return None

    return [*map(raster, images)]


def logged_reason(corpus: Corpus, file: str) -> str | None:
    """Why a Who&When log's annotators blamed its step."""
    return json.loads((corpus.root / file).read_bytes()).get("mistake_reason") if corpus.kind == "whowhen" else None
