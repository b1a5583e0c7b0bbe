"""All the judges in a results folder, ranked, beside what the shortcuts score on the same traces."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from ...core.errors import InputError
from ...core.records import Record
from ...core.text import Json
from ..checks.shortcuts import NAMES, enough, guesses
from .judge_results import JudgeResult, judges_in, read_results
from .metrics import JudgeMetrics, TraceScore, is_unreadable, judge_metrics, trace_score
from .misread_replies import misread, rescored


class LeaderboardRow(Record):
    """A judge or a baseline."""

    name: str
    metrics: JudgeMetrics
    by_origin: dict[str, JudgeMetrics] = Field(default_factory=dict)
    """The same for the traces of each origin alone."""
    errors: int = 0
    """Traces on which a call failed. The scores leave them out."""
    unreadable: int = 0
    cut_off: int = 0
    """Traces on which a reply was empty or ran into its token limit."""
    misread: int = 0
    """Replies that are scored as another verdict than the judge gave, such as a draft in its thinking."""
    as_meant: dict[str, float | None] | None = None
    """The composite shares with those replies read as they were meant. None if there are none, or it cannot be told."""
    repeats: int = 0
    """Records of a trace that was already scored. Only the official harness writes these, and it counts them."""
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = None

    def as_json(self) -> Json:
        def flat(figures: Json) -> Json:
            return figures.pop("shares") | figures

        def laid_out(parts: Json, between: Json) -> Json:
            modalities = {name: flat(figures) for name, figures in parts["modalities"].items()}
            lengths = {name: {"when": share, "traces": count} for name, (share, count) in parts["by_length"].items()}
            details = {"modalities": modalities, "by_length": lengths, "confusion": parts["confusion"]}
            return flat(parts["composite"]) | between | details

        own = self.model_dump()
        origins = {origin: laid_out(parts, {}) for origin, parts in own.pop("by_origin").items()}
        return {"name": own.pop("name")} | laid_out(own.pop("metrics"), own) | {"by_origin": origins}


class Leaderboard(Record):
    """The judges of one results folder, best first, and the shortcuts on the same traces."""

    judges: list[LeaderboardRow]
    baselines: list[LeaderboardRow]
    traces: int
    """Those that any judge was asked about."""


def judge_row(name: str, results: Sequence[JudgeResult]) -> LeaderboardRow:
    scored = [result for result in results if not result.error]
    dollars = [result.warmstart.dollars for result in results if result.warmstart]
    usage = [result.usage or {} for result in results]
    mended = rescored(scored, meant) if (meant := misread(scored)) else None
    marks = [(result.origin, trace_score(result)) for result in scored]
    metrics, by_origin = _together_and_apart(marks)
    return LeaderboardRow(
        name=name,
        metrics=metrics,
        by_origin=by_origin,
        errors=len(results) - len(scored),
        unreadable=sum(map(is_unreadable, scored)),
        cut_off=sum(bool(result.warmstart and result.warmstart.cut_off_at) for result in scored),
        misread=len(meant),
        as_meant=judge_metrics([*map(trace_score, mended)]).composite.shares if mended else None,
        repeats=len(scored) - len({result.trace_id for result in scored}),
        input_tokens=sum(each.get("input_tokens") or 0 for each in usage),
        output_tokens=sum(each.get("output_tokens") or 0 for each in usage),
        dollars=None if None in dollars or len(dollars) < len(results) else sum(filter(None, dollars)),
    )


def _together_and_apart(marks: Sequence[tuple[str, TraceScore]]) -> tuple[JudgeMetrics, dict[str, JudgeMetrics]]:
    together, origins = judge_metrics([mark for _, mark in marks]), sorted({origin for origin, _ in marks})
    if len(origins) == 1:
        return together, dict.fromkeys(origins, together)
    return together, {name: judge_metrics([mark for origin, mark in marks if origin == name]) for name in origins}


def leaderboard(out: Path) -> Leaderboard:
    if not (folders := judges_in(out)):
        raise InputError(
            f"{out} holds no results. Name the --out of `warmstart evaluate`, which has <model>/<benchmark>.jsonl."
        )
    judges, asked, traces = [], set(), {}
    for folder in folders:
        results = read_results(folder)
        setups = [(each.model, each.protocol, each.warmstart and each.warmstart.setup) for each in results]
        if any(setup != setups[0] for setup in setups):
            raise InputError(f"{folder} mixes results of several models or settings. Give each a folder of its own.")
        for result in results:
            asked.add(result.trace_id)
            if (notes := result.warmstart) and not result.error:
                first = traces.setdefault(result.trace_id, result).warmstart
                if first.fingerprint != notes.fingerprint:
                    raise InputError(f"{folder} is of another dataset than the judges before it. Move it elsewhere.")
        judges.append(judge_row(folder.name, results))
    # Logs without modes have no All, and are ranked by When.
    judges.sort(key=lambda row: [-(row.metrics.composite.shares[metric] or 0) for metric in ("all", "when")])
    return Leaderboard(judges=judges, baselines=_baselines([traces[key] for key in sorted(traces)]), traces=len(asked))


def _baselines(results: Sequence[JudgeResult]) -> list[LeaderboardRow]:
    """Within one origin, each is learnt from that origin alone, since injected errors lie where the recipe put them."""
    origins = sorted({result.origin for result in results})
    together, apart = _guessed(results), defaultdict(dict)
    for origin in origins:
        own = together if len(origins) == 1 else _guessed([each for each in results if each.origin == origin])
        for name, metrics in own.items():
            apart[name][origin] = metrics
    return [LeaderboardRow(name=name, metrics=metrics, by_origin=apart[name]) for name, metrics in together.items()]


def _guessed(results: Sequence[JudgeResult]) -> dict[str, JudgeMetrics]:
    """They name a step and its speaker, and are scored as a judge is. Those that learn need enough traces."""
    known = [(result, result.warmstart) for result in results if result.warmstart]
    picks = {"chance": [range(len(notes.coordinates)) for _, notes in known]} if known else {}
    outlines = [notes.outline for _, notes in known]
    guessed = {name: at for name, at in guesses(outlines).items() if name == "last_step" or enough(outlines)}
    rows = {}
    for name, steps in (picks | {name: [[] if n is None else [n] for n in at] for name, at in guessed.items()}).items():
        marks = []
        for (result, notes), own in zip(known, steps, strict=True):
            hits = {
                "who": sum(notes.accepted.has_agent(notes.outline.speakers[n]) for n in own) / (len(own) or 1),
                "when": sum(notes.accepted.has_step(notes.coordinates[n]) for n in own) / (len(own) or 1),
            }
            where = result.modality or "", result.framework or "", notes.outline.task
            marks.append(TraceScore(*where, notes.counts_for_who, hits, len(notes.coordinates)))
        rows[NAMES[name]] = judge_metrics(marks)
    return rows
