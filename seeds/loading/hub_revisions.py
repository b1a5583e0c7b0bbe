"""The commits at which a run first read its hub datasets, so that it goes on reading those."""

from typing import Self

from ...core.errors import log
from ...core.records import Record
from ...core.store import ONLY_RECORD, DamagedFile, Store


class HubRevisions(Record):
    """It is in no key. A run that is older than this record gets it when it is next resumed."""

    commits: dict[str, str]
    """By the repository and, after an @, any revision that a card asks for."""

    @classmethod
    def load(cls, store: Store) -> Self:
        try:
            return store.get("revisions", ONLY_RECORD, cls) or cls(commits={})
        except DamagedFile as error:
            log.warning(f"{error} It names the commits of this run's hub datasets, so today's are read.")
            return cls(commits={})

    def save(self, store: Store) -> None:
        if self.commits:
            store.put("revisions", ONLY_RECORD, self)
