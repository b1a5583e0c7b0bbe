"""What an export must notice in its inputs: crossed splits, rival labels, options, and a store that is not there."""

import json
import shutil

import audit_samples
import chain
import pytest
import warmstart
import yaml
from export_samples import FOREIGN_FORMATS, step, trace
from harness import generate, with_roles
from judged import judge
from released_runs import SPLITS, rows_of, run_with, stored_run
from typer.testing import CliRunner
from warmstart.audit.browsing.row_details import details_of
from warmstart.audit.browsing.row_index import DataRows
from warmstart.audit.reviews.sample import draw
from warmstart.cli.main import app
from warmstart.shards.corpus import Corpus
from warmstart.shards.dataset import Dataset
from warmstart.shards.export import MANIFEST, export
from warmstart.shards.formats.helpers import ExportContext, with_options
from warmstart.taxonomy.modes import Taxonomy

OTHER = {"id": "t9", "task_id": "other", "question": "Other?"}


def data(to, format="atif", **splits):
    pairs = [(split, row) for split, rows in splits.items() for row in rows]
    export(pairs, format, to, ExportContext(Taxonomy.load(), {}))
    return warmstart.load(to)


def texts(folder):
    return "".join(path.read_text() for path in sorted(folder.rglob("*.json*")))


def test_a_public_release_refuses_a_test_task_that_its_own_input_has_in_train(tmp_path):
    crossed = data(tmp_path / "a", train=[trace(id="t2", when=2)], test=[trace()])
    with pytest.raises(warmstart.InputError, match="Put all its rows in one split"):
        crossed.export("atif", tmp_path / "public", public=True)
    assert crossed.export("sft", tmp_path / "all", merge=data(tmp_path / "b", train=[trace(**OTHER)])).count == 3
    harmless = data(tmp_path / "c", train=[trace(id="t2", when=2)], dev=[trace()], test=[trace(**OTHER)])
    assert harmless.export("atif", tmp_path / "public", public=True).withheld == {"test": 1}


def test_a_merge_keeps_the_withheld_tasks_of_a_release_out_of_train(tmp_path):
    data(tmp_path / "a", train=[trace(**OTHER)], test=[trace()]).export("atif", public := tmp_path / "p", public=True)
    with pytest.raises(warmstart.InputError, match=r"sums/task-1 is in the split test of p and .* train of b"):
        data(tmp_path / "b", train=[trace()]).export("sft", tmp_path / "all", merge=public)
    assert data(tmp_path / "c", test=[trace()]).export("sft", tmp_path / "all", merge=public).count == 2


def test_answers_are_replaced_only_together_with_their_release(tmp_path):
    first, key = data(tmp_path / "a", test=[trace()]), tmp_path / "key"
    first.export("atif", tmp_path / "v1", public=True, answers=key)
    before = texts(key)
    for other in (data(tmp_path / "b", test=[trace(**OTHER)]), data(tmp_path / "c", test=[trace(when=0)])):
        for to in (tmp_path / "v2", "memory://v2"):
            with pytest.raises(warmstart.InputError, match=r"holds 1 label.* of an earlier release"):
                other.export("atif", to, public=True, answers=key)
    first.export("atif", tmp_path / "same", public=True, answers=key)
    assert texts(key) == before
    warmstart.load(tmp_path / "b").export("atif", tmp_path / "v1", public=True, answers=key)
    assert [each.question for each in warmstart.load(key)] == ["Other?"]


@pytest.mark.parametrize("name", ["t1", "0123456789abcdef"])
@pytest.mark.parametrize(("label", "said"), [({"when": 2}, r"step 2 \(R.2\)"), ({"mode": "R.1"}, r"step 1 \(R.1\)")])
def test_copies_of_a_trace_that_disagree_on_its_label_are_refused(tmp_path, name, label, said):
    first = data(tmp_path / "a", train=[trace(id=name, mode="R.2")])
    second = data(
        tmp_path / "b", "atif" if name == "t1" else "whowhen", train=[trace(id=name, **{"mode": "R.2"} | label)]
    )
    with pytest.raises(warmstart.InputError, match=rf"{name} is labelled step 1 \(R.2\) in a, and {said} in b"):
        first.export("steps", tmp_path / "all", merge=second)


