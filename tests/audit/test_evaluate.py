"""`evaluate`, as a user types it, against a scripted judge."""

import base64
import json
import signal
import threading

import chain
import pytest
from examples_release import write_examples_release
from harness import ERROR, generate, with_roles
from judged import judge, prompt_of, records, settings_file, warmstart, write_logs  # noqa: F401
from scripted import Http
from warmstart.core.errors import log
from warmstart.models.image_parts import urls_in

# ruff: noqa: F811 (the fixture is imported)
PROTOCOLS = ("all-at-once", "step-by-step", "binary-search", "hybrid")
OFFICIAL_KEYS = (
    "protocol model trace_id framework benchmark modality error_mode trace_path ground_truth timestamp raw_output "
    "prediction score usage duration_s error"
)


@pytest.fixture
def server(serve):
    return serve(judge())


@pytest.fixture
def evaluate(warmstart, server, tmp_path):
    write_logs(tmp_path / "logs", [1, 1, 2, 3])

    def call(*words, data="logs", **settings):
        return warmstart("evaluate", data, "--model", settings_file(tmp_path, server, **settings), *words)

    return call


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results" / "openai_judge"


@pytest.mark.parametrize("protocol", [PROTOCOLS[0], *(pytest.param(p, marks=pytest.mark.slow) for p in PROTOCOLS[1:])])
def test_on_the_real_logs_naming_one_step_scores_that_steps_share(evaluate, shared_data, protocol):
    shares = []
    for half in ("Algorithm-Generated", "Hand-Crafted"):
        logs = [json.loads(path.read_bytes()) for path in (shared_data / "who-and-when" / half).glob("*.json")]
        shares.append(sum(log["mistake_step"] == "1" for log in logs) / len(logs))
    code, said = evaluate("--json", "--protocol", protocol, data=shared_data / "who-and-when")
    assert (code, said["traces"], said["unreadable"], said["mode"], said["all"]) == (0, 20, 0, None, None)
    assert said["when"] == pytest.approx(sum(shares) / 2) and shares[0] > 0


@pytest.mark.slow
def test_all_protocols_run_on_the_real_pro_traces(evaluate, server, shared_data, tmp_path, results):
    release = write_examples_release(shared_data, tmp_path / "pro")
    for protocol in PROTOCOLS:
        code, said = evaluate("--json", "--protocol", protocol, data=release)
        assert (code, said["traces"], list(said["modalities"])) == (0, 6, ["text", "image", "video"])
        assert said["modalities"]["image"]["who"] is None
    assert sum(len(urls_in(body["messages"][0])) for body in server.requests[:6]) == 22
    sent = json.dumps(server.requests)
    assert not [word for word in ("is_injected", *(each["trace_id"] for each in records(results))) if word in sent]
    assert evaluate("--json", "--framework", "MacNet", data=release)[1]["traces"] == 1


@pytest.mark.slow
def test_a_run_of_ours_is_numbered_from_zero_and_its_lone_speaker_is_left_out_of_who(evaluate, server, serve, tmp_path):
    made = generate(chain.recipe(tmp_path, serve(with_roles(chain.agent, chain.injector)), steps=[1]))
    trace = made.traces[0]
    code, said = evaluate("--json", data=made.dataset.out)
    assert (code, said["who"], said["when"], said["mode"], said["all"]) == (0, None, 1, 1, 1)
    hidden = (trace.id, trace.provenance.error, trace.provenance.original.text, ERROR)
    assert not [text for text in hidden if text in prompt_of(server.requests[0])]


def test_results_lie_in_the_official_layout_and_a_rerun_calls_nothing(evaluate, server, results):
    code, said = evaluate("--json")
    expected = {"who": 0.75, "when": 0.5, "mode": 1, "all": 0.5, "step@1": 0.75, "step@2": 1, "dollars": 4 * 140e-6}
    assert (code, {key: said[key] for key in expected}) == (0, pytest.approx(expected))
    assert [path.name for path in results.iterdir()] == ["logs.jsonl"]
    assert list(records(results)[0]) == [*OFFICIAL_KEYS.split(), "warmstart"]
    assert (server.requests[0]["temperature"], server.requests[0]["max_tokens"]) == (0, 2048)
    assert (evaluate("--json"), len(server.requests)) == ((0, said), 4)


