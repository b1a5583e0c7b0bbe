"""What each provider is sent, and what we make of its answers, in its own format on loopback."""

import copy
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from drawn import plain
from scripted import Http, completion, tool_call
from warmstart.core.errors import Halt
from warmstart.core.store import Store
from warmstart.models.image_parts import image_part
from warmstart.models.model import Model, Scope
from warmstart.models.providers.provider import Provider
from warmstart.models.reply import CutOff, Refused, json_format
from warmstart.models.settings import ModelSettings
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger
from warmstart.models.spend.paid_call import Busy

HAIKU, SONNET, GEMINI = "claude-haiku-4-5", "claude-sonnet-4-6", "gemini/gemini-2.5-pro"
CODEX, ROUTED, VLLM, OLLAMA = "gpt-5.3-codex", "openrouter/anthropic/claude-x", "hosted_vllm/q", "ollama/llama3.1"
EVERY = ["gpt-5.4", CODEX, HAIKU, GEMINI, ROUTED, VLLM, OLLAMA]
TOOLS = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}]
FORMAT = json_format("answer", {"ok": {"type": "boolean"}})
SAID = '{"ok": true}'
HERE = Scope("account", "here")


def user(content):
    return {"role": "user", "content": content}


def called(arguments="{}"):
    call = tool_call("f") | {"function": {"name": "f", "arguments": arguments}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "call_1", "content": "seen"}]


def gemini(part, ending="STOP"):
    usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 700, "totalTokenCount": 1010}
    usage |= {"candidatesTokenCount": 4, "thoughtsTokenCount": 6}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": ending}
    return Http(200, {"candidates": [candidate], "usageMetadata": usage})


