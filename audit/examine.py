"""An audit: one pass over a dataset, then the shortcuts, gathered into one record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..agents.speaker_prompts import people_in
from ..core.progress import progress_log
from ..core.records import Record
from ..core.text import Json
from ..shards.corpus import NOTES, Corpus, CorpusKind, RowLocation
from ..shards.formats.logs.run_labels import RunLabel, read_labels
from ..shards.funnel import Funnel
from ..shards.schema import Trace
from .checks.baseline import Comparison, compare
from .checks.compared_runs import LEFT_OUT, AgainstRuns, ComparedRun, by_origin, spelling
from .checks.fitness import (
    Fitness,
    FitReason,
    about_baseline,
    about_evidence,
    about_judge,
    about_rows,
    fitness,
    working,
)
from .checks.flags import FlagFinder
from .checks.integrity import CheckCount, Flag
from .checks.named_traces import ReviewerComment, Row, Suspect, comments_in, most_suspect, to_link
from .checks.origin_probe import ALIKE
from .checks.shortcut_scores import STEP_SHORTCUTS, ShortcutScores, ShortcutTrial
from .checks.shortcuts import NAMES, TOO_FEW, TraceOutline
from .checks.text_probe import own_text
from .judging.plausibility_results import Plausibility
from .retesting.retest_results import Retest
from .reviews.agreement import Agreement, agreement


class OwnedUp(Record):
    """In how many traces of each origin a step after the label owns up to an error."""

    injected: int
    injected_traces: int
    natural: int
    natural_traces: int
    """With the labelled ones of `--against`."""
    ids: list[str]
    """Of the injected ones that do."""


class Audit(ShortcutScores):
    """What an audit found. `fit_to_publish` says it in a word, and `verdict` in two sentences."""

    format: int = 1
    kind: CorpusKind
    fit_to_publish: Fitness
    verdict: str
    tone: str
    """`good`, `unsure` or `bad`."""
    finding: str
    """What stands out among the shortcuts and the flags."""
    fit_reasons: list[FitReason]
    """All that speaks against publishing. `fit_to_publish`, `verdict` and `tone` follow from it."""
    above_chance: dict[str, str]
    """A sentence for each shortcut that surely beats chance, whether or not that is a fault."""
    not_checked: list[str]
    """What had no part in `fit_to_publish`, and is not held against the dataset."""
    tell_apart: float | None
    """The highest of the systems' scores, by the text probe. Null where none has one."""
    tell_apart_by_judge: float | None
    baseline: dict[str, Comparison]
    """For each system that has injected traces."""
    against: list[str]
    """What `--against` held, and what was left out of it."""
    owned_up: OwnedUp
    systems: dict[str, ShortcutScores]
    integrity: dict[str, CheckCount]
    evidence: dict[str, int]
    flagged: int
    flags: list[Flag]
    suspects: list[Suspect]
    modes: dict[str, int]
    funnel: Funnel | None
    plausibility: Plausibility | None
    agreement: Agreement | None
    comments: list[ReviewerComment]
    linked: dict[str, RowLocation]
    """By id, the traces that the report links to."""
    retest: Retest | None = None
    report: Path | None = None
    """The HTML page, where one could be written."""

    def with_reasons(self, *more: FitReason) -> "Audit":
        """For a check that `examine` does not run. All that follows from the reasons changes with them."""
        return self.model_copy(update=_conclusion(self.finding, [*self.fit_reasons, *more]))


