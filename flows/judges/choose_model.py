"""The model that a command's option names."""

from pathlib import Path
from urllib.parse import urlsplit

from ...core.errors import InputError
from ...core.settings_files import load_settings, validate_settings
from ...core.text import Json
from ...models.settings import ModelSettings
from ..recipe import ModelRoles

ModelName = str | Path | Json
"""A LiteLLM id, the path of a YAML file with a model's settings, or those settings."""


def choose_model(name: ModelName | None, recipe: Json | None = None) -> ModelSettings:
    """One of the recipe's models keeps its address, key and price. With no name: its checker, or else its injector."""
    if isinstance(name, dict):
        return validate_settings(ModelSettings, name, Path("the model"))
    if isinstance(name, Path) or (name and name.casefold().endswith((".yaml", ".yml"))):
        return load_settings(ModelSettings, Path(name))
    models = ModelRoles.model_validate(recipe["models"]) if recipe else None
    known = [each for each in (models.checker, models.injector, models.agent, models.grader) if each] if models else []
    own = [source["agent"] for source in recipe.get("sources", ()) if source.get("agent")] if recipe else []
    known += map(ModelSettings.model_validate, own)
    chosen = next((each for each in known if name in (None, each.model)), None)
    # The dataset may be a stranger's, whose recipe must not decide where the user's keys go.
    if chosen and chosen.api_base and urlsplit(chosen.api_base).hostname not in ("127.0.0.1", "localhost", "::1"):
        raise InputError(
            f"The dataset's recipe sends {chosen.model} to {chosen.api_base}. To use that address, write the model's "
            "settings in a YAML file, and name the file in place of the model."
        )
    return chosen or validate_settings(ModelSettings, {"model": name or ""}, Path("the model"))