def native(body):
    """1,000 tokens in, of which 700 are read from a cache and 200 written where that is told, and 10 out."""
    cache, head = {"cached_tokens": 700, "cache_write_tokens": 200}, {"id": "a", "model": body.get("model")}
    if "contents" in body:
        return gemini({"text": SAID})
    if "input" in body:
        text = {"type": "output_text", "text": SAID, "annotations": []}
        output = [{"type": "message", "id": "m", "status": "completed", "role": "assistant", "content": [text]}]
        usage = {"input_tokens": 1000, "input_tokens_details": cache, "output_tokens": 10, "total_tokens": 1010}
        return Http(200, head | {"created_at": 0, "status": "completed", "output": output, "usage": usage})
    if "options" in body:
        message = {"role": "assistant", "content": SAID}
        return Http(200, head | {"message": message, "done": True, "prompt_eval_count": 1000, "eval_count": 10})
    if "messages" not in body:  # LiteLLM asks Ollama about the model.
        return Http(404, {})
    if body["model"].startswith("claude"):
        usage = {"input_tokens": 100, "cache_read_input_tokens": 700, "cache_creation_input_tokens": 200}
        turn = {"content": [{"type": "text", "text": SAID}], "stop_reason": "end_turn"}
        return Http(200, head | turn | {"usage": usage | {"output_tokens": 10}})
    return {"content": SAID, "usage": {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": cache}}


@pytest.fixture
def settings(monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", "dummy")
    return lambda model, url, **more: ModelSettings(model=model, api_base=url, api_key_env="SCRIPTED_KEY", **more)


@pytest.fixture
def sent(serve, settings):
    """The body that a request becomes."""

    def send(model, max_tokens=8192, recipe=None, **request):
        server, request = serve(native), {"messages": [user("go")]} | request
        before = copy.deepcopy(request)
        assert Provider(settings(model, server.url, **recipe or {})).send(request, max_tokens)[0].text == SAID
        assert request == before
        return server.requests[0]

    return send


def at(body, path):
    for name in path.split("."):
        body = body.get(name) if body else None
    return body


@pytest.mark.parametrize(
    ("model", "schema", "limit", "image"),
    [
        ("gpt-5.4", "response_format.json_schema.schema", "max_completion_tokens", '"url": "data:image/png;base64,iV'),
        (CODEX, "text.format.schema", "max_output_tokens", '"image_url": "data:image/png'),
        (SONNET, "output_format.schema", "max_tokens", '"media_type": "image/png", "data": "iVBOR'),
        (GEMINI, "generationConfig.response_json_schema", "generationConfig.max_output_tokens", '"data": "iVBOR'),
        (ROUTED, "response_format.json_schema.schema", "max_tokens", '"url": "data:image/png'),
        (VLLM, "response_format.json_schema.schema", "max_tokens", '"url": "data:image/png'),
        ("openai/own", "response_format.json_schema.schema", "max_tokens", '"url": "data:image/png'),
        (OLLAMA, "format", "options.num_predict", '"role": "user", "content": "", "images": ["iVBOR'),
    ],
)
def test_a_schema_a_token_limit_and_an_image_arrive(sent, model, schema, limit, image):
    body = sent(model, 99, messages=[user([image_part(plain())])], response_format=FORMAT)
    assert (at(body, schema), at(body, limit)) == (FORMAT["json_schema"]["schema"], 99)
    assert image in json.dumps(body)


SAMPLED = {"temperature": 1.5, "top_p": 0.9}
HIGH, NONE = {"reasoning_effort": "high"}, {"reasoning_effort": "none"}
FORCED = {"tools": TOOLS, "tool_choice": "required"}


@pytest.mark.parametrize(
    ("model", "asked", "wanted"),
    [
        ("gpt-5.5", SAMPLED | {"stop": ["END"]}, {"temperature": None, "top_p": None, "stop": None}),
        (
            "gpt-5.4",
            SAMPLED | {"stop": "END", "presence_penalty": 1},
            SAMPLED | {"stop": None, "presence_penalty": None},
        ),
        ("gpt-5.4", SAMPLED | HIGH, HIGH | {"temperature": None, "top_p": None, "max_tokens": None}),
        ("gpt-5.4", {"tools": TOOLS}, {"tools": TOOLS, "reasoning_effort": None, "max_completion_tokens": 8192}),
        # It takes tools with reasoning only through the Responses API.
        ("gpt-5.4", SAMPLED | HIGH | {"tools": TOOLS}, {"reasoning.effort": "high", "temperature": None}),
        ("openai/own", NONE | {"stop": ["", "\n"]}, {"reasoning_effort": None, "stop": ["\n"]}),
        ("gpt-5.4", {"parallel_tool_calls": False}, {"parallel_tool_calls": None}),
        ("gpt-6-astra", NONE, {"reasoning_effort": "low"}),
        ("gpt-5.4", NONE, {"reasoning_effort": "none"}),
        (GEMINI, NONE, {"generationConfig.thinkingConfig.thinkingBudget": 1024}),
        (VLLM, NONE, {"reasoning_effort": None}),
        (VLLM, {"recipe": NONE}, {"reasoning_effort": "none"}),
        (OLLAMA, {"frequency_penalty": 0.1, "tools": TOOLS}, {"options.repeat_penalty": None, "tools": TOOLS}),
        (HAIKU, SAMPLED | {"stop": ["\n", "END"]}, {"temperature": 1, "top_p": None, "stop_sequences": ["END"]}),
        (HAIKU, {"temperature": 0, "recipe": {"top_p": 0.5}}, {"temperature": None, "top_p": 0.5}),
        (HAIKU, HIGH | SAMPLED, {"thinking.budget_tokens": 4096, "temperature": None, "top_p": None}),
        (HAIKU, HIGH | {"max_tokens": 4000}, {"thinking.budget_tokens": 2000, "max_tokens": 4000}),
        (HAIKU, HIGH | {"max_tokens": 1024}, {"thinking": None, "max_tokens": 1024}),
        (SONNET, HIGH | SAMPLED, {"thinking.type": "adaptive", "temperature": None}),
        (SONNET, HIGH | FORCED, {"thinking": None, "tool_choice.type": "any"}),
        ("claude-opus-5-5", HIGH | FORCED, {"thinking.type": "adaptive", "tool_choice.type": "auto"}),
        (ROUTED, SAMPLED | {"stop": " "}, {"temperature": 1, "top_p": None, "stop": None}),
    ],
)
def test_what_a_model_refuses_is_not_sent(sent, model, asked, wanted):
    body = sent(model, **asked)
    assert {path: at(body, path) for path in wanted} == wanted


@pytest.mark.parametrize(("model", "turns"), [(HAIKU, "messages"), (GEMINI, "contents"), (VLLM, "messages")])
def test_user_messages_in_a_row_are_joined_where_roles_must_alternate(sent, model, turns):
    (turn,) = sent(model, messages=[user("first"), user("second")])[turns]
    assert [part["text"] for part in turn.get("content") or turn["parts"]] == ["first", "second"]


def test_an_openai_server_that_wants_roles_to_alternate_is_asked_again(serve, settings):
    refusal = error(400, "Conversation roles must alternate user/assistant/user/assistant/...")
    server = serve(lambda body: refusal if body["messages"][1]["role"] == "user" else "fine")
    assert Provider(settings("openai/own", server.url)).send({"messages": [user("a"), user("b")]}, 9)[0].text == "fine"


def marked(value):
    """The texts that end a cached prefix."""
    if isinstance(value, dict) and "cache_control" in value:
        return [value.get("text") or value["content"]]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return sorted(text for part in parts for text in marked(part))


@pytest.mark.parametrize("model", [HAIKU, ROUTED])
def test_a_seed_its_forging_and_its_rollouts_mark_the_same_prefix(sent, model):
    seed = [{"role": "system", "content": "rules"}, user("go"), *called()]
    assert marked(sent(model, messages=seed)) == ["go", "rules", "seen"]
    assert marked(sent(model, messages=[*seed, user("forge")])) == ["forge", "rules", "seen"]
    rollout = [*seed, {"role": "assistant", "content": "forged"}, user("next")]
    assert marked(sent(model, messages=rollout)) == ["next", "rules", "seen"]


def test_a_prompt_that_is_sent_once_is_not_written_to_a_cache(sent):
    talk = [user("a"), {"role": "assistant", "content": "b"}, user("c")]
    assert marked([sent(HAIKU), sent(HAIKU, messages=talk, response_format=FORMAT), sent(GEMINI, messages=talk)]) == []
    assert sent("gpt-6.2-sol")["prompt_cache_options"] == {"mode": "explicit"}
    assert "prompt_cache_options" not in sent("gpt-6.2-sol", messages=talk) | sent("gpt-5.4")


PRICE = {"input": 2, "output": 10, "cached_input": 0.2}


@pytest.mark.parametrize(
    ("model", "price", "millionths"),
    [
        (SONNET, None, 100 * 3 + 700 * 0.3 + 200 * 3.75 + 10 * 15),
        ("gpt-6.2-sol", None, 100 * 2 + 700 * 0.1 + 200 * 2.5 + 10 * 10),
        (CODEX, None, 300 * 1.75 + 700 * 0.175 + 10 * 14),
        (GEMINI, None, 300 * 1.25 + 700 * 0.125 + 10 * 10),
        (OLLAMA, None, 0),
        (SONNET, PRICE, 100 * 2 + 700 * 0.2 + 200 * 2.5 + 10 * 10),
        (ROUTED, PRICE | {"cache_write": 4}, 100 * 2 + 700 * 0.2 + 200 * 4 + 10 * 10),
        (CODEX, PRICE, 300 * 2 + 700 * 0.2 + 10 * 10),
        (VLLM, PRICE, 300 * 2 + 700 * 0.2 + 10 * 10),
    ],
)
def test_cache_reads_and_writes_and_thoughts_are_priced(serve, settings, model, price, millionths):
    reply, dollars = Provider(settings(model, serve(native).url, price=price)).send({"messages": [user("go")]}, 99)
    assert (reply.input_tokens, reply.output_tokens, dollars) == (1000, 10, pytest.approx(millionths / 1e6))


@pytest.mark.parametrize(
    ("model", "answer", "millionths"),
    [
        (
            "gpt-5.4",
            {"prompt_tokens": 300_000, "prompt_tokens_details": {"cached_tokens": 100_000}, "completion_tokens": 50}
            | {"completion_tokens_details": {"reasoning_tokens": 40}},
            200_000 * 5 + 100_000 * 0.5 + 50 * 22.5,
        ),
        (
            GEMINI,
            {"promptTokenCount": 300_000, "cachedContentTokenCount": 100_000, "totalTokenCount": 300_050}
            | {"candidatesTokenCount": 10, "thoughtsTokenCount": 40},
            200_000 * 2.5 + 100_000 * 0.25 + 50 * 15,
        ),
    ],
)
def test_a_long_prompt_and_its_reasoning_are_priced_at_the_long_rates(serve, settings, model, answer, millionths):
    said = Http(200, gemini({"text": "a"}).body | {"usageMetadata": answer})
    server = serve(lambda body: said if model == GEMINI else {"content": "a", "usage": answer})
    dollars = Provider(settings(model, server.url)).send({"messages": [user("go")]}, 99)[1]
    assert dollars == pytest.approx(millionths / 1e6, rel=1e-9)


def test_the_worst_case_counts_cache_writes_and_regional_prices(settings):
    rates = [Provider(settings(SONNET, "http://127.0.0.1:1", price=price)).ceiling.input for price in (PRICE, None)]
    assert rates == pytest.approx([2 * 1.25, 3.75 * 1.1])


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.21),
        ({"cost": 0.2, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.2}}, 0.2),
        ({"cost": -1}, 1),
        ({"completion_tokens": -1}, 99),
    ],
)
def test_a_reported_cost_is_taken_whole_and_only_if_it_can_be_true(serve, settings, usage, dollars):
    server = serve(lambda body: {"content": "a", "usage": {"prompt_tokens": 9, "completion_tokens": 1} | usage})
    provider = Provider(settings(ROUTED, server.url, price={"input": 0, "output": 1e6}))
    assert provider.send({"messages": [user("go")]}, 99)[1] == pytest.approx(dollars)


