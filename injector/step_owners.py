"""Claims on bad steps, so that two attempts never publish the same one."""

from ..core.records import Record
from ..core.store import Store


class ForgedStepOwner(Record):
    """Which attempt forged or found a step first."""

    owner: str


def claim(store: Store, key: str, owner: str) -> bool:
    """Whether the step is this owner's, as it is if no one else came first."""
    with store.lock(key):
        if store.get("claims", key, ForgedStepOwner) is None:
            store.put("claims", key, ForgedStepOwner(owner=owner))
    return not is_taken(store, key, owner)


def is_taken(store: Store, key: str, owner: str) -> bool:
    first = store.get("claims", key, ForgedStepOwner)
    return first is not None and first.owner != owner
