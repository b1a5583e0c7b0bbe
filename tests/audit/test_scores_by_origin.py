"""`evaluate` and `leaderboard` score injected and natural traces apart."""

import json

import pytest
from both_origins import run_of_both
from export_samples import trace, write
from judged import judge, prompt_of, records, settings_file, warmstart, write_logs  # noqa: F401

# ruff: noqa: F811 (the fixture is imported)


def as_format_1(folder):
    old = records(folder)
    for each in old:
        del each["warmstart"]["origin"]
        each["warmstart"]["format"] = 1
    next(folder.glob("*.jsonl")).write_text("".join(json.dumps(each) + "\n" for each in old))


def test_each_origin_has_its_own_scores_and_shortcuts(warmstart, serve, tmp_path):
    own = trace(when=2).provenance.model_copy(update={"origin": "natural"})
    write([trace(), trace(id="n1", when=2, provenance=own, question="Another?")], "whowhen-pro", tmp_path / "pro")
    ask = "evaluate", "pro", "--model", settings_file(tmp_path, serve(judge("2")))
    _, found = warmstart(*ask, "--json")
    assert (found["when"], {name: own["when"] for name, own in found["by_origin"].items()}) == (
        0.5,
        {"injected": 1, "natural": 0},
    )
    assert "natural" in warmstart(*ask)[1] and "Natural traces" in warmstart("leaderboard", "results")[1]
    board = warmstart("leaderboard", "results", "--json")[1]
    last = next(row["by_origin"] for row in board["baselines"] if row["name"] == "Last step")
    assert (board["judges"][0]["by_origin"], last["injected"]["when"], last["natural"]["when"]) == (
        found["by_origin"],
        0,
        1,
    )
    as_format_1(tmp_path / "results" / "openai_judge")
    assert [*warmstart("leaderboard", "results", "--json")[1]["judges"][0]["by_origin"]] == ["injected"]


def test_logs_that_people_labelled_are_natural_also_in_old_results(warmstart, serve, tmp_path):
    for path in write_logs(tmp_path / "logs", [1, 2]).iterdir():
        path.write_text(path.read_text().replace("mistake_mode", "other"))
    ask = "evaluate", "logs", "--model", settings_file(tmp_path, server := serve(judge())), "--max-traces", 1
    assert "1 of the 1 traces have no mode" in warmstart(*ask)[1]
    as_format_1(tmp_path / "results" / "openai_judge")
    found = warmstart(*ask, "--json")[1]
    assert ([*found["by_origin"]], found["without_mode"], len(server.requests)) == (["natural"], 2, 2)


@pytest.mark.slow
def test_a_trace_with_no_mode_is_asked_about_like_the_rest_and_left_out_of_mode_and_all(warmstart, serve, tmp_path):
    out = run_of_both(tmp_path, serve(None), models={"checker": None}).dataset.out
    ask = "evaluate", out, "--model", settings_file(tmp_path, server := serve(judge("0"))), "--json"
    found = warmstart(*ask)[1]
    assert len({prompt_of(body).partition("## User Question")[0] for body in server.requests}) == 1
    assert [found[key] for key in ("traces", "without_mode", "when", "mode", "all", "unreadable")] == [4, 2, 1, 1, 1, 0]
    assert [found["by_origin"]["natural"][key] for key in ("without_mode", "when", "mode", "all")] == [2, 1, None, None]
    server.requests.clear()
    assert warmstart(*ask, "--protocol", "step-by-step")[1]["unreadable"] == 0
    assert sum("What kind of error" in prompt_of(body) for body in server.requests) == 2
