"""A command whose reader has gone, as after `| head`, still does all its work and ends as it would have."""

import json
import os
import subprocess
import sys

import pytest
from audit_samples import release, rows
from export_samples import trace, write
from judged import judge, records, settings_file, write_logs
from reviewing import write_run

pytestmark = pytest.mark.slow


def unread(*words, closed=("stdout", "stderr")):
    """The pipe is closed before the first word, which is the worst that `head` can do."""
    reading, writing = os.pipe()
    os.close(reading)
    streams = {name: writing if name in closed else subprocess.PIPE for name in ("stdout", "stderr")}
    command = [sys.executable, "-c", "from warmstart.cli.main import main; main()", *map(str, words)]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    try:
        return subprocess.run(command, **streams, env=env, text=True)
    finally:
        os.close(writing)


def test_a_warning_that_nobody_reads_costs_neither_the_report_nor_the_json(tmp_path):
    write([trace(id=name, question=name) for name in "ab"], "atif", tmp_path)
    unlabelled = next(tmp_path.glob("*/*.json"))
    unlabelled.write_text(json.dumps(json.loads(unlabelled.read_text()) | {"extra": {}}))
    ended = unread("audit", tmp_path, "--json", closed=["stderr"])
    assert (ended.returncode, json.loads(ended.stdout)["traces"]) == (0, 1)
    assert (tmp_path / "audit/report.html").is_file()


def test_a_limit_that_is_missed_is_still_told(tmp_path):
    ended = unread("audit", release(tmp_path, rows(20, when=4)), "--fail-above", 0.5, closed=["stdout"])
    assert (ended.returncode, ended.stderr.startswith("Error: --fail-above 0.5")) == (1, True)
    assert (tmp_path / "audit/report.html").is_file()


def test_paid_work_is_finished(tmp_path, serve):
    model = settings_file(tmp_path, serve(judge()))
    ended = unread("evaluate", write_logs(tmp_path / "logs", [1, 2]), "--model", model, "--out", tmp_path / "results")
    assert (ended.returncode, len(records(tmp_path / "results/openai_judge"))) == (0, 2)


def test_a_short_output_leaves_no_complaint_at_the_exit(tmp_path):
    for words in (["--version"], ["show", write_run(tmp_path, [trace()]), "--json"]):
        ended = unread(*words, closed=["stdout"])
        assert (ended.returncode, ended.stderr) == (0, "")
