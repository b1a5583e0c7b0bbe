"""Warning of a model that its provider retires. A dataset cannot grow, nor a score be repeated, without its models."""

from datetime import date
from weakref import WeakKeyDictionary

from ...core.errors import log
from ..spend.budget import Budget
from .quirks.model_facts import ModelFacts

_TOLD: WeakKeyDictionary[Budget, set[tuple[str, str]]] = WeakKeyDictionary()


def warn_of_shutdown(label: str, model: ModelFacts, run: Budget) -> None:
    """Once in a run for each model, however many roles name it."""
    day, told = model.listed.get("deprecation_date"), _TOLD.setdefault(run, set())
    if not day or (model.provider, model.name) in told:
        return
    told.add((model.provider, model.name))
    if day > date.today().isoformat():
        log.warning(
            f"{label} is deprecated, and shuts down on {day} according to LiteLLM. What you make with it cannot be "
            "resumed or added to after that. For new work, choose a current model."
        )
    else:
        log.warning(
            f"{label} is deprecated, and was to shut down on {day} according to LiteLLM, so its calls may fail. "
            "Choose a current model."
        )
