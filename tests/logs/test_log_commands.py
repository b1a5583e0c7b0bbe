"""What the commands do with logs, and with the labels that people give them."""

import json
import shutil
import subprocess
import sys

import httpx
import pytest
import warmstart
import yaml
from export_samples import trace, write
from log_samples import command, label, labelling, mini, save, session, tau2, verdicts
from warmstart.audit.web.review_session import ReviewSession
from warmstart.cli.main import app
from warmstart.shards.corpus import graded_runs


@pytest.fixture
def logs(tmp_path):
    """Task 0 passed, 1 and 2 failed, and `a` has no verdict."""
    save(
        tmp_path / "logs" / "results.json",
        tau2((1, "user_stop"), (0, "user_stop"), (0, "max_steps"), text="[red]\x1b[2J"),
    )
    save(tmp_path / "logs" / "swe" / "a.traj.json", mini("a"))
    return tmp_path / "logs"


def labels(data, **options):
    return {
        each.task_id: (each.who, each.when, each.mode)
        for each in warmstart.load(data, **options)
        if hasattr(each, "who")
    }


def test_show_prints_a_run_its_verdict_and_how_to_give_one(logs):
    (logs / "torn.json").write_text('{"trajectory_format": ')
    shown = command("show", logs, "1").output
    assert "task 1\n4 steps" in shown and "Verdict: failed (tau2 gave it a reward of 0)" in shown
    assert "2 failed, 1 passed, 1 unknown" in shown and "verdicts.json" in shown
    assert "[red]" in shown and "\x1b" not in shown and "torn.json, which cannot be read" in shown
    assert json.loads(command("show", logs / "swe" / "a.traj.json", "--json").stdout)["question"] == "Mend a."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["verify"], "needs each run's tape"),
        (["status"], "needs the record of a `generate`"),
        (["audit"], "none of its 4 run.* has a label"),
        (["export", "--format", "sft", "--to", "chats"], "warmstart review"),
        (["profile"], "Give --model"),
        (["show", "zz"], "no run whose id starts with 'zz'"),
    ],
)
def test_what_needs_a_tape_or_labels_refuses_logs_and_writes_nothing(logs, monkeypatch, arguments, message):
    monkeypatch.chdir(logs)
    before = sorted(logs.rglob("*"))
    with pytest.raises(warmstart.InputError, match=message):
        app([arguments[0], str(logs), *arguments[1:]], standalone_mode=False)
    assert sorted(logs.rglob("*")) == before


def test_failures_are_labelled_first_and_a_label_is_then_a_label(logs, tmp_path):
    before = {path: path.read_bytes() for path in logs.rglob("*.json")}
    with labelling(logs) as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        keys = [each["key"] for each in client.get("traces").json()["traces"]]
        assert [client.get(f"traces/{key}").json()["trace"]["verdict"] for key in keys] == [
            "failed",
            "failed",
            "unknown",
        ]
        for wrong in ({"when": 1, "mode": "R.2"}, {"when": 4, "mode": "R.2"}, {"when": 2, "mode": "Z.9"}, {}):
            assert client.post(f"traces/{keys[0]}/label", json={"finding": "error", **wrong}).status_code == 400
        assert client.post(f"traces/{keys[0]}/pick", json={"when": 2}).status_code == 404
        for when in (0, 1):
            assert client.post(
                f"traces/{keys[2]}/label", json={"finding": "error", "when": when, "mode": "R.2"}
            ).is_success
    assert labels(logs) == labels(logs / "swe" / "a.traj.json", notes=logs / "audit") == {"a": ("agent", 1, "R.2")}
    assert verdicts(logs)["a"] == "failed" and "labelled by: ann" in command("show", logs, "a").stdout
    [stored] = (logs / "audit").rglob("*.json")
    assert json.loads(stored.read_bytes())["format"] == 1 and {path: path.read_bytes() for path in before} == before
    assert warmstart.load(logs).export("whowhen", tmp_path / "out").count == 1


def test_a_judge_is_scored_on_the_labelled_runs(logs, tmp_path, serve):
    label(logs, "1", when=2, mode="R.2")
    server = serve(lambda body: "Agent Name: agent\nStep Number: 2\nError Mode: R.2\nReason: The wrong order.")
    found = warmstart.load(logs / "results.json").evaluate(server.model("judge"), out=tmp_path / "results")
    assert (found.scores.metrics.composite.shares["when"], len(server.requests)) == (1, 1)


def test_labels_may_lie_elsewhere(logs, tmp_path):
    label(logs, "1", notes=tmp_path / "notes", when=2, mode="R.2")
    assert (labels(logs), labels(logs, notes=tmp_path / "notes")) == ({}, {"1": ("agent", 2, "R.2")})
    assert warmstart.load(logs).export("sft", tmp_path / "chats", notes=tmp_path / "notes").count == 1


