"""Each kind of file in a real OUT, damaged in each way. The kinds are found, so a new one is covered by itself."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import chain
import pytest
import warmstart
from harness import generate, with_roles
from release import kit
from scripted import ScriptedServer
from warmstart.core.errors import InputError
from warmstart.models.spend.ledger import Ledger
from warmstart.shards.dataset import Dataset
from warmstart.shards.publishing.out_lock import locked

KEYS = {
    "steps": [1],
    "evidence": {"rollouts": 1, "controls": 1},
    "traces": 2,
    "attempts_per_seed": 1,
    "splits": {"train": 0.5, "test": 0.5},
    "benchmark": {"shareable": False},
    "seed": 3,
}


def garbled(data):
    """One digit is another, so that JSON and YAML still parse."""
    at = next((found.start() for found in re.finditer(rb"[1-8]", data) if found.start() > len(data) // 2), 0)
    return data[:at] + bytes([data[at] + 1]) + data[at + 1 :]


DAMAGE = {
    "missing": None,
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2].rstrip()[:-1],
    "garbled": garbled,
    "noise": lambda data: bytes(byte ^ 0x95 for byte in data),
}


@dataclass
class Whole:
    server: ScriptedServer
    out: Path
    rows: list
    calls: int
    dollars: float


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    server, folder = ScriptedServer(with_roles(chain.agent, chain.injector)), tmp_path_factory.mktemp("whole")
    made = generate(chain.recipe(folder, server, **KEYS))
    assert made.dataset.manifest.traces == {"test": 1, "train": 1}
    yield Whole(server, folder / "out", list(made.dataset.traces()), made.funnel.calls, made.funnel.dollars)
    server.close()


def kinds_of_file(out, *, blobs=False):
    """One file of each kind, which is its path without keys. With `blobs`, each blob is a kind of its own."""
    files = (path.relative_to(out) for path in sorted(out.rglob("*")) if path.is_file() and path.stat().st_size)
    kinds = {}
    for name in files:
        is_blob = name.parts[1:2] == ("blobs",) and name.suffix != ".spare"
        kinds[name if blobs and is_blob else re.sub("[0-9a-f]{8,}|/../", "", str(name))] = name
    return list(kinds.values())


def damage(path, how):
    path.write_bytes(DAMAGE[how](path.read_bytes())) if DAMAGE[how] else path.unlink()


def read_all(out, name, whole, *, verify):
    """Each command gives what it did, or else names the file. Only a shard of data/ costs rows, and only its own."""
    data, traces = warmstart.Data(out), [trace for _, trace in whole.rows]
    funnel = data.status()
    assert (funnel.traces, funnel.calls, funnel.dollars) == (2, whole.calls, pytest.approx(whole.dollars))
    lost = [trace for split, trace in whole.rows if name == Path(f"data/{split}-00000.parquet")]
    if lost:
        shown = next(trace for trace in traces if trace not in lost)
        assert Dataset(out).find(shown.id)[0] == shown
    else:
        assert Dataset(out).find("")[0] == traces[0]
    try:
        assert list(data) == traces
    except InputError as error:
        assert name.name in str(error)
        assert lost
    if verify:
        found = data.verify(trust=True)
        assert found.rows == 2
        assert all(name.name in each.problem or name.parent.name in each.problem for each in found.failed)
        assert len(found.failed) <= (1 if name.parts[0] == "data" else 2)


def assert_mended(folder, name, how, whole, caplog):
    caplog.clear()
    sent = len(whole.server.requests)
    with pytest.raises(InputError, match="would mix two datasets"):
        generate(chain.recipe(folder, whole.server, **KEYS | {"seed": 2}))
    # One more trace is wanted, and the budget is spent.
    made = generate(chain.recipe(folder, whole.server, **KEYS | {"traces": 3, "budget_usd": whole.dollars}))
    assert "Raise `budget_usd`" in str(made.stopped)
    assert (list(made.dataset.traces()), len(whole.server.requests)) == (whole.rows, sent)
    assert (made.funnel.calls, made.funnel.dollars) == (whole.calls, pytest.approx(whole.dollars))
    assert made.dataset.store.damaged_files() == Ledger(made.dataset.store.root).damaged_files() == []
    assert "**no**: its rows have `shareable: false`" in (folder / "out" / "README.md").read_text()
    # A spare is written again in silence. One other digit in the card is an edit.
    assert name.name in caplog.text or name.suffix == ".spare" or (name.name, how) == ("README.md", "garbled")
    return made


def each_damaged(whole, tmp_path, cases):
    for name, how in cases:
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        damage(shutil.copytree(whole.out, tmp_path / "out") / name, how)
        print(name, how)  # Shown if it fails.
        yield name, how


@pytest.mark.parametrize(
    "how", ["missing", *(pytest.param(how, marks=pytest.mark.slow) for how in ("emptied", "noise"))]
)
def test_one_of_every_kind_at_once_is_mended_and_named(whole, tmp_path, caplog, how):
    out = shutil.copytree(whole.out, tmp_path / "out")
    kinds = [name for name in kinds_of_file(out) if name.suffix != ".spare"]
    assert {"README.md", "manifest.json", "data", "seeds", "cards", "store"} <= {name.parts[0] for name in kinds}
    for name in kinds:
        damage(out / name, how)
    assert warmstart.load(out).status().calls == whole.calls
    assert assert_mended(tmp_path, kinds[0], how, whole, caplog).problems() == []
    assert [name for name in kinds if str(out / name) not in caplog.text] == []


@pytest.mark.slow
@pytest.mark.parametrize("how", ["missing", "truncated", "garbled"])
def test_each_kind_alone_under_every_command(whole, tmp_path, caplog, how):
    for name, _ in each_damaged(whole, tmp_path, [(name, how) for name in kinds_of_file(whole.out)]):
        read_all(tmp_path / "out", name, whole, verify=name.suffix != ".spare")
        assert_mended(tmp_path, name, how, whole, caplog)


@pytest.mark.slow
def test_a_lost_reply_is_not_paid_for_again_when_its_episode_is_run_again(whole, tmp_path):
    name = next(name for name in kinds_of_file(whole.out) if name.match("journal/*/*.json"))
    sent, _ = len(whole.server.requests), next(each_damaged(whole, tmp_path, [(name, "missing")]))
    made = generate(chain.recipe(tmp_path, whole.server, **KEYS, limits={"steps": 40}))
    assert (list(made.dataset.traces()), len(whole.server.requests)) == (whole.rows, sent)


def test_an_image_is_stored_once_and_restored_from_the_shards(tmp_path, caplog):
    out = kit.unpack("images", tmp_path) / "out"
    with locked(out):
        shown = next(iter(warmstart.load(out))).images[0]
    (path,) = (path for path in out.glob("store/blobs/*/*") if path.read_bytes() == shown)
    path.unlink()
    with locked(out):
        assert (path.read_bytes(), str(path) in caplog.text) == (shown, True)


def without_spares(out):
    """As an earlier release left it."""
    for path in [*out.rglob("*.spare"), *out.glob("store/published/*/*"), *out.glob("store/cards/*/*")]:
        path.unlink(missing_ok=True)
    for path in out.glob("store/*/*/*.json"):
        path.write_text(
            json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "check"})
        )


@pytest.mark.slow
@pytest.mark.parametrize("how", ["missing", "truncated"])
def test_a_folder_that_has_no_spares_yet_keeps_its_rows_its_budget_and_its_splits(whole, tmp_path, how):
    without_spares(old := shutil.copytree(whole.out, tmp_path / "old"))
    for name in kinds_of_file(old, blobs=how == "missing"):
        print(name)
        shutil.rmtree(out := tmp_path / "out", ignore_errors=True)
        damage(shutil.copytree(old, out) / name, how)
        sent = len(whole.server.requests)
        assert warmstart.Data(out).status().target == 2
        with pytest.raises(InputError, match="would mix two datasets"):
            generate(chain.recipe(tmp_path, whole.server, **KEYS | {"seed": 2}))
        made = generate(chain.recipe(tmp_path, whole.server, **KEYS | {"traces": 3, "budget_usd": whole.dollars}))
        assert (list(made.dataset.traces()), len(whole.server.requests)) == (whole.rows, sent)
        # A call whose settlement was cut off the ledger counts at its worst case.
        assert (made.funnel.calls, made.funnel.dollars) == (
            whole.calls,
            pytest.approx(whole.dollars + made.funnel.assumed_dollars),
        )
