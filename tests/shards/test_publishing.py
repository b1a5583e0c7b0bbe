"""Publishing loses nothing: not to a kill, a changed recipe or a rerun in a folder that holds the user's files too."""

import os
import shutil
from unittest.mock import Mock

import chain
import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import warmstart
import yaml
from harness import drive, generate, with_roles
from release import kit
from release.provider import Provider
from scripted import ScriptedServer
from warmstart.core.errors import InputError
from warmstart.flows.recipe import Recipe
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.shards import parquet_files
from warmstart.shards.dataset import Dataset
from warmstart.shards.publishing import swap
from warmstart.shards.publishing.card_edits import merge
from warmstart.shards.publishing.out_lock import locked

KEYS = {"steps": [1], "evidence": {"rollouts": 1, "controls": 0}, "traces": 3, "attempts_per_seed": 1}
MORE = {"rollouts": 2, "controls": 0}
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A run of three traces, from three tasks."""
    server = ScriptedServer(with_roles(lambda body: chain.agent(body), chain.injector))
    folder = tmp_path_factory.mktemp("first")
    generate(chain.recipe(folder, server, **KEYS))
    yield server, folder / "out"
    server.close()


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first[1], tmp_path / "out")


@pytest.fixture
def rerun(first, out):
    """Run again with other keys. With `jobs`, it is stopped once that many have ended."""

    def again(jobs=None, **keys):
        loaded = LoadedRecipe(Recipe.load(chain.recipe(out.parent, first[0], **KEYS | keys)))
        allowed = iter(range(10**6 if jobs is None else jobs))
        return drive(loaded, lambda progress, in_flight: not in_flight and next(allowed, None) is not None)

    return again


def ids(out):
    return sorted(trace.id for trace in warmstart.load(out))


def loaded_ids(out, config=None):
    splits = datasets.load_dataset(str(out), config, cache_dir=out.parent / "hf")
    return sorted(each for split in splits.values() for each in split["id"])


def moments(monkeypatch, out, publish):
    """Copies of `out` as a kill would leave it after each change that its readers could see."""
    copies, copying = {}, []

    def watched(change):
        def watch(*arguments, **options):
            result = change(*arguments, **options)
            seen = [path for name in ("*.*", "[!.sc]*/*", "seeds/*", ".publishing/*.json") for path in out.glob(name)]
            state = frozenset((path, path.read_bytes()) for path in seen if path.is_file() and path.suffix != ".tmp")
            if not copying and state not in copies:
                copying.append(True)
                copies[state] = shutil.copytree(out, out.parent / f"moment-{len(copies)}" / "out")
                copying.clear()
            return result

        return watch

    with monkeypatch.context() as patch:
        for owner, name in [(os, "replace"), (os, "rename"), (os, "unlink"), (swap, "exchange")]:
            patch.setattr(owner, name, watched(getattr(owner, name)))
        publish()
    return list(copies.values())


@pytest.mark.parametrize("kind", ["splits", pytest.param("grows", marks=slow), pytest.param("no-exchange", marks=slow)])
def test_a_kill_at_any_step_leaves_a_whole_dataset_and_the_next_run_finishes(out, rerun, monkeypatch, kind):
    before = ids(out)
    (out / "data" / "notes.txt.d").mkdir()
    (out / "seeds" / "mine.txt").write_text("mine")
    keys = {"traces": 4, "tasks": 4} if kind == "grows" else {"splits": {"a": 0.3, "b": 0.3, "c": 0.4}}
    if kind == "grows":
        monkeypatch.setattr(parquet_files, "SHARD_ROWS", 3)
    if kind == "no-exchange":
        monkeypatch.setattr(swap, "exchange", lambda one, other: False)
    left = moments(monkeypatch, out, lambda: rerun(**keys))
    wholes = [before, ids(out)]
    assert len(left) > 6
    for copy in left:
        assert sorted(trace.id for _, trace in Dataset(copy).traces()) in wholes
        assert loaded_ids(copy) in wholes
        if (copy / "data").exists() or kind != "no-exchange":
            assert sorted(pq.read_table(copy / "data")["id"].to_pylist()) == ids(copy)
        dataset = Dataset(copy)
        assert {row["id"]: split for split, row in dataset.plain_rows()} == {
            name: split for name, (split, _) in dataset.index.attempts.items()
        }
        is_pending = (copy / ".publishing" / "publication.json").exists()
        with locked(copy):
            assert not (copy / ".publishing").exists()
        assert (copy / "seeds" / "mine.txt").read_text() == "mine"
        for name in ("README.md", "manifest.json") if is_pending else ():
            assert (copy / name).read_text() == (out / name).read_text()


CHANGES = {
    "evidence": {"evidence": MORE},
    "limits": {"limits": {"steps": 40}},
    "grader": {"benchmark": {"grader": "exact"}},
    "modes": {"modes": ["R.3"]},
    "tasks": {"tasks": 1},
    "source": {"benchmark": {"name": "other"}},
    "question": {"benchmark": {"question": "Please: {{ question }}"}},
}


@pytest.mark.parametrize("change", [name if name == "evidence" else pytest.param(name, marks=slow) for name in CHANGES])
def test_a_rerun_that_is_stopped_keeps_the_rows_that_it_has_not_come_to(out, rerun, change):
    before = ids(out)
    made = rerun(jobs=2, **CHANGES[change])
    assert len(ids(out)) == 3 > made.funnel.traces
    assert change != "evidence" or sorted(trace.provenance.rollouts for trace in made.traces) == [1, 2, 2]
    assert len(set(before) & set(ids(out))) >= 3 - made.funnel.traces
    told = f"data/ also holds {3 - made.funnel.traces} trace(s) that were published under an earlier recipe"
    assert told in made.funnel.warnings[-1]
    assert told in warmstart.load(out).status().warnings[-1]
    assert "# 3 labelled" in (card := (out / "README.md").read_text())
    assert "kept under an earlier recipe" in card
    assert {trace.provenance.seed_id for trace in made.traces} <= set(pq.read_table(out / "seeds")["id"].to_pylist())
    assert sorted(row["id"] for row in pq.read_table(out / "attempts").to_pylist() if row["published"]) == ids(out)
    assert made.problems() == []


def test_a_row_that_more_evidence_disproves_leaves_with_its_reason(out, rerun, monkeypatch, caplog):
    monkeypatch.setattr(chain, "agent", lambda body: f"ANSWER {sum(chain.position(body)[0])}")
    before = ids(out)
    made = rerun(jobs=1, evidence=MORE)
    assert (made.stopped, made.funnel.outcomes["unstable"]) == (None, 1)
    (gone,) = set(before) - set(ids(out))
    assert f"speaks against their labels: {gone}." in caplog.text
    assert f"{gone}: a later rollout passed" in caplog.text


def test_rows_that_a_changed_grader_passes_leave_though_the_run_cannot_start(first, out, monkeypatch, caplog):
    before, grader = ids(out), out.parent / "sums" / "anything.py"
    grader.parent.mkdir()
    grader.write_text("def grade(answer, reference, row):\n    return True\n")
    monkeypatch.setattr(LoadedRecipe, "prepare", Mock(side_effect=InputError("There is no sandbox.")))
    with pytest.raises(InputError, match="no sandbox"):
        warmstart.generate(chain.recipe(out.parent, first[0], **KEYS, benchmark={"grader": "anything.py:grade"}))
    assert (ids(out), list(out.glob("data/*"))) == ([], [])
    assert f"since a changed grader no longer supports their labels: {', '.join(before)}" in caplog.text
    assert caplog.text.count("its answer now passes") == 3


def test_a_lower_count_names_the_rows_that_leave_and_a_new_ban_on_resharing_binds_the_rest(out, rerun, caplog):
    before = ids(out)
    made = rerun(traces=2, benchmark={"shareable": False})
    (gone,) = set(before) - set(ids(out))
    assert f"are met without them: {gone}" in caplog.text
    assert [trace.shareable for trace in made.traces] == [False, False]


def assert_keeps_users_work(out, regenerate):
    """`regenerate` lowers the count to 2."""
    theirs = ["data/mine.parquet", "data/train-notes.parquet", "seeds/mine-00000.parquet", "attempts/x/y.parquet"]
    for name in theirs:
        (out / name).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"id": ["mine"]}), out / name)
    shutil.copy(out / "data" / "train-00000.parquet", out / "seeds" / "copy-00000.parquet")
    files = {name: (out / name).read_bytes() for name in [*theirs, "seeds/copy-00000.parquet"]}
    text = (card := out / "README.md").read_text().replace("---\n", "---\n# Ask Ann first.\nlicense: mit\n", 1)
    text = text.replace("agent failures\n", "failures of Acme's agent\n\nFor our paper.\n", 1)
    card.write_text(
        text.replace("configs:\n", "configs:\n- {config_name: own, data_files: data/mine.parquet}\n") + "Bye\n"
    )
    for _ in range(2):
        regenerate()
        assert {name: (out / name).read_bytes() for name in files} == files
        text = card.read_text()
        assert text.startswith("---\n# Ask Ann first.\nlicense: mit\n")
        assert "\n# 2 labelled failures of Acme's agent\n\nFor our paper.\n" in text
        assert (text.count("Bye"), text.count("## Recipe"), "\ntraces: 2\n" in text) == (1, 1, True)
    assert (loaded_ids(out), loaded_ids(out, "own"), len(ids(out))) == (ids(out), ["mine"], 2)
    assert not (out / "set-aside").exists()


def test_the_users_files_and_edits_to_the_card_stay(out, rerun):
    assert_keeps_users_work(out, lambda: rerun(traces=2))


def test_they_stay_in_a_folder_that_the_release_made(tmp_path, monkeypatch):
    folder = kit.unpack("images", tmp_path)
    with Provider() as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        assert_keeps_users_work(folder / "out", lambda: generate(folder / "recipe.yaml", traces=2))


def test_a_file_that_is_in_a_shards_way_is_set_aside(out, rerun, caplog):
    pq.write_table(pa.table({"id": ["mine"]}), out / "data" / "test-00000.parquet")
    rerun(splits={"test": 1})
    (kept,) = out.glob("set-aside/data/test-00000.*.parquet")
    assert (pq.read_table(kept)["id"].to_pylist(), len(ids(out))) == (["mine"], 3)
    assert str(kept) in caplog.text


@pytest.mark.parametrize("written", ["My own card.\r\n", "---\nlicense: [mit\n---\nMy own card.\n"])
def test_a_card_that_was_written_anew_gets_only_the_header_that_datasets_needs(out, rerun, written):
    (out / "README.md").write_bytes(written.encode())
    rerun(traces=2)
    _, header, body = (out / "README.md").read_text().split("---\n")
    assert (body, len(yaml.safe_load(header)["configs"])) == ("My own card.\n", 3)
    assert [path.read_text() for path in out.glob("set-aside/*")] == [written] * ("[mit" in written)


@pytest.mark.parametrize(
    ("theirs", "merged", "clashed"),
    [
        ("a 1\nb\nc 1\n", "a 2\nb\nc 2\nd\n", False),
        ("a 1 (mine)\nb\nc 1\n", "a 2 (mine)\nb\nc 2\nd\n", False),
        ("a 1\nb\nc 1\nmine\n", "a 2\nb\nc 2\nd\nmine\n", False),
        ("b\nc 1\n", "b\nc 2\nd\n", False),
        ("a many\nb\nc 1\n", "a many\nb\nc 2\nd\n", True),
        ("a 2\nb\nc 2\nd\nmine\n", "a 2\nb\nc 2\nd\nmine\n", False),
    ],
)
def test_edits_win_and_the_rest_is_brought_up_to_date(theirs, merged, clashed):
    assert merge("a 1\nb\nc 1\n", theirs, "a 2\nb\nc 2\nd\n") == (merged, clashed)
