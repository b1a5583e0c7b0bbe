"""Which traces a reviewer is given, and what the server does with changes that are stale or late."""

import json
from collections import Counter

import pytest
from export_samples import trace, write
from reviewing import write_run
from warmstart.audit.reviews.sample import SampledTrace, draw, spread
from warmstart.audit.reviews.stored_reviews import read_reviews
from warmstart.audit.web.review_routes import answer
from warmstart.audit.web.review_session import Pick, ReviewSession
from warmstart.core.errors import InputError
from warmstart.shards.corpus import Corpus, RowLocation


def pool(task):
    modes = ["R.2", "R.3", "A.1"]
    return [SampledTrace(RowLocation("", n), f"t{n}", modes[n % 3], "sums", "ab"[n % 2], task(n)) for n in range(60)]


def ids(sample):
    return [each.id for each in sample]


RELEASED = ["t55", "t24", "t53", "t27", "t59", "t32", "t48", "t9", "t58", "t37"]
"""What release 0.1.0 drew from `pool`."""


def test_no_task_comes_again_while_another_is_unused():
    traces, smaller = pool(lambda n: str(max(0, n - 49))), set()
    for size in range(1, 61):
        drawn = spread(traces, size, lambda _: False)
        assert (len(drawn), len({each.task for each in drawn})) == (size, min(size, 11))
        assert smaller < (smaller := set(drawn))
    drawn = spread(pool(lambda n: str(n // 6)), 21, lambda _: False)
    assert Counter(each.mode for each in drawn) == {"R.2": 7, "R.3": 7, "A.1": 7}
    assert sorted(Counter(each.task for each in drawn).values()) == [2] * 9 + [3]


def test_what_was_done_of_a_sample_of_the_first_release_stays_in_it():
    assert ids(spread(pool(str), 10, lambda _: False)) == RELEASED
    traces, done = pool(lambda n: str(n // 6)), set(RELEASED[:5])
    assert not done <= set(ids(spread(traces, 10, lambda _: False)))
    drawn = spread(traces, 10, lambda each: each.id in done)
    assert len(drawn) == 10 and done <= set(ids(drawn))
    left = [each.task for each in drawn if each.id not in done]
    assert len({*left} - {each.task for each in drawn if each.id in done}) == 5
    for name in ids(drawn):
        done.add(name)
        assert spread(traces, 10, lambda each: each.id in done) == drawn, "the sample stays as the review goes on"


@pytest.mark.parametrize("format", ["parquet", "whowhen-pro", "whowhen", "atif"])
def test_tasks_are_told_apart_in_every_format(tmp_path, format):
    traces = [trace(id=f"t{n}", task_id=f"task-{max(0, n - 9)}") for n in range(12)]
    write_run(tmp_path / "data", traces) if format == "parquet" else write(traces, format, tmp_path / "data")
    corpus = Corpus(tmp_path / "data")
    assert len({corpus.entry(each.place).trace.task_id for each in draw(corpus, 3)}) == 3


def test_a_run_that_has_published_nothing_says_where_to_look(tmp_path):
    with pytest.raises(InputError, match="`warmstart view` and `warmstart status`"):
        draw(Corpus(write_run(tmp_path / "out", [])), 5)


@pytest.mark.parametrize(
    ("given", "read"),
    [({"A": "x\ud800", "B": 2}, {"A": "x\ufffd", "B": "2"}), (["x", "y"], {"A": "x", "B": "y"}), (None, {}), (3, {})],
)
def test_a_releases_options_are_read(tmp_path, given, read):
    write([trace()], "whowhen-pro", tmp_path / "data")
    row = json.loads((file := tmp_path / "data" / "data" / "text.jsonl").read_text())
    file.write_text(json.dumps(row | {"task": json.loads(row["task"]) | {"options": given}}))
    assert [entry.options for entry in Corpus(tmp_path / "data").entries(pytest.fail)] == [read]


def test_a_change_holds_unless_it_is_stale_late_or_of_another_review(tmp_path):
    review = ReviewSession(Corpus(write_run(tmp_path / "out", [trace()])), tmp_path, "ann", 5)
    [key] = review.sampled
    shown = review.pick(key, Pick(when=0, mode="R.2"))["reveal"]

    def rate(plausibility, **context):
        known = {"review": review.id, "seen": shown["rating"], "label": shown["label"]}
        body = {"plausibility": plausibility} | ({"context": known | context} if context else {})
        status, _ = answer(review, "POST", ["traces", key, "rating"], json.dumps(body).encode())
        return status, read_reviews(tmp_path)[0].rating.plausibility

    assert rate(None, writer="a", serial=2) == (200, None)
    assert rate(1, writer="a", serial=1) == (409, None), "it was overtaken by a change back"
    assert rate(2, writer="a", serial=3) == (200, 2)
    assert rate(3, writer="a", serial=4) == (200, 3), "the tab never heard that its last one was saved"
    assert rate(4, writer="b", serial=9) == (409, 3)
    assert rate(4, writer="a", serial=5, review="another") == (404, 3)
    assert rate(5) == (200, 5), "as release 0.1.0 sent it"
    assert rate(4, writer="a", serial=6) == (409, 5)

    for file in (tmp_path / "reviews" / "ann").glob("*/*"):
        file.write_text("{")
    assert review.overview()["traces"] == [{"key": key, "stage": "new"}]
    assert review.pick(key, Pick(when=0, mode="R.2"))["stage"] == "picked"
