import base64
import json
import signal
import subprocess
import sys
from collections import Counter
from http.client import HTTPConnection
from pathlib import Path

import pytest
from examples_release import write_examples_release
from export_samples import PNG, SECRET, step, trace, write
from reviewing import serving, write_run
from warmstart.audit.reviews.agreement import agreement, rejected
from warmstart.audit.reviews.sample import draw
from warmstart.audit.reviews.stored_reviews import ReviewRating, read_reviews
from warmstart.audit.web.page_server import MAX_BODY, PageServer
from warmstart.audit.web.review_page_data import blind
from warmstart.audit.web.review_session import Pick, ReviewSession
from warmstart.core.errors import InputError
from warmstart.core.text import changes
from warmstart.shards.corpus import Corpus
from warmstart.shards.parquet_files import write_shards
from warmstart.shards.schema import Trace


def ask(server, path, body=None, **headers):
    connection = HTTPConnection(*server.server_address)
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


def release(folder, traces, framework=None):
    write(traces, "whowhen-pro", folder / "release", framework)
    return folder / "release"


def opened(data, notes, reviewer="ann"):
    review = ReviewSession(Corpus(data), notes, reviewer, 50)
    return review, next(iter(review.sampled))


def test_a_run_is_blind_until_the_pick_and_the_pick_is_final(tmp_path):
    out = write_run(tmp_path / "out", [trace(id="sums_R.2_step1")])
    with serving(out, out / "audit") as server:
        (slot,) = (overview := json.loads(ask(server, "/traces")[1]))["traces"]
        path = f"/traces/{slot['key']}"
        before = json.loads(ask(server, path)[1])
        sent = json.dumps([before, overview | {"modes": None}])
        assert "reply-1" in sent
        assert not [word for word in (SECRET, "R.2", '"when"', '"who"', "sums_") if word in sent]
        assert ask(server, f"{path}/rating", {"plausibility": 3})[0] == 400
        for bad in ({"when": 3, "mode": "R.2"}, {"when": -1, "mode": "R.2"}, {"when": 0}, {"when": "0"}, [1]):
            assert ask(server, f"{path}/pick", bad)[0] == 400
        assert read_reviews(out / "audit") == []
        shown = json.loads(ask(server, f"{path}/pick", {"when": 0, "mode": "R.2"})[1])["reveal"]
    assert shown["agrees"] == {"who": False, "when": False, "mode": True}
    assert [run[1:] for run in shown["changes"] if run[0]] == [[SECRET, "reply"], ["original", "1"]]
    assert shown["evidence"]["controls_passed"] == 2

    review, key = opened(out, out / "audit")
    assert review.overview()["traces"] == [{"key": key, "stage": "picked"}]
    assert review.pick(key, Pick(when=1, mode="R.2"))["reveal"]["pick"]["when"] == 0
    assert review.rate(key, ReviewRating(plausibility=1, fair=True)) == {"stage": "done"}
    assert rejected(read_reviews(out / "audit")) == {"sums_R.2_step1": "ann rated its plausibility 1 of 5"}
    other, key = opened(out, out / "audit", "bob")
    assert other.open(key)["reveal"] is None

    write_shards(out / "data", "train", Trace, [trace(id="sums_R.2_step1", when=2, mode="R.3")])
    relabelled, key = opened(out, out / "audit")
    assert relabelled.open(key) == before, "the same steps under another label are asked again, and look the same"
    stale, key = opened(out, out / "audit")
    write_shards(out / "data", "train", Trace, [trace(id="another")])
    with pytest.raises(InputError, match="has changed"):
        stale.open(key)


def test_only_the_changed_words_of_a_long_step_are_marked():
    was = "".join(f"Row {n} holds the same words as the others.\r\n\n" for n in range(400))
    now = was.replace("Row 7 holds the same", "Row 7 holds a few").replace("Row 390 ", "Row 309 ")
    runs = changes(was, now)
    assert [run[1:] for run in runs if run[0]] == [(" the same", " a few"), (" 390", " 309")]
    assert ["".join(run[side] for run in runs) for side in (1, 2)] == [was, now]


def test_the_server_answers_only_its_own_page(tmp_path):
    steps = [step("a", 0, images=[PNG]), step("b", 1)]
    with serving(data := release(tmp_path, [trace(steps)]), tmp_path) as server:
        pick, body = f"/traces/{next(iter(server.review.sampled))}/pick", {"when": 0, "mode": "R.2"}
        assert server.server_address[0] == "127.0.0.1"
        assert "default-src 'none'" in ask(server, "/")[2]["Content-Security-Policy"]
        assert ask(server, "/traces", Host=f"other.example:{server.server_port}")[0] == 403
        for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
            assert ask(server, pick, body, Origin=origin)[0] == 403
        for length in (MAX_BODY + 1, -1, "many"):
            assert ask(server, pick, "", **{"Content-Length": str(length)})[0] == 413
        assert {ask(server, path)[0] for path in ("/../review.py", "/traces/0", pick)} == {404}
        assert read_reviews(tmp_path) == []
        assert ask(server, pick, body, Origin=server.url.rstrip("/"))[0] == 200
        with pytest.raises(InputError, match="another --port"):
            PageServer(server.review, server.server_port)
    entry = next(Corpus(data).entries(pytest.fail))
    shown = blind(entry._replace(trace=trace(steps, images=[b"<svg onload='alert(1)'/>"])))
    assert shown["images"] == [None]
    assert shown["steps"][0]["images"] == [f"data:image/png;base64,{base64.b64encode(PNG).decode()}"]


