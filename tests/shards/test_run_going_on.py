"""A run that has not ended yet has no shards, and every reader says so."""

import shutil

import pytest
import warmstart
from log_samples import command
from release.kit import unpack
from warmstart.core.errors import InputError
from warmstart.shards.corpus import other_data


def test_a_run_that_has_not_ended_is_not_said_to_hold_nothing(tmp_path):
    out = unpack("unfinished", tmp_path) / "out"
    for table in ("data", "seeds", "attempts"):
        shutil.rmtree(out / table)
    (out / "manifest.json").unlink()
    assert other_data(out) is None
    said = "is going on, or was cut short.*`warmstart view .*`warmstart status "
    with pytest.raises(InputError, match=said):
        warmstart.load(out)
    for name, *options in [["audit"], ["review"], ["verify"], ["export", "--format", "sft", "--to", tmp_path / "to"]]:
        with pytest.raises(InputError, match=said):
            command(name, out, *options)
    assert command("status", out).exit_code == 0
