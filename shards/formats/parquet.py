"""A copy of the dataset itself, in few enough files for a bucket or the Hub, which `verify` still passes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import yaml

from ...core.errors import InputError
from ...taxonomy.modes import Taxonomy
from ..dataset import OWN_IDS, TAXONOMY, Dataset, Manifest
from ..parquet_files import write_shards
from ..publishing import dataset_card
from ..releasing.packed_stores import pack_whole
from ..releasing.withheld_split import ANSWERS
from ..schema import Run, Trace
from .helpers import ExportContext, Traces, save
from .lost_rows import REWRITE, whole_shards


def write(traces: Traces, to: Path, context: ExportContext) -> None:
    """`traces` are the dataset's, or some of them, split by split. releasing/merged_dataset.py writes a merge."""
    if (dataset := context.dataset) is None:
        raise InputError("`parquet` copies a run of warmstart, and these traces are from none. Choose another format.")
    card, written = card_of(dataset), write_traces(traces, to, context)
    labelled = (name for split, ids in written.items() if split not in context.withheld for name in ids)
    kept = {name: dataset.index.attempts[name] for name in labelled}
    _copy([*whole_shards(dataset), *[dataset.out / ANSWERS] * bool(dataset.manifest.parts)], dataset.out, to)
    copy_cards(dataset, to)
    for part in dataset.parts if dataset.manifest.parts else ():
        _copy_part(part, to / part.out.relative_to(dataset.out))
    index = pack_whole(dataset, dataset.index.model_copy(update={"attempts": kept}), to)
    counts = Counter(split for split, _ in kept.values())
    manifest = dataset.manifest.model_copy(update={"index": index, "traces": dict(counts), "version": context.version})
    (to / "manifest.json").write_bytes(manifest.to_file())
    save_taxonomy(context.taxonomy, manifest, to)
    text = dataset_card.header(to) + card
    if dropped := len(dataset.index.attempts) - len(kept):
        text += f"\nThis copy leaves out {dropped} flagged trace(s). The counts above include them.\n"
    (to / "README.md").write_text(text, encoding="utf-8")


def write_traces(traces: Traces, to: Path, context: ExportContext) -> dict[str, list[str]]:
    """Returns the ids in each split. In a withheld one, the columns that only a trace has are null."""
    written: defaultdict[str, list[str]] = defaultdict(list)

    def row(pair: tuple[str, Trace]) -> Run:
        split, trace = pair
        written[split].append(trace.id)
        return Run(**{name: getattr(trace, name) for name in Run.model_fields}) if split in context.withheld else trace

    for split, pairs in groupby(traces, key=lambda pair: pair[0]):
        write_shards(to / "data", split, Trace, map(row, pairs))
    return written


def save_taxonomy(taxonomy: Taxonomy, manifest: Manifest, to: Path) -> None:
    """For a copy whose store is then deleted. The built-in one needs no file."""
    if manifest.recipe.get("taxonomy") or taxonomy != Taxonomy.load():
        save(to / TAXONOMY, yaml.safe_dump(taxonomy.model_dump(mode="json"), sort_keys=False).encode())


def card_of(dataset: Dataset) -> str:
    """Its text, with the user's edits. One that an earlier version wrote gets the sentence on built-in systems."""
    if not (path := dataset.out / "README.md").is_file():
        raise InputError(f"{path} is missing, and it states the tasks' terms. {REWRITE}")
    text, sentence = dataset_card.unstamped(dataset_card.body_of(path)), dataset_card.built_in_systems()
    return text if sentence in text else f"{text}\n{sentence}\n"


def copy_cards(dataset: Dataset, to: Path) -> None:
    _copy((dataset.out / "cards").rglob("*"), dataset.out, to)


def _copy_part(part: Dataset, to: Path) -> None:
    pack_whole(part, part.index, to)
    copy_cards(part, to)
    _copy((part.out / name for name in ("manifest.json", "README.md", OWN_IDS)), part.out, to)


def _copy(paths: Iterable[Path], root: Path, to: Path) -> None:
    """Contents alone: the copy of a read-only dataset must not be read-only too."""
    for path in filter(Path.is_file, paths):
        save(to / path.relative_to(root), path.read_bytes())
