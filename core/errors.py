"""The errors that reach a user. Each message names its cause and its fix."""

import difflib
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from .text import visible

T = TypeVar("T")

log = logging.getLogger("warmstart")
"""For trouble that does not stop a run, and that the user should not have to wait to hear of."""


def _as_text(record: logging.LogRecord) -> bool:
    """A warning may quote a model or a task, and goes to a terminal from the Python API too."""
    record.msg, record.args = visible(record.getMessage()), None
    return True


log.addFilter(_as_text)


class WarmstartError(Exception):
    """Shown as a message, with no traceback."""

    exit_code = 1
    partial: Any = None
    """Where work stopped early: what the call would have returned, for the part that was done."""


class InputError(WarmstartError):
    """Something that the user wrote or set up is wrong."""

    exit_code = 2


class FieldError(InputError):
    """An InputError about one field of a file."""

    def __init__(self, path: Path, field: str, reason: str) -> None:
        super().__init__(path, field, reason)  # All three, so that it can be pickled.
        self.path, self.field, self.reason = path, field, reason

    def __str__(self) -> str:
        return f"{self.path}: {self.field}: {self.reason}"


class Halt(WarmstartError):
    """No more work can be done, as with a spent budget or a refused key. A rerun resumes."""


class Unavailable(WarmstartError):
    """The provider or the sandbox failed us. It says nothing of the agent, so the job is redone, never recorded."""


def unless_stopped(result: T, stopped: BaseException | None) -> T:
    """Return `result`, or raise what stopped the work, with `result` as its `partial`."""
    if isinstance(stopped, WarmstartError):
        stopped.partial = result
    if stopped:
        raise stopped
    return result


def unknown(what: str, name: object, known: Iterable[str], *, list_all: bool = True) -> str:
    """Say that `name` is no known `what`, and offer the nearest one, or else, with `list_all`, all of them."""
    by_folded = {choice.casefold(): choice for choice in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    fix = f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else f"Choose from: {', '.join(by_folded.values())}."
    return f"unknown {what} {name!r}." + (f" {fix}" if nearest or list_all else "")
