"""An audit: one pass over a dataset, then the shortcuts, gathered into one record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..agents.speaker_prompts import people_in
from ..core.progress import progress_log
from ..core.records import Record
from ..core.text import Json
from ..shards.corpus import Corpus, CorpusKind, RowLocation
from ..shards.funnel import Funnel
from ..shards.schema import Trace
from .checks.baseline import Comparison, compare
from .checks.compared_runs import LEFT_OUT, AgainstRuns, ComparedRun, by_origin, spelling
from .checks.fitness import Fitness, FitReason, about_baseline, about_judge, about_rows, fitness, working
from .checks.flags import FlagFinder
from .checks.integrity import CheckCount, Flag
from .checks.origin_probe import ALIKE
from .checks.shortcuts import NAMES, TOO_FEW, HitRate, TraceOutline, by_system, enough, guesses, hit_rate
from .checks.text_probe import own_text, probe
from .judging.plausibility_results import Plausibility
from .retesting.retest_results import Retest
from .reviews.agreement import Agreement, agreement

STEP_SHORTCUTS = ("last_step", "best_position", "length_outlier", "text_probe")
"""Those that name a step, and so can be set against each other and against `chance`."""

SUSPECTS = 8


class ShortcutScores(Record):
    """Each shortcut's hit rate, for one system or for all. It is null with too few traces, or only one speaker."""

    traces: int
    tasks: int
    shortcuts: dict[str, float | None]
    intervals: dict[str, HitRate]
    words: dict[str, float]
    """What a system's probe leans on."""

    def strongest(self) -> tuple[str, HitRate] | None:
        """Of those that are surely above chance."""
        found = [(name, each) for name, each in self.intervals.items() if name in STEP_SHORTCUTS and each.beats_chance]
        return max(found, key=lambda pair: pair[1].lift, default=None)


class Suspect(Record):
    """A trace that the report shows, with what speaks against it."""

    id: str
    reasons: list[str]
    place: RowLocation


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
    retest: Retest | None = None
    report: Path | None = None
    """The HTML page, where one could be written."""

    def with_reasons(self, *more: FitReason) -> "Audit":
        """For a check that `examine` does not run. All that follows from the reasons changes with them."""
        return self.model_copy(update=_conclusion(self.finding, [*self.fit_reasons, *more]))


