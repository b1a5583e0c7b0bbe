"""Rows that wait on disk until all are known, since a release is sorted and may not fit in memory."""

import os
import pickle
from typing import IO, Any

from ...core.records import Record


class RowSpool:
    """It reads only what this process wrote, to a file that has no name."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, row: Record) -> int:
        """Returns the place to `get` it from."""
        at = self._file.seek(0, os.SEEK_END)
        pickle.dump(row, self._file)
        return at

    def get(self, at: int) -> Any:
        self._file.seek(at)
        return pickle.load(self._file)
