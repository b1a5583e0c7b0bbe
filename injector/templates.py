"""The prompts that a recipe may replace with templates of its own, and the check that those get before any call."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from jinja2 import Template, TemplateSyntaxError, meta

from ..core.errors import InputError, log, unknown
from ..core.text import JINJA
from ..taxonomy.modes import Taxonomy
from .prompting import PROMPTS, prompt

FOR_FORGING = ("plan", "plan_step", "instruction", "edit", "edit_turn")
FOR_REPAIR = ("repair", "repair_instruction")
FOR_CHECKING = ("blind", "check")
REPLACEABLE = (*FOR_FORGING, *FOR_REPAIR, *FOR_CHECKING)

_ESSENTIAL = ("run", "error", "repair", "step")
"""A prompt that leaves one of these out tells its model too little."""


@dataclass(frozen=True)
class Templates:
    """Fills in a prompt: the user's own, or else the built-in one."""

    own: Mapping[str, str] = field(default_factory=dict)
    """The text of each of the user's, by the name of the prompt that it replaces."""

    @classmethod
    def load(cls, paths: Mapping[str, Path]) -> "Templates":
        """Raises InputError for a template that could not be filled in."""
        return cls({name: _checked(name, path) for name, path in sorted(paths.items())})

    def fill(self, name: str, **values: Any) -> str:
        if name not in self.own:
            return prompt(name, **values)
        try:
            return _compiled(self.own[name]).render(values).strip()
        except Exception as error:  # A template can raise whatever Python can.
            raise InputError(f"templates.{name}: it cannot be filled in: {error}. Mend it, and run again.") from None

    def among(self, *names: str) -> list[Mapping[str, str]]:
        """For a key: the user's templates of these names. With none it is empty, so that earlier keys stay."""
        chosen = {name: text for name, text in self.own.items() if name in names}
        return [chosen] if chosen else []


@cache
def _compiled(text: str) -> Template:
    return JINJA.from_string(text)


def variables_of(name: str) -> set[str]:
    """What a template may use, which is what the built-in one does."""
    return meta.find_undeclared_variables(JINJA.parse((PROMPTS / f"{name}.jinja").read_text(encoding="utf-8")))


def _checked(name: str, path: Path) -> str:
    where, known = f"templates.{name}: {path}", variables_of(name)
    try:
        text = path.read_text(encoding="utf-8-sig")
        used = meta.find_undeclared_variables(JINJA.parse(text))
    except OSError as error:
        raise InputError(f"{where}: {error.strerror}. Paths are relative to the recipe.") from None
    except UnicodeError:
        raise InputError(f"{where} is not UTF-8 text. Save it as that.") from None
    except TemplateSyntaxError as error:
        raise InputError(f"{where}, line {error.lineno}: {error.message}") from None
    if stranger := min(used - known, default=None):
        raise InputError(f"{where}: {unknown('variable', stranger, sorted(known))}")
    for values in _examples():
        if not Templates({name: text}).fill(name, **{key: values[key] for key in known}):
            raise InputError(f"{where} gives an empty prompt. Start from a copy of {PROMPTS / name}.jinja.")
    if lacking := [each for each in _ESSENTIAL if each in known - used]:
        log.warning(f"{where} does not use `{lacking[0]}`, so the model will not be shown it.")
    return text


def _examples() -> list[dict[str, Any]]:
    """Values with which to try a template: with all that may be missing, and with none of it."""
    mode, shown = Taxonomy.load().find("R.2"), SimpleNamespace
    texts = "question setting setup run original passed speaker step error repair termination"
    always = dict.fromkeys(texts.split(), "text") | {
        "t": 1,
        "most": 4,
        "mode": mode,
        "modes": [mode],
        "effect": mode.effect,
        "wanted": [shown(mode=mode, steps=[1], needed=[1])],
    }
    optional = dict.fromkeys(("answer", "final_answer", "grader_reason", "refusal", "draft"), "text") | {
        "sample": 1,
        "people": ["user"],
        "decoy_steps": [0],
        "rival": shown(step=0, reason="text"),
        "natural": [shown(mode=mode.code, bad="text", good="text")],
        "tried": (tried := [shown(step=1, mode=mode.code, error="text", result="text", worked=False)]),
        "elsewhere": tried,
    }
    empty = {key: type(value)() if isinstance(value, list | int) else None for key, value in optional.items()}
    return [
        always | some | {"graded_on": graded_on}
        for some in (optional, empty)
        for graded_on in ("answer", "tests", "state")
    ]
