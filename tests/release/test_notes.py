"""The reviews, ratings and judges' results that the release stored still count, and are not paid for again."""

import json
import shutil

import pytest
from release.kit import as_released, assert_same_figures, recorded, reviewing, unpack, warmstart

slow = pytest.mark.slow


@pytest.fixture
def data(tmp_path):
    return unpack("images", tmp_path) / "out"


@pytest.fixture
def notes(tmp_path):
    return unpack("reviews", tmp_path) / "notes"


@pytest.fixture
def results(tmp_path):
    return unpack("results", tmp_path) / "results"


def evaluate(data, results, *options, **keys):
    return warmstart("evaluate", data, "--model", results.parent / "judge.yaml", "--out", results, *options, **keys)


def test_audit_counts_the_stored_reviews_and_ratings(data, notes):
    assert_same_figures(warmstart("audit", data, "--out", notes), recorded("reviews")["audit"])


@slow
@pytest.mark.parametrize("lost", [None, "judged"], ids=["from its ratings", "from its journal"])
def test_the_judge_is_not_asked_again(lost, data, notes, provider):
    if lost:
        shutil.rmtree(notes / "plausibility" / lost)
    options = "--judge", notes.parent / "judge.yaml", "--budget-usd", 1, "--concurrency", 2
    found = warmstart("audit", data, "--out", notes, *options, provider=provider)
    assert provider.calls == []
    assert_same_figures(found, recorded("reviews")["audit"])


@slow
def test_export_drops_what_was_flagged_in_the_default_notes_folder(data, notes, tmp_path):
    export = "export", data, "--format", "sft", "--drop-flagged", "--to"
    assert_same_figures(warmstart(*export, tmp_path / "a", "--notes", notes), recorded("reviews")["export"])
    notes.rename(data / "audit")
    assert_same_figures(warmstart(*export, tmp_path / "b"), recorded("reviews")["export"])


def test_a_stored_review_is_shown_as_done(data, notes):
    pages = recorded("reviews")["pages"]["first"]
    with reviewing(data, "--reviewer", "first", "--out", notes, "--port", 0) as ask:
        assert [each["stage"] for each in ask("/traces")["traces"]] == ["done"] * 6
        assert as_released({path: ask(path) for path in pages}, pages) == pages


def test_a_review_goes_on_where_it_stopped_by_every_route(data, notes):
    pages = recorded("reviews")["pages"]["second"]
    with reviewing(data, "--out", notes, "--sample", 6, USER="second") as ask:
        assert as_released({path: ask(path) for path in pages}, pages) == pages
        assert ask("/").lower().startswith("<!doctype html>")
        assert "{" in ask("/review.css")
        assert "traces" in ask("/review.js")

        picked, new = (f"/traces/{each['key']}" for each in pages["/traces"]["traces"][3:5])
        assert ask(f"{picked}/pick", {"when": 0, "mode": "P.1"})["reveal"]["pick"]["when"] == 1  # The first stands.
        assert ask(f"{picked}/rating", {"plausibility": 5, "fair": True, "note": "later"})["stage"] == "done"
        answer = ask(f"{new}/pick", {"when": 0, "mode": "P.1"})
        wanted = {"stage": "picked", "reveal": {"pick": {"who": "planner", "when": 0, "mode": "P.1"}}}
        assert as_released(answer, wanted) == wanted
        assert [each["stage"] for each in ask("/traces")["traces"]] == ["done"] * 4 + ["picked", "new"]


def test_the_leaderboard_gives_the_same_figures(results):
    assert_same_figures(warmstart("leaderboard", results), recorded("results")["leaderboard"])


def test_a_finished_evaluation_makes_no_call(data, results, provider):
    assert_same_figures(evaluate(data, results, provider=provider), recorded("results")["all-at-once"])
    assert provider.calls == []


@slow
def test_an_evaluation_is_worked_out_again_from_its_journal(data, results, provider):
    shutil.rmtree(results / "openai_judge")
    assert_same_figures(evaluate(data, results, "--dry-run"), recorded("results")["dry-run"])
    assert_same_figures(evaluate(data, results, provider=provider), recorded("results")["all-at-once"])
    assert provider.calls == []


@slow
@pytest.mark.parametrize("variable", ["OPENAI_BASE_URL", "OPENAI_API_BASE"])
def test_an_unfinished_evaluation_is_finished(variable, data, results, provider):
    file = results / "openai_judge@step-by-step" / "bins.jsonl"
    before = file.read_text().splitlines()
    filters = "--benchmark", "bins", "--modality", "image", "--framework", "crew", "--budget-usd", 1
    found = evaluate(data, results, "--protocol", "step-by-step", *filters, **{variable: provider.url})
    # The scripted judge says yes at step 0, where the planner erred in two of the six.
    assert (found["traces"], found["pending"], found["when"]) == (6, 0, pytest.approx(2 / 6))
    assert provider.calls
    assert not {" ".join(call) for call in provider.calls} & {*recorded("results")["paid"]}
    stored, now = (
        {each["trace_id"]: each for each in map(json.loads, lines)} for lines in (before, file.read_text().splitlines())
    )
    assert (len(stored), len(now)) == (2, 6)
    for each in stored.values():
        del each["warmstart"]["format"]  # The file is written anew, in today's format.
    assert as_released(now, stored) == stored


@slow
@pytest.mark.parametrize("protocol", ["binary-search", "hybrid"])
def test_another_protocol_joins_the_stored_ones(protocol, data, results, provider):
    options = "--protocol", protocol, "--with-answer", "--max-traces", 1, "--concurrency", 1
    found = evaluate(data, results, *options, provider=provider)
    assert (found["traces"], found["pending"], found["unreadable"]) == (1, 5, 0)
    names = {each["name"] for each in warmstart("leaderboard", results)["judges"]}
    assert names == {"openai_judge", "openai_judge@step-by-step", f"openai_judge@{protocol}@with-answer"}
