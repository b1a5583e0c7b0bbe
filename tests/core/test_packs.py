"""A store reads the same before, during and after packing, whatever is killed or damaged."""

import os
import random
import shutil
import sqlite3
import threading
import zlib
from contextlib import closing, suppress
from itertools import count

import pytest
from warmstart.core.errors import Halt, InputError
from warmstart.core.records import Record, digest, digest_bytes
from warmstart.core.storage import pack_file, packing
from warmstart.core.store import ONLY_RECORD, DamagedFile, Store

IMAGE = b"\x89PNG" + random.Random(0).randbytes(3000)


class Note(Record):
    text: str


@pytest.fixture(autouse=True)
def small_packs(monkeypatch):
    monkeypatch.setattr(packing, "FEWEST", 2)
    monkeypatch.setattr(os, "fsync", lambda file: None)


def filled(root, notes=5):
    store = Store(root)
    for number in range(notes):
        with store.lock(digest(number)):
            store.put("notes", digest(number), Note(text=f"note {number} " * 20))
    store.put("only", ONLY_RECORD, Note(text="only"))
    for blob in (IMAGE, b"text", b""):
        store.put_blob(blob)
    return store


def contents(store):
    blobs = [store.get_blob(digest_bytes(blob)) for blob in (IMAGE, b"text", b"")]
    return list(store.all("notes", Note)), store.get("only", ONLY_RECORD, Note), blobs


def files(root):
    return sorted(path.relative_to(root).parts[0] for path in root.rglob("*") if path.parts[-2] != "locks")


def only_pack(root):
    (path,) = root.glob("packs/[!.]*")
    return path, path.with_name(f".{path.name}.spare")


def from_shards(keys):
    return [(digest_bytes(IMAGE), IMAGE)] if digest_bytes(IMAGE) in keys else []


def test_packing_leaves_two_files_and_a_reader_that_was_open_sees_no_change(tmp_path):
    store, reader = filled(tmp_path), Store(tmp_path)
    before, keys = contents(reader), reader.keys("notes")
    assert reader.get("notes", digest("none"), Note) is None
    store.pack_at_rest()
    assert files(tmp_path) == ["blobs", "locks", "notes", *["only"] * 4, *["packs"] * 3]
    assert not list(tmp_path.glob("locks/*/"))
    assert (contents(reader), reader.keys("notes")) == (before, keys)
    assert reader.blob_path(digest_bytes(IMAGE)).read_bytes() == IMAGE
    reader.put_blob(IMAGE)
    assert (list(tmp_path.glob("blobs/*")), store.damaged_files(), store.mend(from_shards)) == ([], [], True)


def test_a_pack_is_a_sqlite_archive_of_the_files_and_its_spare_holds_no_image(tmp_path):
    store = filled(tmp_path)
    loose = {str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.glob("[bn]*/*/[!.]*")}
    store.pack()
    own, spare = only_pack(tmp_path)
    with closing(sqlite3.connect(own)) as archive:
        rows = archive.execute("SELECT name, sz, data FROM sqlar").fetchall()
    assert {name: data if size == len(data) else zlib.decompress(data) for name, size, data in rows} == loose
    assert (IMAGE[:200] in own.read_bytes(), IMAGE[:200] in spare.read_bytes()) == (True, False)


def test_the_last_write_or_removal_wins_over_every_pack(tmp_path):
    store, chance, expected = Store(tmp_path), random.Random(1), {}
    for turn in range(150):
        key, act = digest(chance.randrange(8)), chance.random()
        if act < 0.6:
            expected[key] = Note(text=str(turn))
            store.put("notes", key, expected[key])
        elif act < 0.85:
            store.remove("notes", key)
            expected.pop(key, None)
        else:
            store.pack()
        assert store.get("notes", key, Note) == expected.get(key)
    assert len(list(tmp_path.glob("packs/[!.]*"))) > 5
    assert list(Store(tmp_path).all("notes", Note)) == [expected[key] for key in sorted(expected)]


def test_a_record_that_is_written_over_while_its_pack_is_made_is_not_lost(tmp_path, monkeypatch):
    store, write = filled(tmp_path), pack_file.Pack.write

    def write_then_change(*arguments):
        pack = write(*arguments)
        Store(tmp_path).put("notes", digest(0), Note(text="newer"))
        Store(tmp_path).remove("notes", digest(1))
        return pack

    monkeypatch.setattr(pack_file.Pack, "write", write_then_change)
    store.pack()
    assert [store.get("notes", digest(number), Note) for number in (0, 1)] == [Note(text="newer"), None]