def chat(**message):
    return completion({"model": "m"}, message)


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (VLLM, chat(content="half", finish_reason="abort")),
        (VLLM, chat(content="half", finish_reason="schema_enforcement_failed")),
        ("gpt-5.4", chat(content="half", finish_reason="error")),
        (VLLM, chat(tool_calls=[tool_call("f") | {"type": "other"}])),
        (VLLM, chat(tool_calls=[tool_call(None)])),
        (VLLM, chat(tool_calls=[tool_call("f") | {"function": {}}])),
        *(
            (GEMINI, gemini({"text": "half"}, ending))
            for ending in (
                "MALFORMED_FUNCTION_CALL",
                "MODEL_ARMOR",
                "PUP_LIMITED_DISABLED",
                "FINISH_REASON_UNSPECIFIED",
            )
        ),
        (GEMINI, gemini({"functionCall": {"name": "f", "args": {}}}, "MAX_TOKENS")),
    ],
)
def test_a_reply_that_was_broken_off_never_reaches_the_agent(tmp_path, serve, settings, model, answer):
    model = Model(settings(model, serve(lambda body: answer).url), Store(tmp_path), Budget(Ledger(tmp_path), None))
    with pytest.raises(CutOff):
        model.complete({"messages": [user("go")]}, HERE)


