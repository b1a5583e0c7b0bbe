"""One reviewer's pass through a sample: a blind pick, then the reveal, then a rating."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ...agents.speaker_prompts import people_in
from ...core.errors import InputError
from ...core.records import Record, digest
from ...core.store import DamagedFile, Store
from ...core.text import Json
from ...shards.corpus import Corpus, CorpusEntry
from ..reviews.sample import SampledTrace, draw, labels_now
from ..reviews.stored_reviews import REVIEWS, Label, Review, ReviewRating
from .review_changes import ChangeContext, ChangeGuard, ReviewRefusal
from .review_page_data import alternates, blind, listed_modes, reveal


class Pick(Record):
    """A reviewer's blind answer. It names no speaker, since the step gives that."""

    when: int
    mode: str | None = None


class ReviewSession:
    """Gives one reviewer their sample of traces, and stores what they say."""

    def __init__(self, corpus: Corpus, notes: Path, reviewer: str, size: int) -> None:
        self.corpus, self.reviewer = corpus, reviewer
        self._modes = corpus.taxonomy.modes
        self.folder = reviewers_folder(notes, REVIEWS, reviewer)
        self.id = review_id(corpus, self.folder)
        self._store = Store(notes / REVIEWS)
        self._lock, self._guard = FileLock(self.folder / ".lock"), ChangeGuard()
        self._faulty = set[str]()
        # By key and not by number, so that a page left open over a restart cannot write to another trace.
        self.sampled = {self._key(each): each for each in draw(corpus, size, self._reviewed)}

    def overview(self) -> Json:
        """A stage is `new`, `picked`, `done` or, for a row that could not be opened, `faulty`."""
        stored = {key: verdict for key in self.sampled if (verdict := self._stored(key))}
        labels = labels_now(self.corpus, [self.sampled[key] for key in stored])
        stages = {
            key: _stage(verdict) for key, verdict in stored.items() if verdict.label == labels.get(verdict.trace_id)
        } | dict.fromkeys(self._faulty, "faulty")
        return {
            "id": self.id,
            "dataset": self.corpus.root.resolve().name,
            "reviewer": self.reviewer,
            "modes": listed_modes(self.corpus.taxonomy),
            "traces": [{"key": key, "stage": stages.get(key, "new")} for key in self.sampled],
        }

    def open(self, key: str) -> Json:
        entry = self._read(key)
        return {"trace": blind(entry)} | self._after(entry, self._verdict(key, entry))

    def pick(self, key: str, pick: Pick) -> Json:
        """The first pick stands. A later one, as from a second tab, only gets its reveal."""
        entry = self._read(key)
        trace = entry.trace
        if not 0 <= pick.when < len(trace.steps):
            raise InputError("Pick one of the trace's steps.")
        if pick.mode not in ([mode.code for mode in self._modes] if trace.mode else [None]):
            raise InputError("Pick one of the modes." if trace.mode else "This trace has no mode. Pick a step only.")
        people = people_in(trace.steps, trace.prompts)
        with self._lock:
            if not (verdict := self._verdict(key, entry)):
                verdict = Review(
                    reviewer=self.reviewer,
                    trace_id=trace.id,
                    pick=Label(who=trace.steps[pick.when].speaker, when=pick.when, mode=pick.mode),
                    label=Label.label_of(trace),
                    alternates=alternates(self.corpus, entry),
                    one_speaker=len({step.speaker for step in trace.steps}.difference(people)) == 1,
                )
                self._store.put(self.reviewer, key, verdict)
        return self._after(entry, verdict)

    def rate(self, key: str, rating: ReviewRating, context: ChangeContext | None = None) -> Json:
        entry = self._read(key)
        with self._lock:
            verdict = self._verdict(key, entry)
            if context and context.label != Label.label_of(entry.trace):
                message = "Its label has changed since you saw it, so it is asked again."
                raise ReviewRefusal(message, 409, stage=_stage(verdict), lapsed=True)
            if not verdict:
                raise InputError("Save a pick before rating the trace.")
            self._guard.admit(key, context, verdict.rating.model_dump(), rating.model_dump())
            self._store.put(self.reviewer, key, verdict := verdict.model_copy(update={"rating": rating}))
        return {"stage": _stage(verdict)}

    def _after(self, entry: CorpusEntry, verdict: Review | None) -> Json:
        return {"stage": _stage(verdict), "reveal": verdict and reveal(self.corpus, entry, verdict)}

    def _key(self, sampled: SampledTrace) -> str:
        return digest(self.reviewer, ascii(sampled.id))

    def _reviewed(self, sampled: SampledTrace) -> bool:
        return self._stored(self._key(sampled)) is not None

    def _stored(self, key: str) -> Review | None:
        """One that is damaged, spare and all, is asked again."""
        with suppress(DamagedFile):
            return self._store.get(self.reviewer, key, Review)
        return None

    def _verdict(self, key: str, entry: CorpusEntry) -> Review | None:
        """A trace that has been labelled anew is asked again."""
        return verdict if (verdict := self._stored(key)) and verdict.concerns(entry.trace) else None

    def _read(self, key: str) -> CorpusEntry:
        place = self.sampled[key].place
        with suppress(InputError, OSError):  # The message may quote the label.
            if (entry := self.corpus.entry(place)).trace.id == self.sampled[key].id:
                self._faulty.discard(key)
                return entry
        self._faulty.add(key)
        raise ReviewRefusal(
            f"This row of {place.file} is faulty, or has changed since the review began. `warmstart audit` names "
            "faulty rows. If the dataset was written anew, start the review again.",
            400,
            stage="faulty",
        )


def review_id(corpus: Corpus, folder: Path) -> str:
    """The same whenever one reviewer's verdicts on one DATA go to one folder."""
    return digest(ascii(corpus.path.resolve().parts), ascii(folder.resolve().parts))


def reviewers_folder(notes: Path, kind: str, reviewer: str) -> Path:
    """It is made and tried now, so that nobody finds out only after reading a trace that nothing can be saved."""
    if not re.fullmatch(r"\w[\w .@-]{0,59}", reviewer):
        raise InputError(
            f"--reviewer {reviewer!r} cannot name a folder. Use up to 60 letters, digits, spaces and . @ _ -, "
            "starting with a letter or digit."
        )
    folder = notes / kind / reviewer
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot save verdicts in {notes} ({error.strerror}). Name a folder with --out.") from None
    return folder


def _stage(verdict: Review | None) -> str:
    if not verdict:
        return "new"
    return "done" if verdict.rating.plausibility and verdict.rating.fair is not None else "picked"
