"""`datasets` gives what the folder holds now, whatever it has cached."""

import chain
import datasets
import pytest
from harness import generate, with_roles
from warmstart.shards.formats import parquet
from warmstart.shards.formats.helpers import ExportContext

PAPER = {"rollouts": 1, "controls": 0}


@pytest.mark.slow
def test_a_grown_run_and_a_smaller_copy_of_the_same_name_are_loaded_anew(tmp_path, serve):
    path = chain.recipe(tmp_path, serve(with_roles(chain.agent, chain.injector)), steps=[0, 1], evidence=PAPER)

    def rows(folder, name=None):
        return len(datasets.load_dataset(str(folder), name, cache_dir=tmp_path / "hf")["train"])

    for traces in (1, 2):
        dataset = generate(path, traces=traces).dataset
        assert (rows(dataset.out), rows(dataset.out, "attempts")) == (traces, traces)
    parquet.write(
        [next(dataset.traces())], tmp_path / "copy" / "out", ExportContext(dataset.index.taxonomy, {}, dataset)
    )
    assert rows(tmp_path / "copy" / "out") == 1


def test_the_attempts_of_a_run_with_no_trace_load_and_are_not_taken_for_traces(tmp_path, serve):
    server = serve(with_roles(chain.agent, lambda body: "no"))
    made = generate(chain.recipe(tmp_path, server, tasks=1, attempts_per_seed=1))
    out, cache = str(made.dataset.out), tmp_path / "hf"
    assert list(datasets.load_dataset(out, "attempts", cache_dir=cache)["train"]["outcome"]) == ["unforgeable"]
    with pytest.raises((FileNotFoundError, ValueError)):
        datasets.load_dataset(out, cache_dir=cache)