def error(code, message, **more):
    return Http(code, {"error": {"code": code, "message": message, **more}})


@pytest.mark.parametrize(
    ("model", "answer", "raised"),
    [
        (GEMINI, error(400, "API key not valid. Please pass a valid API key."), Halt),
        (GEMINI, error(400, "API key expired.", details=[{"reason": "API_KEY_INVALID"}]), Halt),
        (GEMINI, error(400, "User location is not supported.", status="FAILED_PRECONDITION"), Halt),
        (GEMINI, error(429, "Quota exceeded.", details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), Halt),
        (HAIKU, error(400, "Your credit balance is too low to access the Anthropic API."), Halt),
        (HAIKU, error(400, "You have reached your specified API usage limits."), Halt),
        (HAIKU, error(400, "prompt is too long"), Refused),
        (ROUTED, error(402, "Insufficient credits"), Halt),
        (ROUTED, error(403, "It requires moderation. Your input was flagged."), Refused),
        ("openai/own", error(400, "Conversation roles must alternate user/assistant"), Refused),
        ("openai/own", error(422, "unprocessable"), Refused),
    ],
)
def test_only_a_fault_of_the_request_is_a_refusal(serve, settings, model, answer, raised):
    with pytest.raises(raised):
        Provider(settings(model, serve(lambda body: answer).url)).send({"messages": [user("go")]}, 99)


@pytest.mark.parametrize("model", [HAIKU, OLLAMA])
def test_a_broken_tool_call_that_a_format_cannot_carry_is_refused_with_no_call(serve, settings, model):
    server = serve(native)
    with pytest.raises(Refused):
        Provider(settings(model, server.url)).send({"messages": [user("go"), *called('{"n": 7 x')]}, 99)
    assert not [body for body in server.requests if "messages" in body]


