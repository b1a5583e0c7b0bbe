"""`export A B`: each trace once, ids apart, tasks in one split, and one dataset that every command takes."""

import json
import shutil

import datasets
import pytest
import warmstart
import yaml
from export_samples import step, trace
from judged import judge, write_logs
from released_runs import edit_manifest, rows_of, run_with, stored_run
from typer.testing import CliRunner
from warmstart.cli.main import app
from warmstart.shards.dataset import Dataset
from warmstart.shards.export import export
from warmstart.shards.formats import FORMATS, atif
from warmstart.shards.formats.helpers import ExportContext
from warmstart.taxonomy.modes import Mode, Taxonomy

BUILT_IN = Taxonomy.load()


def release_of(to, *rows, split="train", taxonomy=BUILT_IN, format="whowhen-pro"):
    export([(split, row) for row in rows], format, to, ExportContext(taxonomy, {}))
    return warmstart.load(to)


def command(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_a_run_its_copy_and_its_export_count_once(tmp_path):
    run = warmstart.load(stored_run(tmp_path / "run"))
    run.export("whowhen", tmp_path / "logs")
    others = [run.path, stored_run(tmp_path / "copy")]
    done = warmstart.load(tmp_path / "logs").export("sft", tmp_path / "all", merge=others)
    assert (done.count, done.repeats, done.inputs) == (3, 6, {"run": {"train": 3}})
    run.export("parquet", tmp_path / "one", merge=others[1])
    one, before = warmstart.load(tmp_path / "one").status(), Dataset(run.path).manifest.funnel
    assert (one.traces, one.attempts, one.calls, one.by_mode) == (3, before.attempts, before.calls, before.by_mode)


def test_other_traces_under_one_id_are_kept_apart_and_the_first_keeps_it(tmp_path):
    first = release_of(tmp_path / "a" / "out", trace())
    second = release_of(tmp_path / "b" / "out", trace([step("solver", 7)], when=0), trace(id="t2", when=2))
    done = first.export("atif", tmp_path / "all", merge=second)
    assert done.inputs == {"a/out": {"train": 1}, "b/out": {"train": 2}}
    labels = {each.id: each.when for each in warmstart.load(tmp_path / "all")}
    assert (labels.pop("t1"), labels.pop("t2"), list(labels.values())) == (1, 2, [0])
    assert "| b/out | 2 train | sums |" in (tmp_path / "all" / "README.md").read_text()


@pytest.mark.parametrize("changes", [{"question": "The same, in other words?"}, {"benchmark": "other", "task_id": "9"}])
def test_a_task_in_two_splits_is_refused_under_any_name_or_wording(tmp_path, changes):
    other = release_of(tmp_path / "b", trace(id="t2", **changes), split="test")
    with pytest.raises(warmstart.InputError, match=r"task sums/task-1 is in the split train of a and.* test of b"):
        release_of(tmp_path / "a", trace()).export("sft", tmp_path / "all", merge=other)
    assert not (tmp_path / "all").exists()


def test_two_benchmarks_that_only_share_a_name_and_an_id_are_merged(tmp_path):
    other = release_of(tmp_path / "b", trace(id="t2", question="2 + 2?", reference_answer="4"), split="test")
    done = release_of(tmp_path / "a", trace()).export("sft", tmp_path / "all", merge=other)
    assert done.splits == {"test": 1, "train": 1}


def test_taxonomies_are_joined_unless_a_label_would_change_its_meaning(tmp_path):
    own = Taxonomy(modes=[Mode(code=code, name=f"Own {code}", definition="Ours.") for code in ("R.1", "R.2", "Z.1")])
    first = release_of(tmp_path / "a", trace(mode="R.2"))
    fits = release_of(tmp_path / "b", trace(id="t2", mode="R.1"), trace(id="t3", mode="Z.1"), taxonomy=own)
    first.export("whowhen-pro", tmp_path / "all", merge=fits)
    modes = yaml.safe_load((tmp_path / "all" / "taxonomy.yaml").read_text())
    assert [modes[code]["name"] for code in ("R.1", "R.2", "Z.1")] == ["Own R.1", "Reasoning error", "Own Z.1"]
    clashes = release_of(tmp_path / "c", trace(id="t2", mode="R.2"), taxonomy=own)
    with pytest.raises(warmstart.InputError, match=r"R.2 \(Reasoning error\), and c of R.2 \(Own R.2\)"):
        first.export("sft", tmp_path / "none", merge=clashes)


def test_what_a_writer_leaves_out_is_in_no_count(tmp_path, monkeypatch, caplog):
    def write(traces, to, context):
        for _, each in traces:
            if each.when:
                context.leave_out(each, "they go wrong too late")

    first = release_of(tmp_path / "a", trace(shareable=False))
    second = release_of(tmp_path / "b", trace(id="t2", when=0), trace(id="t3", when=2))
    monkeypatch.setattr(atif, "write", write)
    done = first.export("atif", tmp_path / "all", merge=second)
    assert (done.count, done.inputs, done.origins, done.unshareable) == (1, {"b": {"train": 1}}, {"injected": 1}, {})
    assert caplog.messages[-1] == "Left out 2 trace(s), since they go wrong too late."
    with pytest.raises(warmstart.InputError, match="No trace can be written as atif, since they go wrong"):
        first.export("atif", tmp_path / "none")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "parquet"}, "copies runs of warmstart"),
        ({"format": "atif", "with_seeds": True}, "adds passing runs to `sft`"),
        ({"format": "atif", "notes": "notes", "drop_flagged": True}, "is for one DATA"),
    ],
)
def test_what_a_merge_cannot_do_is_refused(tmp_path, options, message):
    logs = warmstart.load(write_logs(tmp_path / "logs", [1]))
    with pytest.raises(warmstart.InputError, match=message):
        logs.export(to=tmp_path / "all", merge=logs, **options)


