"""Ollama is sent no `frequency_penalty`, and only an effort that turns its thinking on."""

from ....core.text import Json
from .model_facts import ModelFacts

_NEAREST = {"minimal": "low", "xhigh": "high", "max": "high"}
"""LiteLLM turns thinking off for these."""


def fit(request: Json, model: ModelFacts) -> None:
    if "ollama" in model.provider:
        # LiteLLM sends it as `repeat_penalty`, for which 0 is not neutral and less than 1 rewards repeats.
        request.pop("frequency_penalty", None)
        if (effort := request.get("reasoning_effort")) in _NEAREST:
            request["reasoning_effort"] = _NEAREST[effort]
