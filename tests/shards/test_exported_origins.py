"""Exports and the dataset card, with traces of both origins."""

import json

import pytest
import warmstart
from both_origins import run_of_both
from export_samples import step, trace, write
from judged import warmstart as command  # noqa: F401
from warmstart.core.errors import InputError
from warmstart.shards.corpus import Corpus
from warmstart.shards.formats.label_reason import reason_for
from warmstart.shards.formats.whowhen import is_injected
from warmstart.shards.schema import Checks, PrivateText
from warmstart.taxonomy.modes import Taxonomy

TAXONOMY = Taxonomy.load()


def natural(reason="It searched for the wrong thing.", **changes):
    made = trace().provenance.model_copy(
        update={
            "origin": "natural",
            "forge": None,
            "error": None,
            "checks": Checks(checked=True, reason=reason),
            "original": step("checker", 1).model_copy(update={"text": "So it is 6 * 7, less 35."}),
            "grader_reason": "test_rounding failed",
            "private": [PrivateText(speaker="user", text="You want order W1234 sent back.")],
        }
    )
    return trace(**{"id": "n1", "provenance": made} | changes)


def origins(folder):
    corpus = Corpus(folder)
    return {entry.trace.id: entry.origin for entry in corpus.entries(corpus.refuse)}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(("format", "left_out"), [("whowhen-pro", 1), ("sft", 1), ("whowhen", 0), ("atif", 0)])
def test_a_format_that_needs_a_mode_leaves_out_and_counts_rows_with_none(tmp_path, format, left_out, caplog):
    done = write([trace(), natural(), natural(id="n2", mode=None)], format, tmp_path)
    assert (done.count, done.without_mode) == (3 - left_out, left_out)
    assert (done.origins, done.splits) == ({"injected": 1, "natural": 2 - left_out}, {"train": 3 - left_out})
    assert ("Left out 1 trace(s) with no mode" in caplog.text) == bool(left_out)


def test_with_no_mode_at_all_the_error_names_the_formats_that_need_none(tmp_path):
    with pytest.raises(InputError, match=r"None of the 1 traces has a mode.*`whowhen`"):
        write([natural(mode=None)], "sft", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_origin_is_kept_where_no_judge_sees_it_and_survives_a_second_export(tmp_path):
    write([trace(), natural()], "whowhen-pro", tmp_path / "pro")
    assert origins(tmp_path / "pro") == {"t1": "injected", "n1": "natural"}
    assert not [row for row in lines(tmp_path / "pro/data/text.jsonl") if "natural" in row["task"] + row["trajectory"]]
    for format in ("sft", "whowhen"):
        warmstart.load(tmp_path / "pro").export(format, tmp_path / format)
    old, own = lines(tmp_path / "sft" / "train.jsonl")
    assert ("origin" in old, own["origin"], old["messages"][0]) == (False, "natural", own["messages"][0])
    logs = [json.loads((tmp_path / "whowhen" / "train" / f"{n}.json").read_text()) for n in (1, 2)]
    assert [*map(is_injected, logs)] == [True, False]
    assert origins(tmp_path / "whowhen") == origins(tmp_path / "pro")


@pytest.mark.parametrize(
    "reason",
    [
        "It should have said Forty-Two.",
        "In the run that passed, it multiplied.",
        "The right answer is larger.",
        "It forgot to take 35 away.",
        "It breaks test_rounding.",
        "It never asked about W1234.",
        "The grader wanted a number.",
        " ",
    ],
)
def test_a_checkers_reason_that_gives_something_away_becomes_the_definition(reason):
    assert reason_for(natural(reason), TAXONOMY) == TAXONOMY.find("R.2").definition


@pytest.mark.parametrize(("answer", "kept"), [("1", True), ("A", True), ("B", False), ("@mean[1200]", False)])
def test_a_steps_number_or_an_article_is_not_the_answer(answer, kept):
    said = "Step 1 makes a slip: it drops B, and so misses 1,200."
    assert (reason_for(natural(said, reference_answer=answer), TAXONOMY) == said) == kept


def test_a_reason_numbers_the_steps_as_its_format_does(tmp_path):
    write([natural("Step 1 adds 6 and 7, and steps 1 and 2 go by that.")], "whowhen", tmp_path)
    log = json.loads((tmp_path / "train" / "1.json").read_text())
    assert (log["mistake_step"], log["mistake_reason"]) == ("2", "Step 2 adds 6 and 7, and steps 2 and 4 go by that.")


@pytest.mark.slow
def test_a_run_with_no_checker_is_described_and_exported_truthfully(tmp_path, serve, command):  # noqa: F811
    made = run_of_both(tmp_path, serve(None), models={"checker": None})
    card = " ".join((made.dataset.out / "README.md").read_text().split())
    for said in ("A **natural** trace", "An **injected** trace", "`mode` of a natural trace is null", "| Origin |"):
        assert said in card
    assert "forged step" not in card.partition("## Sources")[0]
    for format, count in (("parquet", 4), ("whowhen", 4), ("whowhen-pro", 2), ("sft", 2)):
        code, done = command("export", made.dataset.out, "--format", format, "--to", format, "--json")
        assert (code, done["count"], done["without_mode"]) == (0, count, 4 - count)
    assert origins(tmp_path / "parquet") == origins(made.dataset.out)
    assert warmstart.load(tmp_path / "parquet").verify(trust=True).ok
    assert [row["origin"] for row in lines(tmp_path / "sft" / "train.jsonl")] == ["injected"] * 2
    assert "Left out 2 trace(s)" in command("export", made.dataset.out, "--format", "sft", "--to", "again")[1]
