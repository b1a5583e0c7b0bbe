"""Providers' own computer tools, which are refused in every API with the way round."""

import re

from ...core.text import Json

# OpenAI's `computer`, `computer_use_preview` and `computer_call`, and Anthropic's tools and toolsets of each date.
_TYPE = re.compile(r"computer(_\w{1,40})?")


def refuse_computer_tools(body: Json) -> None:
    """It goes first, since mending the other faults of such a request would not help. Raises ValueError."""
    for field in ("tools", "input"):
        for entry in entries if isinstance(entries := body.get(field), list) else ():
            if isinstance(entry, dict) and _TYPE.fullmatch(kind := str(entry.get("type"))):
                raise ValueError(
                    f"`{kind}`: a provider's own computer tool cannot be taped. Offer the actions as ordinary function "
                    "tools, and perform them through $WARMSTART_URL/env/act, as the built-in system `openai_cua` does"
                )
