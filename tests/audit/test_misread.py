"""Reading a judge that thinks aloud, and labels that are no whole numbers."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from audit_samples import release
from judged import judge, records, settings_file, warmstart, write_logs  # noqa: F401
from release.kit import FIXTURES, unpack
from scripted import Http
from warmstart.audit.judging.failure_labels import _Opinion
from warmstart.audit.judging.plausibility_questions import _Located, _Rating
from warmstart.audit.judging.reply_room import ReplyRoom
from warmstart.audit.scoring.judge_results import JudgeResult
from warmstart.audit.scoring.misread_replies import misread
from warmstart.models.reply import Unreadable, read_object
from warmstart.models.settings import ModelSettings
from warmstart.shards.corpus import Corpus

# ruff: noqa: F811 (the fixture is imported)
RIGHT = "Agent Name: b\nStep Number: 1\nError Mode: R.2\nReason: it adds wrongly."
DRAFT = "Agent Name: a\nStep Number: 2\nError Mode: R.1\nReason: or not"


@pytest.mark.parametrize(
    ("reply", "is_misread"),
    [
        (f"{DRAFT}</think>{RIGHT}", True),
        (f"<think>{DRAFT}</think>{RIGHT}", True),
        (f"<think>It is like V.2. {DRAFT}</think>**Agent Name:** b\n**Step Number:** 1\nR.2", True),
        (RIGHT.replace("1", "\u200b1"), True),
        (RIGHT.replace("R.2", "R.\u20602"), True),
        (RIGHT.replace("1", "\uff11"), True),
        (RIGHT.replace("1", "1 (the sum)"), True),
        ("- " + RIGHT.replace("\n", "\n- "), True),
        (RIGHT, False),
        (f"<think>{DRAFT}\n</think>\n{RIGHT}", False),
        (f"{RIGHT}\u200b", False),
        (RIGHT.replace("1", "Step 1"), False),
        (f"{RIGHT} It also prints a `</think>` tag.", False),
        ("No idea.", False),
    ],
)
def test_a_reply_is_misread_where_the_official_rule_finds_another_verdict(reply, is_misread):
    found = misread([JudgeResult(model="m", trace_id="t", error_mode="R.2", raw_output=reply, prediction={})])
    assert [(each.agent_name, each.step_coord, each.error_mode) for each in found.values()] == [
        ("b", "1", "R.2")
    ] * is_misread


@pytest.fixture
def evaluate(warmstart, serve, tmp_path):
    def call(script, *words, **settings):
        server.script = script
        return warmstart("evaluate", "logs", "--model", settings_file(tmp_path, server, **settings), *words)[1]

    write_logs(tmp_path / "logs", [1, 1])
    call.server = server = serve(judge())
    return call


def test_the_official_score_keeps_its_rule_and_counts_what_it_misreads(evaluate, warmstart):
    def script(body):
        return f"{DRAFT}</think>{RIGHT}" if "question-1" in str(body) else RIGHT.replace("1", "\u200b1")

    said = evaluate(script, "--json")
    assert (said["who"], said["when"], said["misread"], said["as_meant"]["all"]) == (0.5, 0.5, 2, 1)
    for text in (evaluate(script), warmstart("leaderboard", "results")[1]):
        assert "2 misread by the official rule" in text and "Read as meant: Who 100.0" in text


@pytest.mark.parametrize("protocol", ["step-by-step", "binary-search", "hybrid"])
def test_the_other_protocols_hear_no_draft(evaluate, protocol):
    def script(body):
        return f"Yes. Half: lower\n{DRAFT}</think>" + "\u200b".join(judge()(body))

    said = evaluate(script, "--json", "--protocol", protocol)
    assert (said["all"], said["unreadable"], said["misread"]) == (1, 0, 0)


def test_results_of_the_first_release_are_counted_too(warmstart, tmp_path):
    results = unpack("results", tmp_path) / "results"
    assert {row["misread"] for row in warmstart("leaderboard", results, "--json")[1]["judges"]} == {0}
    for folder in results.glob("[!.]*"):
        path = min(folder.glob("*.jsonl"))
        first, *rest = map(json.loads, path.read_text().splitlines())
        first["raw_output"] = f"{DRAFT}</think>{RIGHT}"
        path.write_text("".join(json.dumps(each) + "\n" for each in (first, *rest)))
    assert {row["misread"] for row in warmstart("leaderboard", results, "--json")[1]["judges"]} == {1}


def thinker(body):
    return {"content": None, "finish_reason": "length"} if body["max_tokens"] < 5000 else RIGHT


def test_a_judge_that_is_cut_off_gets_more_room_and_keeps_it(evaluate):
    assert evaluate(thinker, "--json", "--concurrency", 1)["all"] == 1
    assert [body["max_tokens"] for body in evaluate.server.requests] == [2048, 16_384, 16_384]


def test_a_stored_reply_that_was_cut_off_is_paid_for_again_only_on_request(evaluate):
    evaluate(thinker, max_tokens=2048)
    assert "2 cut off" in evaluate(thinker) and len(evaluate.server.requests) == 2
    assert evaluate(thinker, "--json", max_tokens=6000)["all"] == 1


def test_a_server_with_no_more_room_gives_a_miss_and_no_error(evaluate, tmp_path):
    said = evaluate(lambda body: thinker(body) if body["max_tokens"] < 5000 else Http(400, {"error": {}}), "--json")
    assert (said["errors"], said["cut_off"]) == (0, 2)
    assert [each["warmstart"]["cut_off_at"] for each in records(tmp_path / "results" / "openai_judge")] == [2048] * 2


@pytest.mark.parametrize(
    ("settings", "limits"),
    [
        ({"model": "gpt-5.4"}, (16_384, 16_384)),
        ({"model": "gpt-5.4", "max_tokens": 100}, (100, 100)),
        ({"model": "gpt-4o"}, (2048, 2048)),
        ({"model": "openai/mine", "reasoning_effort": "high", "context_tokens": 16_000}, (8000, 8000)),
    ],
)
def test_a_model_that_is_known_to_reason_starts_with_more_room(monkeypatch, settings, limits):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    room = ReplyRoom(ModelSettings(**settings))
    assert (room.first, room.most) == limits


def read(root):
    bad = []
    return [each.trace.when for each in Corpus(root).entries(bad.append)], [each.about for each in bad]


NOT_WHOLE = [1.7, "1.7", True, "true", float("inf"), float("nan"), None, [1], "1_0"]


@pytest.mark.parametrize("label", [*NOT_WHOLE, 1, "1", " 1 ", 1.0])
def test_a_label_must_be_a_whole_number(tmp_path, label):
    expected = ([], ["step"]) if any(label is each for each in NOT_WHOLE) else ([1], [])
    assert read(write_logs(tmp_path / "logs", [1], steps=12, mistake_step=label)) == expected
    turns = [{"round": n, "position": 1, "agent_id": "assistant", "output": "x"} for n in range(12)]
    truth = {"agent": "assistant", "round": label, "position": 1, "mode": "R.2"}
    row = {"id": "r", "framework": "mathchat", "benchmark": "b", "task": {"query": "q"}}
    assert read(release(tmp_path / "pro", [row | {"trajectory": turns, "ground_truth": truth}])) == expected


@pytest.mark.parametrize("label", [1.7, True, float("inf")])
def test_so_must_a_shards_label_and_a_judges_json(tmp_path, label):
    shard = shutil.copytree(FIXTURES / "format-1", tmp_path / "out") / "data" / "train-00000.parquet"
    table = pq.read_table(shard)
    pq.write_table(table.set_column(table.column_names.index("when"), "when", pa.array([label] * 3)), shard)
    assert read(tmp_path / "out") == ([], ["step"] * 3)
    for shape in (_Located, _Rating, _Opinion):
        with pytest.raises(Unreadable):
            read_object(json.dumps({"step": label, "rating": label, "reason": "", "mode": "R.2"}), shape)
