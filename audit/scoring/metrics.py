"""Aggregating a judge's results as the official leaderboard does, with intervals."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.records import Record
from ...shards.formats.whowhen_pro.frameworks import SPLIT_FILES
from ..checks.shortcuts import MIN_TASKS
from .judge_results import JudgeResult

WITHOUT_WHO = ("smolagents", "alfagent", "mathchat", "pixelcraft", "eva", "openai_cua", "agentoccam", "gemini")
"""The official list of frameworks in which naming the agent tells nothing."""
METRICS = ("who", "when", "mode", "all", "step@0", "step@1", "step@2")
LENGTHS = {"1-3": 3, "4-6": 6, "7-12": 12, "13-24": 24, "25+": float("inf")}
DRAWS = 1000


class TraceScore(NamedTuple):
    """How one trace was judged."""

    modality: str
    framework: str
    task: str
    counts_for_who: bool
    hits: dict[str, float]
    """By metric, for those that can be checked. Chance scores fractions."""
    steps: int | None = None
    gold: str | None = None
    predicted: str | None = None


class MetricValues(Record):
    """Each metric over one set of traces, with its interval."""

    traces: int
    without_mode: int
    """Those of them that Mode and All leave out. A shortcut names no mode, so for it that is all of them."""
    shares: dict[str, float | None]
    """By metric, from 0 to 1. None where it is not checkable."""
    intervals: dict[str, tuple[float, float] | None]


class JudgeMetrics(Record):
    """A judge's metrics: over all traces, and by modality, length and mode."""

    composite: MetricValues
    modalities: dict[str, MetricValues]
    by_length: dict[str, tuple[float, int]]
    """For each range of lengths, the share with the right step, and the number of traces."""
    confusion: dict[str, dict[str, int]]
    """By the label's mode, then the predicted one."""


def trace_score(result: JudgeResult) -> TraceScore:
    score, notes, said, framework = result.score, result.warmstart, result.prediction, result.framework or ""
    agent, step, mode = (score.agent, score.step, score.mode) if score else (False, False, False)
    gold = str((result.ground_truth or {}).get("mode") or result.error_mode or "").strip().upper() or None
    hits: dict[str, float] = {"who": agent, "when": step, "step@0": step}
    if gold:
        hits["all"] = agent and step and mode
    modality, modes = result.modality or "", (gold, said and said.error_mode)
    if notes is None:
        return TraceScore(modality, framework, result.trace_id, framework not in WITHOUT_WHO, hits, None, *modes)
    distance = notes.accepted.distance(said and said.step_coord, notes.coordinates)
    hits |= {f"step@{k}": distance is not None and distance <= k for k in (1, 2)}
    return TraceScore(
        modality, framework, notes.outline.task, notes.counts_for_who, hits, len(notes.coordinates), *modes
    )


def is_unreadable(result: JudgeResult) -> bool:
    said = result.prediction
    if result.warmstart:
        return result.warmstart.unreadable
    return not (said and said.agent_name and said.step_coord and said.error_mode)


def judge_metrics(marks: Sequence[TraceScore]) -> JudgeMetrics:
    """Intervals are a Bayesian bootstrap over tasks: unlike a resample, a weighting never empties a framework."""
    tasks = {task: column for column, task in enumerate(sorted({each.task for each in marks}))}
    weights = np.random.default_rng(0).standard_exponential((len(tasks), 1 + DRAWS), dtype=np.float32)
    weights[:, 0] = 1  # The figure itself.
    splits = {name: [each for each in marks if each.modality == name] for name in _in_order(marks)}
    drawn = {name: _metrics(own, weights, tasks) for name, own in splits.items()}
    defined = {metric: [each[metric] for each in drawn.values() if metric in each] for metric in METRICS}
    composite = {metric: np.mean(values, axis=0) for metric, values in defined.items() if values}
    lengths, confusion = defaultdict(list), defaultdict(Counter)
    for each in marks:
        if each.steps:
            lengths[next(name for name, most in LENGTHS.items() if each.steps <= most)].append(each.hits["when"])
        if each.gold:
            confusion[each.gold][each.predicted or "none"] += 1
    return JudgeMetrics(
        composite=_figures(composite, marks),
        modalities={name: _figures(drawn[name], own) for name, own in splits.items()},
        by_length={name: (float(np.mean(lengths[name])), len(lengths[name])) for name in LENGTHS if name in lengths},
        confusion={gold: dict(confusion[gold]) for gold in sorted(confusion)},
    )


def _in_order(marks: Sequence[TraceScore]) -> list[str]:
    present = {each.modality for each in marks}
    return [name for name in SPLIT_FILES if name in present] + sorted(present - set(SPLIT_FILES))


def _metrics(marks: Sequence[TraceScore], weights: np.ndarray, tasks: dict[str, int]) -> dict[str, np.ndarray]:
    """Each metric that is defined for one modality, under every weighting."""

    def weight(some: Sequence[TraceScore], metric: str | None = None) -> np.ndarray:
        values = np.array([each.hits[metric] if metric else 1 for each in some], dtype=float)
        return values @ weights[[tasks[each.task] for each in some]]

    found: dict[str, np.ndarray] = {}
    with_who = {each.framework for each in marks if each.counts_for_who}
    for metric in METRICS:
        groups = defaultdict(list)
        for each in marks:
            if metric in each.hits and (metric != "who" or each.framework in with_who):
                groups[each.framework].append(each)
        if groups:
            found[metric] = np.mean([weight(own, metric) / weight(own) for own in groups.values()], axis=0)
    labelled, f1 = [each for each in marks if each.gold], []
    for mode in sorted({each.gold or "" for each in labelled}):
        gold, said = [each for each in labelled if each.gold == mode], [e for e in labelled if e.predicted == mode]
        f1.append(2 * weight([each for each in said if each.gold == mode]) / (weight(gold) + weight(said)))
    return found | ({"mode": np.mean(f1, axis=0)} if f1 else {})


def _figures(drawn: dict[str, np.ndarray], marks: Sequence[TraceScore]) -> MetricValues:
    enough = len({each.task for each in marks}) >= MIN_TASKS

    def interval(values: np.ndarray) -> tuple[float, float] | None:
        low, high = np.quantile(values[1:], [0.025, 0.975])
        # With no miss or no hit, a bootstrap would claim certainty.
        return (float(low), float(high)) if enough and high - low > 1e-9 else None

    return MetricValues(
        traces=len(marks),
        without_mode=sum(not each.gold for each in marks),
        shares={metric: float(drawn[metric][0]) if metric in drawn else None for metric in METRICS},
        intervals={metric: interval(drawn[metric]) if metric in drawn else None for metric in METRICS},
    )
