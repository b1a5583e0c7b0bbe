"""Whether each row is what it claims to be: a failure, labelled on one of its own steps, that appears once."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ...agents.step_text import TAGGED, step_text
from ...core.records import Record, digest_bytes
from ...seeds.graders.comparing.values import same_value
from ...seeds.graders.comparing.words import boxed, readable, stated
from ...seeds.graders.verdict import PASS, Undecided
from ...shards.corpus import BadRow, Corpus, CorpusEntry, RowLocation
from ...shards.schema import Provenance, Trace

CHECKS = {
    "readable": ("Rows can be read", "there are no rows"),
    "label_in_range": ("Labels name a step", "no row could be read"),
    "who_is_speaker": ("The blamed agent is that step's speaker", "no label names a step"),
    "mode_known": ("Modes are in the taxonomy", "the labels have no mode"),
    "unique": ("No duplicates", "no row could be read"),
    "tasks_apart": ("No task in two splits", "there are not two splits"),
    "prefixes_apart": ("No prefix in two splits", "there are not two splits"),
    "answer_wrong": ("Failures have a wrong answer", "no row has both a final answer and a reference"),
    "evidence": ("Evidence supports the label", "the format records no evidence"),
}
"""What each check holds to, and why it may have had nothing to look at."""

_LEFT_OUT = {
    "mode_known": "they have no mode",
    "tasks_apart": "they are in no split",
    "prefixes_apart": "they are in no split",
    "answer_wrong": "they lack a final answer or a reference",
    "evidence": "they record no evidence",
}
"""Why a check may have looked at only some of the rows."""

_ROW_CHECKS = {"row": "readable", "step": "label_in_range", "speaker": "who_is_speaker"}
"""In the order in which a row meets them."""


class Flag(Record):
    """A reason to leave a row out."""

    id: str
    check: str
    reason: str
    place: RowLocation


class CheckCount(Record):
    """How many rows one integrity check looked at, and how many failed it."""

    checked: int
    failed: int
    not_checkable: str | None
    """Why no row could be checked."""
    unchecked: int
    """The readable rows that it could not judge. They have not passed."""
    why_unchecked: str | None

    def __str__(self) -> str:
        if self.not_checkable:
            return f"not checkable: {self.not_checkable}"
        rest = f"; {self.unchecked:,} more not checked: {self.why_unchecked}" if self.unchecked else ""
        return f"{self.checked - self.failed:,} of {self.checked:,}{rest}"


class IntegrityChecker:
    """Looks at rows as they stream past, and keeps only their hashes."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.evidence: Counter[str] = Counter()
        """How many labels have each kind of support."""
        self._lacks: Counter[str] = Counter()
        self._rows = 0
        self._codes = {mode.code for mode in corpus.taxonomy.modes}
        self._checked: Counter[str] = Counter()
        self._flags: list[Flag] = []
        self._ids: set[str] = set()
        self._contents: dict[str, str] = {}
        self._splits: set[str] = set()
        self._sharing: defaultdict[tuple[str, str], list[tuple[str, RowLocation, str]]] = defaultdict(list)

    def entries(self) -> Iterator[CorpusEntry]:
        for entry in self.corpus.entries(self._bad_row):
            self._rows += 1
            for check, fault in self._faults(entry):
                self._checked[check] += 1
                if fault:
                    self._flags.append(Flag(id=entry.trace.id, check=check, reason=fault, place=entry.place))
            yield entry

    def flags(self) -> list[Flag]:
        """Once `entries` has ended. What several splits share stays in the one that has most of it."""
        crossing = {}
        for (check, _), rows in self._sharing.items():
            home = Counter(split for split, _, _ in rows).most_common(1)[0][0]
            what = "task" if check == "tasks_apart" else "first step"
            for split, place, name in rows:
                if split != home:
                    reason = f"it is in {split}, and its {what} is also in {home}"
                    crossing[check, place] = Flag(id=name, check=check, reason=reason, place=place)
        return [*self._flags, *crossing.values()]

    def checks(self) -> dict[str, CheckCount]:
        failed, found = Counter(flag.check for flag in self.flags()), {}
        for name, (_, why_not) in CHECKS.items():
            checked = 0 if name.endswith("_apart") and len(self._splits) < 2 else self._checked[name]
            unchecked, why = max(self._rows - checked, 0), _LEFT_OUT.get(name)
            if name == "evidence" and self._lacks:
                why = why_not = ", and ".join(f"{lack} {count:,} trace(s)" for lack, count in self._lacks.most_common())
            found[name] = CheckCount(
                checked=checked,
                failed=failed[name],
                not_checkable=None if checked else why_not,
                unchecked=unchecked,
                why_unchecked=(why if checked else why_not) if unchecked else None,
            )
        return found

    def _bad_row(self, row: BadRow) -> None:
        self._checked.update([*_ROW_CHECKS.values()][: [*_ROW_CHECKS].index(row.about) + 1])
        unit = {"warmstart": "row", "whowhen-pro": "byte"}.get(self.corpus.kind)
        where = f"{row.place.file}, {unit} {row.place.at}" if unit else row.place.file
        self._flags.append(Flag(id=row.id or where, check=_ROW_CHECKS[row.about], reason=row.fault, place=row.place))

    def _faults(self, entry: CorpusEntry) -> Iterator[tuple[str, str | None]]:
        """Each check that applies to the row, with what it found wrong."""
        trace = entry.trace
        yield from (("readable", None), ("label_in_range", None))
        # The other formats' readers refuse such a row. That of the logs takes the step's speaker instead.
        named = str(entry.truth["agent"]) if self.corpus.kind == "whowhen" else trace.who
        other = named.strip().casefold() != trace.who.casefold()
        yield "who_is_speaker", f"it blames {named}, and step {trace.when} is by {trace.who}" if other else None
        # A natural failure has a mode only if someone named one, and the original Who&When has no modes.
        if trace.mode or (entry.injected and self.corpus.kind != "whowhen"):
            yield "mode_known", None if trace.mode in self._codes else f"the taxonomy has no mode {trace.mode!r}"
        asked = _hash(trace.question, trace.images)
        steps = [_hash(f"{step.speaker}\n{step_text(step, TAGGED)}", step.images) for step in trace.steps]
        yield "unique", self._repeats(trace, _hash(asked + "".join(steps), []))
        if entry.split:
            self._splits.add(entry.split)
            self._checked.update(["tasks_apart", "prefixes_apart"])
            keys = [("tasks_apart", f"{trace.benchmark}/{trace.task_id}")]
            # With a video or a screen, the question is not the whole task.
            keys += [("tasks_apart", asked)] if trace.modality in ("text", "image") else []
            keys += [("prefixes_apart", asked + steps[0])] if trace.when else []
            for key in keys:
                self._sharing[key].append((entry.split, entry.place, trace.id))
        if trace.final_answer and trace.reference_answer:
            right = is_right(trace.final_answer, trace.reference_answer)
            said = f"its answer {trace.final_answer!r:.80} is the reference, {trace.reference_answer!r:.80}"
            yield "answer_wrong", said if right else None
        if trace.provenance:
            self.evidence.update(_support(trace.provenance))
            # That nothing speaks against a label is no support, where nothing was tried.
            if (fault := _against(trace.provenance)) or not (lacks := _lacking(trace.provenance)):
                yield "evidence", fault
            else:
                self._lacks.update(lacks)

    def _repeats(self, trace: Trace, content: str) -> str | None:
        same_id, first = trace.id in self._ids, self._contents.get(content)
        self._ids.add(trace.id)
        self._contents.setdefault(content, trace.id)
        return "an earlier row has its id" if same_id else None if first is None else f"it repeats {first}"


