"""All the judges in a results folder, ranked, beside what the shortcuts score on the same traces."""

from collections.abc import Sequence
from pathlib import Path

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

        own = self.model_dump()
        parts = own.pop("metrics")
        modalities = {name: flat(figures) for name, figures in parts["modalities"].items()}
        lengths = {name: {"when": share, "traces": count} for name, (share, count) in parts["by_length"].items()}
        details = {"modalities": modalities, "by_length": lengths, "confusion": parts["confusion"]}
        return {"name": own.pop("name")} | flat(parts["composite"]) | own | details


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
    return LeaderboardRow(
        name=name,
        metrics=judge_metrics([*map(trace_score, scored)]),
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
    """They name a step and its speaker, and are scored as a judge is. Those that learn need enough traces."""
    known = [(result, result.warmstart) for result in results if result.warmstart]
    picks = {"chance": [range(len(notes.coordinates)) for _, notes in known]} if known else {}
    outlines = [notes.outline for _, notes in known]
    guessed = {name: at for name, at in guesses(outlines).items() if name == "last_step" or enough(outlines)}
    rows = []
    for name, steps in (picks | {name: [[] if n is None else [n] for n in at] for name, at in guessed.items()}).items():
        marks = []
        for (result, notes), own in zip(known, steps, strict=True):
            hits = {
                "who": sum(notes.accepted.has_agent(notes.outline.speakers[n]) for n in own) / (len(own) or 1),
                "when": sum(notes.accepted.has_step(notes.coordinates[n]) for n in own) / (len(own) or 1),
            }
            where = result.modality or "", result.framework or "", notes.outline.task
            marks.append(TraceScore(*where, notes.counts_for_who, hits, len(notes.coordinates)))
        rows.append(LeaderboardRow(name=NAMES[name], metrics=judge_metrics(marks)))
    return rows
