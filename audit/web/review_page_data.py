"""The two things that the review page is told of a trace: one before the pick, and one after it."""

from ...core.text import Json
from ...shards.corpus import Corpus, CorpusEntry
from ...shards.formats.whowhen_pro.frameworks import FRAMEWORKS
from ...taxonomy.modes import Taxonomy
from ..reviews.stored_reviews import PARTS, Label, Review
from .run_page_data import logged_reason, run_on_page, step_changes, step_on_page


def listed_modes(taxonomy: Taxonomy) -> list[Json]:
    return [mode.model_dump(include={"code", "name", "definition", "difference"}) for mode in taxonomy.modes]


def blind(entry: CorpusEntry) -> Json:
    return run_on_page(entry.trace, entry.coordinates) | {"has_mode": bool(entry.trace.mode), "options": entry.options}


def reveal(corpus: Corpus, entry: CorpusEntry, verdict: Review) -> Json:
    """The private text is never sent: the next trace, which is read blind, may be of the same task."""
    trace, made = entry.trace, entry.trace.provenance
    return verdict.model_dump() | {
        "agrees": {part: verdict.agrees(part) for part in PARTS},
        "evidence": made and made.model_dump(exclude={"original", "private"}),
        "changes": made and step_changes(made.original, trace.steps[trace.when]),
        "original": made and step_on_page(made.original, entry.coordinates[trace.when]),
        "reason": logged_reason(corpus, entry.place.file),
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
