"""The models that a run has checked, so that a rerun with nothing to do need not spend seconds importing LiteLLM.

It only puts a check off until the model is to be called. The file may be lost or damaged at no other cost.
"""

import json
import os
from importlib.metadata import version
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from ..core.files import write_atomically
from ..core.records import digest
from ..core.store import Store
from .settings import ModelSettings

_FILE = "checked_models.json"


class Checked(NamedTuple):
    """What loading a recipe asks of a model that has passed its check."""

    sees: bool | None
    window: int | None


def check_key(settings: ModelSettings, *, has_budget: bool) -> str:
    """Of all that a check depends on. Of the API keys, that is only which are set."""
    names = (name for name in os.environ if name.endswith("_API_KEY") or name == settings.api_key_env)
    return digest(settings, has_budget, version("litellm"), sorted(name for name in names if os.environ[name].strip()))


def find_checked(store: Store, key: str) -> Checked | None:
    return next((each for seal, each in _read(store).items() if seal == digest(key, *each)), None)


def save_checked(store: Store, by_key: dict[str, Checked]) -> None:
    """Each is sealed with a hash, since the window shapes keys, and damage must not change it."""
    sealed = {digest(key, *each): each for key, each in by_key.items()}
    if sealed != _read(store):
        write_atomically(store.root / _FILE, json.dumps(sealed).encode())


def _read(store: Store) -> dict[str, Checked]:
    try:
        return TypeAdapter(dict[str, Checked]).validate_json((store.root / _FILE).read_bytes())
    except (OSError, ValidationError):
        return {}
