"""The settings and models with which attempts are made."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from ..core.records import digest, digest_bytes
from ..core.settings_files import Settings
from ..models.model import Model
from ..seeds.collect import Seed
from ..taxonomy.modes import Mode, Taxonomy
from .prompt_fitting import SMALL_WINDOW, window_of
from .templates import FOR_CHECKING, FOR_FORGING, FOR_REPAIR, Templates

Forge = Literal["instruct", "edit"]

_KEY_CONSTANT = "4241bc2c724a59cb3fbb8123d01e1c5b"
"""The keys of format 1 hold the hash of its prompts, which is this. It stays, so that its results are found."""


class EvidenceSettings(Settings):
    """How many runs must bear a label out. A terminal trace has one rollout and no control."""

    rollouts: int = Field(default=2, ge=1, le=100)
    """Runs that go on from the forged step. All must fail."""
    controls: int = Field(default=2, ge=0, le=100)
    """Runs that go on from the original step. All must pass."""
    adaptive: bool = True
    """Ask for more rollouts of an injected error where the agent often fails by itself. Default: true, unless
    `rollouts` is given."""

    @model_validator(mode="before")
    @classmethod
    def _fixed_if_given(cls, given: Any) -> Any:
        return {"adaptive": "rollouts" not in given} | given if isinstance(given, dict) else given

    def controls_for(self, seed: Seed) -> int:
        """Only a control can show that a decoy, left alone, passes."""
        return max(self.controls, 1 if seed.decoy_steps else 0)

    def with_at_least(self, rollouts: int) -> "EvidenceSettings":
        return self.model_copy(update={"rollouts": max(self.rollouts, rollouts)}) if self.adaptive else self


@dataclass(frozen=True)
class InjectionSetup:
    """How a recipe's attempts are forged and checked."""

    forge: Forge
    evidence: EvidenceSettings
    injector: Model
    checker: Model | None
    taxonomy: Taxonomy
    candidates: int = 1
    allow: frozenset[str] = frozenset()
    min_steps: int = 1
    templates: Templates = field(default_factory=Templates)

    def key(self, mode: Mode) -> str:
        """All that the user chose of what shapes an attempt in this mode, but for evidence, which can be topped up."""
        models = self.injector.settings.behaviour(), self.checker and self.checker.settings.behaviour()
        return digest(self.forge, self.candidates, *models, mode, _KEY_CONSTANT, *self._steering(FOR_FORGING))

    def search_key(self) -> str:
        """The same for a search. The checker names any mode, and with no checker the injector repairs nothing."""
        models = self.checker and [self.checker.settings.behaviour(), self.injector.settings.behaviour()]
        longer = [self.min_steps] * (self.min_steps > 1)
        return digest(models, self.checker and self.taxonomy, *self._steering(FOR_REPAIR), *longer)

    def scout_key(self) -> str:
        """The same for scouting. Empty if seeds are not scouted, as a small model's are not: it cannot choose well."""
        own = self.templates.among("plan")
        if self.forge != "instruct" or (window_of(self.injector) <= SMALL_WINDOW and not own):
            return ""
        return digest(self.injector.settings.identity(), *own)

    def prompts_in_use(self, *, natural: float) -> set[str]:
        """`natural` is the recipe's share."""
        forging = {"edit", "edit_turn"} if self.forge == "edit" else {"plan", "plan_step", "instruction"}
        checking = {*FOR_CHECKING, *(FOR_REPAIR if natural else ())} if self.checker else set()
        return checking | forging if natural < 1 else checking

    def _steering(self, names: tuple[str, ...]) -> list[object]:
        """Empty at the defaults, so that the keys of format 1 stay."""
        return [*sorted(self.allow), *self.templates.among(*names, *FOR_CHECKING)]


@cache
def method_hash() -> str:
    """Of warmstart's own part of the method: its prompts, and the code that forges and checks a step."""
    here = Path(__file__).parent
    code = (
        "forging/**/*.py",
        "checks/**/*.py",
        "attempt.py",
        "evidence.py",
        "locating/*.py",
        "step_contents.py",
        "prompt_fitting.py",
        "prompt_images.py",
        "../agents/gui/*.py",
    )
    patterns = ("prompts/*.jinja", *code)
    return digest([digest_bytes(path.read_bytes()) for pattern in patterns for path in sorted(here.glob(pattern))])
