"""The settings and models with which attempts are made."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import Field

from ..core.records import digest, digest_bytes
from ..core.settings_files import Settings
from ..models.model import Model
from ..taxonomy.modes import Mode, Taxonomy

Forge = Literal["instruct", "edit"]

_KEY_CONSTANT = "4241bc2c724a59cb3fbb8123d01e1c5b"
"""The keys of format 1 hold the hash of its prompts, which is this. It stays, so that its results are found."""


class EvidenceSettings(Settings):
    """How many runs must bear a label out. A terminal trace has one rollout and no control."""

    rollouts: int = Field(default=2, ge=1, le=100)
    """Runs that go on from the forged step. All must fail."""
    controls: int = Field(default=2, ge=0, le=100)
    """Runs that go on from the original step. All must pass."""


@dataclass(frozen=True)
class InjectionSetup:
    """How a recipe's attempts are forged and checked."""

    forge: Forge
    evidence: EvidenceSettings
    injector: Model
    checker: Model | None
    taxonomy: Taxonomy
    candidates: int = 1

    def key(self, mode: Mode) -> str:
        """All that the user chose of what shapes an attempt in this mode, but for evidence, which can be topped up."""
        checker = self.checker and self.checker.settings.behaviour()
        return digest(self.forge, self.candidates, self.injector.settings.behaviour(), checker, mode, _KEY_CONSTANT)


@cache
def method_hash() -> str:
    """Of warmstart's own part of the method: its prompts, and the code that forges and checks a step."""
    here = Path(__file__).parent
    code = ("forging/**/*.py", "checks/**/*.py", "attempt.py", "step_contents.py", "prompt_fitting.py")
    patterns = ("prompts/*.jinja", *code)
    return digest([digest_bytes(path.read_bytes()) for pattern in patterns for path in sorted(here.glob(pattern))])
