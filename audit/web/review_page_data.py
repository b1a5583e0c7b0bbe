"""The two things that the review page is told of a trace: one before the pick, and one after it."""

from ...core.text import Json
from ...shards.corpus import Corpus, CorpusEntry
from ...taxonomy.modes import Taxonomy
from ..reviews.stored_reviews import PARTS, Label, Review
from ..scoring.accepted_answers import AcceptedAnswers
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
    accepted = AcceptedAnswers.of(entry, corpus.kind)
    found = {
        "who": {step.speaker for step in entry.trace.steps if accepted.has_agent(step.speaker)},
        "when": {index for index, number in enumerate(entry.coordinates) if accepted.has_step(number)},
        "mode": set(accepted.modes),
    }
    return [
        Label.model_validate(dict.fromkeys(PARTS) | {part: value})
        for part, values in found.items()
        for value in sorted(values - {getattr(entry.trace, part)})
    ]
