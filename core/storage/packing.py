"""Moving a store's files into packs, while others read and write it.

A file is removed only once a pack that holds it is on the disk and announced, and only if it has not changed since.
So a kill leaves each file in one place or in both, and a file that lies by itself is never older than a packed one.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import log
from ..records import digest_bytes
from .checked_files import listed, loose_files, spare_of, whole
from .pack_file import Pack
from .pack_index import PackIndex

FEWEST = 150
"""Files. Fewer are left as they are, so a small run's store stays plain to read."""
MOST_BYTES = 256 << 20
ONLY_RECORD = "0" * 8
"""The key of a record that is alone in its folder. It stays unpacked, so an older warmstart sees it and stops."""


def changing(root: Path) -> FileLock:
    """Held to write over a file, and to remove one that has been packed."""
    return FileLock(root / "locks" / "change")


def pack_files(root: Path, index: PackIndex, cancelled: threading.Event | None) -> None:
    """One process at a time may call it."""
    # A file with no spare is still being written.
    names = [name for name, has_spare in loose_files(root) if has_spare and not name.endswith(f"/{ONLY_RECORD}.json")]
    if len(names) < FEWEST:
        return
    # The files of one job then lie together, and a pack that is lost with its spare costs few traces.
    names.sort(key=lambda name: _written_at(root / name), reverse=True)
    number = max((pack.number for pack in index.on_disk()), default=0)
    while names and not (cancelled and cancelled.is_set()):
        number, packed = number + 1, dict[str, str]()
        try:
            pack = Pack.write(index.folder, number, _next_members(root, names, _most_files(number), packed))
        except (OSError, sqlite3.OperationalError) as error:
            log.warning(f"The files in {root} could not be packed, and stay as they are: {error}")
            return
        index.announce(pack)
        _remove_packed(root, packed)
        remove_locks(root, {Path(name).stem for name in packed})


def remove_locks(root: Path, keys: set[str] | None = None) -> None:
    """Those of these keys, or all. A lock guards the making of a record, so one that is packed needs it no more."""
    for parent in (root / "locks").glob("[0-9a-f][0-9a-f]/"):
        for key in listed(parent):
            if keys is None or key in keys:
                with suppress(Timeout), FileLock(parent / key, blocking=False):
                    (parent / key).unlink(missing_ok=True)


def remove_empty_folders(root: Path) -> None:
    """They count against a quota as files do. Nothing else may be writing to the store."""
    for folder in list(root.glob("*/[0-9a-f][0-9a-f]/")):
        with suppress(OSError):
            folder.rmdir()


def _most_files(number: int) -> int:
    """Packs grow with the store, so that they are few, and none holds a tenth of a large run."""
    return min(1000 + 100 * number, 10_000)


def _written_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


def _next_members(root: Path, names: list[str], most: int, packed: dict[str, str]) -> Iterator[tuple[str, bytes]]:
    """Takes them off the end of `names`, and notes each one's hash in `packed`. A damaged file is left to be mended."""
    size = 0
    while names and len(packed) < most and size < MOST_BYTES:
        if (data := whole(root / (name := names.pop()))) is not None:
            packed[name], size = digest_bytes(data), size + len(data)
            yield name, data


def _remove_packed(root: Path, packed: dict[str, str]) -> None:
    records = [name for name in packed if name.endswith(".json")]
    for name in packed.keys() - records:  # A blob never changes.
        _remove(root / name)
    for start in range(0, len(records), 100):
        with changing(root):
            for name in records[start : start + 100]:
                if digest_bytes(whole(root / name) or b"") == packed[name]:
                    _remove(root / name)


def _remove(path: Path) -> None:
    """The spare goes first, since one that is alone means that its file was lost."""
    spare_of(path).unlink(missing_ok=True)
    path.unlink(missing_ok=True)
