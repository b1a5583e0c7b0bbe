"""Importing LiteLLM, and every use of a name of its own that has no public equal.

These names are why pyproject.toml bounds its version. tests/models/test_litellm_access.py tries each of them.
"""

import logging
import os
import uuid
import warnings
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import Any

import httpx

from ...core.interrupts import interrupt_deferred
from ...core.text import Json

SIGNATURE_FIELDS = {"thought_signatures", "openai_responses_replay"}
"""The keys of a reply's `provider_specific_fields` that LiteLLM reads when the reply is sent back."""

_OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",  # Otherwise it loads any .env file that it finds.
}


@cache
def litellm() -> Any:
    """LiteLLM takes seconds to import, so only commands that call a model do it."""
    for name, value in _OFFLINE.items():
        os.environ.setdefault(name, value)
    with interrupt_deferred():
        import litellm

    litellm.client_session = http_client(None)
    litellm.disable_token_counter = True  # It would tokenise each prompt to Ollama, only to have a default.
    litellm.suppress_debug_info = True
    _time_calls_only_for_listeners(litellm)
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="pydantic|litellm")
    return litellm


def _time_calls_only_for_listeners(litellm: Any) -> None:
    """It opens an event loop after each call, to tell its `service_callback`s how long that took."""
    timings = litellm.litellm_core_utils.logging_utils._get_service_logger()
    tell = timings.service_success_hook
    timings.service_success_hook = lambda **call: tell(**call) if litellm.service_callback else None


def completion(arguments: Json, *, priced: bool) -> Any:
    """`litellm.completion`, without its log of the call, and with its cost only if it is to be `priced`.

    Nothing reads the log. For a model that is not in the table, the two take a third of a call's CPU.
    """
    utils, arguments = litellm().utils, arguments | {"litellm_call_id": str(uuid.uuid4()), "is_async_call": False}
    # LiteLLM alone knows whether a call goes to the Responses API. Those take this handler, which it renews hourly.
    litellm().llms.custom_httpx.http_handler.get_httpx_client({"ssl_verify": None}).client = http_client(None)
    call, arguments = utils.function_setup("completion", utils.Rules(), datetime.now(), **arguments)
    call.claim_sync_success_log()  # It is written once, by whoever claims it first.
    if not priced:
        call.response_cost_calculator = lambda *_, **__: None
    return litellm().completion(**arguments, litellm_logging_obj=call)


@cache
def http_client(seconds: float | None) -> httpx.Client:
    """LiteLLM's own clients would hold all but 100 calls back, and keep only 20 connections open."""
    from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

    unlimited = httpx.Limits(max_connections=None, max_keepalive_connections=None)
    verify, hooks = get_ssl_configuration(), {"response": [_untie]}
    return httpx.Client(verify=verify, limits=unlimited, timeout=seconds, follow_redirects=True, event_hooks=hooks)


def _untie(response: httpx.Response) -> None:
    """A response and its stream refer to each other, which keeps the request's images until a full collection."""
    response.stream = httpx.ByteStream(response.read())


def headers_of(error: Exception) -> dict[str, str]:
    """The public `error.response` has the server's headers only behind OpenAI's SDK."""
    return {name.lower(): value for name, value in (getattr(error, "litellm_response_headers", None) or {}).items()}


def retry_after_header(error: Exception) -> str:
    """Empty if there is none."""
    return headers_of(error).get("retry-after", "")


def reply_headers(response: Any) -> dict[str, str]:
    """The server's own. LiteLLM keeps none of Gemini's, which tell of no limit."""
    kept, mark = response.hidden_params.get("additional_headers") or {}, "llm_provider-"
    return {name.removeprefix(mark): value for name, value in kept.items() if name.startswith(mark)}


def chat_from_anthropic(request: Json) -> Json:
    """A request of Anthropic's Messages API, as Chat Completions."""
    module = import_module(".llms.anthropic.messages.adapters.transformation", litellm().__name__)
    return module.LiteLLMAnthropicMessagesAdapter().translate_anthropic_to_openai(request | {"model": "agent"})[0]


def chat_from_responses(items: list[Json], options: Json) -> Json:
    """A request of OpenAI's Responses API, as Chat Completions. `items` is its `input`, and `options` the rest."""
    module = import_module(".responses.litellm_completion_transformation.transformation", litellm().__name__)
    translate = module.LiteLLMCompletionResponsesConfig.transform_responses_api_request_to_chat_completion_request
    return translate("agent", items, options, custom_llm_provider="openai")


def search_endpoint(provider: str, api_base: str | None, key: str | None) -> tuple[dict[str, str], str]:
    """The headers and the address of a search. Raises if the provider lacks a key or an address."""
    config = litellm().utils.ProviderConfigManager.get_provider_search_config(litellm().SearchProviders(provider))
    headers = config.validate_environment(headers={}, api_key=key, api_base=api_base)
    return headers, config.get_complete_url(api_base=api_base, optional_params={}, api_key=key)
