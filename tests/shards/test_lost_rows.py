"""Every reader of DATA notices a shard that is missing or damaged, and says which."""

import pyarrow.parquet as pq
import pytest
import warmstart
from export_samples import trace, write
from release.kit import unpack
from typer.testing import CliRunner
from warmstart.audit.reviews.sample import _sampled
from warmstart.cli.main import app
from warmstart.core.errors import InputError
from warmstart.flows.judges.evaluate import traces_for
from warmstart.shards.corpus import Corpus
from warmstart.shards.dataset import Dataset

SHARD = "data/test-00000.parquet"
"""It has 2 of the 6 rows."""


@pytest.fixture
def out(tmp_path):
    return unpack("images", tmp_path) / "out"


def overwrite_pages(path):
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + bytes(400) + whole[404:])


HARMS = {"missing": lambda path: path.unlink(), "cut": lambda path: path.write_bytes(path.read_bytes()[:99])}


@pytest.mark.parametrize("harm", [*HARMS.values(), overwrite_pages])
def test_export_refuses_a_lost_shard_or_drops_only_its_rows(out, tmp_path, harm):
    harm(out / SHARD)
    data = warmstart.load(out)
    for read in (
        lambda: data.export("sft", tmp_path / "x"),
        lambda: data.export("parquet", tmp_path / "x"),
        lambda: [*data],
    ):
        with pytest.raises(InputError, match=f"{SHARD}: the shard is"):
            read()
    assert not (tmp_path / "x").exists()
    done = data.export("sft", tmp_path / "x", drop_flagged=True)
    assert (done.count, done.dropped, {flag.place.file for flag in done.flags}) == (4, 2, {SHARD})


@pytest.mark.parametrize("harm", HARMS.values())
def test_the_other_readers_name_it_and_go_on(out, tmp_path, caplog, harm):
    harm(out / SHARD)
    readers = [
        lambda: len(warmstart.load(out)),
        lambda: len(list(_sampled(Corpus(out)))),
        lambda: len(traces_for(out, "openai/judge", tmp_path / "results", "hybrid", with_answer=False).items),
    ]
    for read in readers:
        caplog.clear()
        assert read() == 4 and f"lacks 2 trace(s). {SHARD}" in caplog.text


def test_show_names_it(out):
    (out / SHARD).unlink()
    shown = CliRunner().invoke(app, ["show", str(out)])
    assert shown.exit_code == 0 and SHARD in shown.stderr


def test_a_users_own_parquet_file_is_no_shard_and_removed_rows_are_counted(out, tmp_path, caplog):
    for part in ("data", "seeds"):
        (out / part / "mine.parquet").write_text("mine")
    assert warmstart.load(out).export("parquet", tmp_path / "x").count == 6
    assert not caplog.text and not list(tmp_path.glob("x/*/mine.parquet"))
    pq.write_table(pq.read_table(out / SHARD).slice(1), out / SHARD)
    assert len([*warmstart.load(out)]) == 5 and "has 5 of the 6 traces" in caplog.text


@pytest.mark.parametrize("file", ["seeds/train-00000.parquet", "attempts/train-00000.parquet"])
def test_a_copy_names_the_other_shards_that_it_lacks(out, tmp_path, caplog, file):
    (out / file).unlink()
    assert warmstart.load(out).export("parquet", tmp_path / "x").count == 6
    assert f"{file}: the shard is missing" in caplog.text


def test_a_copy_gets_the_spare_of_a_damaged_file(out, tmp_path, caplog):
    dataset = Dataset(out)
    dataset.store.mend(lambda key: None)
    name, (_, blob) = next(iter(dataset.index.attempts.items()))
    dataset.store.blob_path(blob).unlink()
    warmstart.load(out).export("parquet", tmp_path / "x")
    assert blob in caplog.text and Dataset(tmp_path / "x").attempt(name).id == name


def test_an_export_that_lost_a_log_says_which(tmp_path, caplog):
    write([trace(id=f"t{n}") for n in range(3)], "whowhen", tmp_path)
    (tmp_path / "train" / "2.json").unlink()
    assert len([*warmstart.load(tmp_path)]) == 2
    assert "exported with 3 traces, and holds 2. It lacks 2.json" in caplog.text
