"""How a recipe names a model."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from ..core.settings_files import Settings, folder_of
from ..core.text import Json

LOCAL = "local/"
FLEX_SECONDS = 900


class Price(Settings):
    """Dollars per million tokens."""

    input: float = Field(ge=0)
    """For prompt tokens."""
    output: float = Field(ge=0)
    """For the tokens of a reply."""
    cached_input: float | None = Field(default=None, ge=0)
    """For prompt tokens that the provider read from its cache. Default: as `input`."""
    cache_write: float | None = Field(default=None, ge=0)
    """For prompt tokens that it wrote to its cache. Default: 1.25 times `input` for Claude and from GPT-5.6 on, else
    `input`."""


def _plain_address(address: str) -> str:
    # The recipe is published in the manifest, so a key must not hide in here.
    if not re.fullmatch(r"https?://[^@?\s]+", address):
        raise ValueError("write an http(s) address with no password or query. A key goes in `api_key_env`.")
    return address


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]{1,24}", name):
        raise ValueError("write the name of the variable that holds the key, such as MY_API_KEY, not the key.")
    return name


Address = Annotated[str, AfterValidator(_plain_address)]
KeyVariable = Annotated[str, AfterValidator(_variable_name)]


class ModelSettings(Settings):
    """One model, and how it is called. Sampling that is set here overrides what the program asks for."""

    model: str = Field(min_length=1)
    """A LiteLLM id, or `local/` and a hub repository, a folder or a GGUF file."""
    api_base: Address | None = None
    """The address of your own server. With it, a key is optional. Default: the provider's."""
    api_key_env: KeyVariable | None = None
    """The variable that holds the key. A missing key is caught before any call. Default: the provider's."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """The sampling temperature. Default: the program's."""
    top_p: float | None = Field(default=None, gt=0, le=1)
    """The share of probability that is sampled from. Default: the program's."""
    reasoning_effort: str | None = None
    """How much the model reasons, such as `none`, `low` or `high`. Default: the program's."""
    max_tokens: int | None = Field(default=None, gt=0)
    """The longest reply. The program may ask for fewer. Default: 8,192 or the model's limit; 512 if local."""
    context_tokens: int | None = Field(default=None, gt=0)
    """How many tokens its server takes in one call, with the reply. The injector's and the checker's prompts are
    fitted to it. Default: LiteLLM's table; 8,192 if local, which is also the most."""
    price: Price | None = None
    """Needed with `budget_usd` if LiteLLM has none, as for most of OpenRouter. Default: LiteLLM's table."""
    service_tier: Literal["flex", "default", "priority"] | None = None
    """The provider's tier: `flex` is slower, at about half the price. Default: the account's."""
    vision: bool | None = None
    """Whether it can see images. Default: LiteLLM's table."""
    timeout: float = Field(default=600, gt=0)
    """Seconds for one whole call. With `service_tier: flex`, it is 900 unless you set it."""
    retries: int = Field(default=6, ge=0, le=100)
    """Further tries after a server error or a timeout. They obey `Retry-After`. Waiting for a rate limit uses none."""
    concurrency: int | None = Field(default=None, gt=0)
    """Calls in flight. Default: no limit; 1 if local."""
    requests_per_minute: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """Calls are spaced evenly, and retries count. Default: no limit."""

    @model_validator(mode="before")
    @classmethod
    def _flex_is_slow(cls, value: Any) -> Any:
        is_flex = isinstance(value, dict) and value.get("service_tier") == "flex"
        return {"timeout": FLEX_SECONDS} | value if is_flex else value

    @field_validator("model")
    @classmethod
    def _local_path_beside_recipe(cls, model: str, info: ValidationInfo) -> str:
        name = model.removeprefix(LOCAL)
        path = folder_of(info) / Path(name).expanduser() if model.startswith(LOCAL) and name else None
        return f"{LOCAL}{path.resolve()}" if path and (path.exists() or name.startswith((".", "~"))) else model

    @property
    def is_local(self) -> bool:
        return self.model.startswith(LOCAL)

    @property
    def label(self) -> str:
        """The name in published rows, which leaves out this machine's folders."""
        return LOCAL + Path(self.model).name if self.model.startswith(LOCAL + "/") else self.model

    def sampling(self) -> Json:
        return self.model_dump(include={"temperature", "top_p", "reasoning_effort"}, exclude_none=True)

    def identity(self) -> Json:
        """All that shapes a whole reply. The address, key, price, tier and limits may change at no cost."""
        return {"model": self.model, **self.sampling()}

    def behaviour(self) -> Json:
        """All that shapes a result: the identity, and what decides whether a reply is cut off or refused."""
        window = {"context_tokens": self.context_tokens} if self.context_tokens else {}
        return self.identity() | {"max_tokens": self.max_tokens, "api_base": self.api_base} | window


def _from_id(value: Any) -> Any:
    return {"model": value} if isinstance(value, str) else value


ModelChoice = Annotated[ModelSettings, BeforeValidator(_from_id)]
"""Settings, or just an id."""