def is_right(answer: str, reference: str) -> bool:
    """By value, and only beyond doubt. The dataset's own grader is code, so it is never run."""
    try:
        said = readable(stated(answer))
        if re.fullmatch("[A-Z]", reference) and re.fullmatch(rf"\(?{reference}[).:](?: (?!or\b|and\b).*)?", said):
            return True
        wanted = readable([reference, *boxed(reference)][-1])
        return answer.strip() == reference.strip() or same_value(said, wanted) is PASS
    except (Undecided, ValueError, ArithmeticError):
        return False


def _hash(text: str, images: list[bytes]) -> str:
    return digest_bytes(b"\0".join([text.encode(), *images]))


def _support(made: Provenance) -> dict[str, int]:
    return {
        "traces": 1,
        "checked": int(made.checks.checked),
        "repeated": int(made.rollouts_failed > 1),
        "distinct": int(made.rollouts_failed > 1 and made.rollouts_distinct > 1),
        "controlled": int(made.controls_passed > 0),
        "terminal": int(made.live_steps == 0),
        "decoyed": int(bool(made.decoy_steps)),
    }


def _lacking(made: Provenance) -> list[str]:
    """Each goes on with a number of traces. Where no model speaks after the step, a control would be a replay."""
    lacks = {
        "no checker read": not made.checks.checked,
        "no control was run for": not made.controls and made.live_steps > 0,
        "the checker found no clear fault in": made.checks.at_fault is False,
    }
    return [lack for lack, holds in lacks.items() if holds]


def _against(made: Provenance) -> str | None:
    objections = {
        f"only {made.rollouts_failed} of {made.rollouts} rollouts failed": made.rollouts_failed < max(made.rollouts, 1),
        f"only {made.controls_passed} of {made.controls} controls passed": made.controls_passed < made.controls,
        "the checker did not find the mode": made.checks.shows_mode is False,
        "the checker found another cause": made.checks.causes_failure is False,
    }
    return "; ".join(objection for objection, holds in objections.items() if holds) or None
