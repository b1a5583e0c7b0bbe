"""Writing a file or a folder all at once, locking a folder, and the folder for what is cached."""

import ctypes
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from .errors import InputError

_AT_FDCWD = -100
_EXCHANGE = 2
"""RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that then takes the place of `path`, so that a reader sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        sync(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    file = os.open(path, os.O_RDONLY)
    try:
        os.fsync(file)
    finally:
        os.close(file)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step. False, with nothing changed, where the file system cannot, as with NFS."""
    libc, (first, second) = ctypes.CDLL(None), map(os.fsencode, (one, other))
    if hasattr(libc, "renameat2"):
        return libc.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE) == 0
    return hasattr(libc, "renamex_np") and libc.renamex_np(first, second, _EXCHANGE) == 0


def hash_of(path: Path) -> str | None:
    """The SHA-256 of a file, or None if there is none."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, IsADirectoryError):
        return None


@contextmanager
def exclusive(lock_file: Path, folder: Path, option: str) -> Iterator[None]:
    """Take `folder`, which the user named with `option`, for this process alone."""
    lock = FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another warmstart is working in {folder}. Wait for it, or name another `{option}`."
        ) from None
    except OSError as error:
        raise InputError(f"{option}: cannot write to {folder}: {error.strerror}. Name another folder.") from None
    try:
        yield
    finally:
        lock.release()


def cache_dir() -> Path:
    """Where converted models and virtual environments are kept. It is safe to delete."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("WARMSTART_CACHE") or shared / "warmstart").resolve()
