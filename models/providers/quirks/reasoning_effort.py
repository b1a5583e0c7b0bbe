"""Many models refuse `reasoning_effort: none`, or an effort above `high`."""

from ....core.text import Json
from .model_facts import ModelFacts


def fit(request: Json, model: ModelFacts) -> None:
    # Only the program's wish is lowered. A recipe that names an effort which its model lacks should hear of it.
    if model.listed and "reasoning_effort" not in model.sampling and not (model.is_claude and model.thinks_on_a_budget):
        for effort, lower in ("max", "xhigh"), ("xhigh", "high"):
            if request.get("reasoning_effort") == effort and not model.listed.get(
                f"supports_{effort}_reasoning_effort"
            ):
                request["reasoning_effort"] = lower
    if request.get("reasoning_effort") != "none":
        return
    if model.listed.get("supports_none_reasoning_effort") is False:
        request["reasoning_effort"] = "low"
    elif not model.listed and "ollama" not in model.provider and "reasoning_effort" not in model.sampling:
        # Frameworks send it for the model that they believe they are calling.
        del request["reasoning_effort"]
