"""Refuses a step that differs from the original only in white space."""

from ...step_contents import words_of
from .filter_input import FilterInput


def reason_to_refuse(forged: FilterInput) -> str | None:
    if words_of(forged.step) == words_of(forged.original):
        return "the step is the same as the original, so it holds no error."
    return None
