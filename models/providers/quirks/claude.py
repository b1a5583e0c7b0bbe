"""Claude's limits on thinking, forced tool calls, `temperature` and `top_p`."""

import re

from ....core.text import Json
from .bound_thinking import THINKING, drop_thinking
from .model_facts import ModelFacts

LEAST_THINKING = 1024
"""Anthropic's smallest budget."""

_THINKING = {"minimal": 1024, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16384}
_FIFTH_OR_LATER = re.compile(r"claude-[a-z]+-([5-9]|\d\d)\b")


def fit(request: Json, model: ModelFacts) -> None:
    if not model.is_claude:
        return
    if not model.listed and _FIFTH_OR_LATER.search(model.name):
        _fit_to_the_newest(request)
    effort, room = request.get("reasoning_effort", "none"), request["max_tokens"]
    forced = request.get("tool_choice") not in (None, "auto", "none")
    budgeted = effort in _THINKING and model.thinks_on_a_budget
    if effort != "none" and not model.listed.get("thinking_always_on"):
        # The program relies on the call that it forces, so it is the thinking that gives way.
        if forced or (budgeted and (room <= LEAST_THINKING or _began_without_thinking(request["messages"]))):
            request["reasoning_effort"] = "none"
            drop_thinking(request["messages"])
        else:
            request.pop("temperature", None)
            request.pop("top_p", None)
            if budgeted and model.provider != "openrouter" and _THINKING[effort] > room // 2:
                del request["reasoning_effort"]
                request["thinking"] = {"type": "enabled", "budget_tokens": max(LEAST_THINKING, room // 2)}
    if "temperature" in request:
        request["temperature"] = min(request["temperature"], 1)
        request.pop("temperature" if model.sampling.keys() & {"temperature", "top_p"} == {"top_p"} else "top_p", None)


def _fit_to_the_newest(request: Json) -> None:
    """LiteLLM does this for the models in its table. The newest always think, and take no sampling or forced call."""
    request.pop("temperature", None)
    request.pop("top_p", None)
    if request.get("tool_choice") not in (None, "none"):
        request["tool_choice"] = "auto"
    if request.get("reasoning_effort") == "none":
        request["reasoning_effort"] = "low"


def _began_without_thinking(messages: list[Json]) -> bool:
    """On a budget, a run of tool calls that is still open must begin with a thinking block. A forged one has none."""
    first = None
    for message in reversed(messages):
        if message["role"] == "assistant":
            if not message.get("tool_calls"):
                break
            first = message
    return first is not None and not any(first.get(name) for name in THINKING)
