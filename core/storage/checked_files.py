"""A stored file, with its checksum and its spare.

The **spare** is a hidden copy beside the file, so that the loss of either one costs nothing. Images are most of a
store that has them, and the shards hold them too. So an image's spare is empty, and only marks it.
"""

import errno
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from ..files import write_atomically
from ..records import digest_bytes

SPARE = ".spare"
FILE_NAME = re.compile(r"[0-9a-f]{8,64}(\.json)?")
MEND = "`warmstart generate` restores it."
_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_AS_WRITTEN = re.compile(rb'\{"format": \d+, "record": (.*), "check": "([0-9a-f]{32})"\}', re.DOTALL)

FindImages = Callable[[Collection[str]], Iterable[tuple[str, bytes]]]
"""Looks outside the store for the blobs of these keys, and gives each that it finds once, with its key."""


class DamagedFile(InputError):
    """A stored file that is missing, or is not as it was written."""


def damaged(path: Path) -> DamagedFile:
    return DamagedFile(f"{path} is missing or damaged. Restore it from a copy of the dataset.")


def with_checksum(version: int, record: object) -> bytes:
    text = json.dumps(record)
    return f'{{"format": {json.dumps(version)}, "record": {text}, "check": "{digest_bytes(text.encode())}"}}'.encode()


def is_intact(name: str, data: bytes) -> bool:
    """A record holds its checksum, and a blob is named by it."""
    if not name.endswith(".json"):
        return name.endswith(digest_bytes(data))
    found = _AS_WRITTEN.fullmatch(data)
    return bool(found) and digest_bytes(found[1]).encode() == found[2]


def spare_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{SPARE}")


def for_spare(data: bytes) -> bytes:
    return b"" if _IMAGE.match(data) else data


def write_checked(path: Path, data: bytes) -> None:
    """The file goes first, so a kill never leaves a spare that is ahead of it."""
    write_atomically(path, data)
    write_spare(path, data)


def write_spare(path: Path, data: bytes) -> None:
    """It is not synced: one that is torn is written again from its file."""
    spare_of(path).write_bytes(for_spare(data))


def whole(path: Path, *, spare: bool = False) -> bytes | None:
    """The contents of a file or of its spare, unless that is missing or damaged."""
    try:
        data = (spare_of(path) if spare else path).read_bytes()
        if is_intact(path.name, data):
            return data
        if spare or not path.suffix:
            return None
        # Earlier releases wrote no checksum, so such a file is held to its spare, once it has one.
        envelope = json.loads(data)
        data = with_checksum(envelope["format"], envelope["record"])
        if "check" in envelope:
            return data if envelope == json.loads(data) else None
        return data if whole(path, spare=True) in (None, data) else None
    except (ValueError, LookupError, TypeError):
        return None
    except OSError as error:
        # The last is how a network file system says that a file was packed while it was being read.
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ESTALE):
            return None
        raise


def loose_files(root: Path, folder: str = "*") -> Iterator[tuple[str, bool]]:
    """The name under `root` of each file, with whether it has a spare. Of some, only the spare may be left."""
    for parent in sorted(root.glob(f"{folder}/[0-9a-f][0-9a-f]/")):
        if parent.parent.name != "locks":
            entries = listed(parent)
            spared = {entry[1 : -len(SPARE)] for entry in entries if entry.endswith(SPARE)}
            for name in filter(FILE_NAME.fullmatch, sorted({*entries, *spared})):
                yield f"{parent.parent.name}/{parent.name}/{name}", name in spared


def listed(folder: Path) -> list[str]:
    """A run that ends removes the folders that it has emptied, even while others read."""
    try:
        return os.listdir(folder)  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []
