import json
import re

import audit_samples
import pytest
import warmstart
import yaml
from export_samples import FOREIGN_FORMATS, trace, write
from warmstart.core.errors import InputError
from warmstart.shards.corpus import Corpus
from warmstart.shards.export import MANIFEST, export
from warmstart.shards.formats.helpers import ExportContext
from warmstart.taxonomy.modes import Taxonomy


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("format", FOREIGN_FORMATS)
def test_splits_are_counted_and_unshareable_rows_flagged(tmp_path, format):
    pairs = [("train", trace()), ("test", trace(id="t2", benchmark="sealed", shareable=False))]
    done = export(iter(pairs), format, tmp_path, ExportContext(Taxonomy.load(), {}))
    assert (done.count, done.splits, done.unshareable) == (2, {"train": 1, "test": 1}, {"sealed": 1})
    files = contents(tmp_path)
    manifest = yaml.safe_load(files.pop(MANIFEST))
    assert (manifest["format"], manifest["export"], manifest["count"]) == (1, format, 2)
    assert b"sealed: 1 of the 2" in files.pop("NOTICE.md")
    assert sorted(re.findall(rb'shareable\\?": ?(\w+)', b"".join(files.values()))) == [b"false", b"true"]


@pytest.mark.parametrize("format", FOREIGN_FORMATS)
def test_a_new_export_leaves_nothing_of_the_old_one(tmp_path, format):
    write([trace(id=f"old{n}", shareable=False) for n in range(3)], "whowhen", tmp_path / "reused", split="test")
    write([trace()], format, tmp_path / "reused")
    write([trace()], format, tmp_path / "fresh")
    assert contents(tmp_path / "reused") == contents(tmp_path / "fresh")
    assert "NOTICE.md" not in contents(tmp_path / "fresh")


def test_an_interrupted_export_changes_nothing(tmp_path):
    def interrupted():
        yield trace(id="new")
        raise KeyboardInterrupt

    write([trace()], "sft", tmp_path / "earlier")
    before = contents(tmp_path)
    for name in ("earlier", "new"):
        with pytest.raises(KeyboardInterrupt):
            write(interrupted(), "sft", tmp_path / name)
    assert contents(tmp_path) == before and not (tmp_path / "new").exists()


def test_what_a_killed_export_left_is_cleared(tmp_path):
    (stale := tmp_path / ".warmstart-partial" / "new").mkdir(parents=True)
    (stale / "test.jsonl").write_text("{")
    write([trace()], "sft", tmp_path)
    assert set(contents(tmp_path)) == {MANIFEST, "train.jsonl"}


@pytest.mark.parametrize(("exported", "message"), [(False, "not an earlier export"), (True, "Files were added")])
def test_a_users_files_are_never_replaced(tmp_path, exported, message):
    if exported:
        write([trace()], "atif", tmp_path)
    (tmp_path / "train").mkdir(exist_ok=True)
    (tmp_path / "train" / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        write([trace()], "atif", tmp_path)
    assert contents(tmp_path) == before


def test_a_file_is_no_place_to_export_to(tmp_path):
    (path := tmp_path / "out.jsonl").write_text("mine")
    with pytest.raises(InputError, match="Give --to a folder"):
        write([trace()], "sft", path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("traces", "format", "split", "message"),
    [
        ([trace()], "whowhenpro", "train", "Did you mean 'whowhen-pro'"),
        ([], "sft", "train", "no traces"),
        ([trace(), trace()], "sft", "train", "appears twice"),
        ([trace(mode="X.1")], "atif", "train", "the taxonomy lacks"),
        ([trace()], "sft", "../train", "cannot name a file"),
        ([trace(images=[b"text"])], "atif", "train", "not PNG, JPEG"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(tmp_path, traces, format, split, message):
    with pytest.raises(InputError, match=message):
        write(traces, format, tmp_path / "out", split=split)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("merged", [False, True])
def test_a_release_keeps_the_options_of_its_questions(tmp_path, merged):
    first, second = audit_samples.rows(2)
    first["task"] = json.dumps(json.loads(first["task"]) | {"options": {"A": "four", "B": "five"}})
    one, other = (audit_samples.release(tmp_path / name, [row]) for name, row in [("a", first), ("b", second)])
    warmstart.load(one).export("whowhen-pro", tmp_path / "to", merge=other if merged else ())
    options = [entry.options for entry in Corpus(tmp_path / "to").entries(pytest.fail)]
    assert sorted(options, key=len) == [{}] * merged + [{"A": "four", "B": "five"}]