def examine(
    corpus: Corpus, notes: Path, against: AgainstRuns | None = None, retest: Retest | None = None
) -> tuple[Audit, list[TraceOutline]]:
    finder, outlines, texts, modes = FlagFinder(corpus, notes), [], [], []
    runs, rows, shareable = list[ComparedRun](), list[Row](), list[Row]()
    given = [read_labels(each) for each in (corpus.root / NOTES, notes) if corpus.logs]
    labels: dict[tuple[str, str], RunLabel] = {}
    for entry in finder.entries():
        trace = entry.trace
        runs.append(ComparedRun.of_entry(corpus, entry))
        outlines.append(TraceOutline.of(blamable := _without_people(trace)))
        texts.append([own_text(step) for step in blamable.steps])
        modes.append(trace.mode)
        rows.append((trace.id, entry.place))
        shareable += rows[-1:] * trace.shareable
        labels |= {
            (trace.id, each.reviewer): each for own in given for each in own.get(trace.id, ()) if each.fits(trace)
        }
        if len(rows) % 200 == 0:
            progress_log.debug(f"Read {len(rows):,} traces")

    trial = ShortcutTrial(outlines, texts, modes, len(corpus.taxonomy.modes))
    # A natural error is never suspect for its words.
    spotted = sorted((-margin, row) for row, margin in trial.margins.items() if margin > 0 and runs[row].injected)
    integrity, evidence = finder.integrity.checks(), finder.integrity.evidence
    flags = finder.flags()
    flagged = len({flag.place for flag in flags})
    sides = by_origin(runs, against)
    compared = {system: compare(*both) for system, both in sides.items() if both[0]}
    reasons = [
        *about_rows(len(rows), flags, opinion_only=not compared and not evidence),
        *(about_evidence(integrity["evidence"]) if evidence else ()),
        *about_baseline(compared),
        *about_judge(finder.plausibility),
    ]
    admitted = {rows[row]: each.admission for row, each in enumerate(runs) if each.injected and each.admission}
    suspects = most_suspect(flags, admitted, [rows[row] for _, row in spotted], {place for _, place in rows})
    comments = comments_in(finder.verdicts, labels.values())
    named = [
        *((each.id, each.place) for each in suspects),
        *((each.id, None) for each in (*comments, *(retest.not_holding if retest else ()))),
        *((each.id, each.place) for each in flags),
    ]
    done = {
        "rollouts and controls, which the format does not record": evidence,
        "a retest": (retest and retest.traces) or not corpus.dataset,
        "a judge's ratings": finder.plausibility and (finder.plausibility.injected or finder.plausibility.natural),
        "reviews by people": finder.verdicts,
    }
    how_many = f"{flagged:,} {'trace is' if flagged == 1 else 'traces are'}" if flagged else "no trace is"
    return Audit(
        **dict(trial.whole),
        kind=corpus.kind,
        **_conclusion(f"{_finding(trial, compared)}; {how_many} flagged.", reasons),
        above_chance=trial.above_chance(),
        not_checked=[what for what, found in done.items() if not found],
        tell_apart=_tell_apart(compared),
        tell_apart_by_judge=finder.plausibility.tell_apart if finder.plausibility else None,
        baseline=compared,
        against=[*_about_against(against, [*sides])],
        owned_up=_owned_up([each for both in sides.values() for side in both for each in side]),
        systems=trial.systems,
        integrity=integrity,
        evidence=evidence,
        flagged=flagged,
        flags=flags,
        suspects=suspects,
        modes=dict(Counter(filter(None, modes)).most_common()),
        funnel=corpus.dataset.manifest.funnel if corpus.dataset else None,
        plausibility=finder.plausibility,
        agreement=agreement(finder.verdicts),
        comments=comments,
        linked=to_link(named, shareable),
        retest=retest,
    ), outlines


def _conclusion(finding: str, reasons: list[FitReason]) -> Json:
    """The faults come ahead of what is unknown."""
    return {
        "fit_to_publish": (fit := fitness(reasons)),
        "verdict": f"Fit to publish: {fit}. {finding}",
        "tone": {"yes": "good", "unknown": "unsure", "no": "bad"}[fit],
        "finding": finding,
        "fit_reasons": sorted(reasons, key=lambda each: each.fit != "no"),
    }


