"""`--public`: someone who has the release's folder tries to recover the labels of its test split."""

import io
import json
from itertools import combinations

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import warmstart
from export_samples import SECRET, step, trace
from judged import judge, write_logs
from released_runs import rows_of
from stored_files import files_in
from warmstart.core.records import digest
from warmstart.seeds.source_runner import load_episode
from warmstart.shards.dataset import Dataset
from warmstart.shards.export import export
from warmstart.shards.formats.helpers import ExportContext
from warmstart.taxonomy.modes import Taxonomy


def contents(folder):
    """Every file by its name, with each archive and table opened."""

    def text_of(name, data):
        if not name.endswith(".parquet"):
            return data.decode(errors="replace")
        table = pq.read_table(io.BytesIO(data))
        return f"{table.schema.metadata}{table.to_pylist()}"

    return {name: text_of(name, data) for name, data in files_in(folder).items()}


def public_of(folder, *tests):
    pairs = [("train", trace(id="t0", task_id="other", question="Other?")), *(("test", each) for each in tests)]
    export(pairs, "atif", folder / "data", ExportContext(Taxonomy.load(), {}))
    return warmstart.load(folder / "data").export("atif", folder / "public", public=True)


def test_the_same_runs_under_other_labels_give_the_same_release(tmp_path):
    """So no byte of it depends on a label: not an id, an order, a count or a card."""
    for name, labels in (("one", [(0, "R.2"), (1, "R.2")]), ("other", [(2, "A.2"), (0, "R.3")])):
        about = [{"id": digest(label), "task_id": str(n), "question": f"{n}?"} for n, label in enumerate(labels)]
        endings = [{"termination": "crash" if mode == "A.2" else "answered", "mode": mode} for _, mode in labels]
        public_of(
            tmp_path / name, *(trace(when=w, **a, **e) for (w, _), a, e in zip(labels, about, endings, strict=True))
        )
        answers = (tmp_path / name / "public-answers" / "answers.jsonl").read_text().splitlines()
        assert sorted((each["when"], each["mode"]) for each in map(json.loads, answers)) == sorted(labels)
    assert contents(tmp_path / "one" / "public") == contents(tmp_path / "other" / "public")
    assert SECRET not in str(contents(tmp_path / "one" / "public"))
    runs = list(warmstart.load(tmp_path / "one" / "public").runs())
    assert [(each.file[:5], bool(each.trace)) for each in runs] == [("test/", False)] * 2 + [("train", True)]


def test_of_the_traces_of_one_task_only_those_stay_that_share_neither_a_seed_nor_an_opening(tmp_path):
    def run(name, system, *numbers):
        return trace([step("solver", n) for n in numbers], id=name, system=system)

    siblings = [run("a", "team", 0, 1), run("b", "team", 5, 6)]
    alike = [run("c", "solo", 7, 8), run("d", "duo", 7, 9)]
    assert public_of(tmp_path, *siblings, *alike).withheld == {"test": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "sft"}, "it is training data"),
        ({"format": "whowhen-pro"}, "its harness reads the `ground_truth`"),
        ({"format": "whowhen"}, "`mistake_step`"),
        ({}, "no labelled trace is in it"),
        ({"answers": "to/answers"}, "must lie apart"),
        ({"answers": "."}, "must lie apart"),
        ({"answers": "memory://answers"}, "stay on this machine"),
        ({"to": "memory://release"}, "stay on this machine"),
        ({"public": False, "answers": "key"}, "goes with --public"),
    ],
)
def test_what_would_not_keep_the_labels_apart_is_refused(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(warmstart.InputError, match=message):
        warmstart.load(write_logs(tmp_path / "logs", [1])).export(
            **{"format": "atif", "to": "to", "public": True} | options
        )
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]


def test_no_release_is_written_whose_answers_cannot_be(tmp_path):
    (tmp_path / "public-answers").mkdir()
    (tmp_path / "public-answers" / "mine.txt").write_text("mine")
    with pytest.raises(warmstart.InputError, match="Give --answers a new or empty folder"):
        public_of(tmp_path, trace())
    assert not (tmp_path / "public").exists()


@pytest.fixture(scope="module")
def made(runs, tmp_path_factory):
    """Two runs with two traces of each seed, their public release, and its files before any reader added some."""
    folder, runs = tmp_path_factory.mktemp("public"), [*map(Dataset, runs)]
    warmstart.load(runs[0].out).export("parquet", folder / "public", merge=runs[1].out, public=True)
    return runs, folder / "public", folder / "public-answers", contents(folder / "public")


