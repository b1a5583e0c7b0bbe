"""What users and models wrote never commands the terminal, or reorders what it shows."""

import json
import logging
import sys

import pytest
from export_samples import step, trace
from judged import warmstart, write_logs  # noqa: F401
from reviewing import write_run
from warmstart.audit.readable_json import readable
from warmstart.cli.output.checks import print_checks
from warmstart.cli.output.terminal import OUT, table
from warmstart.core.check_result import CheckResult
from warmstart.core.errors import log
from warmstart.core.text import visible

# ruff: noqa: F811 (the fixture is imported)
CONTROLS = "\x1b\x07\r\x08\x9b\x9d\x90\x85\u202a\u202d\u202e\u2066\u2067\u2068\u200f\u2028"
HOSTILE = f"a{CONTROLS}z"


def assert_plain(text):
    assert "\\u202e" in text and not set(text) & set(CONTROLS)


def test_only_controls_are_escaped():
    assert visible("\x1b]0;title\x07 a\rb\r\nc\ud800") == "\\x1b]0;title\\x07 a\\rb\nc\\ud800"
    assert visible(kept := "שלום مرحبا می\u200cخواهم 👩\u200d🔬\t×\n") == kept


def test_a_trace_an_error_and_a_flag(warmstart, tmp_path):
    steps = [step(HOSTILE, n).model_copy(update={"text": HOSTILE, "observation": HOSTILE}) for n in range(2)]
    steps[1] = steps[1].model_copy(update={"observation": json.dumps({"returncode": 0, "output": f"one\n{HOSTILE}"})})
    out = write_run(tmp_path / "out", [trace(steps, question=HOSTILE, final_answer=HOSTILE, task_id=HOSTILE)])
    logs = write_logs(tmp_path / "logs", [9], id=HOSTILE)
    commands = [
        ("show", out),
        ("show", out, "--", HOSTILE),
        ("status", HOSTILE),
        ("export", logs, "--format", "sft", "--to", "x"),
        ("evaluate", logs, "--model", "openai/judge", "--dry-run"),
    ]
    for words in commands:
        assert_plain(warmstart(*words)[1])
    assert "→ output:" in warmstart("show", out)[1]
    assert warmstart("show", out, "--json")[1]["question"] == HOSTILE


def test_a_columns_name_a_librarys_log_and_a_traceback(warmstart, capsys, caplog, monkeypatch):
    OUT.print(table([HOSTILE], [["cell"]]))
    assert_plain(capsys.readouterr().out)

    def crash():
        logging.getLogger("library").warning("%s", HOSTILE, exc_info=ValueError(HOSTILE))
        raise ValueError(HOSTILE)

    monkeypatch.setattr("warmstart.cli.main.app", crash)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    with pytest.raises(ValueError, match="a") as raised:
        warmstart()
    sys.excepthook(raised.type, raised.value, raised.tb)
    assert_plain(capsys.readouterr().err)
    assert_plain(caplog.text)


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ('{"returncode": 0, "output": "caf\\u00e9\\n  \\"x\\"\\n"}', 'returncode: 0\noutput:\n  café\n    "x"'),
        ('{"a": ""}\n{"b": {"c": [1, "é"], "d": null}}', 'a: ""\nb:\n  c: [1, "é"]\n  d: null'),
        *((text, text) for text in ("", "{}", "[1]", '{"a": 1} and more', '{"a": "cut', "{'a': 1}", '{"a":' * 5000)),
    ],
    ids=range(9),
)
def test_a_tools_json_object_is_shown_unescaped(output, shown):
    assert readable(output) == shown


def test_a_warning_from_the_python_api_is_escaped_too(caplog):
    log.warning("task %s", "a\x1b[2J\u202eb")
    assert caplog.messages == [r"task a\x1b[2J\u202eb"]


def test_check_counts_the_reasons_that_repeat(capsys):
    details = {"a": "it needs VLC.", "b": "it needs a site (b.org).", "c": "it needs a site (c.org).\nMore."}
    findings = [
        CheckResult(name="fine", ok=True),
        *(CheckResult(name=n, ok=None, detail=d) for n, d in details.items()),
    ]
    print_checks(findings[:3])
    assert "By reason" not in capsys.readouterr().out
    print_checks(findings)
    assert capsys.readouterr().out.endswith("By reason:\n   2 it needs a site.\n   1 it needs VLC.\n")
