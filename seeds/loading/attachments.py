"""The files that enter the sandbox with a task."""

import glob
from functools import lru_cache
from pathlib import Path, PurePosixPath

from ...agents.problem import Attachment
from .data_source import DataSource

MAX_BYTES = 2 << 30
"""For one task, since they are copied into each episode's sandbox."""
REMEMBERED = 4096
"""The latest files that were read. A benchmark may have one for each task."""


class AttachmentReader:
    """Finds and hashes each file once, however many tasks name it. Raises ValueError."""

    def __init__(self, source: DataSource) -> None:
        self._source = source
        self._named = lru_cache(REMEMBERED)(self._read)

    def of(self, template: str, text: str) -> list[Attachment]:
        """What a filled-in template names: on each line a file, a folder, or with `/*` all that a folder holds."""
        own = template.partition("{")[0].rpartition("/")[0] if "{" in template else template
        found: list[Attachment] = []
        # A row with an empty cell leaves only the template's own folder, and has no attachment.
        for name in (line.strip() for line in text.splitlines()):
            if not name or (name.rstrip("/") == own and "{" in template):
                continue
            rest = PurePosixPath(name.removeprefix(f"{own}/" if own else "") if name != own else "")
            if rest.is_absolute() or ".." in rest.parts:
                raise ValueError(f"{name!r} leads out of its folder. A row may not hold '..' or an absolute path.")
            found += self._named(name.rstrip("/"))
        return found

    def _read(self, name: str) -> list[Attachment]:
        inside = name.endswith("/*")
        name = name.removesuffix("/*")
        paths = self._source.find(glob.escape(name))
        if not paths:
            raise self._source.missing(name)
        top = paths[0]
        files = [path for path in sorted(top.rglob("*")) if path.is_file()] if top.is_dir() else [top]
        if not files or not files[0].is_file():
            raise ValueError(f"{top} holds no plain file. Name a file, or a folder of files.")
        _check_size(files)
        base = top if inside and top.is_dir() else top.parent
        try:
            return [Attachment.of(path, path.relative_to(base).as_posix()) for path in files]
        except OSError as error:
            raise ValueError(f"cannot read {error.filename}: {error.strerror}. Check its permissions.") from None


def named_files(paths: dict[str, Path]) -> list[Attachment]:
    """The files that a loader gives, each under its name in the working directory."""
    for name, path in paths.items():
        if {"", ".."} & set(name.split("/")):
            raise ValueError(f"{name!r} leads out of the working directory. Use no '..' or absolute path.")
        if not path.is_file():
            raise ValueError(f"there is no file {path}. Add it, or correct its name.")
    _check_size([*paths.values()])
    return [Attachment.of(path.absolute(), name) for name, path in paths.items()]


def check_together(attachments: list[Attachment]) -> None:
    """Raises ValueError if they cannot share one working directory."""
    by_name: dict[str, Attachment] = {}
    for each in attachments:
        if (first := by_name.setdefault(each.name, each)).sha256 != each.sha256:
            raise ValueError(f"{first.path} and {each.path} would both be {each.name} in the sandbox. Rename one.")
    _check_size([each.path for each in by_name.values()])


def _check_size(paths: list[Path]) -> None:
    if (size := sum(path.stat().st_size for path in paths)) > MAX_BYTES:
        raise ValueError(f"the attachments take {size:,} bytes, and a task may have {MAX_BYTES:,}. Attach less.")
