"""Task files as people save them, read into rows. No value is retyped: `007`, `1e3` and `None` stay as written.

Text files do not go through Arrow, which would infer one type for each column and change the values to fit it.
"""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from ...core.errors import InputError, unknown
from ...core.records import digest_bytes
from ...core.text import clean
from .json_rows import PIECE, json_rows

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
HEADER_WITHIN = 20
ENVIRONMENT_FILES = "environment_files"


@lru_cache(1024)
def fold(name: str) -> str:
    """A column's name, whatever its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


class TaskRow(dict[str, Any]):
    """A row whose columns are found by their folded names too, and which knows where it came from."""

    def __init__(self, values: dict[str, Any], where: str) -> None:
        given = values.get(ENVIRONMENT_FILES)
        paths = isinstance(given, dict) and all(isinstance(path, Path) for path in given.values())
        self.environment_files: dict[str, Path] = values[ENVIRONMENT_FILES] if paths else {}
        """Only a loader can give paths, so a task file cannot name a file of this machine. They are no cell."""
        values = {name: cell for name, cell in values.items() if name != ENVIRONMENT_FILES or not paths}
        super().__init__(clean(plain(values)))
        self.where = where
        self.embedded = {digest_bytes(data): data for data in _bytes_in(values)}
        """The bytes that its cells held, by the hashes that stand in their place."""

    def column(self, name: str) -> str | None:
        return name if name in self else next((key for key in self if fold(key) == fold(name)), None)

    def __missing__(self, name: str) -> Any:
        if (found := self.column(name)) is None:
            raise InputError(f"{self.where}: {unknown('column', name, self)}")
        return self[found]


def _bytes_in(value: Any) -> Iterator[bytes]:
    if isinstance(value, bytes):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _bytes_in(item)


def plain(value: Any) -> Any:
    """Any value as JSON."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, bytes):
        return digest_bytes(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def read_rows(path: Path, columns: Collection[str] = ()) -> Iterator[TaskRow]:
    """The rows that are not empty. The expected `columns` tell a header from a title above it."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path} is not a task file. Save it as one of: {', '.join(SUFFIXES)}.")
    try:
        found = _parquet(path) if suffix == ".parquet" else _text_rows(path, columns)
        for place, values in found:
            if not isinstance(values, dict):
                raise InputError(f'{path}, {place}: {values!r:.60} is no row. Write each task as {{"column": value}}.')
            if any(value not in (None, "") for value in values.values()):
                yield TaskRow(values, f"{path}, {place}")
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").') from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


def _parquet(path: Path) -> Iterator[tuple[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    try:
        # With no buffer, a whole row group is read at once, and many files are one group.
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            rows = (row for batch in file.iter_batches(256) for row in batch.to_pylist())
            yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}). Download or save it again.") from None


def _text_rows(path: Path, columns: Collection[str]) -> Iterator[tuple[str, Any]]:
    with path.open(encoding="utf-8-sig") as file:
        while file.read(PIECE):  # A file in another encoding is refused, however few of its rows are wanted.
            pass
        file.seek(0)
        if path.suffix.lower() in (".csv", ".tsv"):
            yield from _csv(path, file, {fold(name) for name in columns})
        else:
            yield from json_rows(path, file)


def _csv(path: Path, file: TextIO, columns: set[str]) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(1 << 30)
    delimiter, above = _find_header(file.read(1 << 16), columns)
    file.seek(0)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        header = [cell.strip() for cell in next(islice(reader, above, None), [])]
        names = [fold(name) for name in header if name]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"{path}, line {reader.line_num}: two columns are named {twice!r}. Rename one.")
        line = reader.line_num + 1
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells[max((n + 1 for n, name in enumerate(header) if name), default=0) :]):
                raise InputError(
                    f"{path}, line {line}: there are more cells than the header has names. "
                    f"Name every column, and put double quotes around text that holds {delimiter!r}."
                )
            if cells != header:
                cells += [""] * len(header)
                yield f"line {line}", {name: cell for name, cell in zip(header, cells, strict=False) if name}
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: broken CSV: {error}. Close each quote, and double inner ones."
        ) from None


def _find_header(start: str, columns: set[str]) -> tuple[str, int]:
    """The delimiter and the row that name most of the columns, or else the first row with several cells."""
    best = (0, False, 0, 0), (",", 0)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(start), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for above, record in enumerate(islice(reader, HEADER_WITHIN)):
                names = {fold(cell) for cell in record} - {""}
                if (score := (len(names & columns), len(names) > 1, -above, len(names))) > best[0]:
                    best = score, (delimiter, above)
    return best[1]
