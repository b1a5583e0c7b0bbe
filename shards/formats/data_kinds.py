"""Telling which kind of DATA a path holds, and in which files."""

import re
from pathlib import Path
from typing import Literal

from ...core.errors import InputError
from ..dataset import PACKED_STORE, Dataset
from ..export_destination import was_cut_short
from ..parquet_files import SHARD_GLOB
from .logs.log_files import is_log
from .logs.log_folder import KNOWN_LOGS
from .whowhen_pro.frameworks import split_files

CorpusKind = Literal["warmstart", "whowhen-pro", "whowhen", "logs"]

WHAT_TO_NAME = (
    "Name a run's `out` (it has manifest.json), a Who&When Pro release (it has data/text.jsonl or the like), a folder "
    f"of Who&When logs (1.json, 2.json, ...), or a file or folder of the logs of {KNOWN_LOGS}."
)


def has_store(root: Path) -> bool:
    store = "store" if (root / "manifest.json").is_file() else "store/campaign"
    return (root / store).exists() or (root / PACKED_STORE).exists()


def recognise(root: Path, dataset: Dataset) -> tuple[CorpusKind, list[str]]:
    def relative(paths: list[Path]) -> list[str]:
        return [path.relative_to(root).as_posix() for path in paths]

    if not root.is_dir():
        if not root.is_file():
            raise InputError(f"{root} is not a folder or a file. {WHAT_TO_NAME}")
        return "logs", []
    if was_cut_short(root):
        raise InputError(f"An export to {root} was cut short, so only part of it is there. Run that export again.")
    if has_store(root) or (dataset.lacks_store and any(root.glob(f"data/{SHARD_GLOB}"))):
        return "warmstart", relative(dataset.shards())
    if splits := split_files(root):
        return "whowhen-pro", relative(splits)
    logs = [path for depth in ("", "*/") for path in root.glob(f"{depth}*.json") if re.fullmatch(r"\d+", path.stem)]
    # Our export as ATIF numbers its files too.
    if logs and not any(map(is_log, logs[:3])):
        return "whowhen", relative(sorted(logs, key=lambda path: (path.parent, int(path.stem))))
    return "logs", []