def test_only_a_majority_makes_a_label_or_a_verdict(logs):
    label(logs, "1", "ann", when=2, mode="R.2")
    label(logs, "1", "bob", when=3, mode="R.2")
    label(logs, "a", "ann", when=0, mode="R.2")
    label(logs, "a", "bob", finding="passed")
    label(logs, "2", "ann", finding="passed")
    assert (labels(logs), verdicts(logs)) == ({}, {"0": "passed", "1": "failed", "2": "unknown", "a": "unknown"})
    label(logs, "1", "cy", when=2, mode="R.1")
    [found] = [each for each in graded_runs(logs) if each.trace]
    assert (found.trace.when, found.trace.mode or None, found.labelled_by, found.injected) == (
        2,
        None,
        ("ann", "cy"),
        False,
    )


def test_a_label_does_not_outlive_its_step_or_the_failure(logs):
    label(logs, "1", when=3, mode="R.2")
    label(logs, "2", when=2, mode="R.2")
    save(logs / "results.json", tau2((1, "user_stop"), (0, "user_stop"), (1, "user_stop"), text="Other words."))
    assert labels(logs) == {}


def test_logs_that_came_with_labels_are_reviewed_blind_and_passing_ones_not_at_all(tmp_path):
    write([trace()], "atif", tmp_path / "ours")
    own = session(tmp_path / "ours")
    assert isinstance(own, ReviewSession) and own.open(*own.sampled)["reveal"] is None
    with pytest.raises(warmstart.InputError, match="no run to label: 1 passed"):
        session(save(tmp_path / "results.json", tau2((1, "user_stop"))))


def test_profile_pays_once_and_only_for_known_failures_with_no_label(logs, tmp_path, serve):
    server = serve(lambda body: json.dumps({"reason": "It cancels the wrong one.", "step": 2, "mode": "R.1"}))
    (model := tmp_path / "judge.yaml").write_text(yaml.safe_dump(server.model("judge")))
    write([trace()], "atif", logs / "injected")
    label(logs, "1", when=2, mode="R.2")
    said = command("profile", logs).output
    assert "R.2 1 (labelled in review)" in said
    for _ in range(2):
        [written] = json.loads(command("profile", logs, "--model", model, "--json").stdout)
    assert (written["source"], [*written["profile"]["modes"]], len(server.requests)) == (
        "tau2-retail/agent",
        ["R.1", "R.2"],
        1,
    )
    assert (
        "1 are model-labelled" in yaml.safe_load((logs / "audit/profiles/tau2-retail-agent.yaml").read_text())["note"]
    )
    assert "left out 1 run(s) whose verdict is unknown" in said and "SWE-bench's report" in said


@pytest.mark.slow
def test_reading_logs_loads_neither_prefect_nor_litellm(logs):
    script = f"""
import sys, warmstart.audit.web.page_server
from warmstart.cli.main import app
app(["show", {str(logs)!r}], standalone_mode=False)
assert not {{"prefect", "litellm", "inspect_ai"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_a_log_is_labelled_in_a_browser_and_its_text_stays_text(logs):
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on PATH")
    markup = "<img src=x onerror='window.ran = 1'>"
    save(logs / "swe" / "a.traj.json", mini("a", text=markup))
    expect.set_options(timeout=30_000)
    with labelling(logs) as server, sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        for number, keys in enumerate(["j j j x m r 2 Enter Enter", "o", "s"], start=1):
            expect(page.locator("#count")).to_contain_text(f"Run {number} of 3")
            expect(page.locator("#verdict")).to_be_visible()
            for key in keys.split():
                page.keyboard.press(key)
        expect(page.locator("#notice")).to_contain_text("all are saved")
        expect(page.locator("#verdict")).to_contain_text("Its verdict is unknown")
        expect(page.locator("article.step").first).to_contain_text(markup)
        page.goto(f"{server.url}?again#1")
        expect(page.locator("#picked")).to_have_text("agent at step 2")
        assert (errors, page.evaluate("window.ran")) == ([], None)
    assert ([*labels(logs).values()], verdicts(logs)["a"]) == ([("agent", 2, "R.2")], "passed")


def test_labelled_logs_are_audited_with_or_without_a_mode(logs):
    label(logs, "a", when=0, mode="R.2")
    label(logs, "1", "ann", when=2, mode="R.2")
    label(logs, "1", "bob", when=2, mode="R.1")
    found = warmstart.load(logs).audit()
    assert (found.kind, found.traces, found.flagged, found.report.is_file()) == ("logs", 2, 0, True)
