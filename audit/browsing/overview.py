"""The overview of one DATA. Its counts are those of the rows, so each leads to just as many."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping

import yaml

from ...core.text import Json
from ...injector.outcomes import KEPT, OUTCOMES
from ...injector.scheduling.seedless_source import SEED_FIXES
from ...models.spend.ledger import Usage
from ...seeds.collect import ADMITTED
from ...shards.funnel import Funnel, dollars_of_no_source
from .advice import ATTEMPT_FIXES, SEED_OUTCOMES
from .listed_row import NO_VALUE, ListedRow, RowKind
from .row_index import KINDS, DataRows
from .stored_jobs import DECOY, StoredJobs

LISTED_FAULTS = 10


def overview(data: DataRows) -> Json:
    rows: dict[RowKind, list[ListedRow]] = {kind: list(data.rows[kind].values()) for kind in KINDS}
    ahead = next((each for each in data.stores if each.is_ahead), None)
    manifest = data.dataset.manifest if data.dataset and data.corpus else None
    # Copying a folder can put its files' times in any order, so only what the store holds decides.
    has_news = ahead and (data.unpublished or not manifest or ahead.ledger.total.calls > manifest.funnel.calls)
    waiting = ahead if has_news else None
    funnel = None if waiting else manifest and manifest.funnel
    total = waiting.ledger.total if waiting else funnel
    spent = {name: each.dollars for name, each in funnel.by_source.items()} if funnel else {}
    spent |= _spent(waiting, rows) if waiting else {}
    names = {row.source for kind in KINDS for row in rows[kind]} | set(waiting.plan.goal.sources if waiting else ())
    min_steps = max((each.plan.goal.min_steps for each in data.stores), default=1)
    return {
        "is_run": bool(data.dataset),
        "progress": waiting and _progress(waiting),
        "target": waiting.plan.goal.traces if waiting else funnel and funnel.target,
        "cost": total and _cost(total, spent),
        "version": manifest and manifest.version,
        "recipe": _recipe(waiting.plan.recipe if waiting else manifest and manifest.recipe),
        "model_dollars": {name: each.dollars for name, each in funnel.by_model.items()} if funnel else {},
        "all": _part(rows, min_steps),
        "sources": [
            {"name": name, "dollars": spent.get(name)}
            | _part({kind: [row for row in rows[kind] if row.source == name] for kind in KINDS}, min_steps)
            for name in sorted(names)
        ],
        "by": {name: _by(name, rows) for name in ("mode", "origin", "model", "split")},
        "modes": data.mode_names(),
        "warnings": [*data.faults[:LISTED_FAULTS], *(funnel.warnings if funnel else ())],
        "more_faults": max(len(data.faults) - LISTED_FAULTS, 0),
    }


def _cost(total: Usage | Funnel, spent: Mapping[str, float | None]) -> Json:
    rest = dollars_of_no_source(total.dollars, spent.values())
    return {"calls": total.calls, "dollars": total.dollars, "assumed": total.assumed_dollars, "of_no_source": rest}


def _recipe(recipe: Json | None) -> str | None:
    return yaml.safe_dump(recipe, sort_keys=False, default_flow_style=None, allow_unicode=True) if recipe else None


def _progress(jobs: StoredJobs) -> Json:
    written = [path.stat().st_mtime for path in jobs.store.root.glob("ledger.jsonl")]
    return {"unfinished": len(jobs.unfinished), "idle_seconds": time.time() - written[0] if written else None}


def _spent(jobs: StoredJobs, rows: Mapping[RowKind, list[ListedRow]]) -> dict[str, float | None]:
    """By source, on the jobs that have ended."""
    spent: dict[str, float | None] = {}
    for row in (*rows["seeds"], *rows["attempts"]):
        so_far, paid = spent.get(row.source, 0), jobs.ledger.accounts.get(row.job or "", Usage()).dollars
        spent[row.source] = None if so_far is None or paid is None else so_far + paid
    return spent


def _part(rows: Mapping[RowKind, list[ListedRow]], min_steps: int) -> Json:
    seeds = _outcomes(rows["seeds"], SEED_OUTCOMES, SEED_FIXES, good=(ADMITTED, DECOY))
    short = sum(row.outcome == ADMITTED and row.steps is not None and row.steps < min_steps for row in rows["seeds"])
    return {
        "models": sorted({row.model for kind in KINDS for row in rows[kind] if row.model}),
        "traces": dict(Counter(row.outcome for row in rows["traces"]).most_common()),
        "seeds": seeds,
        "attempts": _outcomes(rows["attempts"], OUTCOMES, ATTEMPT_FIXES, good=(KEPT,)),
        "too_short": {"count": short, "min_steps": min_steps} if short else None,
    }


def _outcomes(
    rows: Iterable[ListedRow], meanings: Mapping[str, str], fixes: Mapping[str, str], good: tuple[str, ...]
) -> list[Json]:
    """The good ones, and then the commonest."""
    counts = sorted(Counter(row.outcome for row in rows).most_common(), key=lambda pair: pair[0] not in good)
    return [
        {"name": name, "count": count, "good": name in good, "meaning": meanings.get(name), "fix": fixes.get(name)}
        for name, count in counts
    ]


def _by(field: str, rows: Mapping[RowKind, list[ListedRow]]) -> list[Json]:
    traces, attempts = (Counter(getattr(row, field) or NO_VALUE for row in rows[kind]) for kind in KINDS[:2])
    attempts = Counter[str]() if field == "split" else attempts
    return [{"name": name, "traces": traces[name], "attempts": attempts[name]} for name in sorted(traces | attempts)]
