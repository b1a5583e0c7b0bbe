"""A service tier: what is sent, what is charged and held back, and waiting for capacity."""

import pytest
from scripted import Http, completion
from warmstart.agents.gateway.chat_completions import read
from warmstart.core.errors import InputError, Unavailable
from warmstart.core.store import Store
from warmstart.models.model import Model, Scope
from warmstart.models.settings import ModelSettings
from warmstart.models.spend import paid_call
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger

ASKED, HERE = {"messages": [{"role": "user", "content": "go"}], "max_tokens": 20}, Scope("account", "here")
GPT, BY_RESPONSES, GEMINI = "gpt-5.4", "openai/responses/gpt-5.4", "gemini/gemini-2.5-pro"
OWN = {"input": 1, "output": 2}
FULL = Http(429, {"error": {"message": "Resource unavailable.", "code": "resource_unavailable"}})


def served_at(tier):
    """100 tokens in, and 20 out."""

    def script(body):
        if "contents" in body:
            usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
            said = {"candidates": [{"content": {"role": "model", "parts": [{"text": "ok"}]}}], "usageMetadata": usage}
            return Http(200, said, {"x-gemini-service-tier": tier})
        if "input" in body:
            text = [{"type": "output_text", "text": "ok", "annotations": []}]
            output = [{"type": "message", "id": "m", "status": "completed", "role": "assistant", "content": text}]
            usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
            head = {"id": "a", "model": body["model"], "created_at": 0, "status": "completed"}
            return Http(200, head | {"output": output, "usage": usage, "service_tier": tier})
        return Http(200, completion(body, "ok").body | {"service_tier": tier})

    return script


@pytest.fixture
def budget(tmp_path):
    return Budget(Ledger(tmp_path), None)


@pytest.fixture
def model(tmp_path, budget, monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", "dummy")

    def make(name, tier, url="http://127.0.0.1:1", **more):
        settings = ModelSettings(model=name, service_tier=tier, api_base=url, api_key_env="SCRIPTED_KEY", **more)
        return Model(settings, Store(tmp_path), budget)

    return make


@pytest.mark.parametrize(
    ("name", "price", "asked", "served", "rates"),
    [
        (GPT, None, "flex", "flex", (1.25, 7.5)),
        (GPT, None, "flex", "default", (2.5, 15)),
        (GPT, None, "priority", "priority", (5, 30)),
        (GPT, None, "priority", "default", (2.5, 15)),
        (GPT, None, None, "priority", (5, 30)),
        (BY_RESPONSES, None, "flex", "flex", (1.25, 7.5)),
        (BY_RESPONSES, None, "flex", "default", (2.5, 15)),
        (BY_RESPONSES, OWN, "flex", "default", (2, 4)),
        (GEMINI, None, "flex", "flex", (0.625, 5)),
        (GEMINI, None, "priority", "standard", (1.25, 10)),
        (GPT, OWN, "flex", "flex", (1, 2)),
        (GPT, OWN, "priority", "default", (0.5, 1)),
        (GPT, OWN, None, "priority", (2, 4)),
        ("openai/new", OWN, "flex", "default", (2, 4)),
    ],
)
def test_a_call_is_charged_at_the_tier_that_served_it(model, budget, serve, name, price, asked, served, rates):
    server = serve(served_at(served))
    made = model(name, asked, server.url, price=price)
    made.complete(ASKED, HERE)
    assert server.requests[0].get("serviceTier" if name == GEMINI else "service_tier") == asked
    assert budget.ledger.refresh().total.dollars == pytest.approx((100 * rates[0] + 20 * rates[1]) / 1e6)
    assert made.provider.ceiling.input >= rates[0] and made.provider.ceiling.output >= rates[1]


def test_the_worst_case_is_that_of_the_dearest_tier_that_may_serve(model):
    ceilings = [model(GPT, tier).provider.ceiling.output for tier in ("flex", "default", "priority", None)]
    assert ceilings == pytest.approx([22.5 * 1.1, 22.5 * 1.1, 30 * 1.1, 30 * 1.1])


def test_another_tier_pays_for_nothing_again_and_an_agent_chooses_none(model, serve):
    server = serve(served_at("default"))
    usual, flex = (model(GPT, tier, server.url) for tier in (None, "flex"))
    assert usual.complete(read(ASKED | {"service_tier": "priority"}), HERE) == flex.complete(ASKED, HERE)
    assert [body.get("service_tier") for body in server.requests] == [None]
    assert usual.settings.behaviour() == flex.settings.behaviour()
    assert [each.settings.timeout for each in (usual, flex, model(GPT, "flex", timeout=600))] == [600, 900, 600]


@pytest.mark.parametrize(
    ("name", "price", "fix"),
    [("gpt-4.1", None, "Choose priority"), ("claude-haiku-4-5", OWN, "Remove"), ("hosted_vllm/q", OWN, "Remove")],
)
def test_a_tier_that_the_model_lacks_is_refused(model, name, price, fix):
    with pytest.raises(InputError, match=f"has no service tier `flex`.*{fix}"):
        model(name, "flex", price=price)


def test_a_tier_that_the_provider_refuses_stops_the_run_and_costs_no_job(model, serve):
    refusal = Http(400, {"error": {"message": "Invalid service_tier argument"}})
    server = serve(lambda body: refusal if "service_tier" in body else "ok")
    with pytest.raises(InputError, match="Remove `service_tier`"):
        model(GPT, "flex", server.url).complete(ASKED, HERE)
    assert model(GPT, None, server.url).complete(ASKED, HERE).text == "ok"


@pytest.mark.parametrize(("name", "full"), [(GPT, FULL), (GEMINI, Http(503, {"error": {"message": "At capacity."}}))])
def test_waiting_for_flex_capacity_is_free_and_uses_no_try_for_a_while(model, budget, serve, monkeypatch, name, full):
    monkeypatch.setattr(paid_call, "_pause", lambda state: 0)
    server = serve(lambda body: served_at("flex")(body) if len(server.requests) == 3 else full)
    made = model(name, "flex", server.url, retries=0, price=OWN)
    assert made.complete(ASKED, HERE).text == "ok"
    monkeypatch.setattr(paid_call, "LONGEST_WAIT_FOR_CAPACITY", 0)
    with pytest.raises(Unavailable, match="no flex capacity"):
        made.complete(ASKED, HERE.within(1))
    assert (budget.ledger.refresh().total.dollars, made.line.slowed) == (pytest.approx(140e-6), False)
