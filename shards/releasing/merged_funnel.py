"""The funnel of a release, and of each run in it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ...core.text import Json
from ...injector.attempt_record import Attempt
from ...injector.outcomes import KEPT
from ..funnel import Funnel, FunnelSlice, SourceSeeds, dollars_for_each, in_order
from ..schema import AttemptRow

_SLICES = {
    "by_source": "source",
    "by_model": "agent_model",
    "by_origin": "origin",
    "by_mode": "mode",
    "by_position": "position",
}
_NO_TRACES: Json = {"traces": 0, "terminal": 0, "tasks": 0}


def funnel_of_rows(seeds: int, rows: Sequence[AttemptRow], published: Sequence[Attempt]) -> Funnel:
    """For some splits of a run. Its own funnel would tell what the others hold, by subtraction."""

    def sliced(column: str) -> dict[str, FunnelSlice]:
        return _slices((_value(row, column), _slice_of(row)) for row in rows)

    slices: Json = {name: sliced(column) for name, column in _SLICES.items()}
    funnel = Funnel(
        target=len(published),
        **_NO_TRACES,
        seeds={"admitted": seeds},
        attempts=len(rows),
        outcomes=_outcomes({row.outcome: 1} for row in rows),
        **_sums(rows, "calls", "input_tokens", "output_tokens", "dollars"),
        dollars_per_trace=None,
        **slices,
        given_up=[],
        warnings=[],
    )
    return with_traces(funnel, published)


def summed_funnel(funnels: Mapping[str, Funnel], published: Sequence[Attempt]) -> Funnel:
    """`funnels` are by the name of their run."""
    parts = list(funnels.values())
    totals = "target", "attempts", "calls", "input_tokens", "output_tokens", "dollars", "assumed_dollars"
    slices: Json = {name: _slices(pair for each in parts for pair in getattr(each, name).items()) for name in _SLICES}
    funnel = Funnel(
        **_NO_TRACES,
        **_sums(parts, *totals),
        seeds=_total(each.seeds for each in parts),
        sources=_sources(parts),
        outcomes=_outcomes(each.outcomes for each in parts),
        dollars_per_trace=None,
        **slices,
        given_up=[cell for each in parts for cell in each.given_up],
        warnings=[f"{name}: {warning}" for name, each in funnels.items() for warning in each.warnings],
    )
    return with_traces(funnel, published)


def with_traces(funnel: Funnel, published: Sequence[Attempt]) -> Funnel:
    """With these for its traces, since an export may leave some out."""

    def recounted(name: str, key: Callable[[Attempt], object]) -> dict[str, FunnelSlice]:
        counts = Counter(str(key(made)) for made in published)
        return {value: _with_count(own, counts[value]) for value, own in getattr(funnel, name).items()}

    slices = {name: recounted(name, lambda made, by=by: _value(made, by)) for name, by in _SLICES.items()}
    tasks, terminal = len({made.seed.task for made in published}), sum(made.terminal for made in published)
    return _with_count(funnel, len(published)).model_copy(update={"tasks": tasks, "terminal": terminal, **slices})


def _value(made: Attempt | AttemptRow, column: str) -> object:
    """An attempt has its source and its model through its seed."""
    return getattr(made.seed if isinstance(made, Attempt) and column in ("source", "agent_model") else made, column)


def _with_count(counted: Any, traces: int) -> Any:
    return counted.model_copy(update={"traces": traces, "dollars_per_trace": dollars_for_each(counted.dollars, traces)})


def _slice_of(row: AttemptRow) -> FunnelSlice:
    kept, outcomes = int(row.outcome == KEPT), {row.outcome: 1}
    return FunnelSlice(attempts=1, kept=kept, traces=0, outcomes=outcomes, dollars=row.dollars, dollars_per_trace=None)


def _slices(pairs: Iterable[tuple[object, FunnelSlice]]) -> dict[str, FunnelSlice]:
    groups: defaultdict[str, list[FunnelSlice]] = defaultdict(list)
    for value, own in pairs:
        if value is not None:
            groups[str(value)].append(own)
    return {value: _added(groups[value]) for value in sorted(groups)}


def _added(slices: Sequence[FunnelSlice]) -> FunnelSlice:
    outcomes = _outcomes(each.outcomes for each in slices)
    return FunnelSlice(
        **_sums(slices, "attempts", "kept", "traces", "dollars"), outcomes=outcomes, dollars_per_trace=None
    )


def _sources(funnels: Sequence[Funnel]) -> dict[str, SourceSeeds]:
    """Runs may give one name to sources with different models. It then names them all."""
    found: dict[str, SourceSeeds] = {}
    for name in sorted({name for each in funnels for name in each.sources}):
        own = [each.sources[name] for each in funnels if name in each.sources]
        models = ", ".join(dict.fromkeys(each.agent_model for each in own if each.agent_model))
        found[name] = own[0].model_copy(update={"agent_model": models or None, "seeds": _total(e.seeds for e in own)})
    return found


def _total(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, counts), Counter[str]()).most_common())


def _outcomes(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    return in_order(_total(counts))


def _sums(records: Sequence[object], *names: str) -> dict[str, Any]:
    """A sum with an unknown price in it is unknown."""
    columns = {name: [getattr(each, name) for each in records] for name in names}
    return {name: None if None in values else sum(values) for name, values in columns.items()}
