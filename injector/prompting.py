"""Filling in the injector's and the checker's prompt templates."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..agents.step_text import FOR_INJECTOR, step_text
from ..core.step import Step
from ..core.text import render

PROMPTS = Path(__file__).with_name("prompts")


def prompt(name: str, **values: Any) -> str:
    return render(PROMPTS / f"{name}.jinja", **values)


def transcript(steps: Sequence[Step], first: int = 0, limit: int = 6000) -> str:
    """Each part of a step is cut at `limit`, by default as 0.1.0 cut it. A new prompt uses `fit_prompt` instead."""
    texts = [step_text(step, FOR_INJECTOR, limit) for step in steps]
    return render(PROMPTS / "steps.jinja", steps=steps, texts=texts, first=first)
