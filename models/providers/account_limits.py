"""Telling a limit that passes from one that never will. Providers answer 429 to both."""

import re
from collections.abc import Mapping

from ...core.errors import Halt
from ..spend.allowance import DURATION, MINUTE, allowances_in, seconds_in
from ..spend.paid_call import LONGEST_WAIT, RateLimited

MOST_CHARACTERS_IN_A_TOKEN = 6

# Gemini's passing limit also speaks of a quota and of billing, so only codes and exact words count.
_NO_CREDIT = re.compile("insufficient_quota|billing_hard_limit|credit balance is too low|credit_balance_exhausted")
_NO_CREDIT_AS_429 = re.compile("(?i)credits are depleted|insufficient (account )?balance|billing_not_active")
_CAPPED = re.compile(r"reached your (specified )?(\w+ )?API usage limits|(spend|usage)_limit_(exceeded|reached)")
_CAPPED_AS_429 = re.compile(r"(?i)spend(ing)? (cap|limit)|budget_exceeded|monthly (\w+ ){0,2}(limit|quota)")
_ZERO = re.compile(r'(?i)\blimit(:| of)? 0(?![.,]?\d)|"quotaValue": ?"0"')
_TOO_LARGE = re.compile(r"(?s)Request too large.*per (min|day)")
_SIZES = re.compile(r"Limit (\d+), Requested (\d+)")
_DAILY = re.compile(r"(?i)per[- ]day|\bdaily (\w+ ){0,2}(limit|quota)")
_A_MINUTE = (
    r"\bon (?P<unit>[a-z -]+) per min \(\w+\): Limit (?P<limit>\d{1,12})",
    r"(?P<limit>\d[\d,]{0,15}) (?P<unit>(?:input |output )?tokens|requests) per minute",
    r"_(?P<unit>input_token|request)(?:s|_count)\w*, limit: (?P<limit>\d{1,12})",
)
"""As OpenAI, Anthropic and Gemini name a limit."""


def limit_reached(
    said: str, text: str, status: int | None, headers: Mapping[str, str], characters: int
) -> Halt | RateLimited | None:
    """None if the error is no limit of the account's. `said` is the provider's message, and `text` its whole body."""
    wait, (limit, unit), allowances = told_wait(text, headers), _named_limit(text), allowances_in(headers)
    if _CAPPED.search(text) or (status == 429 and _CAPPED_AS_429.search(text)):
        return Halt(
            f"{said} The account has reached its spend limit. Raise that with the provider, or wait until it is "
            "renewed, and run again to resume."
        )
    # OpenRouter's 402 names a wait where it is only the calls in flight that hold the credit.
    if (status == 402 and not wait) or _NO_CREDIT.search(text) or (status == 429 and _NO_CREDIT_AS_429.search(text)):
        return Halt(f"{said} The account has no credit left. Top it up, and run again to resume.")
    if status not in (402, 429) and not (status == 413 and _TOO_LARGE.search(text)):  # Groq sends a 413.
        return None
    if _ZERO.search(text):
        return Halt(
            f"{said} The account's limit for this model is 0. Turn on billing, or choose a model that its plan "
            "includes, and run again to resume."
        )
    sizes, bucket = _SIZES.search(text), allowances.get(unit)
    over = _TOO_LARGE.search(text) and not (sizes and float(sizes[2]) <= float(sizes[1]))
    # Anthropic does not count what it has cached, so a long prompt is only hopeless if a full bucket refuses it.
    full = bucket is None or bucket.remaining == bucket.limit
    if over or (unit == "input tokens" and characters / MOST_CHARACTERS_IN_A_TOKEN > limit and full):
        return Halt(
            f"{said} This one call is over the account's rate limit, so waiting cannot help. Have the limit raised, "
            "or, if the provider counts it, lower that model's `max_tokens`. Then run again to resume."
        )
    # Gemini names a short wait even when its day is spent. OpenAI's day fills steadily, so its wait is true.
    if "PerDay" in text or (_DAILY.search(text) and not (wait and wait <= MINUTE)):
        return Halt(f"{said} The day's quota is spent. Have it raised or wait for it, and run again to resume.")
    if wait and wait > LONGEST_WAIT:
        return Halt(f"{said} The provider takes no call for {wait / MINUTE:,.0f} minutes. Run again then to resume.")
    return RateLimited(said, wait, f"{limit:,} {unit} a minute" if limit else "", allowances)


def told_wait(text: str, headers: Mapping[str, str]) -> float | None:
    """The seconds that the provider asks us to wait, from the most exact place that has them."""
    for name, each in ("retry-after-ms", 0.001), ("retry-after", 1):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * each
    if found := re.search(rf'(?i:try again in|retry in) ({DURATION})\b|"retryDelay": ?"({DURATION})"', text):
        return seconds_in(found[0])
    found = re.search(r"(?i)(?:retry after|try again in) (\d{1,9}) second", text)
    return float(found[1]) if found else None


def _named_limit(text: str) -> tuple[int, str]:
    for pattern in _A_MINUTE:
        if found := re.search(pattern, text):
            return int(found["limit"].replace(",", "")), found["unit"].replace("_", " ").removesuffix("s") + "s"
    return 0, ""
