"""Who waits for whom, before making a record or adding to the ledger."""

import threading

import chain
import pytest
from filelock import FileLock, Timeout
from warmstart.core.records import digest
from warmstart.core.store import Store
from warmstart.flows.recipe import Recipe
from warmstart.flows.run_loop import open_run
from warmstart.flows.setup.loaded_recipe import LoadedRecipe

KEY = digest("key")


def is_held(path):
    """As another process would find it."""
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_thread_waits_for_the_turn_of_its_own_key_alone(tmp_path, is_shared):
    store, entered = Store(tmp_path), {KEY: threading.Event(), digest("other"): threading.Event()}
    store.is_shared = is_shared

    def enter(key):
        with store.turn(key):
            entered[key].set()

    with store.turn(KEY):
        for key in entered:
            threading.Thread(target=enter, args=(key,)).start()
        assert entered[digest("other")].wait(30)
        assert not entered[KEY].wait(0.1)
    assert entered[KEY].wait(30)


@pytest.mark.parametrize(("runner", "by_file"), [("threads", False), ("dask", True)])
def test_a_run_takes_turns_by_file_only_if_it_has_workers(tmp_path, serve, runner, by_file):
    loaded = LoadedRecipe(Recipe.load(chain.recipe(tmp_path, serve(chain.agent), runner=runner)))
    store, ledger = loaded.dataset.store, loaded.budget.ledger
    files = [store.lock(KEY).lock_file, store.root / "locks" / "ledger"]
    with store.turn(KEY), ledger.writing():  # As a worker has it, which opens no run.
        assert [*map(is_held, files)] == [True, True]
    with open_run(loaded), store.turn(KEY), ledger.writing():
        assert [*map(is_held, files)] == [by_file, by_file]
        assert is_held(store.root / "locks" / "run")
