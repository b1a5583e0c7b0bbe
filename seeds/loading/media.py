"""A task's images and its video. Raises ValueError."""

import glob
import re
from functools import lru_cache
from pathlib import Path, PurePosixPath

from ...agents.image_limits import fit
from ...agents.problem import Attachment, Video
from ...agents.tools.frames import try_out
from ...core.files import cache_dir, write_atomically
from ...core.records import digest_bytes
from ...models.image_parts import media_type
from ...models.reply import Refused
from .attachments import REMEMBERED, AttachmentReader
from .data_source import DataSource

_KEY = re.compile(r"\b[0-9a-f]{32}\b")


class MediaReader:
    """Reads each file once, however many tasks name it."""

    def __init__(self, source: DataSource, attachments: AttachmentReader) -> None:
        self._source, self._attachments = source, attachments
        self._within_limits = lru_cache(REMEMBERED)(_within_limits)
        self.video = lru_cache(REMEMBERED)(self._video)

    def images(self, filled: list[tuple[str, str]]) -> list[Attachment]:
        """From templates and their texts. A line names a file, or is a cell that holds an image's bytes."""
        found: list[Attachment] = []
        for template, text in filled:
            for line in text.splitlines():
                if held := next(filter(None, map(self._source.embedded.get, _KEY.findall(line))), None):
                    found.append(_cached(_fit(held, "the image in its cell"), f"image_{len(found) + 1}"))
                else:
                    found += (self._within_limits(**dict(each)) for each in self._attachments.of(template, line))
        return found

    def _video(self, name: str) -> Video | None:
        if not name:
            return None
        paths = [] if ".." in PurePosixPath(name).parts or name[0] == "/" else self._source.find(glob.escape(name))
        if not paths or not paths[0].is_file():
            raise self._source.missing(name)
        try:
            try_out(paths[0])
        except Refused as error:
            raise ValueError(f"cannot use {paths[0]}: {error} Replace it, or remove the row.") from None
        return Video.of(paths[0])


def _within_limits(name: str, sha256: str, path: Path) -> Attachment:
    fitted = _fit(data := path.read_bytes(), path)
    return Attachment(name=name, sha256=sha256, path=path) if fitted is data else _cached(fitted, name)


def _fit(data: bytes, where: Path | str) -> bytes:
    try:
        return fit(data)
    except ValueError as error:
        raise ValueError(f"cannot use {where}: {error}. Replace it, or remove the row.") from None


def _cached(data: bytes, stem: str) -> Attachment:
    suffix = media_type(data).removeprefix("image/")
    if not (path := cache_dir() / "images" / f"{digest_bytes(data)}.{suffix}").exists():
        write_atomically(path, data)
    return Attachment.of(path, f"{stem}.{suffix}")
