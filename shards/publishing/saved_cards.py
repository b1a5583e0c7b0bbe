"""Spares for the files under cards/, which `verify` runs and from which an old run takes its built-ins."""

from pathlib import Path

from ...core.errors import log
from ...core.files import write_atomically
from ...core.records import Record, digest_bytes
from ...core.store import ONLY_RECORD, DamagedFile, Store


class SavedCards(Record):
    """What cards/ held when a run last wrote to it."""

    files: dict[str, str]
    """Each one's blob, by its path in cards/."""


def keep_cards(out: Path, store: Store) -> None:
    paths = (path for path in sorted((out / "cards").rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    files = {path.relative_to(out / "cards").as_posix(): store.put_blob(path.read_bytes()) for path in paths}
    store.put("cards", ONLY_RECORD, SavedCards(files=files))


def changed_cards(out: Path, store: Store) -> dict[Path, str]:
    """The files that are missing or have changed since, each with the blob of what it held."""
    try:
        saved = store.get("cards", ONLY_RECORD, SavedCards)
    except DamagedFile:
        return {}
    return {
        path: key
        for name, key in (saved.files if saved else {}).items()
        # The folder may be a stranger's, whose paths must not lead out of it.
        if (path := out / "cards" / name).resolve().is_relative_to(out.resolve() / "cards")
        and not (path.is_file() and digest_bytes(path.read_bytes()) == key)
    }


def restore_cards(out: Path, store: Store, folder: str = "") -> None:
    """Those in one folder of cards/, or all of them."""
    for path, key in changed_cards(out, store).items():
        if path.is_relative_to(out / "cards" / folder):
            write_atomically(path, store.get_blob(key))
            log.warning(f"{path} was missing or damaged, and has been restored from the store.")
