"""One model behind LiteLLM: its key, its price, and one call."""

import json
import os
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ...core.errors import InputError, log, unknown
from ...core.text import Json, clean, copied
from ..image_parts import most_tokens, urls_in
from ..local import launch
from ..local.llama_server import CONTEXT_TOKENS
from ..reply import Refused, Reply
from ..settings import LOCAL, ModelSettings, Price
from ..spend.allowance import Allowance, allowances_in, prompt_characters
from ..spend.paid_call import Busy
from . import quirks
from .error_kinds import classify_error
from .gemini_route import routed
from .litellm_access import completion, http_client, litellm, reply_headers
from .prices import Prices, reported_cost
from .prompt_truncation import PromptTruncationWatch
from .quirks.bound_thinking import THINKING, THINKING_REFUSED, drop_thinking, note_prefix
from .quirks.model_facts import ModelFacts
from .service_tiers import require_tier

MAX_TOKENS = 8192
LOCAL_MAX_TOKENS = 512

# These take a client with each call. Those that go through OpenAI's SDK take `client_session`.
_TAKE_A_CLIENT = ("anthropic", "gemini", "openrouter", "hosted_vllm", "ollama", "ollama_chat")
_ONE_TRY = {"num_retries": 0, "max_retries": 0, "drop_params": True}
# LiteLLM reports each of these as a reply that ended well.
_BROKEN_OFF = re.compile(
    "(?i)abort|error|insufficient|malformed|unexpected|too_many|missing|failed|armor|disabled|unspecified"
)


