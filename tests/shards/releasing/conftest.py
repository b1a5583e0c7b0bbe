import pytest
from released_runs import run_with
from scripted import ScriptedServer


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """One recipe's runs with two models. Each has two traces of each task, and two of its three tasks in test."""
    folder, server = tmp_path_factory.mktemp("runs"), ScriptedServer(None)
    small, large = (run_with(folder, server, model) for model in ("small", "large"))
    server.close()
    assert small.dataset.manifest.traces == {"test": 4, "train": 2}
    assert {each.id for each in small.traces} == {each.id for each in large.traces}
    return small.dataset.out, large.dataset.out
