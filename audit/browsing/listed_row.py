"""A trace, an attempt or a seed as one row of a table, and choosing among such rows."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from ...core.text import joined
from ...shards.corpus import RowLocation

RowKind = Literal["traces", "attempts", "seeds"]
SortKey = Literal[
    "id",
    "source",
    "model",
    "task_id",
    "origin",
    "mode",
    "outcome",
    "who",
    "step",
    "steps",
    "found_blind",
    "calls",
    "dollars",
]

PUBLISHED, UNPUBLISHED = "published", "unpublished"
"""The outcomes of a run's traces. Other DATA's runs have their verdicts."""
CHOICES: tuple[str, ...] = ("source", "model", "origin", "mode", "outcome", "found_blind", "split")
"""The fields that are filtered by one of their values."""
NO_VALUE = "none"
GIST = 160


@dataclass(slots=True)
class ListedRow:
    """What a table shows. It is small, since all rows are held at once."""

    id: str
    source: str
    task_id: str
    outcome: str
    gist: str = ""
    """The start of its question, or of an attempt's plan."""
    detail: str = ""
    model: str | None = None
    origin: str | None = None
    mode: str | None = None
    who: str | None = None
    step: int | None = None
    number: str | None = None
    """That step as its format numbers it, where that is not its index."""
    steps: int | None = None
    """An attempt has its seed's."""
    found_blind: bool | None = None
    split: str | None = None
    calls: int | None = None
    dollars: float | None = None
    seed_id: str | None = None
    job: str | None = None
    place: RowLocation | None = None


class RowQuery(BaseModel):
    """Filters, as they stand in a page's address."""

    model_config = ConfigDict(extra="ignore")

    source: str | None = None
    model: str | None = None
    origin: str | None = None
    mode: str | None = None
    outcome: str | None = None
    found_blind: str | None = None
    split: str | None = None
    seed: str | None = None
    min_steps: int | None = None
    max_steps: int | None = None
    search: str = ""
    sort: SortKey | None = None
    down: bool = False
    page: int = Field(default=1, ge=1)


class ChosenRows(NamedTuple):
    """The rows that a query leaves, in its order."""

    rows: list[ListedRow]
    choices: dict[str, dict[str, int]]
    """For each filter, the rows that each of its values would leave."""


def choose(rows: Sequence[ListedRow], query: RowQuery, found_in_steps: Container[str] = ()) -> ChosenRows:
    """`found_in_steps` are the ids of the runs whose steps hold the text that is searched for."""
    if query.seed:
        rows = [row for row in rows if row.seed_id == query.seed]
    if query.min_steps is not None:
        rows = [row for row in rows if row.steps is not None and row.steps >= query.min_steps]
    if query.max_steps is not None:
        rows = [row for row in rows if row.steps is not None and row.steps <= query.max_steps]
    if sought := query.search.strip().casefold():
        rows = [row for row in rows if row.id in found_in_steps or sought in _own_text(row)]
    wanted = {name: value for name in CHOICES if (value := getattr(query, name))}
    values = [*map(attrgetter(*CHOICES), rows)]
    choices, passing = {name: Counter[str]() for name in CHOICES}, set()
    for combination, count in Counter(values).items():
        spelled = dict(zip(CHOICES, map(_spelled, combination), strict=True))
        unmet = [name for name, value in wanted.items() if spelled[name] != value]
        for name in unmet if len(unmet) == 1 else () if unmet else CHOICES:
            choices[name][spelled[name]] += count
        if not unmet:
            passing.add(combination)
    chosen = [row for row, combination in zip(rows, values, strict=True) if combination in passing]
    if query.sort:
        key = attrgetter(query.sort)
        known = sorted((row for row in chosen if key(row) is not None), key=key, reverse=query.down)
        chosen = known + [row for row in chosen if key(row) is None]
    return ChosenRows(chosen, {name: dict(sorted(counts.items())) for name, counts in choices.items()})


def gist_of(text: str | None) -> str:
    return " ".join((text or "")[: 2 * GIST].split())[:GIST]


def _spelled(value: str | bool | None) -> str:
    return ("no", "yes")[value] if isinstance(value, bool) else value or NO_VALUE


def _own_text(row: ListedRow) -> str:
    return joined(row.id, row.task_id, row.source, row.mode, row.who, row.gist, row.detail).casefold()
