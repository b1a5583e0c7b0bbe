"""What a provider's error means: stop the run, never send this again, or try later."""

import os
import re

import httpx

from ...core.errors import Halt, InputError
from ...core.text import clean, shorten
from ..reply import Refused
from ..settings import ModelSettings
from ..spend.paid_call import Busy, NoCapacity, RateLimited
from .account_limits import limit_reached, told_wait
from .litellm_access import headers_of

# Gemini sends these as a 400, like a request that is at fault.
_NO_ACCESS = re.compile("API_KEY_INVALID|API key (expired|not valid)|FAILED_PRECONDITION")
_TIER = re.compile(r"(?i)service.?tier|\b(flex|priority) (is|tier|processing|inference)\b")
_CREDENTIAL = re.compile(r"(?i)(bearer\s+|(?:api[-_]?key|authorization|[?&]key)['\"]?\s*[:=]\s*['\"]?)[\w.~+/=-]{8,}")


def without_keys(text: str, *keys: str | None) -> str:
    """Remove credentials: a provider's error may quote the request's headers."""
    secrets = [value for name, value in os.environ.items() if re.search("KEY|TOKEN|SECRET|PASSWORD", name.upper())]
    for secret in (*keys, *secrets):
        if secret and len(secret) >= 8:
            text = text.replace(secret, "[key]")
    return _CREDENTIAL.sub(r"\1[key]", clean(text))


def classify_error(error: Exception, settings: ModelSettings, key: str | None, characters: int = 0) -> Exception:
    """`characters` is the length of the prompt."""
    # LiteLLM makes up a status for a reply that it cannot read, so only the cause tells whether the server sent one.
    rejected = _cause(error, httpx.HTTPStatusError)
    status, text = getattr(error, "status_code", None), f"{error} {getattr(error, 'body', '')}"
    said = f"{settings.label}: {shorten(without_keys(str(error), key), 600).rstrip('.')}."
    headers = headers_of(error)
    limit, tier = limit_reached(said, text, status, headers, characters), settings.service_tier
    # OpenAI sends a 429 that names no limit of the account's, and Gemini a 503.
    if tier == "flex" and ((isinstance(limit, RateLimited) and not limit.limit) or (rejected and status == 503)):
        full = f"{settings.label} has no flex capacity for now. Without `service_tier` it answers at the full price."
        return NoCapacity(full, retry_after=told_wait(text, headers))
    if limit:
        return limit
    if tier and status in (400, 422) and _TIER.search(text):  # A refusal would be kept, and cost the job.
        return InputError(f"{said} The provider does not serve it at the tier `{tier}`. Remove `service_tier`.")
    if status == 403 and "flagged" in text:  # OpenRouter's moderation of this one request.
        return Refused(said)
    if status in (401, 403) or _NO_ACCESS.search(text):
        return Halt(f"{said} The provider refused the key. Correct it, and run again to resume.")
    if status == 404:
        return InputError(f"{said} The provider has no such model. Check its id and `api_base` under `models`.")
    if status == 400 or (rejected and status in (413, 422)):
        return Refused(said)
    if _cause(error, httpx.ConnectError, httpx.ConnectTimeout):
        address = settings.api_base
        return Busy(f"{settings.label}: nothing answers at {address}. Check `api_base`." if address else said)
    # Behind a gateway that gave up, as behind a cut connection, the model may have done all of its work.
    free = _cause(error, ImportError) or (rejected and status not in (408, 504, 524))
    return Busy(said, retry_after=told_wait(text, headers), may_be_charged=not free)


def _cause(error: BaseException | None, *kinds: type[Exception]) -> bool:
    for _ in range(20):  # A chain of causes can be a loop.
        if error is None or isinstance(error, kinds):
            return error is not None
        error = error.__cause__ or error.__context__
    return False
