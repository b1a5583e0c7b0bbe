"""A folder of atomic records and content-addressed blobs. All progress is derived from it.

Each is first a file by itself, with a checksum and a spare, and later a member of a pack. Readers see no difference.
"""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from weakref import WeakValueDictionary

from filelock import FileLock

from .errors import log
from .files import write_atomically
from .records import Record, digest_bytes
from .storage.background_packing import BackgroundPacking
from .storage.checked_files import (
    MEND,
    DamagedFile,
    FindImages,
    damaged,
    loose_files,
    spare_of,
    whole,
    with_checksum,
    write_checked,
)
from .storage.mending import damaged_files, mend_files
from .storage.pack_file import LOSS
from .storage.pack_index import PackIndex
from .storage.packing import ONLY_RECORD, changing, pack_files, remove_empty_folders, remove_locks

__all__ = ["ONLY_RECORD", "DamagedFile", "Store"]

R = TypeVar("R", bound=Record)

_KEY = re.compile(r"[0-9a-f]{8,64}")
_REMOVED = with_checksum(1, None)
"""It takes the place of a record, since a pack may hold that too, and no pack is changed."""
_thread_locks = WeakValueDictionary[tuple[Path, str], threading.Lock]()
_making_a_lock = threading.Lock()


class Store:
    """Records lie at `<folder>/<first two characters of the key>/<key>.json`, and blobs likewise under `blobs/`."""

    def __init__(self, root: Path, *, use_spares: bool = True) -> None:
        """Without `use_spares`, reading a damaged file raises DamagedFile even where its spare is whole."""
        self.root = root
        self.is_shared = True
        """Whether another process may be writing to it."""
        self._use_spares = use_spares
        self._packs = PackIndex(root)
        self._told: set[Path] = set()

    def put(self, folder: str, key: str, record: Record) -> None:
        data = with_checksum(record.stored_format.version, record.model_dump(mode="json"))
        self._write(self._name(folder, key, ".json"), data)

    def get(self, folder: str, key: str, shape: type[R]) -> R | None:
        return self._read(self._name(folder, key, ".json"), shape)

    def remove(self, folder: str, key: str) -> None:
        self._write(self._name(folder, key, ".json"), _REMOVED)

    def require(self, folder: str, key: str, shape: type[R]) -> R:
        return self._require(self._name(folder, key, ".json"), shape)

    def all(self, folder: str, shape: type[R]) -> Iterator[R]:
        return filter(None, (self.get(folder, key, shape) for key in self.keys(folder)))

    def keys(self, folder: str) -> list[str]:
        """Of the records that were put, none of which is read. So some may have been removed since."""
        # In this order, since files move from the first to the second.
        names = [name for name, _ in loose_files(self.root, folder)]
        names += (name for pack in self._packs.on_disk() for name in pack.names(folder))
        return sorted({name.rpartition("/")[2].removesuffix(".json") for name in names})

    def put_blob(self, data: bytes) -> str:
        path = self.root / (name := self._name("blobs", key := digest_bytes(data)))
        if not (path.exists() or any(pack.read(name) == data for pack in self._packs.candidates(name))):
            write_checked(path, data)
        return key

    def get_blob(self, key: str) -> bytes:
        if (data := self._contents(name := self._name("blobs", key))) is None:
            raise damaged(self.root / name)
        return data

    def put_record_blob(self, record: Record) -> str:
        """Store a record under its own hash, so that an edit of it shows."""
        envelope = {"format": record.stored_format.version, "record": record.model_dump(mode="json")}
        return self.put_blob(json.dumps(envelope).encode())

    def get_record_blob(self, key: str, shape: type[R]) -> R:
        return self._require(self._name("blobs", key), shape)

    def blob_path(self, sha256: str) -> Path:
        """Where the blob is, if it is there. It may be a copy, which lasts as long as this object."""
        path = self.root / self._name("blobs", sha256[:32])
        # Where there are packs, even a file that lies by itself may be packed before it is read.
        if self._packs.on_disk():
            with suppress(DamagedFile):
                if not (copy := Path(self._copies.name, path.name)).exists():
                    write_atomically(copy, self.get_blob(path.name))
                return copy
        return path

    def turn(self, key: str) -> AbstractContextManager[object]:
        """Keeps two threads or workers from making the same record. A file's lock costs as much as writing one."""
        return self.lock(key) if self.is_shared else self.thread_lock(key)

    def lock(self, key: str) -> FileLock:
        return FileLock(self.root / self._name("locks", key))

    def thread_lock(self, key: str) -> threading.Lock:
        with _making_a_lock:
            return _thread_locks.setdefault((self.root, key), threading.Lock())

    def pack(self, cancelled: threading.Event | None = None) -> None:
        """Move the files into packs, if there are many. Others may read and write meanwhile, and only one may pack."""
        pack_files(self.root, self._packs, cancelled)

    def packing(self, cancelled: threading.Event) -> BackgroundPacking:
        return BackgroundPacking(partial(self.pack, cancelled))

    def pack_at_rest(self) -> None:
        """Pack, and remove what only writers need. Nothing else may be writing to the store."""
        self.pack()
        if self._packs.on_disk():
            remove_locks(self.root)
            remove_empty_folders(self.root)

    def damaged_files(self) -> list[Path]:
        return damaged_files(self.root, self._packs)

    def mend(self, find_images: FindImages) -> bool:
        """Restore each file and pack from its spare, or its spare from it. Nothing else may be writing to the store.

        Returns False if a file was lost, or had no spare, as in 0.1.0, where others may have been lost unseen.
        """
        return mend_files(self.root, self._packs, find_images)

    def after_loss(self, reopen: Callable[[], None]) -> None:
        """Calls `reopen` if `mend` has found packed files lost. After a kill within it, it is called again."""
        if (mark := self._packs.folder / LOSS).exists():
            reopen()
            mark.unlink()

    @cached_property
    def _copies(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="warmstart-blobs-")

    def _write(self, name: str, data: bytes) -> None:
        if not (path := self.root / name).exists():
            return write_checked(path, data)
        with changing(self.root):
            return write_checked(path, data)

    def _contents(self, name: str) -> bytes | None:
        """None if it was never stored."""
        path = self.root / name
        if (data := whole(path)) is not None:
            return data
        if path.exists() or spare_of(path).exists():
            spare = whole(path, spare=True)
            # A second look, since a run may have written both files since the first, or packed them.
            if (data := whole(path)) is not None:
                return data
            if path.exists() or spare_of(path).exists():
                return self._in_place_of(path, spare)
        for pack in self._packs.candidates(name):
            if (data := pack.read(name)) is not None:
                return data
            if (spare := pack.read(name, spare=True)) is not None or pack.has(name):
                return self._in_place_of(pack.path, spare)
        return None

    def _in_place_of(self, path: Path, spare: bytes | None) -> bytes:
        if spare is None:
            raise damaged(path)
        if not self._use_spares:
            raise DamagedFile(f"{path} is missing or damaged. {MEND}")
        if path not in self._told:
            self._told.add(path)
            log.warning(f"{path} is missing or damaged, so its spare is read in its place. {MEND}")
        return spare

    def _read(self, name: str, shape: type[R]) -> R | None:
        if (data := self._contents(name)) in (None, _REMOVED):
            return None
        path = self.root / name
        try:
            envelope = json.loads(data or b"")
            if not path.suffix and "record" not in envelope:  # In format 1, a record in a blob has no envelope.
                envelope = {"format": 1, "record": envelope}
            return shape.model_validate(shape.stored_format.upgrade(envelope["record"], envelope["format"], path))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise damaged(path) from None

    def _require(self, name: str, shape: type[R]) -> R:
        if (record := self._read(name, shape)) is None:
            raise damaged(self.root / name)
        return record

    def _name(self, folder: str, key: str, suffix: str = "") -> str:
        # Keys are also read from other people's datasets, and must not lead out of the folder.
        if not _KEY.fullmatch(key):
            raise DamagedFile(f"{key!r} is not a key of {self.root}. The dataset was edited; restore it from a copy.")
        return f"{folder}/{key[:2]}/{key}{suffix}"
