"""Moving a staged publication into OUT. Every step leaves a whole dataset, and all of it can be done again."""

import os
import shutil
from pathlib import Path

from ...core.errors import log
from ...core.files import exchange, hash_of, replacing, write_atomically
from ...core.interrupts import interrupt_deferred
from ...core.store import Store
from . import dataset_card
from .card_edits import card_with_edits
from .publication import PENDING, STAGE, TABLES, Publication

SET_ASIDE = "set-aside"
"""The folder of OUT for a file that was in the way, and that we did not write as it is."""


def move_in(out: Path, store: Store) -> None:
    """Finish the publication that is pending, if any, and clear the stage."""
    stage, new = out / STAGE, Publication.pending(out)
    with interrupt_deferred():
        # A stage that was damaged since is dropped. The run publishes anew from the store.
        if new and all(hash_of(stage / name) == sha for name, sha in new.shards.items()):
            _swap(out, new)
            new.save(store)
        (out / PENDING).unlink(missing_ok=True)
        for table in TABLES:
            _rescue(out, table, new)
        shutil.rmtree(stage, ignore_errors=True)


def set_aside(out: Path, name: str, why: str) -> None:
    """Keep a copy of a file that is about to be replaced."""
    path = Path(name)
    copy = out / SET_ASIDE / path.with_stem(f"{path.stem}.{(hash_of(out / name) or '')[:8]}")
    if (out / name).stat().st_size:
        with replacing(copy) as scratch:
            shutil.copyfile(out / name, scratch)
        log.warning(f"{out / name} {why}. It is replaced, and what it held is now in {copy}.")
    else:
        log.warning(f"{out / name} was empty, and is written again.")


def _swap(out: Path, new: Publication) -> None:
    changes = {table: new.changes(out, table) for table in TABLES}
    card = card_with_edits(out, new, set_aside)
    readme = (out / "README.md").resolve()
    arriving = [name for names in changes.values() for name in names if not (out / name).exists()]
    if new.retired or arriving or any(len(names) > 1 for names in changes.values()):
        # The card tells `datasets` the shards' names, and cannot change in the same step as they do.
        write_atomically(readme, card(dataset_card.configs(new.shards, f"{STAGE}/")))
    for table, names in changes.items():
        if len(names) > 1:
            _swap_folder(out, table, new)
        elif names and names[0] in new.shards:
            with replacing(out / STAGE / "next" / "shard") as scratch:
                _link(out / STAGE / names[0], scratch)
            (out / table).mkdir(exist_ok=True)
            (out / STAGE / "next" / "shard").replace(out / names[0])
        elif names:
            (out / names[0]).unlink()
        (out / table).mkdir(exist_ok=True)
    write_atomically(out / "manifest.json", new.manifest.encode())
    write_atomically(readme, card(dataset_card.configs(new.shards)))


def _swap_folder(out: Path, table: str, new: Publication) -> None:
    """Rows move between shards as a run grows, so several shards must change in one step: the folder is exchanged."""
    live, twin = (out / table).resolve(), out / STAGE / "next" / table
    _rescue(out, table, new)
    shutil.rmtree(twin, ignore_errors=True)
    live.mkdir(exist_ok=True)
    ours = [name.removeprefix(f"{table}/") for name in (*new.shards, *new.retired) if name.startswith(f"{table}/")]
    shutil.copytree(live, twin, True, lambda folder, _: ours if Path(folder) == live else [], _link)
    for shard in (out / STAGE / table).glob("*.parquet"):
        _link(shard, twin / shard.name)
    if not exchange(twin, live):
        # For an instant there is no folder. `datasets` and our own readers have the stage meanwhile.
        (old := out / STAGE / "old").mkdir(exist_ok=True)
        shutil.rmtree(old / table, ignore_errors=True)
        live.rename(old / table)
        twin.rename(live)


def _rescue(out: Path, table: str, new: Publication | None) -> None:
    """Bring back from a folder that was swapped out what the user put in it after its twin was made."""
    live, swapped = (out / table).resolve(), out / STAGE / "old" / table
    if swapped.is_dir() and not live.exists():
        swapped.rename(live)
    ours = {*new.shards, *new.retired} if new else set()
    for folder in (swapped, out / STAGE / "next" / table):
        for path in list(folder.iterdir()) if folder.is_dir() else ():
            if new and f"{table}/{path.name}" not in ours and not os.path.lexists(live / path.name):
                path.rename(live / path.name)


def _link(source: Path | str, target: Path | str) -> None:
    """A copy where there are no hard links, as on a memory stick."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
