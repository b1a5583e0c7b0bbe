"""A folder of atomic records and content-addressed blobs. All progress is derived from it.

Each file has a checksum, and a hidden copy beside it, its **spare**, so that the loss of either one costs nothing.
Images are most of a store that has them, and the shards hold them too. So an image's spare is empty, and only marks it.
"""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from .errors import InputError, log
from .files import write_atomically
from .records import Record, digest_bytes

R = TypeVar("R", bound=Record)

_SPARE = ".spare"
_NAME = re.compile(r"[0-9a-f]{8,64}(\.json)?")
_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_MEND = "`warmstart generate` restores it."


class DamagedFile(InputError):
    """A stored file that is missing, or is not as it was written."""


class Store:
    """Records lie at `<folder>/<first two characters of the key>/<key>.json`, and blobs likewise under `blobs/`."""

    def __init__(self, root: Path, *, use_spares: bool = True) -> None:
        """Without `use_spares`, reading a damaged file raises DamagedFile even where its spare is whole."""
        self.root = root
        self._use_spares = use_spares
        self._told: set[Path] = set()

    def put(self, folder: str, key: str, record: Record) -> None:
        _write(self._path(folder, key, ".json"), _with_checksum(_envelope(record)))

    def get(self, folder: str, key: str, shape: type[R]) -> R | None:
        path = self._path(folder, key, ".json")
        return self._read(path, shape) if path.exists() or _spare_of(path).exists() else None

    def remove(self, folder: str, key: str) -> None:
        _spare_of(path := self._path(folder, key, ".json")).unlink(missing_ok=True)
        path.unlink(missing_ok=True)

    def require(self, folder: str, key: str, shape: type[R]) -> R:
        return self._read(self._path(folder, key, ".json"), shape)

    def all(self, folder: str, shape: type[R]) -> Iterator[R]:
        return (self._read(path, shape) for path in self._files(folder))

    def keys(self, folder: str) -> list[str]:
        """Of the records that are there, none of which is read."""
        parents = self.root.glob(f"{folder}/[0-9a-f][0-9a-f]/")
        return sorted(name[:-5] for parent in parents for name in os.listdir(parent) if _NAME.fullmatch(name))  # noqa: PTH208

    def put_blob(self, data: bytes) -> str:
        key = digest_bytes(data)
        if not (path := self._path("blobs", key)).exists():
            _write(path, data)
        return key

    def get_blob(self, key: str) -> bytes:
        return self._contents(self._path("blobs", key))

    def put_record_blob(self, record: Record) -> str:
        """Store a record under its own hash, so that an edit of it shows."""
        return self.put_blob(json.dumps(_envelope(record)).encode())

    def get_record_blob(self, key: str, shape: type[R]) -> R:
        return self._read(self._path("blobs", key), shape)

    def blob_path(self, sha256: str) -> Path:
        return self._path("blobs", sha256[:32])

    def lock(self, key: str) -> FileLock:
        """Keeps two threads or workers from paying for the same thing."""
        return FileLock(self._path("locks", key))

    def damaged_files(self) -> list[Path]:
        return [path for path in self._files("*") if _whole(path) is None]

    def mend(self, find_image: Callable[[str], bytes | None]) -> bool:
        """Restore each file from its spare, or its spare from it. Nothing else may be writing to the store.

        `find_image` looks elsewhere for the blob of a key. Returns False if a file was lost, or had no spare, as in
        a store of 0.1.0, where others may have been lost unseen.
        """
        guarded = True
        for path in self._files("*"):
            data, spare, has_spare = _whole(path), _whole(path, spare=True), _spare_of(path).exists()
            guarded &= has_spare
            if data is not None:
                if has_spare and spare is None and not _IMAGE.match(data):
                    log.warning(f"{_spare_of(path)} was damaged, and has been written again. Nothing was lost.")
                if not has_spare or (spare != data and not _IMAGE.match(data)):
                    _write_spare(path, data)
            elif (data := spare if spare is not None or path.suffix else find_image(path.name)) is not None:
                _write(path, data)
                log.warning(f"{path} was missing or damaged, and has been restored. Nothing was lost.")
            else:
                guarded = False
                _spare_of(path).unlink(missing_ok=True)
                if path.exists():
                    path.replace(path.with_name(f".{path.name}.damaged"))
                log.warning(f"{path} is missing or damaged, and has no spare. It is made again where it can be.")
        return guarded

    def _files(self, folder: str) -> list[Path]:
        """Those that are there, and those of which only the spare is."""
        return sorted(
            {
                parent / name
                for parent in self.root.glob(f"{folder}/[0-9a-f][0-9a-f]/")
                if parent.parent != self.root / "locks"
                for entry in (path.name for path in parent.iterdir())
                if _NAME.fullmatch(name := entry[1 : -len(_SPARE)] if entry.endswith(_SPARE) else entry)
            }
        )

    def _contents(self, path: Path) -> bytes:
        if (data := _whole(path)) is not None:
            return data
        if (data := _whole(path, spare=True)) is None:
            raise _damaged(path)
        if not self._use_spares:
            raise DamagedFile(f"{path} is missing or damaged. {_MEND}")
        # A second look, since a run may have written both files since the first.
        if path not in self._told and _whole(path) is None:
            self._told.add(path)
            log.warning(f"{path} is missing or damaged, so its spare is read in its place. {_MEND}")
        return data

    def _read(self, path: Path, shape: type[R]) -> R:
        data = self._contents(path)
        try:
            envelope = json.loads(data)
            if not path.suffix and "record" not in envelope:  # In format 1, a record in a blob has no envelope.
                envelope = {"format": 1, "record": envelope}
            return shape.model_validate(shape.stored_format.upgrade(envelope["record"], envelope["format"], path))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _damaged(path) from None

    def _path(self, folder: str, key: str, suffix: str = "") -> Path:
        # Keys are also read from other people's datasets, and must not lead out of the folder.
        if not re.fullmatch(r"[0-9a-f]{8,64}", key):
            raise DamagedFile(f"{key!r} is not a key of {self.root}. The dataset was edited; restore it from a copy.")
        return self.root / folder / key[:2] / f"{key}{suffix}"


