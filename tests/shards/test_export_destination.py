"""An export is all or nothing, and harms neither its DATA nor a user's files."""

import os
import shutil
import signal
from pathlib import Path

import fsspec
import huggingface_hub
import pytest
import warmstart
from export_samples import trace, write
from fsspec.implementations.memory import MemoryFileSystem
from huggingface_hub.hf_file_system import HfFileSystemResolvedRepositoryPath
from warmstart.core.errors import InputError
from warmstart.shards import export_destination
from warmstart.shards.export import MANIFEST

OLD, NEW = [trace(id=f"old{n}") for n in range(3)], [trace(id="new")]


def contents(folder):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".warmstart")}


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1", tmp_path / "out")


def killed_copies(parent, monkeypatch, work):
    """What a kill before each rename and each removal would leave of `parent`."""
    copies = []

    def watched(function):
        def call(*arguments, **options):
            copies.append(shutil.copytree(parent, parent.with_name(f"killed-{len(copies)}")))
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("rename", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        work()
    return copies


@pytest.mark.parametrize("earlier", [True, False])
def test_a_kill_leaves_the_old_export_or_the_new_one(tmp_path, monkeypatch, earlier):
    to = tmp_path / "exports" / "x"
    to.parent.mkdir()
    if earlier:
        write(OLD, "whowhen", to, split="test")
    old = contents(to)
    copies = killed_copies(to.parent, monkeypatch, lambda: write(NEW, "whowhen", to))
    left, new = [contents(copy / "x") for copy in copies], contents(to)
    assert old in left and new in left and all(each in (old, new) for each in left)
    for copy in copies:
        write(NEW, "whowhen", copy / "x")
        assert (os.listdir(copy), contents(copy / "x")) == (["x"], new)  # noqa: PTH208


@pytest.mark.parametrize("why", ["cwd", "no swap"])
def test_a_folder_that_must_stay_is_never_read_in_part_and_the_next_export_mends_it(tmp_path, monkeypatch, why):
    write(OLD, "whowhen", to := tmp_path / "exports" / "x", split="test")
    old, inode = contents(to), to.stat().st_ino
    monkeypatch.chdir(to) if why == "cwd" else monkeypatch.setattr(export_destination, "_swapped", lambda *_: False)
    copies = killed_copies(to.parent, monkeypatch, lambda: write(NEW, "whowhen", to))
    new = contents(to)
    assert to.stat().st_ino == inode and sorted(path.name for path in to.iterdir()) == ["train", MANIFEST]
    partial = [copy for copy in copies if contents(copy / "x") not in (old, new)]
    assert partial
    for copy in partial:
        with pytest.raises(InputError, match="cut short"):
            warmstart.load(copy / "x")
    for copy in copies:
        if why == "cwd":
            monkeypatch.chdir(copy / "x")
        write(NEW, "whowhen", copy / "x")
        assert contents(copy / "x") == new


def test_ctrl_c_waits_until_the_files_are_in(tmp_path, monkeypatch):
    write(OLD, "whowhen", tmp_path, split="test")
    monkeypatch.chdir(tmp_path)
    rename = os.rename
    monkeypatch.setattr(os, "rename", lambda *paths: (signal.raise_signal(signal.SIGINT), rename(*paths)))
    with pytest.raises(KeyboardInterrupt):
        write(NEW, "sft", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["train.jsonl", MANIFEST]


def test_two_exports_to_one_place_do_not_mix(tmp_path):
    def meanwhile():
        with pytest.raises(InputError, match="Another warmstart"):
            write(OLD, "atif", tmp_path / "x")
        yield from NEW

    assert write(meanwhile(), "sft", tmp_path / "x").count == 1


def test_a_users_edit_and_link_are_kept(tmp_path):
    write(OLD, "sft", to := tmp_path / "x")
    (to / "link").symlink_to(tmp_path)
    with pytest.raises(InputError, match="Files were added"):
        write(NEW, "sft", to)
    (to / "link").unlink()
    (to / "train.jsonl").write_text("mine")
    with pytest.raises(InputError, match="was edited"):
        write(NEW, "sft", to)
    assert (to / "train.jsonl").read_text() == "mine"


def test_a_link_a_home_and_a_file_url_name_their_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "link").symlink_to(to := tmp_path / "x")
    for number, name in enumerate(["~/x", f"file://{to}", tmp_path / "link"]):
        write([trace(id=f"id{number}")], "sft", name)
        assert f"id{number}" in (to / "train.jsonl").read_text()
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("part", [".", "..", "seeds", "seeds/x", "data/x", "cards/x", "store/x", "audit", "x/../data"])
def test_nothing_is_exported_over_or_into_the_dataset(run, part):
    before = contents(run)
    for to in (run / part, f"file://{run}/{part}"):
        with pytest.raises(InputError, match="Give --to a new folder outside"):
            warmstart.load(run).export("parquet", to)
    assert contents(run) == before


def test_a_folder_of_ones_own_inside_the_dataset_will_do(run):
    assert [warmstart.load(run).export("parquet", run / "exports" / "x").count for _ in range(2)] == [3, 3]


@pytest.mark.parametrize(
    ("terms", "restricted"), [("", False), ("shareable: false", True), ("needs: [access]", True), (None, True)]
)
def test_a_gated_benchmark_in_the_store_is_named_though_no_trace_is_of_it(run, tmp_path, caplog, terms, restricted):
    (folder := run / "cards" / "benchmarks" / "sealed-0123abcd").mkdir()
    if terms is not None:
        (folder / "card.yaml").write_text(f"name: sealed\n{terms}\n")
    done = warmstart.load(run).export("parquet", to := tmp_path / "copy")
    assert (done.restricted, done.unshareable) == (["sealed"] * restricted, {})
    assert ("store.zip holds the questions and answers of sealed" in caplog.text) == restricted
    assert (b"- sealed" in contents(to).get("NOTICE.md", b"")) == restricted
    assert warmstart.load(run).export("sft", tmp_path / "chats").restricted == []


def test_an_upload_that_breaks_off_leaves_the_earlier_export_whole(tmp_path, monkeypatch):
    url, memory = f"memory://{tmp_path.name}", fsspec.filesystem("memory")

    def held():
        return {name: memory.cat_file(name) for name in memory.find(url) if ".warmstart" not in name}

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    write(OLD, "whowhen", url)
    old, put_file = held(), MemoryFileSystem.put_file
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            MemoryFileSystem, "put_file", lambda *a, **k: (put_file(*a, **k), "2.json" in a[1] and interrupt())
        )
        write([trace(id=f"new{n}") for n in range(3)], "whowhen", url)
    assert held() == old
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MemoryFileSystem, "mv", interrupt)
        write(NEW, "sft", url)
    memory.pipe(f"{url}/mine.txt", b"mine")
    with pytest.raises(InputError, match="Files were added"):
        write(NEW, "sft", url)
    memory.rm(f"{url}/mine.txt")
    write(NEW, "sft", url)
    assert [Path(name).name for name in memory.find(url)] == ["train.jsonl", MANIFEST]


