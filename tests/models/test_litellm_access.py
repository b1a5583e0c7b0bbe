"""Each name of LiteLLM's that is not public, used for a real value.

When this file and test_wire.py pass with a newer LiteLLM, its upper bound in pyproject.toml may be raised.
"""

import asyncio
import gc
import json
import ssl
import weakref
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from scripted import Http
from warmstart.models.providers import litellm_access
from warmstart.models.providers.litellm_access import litellm

ASKED = [{"role": "user", "content": "go"}]
SCHEMA = {"type": "object", "properties": {}}


def ask(server, model, messages=ASKED):
    return litellm().completion(model, messages, api_base=server.url, api_key="dummy", num_retries=0, max_retries=0)


@pytest.mark.parametrize("priced", [True, False])
def test_a_call_is_not_logged_and_is_priced_once_at_most(serve, monkeypatch, priced):
    prices, logs, price = [], [], litellm().response_cost_calculator
    monkeypatch.setattr(litellm(), "response_cost_calculator", lambda **call: prices.append(1) or price(**call))
    monkeypatch.setattr(litellm().utils.executor, "submit", lambda *log: logs.append(log))
    call = {"model": "gpt-5.4", "messages": ASKED, "api_base": serve(lambda body: "hi").url, "api_key": "dummy"}
    cost = litellm_access.completion(call, priced=priced).hidden_params["response_cost"]
    assert (len(prices), logs) == (priced, [])
    assert cost == (litellm().completion(**call).hidden_params["response_cost"] if priced else None)
    assert logs or not priced


@pytest.mark.parametrize("listeners", [[], ["a listener"]])
def test_a_call_opens_an_event_loop_only_to_tell_a_listener(serve, monkeypatch, listeners):
    loops = []
    monkeypatch.setattr(litellm(), "service_callback", listeners)
    monkeypatch.setattr(asyncio, "run", lambda work: loops.append(work.close()))
    with ThreadPoolExecutor(1) as thread:  # As every call is made, with no loop of its own.
        thread.submit(ask, serve(lambda body: "hi"), "openai/own").result()
    assert len(loops) == len(listeners)


def test_our_client_takes_litellms_ssl_settings(monkeypatch):
    litellm()
    monkeypatch.setattr(httpx, "Client", dict)
    monkeypatch.delenv("SSL_VERIFY", raising=False)
    uncached = litellm_access.http_client.__wrapped__
    assert uncached(None)["verify"].verify_mode == ssl.CERT_REQUIRED
    monkeypatch.setenv("SSL_VERIFY", "False")
    assert uncached(None)["verify"] is False


@pytest.mark.parametrize("model", ["gpt-5.4", "claude-haiku-4-5", "gemini/gemini-2.5-pro", "hosted_vllm/q", "search"])
def test_an_error_has_the_servers_retry_after(serve, model):
    server = serve(lambda body: Http(429, {"error": {"message": "slow down"}}, {"Retry-After": "7"}))
    with pytest.raises(litellm().RateLimitError) as raised:
        if model == "search":
            litellm().search(query="q", search_provider="serper", api_base=server.url, api_key="dummy")
        else:
            ask(server, model)
    assert litellm_access.retry_after_header(raised.value) == "7"


def test_an_anthropic_request_is_translated():
    tools = [{"name": "f", "input_schema": SCHEMA}]
    chat = litellm_access.chat_from_anthropic({"system": "Be brief.", "messages": ASKED, "tools": tools})
    assert chat["messages"] == [{"role": "system", "content": "Be brief."}, *ASKED]
    assert chat["tools"][0]["function"]["parameters"] == SCHEMA


def test_a_responses_request_is_translated():
    tools = [{"type": "function", "name": "f", "parameters": SCHEMA}]
    chat = litellm_access.chat_from_responses(ASKED, {"instructions": "Be brief.", "tools": tools})
    assert chat["messages"] == [{"role": "system", "content": "Be brief."}, *ASKED]
    assert chat["tools"][0]["function"]["parameters"] == SCHEMA


def test_a_search_has_headers_and_an_address_and_needs_a_key(monkeypatch):
    headers, url = litellm_access.search_endpoint("serper", "http://127.0.0.1:9", "dummy")
    assert (headers["X-API-KEY"], url) == ("dummy", "http://127.0.0.1:9/search")
    monkeypatch.delenv("SERPER_API_KEY", raising=False)
    with pytest.raises(ValueError, match="SERPER_API_KEY"):
        litellm_access.search_endpoint("serper", None, None)


GEMINI_REPLY = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": "ok", "thoughtSignature": "SIGNED"}]}}],
    "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
}
TEXT = [{"type": "output_text", "text": "ok", "annotations": []}]
RESPONSES_REPLY = {
    "id": "a",
    "model": "gpt-5.3-codex",
    "created_at": 0,
    "status": "completed",
    "output": [
        {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "SIGNED"},
        {"type": "message", "id": "m", "status": "completed", "role": "assistant", "content": TEXT},
    ],
    "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
}


@pytest.mark.parametrize(
    ("model", "answer"), [("gemini/gemini-2.5-pro", GEMINI_REPLY), ("gpt-5.3-codex", RESPONSES_REPLY)]
)
def test_a_signed_reply_has_a_field_that_we_keep_and_its_signature_goes_back(serve, model, answer):
    server = serve(lambda body: Http(200, answer))
    message = ask(server, model).choices[0].message.model_dump(exclude_none=True)
    assert message["provider_specific_fields"].keys() & litellm_access.SIGNATURE_FIELDS
    ask(server, model, [*ASKED, message, *ASKED])
    assert "SIGNED" in json.dumps(server.requests[1])


@pytest.mark.parametrize(("model", "answer"), [("openai/own", "ok"), ("gpt-5.3-codex", Http(200, RESPONSES_REPLY))])
def test_a_request_goes_through_our_client_and_is_freed_with_no_collection(serve, monkeypatch, model, answer):
    sent = []
    monkeypatch.setitem(litellm().client_session.event_hooks, "request", [lambda each: sent.append(weakref.ref(each))])
    call = {"model": model, "messages": ASKED, "api_base": serve(lambda body: answer).url, "api_key": "dummy"}
    gc.disable()
    try:
        assert litellm_access.completion(call, priced=False).choices[0].message.content == "ok"
        assert [request() for request in sent] == [None]
    finally:
        gc.enable()
