"""Immutable typed values, and the hashes that key them."""

import hashlib
import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, cast

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json, to_jsonable_python

from .migrations import StoredFormat


class Record(BaseModel):
    """A value that never changes once it is made."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    stored_format: ClassVar[StoredFormat] = StoredFormat()
    """A stored class that changes, or that holds one which does, declares its own, with a migration."""

    def to_file(self) -> bytes:
        """As JSON for people to read too, with its version under `format`."""
        return to_json({"format": self.stored_format.version, **self.model_dump(mode="json")}, indent=2)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read what `to_file` gave. A damaged file raises ValueError, KeyError or TypeError."""
        value = {**json.loads(path.read_bytes())}
        return cls.model_validate(cls.stored_format.upgrade(value, value.pop("format"), path))


R = TypeVar("R", bound=Record)


@cache
def field_names(kind: type[Record]) -> set[str]:
    """One set for a class. Pydantic gives each record its own, which is larger than the record."""
    return set(kind.model_fields)


class SharedParts:
    """Makes records that were read one by one share their equal parts, which takes a fraction of the memory."""

    def __init__(self, known: Iterable[Record] = ()) -> None:
        self._known = {record: record for record in known}

    def of(self, record: R, **shared: Any) -> R:
        """An equal record. `shared` gives fields for which the caller has an equal value already."""
        with suppress(TypeError, KeyError):  # One that holds a list has no hash.
            return cast(R, self._known[record])
        fields = field_names(kind := type(record))
        values = {name: shared[name] if name in shared else self._part(getattr(record, name)) for name in fields}
        made = kind.model_construct(fields, **values)
        with suppress(TypeError):
            self._known[made] = made
        return made

    def _part(self, value: Any) -> Any:
        if isinstance(value, str):
            return sys.intern(value)
        if isinstance(value, Record):
            return self.of(value)
        return tuple(map(self._part, value)) if type(value) is tuple else value


def digest(*parts: Any) -> str:
    """A key for JSON values and records, whatever the order of their mappings."""
    return digest_bytes(json.dumps(to_jsonable_python(parts), sort_keys=True).encode())


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
