"""A file of another tool's logs, or a folder of any mix of them, with the verdicts and labels that lie beside them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from ....core.errors import InputError, log
from .graded_run import GradedRun
from .log_files import READ_ERRORS, is_log, logs_under, read_log_file
from .run_labels import read_labels, with_labels
from .verdict_files import HOW_TO_GIVE_VERDICTS, VerdictFiles

NOTES = "audit"
"""The folder, inside a dataset, that holds what audits and reviewers said of it."""
KNOWN_LOGS = "ATIF, inspect_ai, OpenTelemetry GenAI, OpenInference, mini-swe-agent or tau2"

OnBadFile = Callable[[str, Exception], None]
"""It is given the file's path from the root, and what went wrong."""


class LogFolder:
    """Reads logs, and never writes. A file that is named alone has its folder as the root."""

    def __init__(self, path: Path, notes: Path | None = None) -> None:
        self.path, self.root = path, path if path.is_dir() else path.parent
        try:
            paths = [*logs_under(path, NOTES)] if path.is_dir() else [path] if is_log(path) else []
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        self.files = [each.relative_to(self.root).as_posix() for each in paths]
        self._notes = [notes] if notes else []
        self._verdicts = VerdictFiles([each.absolute() for each in paths])
        self._labels, self._read = cache(read_labels), lru_cache(2)(read_log_file)

    def runs(self, on_bad_file: OnBadFile, *, reviewed: bool = True) -> Iterator[GradedRun]:
        """Each run once, a file at a time. Without `reviewed`, what people said of them is left out."""
        seen, faults, stepless = set[str](), 0, 0
        for file in self.files:
            try:
                count = len(self._read(self.root / file))
            except (*READ_ERRORS, OSError) as cause:
                faults += 1
                on_bad_file(file, cause)
                continue
            for found in (self.run(file, at, reviewed=reviewed) for at in range(count)):
                stepless += not found.run.steps
                if found.run.steps and found.run.id not in seen:
                    seen.add(found.run.id)
                    yield found
        if stepless:
            log.warning(f"{self.path}: left out {stepless} run(s) in which no model replied.")
        if not seen and not faults:
            raise InputError(
                f"{self.path} holds no run in which a model replied. The logs that can be read are those of "
                f"{KNOWN_LOGS}. Spans must include the calls to the model, so instrument its client too."
            )

    def run(self, file: str, at: int, *, reviewed: bool = True) -> GradedRun:
        path = (self.root / file).absolute()
        found = self._read(self.root / file)[at]._replace(file=file, at=at)
        folders = [*path.parents[: len(Path(file).parts)]]
        # mini-swe-agent gives each instance a folder, so what concerns it lies one further up.
        folders += [folders[-1].parent] if folders[-1].name == found.run.task_id else []
        found = self._verdicts.apply(found, path, folders)
        # The farthest first, since a reviewer's last label counts.
        notes = [*(folder / NOTES for folder in reversed(folders)), *self._notes] if reviewed else []
        return with_labels(found, (label for each in notes for label in self._labels(each).get(found.run.id, ())))


def failures_among(runs: Iterable[GradedRun], path: Path) -> Iterator[GradedRun]:
    """Those that are known to have failed, and can be read. It warns of the others, unless they passed."""
    unknown = empty = 0
    for found in runs:
        unknown += found.verdict == "unknown"
        empty += found.verdict == "failed" and not found.has_content
        if found.verdict == "failed" and found.has_content:
            yield found
    if unknown:
        log.warning(f"{path}: left out {unknown} run(s) whose verdict is unknown. {HOW_TO_GIVE_VERDICTS}")
    if empty:
        log.warning(f"{path}: left out {empty} failed run(s) that were recorded without their messages.")
