"""Putting things on the terminal. What users and models wrote stays text: it is never read as markup or as control."""

import json
import logging
import re
import time
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ...core.errors import WarmstartError, log
from ...core.progress import progress_log
from ...core.text import visible

if TYPE_CHECKING:
    from ...flows.run_loop import Progress

T = TypeVar("T")


class _PlainConsole(Console):
    """A bare string, such as a column's name or a panel's title, is made plain too."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(visible(text), **options)


OUT = _PlainConsole(markup=False, highlight=False, emoji=False)
ERR = _PlainConsole(markup=False, highlight=False, emoji=False, stderr=True)

LOG_SECONDS = 30


def plain(text: object, style: str = "") -> Text:
    return Text(visible(str(text)), style)


def say(text: object = "", style: str = "", console: Console = OUT) -> None:
    """Unwrapped, so that paths and commands can be copied."""
    console.print(plain(text, style), soft_wrap=True)


def print_json(value: Any) -> None:
    print(json.dumps(to_jsonable_python(value, bytes_mode="base64"), indent=2))


def table(columns: list[str], rows: Sequence[Sequence[object]]) -> Table:
    """A column whose name starts with `>` is aligned right."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold")
    for name in columns:
        made.add_column(name.lstrip(">"), justify="right" if name.startswith(">") else "left", overflow="fold")
    for row in rows:
        made.add_row(*map(plain, row))
    return made


def money(dollars: float | None) -> str:
    return "$?" if dollars is None else f"${dollars:,.2f}" if dollars == 0 or dollars >= 0.1 else f"${dollars:.4f}"


class ProgressLine(logging.Handler):
    """One live line on a terminal, under any warnings. In a log, a new line when a trace is kept, and now and then."""

    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()
        self._spinner = Spinner("dots")
        self._live = Live(self._spinner, console=ERR, transient=True, refresh_per_second=4)
        self._start: tuple[float, int] | None = None
        self._logged = (0.0, -1)

    def __enter__(self) -> Self:
        if ERR.is_terminal:
            self._live.start()
        log.addHandler(self)
        log.propagate = False
        progress_log.setLevel(logging.DEBUG)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        log.removeHandler(self)
        log.propagate = True
        progress_log.setLevel(logging.NOTSET)
        self._live.stop()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if progress := getattr(record, "progress", None):
            self._watch(progress)
        elif record.levelno < logging.WARNING:
            self._show(text, in_a_log=record.levelno >= logging.INFO)
        # Providers put counts and ids in their errors, which would make each one look new.
        elif (gist := re.sub(r"\w*\d\w*", "", text)[:200]) not in self._warned:
            self._warned.add(gist)
            say(f"Warning: {text}", "yellow", ERR)

    def _show(self, text: str, *, in_a_log: bool = True) -> None:
        if ERR.is_terminal:
            self._spinner.update(text=plain(text))
        elif in_a_log:
            say(text, console=ERR)

    def _watch(self, now: "Progress") -> None:
        clock = time.monotonic()
        began, had = self._start = self._start or (clock, now.kept)
        left = duration((now.target - now.kept) * (clock - began) / (now.kept - had)) if now.kept > had else "?"
        counts = f"seeds {now.seeds}/{now.tasks} · attempts {now.attempts} · kept {now.kept}/{now.target}"
        ending = "stopping" if now.stopping else f"{left} left"
        waited = clock - self._logged[0]
        if ERR.is_terminal or waited > LOG_SECONDS or (now.kept != self._logged[1] and waited > 2):
            self._logged = (clock, now.kept)
            self._show(f"{counts} · {money(now.dollars)} · {duration(clock - began)} gone · {ending}")


def run_and_print(work: Callable[[], T], show: Callable[[T], object]) -> T:
    """Do the work under a progress line, and show its result. If it stops early, show what there is, and raise."""
    try:
        with ProgressLine():
            result = work()
    except WarmstartError as error:
        if error.partial is not None:
            show(error.partial)
        raise
    show(result)
    return result


def duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )
