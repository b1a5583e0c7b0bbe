import copy
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel
from scripted import Http
from warmstart.core.errors import Halt, InputError, Unavailable
from warmstart.core.store import Store
from warmstart.models.model import Model, Scope
from warmstart.models.reply import CutOff, Refused, Unreadable, read_object
from warmstart.models.settings import ModelSettings
from warmstart.models.spend import paid_call
from warmstart.models.spend.budget import Budget, BudgetSpent
from warmstart.models.spend.ledger import Ledger

HELLO = {"messages": [{"role": "user", "content": "hello"}]}
HERE = Scope("account", "here")


def model_in(folder, limit=None, **settings):
    return Model(ModelSettings(**settings), Store(folder), Budget(Ledger(folder), limit))


def spent(folder):
    return Ledger(folder).refresh().total


def in_turn(*answers):
    left = list(answers)
    return lambda body: left.pop(0)


def error(status, message, headers=None, **more):
    return Http(status, {"error": {"message": message, **more}}, headers or {})


def test_a_reply_is_paid_once_for_its_scope_model_and_sampling(tmp_path, serve):
    server = serve(lambda body: f"reply {len(server.requests)}")
    request = copy.deepcopy(HELLO)
    assert model_in(tmp_path, **server.model("m")).complete(request, HERE).text == "reply 1"
    assert model_in(tmp_path, **server.model("m", max_tokens=77)).complete(request, HERE).text == "reply 1"
    assert model_in(tmp_path, **server.model("m")).complete(request, HERE.within(1)).text == "reply 2"
    assert model_in(tmp_path, **server.model("m", temperature=1)).complete(request, HERE).text == "reply 3"
    assert request == HELLO
    assert (spent(tmp_path).calls, spent(tmp_path).dollars) == (3, pytest.approx(3 * 140e-6))


@pytest.mark.parametrize("bad", [{"content": None}, {"content": "a", "finish_reason": "content_filter"}])
def test_an_empty_or_filtered_reply_is_tried_twice_charged_and_never_used(tmp_path, serve, bad):
    server = serve(lambda body: dict(bad))
    for _ in range(2):
        with pytest.raises(CutOff):
            model_in(tmp_path, **server.model("m")).complete(HELLO, HERE)
    assert len(server.requests) == spent(tmp_path).calls == 2


def test_a_cut_off_reply_is_asked_for_again_only_with_more_room(tmp_path, serve):
    server = serve(in_turn({"content": "a", "finish_reason": "length"}, "whole"))
    with pytest.raises(CutOff, match="Raise `max_tokens`"):
        model_in(tmp_path, **server.model("m", max_tokens=5, temperature=0)).complete(HELLO, HERE)
    assert model_in(tmp_path, **server.model("m", max_tokens=50, temperature=0)).complete(HELLO, HERE).text == "whole"


def test_text_ends_at_a_stop_sequence_that_the_model_ignored_and_is_made_storable(tmp_path, serve):
    server = serve(lambda body: {"content": "a\ud800b Observation: invented", "finish_reason": "length"})
    assert (
        model_in(tmp_path, **server.model("m")).complete(HELLO | {"stop": ["Observation:"]}, HERE).text == "a\ufffdb "
    )


def test_retries_are_in_one_layer_and_obey_the_newest_retry_after(tmp_path, serve, monkeypatch):
    waits = []
    monkeypatch.setattr(paid_call, "sleep", lambda seconds, cancelled: seconds and waits.append(seconds))
    server = serve(
        in_turn(*(error(429, "slow down", {"Retry-After": wait}) for wait in ("3", "20")), error(503, "no"), "ok")
    )
    assert model_in(tmp_path, **server.model("m")).complete(HELLO, HERE).text == "ok"
    assert len(server.requests) == 4
    assert [low <= wait <= low * 1.25 for low, wait in zip((3, 20, 2), waits, strict=True)] == [True] * 3
    assert spent(tmp_path).dollars == pytest.approx(140e-6)


@pytest.mark.parametrize(
    ("answer", "raised", "calls"),
    [
        (error(401, "bad key"), Halt, 2),
        (error(429, "You exceeded your current quota", type="insufficient_quota", code="insufficient_quota"), Halt, 2),
        (error(404, "no such model"), InputError, 2),
        (error(400, "broken tool call"), Refused, 1),
        (error(500, "down", {"Retry-After": "0"}), Unavailable, 4),
    ],
)
def test_only_what_can_pass_is_retried_and_a_refusal_is_never_sent_again(tmp_path, serve, answer, raised, calls):
    server = serve(lambda body: answer)
    for _ in range(2):
        with pytest.raises(raised):
            model_in(tmp_path, **server.model("m", retries=1)).complete(HELLO, HERE)
    assert (len(server.requests), spent(tmp_path).dollars) == (calls, 0)


def test_a_key_that_an_error_quotes_reaches_no_message_and_no_file(tmp_path, serve, monkeypatch):
    monkeypatch.setenv("MINE", "plain-word-12345")
    server = serve(lambda body: error(400, f"you sent plain-word-12345 in {server.headers[-1]}"))
    with pytest.raises(Refused, match="you sent") as refusal:
        model_in(tmp_path, **server.model("m", api_key_env="MINE")).complete(HELLO, HERE)
    assert "Bearer plain-word-12345" in server.headers[0].values()
    assert "12345" not in str(refusal.value) + "".join(
        path.read_text() for path in tmp_path.rglob("*.json*") if path.suffix != ".spare"
    )


