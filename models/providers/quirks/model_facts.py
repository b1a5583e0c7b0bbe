"""What a quirk is told of the model that a request goes to."""

import re
from dataclasses import dataclass

from ....core.text import Json


@dataclass(frozen=True)
class ModelFacts:
    """The model that a request goes to."""

    provider: str
    """LiteLLM's name for the provider, such as `anthropic` or `hosted_vllm`."""
    name: str
    listed: Json
    """The model's entry in LiteLLM's table, if it has one."""
    sampling: Json
    """What the recipe sets, which overrides what the program asks for."""

    @property
    def is_claude(self) -> bool:
        return "claude" in self.name and bool(
            re.match("anthropic|openrouter|bedrock|vertex_ai|azure_ai", self.provider)
        )

    @property
    def thinks_on_a_budget(self) -> bool:
        """For Claude: whether it is one of the older models, which lack adaptive thinking."""
        return bool(self.listed) and not self.listed.get("supports_adaptive_thinking")
