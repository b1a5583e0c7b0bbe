"""The record of what was published, by which our files in OUT are told from the user's and from damaged ones."""

from pathlib import Path
from typing import Self

from ...core.files import hash_of
from ...core.records import Record
from ...core.store import ONLY_RECORD, DamagedFile, Store

STAGE = ".publishing"
"""The folder of OUT in which the next publication is written whole, before any of it moves in."""
PENDING = f"{STAGE}/publication.json"
"""Written last. Once it is there, the publication goes through: now, or else at the start of the next run."""
TABLES = ("data", "seeds", "attempts")


class Publication(Record):
    """The files that one `generate` put in OUT, as it wrote them."""

    manifest: str
    """The text of manifest.json."""
    card: str
    """The card's text under its header, without the user's edits."""
    shards: dict[str, str]
    """Each one's SHA-256, by its path in OUT."""
    retired: list[str]
    """The last publication's shards, where this one has none of that name."""
    last_card: str
    """The last publication's `card`. What README.md has that this has not, the user wrote."""

    def save(self, store: Store) -> None:
        store.put("published", ONLY_RECORD, self)

    @classmethod
    def last(cls, store: Store) -> Self | None:
        """None in a folder that an earlier release published."""
        try:
            return store.get("published", ONLY_RECORD, cls)
        except DamagedFile:
            return None

    @classmethod
    def pending(cls, out: Path) -> Self | None:
        """One that is moving in, or that a kill stopped on its way."""
        try:
            return cls.from_file(out / PENDING)
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def changes(self, out: Path, table: str) -> list[str]:
        """The paths at which a folder of `out` is not yet as this has it."""
        wanted = dict.fromkeys(self.retired) | self.shards
        return [name for name, sha in wanted.items() if name.startswith(f"{table}/") and hash_of(out / name) != sha]
