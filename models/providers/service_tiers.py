"""A provider's tiers, which give the same reply later for less, or sooner for more."""

from ...core.errors import InputError
from ..settings import ModelSettings
from .quirks.model_facts import ModelFacts

_PASSED_ON = ("openai", "azure", "gemini", "vertex_ai")
"""To these LiteLLM sends a tier whatever the model. For others it may drop one in silence."""
_ACCOUNT_CHOOSES = ("openai", "azure")
"""Here a project or a deployment can make `priority` the tier of each call that names none."""


def require_tier(settings: ModelSettings, model: ModelFacts) -> None:
    """Raises InputError if the tier would not be sent, or could not be priced."""
    tier = settings.service_tier
    has = [each for each in ("flex", "priority") if f"input_cost_per_token_{each}" in model.listed]
    passed_on = model.provider in _PASSED_ON and not model.is_claude
    if tier is None or tier in has or (passed_on and (tier == "default" or settings.price or not model.listed)):
        return
    fix = f"Choose {' or '.join(has)}, or remove `service_tier`." if has else "Remove `service_tier`."
    newer = " If the provider does offer it, give the model that tier's `price`." * passed_on
    raise InputError(f"{settings.label} has no service tier `{tier}`, according to LiteLLM. {fix}{newer}")


def possible_tiers(asked: str | None, model: ModelFacts) -> list[str]:
    """Those at which a call may be served."""
    return ["default", asked or ("priority" if model.provider in _ACCOUNT_CHOOSES else "default")]


def relative_price(tier: str, model: ModelFacts, to: str | None) -> float:
    """By LiteLLM's table. Where that is silent, flex is at half price, as at OpenAI and Google, and the rest alike."""

    def share(name: str | None) -> float:
        usual, own = (model.listed.get(f"input_cost_per_token{ending}") for ending in ("", f"_{name}"))
        return own / usual if own and usual else 0.5 if name == to == "flex" else 1

    return share("priority" if tier == "fast" else tier) / share(to)  # OpenAI has two names for it.
