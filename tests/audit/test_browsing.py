"""Choosing rows, and the viewer's server on data that needs no run."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from audit_samples import release, rows
from export_samples import SECRET, step, trace
from reviewing import serving, write_run
from viewing import api, fetch, viewing
from warmstart.audit.browsing.advice import ATTEMPT_FIXES, SEED_OUTCOMES
from warmstart.audit.browsing.listed_row import ListedRow, RowQuery, choose
from warmstart.audit.browsing.row_index import DataRows
from warmstart.audit.browsing.run_texts import RunTexts
from warmstart.audit.readable_json import readable
from warmstart.audit.web.one_file import MOST_ROWS, one_file
from warmstart.core.errors import InputError
from warmstart.injector.outcomes import OUTCOMES
from warmstart.injector.scheduling.seedless_source import SEED_FIXES

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def test_each_choice_counts_the_rows_that_it_would_leave():
    draw = random.Random(0)
    values = {"mode": ["R.1", "R.2", None], "outcome": ["kept", "leaked"], "found_blind": [True, False, None]}
    listed = [
        ListedRow(f"r{n}", "s", "t", steps=draw.choice([None, 3, 9]), **{k: draw.choice(v) for k, v in values.items()})
        for n in range(200)
    ]
    for query in ({}, {"mode": "none"}, {"found_blind": "no", "outcome": "kept"}, {"mode": "R.1", "min_steps": 4}):
        for name, counts in choose(listed, RowQuery(**query)).choices.items():
            assert counts == {value: len(choose(listed, RowQuery(**query | {name: value})).rows) for value in counts}
    chosen = choose(listed, RowQuery(found_blind="no", mode="none", max_steps=3)).rows
    assert chosen == [row for row in listed if (row.found_blind, row.mode, row.steps) == (False, None, 3)] != []
    lengths = [row.steps for row in choose(listed, RowQuery(sort="steps", down=True)).rows]
    assert list(Counter(lengths)) == [9, 3, None], "rows with no value come last, either way"


def test_a_search_ignores_case_and_spacing_and_sees_runs_that_come_later():
    texts = RunTexts()
    texts.add("a", "Die Straße\n ist lang \ud800")
    assert (texts.holding("STRASSE  ist"), texts.holding("kurz"), texts.holding(" ")) == ({"a"}, set(), set())
    texts.add("b", "kurz")
    assert texts.holding("kurz") == {"b"}


def test_json_is_made_readable_without_changing_what_it_says():
    given = {"id": "12", "n": 12, "code": "a\n  b", "items": [{"x": 1, "y": " z"}]}
    assert readable(json.dumps(given)) == 'id: "12"\nn: 12\ncode:\n  a\n    b\nitems:\n  - x: 1\n    y: " z"'
    assert readable('{"price": 1.10}') == '{"price": 1.10}'


def test_each_fix_is_for_an_outcome_that_exists():
    assert ATTEMPT_FIXES.keys() <= OUTCOMES.keys()
    assert SEED_FIXES.keys() <= {*SEED_OUTCOMES, "step_limit"}


def test_a_run_of_the_first_release_opens_whole(tmp_path):
    with viewing(shutil.copytree(FORMAT_1, tmp_path / "copy")) as server:
        assert api(server, "about")["counts"] == {"traces": 3, "attempts": 4, "seeds": 2}
        (dropped,) = api(server, "attempts?outcome=unchanged")["rows"]
        assert dropped["steps"] == api(server, f"seeds/{dropped['seed_id']}")["row"]["steps"] == 3
        assert api(server, f"attempts/{dropped['id']}")["outcome"].startswith("Dropped, because the forged step was")
        fork = api(server, f"traces/{api(server, 'traces')['rows'][0]['id'][:6]}")
        assert fork["passing"]["final_answer"] != fork["run"]["final_answer"]
        assert "keep no log" in fork["notes"][0]


def test_faulty_rows_and_bad_addresses_name_their_cause(tmp_path):
    with viewing(release(tmp_path, [*rows(3, tell="needle"), "{", *rows(1)])) as server:
        torn, repeated = api(server, "overview")["warnings"]
        assert "cannot be read" in torn and "team-0 appears twice" in repeated
        found = api(server, "traces?search=NEEDLE&sort=id&down=1&page=9")
        assert [row["id"] for row in found["rows"]] == ["team-2", "team-1", "team-0"]
        assert [row["number"] for row in found["rows"]] == [str(row["step"] + 1) for row in found["rows"]]
        for path, status, words in [
            ("api/traces?sort=__class__", 400, "sort"),
            ("api/traces?min_steps=many", 400, "min_steps"),
            ("api/traces/other", 404, "holds no trace whose id starts with 'other'"),
            ("api/traces/team", 400, "3 ids start with 'team': team-0, team-1, team-2"),
            ("api/traces/team-0/0", 400, "no such run"),
            ("..%2Fviewer.py", 404, "no such page"),
            ("review/traces", 404, "No review has been started"),
        ]:
            assert (answer := fetch(server, path))[0] == status
            assert words in answer[1]
        release(tmp_path, rows(3, system="else"))
        assert "has changed" in fetch(server, "api/traces/team-0")[1], "and never another run under its name"
        assert fetch(server, "api/traces", Host="other.example")[0] == 403
        assert fetch(server, "api/review", {"reviewer": "x", "sample": 1}, Origin="http://other.example")[0] == 403
    with pytest.raises(InputError, match="holds no traces"):
        (tmp_path / "empty").mkdir()
        DataRows(tmp_path / "empty")


def test_one_file_refuses_too_many_rows(tmp_path):
    (data := DataRows(release(tmp_path, rows(1)))).read()
    with pytest.raises(InputError, match="by their ids"):
        one_file(data, [data.require("team")] * (MOST_ROWS + 1))


def test_a_blind_reviewer_reaches_no_label(tmp_path):
    steps = [step("solver", 0), step("solver", 1)]
    out = write_run(tmp_path / "out", [trace(steps, id=f"t{n}", task_id=f"task-{n}") for n in range(2)])
    paths = ["api/overview", "api/traces", "api/traces/t0", "api/attempts/t0", "api/traces/t0/0", "api/file/traces"]
    with serving(out, tmp_path) as server:
        assert {fetch(server, path)[0] for path in paths} == {404}
    with viewing(out, tmp_path) as server:
        assert SECRET in fetch(server, "api/traces/t0")[1]
        assert "cannot name a folder" in fetch(server, "api/review", {"reviewer": "../x", "sample": 2})[1]
        assert fetch(server, "api/review", {"reviewer": "ann", "sample": 2})[0] == 200
        for key in server.review.sampled:
            assert {fetch(server, path)[0] for path in paths} == {403}
            assert fetch(server, "api/review", {"reviewer": "bob", "sample": 1})[0] == 403, "nor by a shorter review"
            assert SECRET not in fetch(server, f"review/traces/{key}")[1]
            assert fetch(server, f"review/traces/{key}/pick", {"when": 0, "mode": "R.2"})[0] == 200
        assert fetch(server, "api/traces")[0] == 200
        write_run(out, [trace(steps, id="t0", when=0)])
        assert fetch(server, "api/about")[0] == 200, "a finished review stays finished"