@pytest.mark.slow
def test_writers_always_read_their_own_last_write_while_another_packs(tmp_path, caplog):
    done, wrong = threading.Event(), []

    def write(own):
        store = Store(tmp_path)
        for turn in range(600):
            store.put("notes", digest(own, turn % 7), Note(text=str(turn)))
            key, back = store.put_blob(b"%d" % turn), max(turn - 6, 0)
            found = store.get("notes", digest(own, back % 7), Note), store.get_blob(key)
            wrong.extend([(own, turn, found)] * (found != (Note(text=str(back)), b"%d" % turn)))

    def pack():
        while not done.wait(0.02):
            Store(tmp_path).pack()

    packer, writers = threading.Thread(target=pack), [threading.Thread(target=write, args=(n,)) for n in range(4)]
    for thread in (packer, *writers):
        thread.start()
    for thread in writers:
        thread.join()
    done.set()
    packer.join()
    assert (wrong, caplog.text, len(list(Store(tmp_path).all("notes", Note)))) == ([], "", 28)
    assert len(list(tmp_path.glob("packs/[!.]*"))) > 3


def test_a_kill_at_any_step_of_packing_loses_nothing(tmp_path, monkeypatch, caplog):
    before = contents(filled(tmp_path / "whole", notes=2))

    def dying_after(steps):
        left = count(steps, -1)

        def wrapped(act):
            def step(*arguments, **options):
                if next(left) <= 0:  # From then on nothing is tidied up either.
                    raise SystemExit
                return act(*arguments, **options)

            return step

        return wrapped

    for steps in range(20):
        root, wrapped = shutil.copytree(tmp_path / "whole", tmp_path / str(steps)), dying_after(steps)
        with monkeypatch.context() as patch, suppress(SystemExit):
            for name in ("replace", "unlink"):
                patch.setattr(os, name, wrapped(getattr(os, name)))
            Store(root).pack()
        store = Store(root)
        assert contents(store) == before
        store.mend(from_shards)
        store.pack_at_rest()
        assert (contents(Store(root)), store.damaged_files(), list(root.glob("packs/*.tmp"))) == (before, [], [])
    assert caplog.text == ""


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:9000]),
    "noise": lambda path: path.write_bytes(bytes(byte ^ 0x95 for byte in path.read_bytes())),
    "a name garbled": lambda path: path.write_bytes(path.read_bytes().replace(digest(0).encode(), digest(9).encode())),
}


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("which", [0, 1])
def test_a_damaged_pack_or_spare_costs_nothing(tmp_path, caplog, how, which):
    before = contents(store := filled(tmp_path))
    store.pack()
    DAMAGE[how](path := only_pack(tmp_path)[which])
    assert list(Store(tmp_path).all("notes", Note)) == before[0]
    assert Store(tmp_path).damaged_files() == ([] if which else [path])
    assert (str(path) in caplog.text) == (not which)
    assert Store(tmp_path).mend(from_shards)
    assert (contents(store), store.damaged_files(), len(list(tmp_path.glob("packs/*")))) == (before, [], 2)


def test_verifying_does_not_take_a_packs_spare_for_it(tmp_path):
    filled(tmp_path).pack()
    only_pack(tmp_path)[0].unlink()
    with pytest.raises(DamagedFile, match=r"\.sqlar is missing or damaged"):
        Store(tmp_path, use_spares=False).get("notes", digest(0), Note)


def test_an_image_that_no_shard_has_is_named_as_lost(tmp_path, caplog):
    filled(tmp_path).pack()
    only_pack(tmp_path)[0].unlink()
    assert not (store := Store(tmp_path)).mend(lambda keys: [])
    assert ("1 of its files are lost" in caplog.text, len(list(store.all("notes", Note)))) == (True, 5)


@pytest.mark.parametrize(("how", "lost"), [("missing", 2), ("missing", 3), ("noise", 2)])
def test_a_pack_that_is_lost_with_its_spare_costs_only_its_own_files(tmp_path, caplog, monkeypatch, how, lost):
    monkeypatch.setattr(packing, "_most_files", lambda number: 4)
    store = Store(tmp_path)
    for number in range(12):
        store.put("notes", digest(number), Note(text=str(number)))
    store.pack()
    for path in list(tmp_path.glob(f"packs/*00000{lost}-*")):
        DAMAGE[how](path)
    assert len(list(Store(tmp_path).all("notes", Note))) == 8
    assert (store.mend(from_shards), store.mend(from_shards)) == (False, True)
    assert (caplog.text.count("made again where it can be"), len(list(store.all("notes", Note)))) == (1, 8)


def test_a_fault_that_passes_is_not_taken_for_a_lost_pack(tmp_path, monkeypatch):
    def failing(path):
        raise sqlite3.OperationalError("disk I/O error")

    before = contents(filled(tmp_path))
    Store(tmp_path).pack()
    only_pack(tmp_path)[1].unlink()
    store = Store(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(pack_file, "_opened", failing)
        for act in (lambda: store.get("notes", digest(0), Note), lambda: store.mend(from_shards)):
            with pytest.raises(Halt, match="Run the same command again"):
                act()
    assert contents(store) == before


def test_a_pack_of_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pack_file.PACK_FORMAT, "version", 2)
        filled(tmp_path).pack()
    with pytest.raises(InputError, match=r"has format 2.*Upgrade warmstart"):
        Store(tmp_path).get("notes", digest(0), Note)
