"""Training rows as `<split>.jsonl`, written so that `datasets` reads them as they are."""

import json
import tempfile
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from ....core.files import hash_of
from ....core.text import Json, render
from ...schema import Trace
from ..helpers import ExportContext, append_line

Rows = Iterable[tuple[str, Json]]
"""Each with its split."""

_CARD = Path(__file__).parents[1] / "templates" / "training_card.jinja"
_ABOUT = {"id": "string", "shareable": "bool", "origin": "string", "benchmark": "string"}
_LABEL = {"who": "string", "when": "int64", "mode": "string"}
_DEPTH = 6
"""Down to the names of a tool call's arguments."""


def about(trace: Trace, context: ExportContext) -> Json:
    """The columns that no trainer reads."""
    known = dict(trace) | {"origin": context.origin(trace), "mode": trace.mode or None}
    return {name: known[name] for name in _ABOUT | _LABEL}


def save_rows(rows: Rows, to: Path) -> tuple[list[Path], bool]:
    """Returns the files, and whether they have `images`. With no image it goes, since TRL would ask for a vision model.

    Rows go by id, which says nothing of a row. But `datasets` takes its types from a file's first 10 MB, so the first
    row of each shape leads.
    """
    places: list[tuple[str, str, int]] = []
    leaders: dict[Hashable, str] = {}
    has_images = False
    with tempfile.TemporaryFile(dir=to) as waiting:
        for split, row in rows:
            places.append((split, row["id"], waiting.tell()))
            waiting.write(json.dumps(row).encode() + b"\n")
            has_images |= bool(row.get("images"))
            for shape in set(_shapes(row, (split,))):
                leaders[shape] = min(leaders.get(shape, row["id"]), row["id"])
        leading = set(leaders.values())
        for split, _, start in sorted(places, key=lambda place: (place[1] not in leading, place[1])):
            waiting.seek(start)
            row = json.loads(waiting.readline())
            append_line(to / f"{split}.jsonl", {name: row[name] for name in row if has_images or name != "images"})
    return sorted({to / f"{split}.jsonl" for split, _, _ in places}), has_images


def save_with_card(rows: Rows, to: Path, format: str, columns: Mapping[str, str | list[str]]) -> None:
    """The card declares each column's type, as `datasets` names it. A type in a list stands for a list of those."""
    files, has_images = save_rows(rows, to)
    types = {**_ABOUT, **_LABEL, **columns, **({"images": ["string"]} if has_images else {})}
    features = [
        {"name": name, "list": kind[0]} if isinstance(kind, list) else {"name": name, "dtype": kind}
        for name, kind in types.items()
    ]
    config = {
        "config_name": "default",
        # `datasets` caches a local folder by its name and this header alone, and would go on serving old rows.
        "description": " ".join(["contents", *(str(hash_of(file))[:16] for file in files)]),
        "data_files": [{"split": file.stem, "path": file.name} for file in files],
    }
    header = {"tags": ["trl", "warmstart"], "configs": [config], "dataset_info": {"features": features}}
    text = render(_CARD, header=yaml.safe_dump(header, sort_keys=False).strip(), format=format)
    (to / "README.md").write_text(text + "\n", encoding="utf-8")


def _shapes(value: Any, path: tuple[str, ...]) -> Iterator[Hashable]:
    yield path, frozenset(value) if isinstance(value, dict) else type(value)
    if isinstance(value, dict | list) and len(path) <= _DEPTH:
        for name, inner in value.items() if isinstance(value, dict) else (("", each) for each in value):
            yield from _shapes(inner, (*path, name))