def test_geminis_wait_is_read_from_its_body(serve, settings):
    server = serve(lambda body: error(429, "Quota exceeded.", details=[{"retryDelay": "23s"}]))
    with pytest.raises(Busy) as busy:
        Provider(settings(GEMINI, server.url)).send({"messages": [user("go")]}, 99)
    assert busy.value.retry_after == 23


@pytest.mark.parametrize("model", EVERY)
def test_a_200_that_is_cut_or_holds_an_error_is_retried_and_may_be_charged_and_a_500_is_free(settings, model):
    def answer(status, body, missing):
        with listener.accept()[0] as client:
            head = f"HTTP/1.1 {status} X\r\nContent-Type: application/json\r\nConnection: close\r\n"
            client.recv(1)
            client.sendall(f"{head}Content-Length: {len(body) + missing}\r\n\r\n{body}".encode())
            client.shutdown(socket.SHUT_WR)
            while client.recv(65536):
                pass

    died = '{"error": {"message": "upstream died", "code": 502}}'
    with socket.create_server(("127.0.0.1", 0)) as listener:
        provider = Provider(settings(model, f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=5))
        for fault in (200, '{"a', 9), (200, '{"a', 0), (200, died, 0), (500, died, 0):
            threading.Thread(target=answer, args=fault, daemon=True).start()
            with pytest.raises(Busy) as busy:
                provider.send({"messages": [user("go")]}, 99)
            assert busy.value.may_be_charged == (fault[0] == 200)
            assert "nothing answers" not in str(busy.value)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["openai/own", HAIKU])
def test_no_connection_pool_holds_calls_back(serve, settings, model):
    together = threading.Barrier(110, timeout=60)
    provider = Provider(settings(model, serve(lambda body: (together.wait(), native(body))[1]).url))
    with ThreadPoolExecutor(110) as pool:
        assert set(pool.map(lambda _: provider.send({"messages": [user("go")]}, 9)[0].text, range(110))) == {SAID}


@pytest.mark.parametrize(
    ("counts", "size", "warnings"),
    [((2000, 2048, 2048, 2048), 2000, 1), ((2048,), 40_000, 1), ((2000, 2600, 3200), 2000, 0)],
)
def test_prompt_tokens_that_stop_growing_are_warned_of_once(serve, settings, caplog, counts, size, warnings):
    server = serve(lambda body: {"content": "a", "usage": {"prompt_tokens": counts[len(body["messages"]) - 1]}})
    provider = Provider(settings("openai/own", server.url))
    for n in range(len(counts)):
        provider.send({"messages": [user("x" * size)] * (n + 1)}, 9)
    assert caplog.text.count("may cut prompts") == warnings


def ours(headers):
    return {name.lower(): value for name, value in headers.items() if name.lower().startswith("x-warmstart")}


@pytest.mark.parametrize("model", EVERY)
def test_ones_own_server_is_told_each_calls_episode_and_purpose(model, serve, settings, tmp_path):
    server = serve(native)
    caller = Model(settings(model, server.url), Store(tmp_path), Budget(Ledger(tmp_path), None))
    for scope in (Scope("job", "one", "rollout"), Scope("job", "two", "judge", "naïve\nid")):
        caller.complete({"messages": [user("go")]}, scope)
    assert [found for found in map(ours, server.headers) if found] == [
        {"x-warmstart-episode": "job.one", "x-warmstart-purpose": "rollout"},
        {"x-warmstart-episode": "na%C3%AFve%0Aid", "x-warmstart-purpose": "judge"},
    ]
    assert "warmstart" not in json.dumps(server.requests).lower()

    sent = len(server.requests)
    caller.complete({"messages": [user("go")]}, Scope("another", "one", "control", "subject"))
    assert len(server.requests) == sent, "neither header is part of a key"


@pytest.mark.parametrize(("model", "variable"), [("gpt-5.4", "OPENAI_BASE_URL"), (HAIKU, "ANTHROPIC_API_BASE")])
def test_a_model_with_no_api_base_is_sent_neither_header(model, variable, serve, settings, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, (server := serve(native)).url)
    Model(settings(model, None), Store(tmp_path), Budget(Ledger(tmp_path), None)).complete(
        {"messages": [user("go")]}, HERE
    )
    assert [*map(ours, server.headers)] == [{}]
