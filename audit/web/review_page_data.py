"""The two things that the review page is told of a trace: one before the pick, and one after it."""

import json
from pathlib import Path

from ...agents.speaker_prompts import people_in
from ...agents.step_text import REPLY, step_text
from ...core.text import Json, changes
from ...models.image_parts import data_url
from ...shards.corpus import Corpus, CorpusEntry
from ...shards.formats.whowhen_pro.frameworks import FRAMEWORKS
from ...shards.schema import Run
from ...taxonomy.modes import Taxonomy
from ..reviews.stored_reviews import PARTS, Label, Review


def listed_modes(taxonomy: Taxonomy) -> list[Json]:
    return [mode.model_dump(include={"code", "name", "definition", "difference"}) for mode in taxonomy.modes]


def blind(entry: CorpusEntry) -> Json:
    return run_on_page(entry.trace, entry.coordinates) | {"has_mode": bool(entry.trace.mode)}


def run_on_page(trace: Run, coordinates: list[str]) -> Json:
    """Each field is named, so that one added to the schema stays unsent. Ids are left out: some hold the mode."""
    told = {"benchmark", "system", "question", "reference_answer", "final_answer", "termination", "prompts"}
    steps = [
        step.model_dump(include={"speaker", "kind", "text", "tool_calls", "observation", "frame_times"})
        | {"number": number, "images": _pictures(step.images)}
        for number, step in zip(coordinates, trace.steps, strict=True)
    ]
    return trace.model_dump(include=told) | {
        "images": _pictures(trace.images),
        "steps": steps,
        "people": people_in(trace.steps, trace.prompts),
    }


def reveal(corpus: Corpus, entry: CorpusEntry, verdict: Review) -> Json:
    """The private text is never sent: the next trace, which is read blind, may be of the same task."""
    trace, made = entry.trace, entry.trace.provenance
    return verdict.model_dump() | {
        "agrees": {part: verdict.agrees(part) for part in PARTS},
        "evidence": made and made.model_dump(exclude={"original", "private"}),
        "changes": made and changes(step_text(made.original, REPLY), step_text(trace.steps[trace.when], REPLY)),
        "original": made
        and made.original.model_dump(include={"observation", "frame_times"})
        | {"images": _pictures(made.original.images)},
        "reason": _logged_reason(corpus.root / entry.place.file) if corpus.kind == "whowhen" else None,
    }


def alternates(corpus: Corpus, entry: CorpusEntry) -> list[Label]:
    """The other answers that the format's own scorer takes as right."""
    by_round = corpus.kind == "whowhen-pro" and FRAMEWORKS[entry.framework].by_round
    numbers = [number.partition(".")[0] if by_round else number for number in entry.coordinates]
    speakers = {step.speaker.lower(): step.speaker for step in entry.trace.steps}
    listed = [each for each in entry.truth.get("accepted_predictions") or [] if isinstance(each, dict)]
    names = [entry.truth.get("agent"), *(entry.truth.get("agents") or []), *(each.get("agent_name") for each in listed)]
    coordinates = [entry.coordinates[entry.trace.when], *(str(each.get("step_coord")) for each in listed)]
    accepted = {each.partition(".")[0] if by_round else each for each in coordinates}
    found = {
        "who": {speakers.get(str(name).strip().lower()) for name in names},
        "when": {index for index, number in enumerate(numbers) if number in accepted},
        "mode": {str(each["mode"]).strip().upper() for each in listed if each.get("mode")},
    }
    return [
        Label.model_validate(dict.fromkeys(PARTS) | {part: value})
        for part, values in found.items()
        for value in sorted(values - {None, getattr(entry.trace, part)})
    ]


def _pictures(images: list[bytes]) -> list[str | None]:
    """Null for what is not PNG, JPEG, GIF or WebP: an SVG can hold a script."""

    def raster(image: bytes) -> str | None:
        try:
            return data_url(image)
        except ValueError:
            return None

    return [*map(raster, images)]


def _logged_reason(path: Path) -> str | None:
    return json.loads(path.read_bytes()).get("mistake_reason")
