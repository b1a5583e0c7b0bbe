"""The prompts that a recipe may replace with templates of its own, and the check that those get before any call."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from traceback import extract_tb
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

_EXPECTED = ("question", "run", "step")
"""A prompt that leaves one of these out probably tells its model too little."""
_REQUIRED = ("error", "repair")
"""Without it, every call that the prompt makes is wasted."""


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
        return _filled(self.own[name], values, f"templates.{name}")

    def among(self, *names: str) -> list[Mapping[str, str]]:
        """For a key: the user's templates of these names. With none it is empty, so that earlier keys stay."""
        chosen = {name: text for name, text in self.own.items() if name in names}
        return [chosen] if chosen else []


@cache
def _compiled(text: str) -> Template:
    return JINJA.from_string(text)


def _filled(text: str, values: Mapping[str, Any], where: str) -> str:
    try:
        return _compiled(text).render(values).strip()
    except Exception as error:  # A template can raise whatever Python can.
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == "<template>"]
        why = re.sub(r"'[\w.]+ object' has", "a value there has", str(error))
        raise InputError(
            f"{where}{f', line {lines[-1]}' if lines else ''}: it cannot be filled in: {why}. "
            "The built-in template shows what each variable holds."
        ) from None


def variables_of(name: str) -> set[str]:
    """What a template may use, which is what the built-in one does."""
    return meta.find_undeclared_variables(JINJA.parse((PROMPTS / f"{name}.jinja").read_text(encoding="utf-8")))


def _checked(name: str, path: Path) -> str:
    where, known = f"templates.{name}: {path}", variables_of(name)
    try:
        text = path.read_text(encoding="utf-8-sig")
        used = meta.find_undeclared_variables(parsed := JINJA.parse(text))
    except OSError as error:
        raise InputError(f"{where}: {error.strerror}. Paths are relative to the recipe.") from None
    except UnicodeError:
        raise InputError(f"{where} is not UTF-8 text. Save it as that.") from None
    except TemplateSyntaxError as error:
        raise InputError(f"{where}, line {error.lineno}: {error.message}") from None
    if any(True for _ in meta.find_referenced_templates(parsed)):
        raise InputError(f"{where}: a template cannot include another file. Paste that text in.")
    if stranger := min(used - known, default=None):
        raise InputError(f"{where}: {unknown('variable', stranger, sorted(known))}")
    for values in _examples():
        if not _filled(text, {key: values[key] for key in known}, where):
            raise InputError(f"{where} gives an empty prompt. Start from a copy of {PROMPTS / name}.jinja.")
    if lacking := [each for each in (*_REQUIRED, *_EXPECTED) if each in known - used]:
        wanted = " and ".join(f"{{{{ {each} }}}}" for each in lacking)
        said = f"{where} lacks {wanted}, with two braces on each side, so the model will not be shown that."
        if lacking[0] in _REQUIRED:
            raise InputError(said)
        log.warning(said)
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
        "clicks": shown(steps=[1], in_thousandths=False),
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
