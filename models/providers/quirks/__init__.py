"""What providers refuse and LiteLLM would send anyway, and their prompt caches. Neither reaches a tape or a key.

To add a quirk, write a file here with `fit(request: Json, model: ModelFacts) -> None`, which edits the request in
place, and list it below. Each request passes through all of them, in that order.
"""

from importlib import import_module

from ....core.text import Json
from .model_facts import ModelFacts

_FILES = (
    "reasoning_effort",
    "tool_options",
    "ollama",
    "vllm",
    "many_images",
    "bound_thinking",
    "claude",
    "stop_sequences",
    "prompt_caching",
)

_QUIRKS = [import_module(f".{file}", __package__).fit for file in _FILES]


def fit(request: Json, model: ModelFacts, max_tokens: int) -> Json:
    """LiteLLM's arguments for a request, which is edited in place."""
    request |= model.sampling | {"max_tokens": max_tokens}
    for quirk in _QUIRKS:
        quirk(request, model)
    return request
