"""Finding what is damaged in a store, and restoring it."""

from pathlib import Path

from ..errors import log
from .checked_files import FindImages, for_spare, loose_files, spare_of, whole, write_checked, write_spare
from .pack_file import LOSS, Pack
from .pack_index import PackIndex


def damaged_files(root: Path, index: PackIndex) -> list[Path]:
    # A second look, since a run may have packed the file meanwhile.
    unread = [path for name, _ in loose_files(root) if whole(path := root / name) is None]
    loose = [path for path in unread if path.exists() or spare_of(path).exists()]
    return [*loose, *(pack.path for pack in index.on_disk() if not pack.is_whole())]


def mend_files(root: Path, index: PackIndex, find_images: FindImages) -> bool:
    """As `Store.mend` describes."""
    guarded, lost = True, list[Path]()
    for name, has_spare in loose_files(root):
        data, spare = whole(path := root / name), whole(path, spare=True)
        guarded &= has_spare
        if data is not None:
            if has_spare and spare is None and for_spare(data):
                log.warning(f"{spare_of(path)} was damaged, and has been written again. Nothing was lost.")
            if not has_spare or (spare != data and for_spare(data)):
                write_spare(path, data)
        elif spare is not None:
            _restore(path, spare)
        else:
            lost.append(path)
    blobs = {path.name: path for path in lost if not path.suffix}
    for key, image in find_images(blobs) if blobs else ():
        _restore(blobs[key], image)
        lost.remove(blobs[key])
    for path in lost:
        spare_of(path).unlink(missing_ok=True)
        if path.exists():
            path.replace(path.with_name(f".{path.name}.damaged"))
        log.warning(f"{path} is missing or damaged, and has no spare. It is made again where it can be.")
    return _mend_packs(index, find_images) and guarded and not lost


def _restore(path: Path, data: bytes) -> None:
    write_checked(path, data)
    log.warning(f"{path} was missing or damaged, and has been restored. Nothing was lost.")


def _mend_packs(index: PackIndex, find_images: FindImages) -> bool:
    for unfinished in index.folder.glob(".*.tmp"):
        unfinished.unlink()
    index.prepare()
    packs = index.on_disk()
    all_there = [pack.mend(find_images) for pack in packs]
    gone = index.gone()
    for number in gone:
        log.warning(f"Pack {number} is missing from {index.folder}, with its spare. It is made again where it can be.")
        (index.folder / LOSS).touch()
        Pack.write(index.folder, number, [])  # So that this is said once.
    if (now := index.on_disk()) != packs:
        index.announce(now[-1])
    return all(all_there) and not gone
