"""Injected errors against natural ones: `tell_apart`, the shortcuts' baseline, and `fit_to_publish`."""

import json

import pytest
import warmstart
from audit_samples import failures, probed
from bs4 import BeautifulSoup
from export_samples import step, trace, write
from typer.testing import CliRunner
from warmstart.audit.checks.baseline import compare
from warmstart.audit.checks.compared_runs import ComparedRun
from warmstart.audit.checks.fitness import FitReason
from warmstart.audit.checks.integrity import IntegrityChecker
from warmstart.cli.main import app
from warmstart.core.errors import InputError
from warmstart.shards.corpus import Corpus, CorpusEntry, RowLocation

CONFOUNDED = {"differ": ["source", "task", "position"], "when": (1, 4)}


def saved(folder, *groups, labels=True, verdict=None):
    """As ATIF. Without `labels` they are another tool's logs, with a verdict beside them or none."""
    made = [each for group in groups for each in group]
    write([each.model_copy(update={"mode": each.mode or "R.2"}) for each in made], "atif", folder)
    origins = {each.id: each.provenance.origin for each in made}
    for path in folder.glob("*/*.json"):
        log = json.loads(path.read_text())
        if labels:
            log["extra"]["label"]["origin"] = origins[log["trajectory_id"]]
        else:
            log["extra"] = {}
        path.write_text(json.dumps(log))
    if verdict:
        (folder / "verdicts.json").write_text(
            json.dumps({path.relative_to(folder).as_posix(): verdict for path in folder.glob("*/*.json")})
        )
    return warmstart.load(folder)


def compared(*groups):
    return compare(*([ComparedRun.of(each, None, injected=not n) for each in group] for n, group in enumerate(groups)))


def checks(found):
    return {each.check: each.fit for each in found.fit_reasons}


@pytest.mark.parametrize(
    "world", [{}, CONFOUNDED, CONFOUNDED | {"labels": False}], ids=["plain", "confounded", "unlabelled"]
)
@pytest.mark.parametrize(("count", "seed"), [(12, 0), (30, 1)])
def test_a_tell_is_found_and_nothing_else_is_taken_for_one(world, count, seed):
    planted = probed(count, seed, tell=["hmm"], **world)
    assert planted.score >= 0.9 and "hmm" in planted.words[0]
    assert 0.5 <= probed(count, seed, **world).score <= 0.7


def test_too_few_tasks_or_a_score_that_luck_could_give_is_no_number():
    for found in (
        probed(9, 0, tell=["hmm"], natural=50),
        probed(40, 0, tell=["hmm"], copies=5),
        probed(12, 0, tell=["hmm", "hmm", ""]),
    ):
        assert found.score is None and "too few traces" in found.not_checkable


def test_a_run_and_its_export_are_compared_alike(tmp_path):
    write([made := trace(when=2)], "whowhen", tmp_path)
    [read] = warmstart.load(tmp_path)
    ours, theirs = (ComparedRun.of(each, None, injected=True) for each in (made, read))
    assert ours == theirs and read.when != made.when


def test_a_shortcut_counts_only_where_natural_failures_lack_it():
    late = [*failures(25, injected=True, when=4)]
    assert {gap.easier for gap in compared(late, failures(25, injected=False, when=4)).shortcuts.values()} == {"no"}
    found = compared(late, failures(25, injected=False))
    assert (found.shortcuts["last_step"].easier, found.shortcuts["text_probe"].easier) == ("surely", "no")
    assert (found.spreads["positions"].differs, found.spreads["steps"].distance, "modes" in found.spreads) == (
        True,
        0,
        False,
    )


def test_a_clean_mix_is_fit_until_another_check_objects(tmp_path):
    found = saved(tmp_path, failures(30, injected=True), failures(30, injected=False)).audit()
    assert (found.fit_to_publish, found.fit_reasons, found.flagged, found.tone) == ("yes", [], 0, "good")
    assert found.tell_apart <= 0.7 and warmstart.Audit.model_validate_json(found.model_dump_json()) == found
    found = found.with_reasons(FitReason(check="other", fit="no", reason="Bad.", what_to_do="Mend it."))
    assert (found.fit_to_publish, found.tone) == ("no", "bad") and found.verdict.startswith("Fit to publish: no.")


