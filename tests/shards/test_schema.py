import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError
from warmstart.core.errors import InputError
from warmstart.core.step import Step
from warmstart.shards import parquet_files
from warmstart.shards.arrow_schema import FORMAT_KEY, SCHEMAS
from warmstart.shards.schema import Checks, Provenance, Trace

STEP = Step(speaker="Coder", kind="action", round=0, text="x", tool_calls=[], observation=None, images=[])
FACTS = {
    "benchmark": "b",
    "system": "s",
    "modality": "text",
    "task_id": "t",
    "question": "?",
    "termination": "answered",
}


def trace(number=0, **changes):
    empty = {"images": [], "reference_answer": None, "final_answer": None, "provenance": None, "shareable": True}
    return Trace(
        **FACTS | empty | {"id": str(number), "steps": [STEP], "who": "Coder", "when": 0, "mode": "R.1"} | changes
    )


def test_the_declared_schemas_have_exactly_the_records_fields():
    provenance = SCHEMAS[Trace].field("provenance").type
    nested = {Provenance: provenance, Checks: provenance.field("checks").type, Step: provenance.field("original").type}
    for record, declared in (SCHEMAS | nested).items():
        assert {field.name for field in declared} == set(record.model_fields)


@pytest.mark.parametrize("changes", [{"when": 1}, {"when": -1}, {"who": "coder"}, {"who": "Coder "}, {"extra": 1}])
def test_a_label_must_name_a_real_step_and_its_speaker(changes):
    with pytest.raises(ValidationError):
        trace(**changes)


def test_a_field_that_is_null_in_a_whole_shard_keeps_its_type(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_files, "SHARD_ROWS", 2)
    rows = [trace(0), trace(1), trace(2, final_answer="7", images=[b"\x89PNG"])]
    paths = parquet_files.write_shards(tmp_path, "train", Trace, rows)
    assert [pq.read_schema(path).field("final_answer").type for path in paths] == [pa.string()] * 2
    assert [parquet_files.from_plain(Trace, row) for path in paths for row in parquet_files.read_plain(path)] == rows


def test_a_group_ends_when_it_is_full_of_images_and_stores_each_once(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_files, "GROUP_BYTES", 9_000_000)
    screens = [random.Random(n).randbytes(5000) for n in range(600)]
    rows = [trace(n, images=screens) for n in range(4)]
    (path,) = parquet_files.write_shards(tmp_path, "train", Trace, rows)
    file = pq.read_metadata(path)
    assert [file.row_group(n).num_rows for n in range(file.num_row_groups)] == [3, 1]
    assert path.stat().st_size < 2.1 * sum(map(len, screens))
    assert [parquet_files.from_plain(Trace, row) for row in parquet_files.read_plain(path)] == rows


def test_a_newer_format_is_refused(tmp_path):
    pq.write_table(SCHEMAS[Trace].with_metadata({FORMAT_KEY: b"99"}).empty_table(), tmp_path / "new.parquet")
    with pytest.raises(InputError, match="Upgrade warmstart"):
        list(parquet_files.read_plain(tmp_path / "new.parquet"))