@pytest.mark.slow
def test_two_models_make_one_dataset_that_every_command_takes(runs, tmp_path, serve):
    done = command("export", *runs, "--format", "parquet", "--to", to := tmp_path / "release", "--version", "1.0")
    assert (done["count"], list(done["inputs"])) == (12, ["small", "large"])
    traces, seeds, attempts = (rows_of(to, table) for table in ("data", "seeds", "attempts"))
    assert [len({row["id"] for row in rows}) for rows in (traces, seeds, attempts)] == [12, 6, 12]
    assert {(row["id"], row["provenance"]["seed_id"]) for row in traces} == {(a["id"], a["seed_id"]) for a in attempts}
    assert {row["seed_id"] for row in attempts} == {row["id"] for row in seeds}
    for row in traces:
        assert Dataset(to).attempt(row["id"]).support.agent_model == row["provenance"]["agent_model"]
    assert command("show", to, traces[-1]["id"])["when"] == traces[-1]["when"]
    funnel, spent = command("status", to), sum(Dataset(out).manifest.funnel.dollars for out in runs)
    assert (funnel["traces"], funnel["tasks"], funnel["dollars"]) == (12, 3, pytest.approx(spent))
    assert {name: own["traces"] for name, own in funnel["by_model"].items()} == {"openai/large": 6, "openai/small": 6}
    assert CliRunner().invoke(app, ["status", str(to)]).stdout.startswith("Version 1.0\n12 of 12 traces")
    assert command("audit", to, "--out", tmp_path / "notes")["traces"] == 12
    assert sum(map(len, datasets.load_dataset(str(to), cache_dir=tmp_path / "hf").values())) == 12
    assert not warmstart.load(to).evaluate(serve(judge()).model("judge"), out=tmp_path / "results").pending
    assert all(f"| openai/{model} |" in (to / "README.md").read_text() for model in ("small", "large"))

    (to / "README.md").write_text("edited")
    found = warmstart.load(to).verify(trust=True)
    assert (found.verified, found.ok, [each.id for each in found.failed]) == (12, False, ["README.md"])


@pytest.mark.slow
def test_a_merge_is_merged_again_and_copied_and_gives_the_same_ids_in_every_format(runs, tmp_path):
    small, large = map(warmstart.load, runs)
    small.export("parquet", first := tmp_path / "first", merge=large)
    ids, old = {each.id for each in warmstart.load(first)}, stored_run(tmp_path / "old")
    done = large.export("parquet", second := tmp_path / "second", merge=[first, old])
    assert (done.count, done.repeats, list(done.inputs)) == (15, 6, ["large", "small", "old"])
    warmstart.load(second).export("parquet", copy := tmp_path / "copy")
    shutil.rmtree(second)
    assert (found := warmstart.load(copy).verify(trust=True, sandbox="process")).verified == 15, found
    assert len({tuple(row) for row in rows_of(copy, "attempts")}) == 1
    for format in FORMATS:
        assert small.export(format, tmp_path / format, merge=large).count == 12
        assert warmstart.load(first).export(format, tmp_path / f"{format}-again").count == 12
    assert all({each.id for each in warmstart.load(tmp_path / name)} == ids for name in ("atif", "whowhen-pro-again"))


@pytest.mark.slow
def test_each_run_keeps_its_own_export_as(runs, tmp_path):
    small, large = (shutil.copytree(out, tmp_path / out.name) for out in runs)
    edit_manifest(large, export_as={"tiny": "smolagents"})
    warmstart.load(small).export("whowhen-pro", tmp_path / "all", merge=large)
    lines = (tmp_path / "all" / "data" / "text.jsonl").read_text().splitlines()
    assert sorted(json.loads(line)["framework"] for line in lines) == ["coact"] * 6 + ["smolagents"] * 6


@pytest.mark.slow
def test_the_refusal_over_splits_names_a_fix_that_works_and_costs_nothing(runs, tmp_path, serve):
    server, keys = serve(None), {"tasks": 1, "traces": 1, "benchmark": {"name": "renamed"}}
    other = run_with(tmp_path, server, "other", splits={"train": 1}, **keys).dataset.out
    with pytest.raises(
        warmstart.InputError, match=r"sums/t\d is in the split test of small and, as renamed/t\d,.*same `splits`"
    ):
        warmstart.load(runs[0]).export("parquet", tmp_path / "all", merge=other)
    paid = len(server.requests)
    run_with(tmp_path, server, "other", **keys)
    assert (warmstart.load(runs[0]).export("parquet", tmp_path / "all", merge=other).count, len(server.requests)) == (
        7,
        paid,
    )


@pytest.mark.slow
def test_the_readers_of_seeds_find_those_of_each_run(runs, tmp_path):
    small, large = map(warmstart.load, runs)
    small.export("parquet", both := tmp_path / "both", merge=large)
    warmstart.load(both).export("sft", tmp_path / "chats", with_seeds=True)
    rows = [json.loads(line) for path in (tmp_path / "chats").glob("*.jsonl") for line in path.read_text().splitlines()]
    assert {row["id"] for row in rows if row["origin"] == "seed"} == {row["id"] for row in rows_of(both, "seeds")}
    small.export("parquet", tmp_path / "public", public=True)
    for other in (both, tmp_path / "public"):
        assert small.audit(out=tmp_path / "notes", against=other).traces == 6
