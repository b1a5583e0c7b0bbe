"""Efforts and models that LiteLLM's table does not cover. test_wire.py follows the other quirks to a server."""

import pytest
from warmstart.models.providers import quirks
from warmstart.models.providers.quirks.model_facts import ModelFacts

ADAPTIVE = {"supports_adaptive_thinking": True}


def fitted(request, name, listed=None, sampling=None):
    model = ModelFacts("anthropic" if "claude" in name else "gemini", name, listed or {}, sampling or {})
    sent = quirks.fit({"messages": [{"role": "user", "content": "go"}], "tools": []} | request, model, 64_000)
    return {name: sent[name] for name in sent.keys() - {"messages", "tools", "max_tokens"}}


def test_a_claude_that_is_newer_than_the_table_gets_nothing_that_it_refuses():
    asked = {"temperature": 0, "tool_choice": "required"}
    assert fitted(asked, "claude-sonnet-5-6") == fitted(asked, "us.anthropic.claude-opus-6") == {"tool_choice": "auto"}
    assert fitted({}, "claude-sonnet-5-6", sampling={"reasoning_effort": "none"}) == {"reasoning_effort": "low"}
    assert fitted(asked, "claude-3-5-sonnet-20241022") == fitted(asked, "claude-opus-4-20250514") == asked


@pytest.mark.parametrize(
    ("name", "listed", "asked", "sent"),
    [
        ("gemini-3-flash", {"supports_reasoning": True}, "max", "high"),
        ("claude-sonnet-4-6", ADAPTIVE | {"supports_max_reasoning_effort": True}, "xhigh", "high"),
        ("claude-sonnet-4-6", ADAPTIVE | {"supports_max_reasoning_effort": True}, "max", "max"),
        ("other", {"supports_xhigh_reasoning_effort": True}, "max", "xhigh"),
        ("claude-haiku-4-5", {"supports_reasoning": True}, "max", "max"),
        ("unlisted", {}, "max", "max"),
    ],
)
def test_a_programs_effort_is_lowered_to_one_that_the_model_has_and_a_recipes_is_not(name, listed, asked, sent):
    effort = {"reasoning_effort": asked}
    assert (fitted(effort, name, listed), fitted({}, name, listed, effort)) == ({"reasoning_effort": sent}, effort)


def test_the_highest_effort_does_not_turn_ollamas_thinking_off():
    request = {"messages": [{"role": "user", "content": "go"}], "reasoning_effort": "max"}
    assert quirks.fit(request, ModelFacts("ollama", "qwen3", {}, {}), 99)["reasoning_effort"] == "high"
