import json

import chain
import pytest
from harness import generate, with_roles
from typer.testing import CliRunner
from warmstart.audit.judging.plausibility_results import RatedFailure, save_plausibility, summarise
from warmstart.audit.reviews.stored_reviews import REVIEWS, Label, Review, ReviewRating
from warmstart.cli.main import app
from warmstart.core.errors import InputError
from warmstart.core.records import digest
from warmstart.core.store import Store
from warmstart.shards.corpus import Corpus
from warmstart.shards.parquet_files import write_shards
from warmstart.shards.schema import Trace


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)])


def reject(notes, trace, reviewer="ada"):
    label = Label.label_of(trace)
    verdict = Review(reviewer=reviewer, trace_id=trace.id, pick=label, label=label, rating=ReviewRating(fair=False))
    Store(notes / REVIEWS).put(reviewer, digest(trace.id), verdict)


@pytest.mark.slow
def test_export_drops_what_is_flagged_now(tmp_path, serve):
    server = serve(with_roles(chain.agent, chain.injector))
    evidence = {"rollouts": 1, "controls": 0}
    made = generate(chain.recipe(tmp_path, server, tasks=5, traces=5, evidence=evidence, max_terminal_share=1))
    out, to, notes = made.dataset.out, tmp_path / "export", made.dataset.out / "audit"
    export = ("export", out, "--format", "whowhen-pro", "--to", to, "--drop-flagged")
    before = json.loads(run("audit", out, "--json").stdout)
    assert (before["flagged"], before["evidence"]["checked"], before["funnel"]["traces"]) == (0, 5, 5)

    kept, right, weak, staged, unfair = made.traces
    right = right.model_copy(update={"final_answer": f"{right.reference_answer}.0"})
    weak = weak.model_copy(update={"provenance": weak.provenance.model_copy(update={"controls": 2})})
    write_shards(out / "data", "train", Trace, [kept, right, weak, staged, unfair])
    ratings = [
        RatedFailure(id=each.id, injected=True, rating=n, reason="staged") for each, n in ((staged, 1), (kept, 4))
    ]
    save_plausibility(notes, summarise("scripted", ratings, 0, 0))
    reject(notes, unfair)
    reject(notes, unfair, "bo")
    reject(notes, kept.model_copy(update={"mode": "V.2"}))  # Of a label that the trace no longer has.

    done = json.loads(run(*export, "--json").stdout)
    expected = {right.id: "answer_wrong", weak.id: "evidence", staged.id: "implausible", unfair.id: "rejected"}
    assert (done["count"], done["dropped"], {flag["id"]: flag["check"] for flag in done["flags"]}) == (1, 4, expected)
    assert [entry.trace.id for entry in Corpus(to).entries(pytest.fail)] == [kept.id]
    assert "Dropped 4" in (said := run(*export).stdout) and "ada called the label unfair" in said

    said, page = run("audit", out).stdout, (notes / "report.html").read_text()
    assert "4 traces are flagged" in said and "Fleiss" in said and "model-labelled by scripted" in said
    assert "injected steps: mean 2.5 (n = 2)" in page and "<td>bo</td>" in page and "Original step" in page

    assert isinstance(run(*export, "--notes", tmp_path / "nowhere").exception, InputError)
    reject(notes, kept)
    assert "Every trace is flagged" in str(run(*export).exception)
    assert len(list(Corpus(to).entries(pytest.fail))) == 1