def examine(corpus: Corpus, notes: Path, against: AgainstRuns | None = None) -> tuple[Audit, list[TraceOutline]]:
    finder, outlines, texts, rows, modes = FlagFinder(corpus, notes), [], [], [], Counter()
    runs: list[ComparedRun] = []
    for entry in finder.entries():
        runs.append(ComparedRun.of_entry(corpus, entry))
        outlines.append(TraceOutline.of(blamable := _without_people(entry.trace)))
        texts.append([own_text(step) for step in blamable.steps])
        rows.append((entry.trace.id, entry.place))
        modes[entry.trace.mode] += 1
        if len(rows) % 200 == 0:
            progress_log.debug(f"Read {len(rows):,} traces")

    blamed, systems, margins = guesses(outlines), {}, {}
    hits = {name: dict[int, float]() for name in NAMES}
    for row, each in enumerate(outlines):
        hits["chance"][row] = 1 / len(each.speakers)
        for name in ("last_step", "length_outlier"):
            hits[name][row] = blamed[name][row] == each.when
    for system, own in by_system(outlines).items():
        words = {}
        if enough(traces := [outlines[row] for row in own]):
            progress_log.debug(f"Probing {system}")
            probed = probe(traces, [texts[row] for row in own])
            words, team = probed.words, any(len(set(each.speakers)) > 1 for each in traces)
            for row, each, guess in zip(own, traces, probed.guesses, strict=True):
                hits["text_probe"][row] = guess == each.when
                hits["best_position"][row] = blamed["best_position"][row] == each.when
                if team:
                    hits["commonest_speaker"][row] = blamed["commonest_speaker"][row] == each.speakers.index(each.who)
            margins[system] = dict(zip(own, probed.margins, strict=True))
        systems[system] = _shortcuts(outlines, own, hits, words)
    whole = _shortcuts(outlines, range(len(outlines)), hits, {})

    # Where the probe does no better than chance, its hits are luck. A natural error is never suspect for them.
    telling = [own for system, own in margins.items() if systems[system].intervals["text_probe"].beats_chance]
    spotted = sorted(
        (-margin, row) for own in telling for row, margin in own.items() if margin > 0 and runs[row].injected
    )
    flags = finder.flags()
    flagged = len({flag.place for flag in flags})
    sides = by_origin(runs, against)
    compared = {system: compare(*both) for system, both in sides.items() if both[0]}
    reasons = [
        *about_rows(len(rows), flags, opinion_only=not compared and not finder.integrity.evidence),
        *about_baseline(compared),
        *about_judge(finder.plausibility),
    ]
    admitted = {rows[row]: each.admission for row, each in enumerate(runs) if each.injected and each.admission}
    how_many = f"{flagged:,} {'trace is' if flagged == 1 else 'traces are'}" if flagged else "no trace is"
    return Audit(
        **dict(whole),
        kind=corpus.kind,
        **_conclusion(f"{_finding(whole, systems, compared)}; {how_many} flagged.", reasons),
        tell_apart=_tell_apart(compared),
        tell_apart_by_judge=finder.plausibility.tell_apart if finder.plausibility else None,
        baseline=compared,
        against=[*_about_against(against, [*sides])],
        owned_up=_owned_up([each for both in sides.values() for side in both for each in side]),
        systems=systems,
        integrity=finder.integrity.checks(),
        evidence=finder.integrity.evidence,
        flagged=flagged,
        flags=flags,
        suspects=_suspects(flags, admitted, [rows[row] for _, row in spotted], {place for _, place in rows}),
        modes={code: count for code, count in modes.most_common() if code},
        funnel=corpus.dataset.manifest.funnel if corpus.dataset else None,
        plausibility=finder.plausibility,
        agreement=agreement(finder.verdicts),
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


def _shortcuts(
    outlines: list[TraceOutline], rows: Sequence[int], hits: dict[str, dict[int, float]], words: dict[str, float]
) -> ShortcutScores:
    found = {}
    for name, scored in hits.items():
        own = [row for row in rows if row in scored]
        if enough(traces := [outlines[row] for row in own]):
            choices = [set(each.speakers) if name == "commonest_speaker" else each.speakers for each in traces]
            found[name] = hit_rate(traces, [scored[row] for row in own], [1 / len(each) for each in choices])
    shares = {name: found[name].share if name in found else None for name in NAMES}
    tasks = len({outlines[row].task for row in rows})
    return ShortcutScores(traces=len(rows), tasks=tasks, shortcuts=shares, intervals=found, words=words)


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


def _finding(whole: ShortcutScores, systems: dict[str, ShortcutScores], compared: dict[str, Comparison]) -> str:
    """Only natural failures of the same system can show that a shortcut gives labels away."""
    gaps = [(system, name, gap) for system, own in compared.items() for name, gap in own.shortcuts.items()]
    if sure := [each for each in gaps if each[2].easier == "surely"]:
        system, name, gap = max(sure, key=lambda each: each[2].injected.lift - each[2].natural.lift)
        shares = f"{gap.injected.share:.0%} of {system}'s injected traces (natural: {gap.natural.share:.0%})"
        return f"A shortcut gives labels away: {working(name)} in {shares}"
    if (score := _tell_apart(compared)) and score > ALIKE:
        return f"Injected errors can be told from natural ones by their words ({score:.2f})"
    if whole.traces and not compared:
        return "Every trace is a natural failure, so the shortcuts need no baseline"
    if measured := sum(not own.not_checkable for own in compared.values()):
        where = "" if measured == len(compared) else f", in the {measured} of {len(compared)} systems with a baseline"
        return f"No shortcut is surely better at injected errors than at natural ones{where}"
    lack = "too few labelled natural failures" if any(own.natural for own in compared.values()) else "no baseline"
    best = [(system, *found) for system, own in systems.items() if (found := own.strongest())]
    if best := best or [(None, *found) for found in [whole.strongest()] if found]:
        system, name, found = max(best, key=lambda each: each[2].lift)
        whose = f"{system}'s traces" if system and len(systems) > 1 else "traces"
        how = f"The {NAMES[name].lower()} is right in {found.share:.0%} of {whose} (chance: {found.chance:.0%})"
        return f"{how}, with {lack} to compare that with"
    if any("text_probe" in own.intervals for own in systems.values()):
        return f"No shortcut finds the step better than chance, with {lack} to compare with"
    return "There are too few traces to probe for shortcuts"


def _tell_apart(compared: dict[str, Comparison]) -> float | None:
    return max(
        (own.tell_apart.score for own in compared.values() if own.tell_apart and own.tell_apart.score), default=None
    )


def _suspects(
    flags: list[Flag],
    admitted: dict[tuple[str, RowLocation], str],
    spotted: list[tuple[str, RowLocation]],
    readable: set[RowLocation],
) -> list[Suspect]:
    """Those with the most against them, and among equals those that the probe was surest of."""
    reasons = {row: [] for row in spotted}
    for flag in flags:
        if flag.place in readable:
            reasons.setdefault((flag.id, flag.place), []).append(flag.reason)
    for row, words in admitted.items():
        reasons.setdefault(row, []).append(f'a later step owns up: "{words}"')
    ranked, seen = sorted(reasons, key=lambda row: -len(reasons[row]))[:SUSPECTS], set(spotted)
    probed = ["the text probe picks out this step by its words alone"]
    return [Suspect(id=row[0], place=row[1], reasons=reasons[row] + probed * (row in seen)) for row in ranked]
