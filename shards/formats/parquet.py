"""A copy of the dataset itself, in few enough files for a bucket or the Hub, which `verify` still passes."""

import shutil
import zipfile
from collections import Counter
from itertools import groupby
from pathlib import Path

from ...core.errors import InputError
from ...core.store import Store
from ...injector.scheduling.run_plan import RunPlan
from ..dataset import PACKED_STORE
from ..parquet_files import write_shards
from ..publishing import dataset_card
from ..schema import Trace
from .helpers import ExportContext, Traces, save


def write(traces: Traces, to: Path, context: ExportContext) -> None:
    """`traces` are the dataset's, or some of them, split by split."""
    if (dataset := context.dataset) is None:
        raise InputError("`parquet` copies a run of warmstart, and these traces are from none. Choose another format.")
    kept = {}

    def noted(pair: tuple[str, Trace]) -> Trace:
        kept[pair[1].id] = dataset.index.attempts[pair[1].id]
        return pair[1]

    for split, pairs in groupby(traces, key=lambda pair: pair[0]):
        write_shards(to / "data", split, Trace, map(noted, pairs))
    # Contents alone: the copy of a read-only dataset must not be read-only too.
    for path in (path for name in ("seeds", "attempts", "cards") for path in (dataset.out / name).rglob("*")):
        if path.is_file():
            save(to / path.relative_to(dataset.out), path.read_bytes())
    index = Store(scratch := to / "store").put_record_blob(dataset.index.model_copy(update={"attempts": kept}))
    # Workers need the recipe with its folders. The copy's readers do not.
    RunPlan.load(dataset.store).model_copy(update={"recipe": dataset.manifest.recipe}).save(Store(scratch))
    with zipfile.ZipFile(to / PACKED_STORE, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for root in (dataset.store.root, scratch):
            for path in sorted(root.rglob("[!.]*")):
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