class Provider:
    """Sends requests to one model, and knows its key, its price and its limits.

    Each of these is looked up on first use, since that imports LiteLLM.
    """

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._truncation = PromptTruncationWatch(settings.label)

    def check(self) -> None:
        """Check all that can be checked without a call. Raises InputError."""
        _ = self._key
        require_tier(self.settings, self.facts)

    @cached_property
    def facts(self) -> ModelFacts:
        """Raises InputError for a name that LiteLLM cannot place."""
        settings = self.settings
        if settings.is_local:
            return ModelFacts("local", "", {}, settings.sampling())
        try:
            # Not get_model_info, which asks some servers over the network.
            name, provider, *_ = litellm().get_llm_provider(self._id, api_base=settings.api_base)
        except litellm().BadRequestError:
            near = unknown("model", settings.model, litellm().model_cost, list_all=False)
            raise InputError(
                f"{near} Write a LiteLLM id such as gpt-5.4 or <provider>/<model>, "
                "openai/<model> with `api_base` for your own server, or local/<hub repository>."
            ) from None
        name, table = name.removeprefix("responses/"), litellm().model_cost
        bare = table.get(name, {})
        own = bare if bare.get("litellm_provider", "").startswith(provider) else {}
        return ModelFacts(provider, name, table.get(f"{provider}/{name}") or own, settings.sampling())

    @cached_property
    def max_tokens(self) -> int:
        default = LOCAL_MAX_TOKENS if self.settings.is_local else self.facts.listed.get("max_output_tokens")
        return self.settings.max_tokens or min(default or MAX_TOKENS, MAX_TOKENS)

    @cached_property
    def window(self) -> int | None:
        context = self.settings.context_tokens or self.facts.listed.get("max_input_tokens")
        if self.settings.is_local:
            context = min(context or CONTEXT_TOKENS, CONTEXT_TOKENS)
        return max(context - self.max_tokens, context // 2) if context else None

    @cached_property
    def sees(self) -> bool | None:
        """None where it is unknown."""
        if self.settings.vision is not None:
            return self.settings.vision
        return False if self.settings.is_local else self.facts.listed.get("supports_vision")

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.settings, self.facts)

    @property
    def ceiling(self) -> Price | None:
        """No token costs more than this. None where the price is unknown."""
        return self.prices.ceiling

    def worst_case(self, request: Json, max_tokens: int) -> float:
        if self.ceiling is None:
            return 0.0
        # A token is at least a byte, and providers add a preamble of their own for tools and formats.
        tokens = len(json.dumps(request, ensure_ascii=False).encode())
        for url in (url for message in request["messages"] for url in urls_in(message)):
            tokens += most_tokens(url, self.settings.model) - len(url)
        tokens += 600 * ("tools" in request or "response_format" in request)
        return (tokens * self.ceiling.input + max_tokens * self.ceiling.output) / 1e6

    def prepare(self) -> Json:
        """Where calls go. A local model is fetched and started on first use."""
        if not self.settings.is_local:
            # LiteLLM's `ollama/` flattens a conversation and its tools into one prompt, in a format of its own.
            model = re.sub("^ollama/", "ollama_chat/", self._id)
            return {"model": model, "api_base": self.settings.api_base, "api_key": self._key}
        endpoint = launch.serve(self.settings.model.removeprefix(LOCAL))
        return {"model": "openai/local", "api_base": endpoint.api_base, "api_key": endpoint.api_key}

    def send(
        self,
        request: Json,
        max_tokens: int,
        headers: dict[str, str] | None = None,
        heard: Callable[[dict[str, Allowance]], None] | None = None,
    ) -> tuple[Reply, float | None]:
        """Make one paid call, with no retry. Returns the reply and its dollars.

        Only an `api_base` gets the headers. `heard` is told what is left of the account's rate limits.
        """
        try:
            fitted, response = self._call(request, max_tokens, headers)
        except Refused as refusal:
            # A release that noted no prefix, or another account, may have made the thinking. A refusal is free.
            thought = any(name in message for message in request["messages"] for name in THINKING)
            if not (thought and THINKING_REFUSED.search(str(refusal))):
                raise
            drop_thinking(messages := [dict(message) for message in request["messages"]])
            fitted, response = self._call(request | {"messages": messages}, max_tokens, headers)
        if heard:
            heard(allowances_in(reply_headers(response)))
        if not response.choices:
            raise Busy(f"{self.settings.label} sent no choice.", may_be_charged=True)
        choice, usage = response.choices[0], response.usage
        message = {key: value for key, value in choice.message.model_dump().items() if _says_something(value)}
        reply = Reply(
            message=note_prefix(clean({"content": None, **message}), fitted, self.facts),
            finish_reason=_ending(choice),
            input_tokens=max(usage.prompt_tokens, 0),
            output_tokens=max(usage.completion_tokens, 0),
        )
        self._truncation.see(request, reply.input_tokens)
        return reply, self._dollars(response, request, max_tokens)

    def _call(self, request: Json, max_tokens: int, headers: dict[str, str] | None) -> tuple[Json, Any]:
        """The request as it was fitted to the model, and LiteLLM's response."""
        fitted = quirks.fit(copied(request), self.facts, max_tokens)
        # Another copy, since LiteLLM edits messages in place.
        arguments = copied(fitted) | self.prepare() | {"timeout": self.settings.timeout}
        if self.settings.service_tier:
            arguments["service_tier"] = self.settings.service_tier
        if headers and self.settings.api_base:
            arguments["extra_headers"] = headers
        if self.facts.provider in _TAKE_A_CLIENT:
            arguments["client"] = litellm().HTTPHandler(client=http_client(self.settings.timeout))
        try:
            response = completion(arguments | _ONE_TRY, priced=self.prices.from_table)
        except Exception as error:
            raise classify_error(error, self.settings, self._key, prompt_characters(request)) from None
        if response is None:  # LiteLLM mends some rejected requests once, and then gives up in silence.
            raise Refused(f"{self.settings.label} refuses the request's fields or the order of its messages.")
        return fitted, response

    @cached_property
    def _id(self) -> str:
        return routed(self.settings)

    @cached_property
    def _key(self) -> str | None:
        settings = self.settings
        if settings.is_local:
            launch.check(settings.model.removeprefix(LOCAL))
            return None
        usual = f"{self.facts.provider.upper()}_API_KEY"
        if settings.api_key_env:
            if not os.environ.get(settings.api_key_env, "").strip():
                raise InputError(f"{settings.model} needs a key. Set {settings.api_key_env} in the environment.")
            return os.environ[settings.api_key_env].strip()
        wanted = litellm().validate_environment(self._id, api_base=settings.api_base)["missing_keys"]
        wanted += [usual] * (os.environ.get(usual) == "")
        missing = [name for name in wanted if name.endswith("_API_KEY")]
        if missing and not settings.api_base:
            raise InputError(
                f"{settings.model} needs a key. Set {' or '.join(missing)} in the environment, "
                "or name another variable with `api_key_env`."
                + f" For Vertex, write vertex_ai/{settings.model}."
                * (self._id != settings.model)
            )
        # One's own server often takes no key, but the client insists on sending one.
        return "none" if missing else None

    def _dollars(self, response: Any, request: Json, max_tokens: int) -> float | None:
        """The provider's own figure, else the recipe's price, else LiteLLM's. Unknown is never zero."""
        usage = response.usage
        if (reported := reported_cost(usage)) is not None:
            return reported
        if self.ceiling and (usage.prompt_tokens <= 0 or usage.completion_tokens < 0):
            log.warning(f"{self.settings.label} does not say how many tokens a call took, so each counts at its worst.")
            return self.worst_case(request, max_tokens)
        return self.prices.of(response)


def _ending(choice: Any) -> str:
    calls = choice.message.tool_calls or []
    if not all(
        call.type == "function" and isinstance(call.id, str) and getattr(call.function, "name", 0) for call in calls
    ):
        return "error"
    native = str((getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason"))
    return "length" if native == "MAX_TOKENS" else "error" if _BROKEN_OFF.search(native) else choice.finish_reason


def _says_something(value: Any) -> bool:
    """LiteLLM pads a message with empty fields, which strict providers refuse when they are sent back."""
    return any(item is not None for item in value.values()) if isinstance(value, dict) else value not in (None, [])
