"""The tasks of a benchmark that have been read and checked, kept on disk until a job needs one."""

import json
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.errors import InputError
from .task import Task

_AT_ONCE = 1000


class TaskTable(Mapping[str, Task]):
    """By id, in the order of their rows. It is a copy, so an edit of the data changes no task of a run under way."""

    def __init__(self) -> None:
        self.with_images = self.with_video = 0
        """How many tasks have each."""
        self._count, self._lock = 0, threading.Lock()
        # With no name, SQLite keeps 2 MB in memory and the rest in a temporary file, which not even a kill leaves.
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._ask("CREATE TABLE tasks (id TEXT UNIQUE, key TEXT, place BLOB, task TEXT)")

    def add(self, task: Task, place: str = "") -> None:
        """`place` is where its row lies, for an error to name."""
        stored = json.dumps(task.model_dump(mode="json"))
        self._ask("INSERT INTO tasks VALUES (?, ?, ?, ?)", task.id, task.key, os.fsencode(place), stored)
        self._count += 1
        self.with_images += bool(task.problem.images)
        self.with_video += bool(task.problem.video)

    def place_of(self, task_id: str) -> str:
        return os.fsdecode(self._cell("place", task_id))

    def key_of(self, task_id: str) -> str:
        return self._cell("key", task_id)

    def task_keys(self) -> Iterator[tuple[str, str]]:
        """Each id with its task's key."""
        for before in range(0, self._count, _AT_ONCE):
            yield from self._ask("SELECT id, key FROM tasks WHERE rowid > ? ORDER BY rowid LIMIT ?", before, _AT_ONCE)

    def __getitem__(self, task_id: str) -> Task:
        return Task.model_validate(json.loads(self._cell("task", task_id)))

    def __contains__(self, task_id: object) -> bool:
        return bool(self._ask("SELECT 1 FROM tasks WHERE id = ?", task_id))

    def __iter__(self) -> Iterator[str]:
        return (task_id for task_id, _ in self.task_keys())

    def __len__(self) -> int:
        return self._count

    def _cell(self, column: str, task_id: str) -> Any:
        if not (rows := self._ask(f"SELECT {column} FROM tasks WHERE id = ?", task_id)):
            raise KeyError(task_id)
        return rows[0][0]

    def _ask(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.OperationalError as error:
            raise InputError(
                f"Cannot keep the tasks in a temporary file: {error}. Set TMPDIR to a folder with room, or set `limit`."
            ) from None
