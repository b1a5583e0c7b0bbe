"""The command line. Exit 0: done. 1: ran, but fell short. 2: bad input."""

import ctypes
import errno
import logging
import platform
import signal
import sys
import traceback
from importlib import import_module
from typing import Annotated, Any

import typer

from ..core.errors import WarmstartError
from ..core.text import visible
from .commands import auditing, authoring, exporting, generating, housekeeping, reading, reviewing, scoring
from .output.closed_pipes import outlast_readers

_M_ARENA_MAX = -8

app = typer.Typer(
    help="Generate agent failures in which it is known who made the decisive error, when, and in which mode.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(import_module("importlib.metadata").version("warmstart"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


for group in (generating, reading, exporting, auditing, reviewing, scoring, authoring, housekeeping):
    for command in group.COMMANDS:
        app.command(command.__name__.rstrip("_"))(command)


class _PlainRecord(logging.LogRecord):
    """What any library logs may quote a trace or a provider."""

    def __init__(self, *parts: Any, **options: Any) -> None:
        super().__init__(*parts, **options)
        if self.exc_info and self.exc_info[1]:
            self.exc_text = _plain_traceback(self.exc_info[1])

    def getMessage(self) -> str:
        return visible(super().getMessage())


def _plain_traceback(error: BaseException) -> str:
    return visible("".join(traceback.format_exception(error))).rstrip()


def _share_one_heap() -> None:
    """glibc gives threads up to eight heaps a core, and each keeps the room of the largest table that it has held."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def main() -> None:
    _share_one_heap()
    outlast_readers()
    logging.setLogRecordFactory(_PlainRecord)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except (WarmstartError, OSError) as error:
        from .output.terminal import ERR, say

        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = ". Free some space, and run again: nothing that was stored is lost." if full else ""
        say(f"Error: {error}{fix}", "red", ERR)
        sys.exit(error.exit_code if isinstance(error, WarmstartError) else 1)
    except Exception:
        sys.excepthook = lambda _kind, error, _where: print(_plain_traceback(error), file=sys.stderr)
        raise
