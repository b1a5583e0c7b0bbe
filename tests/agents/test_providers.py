"""What providers sign goes back to them, in their own wire formats, after recording, forging and replay."""

import json

import pytest
from programs import PROBLEM, make_system, play, reply
from scripted import Http, tool_call
from warmstart.agents.episode import StoredEpisode
from warmstart.agents.gateway.chat_completions import with_provider_fields
from warmstart.agents.replay import replay
from warmstart.agents.tape import Tape
from warmstart.core.store import Store
from warmstart.models.model import Model, Scope
from warmstart.models.settings import ModelSettings
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger

# A turn with a tool call, a turn of text, and a last turn that sends both back.
PROGRAM = """
    tools = [{"type": "function", "function": {"name": "square", "parameters": {"type": "object"}}}]
    messages = [{"role": "user", "content": "go"}]
    for _ in range(3):
        message = post("/v1/chat/completions", {"messages": messages, "tools": tools})["choices"][0]["message"]
        results = [{"role": "tool", "tool_call_id": c["id"], "content": "36"} for c in message.get("tool_calls", [])]
        messages += [message, *(results or [{"role": "user", "content": "sure?"}])]
    answer(message["content"])
"""


def claude_turn(first, n):
    thinking = [
        {"type": "thinking", "thinking": "", "signature": "EMPTY"},
        {"type": "redacted_thinking", "data": "REDACTED"},
        {"type": "thinking", "thinking": "Hm.", "signature": f"SIGNED{first}"},
    ]
    use = {"type": "tool_use", "id": "toolu_1", "name": "square", "input": {"n": n}}
    return [*thinking, use if first else {"type": "text", "text": "36"}]


def claude(body):
    first = len(body["messages"]) == 1
    head = {"id": "msg", "type": "message", "role": "assistant", "usage": {"input_tokens": 9, "output_tokens": 9}}
    ending = "tool_use" if first else "end_turn"
    return Http(200, head | {"model": body["model"], "content": claude_turn(first, 6), "stop_reason": ending})


def claude_got(body, n):
    assert [turn["content"] for turn in body["messages"][1::2]] == [claude_turn(True, n), claude_turn(False, n)]


def gemini(body):
    calls = [
        {"functionCall": {"name": "square", "args": {"n": 6}}, "thoughtSignature": "Q0FMTA=="},
        {"functionCall": {"name": "square", "args": {"n": 1}}},
    ]
    parts = calls if len(body["contents"]) == 1 else [{"text": "36", "thoughtSignature": "VEVYVA=="}]
    candidate = {"content": {"role": "model", "parts": [{"text": "Hm.", "thought": True}, *parts]}}
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 9, "totalTokenCount": 18}
    return Http(200, {"candidates": [candidate | {"finishReason": "STOP"}], "usageMetadata": usage})


def gemini_got(body, n):
    calls, text = (turn["parts"] for turn in body["contents"][1::2])
    sent = [(part["function_call"]["args"]["n"], part.get("thoughtSignature")) for part in calls]
    assert sent == [(n, "Q0FMTA=="), (1, None)]
    assert text == [{"text": "36", "thoughtSignature": "VEVYVA=="}]


def reasoning_item(first):
    return {"type": "reasoning", "id": f"rs_{first}", "summary": [], "encrypted_content": f"SEALED{first}"}


