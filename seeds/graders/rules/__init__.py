"""The built-in graders. To add one, write a file here that ends in `RULES = {"name": Rule(...)}`, and list it below."""

from importlib import import_module

from ..verdict import Rule

_FILES = (
    "short_answers",
    "maths",
    "by_model",
    "code",
    "dabench",
    "tables",
    "dacode",
    "charts",
    "by_environment",
    "tau2",
)

RULES: dict[str, Rule] = {
    name: rule for file in _FILES for name, rule in import_module(f".{file}", __package__).RULES.items()
}
"""By the name that a benchmark card gives as `grader`."""
