"""Noticing that a dataset has fewer rows than its manifest promises, and which files held them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from ...core.errors import InputError, log
from ...core.text import shorten
from .. import parquet_files
from ..export_destination import MANIFEST

MISSING, DAMAGED = "the shard is missing", "the shard is not a whole Parquet file"
REWRITE = "Run `warmstart generate` again, which rewrites it from the store, or restore it from a copy."


class LostShard(NamedTuple):
    """A shard that is missing, or cannot be opened."""

    file: str
    rows: int
    fault: str


def lost_shards(root: Path, part: str, files: Sequence[str], promised: Mapping[str, int]) -> list[LostShard]:
    """`promised` has the rows of each split of the folder `part`. One that has them all may lie in any files."""
    held, damaged, size = Counter[str](), set[str](), parquet_files.SHARD_ROWS
    for file in files:
        try:
            held[Path(file).stem.rpartition("-")[0]] += parquet_files.count_rows(root / file)
        except InputError:
            damaged.add(file)
    expected = {
        f"{part}/{split}-{start // size:05d}.parquet": min(size, count - start)
        for split, count in promised.items()
        if held[split] < count
        for start in range(0, count, size)
    }
    return [
        LostShard(file, expected.get(file, 1), DAMAGED if file in damaged else MISSING)
        for file in sorted(damaged | (expected.keys() - set(files)))
    ]


def warn_if_short(root: Path, files: Sequence[str], rows: int) -> None:
    """For an export in someone else's format. Its owner may have removed rows on purpose, so it is no error."""
    try:
        said = yaml.safe_load((root / MANIFEST).read_bytes())
        count, numbered = int(said["count"]), said["export"] == "whowhen"
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        return
    if rows < count:
        names = {Path(file).name for file in files}
        gone = [name for n in range(1, count + 1) if (name := f"{n}.json") not in names] if numbered else []
        which = f"It lacks {shorten(', '.join(gone), 200)}" if gone else f"They lie in {', '.join(files)}"
        log.warning(f"{root} was exported with {count} traces, and holds {rows}. {which}.")
