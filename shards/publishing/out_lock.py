"""Taking a run's `out` folder for one process, and refusing a folder that holds a user's own files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import InputError
from ...core.files import exclusive
from ..dataset import Dataset
from .mend import mend


def check_out(out: Path) -> None:
    """It must be new, empty or ours, since its README and shards get replaced."""
    if out.exists() and not (out / "store" / "locks").is_dir():
        theirs = not out.is_dir() or any((out / name).exists() for name in _WRITTEN)
        if theirs and not (out / "store" / "campaign").is_dir():
            raise InputError(f"out: {out} holds files that a run would overwrite. Name a new or empty folder.")


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Take OUT for this process alone, and put it in order."""
    check_out(out)
    with exclusive(out / "store" / "locks" / "run", out, "out"):
        mend(Dataset(out))
        yield


_WRITTEN = ("README.md", "manifest.json", "data", "seeds", "attempts", "cards", "store")