def test_an_export_to_the_hub_is_one_commit(tmp_path, monkeypatch):
    class Repository(MemoryFileSystem):
        protocol, endpoint, token = "hf", "http://127.0.0.1:9", False

        def resolve_path(self, _):
            return HfFileSystemResolvedRepositoryPath("dataset", "me/demo", "next", "v1")

    def create_commit(_, repository, operations, **options):
        commits.append((repository, options["repo_type"], options["revision"]))
        for each in operations:
            path, source = f"/{tmp_path.name}/{each.path_in_repo}", getattr(each, "path_or_fileobj", None)
            hub.pipe_file(path, Path(source).read_bytes()) if source else hub.rm_file(path)

    hub, commits = Repository(), []
    monkeypatch.setattr(fsspec, "url_to_fs", lambda _: (hub, f"/{tmp_path.name}/v1"))
    monkeypatch.setattr(huggingface_hub.HfApi, "create_commit", create_commit)
    write(OLD, "whowhen", "hf://datasets/me/demo@next/v1")
    write(NEW, "sft", "hf://datasets/me/demo@next/v1")
    assert commits == [("me/demo", "dataset", "next")] * 2
    assert hub.find(f"/{tmp_path.name}") == [f"/{tmp_path.name}/v1/{name}" for name in ("train.jsonl", MANIFEST)]
