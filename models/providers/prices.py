"""What a model's tokens cost: at most, most likely, and in one reply."""

import math
import re
from typing import Any

from ..settings import ModelSettings, Price
from .quirks.model_facts import ModelFacts
from .service_tiers import possible_tiers, relative_price


class Prices:
    """One model's prices, from its settings or else from LiteLLM's table."""

    def __init__(self, settings: ModelSettings, facts: ModelFacts) -> None:
        self._facts, self._listed, self._tier = facts, facts.listed, settings.service_tier
        self._own = settings.price or (Price(input=0, output=0) if settings.is_local else None)
        self.from_table = self._own is None and "input_cost_per_token" in self._listed
        self.ceiling = self._highest()
        """No token costs more than this, at any tier that may serve it. None where the price is unknown."""

    def likely(self, read: float, written: float) -> float | None:
        """The dollars of a call at the tier that is asked for, with nothing cached."""
        if self._own:
            return (read * self._own.input + written * self._own.output) / 1e6
        if not self.from_table:
            return None
        sizes = re.findall(r"\binput_cost_per_token_above_(\d+)k_tokens\b", " ".join(self._listed))
        long = [f"_above_{size}k_tokens" for size in sorted(map(int, sizes), reverse=True) if read > size * 1000]
        endings = [length + tier for length in (*long, "") for tier in (f"_{self._tier}", "")]

        def rate(name: str) -> float:
            return next((self._listed[name + ending] for ending in endings if name + ending in self._listed), 0)

        return read * rate("input_cost_per_token") + written * rate("output_cost_per_token")

    def of(self, response: Any) -> float | None:
        """At the tier that the response names. None where the price is unknown."""
        usage, price = response.usage, self._own
        if self.ceiling is None:
            return None
        if price is None:
            at_most = (usage.prompt_tokens * self.ceiling.input + usage.completion_tokens * self.ceiling.output) / 1e6
            return response.hidden_params.get("response_cost") or at_most
        details = usage.prompt_tokens_details
        cached = [getattr(details, name, 0) or 0 for name in ("cached_tokens", "cache_write_tokens")]
        prompt = max(usage.prompt_tokens - sum(cached), 0) * price.input
        prompt += sum(tokens * rate for tokens, rate in zip(cached, self._cache_rates(price), strict=True))
        served = getattr(response, "service_tier", None)
        return (prompt + usage.completion_tokens * price.output) * self._markup(served) / 1e6

    def _markup(self, served: object) -> float:
        """The settings' own price is that of the tier that they ask for."""
        if not isinstance(served, str) or served == "auto":
            return 1
        return relative_price(served, self._facts, self._tier)

    def _highest(self) -> Price | None:
        tiers = possible_tiers(self._tier, self._facts)
        if price := self._own:
            markup = max(map(self._markup, tiers))
            return Price(input=max(price.input, *self._cache_rates(price)) * markup, output=price.output * markup)
        if not self.from_table:
            return None

        tables = [self._listed, *self._listed.get("tiered_pricing", [])]
        regional = [rate for name, rate in self._listed.items() if name.endswith("uplift_multiplier")]
        uplift = max([1, *regional, self._listed.get("provider_specific_entry", {}).get("us", 1)])

        def highest(pattern: str) -> float:
            pattern += rf"(_above_\d+k_tokens)?(_({'|'.join(tiers)}))?"
            rates = [rate for table in tables for name, rate in table.items() if re.fullmatch(pattern, name)]
            return max(rates, default=0.0) * uplift * 1e6

        return Price(
            input=highest("(input_cost_per_token|cache_creation_input_token_cost)"),
            output=highest("output_cost_per(_reasoning)?_token"),
        )

    def _cache_rates(self, price: Price) -> tuple[float, float]:
        """For a token read from the cache, and for one written to it."""
        extra = self._facts.is_claude or self._listed.get("cache_creation_input_token_cost")
        read = price.input if price.cached_input is None else price.cached_input
        return read, price.input * (1.25 if extra else 1) if price.cache_write is None else price.cache_write


def reported_cost(usage: Any) -> float | None:
    """The provider's own figure, if it gives one that can be true."""
    if not (isinstance(reported := getattr(usage, "cost", None), int | float) and 0 <= reported < math.inf):
        return None
    # With one's own key behind OpenRouter, its figure is only its fee.
    details = (getattr(usage, "is_byok", False) and getattr(usage, "cost_details", None)) or {}
    return float(reported) + (details.get("upstream_inference_cost") or 0)
