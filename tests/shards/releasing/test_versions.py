"""`--version`: a stamp, and checksums that two tools check."""

import json
import shutil
import subprocess

import pytest
import warmstart
import yaml
from judged import write_logs
from released_runs import stored_run
from warmstart.shards.releasing.checksums import check_files


def test_a_version_is_in_both_manifests_and_the_card_and_leaves_a_further_copy(tmp_path):
    warmstart.load(stored_run(tmp_path / "run")).export("parquet", to := tmp_path / "v1", version="1.0")
    assert json.loads((to / "manifest.json").read_text())["version"] == "1.0"
    assert yaml.safe_load((to / "warmstart-export.yaml").read_text())["version"] == "1.0"
    assert "failures\n\n**Version 1.0.**" in (to / "README.md").read_text()
    files = {path.relative_to(to).as_posix() for path in to.rglob("*") if path.is_file()}
    assert check_files(to) == dict.fromkeys(files - {"SHA256SUMS"})
    warmstart.load(to).export("parquet", copy := tmp_path / "copy")
    card = (copy / "README.md").read_text()
    assert ("Version" in card, card.count("our own versions"), (copy / "SHA256SUMS").exists()) == (False, 1, False)
    assert json.loads((copy / "manifest.json").read_text())["version"] is None


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="sha256sum is not installed")
def test_sha256sum_and_verify_find_the_same_edit_in_any_format(tmp_path):
    logs, to = warmstart.load(write_logs(tmp_path / "logs", [1, 2])), tmp_path / "release"

    def checked():
        return subprocess.run(["sha256sum", "-c", "--quiet", "SHA256SUMS"], cwd=to, capture_output=True).returncode

    for version in ("1", "2"):  # The second replaces the first.
        logs.export("atif", to, version=version)
    assert (checked(), (found := warmstart.load(to).verify()).ok, found.files) == (0, True, 3)
    (to / "train" / "2.json").write_text((to / "train" / "1.json").read_text())
    found = warmstart.load(to).verify()
    assert (checked(), found.ok, [each.id for each in found.failed]) == (1, False, ["train/2.json"])


@pytest.mark.parametrize("text", ["", "nonsense\n", f"{'0' * 64}  ../other\n", f"{'0' * 64}  /other\n"])
def test_a_list_that_is_damaged_or_leads_outside_is_not_followed(tmp_path, text):
    (tmp_path / "SHA256SUMS").write_text(text)
    assert check_files(tmp_path) == {"SHA256SUMS": "the file is damaged. Download the release again."}


@pytest.mark.parametrize("version", ["", "1.0 final", "1\n# x", 1.0])
def test_a_version_that_a_card_cannot_hold_is_refused(tmp_path, version):
    with pytest.raises(warmstart.InputError, match="Give text such as"):
        warmstart.load(write_logs(tmp_path / "logs", [1])).export("atif", tmp_path / "to", version=version)
