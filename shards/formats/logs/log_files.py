"""Telling a log from other files, and handing it to its reader. A file's content decides, and not its name."""

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ....core.text import Json, clean
from .atif_trajectories import is_atif, read_atif
from .graded_run import GradedRun
from .inspect_logs import is_inspect, read_inspect
from .mini_trajectories import is_mini, read_mini
from .spans.span_envelopes import spans_in
from .spans.span_runs import read_spans
from .tau2_results import is_tau2, read_tau2

READERS: list[tuple[Callable[[Json], bool], Callable[[Json, Path], Iterator[GradedRun]]]] = [
    (is_atif, read_atif),
    (is_mini, read_mini),
    (is_tau2, read_tau2),
    (is_inspect, read_inspect),
]
"""A document that none of these takes is searched for spans."""

READ_ERRORS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What a reader raises where a file has not the shape of its format."""

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".eval")
_SIGN = re.compile(
    rb'"(?:ATIF-v[\d.]+"|(?:trajectory_format|model_stats|agent_info|eval|(?:context\.)?trace(?:_id|Id|ID))"\s*:)'
)
"""Every log has one, so that other files need not be parsed, and a damaged log is still known for one."""
_CHUNK = 1 << 20
_SPACE = re.compile(r"\s*")
_HARBOR = "trajectory.json"


def is_log(path: Path) -> bool:
    if path.suffix == ".eval":
        return True
    with path.open("rb") as file:
        text = b""
        while chunk := file.read(_CHUNK):
            if _SIGN.search(text := text[-64:] + chunk):
                return True
    return False


def logs_under(folder: Path, passed_over: str) -> Iterator[Path]:
    """In the order of their names. Hidden folders are left out, and so are those named `passed_over`."""
    for above, folders, names in os.walk(folder):
        here = Path(above)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in (passed_over, "node_modules"))
        if {"agent", "user-agent"} <= {*folders}:  # A trial's simulated user has a record of the same run.
            folders.remove("user-agent")
        if _HARBOR in names:
            # The others are that trajectory's parts or, in a trial of Harbor's, the agent's own record of the run.
            names = [name for name in names if name == _HARBOR or not name.startswith("trajectory.")]
            if here.absolute().name == "agent":
                names, folders[:] = [_HARBOR], []
        paths = (here / name for name in sorted(names, key=_by_number) if name[0] != "." and name.endswith(_SUFFIXES))
        yield from (path for path in paths if path.is_file() and (not os.access(path, os.R_OK) or is_log(path)))


def read_log_file(path: Path) -> list[GradedRun]:
    """Empty if it is no log after all. A damaged one raises what its reader does."""
    if path.suffix == ".eval":
        return [*read_inspect(None, path)]
    found, others = [], []
    for value in _values(path.read_bytes().decode("utf-8-sig", errors="replace")):
        for document in value if isinstance(value, list) else [value]:
            read = next((read for takes, read in READERS if isinstance(document, dict) and takes(document)), None)
            if read:
                found += read(clean(document), path)
            else:
                others.append(document)
    return [*found, *read_spans(spans_in(others))]


def _values(text: str) -> Iterator[Any]:
    """One JSON value, one a line, or several in a row, as a console exporter prints them."""
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not whole JSON ({error}). Copy it again, or move it away") from None
        yield value


def _by_number(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
