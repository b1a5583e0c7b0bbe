"""One reviewer's pass through logs that have no label: did the run fail and, if so, at which step and in which mode."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from filelock import FileLock
from pydantic import Field

from ...agents.speaker_prompts import people_in
from ...core.errors import InputError
from ...core.records import Record, digest
from ...core.store import DamagedFile, Store
from ...core.text import Json
from ...shards.corpus import Corpus, RowLocation
from ...shards.formats.logs.graded_run import GradedRun
from ...shards.formats.logs.log_files import READ_ERRORS
from ...shards.formats.logs.run_labels import LABELS, RunLabel, step_key
from ...shards.schema import Run
from ..reviews.sample import SampledTrace, spread
from .review_changes import ChangeContext, ChangeGuard, ReviewRefusal
from .review_page_data import listed_modes
from .review_session import ReviewSession, review_id, reviewers_folder
from .run_page_data import run_on_page


class Finding(Record):
    """What the page sends. It names no speaker, since the step gives that."""

    finding: Literal["error", "no_step", "passed"]
    when: int | None = None
    mode: str | None = None
    note: Annotated[str, Field(max_length=2000)] = ""


class LabellingSession:
    """Gives one reviewer the runs that failed, then those whose verdict is unknown. It shows no one else's labels."""

    def __init__(self, corpus: Corpus, notes: Path, reviewer: str, size: int) -> None:
        self.corpus, self.reviewer, self.folder = corpus, reviewer, notes / LABELS / reviewer
        self.id = review_id(corpus, self.folder)
        self._store, self._guard = Store(notes / LABELS), ChangeGuard()
        self._faulty = set[str]()
        self.counts = Counter[str]()
        """Of all the runs: `failed`, `unknown`, `passed`, `labelled` already, and `empty` of messages."""
        waiting: dict[str, list[SampledTrace]] = {"failed": [], "unknown": []}
        for found in corpus.runs(corpus.pass_over, reviewed=False):
            group, run = "labelled" if found.trace else found.verdict if found.has_content else "empty", found.run
            self.counts[group] += 1
            if group in waiting:
                waiting[group].append(SampledTrace.of(run, RowLocation(found.file, found.at)))
        failed = spread(waiting["failed"], size, self._reviewed)
        drawn = [*failed, *spread(waiting["unknown"], size - len(failed), self._reviewed)]
        self.sampled = {self._key(each): each for each in drawn}

    def overview(self) -> Json:
        # File by file, since a log is read whole.
        stages = {key: self._stage(key) for key in sorted(self.sampled, key=lambda key: self.sampled[key].place)}
        return {
            "id": self.id,
            "dataset": self.corpus.path.resolve().name,
            "reviewer": self.reviewer,
            "labelling": True,
            "modes": listed_modes(self.corpus.taxonomy),
            "traces": [{"key": key, "stage": stages[key]} for key in self.sampled],
        }

    def open(self, key: str) -> Json:
        found = self._read(key)
        saved = self._saved(key, found.run)
        shown = run_on_page(found.run, [*map(str, range(len(found.run.steps)))])
        return {
            "trace": shown | {"has_mode": True, "verdict": found.verdict, "reason": found.reason, "file": found.file},
            "stage": "done" if saved else "new",
            "reveal": None,
            "saved": saved,
        }

    def label(self, key: str, said: Finding, context: ChangeContext | None = None) -> Json:
        """Nothing is revealed, so a reviewer may change their mind."""
        run, blamed = self._read(key).run, {}
        if said.finding == "error":
            if said.when is None or not 0 <= said.when < len(run.steps):
                raise InputError("Pick one of the run's steps.")
            step = run.steps[said.when]
            if step.speaker in people_in(run.steps, run.prompts):
                raise InputError("That step is not the agent's. If it is to blame, save the run as having no one step.")
            if said.mode not in [mode.code for mode in self.corpus.taxonomy.modes]:
                raise InputError("Pick one of the modes.")
            blamed = {"who": step.speaker, "when": said.when, "mode": said.mode, "step_key": step_key(step)}
        label = RunLabel(reviewer=self.reviewer, run_id=run.id, finding=said.finding, note=said.note, **blamed)
        with FileLock(self.folder / ".lock"):
            self._guard.admit(key, context, self._saved(key, run), _finding(label))
            self._store.put(self.reviewer, key, label)
        return {"stage": "done"}

    def _key(self, sampled: SampledTrace) -> str:
        return digest(self.reviewer, sampled.id)

    def _reviewed(self, sampled: SampledTrace) -> bool:
        return self._stored(self._key(sampled)) is not None

    def _stage(self, key: str) -> str:
        with suppress(ReviewRefusal):
            if self._stored(key) and self._saved(key, self._read(key).run):
                return "done"
        return "faulty" if key in self._faulty else "new"

    def _stored(self, key: str) -> RunLabel | None:
        """One that is damaged, spare and all, is asked again."""
        with suppress(DamagedFile):
            return self._store.get(self.reviewer, key, RunLabel)
        return None

    def _saved(self, key: str, run: Run) -> Json | None:
        """A run whose blamed step has changed is asked again."""
        return _finding(label) if (label := self._stored(key)) and label.fits(run) else None

    def _read(self, key: str) -> GradedRun:
        logs, sampled = self.corpus.logs, self.sampled[key]
        with suppress(*READ_ERRORS, OSError):
            if logs and (found := logs.run(*sampled.place, reviewed=False)).run.id == sampled.id:
                self._faulty.discard(key)
                return found
        self._faulty.add(key)
        message = f"{sampled.place.file} has changed since the review began. Start the review again to read it anew."
        raise ReviewRefusal(message, 400, stage="faulty")


def _finding(label: RunLabel) -> Json:
    return label.model_dump(include=set(Finding.model_fields))


def session_for(corpus: Corpus, notes: Path, reviewer: str, size: int) -> ReviewSession | LabellingSession:
    """Logs that wait for a label are labelled. Whatever came with its labels is reviewed blind."""
    if not corpus.logs:
        return ReviewSession(corpus, notes, reviewer, size)
    session = LabellingSession(corpus, notes, reviewer, size)
    if session.sampled:
        reviewers_folder(notes, LABELS, reviewer)
        return session
    if session.counts["labelled"]:
        return ReviewSession(corpus, notes, reviewer, size)
    raise InputError(
        f"{corpus.path} holds no run to label: {session.counts['passed']} passed, and {session.counts['empty']} were "
        "recorded without their messages. Name logs that hold failures, with their content."
    )
