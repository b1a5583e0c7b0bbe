"""The benchmarks whose tasks a copy of a run holds, and which forbid resharing or are gated."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import InputError
from ...core.settings_files import read_yaml
from ..dataset import PARTS


def restricted_benchmarks(out: Path) -> list[str]:
    """The store keeps every task that was run, also of a source that made no trace, or has left the recipe.

    Both the saved cards and the rows are asked, so that no one missing file hides a benchmark.
    """
    cards = (each for run in ("", f"{PARTS}/*/") for each in out.glob(f"{run}cards/benchmarks/*-{'[0-9a-f]' * 8}"))
    names = {folder.name[:-9] for folder in cards if _restricts(folder)}
    for path in (path for part in ("data", "seeds") for path in out.glob(f"{part}/*.parquet")):
        with suppress(pa.ArrowException, OSError, KeyError), pq.ParquetFile(path) as file:
            rows = file.read(["benchmark", "shareable"]).to_pylist()
            names |= {row["benchmark"] for row in rows if row["shareable"] is False}
    return sorted(names)


def _restricts(folder: Path) -> bool:
    """Terms that cannot be read are taken to be the strict ones."""
    try:
        card = read_yaml(folder / "card.yaml")
        return "name" not in card or card.get("shareable", True) is not True or "access" in (card.get("needs") or ())
    except (InputError, TypeError, AttributeError):
        return True