def test_bad_input_names_its_fix(tmp_path):
    data = release(tmp_path, [trace()])
    for name in ("../ann", "a/b", "..", "", "a\\b", "ann\n"):
        with pytest.raises(InputError, match="--reviewer"):
            opened(data, tmp_path / "notes", name)
    assert not (tmp_path / "notes").exists()
    with pytest.raises(InputError, match="--out"):
        opened(data, data / "taxonomy.yaml")
    file = data / "data" / "text.jsonl"
    file.write_text(file.read_text().replace('\\"step\\":2', '\\"step\\":9'))
    review, key = opened(data, tmp_path, "Zoë Ng")
    with pytest.raises(InputError, match="is faulty"):
        review.open(key)
    file.write_text("{\n[]\n")
    with pytest.raises(InputError, match="no trace that can be read"):
        opened(data, tmp_path)


@pytest.mark.parametrize("written", [release, write_run])
def test_the_sample_is_stratified_and_reads_no_trace(tmp_path, monkeypatch, written):
    modes = ["R.2"] * 60 + ["R.3"] * 8 + ["A.1"] * 2
    traces = [trace(id=f"t{n}", mode=mode, benchmark="rare" if n < 3 else "sums") for n, mode in enumerate(modes)]
    forward, backward = (
        Corpus(written(tmp_path / name, each)) for name, each in [("a", traces), ("b", reversed(traces))]
    )
    with monkeypatch.context() as patch:
        patch.setattr(Corpus, "_read", pytest.fail)
        drawn = draw(forward, 14)
    assert Counter(each.mode for each in drawn) == {"R.2": 6, "R.3": 6, "A.1": 2}
    assert sum(each.benchmark == "rare" for each in drawn) == 3
    assert [forward.entry(each.place).trace.id for each in drawn] == [each.id for each in draw(backward, 14)]
    assert set(draw(forward, 5)) < set(drawn)
    assert len(draw(forward, 1000)) == 70


def test_what_a_release_also_accepts_counts_as_agreement(tmp_path):
    steps = [step(name, n, round=n // 2, tool=None, observed=False) for n, name in enumerate("ababab")]
    file = (data := release(tmp_path, [trace(steps, 2)], "debate")) / "data" / "text.jsonl"
    row = json.loads(file.read_text())
    also = {"accepted_predictions": [{"agent_name": "A", "step_coord": "Step 2.0", "mode": "r.3"}]}
    file.write_text(json.dumps(row | {"ground_truth": json.loads(row["ground_truth"]) | also}))
    for when, mode, agrees in [(3, "R.2", [False, True, True]), (4, "R.3", [True] * 3), (1, "R.4", [False] * 3)]:
        review, key = opened(data, tmp_path, f"picks {when}")
        assert list(review.pick(key, Pick(when=when, mode=mode))["reveal"]["agrees"].values()) == agrees


def test_the_real_logs_and_traces(shared_data, tmp_path):
    pro = write_examples_release(shared_data, tmp_path / "pro")
    for data, count, mode in [(shared_data / "who-and-when", 20, None), (pro, 6, 1)]:
        for name in ("ann", "bob"):
            review, _ = opened(data, notes := tmp_path / f"notes-{count}", name)
            for key, each in review.sampled.items():
                label = review.corpus.entry(each.place).trace
                assert label.id not in json.dumps(review.open(key))
                shown = review.pick(key, Pick(when=label.when, mode=label.mode or None))["reveal"]
                assert (shown["evidence"], shown["changes"], bool(shown["reason"])) == (None, None, not mode)
        found = agreement(read_reviews(notes))
        assert (found.traces, found.overall.when, found.overall.mode, found.kappa.when) == (count, 1, mode, 1)


def test_the_command_prints_its_address_at_once_and_stops_cleanly(tmp_path):
    data = release(tmp_path, [trace()])
    command = [Path(sys.executable).with_name("warmstart"), "review", data, "--reviewer", "ann"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            connection = HTTPConnection(process.stdout.readline().split("http://")[1].strip("/\n"))
            connection.request("GET", "/traces")
            assert json.load(connection.getresponse())["reviewer"] == "ann"
        finally:
            process.send_signal(signal.SIGTERM)
        assert "warmstart audit" in process.stdout.read()
    assert process.returncode == 0
    assert (data / "audit" / "reviews" / "ann").is_dir()
