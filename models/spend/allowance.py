"""What a provider's headers say of an account's rate limits, and what one call takes of them."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from ...core.text import Json
from ..image_parts import urls_in
from ..reply import text_of

MINUTE = 60
IMAGE_TOKENS = 1000

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SPAN = r"(\d{1,9}(?:\.\d+)?)(ms|s|m|h)"
DURATION = rf"(?:{_SPAN})+"
"""As OpenAI writes one, such as `6m0.5s`."""

_HEADERS = {
    "tokens": "x-ratelimit-{}-tokens",
    "requests": "x-ratelimit-{}-requests",
    "input tokens": "anthropic-ratelimit-input-tokens-{}",
    "output tokens": "anthropic-ratelimit-output-tokens-{}",
}


@dataclass(frozen=True)
class Allowance:
    """One limit. It is a bucket, which calls draw on and which fills at a steady rate."""

    limit: float
    remaining: float
    full_in: float
    """Seconds."""


def seconds_in(duration: str) -> float:
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(_SPAN, duration))


def allowances_in(headers: Mapping[str, str]) -> dict[str, Allowance]:
    """By unit. Proxies send some of these headers and not others, or -1, and such a limit is left out."""
    found = {}
    for unit, name in [*_HEADERS.items(), ("requests", "anthropic-ratelimit-requests-{}")]:
        with suppress(KeyError, ValueError):
            limit, remaining = (int(headers[name.format(part)]) for part in ("limit", "remaining"))
            reset = headers[name.format("reset")]
            if re.fullmatch(DURATION, reset):
                full_in = seconds_in(reset)
            else:
                full_in = datetime.fromisoformat(reset).timestamp() - time.time()
            if 0 <= remaining <= limit and 0 < limit < 1e15:
                found[unit] = Allowance(limit, remaining, max(full_in, 0))
    return found


def prompt_characters(request: Json) -> int:
    parts = [request.get("tools"), *(message.get("tool_calls") for message in request["messages"])]
    return sum(map(len, [*map(text_of, request["messages"]), *(json.dumps(part) for part in parts if part)]))


def likely_use(request: Json, max_tokens: int) -> dict[str, float]:
    """By unit. OpenAI counts the whole prompt and all of `max_tokens`. Anthropic counts nothing that it has cached."""
    messages = request["messages"]
    last = max((n for n, message in enumerate(messages) if message["role"] == "assistant"), default=0)
    new = likely_tokens({"messages": messages[last:]} if last else request)
    return {"requests": 1, "tokens": likely_tokens(request) + max_tokens, "input tokens": new, "output tokens": 1}


def likely_tokens(request: Json) -> float:
    return prompt_characters(request) / 4 + IMAGE_TOKENS * sum(len(urls_in(each)) for each in request["messages"])
