"""Claims on bad steps, so that two attempts never publish the same one."""

from ..core.records import Record
from ..core.store import Store


class ForgedStepOwner(Record):
    """Which attempt forged or found a step first."""

    owner: str


def claim(store: Store, key: str, owner: str) -> bool:
    """Whether the step is this owner's, as it is if no one else came first."""
    return first_owner(store, key, owner) == owner


def first_owner(store: Store, key: str, owner: str) -> str:
    with store.lock(key):
        if (first := store.get("claims", key, ForgedStepOwner)) is None:
            store.put("claims", key, first := ForgedStepOwner(owner=owner))
    return first.owner


def is_taken(store: Store, key: str, owner: str) -> bool:
    first = store.get("claims", key, ForgedStepOwner)
    return first is not None and first.owner != owner
