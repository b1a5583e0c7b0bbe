"""Noticing that a dataset has fewer rows than its manifest promises, and which files held them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from ...core.errors import log
from ...core.store import DamagedFile
from ...core.text import shorten
from ..dataset import Dataset
from ..export_destination import MANIFEST
from ..parquet_files import SHARD_ROWS, count_rows, is_shard, shard_name, shard_names, split_in

MISSING, DAMAGED = "the shard is missing", "the shard is not a whole Parquet file"
REWRITE = "Run `warmstart generate` again, which rewrites it from the store, or restore it from a copy."


class LostShard(NamedTuple):
    """A shard that is missing, or cannot be opened."""

    file: str
    rows: int
    fault: str


def lost_shards(root: Path, files: Sequence[str], promised: Mapping[str, int]) -> list[LostShard]:
    """Of the `files` that should be there. A split that has the rows it was `promised` may have them in fewer files."""
    held, unread = Counter[str](), []
    for file in files:
        try:
            held[split_in(Path(file))] += count_rows(root / file)
        except DamagedFile:
            unread.append(Path(file))
    rows = {
        shard_name(split, number): min(SHARD_ROWS, count - start)
        for split, count in promised.items()
        for number, start in enumerate(range(0, count, SHARD_ROWS))
    }
    return [
        LostShard(file.as_posix(), rows.get(file.name, 1), DAMAGED if (root / file).exists() else MISSING)
        for file in unread
        if (root / file).exists() or held[split_in(file)] < promised.get(split_in(file), 0)
    ]


def warn_if_short(root: Path, files: Sequence[str], rows: int) -> None:
    """For an export in someone else's format. Its owner may have removed rows on purpose, so it is no error."""
    try:
        said = yaml.safe_load((root / MANIFEST).read_bytes())
        count, numbered = int(said["count"]), said["export"] == "whowhen"
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError, OverflowError):
        return
    if rows < count:
        names = {Path(file).name for file in files}
        gone = [name for n in range(1, count + 1) if (name := f"{n}.json") not in names] if numbered else []
        which = f"It lacks {shorten(', '.join(gone), 200)}" if gone else f"They lie in {', '.join(files)}"
        log.warning(f"{root} was exported with {count} traces, and holds {rows}. {which}.")


def whole_shards(dataset: Dataset) -> list[Path]:
    """Those of seeds/ and attempts/ that are whole. No trace needs one, so a lost one is only named."""
    out, funnel, whole = dataset.out, dataset.manifest.funnel, []
    for part, rows in (("seeds", funnel.seeds.get("admitted", 0)), ("attempts", funnel.attempts)):
        # The manifest does not count seeds by split. Each split that has a trace has that trace's seed.
        promised = dict.fromkeys(dataset.manifest.traces, 1) if part == "seeds" else {"train": rows}
        names = {*shard_names(promised), *(path.name for path in out.glob(f"{part}/*") if is_shard(path))}
        files = [f"{part}/{name}" for name in sorted(names)]
        lost = {shard.file: shard.fault for shard in lost_shards(out, files, promised)}
        whole += (own := [out / file for file in files if file not in lost and (out / file).exists()])
        if (held := sum(map(count_rows, own))) < rows or lost:
            which = "; ".join(f"{file}: {fault}" for file, fault in lost.items()) or f"A shard of {part}/ is missing"
            log.warning(f"The copy has {held} of the {rows} {part}. {which}. {REWRITE}")
    return whole
