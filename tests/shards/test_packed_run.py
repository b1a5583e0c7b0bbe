"""A run that has packed its store on the way does all that a small one does."""

import shutil

import chain
import pytest
import warmstart
from drawn import plain
from harness import generate, with_roles
from scripted import ScriptedServer
from warmstart.audit.browsing.stored_jobs import StoredJobs
from warmstart.core.storage import packing
from warmstart.core.storage.background_packing import BackgroundPacking
from warmstart.shards.dataset import Dataset
from warmstart.shards.parquet_files import read_columns

pytestmark = pytest.mark.slow
KEYS = {
    "tasks": 8,
    "traces": 6,
    "attempts_per_seed": 1,
    "splits": {"train": 0.5, "test": 0.5},
    "benchmark": {"images": ["picture.png"]},
    "evidence": {"rollouts": 1, "controls": 1},
}


def run(folder, server, **keys):
    (folder / "sums").mkdir(exist_ok=True)
    (folder / "sums" / "picture.png").write_bytes(plain("red"))
    return generate(chain.recipe(folder, server, **KEYS | keys))


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    server, folder = ScriptedServer(with_roles(chain.agent, chain.injector)), tmp_path_factory.mktemp("packed")
    keep_up = BackgroundPacking.keep_up
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "FEWEST", 1)
        patch.setattr(BackgroundPacking, "keep_up", lambda self, work: keep_up(self, work * 1000))
        made = run(folder, server)
    yield server, folder, made
    server.close()


@pytest.fixture
def copy(packed, tmp_path):
    return shutil.copytree(packed[1] / "out", tmp_path / "out")


def test_nothing_is_left_beside_the_packs_and_every_reader_finds_all(packed, copy):
    made, store = packed[2], copy / "store"
    assert len(list(store.glob("packs/[!.]*"))) > 3
    assert {path.stem for path in store.glob("*/*/[!.]*")} == {"0" * 8}
    data = warmstart.load(copy)
    assert (data.status(), data.verify(trust=True).verified) == (made.funnel, 6)
    assert [trace.images for trace in data] == [[plain("red")]] * 6
    assert sum(kind == "attempts" for kind, _ in StoredJobs(Dataset(copy)).new_rows(())) == made.funnel.attempts


def test_it_resumes_for_nothing_and_grows(packed, copy):
    server, sent = packed[0], len(packed[0].requests)
    assert run(copy.parent, server).traces == packed[2].traces
    # Every episode is run again under another limit, from the journal alone.
    assert (run(copy.parent, server, limits={"steps": 40}).funnel.traces, len(server.requests)) == (6, sent)
    assert len(run(copy.parent, server, traces=7).traces) == 7


@pytest.mark.parametrize("public", [False, True])
def test_its_copy_verifies(copy, tmp_path, monkeypatch, public):
    monkeypatch.setattr(packing, "FEWEST", 1)
    options = {"public": True, "answers": tmp_path / "answers"} if public else {}
    warmstart.load(copy).export("parquet", tmp_path / "copy", **options)
    found = warmstart.load(tmp_path / "copy").verify(trust=True)
    assert (found.failed, found.verified + found.withheld) == ([], 6)
    assert list((tmp_path / "copy").rglob("*.sqlar"))


def test_the_loss_of_any_one_pack_costs_no_row_and_no_call(packed, copy, caplog):
    server, sent = packed[0], len(packed[0].requests)
    for path in sorted(copy.glob("store/packs/[!.]*")):
        path.write_bytes(path.read_bytes()[:1000])
    assert warmstart.load(copy).status() == packed[2].funnel
    made = run(copy.parent, server)
    assert (made.traces, len(server.requests), made.problems()) == (packed[2].traces, sent, [])
    assert "Nothing was lost" in caplog.text


@pytest.mark.parametrize("place", [0, 0.3, 0.6, 0.99])
def test_a_pack_that_is_lost_with_its_spare_costs_a_part_of_the_calls_and_no_trace(packed, copy, place):
    packs, sent = sorted(copy.glob("store/packs/[!.]*")), len(packed[0].requests)
    lost = packs[int(place * len(packs))]
    for path in list(copy.glob(f"store/packs/*{lost.name}*")):
        path.write_bytes(b"")
    made = run(copy.parent, packed[0])
    assert (made.stopped, len(made.traces), made.problems()) == (None, 6, [])
    assert len(packed[0].requests) - sent < packed[2].funnel.calls / 2


def test_rows_whose_packs_are_all_lost_are_named_and_set_aside(packed, copy, caplog):
    shutil.rmtree(copy / "store" / "packs")
    warmstart.load(copy).status()
    assert "Pack 1 is missing" in caplog.text
    run(copy.parent, packed[0], traces=1)
    aside = {row["id"] for path in copy.glob("set-aside/data/*") for row in read_columns(path, ["id"])}
    assert {trace.id for trace in packed[2].traces} <= aside | {trace.id for trace in warmstart.load(copy)}
