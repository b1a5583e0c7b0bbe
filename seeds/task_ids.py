"""The ids and the keys of a source's tasks, each as one text, which takes a fraction of a list's or a dict's memory.

An id is quoted as in a URL, and each entry ends with a space.
"""

import bisect
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Self, cast
from urllib.parse import quote, unquote

from pydantic import PlainSerializer, PlainValidator


@dataclass(frozen=True)
class TaskIds:
    """In a given order."""

    text: str

    @classmethod
    def of(cls, ids: Iterable[str] | str) -> Self:
        """From the ids, or from their text."""
        return cls(ids if isinstance(ids, str) else "".join(f"{quote(task_id)} " for task_id in ids))

    def __iter__(self) -> Iterator[str]:
        return (unquote(found[1]) for found in re.finditer("([^ ]*) ", self.text))

    def __len__(self) -> int:
        return self.text.count(" ")


@dataclass(frozen=True)
class TaskKeys(Mapping[str, str]):
    """By id. The entries are `<id>=<key>`, sorted."""

    text: str

    @classmethod
    def of(cls, keys: Iterable[tuple[str, str]] | Mapping[str, str] | str) -> Self:
        """From the ids with their keys, or from their text."""
        if isinstance(keys, str | TaskKeys):
            return cls(keys if isinstance(keys, str) else keys.text)
        pairs = cast(Iterable[tuple[str, str]], keys.items() if isinstance(keys, Mapping) else keys)
        return cls("".join(sorted(f"{quote(task_id)}={key} " for task_id, key in pairs)))

    def __getitem__(self, task_id: str) -> str:
        start = f"{quote(task_id)}="
        at = bisect.bisect_left(range(len(self.text)), start, key=self._entry_around)
        if not self.text.startswith(start, at):
            raise KeyError(task_id)
        return self._entry_around(at).removeprefix(start)

    def __iter__(self) -> Iterator[str]:
        return (unquote(found[1]) for found in re.finditer("([^ =]*)=[^ ]* ", self.text))

    def __len__(self) -> int:
        return self.text.count(" ")

    def _entry_around(self, at: int) -> str:
        return self.text[self.text.rfind(" ", 0, at) + 1 : self.text.index(" ", at)]


StoredIds = Annotated[TaskIds, PlainValidator(TaskIds.of), PlainSerializer(lambda ids: ids.text)]
StoredKeys = Annotated[TaskKeys, PlainValidator(TaskKeys.of), PlainSerializer(lambda keys: TaskKeys.of(keys).text)]