def test_a_tell_opens_the_summary_and_the_report_with_what_to_do(tmp_path):
    saved(tmp_path / "ours", failures(25, injected=True, tell=["upon reflection"]))
    saved(tmp_path / "theirs", failures(25, injected=False, system="Team"))
    command = ["audit", str(tmp_path / "ours"), "--against", str(tmp_path / "theirs")]
    found = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert found["tell_apart"] >= 0.9 and found["fit_to_publish"] == "no" and "gives labels away" in found["verdict"]
    first, (said, *lines) = found["fit_reasons"][0], CliRunner().invoke(app, command).stdout.splitlines()
    assert said == found["verdict"] and first["reason"] in lines[0] and first["what_to_do"] in lines[1]
    page = BeautifulSoup((tmp_path / "ours/audit/report.html").read_text(), "html.parser")
    assert page.h1.b.text == "Fit to publish: no." and "reflection" in page.select_one("header li").text


def test_what_against_holds_decides_what_is_compared(tmp_path):
    data = saved(tmp_path / "ours", failures(12, injected=True, tell=["hmm"]))

    def audited(name, group=None, against_as=None, **how):
        against = saved(tmp_path / name, group or failures(12, injected=False), **how)
        return data.audit(against=against, against_as=against_as)

    for found, why in (
        (audited("unknown", labels=False), "no verdict"),
        (audited("passed", labels=False, verdict="passed"), "12 other run(s) passed"),
        (audited("injected", failures(12, injected=True, seed=1)), "injected error"),
        (audited("other", failures(12, injected=False, system="crew")), "another system, crew"),
    ):
        assert (found.tell_apart, checks(found)) == (None, {"no_baseline": "unknown"}) and why in found.against[1]
    assert data.audit(against=tmp_path / "other", against_as="team").tell_apart >= 0.9
    found = audited("failed", against_as="team", labels=False, verdict="failed")
    assert checks(found) == {"tell_apart": "no", "no_labels": "unknown"}
    assert (found.baseline["team"].tell_apart.reads, [*found.baseline["team"].spreads]) == ("whole runs", ["steps"])
    for keys in ({"against": tmp_path / "nowhere"}, {"against_as": "team"}, {"against": data, "against_as": "x"}):
        with pytest.raises(InputError, match="--against"):
            data.audit(**keys)


def test_owning_up_is_counted_for_both_origins_and_each_run_once(tmp_path):
    def sorry(group, count):
        last = step("agent", 9).model_copy(update={"text": "Sorry, I used the wrong id."})
        return [each.model_copy(update={"steps": [*each.steps, *[last] * (n < count)]}) for n, each in enumerate(group)]

    ours = sorry(failures(13, injected=True), 12)
    data = saved(tmp_path / "mixed", ours, sorry(failures(9, injected=False), 1))
    found = data.audit(against=data)
    assert found.owned_up.model_dump(exclude={"ids"}) == {
        "injected": 12,
        "injected_traces": 13,
        "natural": 1,
        "natural_traces": 9,
    }
    assert checks(found)["owned_up"] == "no" and "i used the wrong" in found.suspects[0].reasons[0]
    assert checks(saved(tmp_path / "alone", ours).audit()) == {"no_baseline": "unknown", "owned_up": "unknown"}


def test_only_a_natural_trace_may_lack_a_mode_and_a_terminal_one_may_have_controls(tmp_path, monkeypatch):
    made = [each for origin in (True, False) for each in failures(1, injected=origin, when=4, mode=None)]
    saved(tmp_path, made)
    entries = [
        CorpusEntry(each, None, "team", [], {}, RowLocation("", n), each.provenance.origin == "injected")
        for n, each in enumerate(made)
    ]
    monkeypatch.setattr(corpus := Corpus(tmp_path), "entries", lambda _: entries)
    list((integrity := IntegrityChecker(corpus)).entries())
    assert [(flag.id, flag.check) for flag in integrity.flags()] == [(made[0].id, "mode_known")]
    assert (integrity.evidence["terminal"], integrity.evidence["controlled"]) == (2, 2)
