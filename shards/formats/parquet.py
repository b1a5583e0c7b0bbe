"""A copy of the dataset itself, in few enough files for a bucket or the Hub, which `verify` still passes."""

import shutil
import zipfile
from collections import Counter
from itertools import groupby
from pathlib import Path

from ...core.errors import InputError, log
from ...core.store import Store
from ...core.text import shorten
from ...injector.scheduling.run_plan import RunPlan
from ..dataset import PACKED_STORE, Dataset
from ..parquet_files import count_rows, is_shard, shard_names, write_shards
from ..publishing import dataset_card
from ..schema import Trace
from .helpers import ExportContext, Traces, save
from .lost_rows import REWRITE, lost_shards


def write(traces: Traces, to: Path, context: ExportContext) -> None:
    """`traces` are the dataset's, or some of them, split by split."""
    if (dataset := context.dataset) is None:
        raise InputError("`parquet` copies a run of warmstart, and these traces are from none. Choose another format.")
    if not (dataset.out / "README.md").is_file():
        raise InputError(f"{dataset.out / 'README.md'} is missing, and it states the tasks' terms. {REWRITE}")
    kept = {}

    def noted(pair: tuple[str, Trace]) -> Trace:
        kept[pair[1].id] = dataset.index.attempts[pair[1].id]
        return pair[1]

    for split, pairs in groupby(traces, key=lambda pair: pair[0]):
        write_shards(to / "data", split, Trace, map(noted, pairs))
    # Contents alone: the copy of a read-only dataset must not be read-only too.
    for path in (*_other_shards(dataset), *(dataset.out / "cards").rglob("*")):
        if path.is_file():
            save(to / path.relative_to(dataset.out), path.read_bytes())
    index = Store(scratch := to / "store").put_record_blob(dataset.index.model_copy(update={"attempts": kept}))
    # Workers need the recipe with its folders. The copy's readers do not.
    RunPlan.load(dataset.store).model_copy(update={"recipe": dataset.manifest.recipe}).save(Store(scratch))
    with zipfile.ZipFile(to / PACKED_STORE, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for root in (dataset.store.root, scratch):
            for path in sorted([*root.rglob("[!.]*"), *(_spares(dataset.store) if root != scratch else ())]):
                name = path.relative_to(root)
                if path.is_file() and name.parts[0] != "locks" and (root == scratch or not (scratch / name).exists()):
                    packed.write(path, name)
    shutil.rmtree(scratch)
    counts = Counter(split for split, _ in kept.values())
    manifest = dataset.manifest.model_copy(update={"index": index, "traces": dict(counts)})
    (to / "manifest.json").write_bytes(manifest.to_file())
    text = dataset_card.header(to) + dataset_card.body_of(dataset.out / "README.md")
    if dropped := len(dataset.index.attempts) - len(kept):
        text += f"\nThis copy leaves out {dropped} flagged trace(s). The counts above include them.\n"
    (to / "README.md").write_text(text, encoding="utf-8")


def _spares(store: Store) -> list[Path]:
    """The hidden copies of damaged files. Those of whole files would only double the archive."""
    if damaged := store.damaged_files():
        names = shorten(", ".join(map(str, damaged)), 400)
        log.warning(f"These are missing or damaged, so the copy gets their spares, where they have one: {names}.")
    return [spare for path in damaged for spare in path.parent.glob(f".{path.name}.spare")]


def _other_shards(dataset: Dataset) -> list[Path]:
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
