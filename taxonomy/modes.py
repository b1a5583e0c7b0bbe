"""The error modes: what each one is, where it can arise, and how to forge it."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..core.errors import unknown
from ..core.settings_files import Settings, load_settings, read_yaml, validate_settings
from ..core.text import Json

Need = Literal[
    "image",  # an image is in view
    "action",  # the step calls a tool or holds code
    "number",  # the step, or what it just saw, holds a number
    "earlier_step",  # the step is not the first
    "earlier_action",  # an earlier step calls a tool or holds code
    "result",  # there is an earlier observation, or a peer's output, to check
    "peer",  # an earlier step is by another speaker
    "handover",  # a later step is by another speaker
    "delegation",  # the step's speaker opened the run, and the next step is another speaker's
    "plan",  # the step is a plan or its speaker's first, and steps follow it
    "work_remaining",  # the step is not the last
    "format",  # the step has a required format: a tool call, a code block, JSON or a boxed answer
]

Positions = Annotated[list[Annotated[int, Field(ge=1, le=5)]], Field(min_length=1)]
"""Fifths of a run. Step t of n, counted from 0, is in fifth `int(5 * (t + 0.5) / n) + 1`."""

_Text = Annotated[str, Field(min_length=1)]


class InstructExample(Settings):
    """An example of what the injector should answer with `forge: instruct`."""

    error: str
    """What the step gets wrong."""
    wrong_answer: str
    """The final answer that this leads to."""


class EditExample(Settings):
    """An example of what the injector should answer with `forge: edit`."""

    question: str
    """The example's task."""
    step: str
    """The original step."""
    line: str
    """One whole line of `step`, without its indentation."""
    replacement: str
    """That line, with the error in it."""

    @model_validator(mode="after")
    def _changes_a_line(self) -> Self:
        if self.line not in (line.strip() for line in self.step.splitlines()):
            raise ValueError(f"{self.line!r} is not a line of `step`. Copy one whole line, without its indentation.")
        if self.replacement.strip() == self.line:
            raise ValueError("`replacement` is the same as `line`. Put the error in it.")
        return self


class Instructing(Settings):
    """What the injector is told about a mode with `forge: instruct`."""

    guidance: str = ""
    """How to plan such an error."""
    examples: list[InstructExample] = Field(default_factory=list)
    """Plans to learn from."""


class Editing(Settings):
    """What the injector is told about a mode with `forge: edit`."""

    guidance: str = ""
    """How to edit such an error in."""
    examples: list[EditExample] = Field(default_factory=list)
    """Edits to learn from."""


class Mode(Settings):
    """One kind of decisive error."""

    code: str
    """Capital letters, a dot and digits, as in R.2."""
    name: _Text
    """A short name, which a recipe may use in place of the code."""
    definition: _Text
    """What the error is, as the injector, the checker and judges are told."""
    neighbour: str | None = None
    """The code of the mode that is most easily taken for this one."""
    difference: str = ""
    """What separates this mode from its neighbour. The checker is told both."""
    needs: list[Need] = Field(default_factory=list)
    """All of these must hold at a step for the mode to be tried there."""
    positions: Positions = Field(default_factory=lambda: [1, 2, 3, 4, 5])
    """The fifths of a run, from 1, in which it can arise."""
    effect: Literal["continues", "ends", "breaks"] = "continues"
    """`ends` stops the run. `breaks` marks a format mode: its step may be malformed, and a reproduced crash fails."""
    spans: bool = False
    """The error runs over several steps, and the label is the first of them."""
    may_error: bool = False
    """The forged step may get an execution error."""
    answer_may_be_visible: bool = False
    """The right answer may already be plain in the prefix."""
    instruct: Instructing = Instructing()
    """Guidance and examples for `forge: instruct`."""
    edit: Editing = Editing()
    """Guidance and examples for `forge: edit`."""

    @field_validator("code")
    @classmethod
    def _is_a_code(cls, code: str) -> str:
        # The official harness finds nothing else in a judge's reply.
        if not re.fullmatch(r"[A-Z]+\.[0-9]+", code):
            raise ValueError(f"{code!r} is not a mode's code. Use capital letters, a dot and digits, as in R.2.")
        return code


class Taxonomy(Settings):
    """The modes, in the order in which a judge is shown them."""

    format: Literal[1] = 1
    """The version of this file's format."""
    modes: list[Mode] = Field(min_length=1)
    """Each has a code and a name of its own."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        seen: set[str] = set()
        for mode in self.modes:
            for label in (mode.code, mode.name):
                if _folded(label) in seen:
                    raise ValueError(f"{label!r} appears twice. Give each mode its own code and name.")
            seen |= {_folded(mode.code), _folded(mode.name)}
            others = [other.code for other in self.modes if other is not mode]
            if mode.neighbour is not None and mode.neighbour not in others:
                raise ValueError(f"{mode.code}: {unknown('neighbour', mode.neighbour, others)}")
        return self

    @staticmethod
    def load(path: Path | None = None) -> "Taxonomy":
        """Read the built-in modes, a user's file, or the `taxonomy.yaml` of a Who&When Pro release."""
        if path is None:
            return _built_in()
        value = read_yaml(path)
        return validate_settings(Taxonomy, value if "modes" in value else _from_release(value) or value, path)

    def find(self, code_or_name: str) -> Mode:
        """Ignores letter case, spacing and punctuation. Raises ValueError, for use in a validator."""
        for mode in self.modes:
            if _folded(code_or_name) in (_folded(mode.code), _folded(mode.name)):
                return mode
        known = [mode.code for mode in self.modes] + [mode.name for mode in self.modes]
        raise ValueError(unknown("mode", code_or_name, known))

    def named_in(self, said: str) -> Mode | None:
        """The mode that a model means. One whose schema is not enforced may give the name with or for the code."""
        forms = {_folded(said), _folded(said.strip().partition(" ")[0])}
        return next((mode for mode in self.modes if forms & {_folded(mode.code), _folded(mode.name)}), None)


@cache
def _built_in() -> Taxonomy:
    return load_settings(Taxonomy, Path(__file__).with_name("modes.yaml"))


def _from_release(value: Json) -> Json | None:
    modes = [
        {"code": code, "name": entry.get("name"), "definition": entry["description"]}
        for code, entry in value.items()
        if isinstance(entry, dict) and "description" in entry
    ]
    return {"modes": modes} if modes else None


def _folded(label: str) -> str:
    return "".join(filter(str.isalnum, label.casefold()))
