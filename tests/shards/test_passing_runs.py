import json
import shutil

import pyarrow.parquet as pq
import pytest
import warmstart
from export_samples import trace, write
from release.kit import FIXTURES, unpack
from training_rows import exported, loaded, rows_in
from warmstart.core.errors import InputError
from warmstart.core.step import SpeakerPrompt
from warmstart.shards.dataset import Dataset
from warmstart.shards.export import export
from warmstart.shards.formats.helpers import ExportContext


@pytest.fixture
def out(tmp_path):
    """Two splits, and a seed with a decoy."""
    return unpack("images", tmp_path) / "out"


def with_seeds(out, traces, to):
    dataset = Dataset(out)
    export(traces, "sft", to, ExportContext(dataset.index.taxonomy, {}, dataset, with_seeds=True))
    return rows_in(to)


def test_each_clean_seed_is_in_its_split_once_among_the_failures(out, tmp_path, caplog):
    rows = exported(out, "sft", tmp_path / "to", with_seeds=True)
    seeds = [(path.name.split("-")[0], row) for path in out.glob("seeds/*") for row in pq.read_table(path).to_pylist()]
    clean = {row["id"]: split for split, row in seeds if not row["decoy_steps"]}
    assert {name: row["split"] for name, row in rows.items() if row["origin"] == "seed"} == clean
    assert (len(rows), len(seeds), "1 seed(s) with a decoy" in caplog.text) == (6 + len(clean), len(clean) + 1, True)
    train = [name for name, row in rows.items() if row["split"] == "train"]
    assert train == sorted(train)

    plain = exported(out, "sft", tmp_path / "plain")
    for name, row in rows.items():
        reply = row["messages"][1]
        assert reply == plain[name]["messages"][1] if name in plain else "Step Number: none" in reply["content"]


def test_the_prompt_does_not_tell_whether_the_run_passed(out, tmp_path):
    prompts = [SpeakerPrompt(speaker="planner", from_step=0, system="Plan well.", tools=[])]
    later = [(split, each.model_copy(update={"prompts": prompts})) for split, each in Dataset(out).traces()]
    asked = [row["messages"][0]["content"] for row in with_seeds(out, later, tmp_path / "to").values()]
    [(task, ask)] = {
        (parts[0]["text"].partition("## Question")[0], parts[-1]["text"].partition("## Your reply")[2])
        for parts in asked
    }
    assert "fail" not in task.partition("\n")[0] + ask and '"none"' in ask
    assert "Plan well." not in json.dumps(asked), "the seeds of 0.1.0 have no prompts"


def test_seeds_keep_their_marks_and_do_not_need_their_traces(out, tmp_path):
    for path in out.glob("seeds/test-*"):
        table = pq.read_table(path)
        column = table.schema.get_field_index("shareable")
        pq.write_table(table.set_column(column, table.schema.field(column), [[False] * len(table)]), path)
    kept = [pair for pair in Dataset(out).traces() if pair[0] == "train"]
    rows = with_seeds(out, kept, tmp_path / "to").values()
    assert {(row["split"], row["origin"], row["shareable"]) for row in rows} == {
        ("train", "injected", True),
        ("train", "seed", True),
        ("test", "seed", False),
    }
    assert "bins: 1 passing run(s)" in (tmp_path / "to" / "NOTICE.md").read_text()
    assert "\nseeds: 3\n" in (tmp_path / "to" / "warmstart-export.yaml").read_text()


def test_lost_seeds_are_named_and_none_at_all_is_refused(out, tmp_path, caplog):
    (out / "seeds" / "test-00000.parquet").write_bytes(b"PAR1")
    rows = exported(out, "sft", tmp_path / "to", with_seeds=True).values()
    assert {row["split"] for row in rows if row["origin"] == "seed"} == {"train"}
    assert "Only 2 of the 3 seeds" in caplog.text
    shutil.rmtree(out / "seeds")
    write([trace()], "whowhen", tmp_path / "logs")
    for data, message in ((out, "found no passing run"), (tmp_path / "logs", "no run of warmstart")):
        with pytest.raises(InputError, match=message):
            warmstart.load(data).export("sft", tmp_path / "refused", with_seeds=True)
    assert not (tmp_path / "refused").exists()


@pytest.mark.slow
def test_a_merge_and_its_release_give_the_rows_of_their_runs(out, tmp_path):
    team = shutil.copytree(FIXTURES / "format-1", tmp_path / "team")
    warmstart.load(out).export("parquet", tmp_path / "release", merge=[team])
    for format, options in (("sft", {"with_seeds": True}), ("preference", {}), ("steps", {})):
        apart = {}
        for data in (out, team):
            apart |= exported(data, format, tmp_path / "to", **options)
        # Where any row has images, all have the column.
        wanted = apart if format == "sft" else {name: {"images": []} | row for name, row in apart.items()}
        assert exported(tmp_path / "release", format, tmp_path / "to", **options) == wanted
        assert exported(team, format, tmp_path / "to", merge=[out, team], version="1.0", **options) == wanted
        assert format == "sft" or loaded(tmp_path / "to") == wanted
