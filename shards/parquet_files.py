"""Typed rows to Parquet shards and back, always under the declared schema."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.files import replacing
from ..core.records import Record
from ..core.store import DamagedFile
from ..core.text import Json
from .arrow_schema import FORMAT_KEY, IMAGE, SCHEMAS
from .schema import Trace

R = TypeVar("R", bound=Record)

SHARD_GLOB = f"*-{'[0-9]' * 5}.parquet"
SHARD_ROWS = 1000
GROUP_ROWS = 50
"""Rows that are held in memory at once."""
GROUP_BYTES = 256 << 20
"""A group also ends at this much of images. Arrow cannot read one with 2 GB of them."""


def write_shards(folder: Path, split: str, shape: type[R], rows: Iterable[R]) -> list[Path]:
    schema = SCHEMAS[shape]
    features = json.dumps({"info": {"features": {field.name: _feature(field.type) for field in schema}}})
    schema = schema.with_metadata({**schema.metadata, b"huggingface": features})
    paths, left = [], iter(rows)
    for number in count():
        if (first := next(left, None)) is None:
            break
        shard = chain([first], islice(left, SHARD_ROWS - 1))
        paths.append(folder / shard_name(split, number))
        with (
            replacing(paths[-1]) as scratch,
            pq.ParquetWriter(
                scratch,
                schema,
                compression="zstd",
                write_page_checksum=True,
                dictionary_pagesize_limit=GROUP_BYTES,  # So a group stores an image that its rows repeat only once.
            ) as writer,
        ):
            while group := _next_group(shard):
                writer.write_table(pa.Table.from_pylist(group, schema))
    return paths


def _next_group(rows: Iterator[Record]) -> list[Json]:
    group, sizes = [], []
    for row in islice(rows, GROUP_ROWS):
        group.append(to_plain(row))
        _convert(group[-1], lambda image: sizes.append(len(image["bytes"])))
        if sum(sizes) >= GROUP_BYTES:
            break
    return group


def _batches(file: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    """Group by group, since a batch would otherwise join several that are full of images."""
    for group in range(file.num_row_groups):
        yield from file.iter_batches(GROUP_ROWS, row_groups=[group])


def shard_name(split: str, number: int) -> str:
    return f"{split}-{number:05d}.parquet"


def shard_names(rows: Mapping[str, int]) -> list[str]:
    """The files that hold this many rows of each split."""
    return [shard_name(split, n) for split, total in rows.items() for n in range(math.ceil(total / SHARD_ROWS))]


def split_in(shard: Path) -> str:
    return shard.stem.rpartition("-")[0]


def is_shard(path: Path) -> bool:
    """Whether it has the name and the mark of a file that `write_shards` wrote. A user's own has not."""
    try:
        return path.match(SHARD_GLOB) and FORMAT_KEY in (pq.read_schema(path).metadata or {})
    except (pa.ArrowException, OSError, ValueError):
        return False


def read_plain(path: Path, shape: type[Record] = Trace) -> Iterator[Json]:
    """A shard's rows in today's format, unchecked."""
    with _opened(path) as file:
        found = shape.stored_format.check(_version_of(file), path)
        for batch in _batches(file):
            yield from (shape.stored_format.upgrade(row, found, path) for row in batch.to_pylist())


def read_columns(path: Path, columns: list[str]) -> Iterator[Json]:
    """Only these columns, or parts of them such as `provenance.origin`. Those that the shard lacks are left out."""
    with _opened(path) as file:
        for batch in file.iter_batches(GROUP_ROWS, columns=columns, use_threads=False):
            yield from batch.to_pylist()


def images_in(path: Path) -> Iterator[bytes]:
    """Those of a shard's tasks and steps, as far as it can be read."""
    with suppress(DamagedFile), _opened(path) as file:
        for batch in _batches(file) if is_shard(path) else ():
            found: list[bytes] = []
            _convert(batch.to_pylist(), lambda image, found=found: found.append(image["bytes"]))
            yield from found


def count_rows(path: Path) -> int:
    with _opened(path) as file:
        return file.metadata.num_rows


def read_plain_row(path: Path, number: int) -> Json:
    """One trace, at the cost of its group."""
    with _opened(path) as file:
        for group in range(file.num_row_groups):
            if number < (rows := file.metadata.row_group(group).num_rows):
                (row,) = file.read_row_group(group).slice(number, 1).to_pylist()
                return Trace.stored_format.upgrade(row, _version_of(file), path)
            number -= rows
    return {}


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError) as error:
        fault = f"is not a whole Parquet file ({str(error).strip()})" if path.exists() else "is missing"
        raise DamagedFile(f"{path} {fault}. Run `warmstart generate` again, which writes it anew.") from None


def _version_of(file: pq.ParquetFile) -> int:
    """Another tool that rewrites a shard may drop it. So a row's migrations must leave a newer row as it is."""
    return int((file.schema_arrow.metadata or {}).get(FORMAT_KEY, 1))


def to_plain(row: Record) -> Json:
    return _convert(row.model_dump(), lambda image: {"bytes": image, "path": None})


def from_plain(shape: type[R], row: Json) -> R:
    return shape.model_validate(_convert(row, lambda image: image["bytes"]))


def _convert(value: Any, image: Any) -> Any:
    if isinstance(value, list):
        return [_convert(item, image) for item in value]
    if isinstance(value, dict):
        return {
            key: [*map(image, item or [])] if key == "images" else _convert(item, image) for key, item in value.items()
        }
    return value


def _feature(kind: pa.DataType) -> Json:
    """A type as `datasets` names it, so that it and the Hub's viewer show images as images."""
    if kind == IMAGE:
        return {"_type": "Image"}
    if pa.types.is_struct(kind):
        return {field.name: _feature(field.type) for field in kind}
    if pa.types.is_list(kind):
        return {"_type": "List", "feature": _feature(kind.value_type)}
    return {"_type": "Value", "dtype": "float64" if kind == pa.float64() else str(kind)}
