"""The store of an exported run, as one file: all of it, or only what `verify` needs for some traces."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from ...agents.episode import StoredEpisode
from ...core.errors import log
from ...core.store import Store
from ...core.text import shorten
from ...injector.scheduling.run_plan import RunPlan
from ...seeds.source_runner import load_episode
from ...seeds.task import Task
from ..dataset import PACKED_STORE, Dataset, TraceIndex


def pack_whole(dataset: Dataset, index: TraceIndex, to: Path) -> str:
    """Like the next two, it returns the blob of the index."""
    with _packing(to, dataset.store) as store:
        # Workers need the recipe with its folders. The copy's readers do not.
        if plan := RunPlan.find(dataset.store):
            plan.model_copy(update={"recipe": dataset.manifest.recipe}).save(store)
        return store.put_record_blob(index)


def pack_index(index: TraceIndex, to: Path) -> str:
    with _packing(to) as store:
        return store.put_record_blob(index)


def pack_traces(dataset: Dataset, index: TraceIndex, to: Path) -> str:
    """It starts empty and takes each trace's attempt, task and two episodes, and nothing else.

    No other record is safe: even a scouting of one task quotes the plans for others.
    """
    old = dataset.store
    with _packing(to) as store:
        for number, (trace_id, (_, blob)) in enumerate(index.attempts.items(), start=1):
            store.put_blob(old.get_blob(blob))
            attempt = dataset.attempt(trace_id)
            store.put("tasks", attempt.seed.task, task := old.require("tasks", attempt.seed.task, Task))
            for image in task.problem.images:
                store.put_blob(old.get_blob(image.sha256[:32]))
            for key in filter(None, (attempt.seed.episode, attempt.rollout)):
                store.put("episodes", key, StoredEpisode.pack(load_episode(old, key), store))
            if number % 200 == 0:
                store.pack()
        return store.put_record_blob(index)


@contextmanager
def _packing(to: Path, under: Store | None = None) -> Iterator[Store]:
    """Yields an empty store, which is then packed over the files of `under`."""
    to.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=to))
    yield (store := Store(scratch))
    if under is None:
        store.pack_at_rest()
    with zipfile.ZipFile(to / PACKED_STORE, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for root, spares in (*([(under.root, _spares(under))] if under else ()), (scratch, [])):
            for path in chain(_files(root), spares):
                name = path.relative_to(root)
                if root == scratch or not (scratch / name).exists():
                    with suppress(FileNotFoundError):  # A run that is going on has packed it.
                        packed.write(path, name, zipfile.ZIP_STORED if path.suffix == ".sqlar" else None)
    shutil.rmtree(scratch)


def _files(root: Path) -> Iterator[Path]:
    """The packs are looked for last, since files move into them."""
    for folder in sorted(root.glob("[!.]*"), key=lambda folder: (folder.name == "packs", folder)):
        if folder.name != "locks":
            yield from filter(Path.is_file, [folder, *sorted(folder.rglob("[!.]*"))])


def _spares(store: Store) -> list[Path]:
    """The hidden copies of damaged files. Those of whole files would only double the archive."""
    if damaged := store.damaged_files():
        names = shorten(", ".join(map(str, damaged)), 400)
        log.warning(f"These are missing or damaged, so the copy gets their spares, where they have one: {names}.")
    return [spare for path in damaged for spare in path.parent.glob(f".{path.name}.spare")]
