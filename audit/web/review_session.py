"""One reviewer's pass through a sample: a blind pick, then the reveal, then a rating."""

import re
import tempfile
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from ...agents.speaker_prompts import people_in
from ...core.errors import InputError
from ...core.records import Record, digest
from ...core.store import Store
from ...core.text import Json
from ...shards.corpus import Corpus, CorpusEntry
from ..reviews.sample import draw
from ..reviews.stored_reviews import REVIEWS, Label, Review, ReviewRating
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
        # By key and not by number, so that a page left open over a restart cannot write to another trace.
        self.sampled = {digest(reviewer, ascii(each.id)): each for each in draw(corpus, size)}
        self.folder = reviewers_folder(notes, REVIEWS, reviewer)
        self._store = Store(notes / REVIEWS)
        self._lock = FileLock(self.folder / ".lock")
        self._entry = lru_cache(2)(self._read)

    def overview(self) -> Json:
        return {
            "dataset": self.corpus.root.resolve().name,
            "reviewer": self.reviewer,
            "modes": listed_modes(self.corpus.taxonomy),
            "traces": [{"key": key, "stage": _stage(self._stored(key))} for key in self.sampled],
        }

    def open(self, key: str) -> Json:
        return {"trace": blind(self._entry(key))} | self._after(key, self._verdict(key))

    def pick(self, key: str, pick: Pick) -> Json:
        """The first pick stands. A later one, as from a second tab, only gets its reveal."""
        entry = self._entry(key)
        trace = entry.trace
        if not 0 <= pick.when < len(trace.steps):
            raise InputError("Pick one of the trace's steps.")
        if pick.mode not in ([mode.code for mode in self._modes] if trace.mode else [None]):
            raise InputError("Pick one of the modes." if trace.mode else "This trace has no mode. Pick a step only.")
        people = people_in(trace.steps, trace.prompts)
        with self._lock:
            if not (verdict := self._verdict(key)):
                verdict = Review(
                    reviewer=self.reviewer,
                    trace_id=trace.id,
                    pick=Label(who=trace.steps[pick.when].speaker, when=pick.when, mode=pick.mode),
                    label=Label.label_of(trace),
                    alternates=alternates(self.corpus, entry),
                    one_speaker=len({step.speaker for step in trace.steps}.difference(people)) == 1,
                )
                self._store.put(self.reviewer, key, verdict)
        return self._after(key, verdict)

    def rate(self, key: str, rating: ReviewRating) -> Json:
        with self._lock:
            if not (verdict := self._verdict(key)):
                raise InputError("Save a pick before rating the trace.")
            self._store.put(self.reviewer, key, verdict := verdict.model_copy(update={"rating": rating}))
        return {"stage": _stage(verdict)}

    def _after(self, key: str, verdict: Review | None) -> Json:
        return {"stage": _stage(verdict), "reveal": verdict and reveal(self.corpus, self._entry(key), verdict)}

    def _stored(self, key: str) -> Review | None:
        return self._store.get(self.reviewer, key, Review)

    def _verdict(self, key: str) -> Review | None:
        """A trace that has been labelled anew is asked again."""
        return verdict if (verdict := self._stored(key)) and verdict.concerns(self._entry(key).trace) else None

    def _read(self, key: str) -> CorpusEntry:
        place = self.sampled[key].place
        try:
            if (entry := self.corpus.entry(place)).trace.id == self.sampled[key].id:
                return entry
        except InputError:
            pass  # Its message may quote the label.
        raise InputError(
            f"This row of {place.file} is faulty, or has changed since the review began. "
            "`warmstart audit` names faulty rows. Go on to the next trace."
        )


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