def test_the_address_may_come_from_the_environment(warmstart, server, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    code, said = warmstart("evaluate", write_logs(tmp_path / "logs", [1]), "--model", "openai/mine", "--json")
    assert (code, said["when"], said["dollars"]) == (0, 1, None)


@pytest.mark.parametrize("status", [400, 500])
def test_an_error_is_counted_and_only_its_call_is_made_again(evaluate, server, results, status):
    def faulty(body):
        broken = "question-3" in prompt_of(body) and "stops at step 1" in prompt_of(body)
        return Http(status, {"error": {"message": "no"}}) if broken else judge()(body)

    server.script = faulty
    code, said = evaluate("--json", "--protocol", "step-by-step")
    assert (code, said["traces"], said["errors"], said["when"]) == (1, 3, 1, pytest.approx(2 / 3))
    assert "1 errored" in evaluate("--protocol", "step-by-step")[1]
    server.script, before = judge(), len(server.requests)
    code, said = evaluate("--json", "--protocol", "step-by-step")
    assert (code, said["traces"], said["errors"], len(server.requests) - before) == (0, 4, 0, 2)
    assert len(records(results.with_name("openai_judge@step-by-step"))) == 4


def test_an_outage_stops_the_run_and_a_resume_gets_past_traces_that_always_fail(evaluate, server, monkeypatch):
    monkeypatch.setattr("warmstart.flows.judges.evaluate.OUTAGE", 2)
    server.script = lambda body: judge()(body) if "question-4" in prompt_of(body) else Http(500, {"error": {}})
    code, text = evaluate("--concurrency", 1)
    assert (code, "keeps happening" in text) == (1, True)
    code, said = evaluate("--concurrency", 1, "--json")
    assert (code, said["errors"], said["traces"], said["pending"]) == (1, 3, 1, 0)


def test_unreadable_replies_are_misses_and_a_cut_off_one_is_asked_again_with_more_room(evaluate, server):
    def script(body):
        if "question-1" in prompt_of(body) and body["max_tokens"] < 3000:
            return {"content": None, "finish_reason": "length"}
        return "No idea." if "question-2" in prompt_of(body) else judge()(body)

    server.script = script
    for max_tokens, expected in [(2048, (2, 0, 4)), (2048, (2, 0, 4)), (4000, (1, 0.25, 5))]:
        code, said = evaluate("--json", max_tokens=max_tokens)
        assert (code, said["traces"], (said["unreadable"], said["when"], len(server.requests))) == (0, 4, expected)


def test_ctrl_c_keeps_the_call_in_flight_and_a_torn_line_costs_nothing(evaluate, server, results):
    heard = threading.Event()

    def interrupting(body):
        if len(server.requests) == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            assert heard.wait(30)
        return judge()(body)

    server.script, words = interrupting, ("--json", "--protocol", "step-by-step", "--concurrency", 1)
    log.addFilter(listen := lambda record: heard.set())
    try:
        code, said = evaluate(*words)
    finally:
        log.removeFilter(listen)
    assert (code, said["traces"], said["pending"], len(server.requests)) == (1, 1, 3, 5)
    path = results.with_name("openai_judge@step-by-step") / "logs.jsonl"
    path.write_bytes(path.read_bytes()[:-40])
    code, said = evaluate(*words)
    assert (code, said["traces"], len(server.requests), len(records(path.parent))) == (0, 4, 12, 4)
    assert said["dollars"] == pytest.approx(12 * 140e-6)


def test_traces_that_share_a_prefix_share_its_calls_even_when_judged_at_once(evaluate, server, tmp_path):
    logs = write_logs(tmp_path / "logs", [2, 2, 2, 2], question="One task?")
    for path in logs.iterdir():
        path.write_text(path.read_text().replace("turn-2", f"error-{path.stem}"))
    server.script = judge("2")
    code, said = evaluate("--json", "--protocol", "step-by-step")
    # Steps 0 and 1 once, and then step 2 and the mode for each trace.
    assert (code, said["traces"], said["when"], len(server.requests)) == (0, 4, 1, 2 + 4 * 2)


def test_a_budget_stops_the_run_and_holds_over_reruns(evaluate, server):
    price = {"price": {"input": 0, "output": 1000}, "max_tokens": 20}
    for _ in range(2):
        code, said = evaluate("--json", "--budget-usd", 0.05, "--concurrency", 1, **price)
        assert (code, said["traces"], said["pending"], said["errors"], len(server.requests)) == (1, 2, 2, 0, 2)
    assert (evaluate("--budget-usd", 1, **price)[0], len(server.requests)) == (0, 4)


def test_settings_and_datasets_are_never_mixed(evaluate, server, tmp_path, results):
    assert evaluate("--max-traces", 3, "--json")[1]["pending"] == 1
    assert (evaluate("--with-answer")[0], len(server.requests)) == (0, 7)
    assert ["forty-two" in prompt_of(body) for body in server.requests] == [False] * 3 + [True] * 4
    assert len(records(results.with_name("openai_judge@with-answer"))) == 4
    code, text = evaluate(temperature=1)
    assert (code, "'temperature': 0" in text) == (2, True)
    relabelled = write_logs(tmp_path / "other" / "logs", [0, 1, 2, 3])
    for name in ("judge", "rival"):
        code, text = evaluate(data=relabelled, name=name)
        assert (code, "another dataset" in text, len(server.requests)) == (2, True, 7)
    write_logs(tmp_path / "logs", [1, 1, 2, 3, 0])
    assert (evaluate("--json")[1]["traces"], len(server.requests)) == (5, 9)


def test_a_benchmarks_name_stays_inside_the_folder(evaluate, tmp_path, results):
    assert evaluate(data=write_logs(tmp_path / "odd", [1], benchmark="../../up"))[0] == 0
    assert [path.name for path in results.iterdir()] == [".._.._up.jsonl"]


def test_bad_rows_and_broken_images_are_counted_and_the_rest_is_scored(evaluate, tmp_path, results):
    write_logs(tmp_path / "logs", [1], images=["broken.png"]).joinpath("broken.png").write_bytes(b"\x89PNG")
    (tmp_path / "logs" / "2.json").write_text("{")
    assert evaluate("--dry-run", "--json")[1]["errors"] == 1
    code, said = evaluate("--json")
    assert (code, said["traces"], said["errors"], said["bad_rows"]) == (1, 2, 1, 1)
    assert [each["error"][:13] for each in records(results) if each["score"] is None] == ["prompt_build:"]


@pytest.mark.parametrize(("protocol", "calls", "most"), [("all-at-once", 4, 4), ("step-by-step", 15, 20)])
def test_a_dry_run_gives_the_dollars_that_are_left_to_pay(evaluate, server, protocol, calls, most):
    def dry(*words, **settings):
        settings = {"max_tokens": 1000, "price": {"input": 0, "output": 1}} | settings
        return evaluate("--dry-run", "--protocol", protocol, *words, **settings)[1]

    said = dry("--json")
    assert [said["calls"], said["dollars"], said["dollars_at_most"]] == pytest.approx(
        [calls, calls * 150e-6, most / 1e3]
    )
    assert f"At most: ${most / 1e3:.4f}" in dry()
    assert "unknown price" in dry(price=None) and dry("--json", price=None)["dollars"] is None
    assert not server.requests
    evaluate("--protocol", protocol, "--max-traces", 1)
    left = calls - len(server.requests)
    assert [dry("--json")[name] for name in ("calls", "dollars")] == pytest.approx([left, left * 20e-6])


@pytest.mark.slow
def test_a_dry_run_follows_each_protocol_and_what_another_has_paid(evaluate, server, tmp_path):
    def dry(protocol, **settings):
        return evaluate("--dry-run", "--json", "--protocol", protocol, data=logs, max_tokens=1000, **settings)[1]

    logs = write_logs(tmp_path / "ones", [1, 1], steps=5)
    for protocol in PROTOCOLS:
        before, said = len(server.requests), dry(protocol)
        evaluate("--protocol", protocol, data=logs)
        assert said["calls"] == len(server.requests) - before
        assert (said["dollars"] < said["dollars_at_most"]) == (protocol != "hybrid")
    assert (said["traces"], said["dollars_at_most"]) == (2, 0)
    usual, flex = (dry("hybrid", name="gpt-5.4", price=None, service_tier=tier) for tier in (None, "flex"))
    assert flex["dollars"] == pytest.approx(usual["dollars"] / 2) and flex["dollars"] > 0


def test_refusals_and_a_dry_run_call_and_write_nothing(evaluate, warmstart, server, tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    code, said = warmstart("evaluate", "logs", "--model", "claude-sonnet-4-6", "--dry-run", "--json")
    assert (code, said["traces"]) == (0, 4)
    gif = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")
    write_logs(tmp_path / "logs", [1], images=["a.gif"]).joinpath("a.gif").write_bytes(gif)
    for (code, text), cause in [
        (evaluate(vision=False), "cannot see"),
        (evaluate(name="gpt-3.5-turbo", vision=None, price=None), "cannot see"),
        (evaluate("--benchmark", "log"), "Did you mean 'logs'"),
        (evaluate("--budget-usd", 1, price=None), "price"),
        (evaluate("--out", "logs/1.json"), "cannot write"),
    ]:
        assert (code, cause in text) == (2, True), text
    assert (server.requests, (tmp_path / "results").exists()) == ([], False)
    assert evaluate("--modality", "text", vision=False)[0] == 0