def test_our_whowhen_export_is_read_with_its_splits(tmp_path):
    data(logs := tmp_path / "logs", "whowhen", train=[trace(**OTHER)], test=[trace()])
    assert warmstart.load(logs).export("steps", tmp_path / "steps").splits == {"train": 1, "test": 1}
    assert [each.split for each in warmstart.load(logs / "test").runs()] == ["test"]
    (logs / MANIFEST).unlink()
    assert [each.split for each in warmstart.load(logs).runs()] == [None, None]


@pytest.mark.parametrize(("format", "public"), [*((name, False) for name in FOREIGN_FORMATS), ("atif", True)])
def test_every_format_has_the_options_of_a_question_once(tmp_path, format, public):
    [row] = audit_samples.rows(1)
    row["task"] = json.dumps(json.loads(row["task"]) | {"options": ["zebra", "yak"]})
    row["extras"] = json.dumps({"split": "test"})
    warmstart.load(audit_samples.release(tmp_path / "a", [row])).export(format, to := tmp_path / "to", public=public)
    assert (texts(to).count("zebra"), r"\nA. zebra\nB. yak" in texts(to)) == (1, format != "whowhen-pro")


def test_options_are_added_unless_the_question_lists_them():
    def asked(question):
        return with_options(trace(question=question), {"A": "1", "B": "2"}).question

    assert asked("Which? (A) 1 (B) 2") == "Which? (A) 1 (B) 2"
    assert asked("What is 2 - 1?") == "What is 2 - 1?\nA. 1\nB. 2"


def test_two_questions_under_one_id_both_stay_in_the_test_split(tmp_path):
    rows = [trace([step("solver", 0)], 0, id=str(n), question=f"{n}?", reference_answer=str(n)) for n in (1, 2)]
    assert data(tmp_path / "a", test=rows).export("atif", tmp_path / "p", public=True).withheld == {"test": 2}


@pytest.mark.slow
def test_a_merge_with_a_public_dataset_and_with_equal_seeds(runs, tmp_path, serve):
    small, server = warmstart.load(runs[0]), serve(None)
    for _ in range(2):
        small.export("parquet", public := tmp_path / "public", public=True)
    in_train = run_with(tmp_path, server, "other", splits={"train": 1}, traces=3, attempts_per_seed=1).dataset.out
    with pytest.raises(warmstart.InputError, match="The public release has it with no label"):
        warmstart.load(public).export("parquet", tmp_path / "all", merge=in_train)
    again = run_with(tmp_path, server, "small", modes=["R.1"], traces=3).dataset.out
    done = small.export("sft", tmp_path / "chats", merge=again, with_seeds=True)
    assert (done.count, done.seeds) == (9, 3)
    assert "also hold 3 passing run(s)" in (tmp_path / "chats" / "README.md").read_text()


@pytest.mark.slow
def test_reading_a_release_does_not_keep_it_from_being_exported_again(runs, tmp_path):
    small, public, answers = warmstart.load(runs[0]), tmp_path / "public", tmp_path / "public-answers"
    first = small.export("parquet", public, merge=runs[1], public=True, version="1")
    warmstart.load(public).export("parquet", tmp_path / "whole", merge=answers)
    assert warmstart.load(public).verify(trust=True).ok and (answers / "parts" / "1" / "store").is_dir()
    assert small.export("parquet", public, merge=runs[1], public=True, version="1") == first

    (Dataset(public).parts[0].store.root / "mine.txt").write_text("mine")
    with pytest.raises(warmstart.InputError, match="Files were added"):
        small.export("parquet", public, merge=runs[1], public=True)


