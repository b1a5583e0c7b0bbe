"""The checksums of a release, as `sha256sum -c` reads them."""

import re
from pathlib import Path

from ...core.files import hash_of

CHECKSUMS = "SHA256SUMS"


def write_checksums(folder: Path) -> None:
    """Python writes its caches anew when it runs a card's code, so they are left out."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = sorted(path.as_posix() for path in paths if "__pycache__" not in path.parts)
    lines = [f"{hash_of(folder / name)}  {name}\n" for name in names if name != CHECKSUMS]
    (folder / CHECKSUMS).write_text("".join(lines), encoding="utf-8")


def check_files(folder: Path) -> dict[str, str | None]:
    """Each file that is listed, with what is wrong with it."""
    if not (path := folder / CHECKSUMS).is_file():
        return {CHECKSUMS: "the file is missing. Download the release again."}
    lines = [re.fullmatch(r"([0-9a-f]{64}) [ *](.+)", line) for line in path.read_text("utf-8", "replace").splitlines()]
    listed = {line[2]: line[1] for line in lines if line}
    # The release may be a stranger's, whose list must not have us read other files.
    if not listed or not all(lines) or any(Path(name).is_absolute() or ".." in Path(name).parts for name in listed):
        return {CHECKSUMS: "the file is damaged. Download the release again."}
    return {name: _fault(folder / name, sha) for name, sha in listed.items()}


def _fault(path: Path, sha: str) -> str | None:
    if not path.is_file():
        return f"{CHECKSUMS} lists the file, and it is missing."
    return None if hash_of(path) == sha else f"the file has changed since {CHECKSUMS} was written."
