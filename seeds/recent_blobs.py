"""The small blobs that episodes last used. A rollout repeats its seed's, and is read once stored."""

from ..core.records import digest_bytes
from ..core.store import Store

LARGEST = 16 << 10
ROOM = 2 << 20


class RecentBlobs:
    """Stands in front of a store, and holds only what that has. A blob never changes, so none goes stale."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: dict[str, bytes] = {}
        self._size = 0

    def put_blob(self, data: bytes) -> str:
        if len(data) <= LARGEST and (key := digest_bytes(data)) in self._held:
            return key
        self._hold(key := self._store.put_blob(data), data)
        return key

    def get_blob(self, key: str) -> bytes:
        if (data := self._held.get(key)) is None:
            self._hold(key, data := self._store.get_blob(key))
        return data

    def _hold(self, key: str, data: bytes) -> None:
        if len(data) <= LARGEST:
            if self._size > ROOM:
                self._held, self._size = {}, 0
            self._held[key] = data
            self._size += len(data) + 200  # With its key, and its place in the table.