def _without_people(trace: Trace) -> Trace:
    """A simulated person is never the label, so a shortcut must earn nothing by passing over one's steps."""
    people = set(people_in(trace.steps, trace.prompts)) - {trace.who}
    kept = [number for number, step in enumerate(trace.steps) if step.speaker not in people]
    return trace.model_copy(update={"steps": [trace.steps[number] for number in kept], "when": kept.index(trace.when)})


def objection(found: Audit, limit: float) -> str | None:
    """Why the dataset does not pass a limit on shortcuts. What could not be measured does not pass."""
    shares = {name: share for name in STEP_SHORTCUTS if (share := found.shortcuts[name]) is not None}
    if over := [f"the {NAMES[name].lower()} scores {share:.3f}" for name, share in shares.items() if share > limit]:
        return f"{' and '.join(over)}."
    return None if "text_probe" in shares else f"no system has enough traces to probe: {TOO_FEW}."


def _about_against(against: AgainstRuns | None, systems: Sequence[str]) -> Iterator[str]:
    if not against:
        return
    ours = {*map(spelling, systems)}
    others = Counter(
        each.system for each in against.failures if not against.system and spelling(each.system) not in ours
    )
    yield f"--against {against.path} holds {len(against.failures):,} natural failure(s)."
    for name, count in others.items():
        yield (
            f"{count:,} are of another system, {name}, and so are no baseline for {', '.join(systems)}. "
            "If that is only another name for one of them, say which with --against-as SYSTEM."
        )
    yield from (f"{count:,} other run(s) {LEFT_OUT[why]}" for why, count in against.left_out.items())


def _owned_up(runs: Sequence[ComparedRun]) -> OwnedUp:
    labelled = [each for each in runs if each.when is not None]
    counts = Counter((each.injected, bool(each.admission)) for each in labelled)
    return OwnedUp(
        injected=counts[True, True],
        injected_traces=counts[True, True] + counts[True, False],
        natural=counts[False, True],
        natural_traces=counts[False, True] + counts[False, False],
        ids=[each.id for each in labelled if each.injected and each.admission],
    )


def _finding(trial: ShortcutTrial, compared: dict[str, Comparison]) -> str:
    """Only natural failures of the same system can show that a shortcut gives labels away."""
    gaps = [(system, name, gap) for system, own in compared.items() for name, gap in own.shortcuts.items()]
    if sure := [each for each in gaps if each[2].easier == "surely"]:
        system, name, gap = max(sure, key=lambda each: each[2].injected.lift - each[2].natural.lift)
        shares = f"{gap.injected.share:.0%} of {system}'s injected traces (natural: {gap.natural.share:.0%})"
        return f"A shortcut gives labels away: {working(name)} in {shares}"
    if (score := _tell_apart(compared)) and score > ALIKE:
        return f"Injected errors can be told from natural ones by their words ({score:.2f})"
    strongest = [*trial.leads(*STEP_SHORTCUTS)[:1], *trial.leads("commonest_speaker")[:1]]
    guessable = ", and ".join(f"{working(each.shortcut)} in {each}" for each in strongest)
    but = f", but {guessable}" if guessable else ""
    if trial.whole.traces and not compared:
        return f"Every trace is a natural failure, so the shortcuts need no baseline{but}"
    if measured := sum(not own.not_checkable for own in compared.values()):
        where = "" if measured == len(compared) else f", in the {measured} of {len(compared)} systems with a baseline"
        return f"No shortcut is surely better at injected errors than at natural ones{where}{but}"
    lack = "too few labelled natural failures" if any(own.natural for own in compared.values()) else "no baseline"
    if guessable:
        return f"{guessable[0].upper()}{guessable[1:]}, with {lack} to compare that with"
    if any("text_probe" in own.intervals for own in trial.systems.values()):
        return f"No shortcut finds the step better than chance, with {lack} to compare with"
    return "There are too few traces to probe for shortcuts"


def _tell_apart(compared: dict[str, Comparison]) -> float | None:
    return max(
        (own.tell_apart.score for own in compared.values() if own.tell_apart and own.tell_apart.score), default=None
    )
