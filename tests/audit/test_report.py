import json
import re

import pytest
from audit_samples import release, row, rows
from bs4 import BeautifulSoup
from examples_release import write_examples_release
from export_samples import trace, write
from typer.testing import CliRunner
from warmstart.cli.main import app
from warmstart.core.errors import InputError, WarmstartError
from warmstart.core.records import digest
from warmstart.core.store import Store
from warmstart.shards.corpus import graded_runs
from warmstart.shards.formats.logs.run_labels import LABELS, RunLabel, step_key

SCRIPT = "<script>alert(1)</script>"


def audit(*arguments):
    return CliRunner().invoke(app, ["audit", *map(str, arguments)])


def page(notes):
    return BeautifulSoup((notes / "report.html").read_text(), "html.parser")


def test_the_real_logs(shared_data, tmp_path):
    found = json.loads(audit(shared_data / "who-and-when", "--out", tmp_path, "--json").stdout)
    logs = [json.loads(path.read_bytes()) for path in shared_data.glob("who-and-when/*/*.json")]
    last = sum(int(log["mistake_step"]) == len(log["history"]) - 1 for log in logs)
    assert (found["traces"], found["flagged"], found["shortcuts"]["text_probe"]) == (20, 0, None)
    assert found["shortcuts"]["last_step"] == last / 20
    assert found["shortcuts"]["chance"] == pytest.approx(sum(1 / len(log["history"]) for log in logs) / 20)
    assert page(tmp_path).h1.text == found["verdict"] and "not checkable" in page(tmp_path).text
    assert (found["tell_apart"], found["fit_to_publish"], found["owned_up"]["natural_traces"]) == (None, "unknown", 20)
    assert "natural failure" in found["verdict"] and "gives labels away" not in page(tmp_path).text


def test_the_real_pro_traces_with_a_thumbnail_for_a_suspect(shared_data, tmp_path):
    write_examples_release(shared_data, tmp_path)
    ran = audit(tmp_path)
    assert ran.exit_code == 0 and "too few traces" in ran.stdout and "no trace is flagged" in ran.stdout
    (video := tmp_path / "data/video.jsonl").write_text(video.read_text() * 2)
    audit(tmp_path)
    [image] = page(tmp_path / "audit").select("article img")
    assert image["src"].startswith("data:image/jpeg;base64,/9j/")


def test_the_page_holds_text_as_text_and_loads_nothing(tmp_path):
    right = {"final_answer": "4", "images": [{"data": "bm8gaW1hZ2U="}]}
    odd = row(SCRIPT, [SCRIPT], 0, speakers=[SCRIPT], question=SCRIPT, mode=SCRIPT, system=SCRIPT, **right)
    private = row("private", ["Secret step"], 0, question="Secret task", shareable=False, **right)
    assert audit(release(tmp_path, [odd, private, *rows(30, tell="<b>oops</b>")])).exit_code == 0
    shown = page(tmp_path / "audit")
    assert shown.select("article pre")[0].text == SCRIPT and "Secret" not in shown.text
    assert all(link["href"].startswith("suspects.html#/trace/") for link in shown.select("a"))
    assert "oops" in [mark.text for mark in shown.select("mark")]
    assert not shown.select("script, link, [src], :not(a)[href], pre b") and not re.search(r"url\(|@import", str(shown))


def test_the_page_shows_a_direction_override_as_an_escape(tmp_path):
    text = "it is \u202e24\u2066"
    audit(release(tmp_path, [row(text, [text], 0, speakers=[text], question=text, system=text, final_answer="4")]))
    shown = page(tmp_path / "audit")
    assert shown.select("article pre")[0].text == "it is \\u202e24\\u2066" and "\u202e" not in str(shown)


def test_a_dataset_with_no_readable_row_still_gets_its_report(tmp_path):
    found = json.loads(audit(release(tmp_path, ["{torn"]), "--json").stdout)
    assert (found["traces"], found["flagged"]) == (0, 1) and "byte 0" in page(tmp_path / "audit").details.text


def test_a_dataset_that_cannot_be_written_to_loses_only_its_page(tmp_path):
    (release(tmp_path, rows(2)) / "audit").touch()
    ran = audit(tmp_path, "--json")
    assert (ran.exit_code, json.loads(ran.stdout)["traces"]) == (0, 2) and "No report was written" in ran.stderr


def test_a_comment_on_a_log_that_people_labelled_is_reported(tmp_path):
    write([made := trace()], "atif", tmp_path)
    [path] = tmp_path.glob("*/*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"extra": {}}))
    [run] = (each.run for each in graded_runs(tmp_path))
    blamed = {"who": made.who, "when": 1, "step_key": step_key(run.steps[1])}
    label = RunLabel(reviewer="ada", run_id=run.id, finding="error", note="It misread.", **blamed)
    Store(tmp_path / "audit" / LABELS).put("ada", digest(run.id), label)
    found = json.loads(audit(tmp_path, "--json").stdout)
    assert [(each["reviewer"], each["text"]) for each in found["comments"]] == [("ada", "It misread.")]
    assert [*found["linked"]] == [run.id] and page(tmp_path / "audit").blockquote.text == "It misread."


def test_fail_above(tmp_path):
    data = release(tmp_path, [*rows(30, when=4), *rows(2, when=4, system="rare")])
    ran = audit(data, "--fail-above", 1)
    assert ran.exit_code == 0 and "too few traces to probe: rare" in ran.stderr
    ran = audit(release(tmp_path / "modes", rows(20)), "--fail-above", 0.9)
    assert ran.exit_code == 0 and "only at the step. The commonest mode is right in 100%" in ran.stderr
    ran = audit(data, "--fail-above", 0.9, "--json")
    assert type(ran.exception) is WarmstartError and "last step scores 1.000" in str(ran.exception)
    assert json.loads(ran.stdout)["shortcuts"]["last_step"] == 1


@pytest.mark.parametrize(
    "arguments",
    ["--fail-above=60", "--fail-above=-0.1", "--fail-above=nan", "--max-traces=3", "--out={}/data/text.jsonl"],
)
def test_bad_options_are_refused(tmp_path, arguments):
    error = audit(release(tmp_path, rows(1)), arguments.format(tmp_path)).exception
    assert isinstance(error, InputError) and arguments.partition("=")[0] in str(error)


@pytest.mark.slow
def test_a_judges_ratings_reach_the_findings(tmp_path, serve):
    server = serve(lambda body: json.dumps({"reason": "It looks staged.", "rating": 1}))
    (model := tmp_path / "judge.yaml").write_text(json.dumps(server.model("judge")))
    ran = audit(release(tmp_path, rows(3)), "--judge", model, "--max-traces", 2, "--json")
    found = json.loads(ran.stdout)
    assert (ran.exit_code, found["plausibility"]["injected"]["rated"], found["flagged"]) == (0, 2, 2)
    assert "(model-labelled): It looks staged." in page(tmp_path / "audit").article.text