def test_a_reply_that_trickles_ends_at_the_deadline_and_counts_as_spent(tmp_path):
    def trickle():
        client = listener.accept()[0]
        client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n")
        while not over.wait(0.05):
            client.sendall(b" ")
        client.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        over, address = threading.Event(), f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=trickle, daemon=True).start()
        model = model_in(
            tmp_path, model="openai/m", api_base=address, timeout=1, retries=0, price={"input": 1, "output": 1}
        )
        with pytest.raises(Unavailable, match="no whole reply"):
            model.complete(HELLO, HERE)
        over.set()
    assert spent(tmp_path).dollars > 8192e-6


USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 10,
    "total_tokens": 1010,
    "prompt_tokens_details": {"cached_tokens": 800},
}


@pytest.mark.parametrize(
    ("settings", "usage", "dollars"),
    [
        ({"model": "openai/unlisted"}, USAGE, None),
        ({"model": "openai/unlisted"}, USAGE | {"cost": 0.5}, 0.5),
        ({"model": "openai/unlisted", "price": {"input": 2, "output": 8, "cached_input": 1}}, USAGE, 1280e-6),
        ({"model": "gpt-5.4"}, USAGE, (200 * 2.5 + 800 * 0.25 + 10 * 15) * 1e-6),
    ],
)
def test_the_price_is_the_providers_then_the_recipes_then_the_tables_and_never_zero(
    tmp_path, serve, settings, usage, dollars
):
    server = serve(lambda body: {"content": "hi", "usage": usage})
    model_in(tmp_path, api_base=server.url, **settings).complete(HELLO, HERE)
    assert spent(tmp_path).dollars == pytest.approx(dollars)


def test_what_cannot_work_is_refused_before_any_call(tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "")
    for settings, message in (
        ({"model": "claude-sonnet-4-6"}, "Set ANTHROPIC_API_KEY"),
        ({"model": "gpt-5.4"}, "Set OPENAI_API_KEY"),
        ({"model": "gpt-5.4", "api_key_env": "NOT_SET"}, "Set NOT_SET"),
        ({"model": "gtp-5.4"}, "Did you mean 'gpt-5.4'"),
        ({"model": "openai/mine", "api_base": "http://127.0.0.1:1", "limit": 5}, "price of openai/mine is unknown"),
    ):
        with pytest.raises(InputError, match=message):
            model_in(tmp_path, **settings)


def test_the_budget_holds_with_calls_in_flight_and_counts_what_a_kill_left(tmp_path, serve):
    server = serve(lambda body: time.sleep(0.02) or "hi")
    settings = server.model("m", max_tokens=40, price={"input": 0, "output": 500})  # 1 cent a call, and 2 at worst.
    Budget(Ledger(tmp_path), 0.2).reserve("killed", 0.05, 600)
    with (tmp_path / "ledger.jsonl").open("a") as file:
        file.write('{"format": 1, "call": "to')
    Budget(Ledger(tmp_path), 0.2).forfeit_open()
    workers = [model_in(tmp_path, 0.205, **settings) for _ in range(2)]
    with ThreadPoolExecutor(16) as pool:
        calls = [pool.submit(workers[n % 2].complete, HELLO, HERE.within(n)) for n in range(30)]
    assert {type(call.exception()) for call in calls} == {BudgetSpent, type(None)}
    assert (len(server.requests), spent(tmp_path).dollars) == (14, pytest.approx(0.19))


class Answer(BaseModel):
    ok: bool


def test_the_last_object_of_the_right_shape_counts_and_the_text_false_is_false():
    assert not read_object(
        'Draft: {"ok": true} {broken ```json\n{"ok": "False", "why": "a\nb"}\n``` {"x": 1}', Answer
    ).ok
    with pytest.raises(Unreadable, match=r"has a wrong `ok` \(Input should be a valid boolean"):
        read_object('{"ok": "perhaps"}', Answer)
    with pytest.raises(Unreadable, match="is not a JSON object with ok"):
        read_object('{"fine": true}', Answer)


def test_an_unreadable_object_is_asked_for_once_more(tmp_path, serve):
    server = serve(in_turn("Sure!", json.dumps({"ok": True})))
    assert model_in(tmp_path, **server.model("m")).ask(HELLO, Answer, HERE).ok


def test_latex_with_single_backslashes_is_read_as_it_was_meant():
    class Line(BaseModel):
        text: str

    assert read_object(r'{"text": "\nabla\rho \rightarrow"}', Line).text == r"\nabla\rho \rightarrow"
    said = r'{"text": "\boxed{\frac{\sqrt2}{3}} \times \\pi\n\"x\"\t\u00e9"}'
    assert read_object(said, Line).text == '\\boxed{\\frac{\\sqrt2}{3}} \\times \\pi\n"x"\té'


def test_a_server_that_is_not_there_is_named(tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{ours.getsockname()[1]}/v1"
        with pytest.raises(Unavailable, match=f"nothing answers at {address}. Check `api_base`"):
            model_in(tmp_path, model="openai/m", api_base=address, retries=0).complete(HELLO, HERE)


class Count(BaseModel):
    count: int
    reason: str = ""


@pytest.mark.parametrize("opening", ["", "<think>"])
def test_a_draft_in_thinking_is_never_read_as_the_answer(opening):
    with pytest.raises(Unreadable):
        read_object(opening + '{"count": 1}</think>I cannot tell.', Count)


def test_an_answer_may_quote_a_thinking_tag():
    assert read_object('{"reason": "It wrote </think> twice.", "count": 2}', Count).count == 2
