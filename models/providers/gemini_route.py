"""Where a bare `gemini-...` id goes. LiteLLM sends it to Vertex, for which a key from AI Studio is of no use."""

import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ..settings import ModelSettings
from .litellm_access import litellm

_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
_VERTEX = ("VERTEXAI_PROJECT", "VERTEXAI_LOCATION", "VERTEXAI_CREDENTIALS", "VERTEX_PROJECT", "VERTEX_LOCATION")
_GOOGLE_CLOUD = ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "CLOUDSDK_CONFIG")


def routed(settings: ModelSettings) -> str:
    """The id that LiteLLM is given. Keys and rows keep the one that the user wrote."""
    name = settings.model
    if not name.startswith("gemini-") or not {name, f"gemini/{name}"} & litellm().model_cost.keys():
        return name
    return name if _uses_vertex(settings) else f"gemini/{name}"


def _uses_vertex(settings: ModelSettings) -> bool:
    if any(map(os.environ.get, _VERTEX)):
        return True
    if not _can_sign_in():
        return False
    home = Path(os.environ.get("APPDATA", "")) if sys.platform == "win32" else Path("~/.config").expanduser()
    signed_in = (
        any(map(os.environ.get, _GOOGLE_CLOUD)) or (home / "gcloud/application_default_credentials.json").exists()
    )
    # With no key, what is left is the identity of a machine in Google's cloud.
    return signed_in or not (settings.api_key_env or any(map(os.environ.get, _KEYS)))


def _can_sign_in() -> bool:
    """LiteLLM reaches Vertex only through Google's library, which we do not install."""
    with suppress(ModuleNotFoundError):
        return find_spec("google.auth") is not None
    return False