def _envelope(record: Record) -> dict:
    return {"format": record.stored_format.version, "record": record.model_dump(mode="json")}


def _checksum(envelope: dict) -> str:
    return digest_bytes(json.dumps(envelope["record"]).encode())


def _with_checksum(envelope: dict) -> bytes:
    return json.dumps(envelope | {"check": _checksum(envelope)}).encode()


def _write(path: Path, data: bytes) -> None:
    """The file goes first, so a kill never leaves a spare that is ahead of it."""
    write_atomically(path, data)
    _write_spare(path, data)


def _whole(path: Path, *, spare: bool = False) -> bytes | None:
    """The contents of a file or of its spare, unless that is missing or damaged."""
    try:
        data = (_spare_of(path) if spare else path).read_bytes()
        if not path.suffix:
            return data if digest_bytes(data) == path.name else None
        envelope = json.loads(data)
        if "format" not in envelope:
            return None
        if spare or "check" in envelope:
            return data if envelope["check"] == _checksum(envelope) else None
        # Earlier releases wrote no checksum, so such a file is held to its spare, once it has one.
        data = _with_checksum(envelope)
        return data if _whole(path, spare=True) in (None, data) else None
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return None


def _spare_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{_SPARE}")


def _write_spare(path: Path, data: bytes) -> None:
    """It is not synced: one that a power cut tears is written again from its file."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        scratch.write_bytes(b"" if _IMAGE.match(data) else data)
        scratch.replace(_spare_of(path))
    finally:
        scratch.unlink(missing_ok=True)


def _damaged(path: Path) -> DamagedFile:
    return DamagedFile(f"{path} is missing or damaged. Restore it from a copy of the dataset.")