def openai(body):
    first = len(body["input"]) == 1
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_a1", "name": "square", "arguments": '{"n": 6}'}
    text = {"type": "output_text", "text": "36", "annotations": []}
    item = call if first else {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
    head = {"id": "resp", "object": "response", "created_at": 0, "status": "completed", "model": body["model"]}
    usage = {"input_tokens": 9, "output_tokens": 9, "total_tokens": 18}
    return Http(200, head | {"output": [reasoning_item(first), item | {"status": "completed"}], "usage": usage})


def openai_got(body, n):
    _, thought, call, result, second_thought, text, _ = body["input"]
    assert (thought, second_thought) == (reasoning_item(True), reasoning_item(False))
    assert (json.loads(call["arguments"]), result["call_id"], text["role"]) == ({"n": n}, call["call_id"], "assistant")


def chat_turn(body):
    return {"tool_calls": [tool_call("square", n=6)]} if len(body["messages"]) == 1 else {"content": "36"}


def details(length):
    return [{"type": "reasoning.encrypted", "data": f"SEALED{length}", "format": "google-gemini-v1", "index": 0}]


def openrouter(body):
    return chat_turn(body) | {"reasoning": "Hm.", "reasoning_details": details(len(body["messages"]))}


def openrouter_got(body, n):
    assert body["messages"][1::2] == [
        {"role": "assistant", "tool_calls": [tool_call("square", n=n)], "reasoning_details": details(1)},
        {"role": "assistant", "content": "36", "reasoning_details": details(3)},
    ]


def deepseek(body):
    return chat_turn(body) | {"reasoning_content": "Hm."}


def deepseek_got(body, n):
    assert body["messages"][1]["reasoning_content"] == "Hm."
    assert body["messages"][1]["tool_calls"] == [tool_call("square", n=n)]


def strict(body):
    return chat_turn(body) | {"refusal": None, "annotations": [], "its_own_field": 1}


def strict_got(body, n):
    assert body["messages"][1::2] == [
        {"role": "assistant", "tool_calls": [tool_call("square", n=n)]},
        {"role": "assistant", "content": "36"},
    ]


@pytest.fixture
def live_on(tmp_path, monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", "dummy")

    def make(name, server):
        settings = ModelSettings(model=name, api_base=server.url, api_key_env="SCRIPTED_KEY", reasoning_effort="low")
        model = Model(settings, Store(tmp_path), Budget(Ledger(tmp_path), None))
        return lambda role: lambda ask: model.complete(ask.request, Scope("seed", role))

    return make


@pytest.mark.parametrize(
    ("name", "script", "got"),
    [
        ("anthropic/claude-sonnet-4-6", claude, claude_got),
        ("gemini/gemini-3-pro-preview", gemini, gemini_got),
        ("openai/responses/gpt-5.4", openai, openai_got),
        ("openrouter/google/gemini-3-pro-preview", openrouter, openrouter_got),
        ("deepseek/deepseek-reasoner", deepseek, deepseek_got),
        ("openai/own-server", strict, strict_got),
    ],
)
def test_signed_fields_survive_record_store_forge_and_replay(tmp_path, process, serve, live_on, name, script, got):
    server, system, store = serve(script), make_system(tmp_path / "system", PROGRAM), Store(tmp_path)
    live = live_on(name, server)
    seed = StoredEpisode.pack(play(system, process, live("seed")), store).unpack(store)
    assert seed.answer == "36"
    got(server.requests[-1], 6)

    edited = seed.calls[0].reply.model_copy(deep=True)
    edited.tool_calls[0]["function"]["arguments"] = '{"n": 7}'
    rollout = play(system, process, live("rollout"), Tape.cut(seed, 0, edited))
    got(server.requests[-1], 7)

    assert replay(system, PROBLEM, rollout, process).answer == "36"
    assert len(server.requests) == 5


def test_a_call_that_gemini_never_wrote_gets_its_documented_stand_in(tmp_path, process, serve, live_on):
    server, system = serve(gemini), make_system(tmp_path / "system", PROGRAM)
    live = live_on("gemini/gemini-3-pro-preview", server)
    written = reply(tool_calls=[tool_call("square", n=7)])
    play(system, process, live("rollout"), Tape.cut(play(system, process, live("seed")), 0, written))
    (part,) = server.requests[-1]["contents"][1]["parts"]
    assert part["thoughtSignature"] == "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="


def signatures(messages, replies):
    return [each.get("thinking_blocks") for each in with_provider_fields({"messages": messages}, replies)["messages"]]


@pytest.mark.parametrize("said", [{"content": "ok"}, {"tool_calls": [tool_call("square", n=6)]}])
def test_replies_that_are_alike_each_keep_their_own_signature(said):
    replies = [reply(thinking_blocks=[n], **said) for n in range(3)]
    assert signatures([{"role": "assistant", **said}] * 3, replies) == [[0], [1], [2]]
    assert signatures([{"role": "assistant", **said}] * 2, replies) == [[1], [2]]


def test_a_turn_keeps_its_signature_without_one_of_its_calls_and_no_other_message_takes_it():
    calls = [tool_call("square", "a"), tool_call("hand_off", "b")]
    replies = [reply("ok", thinking_blocks=["text"]), reply(tool_calls=calls, thinking_blocks=["calls"])]
    messages = [
        {"role": "user", "content": "ok"},
        {"role": "assistant", "content": "an example"},
        {"role": "assistant", "tool_calls": calls[:1]},
    ]
    assert signatures(messages, replies) == [None, None, ["calls"]]


def test_a_call_with_no_reasoning_goes_to_responses_with_no_id_that_would_ask_for_it(tmp_path, process, serve, live_on):
    server, system = serve(openai), make_system(tmp_path / "system", PROGRAM)
    live = live_on("gpt-5.4", server)
    written = reply(tool_calls=[tool_call("square", n=7)])
    play(system, process, live("rollout"), Tape.cut(play(system, process, live("seed")), 0, written))
    _, call, _ = server.requests[-2]["input"]
    assert call == {"type": "function_call", "call_id": "call_1", "name": "square", "arguments": '{"n": 7}'}


IMPATIENT = """
    import urllib.request
    body = json.dumps({"messages": [{"role": "user", "content": "go"}]}).encode()
    try:
        url = os.environ["WARMSTART_URL"] + "/v1/chat/completions"
        answer(json.load(urllib.request.urlopen(url, body, timeout=1))["choices"][0]["message"]["content"])
    except TimeoutError:
        answer("I gave up")
"""


def test_a_program_that_gives_up_on_a_call_held_by_a_rate_limit_is_run_again(tmp_path, process, serve, live_on):
    answers = [Http(429, {"error": {"message": "slow down"}}, {"Retry-After": "1.2"}), "42"]
    server = serve(lambda body: answers.pop(0))
    episode = play(make_system(tmp_path / "system", IMPATIENT), process, live_on("openai/own", server)("seed"))
    assert (episode.termination, episode.answer, len(server.requests)) == ("answered", "42", 2)
