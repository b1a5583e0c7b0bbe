"""How many tokens a judge gets for a reply, where its settings do not say."""

from ...models.providers.provider import Provider
from ...models.settings import ModelSettings

OFFICIAL_TOKENS = 2048
REASONING_TOKENS = 16_384


class ReplyRoom:
    """The official limit, or more for a model that reasons. One that is not listed shows it by being cut off."""

    def __init__(self, settings: ModelSettings) -> None:
        self.first = self.most = settings.max_tokens or OFFICIAL_TOKENS
        """The limit of a first try. It becomes `most` once a reply has needed that."""
        if settings.max_tokens or settings.is_local:
            return
        listed = Provider(settings).facts.listed
        reasons = settings.reasoning_effort != "none" and (
            settings.reasoning_effort or listed.get("supports_reasoning")
        )
        if reasons or not listed.get("max_output_tokens"):
            limits = listed.get("max_output_tokens"), (settings.context_tokens or 0) // 2
            self.most = max(min(filter(None, (REASONING_TOKENS, *limits))), OFFICIAL_TOKENS)
        if reasons:
            self.first = self.most