@pytest.mark.slow
def test_the_labels_of_the_test_split_cannot_be_recovered(made):
    runs, public, answers, files = made
    tests, shown = [row for run in runs for row in rows_of(run.out, "data", "test")], rows_of(public, "data", "test")
    assert 0 < len(shown) == len({row["task_id"] for row in tests}) < len(tests)

    # From its own columns, or from its place.
    assert {(r["who"], r["when"], r["mode"], r["provenance"], r["termination"]) for r in shown} == {
        (None, None, None, None, "unknown")
    }
    assert [row["id"] for row in shown] == sorted(row["id"] for row in shown)

    # From any file that names one of its tasks, plans, good steps, episodes or jobs. The id of a job hashes its step
    # and mode, and that of a trace hashes that, so trying them all would find the label of any one that is left.
    clues = {row["question"] for row in tests} | {row["provenance"]["error"] for row in tests}
    for run in runs:
        for row in rows_of(run.out, "data", "test"):
            attempt = run.attempt(row["id"])
            clues |= {attempt.id, attempt.job.id, attempt.seed.id, attempt.rollout, attempt.seed.episode}
            clues |= {attempt.seed.task, run.index.attempts[row["id"]][1], load_episode(run.store, attempt.rollout).key}
            clues.add(row["provenance"]["original"]["text"].splitlines()[2])
    clues -= {row["provenance"]["error"] for run in runs for row in rows_of(run.out, "data", "train")}
    for name, text in files.items():
        if not name.startswith("data/test-"):
            assert not [clue for clue in clues if clue in name + text], name
    assert not {row["id"] for row in shown} & clues
    folders = {name.partition("store.zip/")[2].partition("/")[0] for name in files}
    assert folders == {"", "blobs", "episodes", "tasks"}

    # From where it parts from another run of its task.
    others = [*rows_of(public, "seeds"), *rows_of(public, "data", "train"), *rows_of(public, "attempts")]
    assert not {row["task_id"] for row in shown} & {row["task_id"] for row in others}
    assert not [a for a, b in combinations(shown, 2) if a["question"] == b["question"]]

    # From a count, less what the other splits hold, or from what the recipe asked for.
    train = rows_of(public, "data", "train")
    for dataset, count in [(Dataset(public), len(train)), *((part, len(train) // 2) for part in Dataset(public).parts)]:
        funnel, recipe = dataset.manifest.funnel, dataset.manifest.recipe
        for slices in (funnel.by_mode, funnel.by_position, funnel.by_origin, funnel.by_source, funnel.by_model):
            assert (
                sum(each.traces for each in slices.values()) == sum(each.attempts for each in slices.values()) == count
            )
        assert funnel.target == count
        assert not {"modes", "steps", "profile", "traces", "seed", "natural"} & {*recipe, *recipe["sources"][0]}
    for mode in ("R.2", "R.3"):
        count = sum(row["mode"] == mode for row in train)
        assert f"| {mode} {Taxonomy.load().find(mode).name} | {count} |" in files["README.md"] or not count

    # And yet the answers have each label.
    labels = {str(row["steps"]): (row["who"], row["when"], row["mode"]) for row in tests}
    key = {each.pop("id"): each for each in map(json.loads, (answers / "answers.jsonl").read_text().splitlines())}
    assert {row["id"]: labels[str(row["steps"])] for row in shown} == {name: (*key[name].values(),) for name in key}


@pytest.mark.slow
def test_the_release_and_its_answers_each_verify_and_together_are_whole_again(made, tmp_path, serve, caplog):
    _, public, answers, _ = made
    release, key = warmstart.load(public), warmstart.load(answers)
    train, test = (len(rows_of(public, "data", split)) for split in ("train", "test"))
    found = release.verify(trust=True)
    assert (found.ok, found.verified, found.withheld, key.verify(trust=True).verified) == (True, train, test, test)
    assert (len(release), release.status().traces, release.audit(out=tmp_path / "notes").traces) == (train,) * 3
    loaded = datasets.load_dataset(str(public), cache_dir=tmp_path / "hf")
    assert list(loaded["test"]["id"]) == [each.id for each in key]
    assert not key.evaluate(serve(judge()).model("judge"), out=tmp_path / "results").pending
    assert release.export("sft", tmp_path / "chats").splits == {"train": train}
    assert f"Left out {test} trace(s) that have no label" in caplog.text
    caplog.clear()
    whole = release.export("parquet", tmp_path / "whole", merge=key)
    assert whole.splits == {"train": train, "test": test} and "Left out" not in caplog.text
    assert [*whole.inputs][-1].endswith(f" ({answers.name})")

    done = release.export("parquet", copy := tmp_path / "copy")
    assert done.withheld == {"test": test}
    assert rows_of(copy, "data") == rows_of(public, "data")
    table = pq.read_table(shard := copy / "data" / "test-00000.parquet")
    edited = [row | {"final_answer": "0"} for row in table.to_pylist()]
    pq.write_table(pa.Table.from_pylist(edited, table.schema), shard)
    found = warmstart.load(copy).verify(trust=True)
    assert (found.verified, [each.id for each in found.failed]) == (train, ["test"])
