"""Verdicts that lie beside the logs: SWE-bench's reports, and a user's own verdicts.json."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ....core.errors import InputError, log
from .graded_run import GradedRun, verdict_of

VERDICTS = "verdicts.json"
HOW_TO_GIVE_VERDICTS = (
    f'To give verdicts, put a {VERDICTS} beside the logs, such as {{"<run id, task id or file>": "failed"}}, '
    "or SWE-bench's report beside mini-swe-agent's trajectories."
)
_WORDS = {"passed": True, "failed": False, "unknown": None}
_REPORT_SIGN = re.compile(rb'"(?:total_instances|resolved_ids|resolved|no_generation)"\s*:')


class VerdictFiles:
    """A file speaks for the logs in its folder and below, and the nearest one wins."""

    def __init__(self, files: list[Path]) -> None:
        """`files` are all the logs."""
        self._files = files
        self._given, self._reported = cache(_given), cache(_reported)
        self._ambiguous: set[Path] = set()

    def apply(self, found: GradedRun, path: Path, folders: list[Path]) -> GradedRun:
        """`folders` lead from that of the log at `path` upward."""
        if found.trace:
            return found
        run = found.run
        for folder in folders:
            given = self._given(folder)
            names = (run.id, path.relative_to(folder).as_posix(), run.task_id, path.name)
            if (name := next((name for name in names if name in given), None)) is not None:
                return found._replace(verdict=verdict_of(given[name]), reason=f"{VERDICTS} says so")
        for folder in folders if run.system == "mini-swe-agent" and found.verdict == "unknown" else ():
            if said := self._reported(folder).get(run.task_id):
                if len({*said.values()}) > 1:
                    return found.graded(None, f"the reports {' and '.join(said)} disagree")
                if sum(each.name == path.name and each.is_relative_to(folder) for each in self._files) > 1:
                    return found.graded(None, self._cannot_tell(folder / next(iter(said))))
                name, resolved = next(iter(said.items()))
                return found.graded(resolved, f"SWE-bench's {name} has it as {'un' * (not resolved)}resolved")
        return found

    def _cannot_tell(self, report: Path) -> str:
        if report not in self._ambiguous:
            self._ambiguous.add(report)
            log.warning(f"{report} lies above several runs of one task. Move it beside the run that it graded.")
        return f"{report.name} may be of another run of this task"


def _given(folder: Path) -> dict[str, bool | None]:
    if not (path := folder / VERDICTS).is_file():
        return {}
    form = 'It must give each run id, task id or file "passed", "failed" or "unknown".'
    try:
        given = json.loads(path.read_bytes())
    except (ValueError, OSError) as error:
        raise InputError(f"{path} cannot be read: {error}. {form}") from None
    if not isinstance(given, dict):
        raise InputError(f"{path} is not a JSON object. {form}")
    for name, value in given.items():
        if not (value is None or isinstance(value, bool) or (isinstance(value, str) and value in _WORDS)):
            raise InputError(f"{path} gives {name!r} the verdict {json.dumps(value):.40}. {form}")
    return {name: _WORDS.get(value, value) for name, value in given.items()}


def _reported(folder: Path) -> dict[str, dict[str, bool]]:
    """By instance, and then by report: whether it was resolved."""
    found: dict[str, dict[str, bool]] = {}
    for path in sorted(path for pattern in ("*.json", "results/results.json") for path in folder.glob(pattern)):
        if path.name.endswith(".traj.json") or not path.is_file():
            continue
        try:
            report = json.loads(data) if _REPORT_SIGN.search(data := path.read_bytes()) else None
            for instance, resolved in _in_report(report) if isinstance(report, dict) else ():
                found.setdefault(instance, {})[path.name] = resolved
        except (ValueError, OSError, TypeError) as error:
            log.warning(f"{path} may be a report of SWE-bench's, and cannot be read: {error}")
    return found


def _in_report(report: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    """An instance whose tests could not be run is in none of these lists, and so gets no verdict."""
    for key in ("resolved_ids", "resolved", "unresolved_ids", "unresolved", "empty_patch_ids"):
        listed = report.get(key)
        yield from ((name, key.startswith("resolved")) for name in (listed if isinstance(listed, list) else ()))
    for name, details in report.items():
        if isinstance(details, dict) and isinstance(details.get("resolved"), bool):
            yield name, details["resolved"]