@pytest.mark.slow
def test_sources_whose_data_only_share_ids_are_kept_apart(tmp_path, serve, caplog):
    server = serve(with_roles(chain.agent, chain.injector))
    keys = {"seed": 4, "traces": 8, "attempts_per_seed": 1, "modes": ["R.2"], "steps": [0, 1], "splits": SPLITS}
    path = chain.recipe(tmp_path, server, tasks=4, evidence={"rollouts": 1, "controls": 0}, concurrency=1, **keys)
    recipe = yaml.safe_load(path.read_text())

    def run_beside(name, start):
        tasks = (
            {"id": f"t{n}", "question": f"Add {start + n * 9} and {300 + n}.", "answer": start + 300 + n * 10}
            for n in range(4)
        )
        (file := tmp_path / f"{start}.jsonl").write_text("\n".join(map(json.dumps, tasks)))
        sources = [first := recipe["sources"][0], first | {"name": name, "data": str(file)}]
        path.write_text(yaml.safe_dump(recipe | {"sources": sources}))
        return generate(path).dataset.out

    out = run_beside("hard", 7000)
    assert "shared task" not in caplog.text
    done = warmstart.load(out).export("parquet", public := tmp_path / "public", public=True)
    assert done.withheld == {"test": len(rows_of(out, "data", "test"))}
    assert {row["id"] for row in rows_of(public, "attempts")} == {row["id"] for row in rows_of(out, "data", "train")}
    with pytest.raises(warmstart.InputError, match="Give it `name: hard`"):
        run_beside("renamed", 7000)
    assert "easy" in {row["source"] for row in rows_of(run_beside("easy", 50), "seeds")}


@pytest.mark.slow
@pytest.mark.parametrize("gone", ["one", "store.zip", "parts/*/store.zip", "**/store.zip"])
def test_a_copy_with_no_store_serves_all_that_needs_no_tape(runs, tmp_path, serve, gone):
    run = warmstart.load(stored_run(tmp_path / "old") if gone == "one" else runs[0])
    done = run.export("parquet", rows := tmp_path / "rows", merge=() if gone == "one" else runs[1])
    whole = warmstart.load(shutil.copytree(rows, tmp_path / "whole"))
    for path in rows.glob("store.zip" if gone == "one" else gone):
        path.unlink()
    bare = warmstart.load(rows)
    assert len([*bare]) == bare.status().traces == bare.audit(against=bare).traces == done.count
    assert not bare.evaluate(serve(judge()).model("judge"), out=tmp_path / "results").pending
    assert draw(Corpus(rows), 1)
    assert CliRunner().invoke(app, ["show", str(rows)]).exit_code == 0
    (viewed := DataRows(rows)).read()
    assert not viewed.faults
    assert all(details_of(viewed, kind, row) for kind, own in viewed.rows.items() for row in own.values())
    for format in FOREIGN_FORMATS:
        for each in (bare, whole):
            each.export(format, tmp_path / f"{each.path.name}-{format}", with_seeds=format == "sft")
        assert texts(tmp_path / f"rows-{format}") == texts(tmp_path / f"whole-{format}")
    for format in ("parquet", "preference"):
        with pytest.raises(warmstart.InputError, match=f"`{format}` needs the store"):
            bare.export(format, tmp_path / "to")
    with pytest.raises(warmstart.InputError, match="`verify` needs the store"):
        bare.verify(trust=True)
    with pytest.raises(warmstart.InputError, match="--retest needs"):
        bare.audit(retest=1)


@pytest.mark.slow
def test_a_copy_with_no_store_keeps_its_own_modes_and_is_not_generated_into(tmp_path, serve):
    own, server = Taxonomy.load().model_dump(mode="json"), serve(None)
    own["modes"] = [mode | {"definition": f"Ours. {mode['definition']}"} for mode in own["modes"]]
    (tmp_path / "own.yaml").write_text(yaml.safe_dump(own))
    keys = {"taxonomy": "own.yaml", "tasks": 1, "traces": 1}
    warmstart.load(run_with(tmp_path, server, "small", **keys).dataset.out).export("parquet", rows := tmp_path / "rows")
    (rows / "store.zip").unlink()
    assert Corpus(rows).taxonomy == Taxonomy(**own)
    with pytest.raises(warmstart.InputError, match="Name a new or empty folder"):
        run_with(tmp_path, server, "small", out="rows", **keys)
    (rows / "taxonomy.yaml").unlink()
    with pytest.raises(warmstart.InputError, match="its modes are its own"):
        warmstart.load(rows).export("sft", tmp_path / "chats")
