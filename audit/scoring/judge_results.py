"""A judge's results on disk, in the official harness's layout: `<out>/<model>/<benchmark>.jsonl`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ...core.errors import InputError
from ...core.files import write_atomically
from ...core.migrations import StoredFormat, adding
from ...core.records import Record
from ...core.text import Json
from ...shards.schema import Origin
from ..checks.shortcuts import TraceOutline
from ..judging.read_prediction import Prediction
from .accepted_answers import AcceptedAnswers, Score


class JudgeSetup(Record):
    """All that shapes a judge's replies. One folder holds the results of one setup."""

    model: Json
    protocol: str
    with_answer: bool
    prompts: str


class ExtraResultFields(Record):
    """What we add to an official record, so that resuming and the leaderboard need nothing else."""

    stored_format = StoredFormat(adding(origin="injected"))

    setup: JudgeSetup
    fingerprint: str
    """Of the trace and its label."""
    origin: Origin
    outline: TraceOutline
    coordinates: list[str]
    accepted: AcceptedAnswers
    counts_for_who: bool
    unreadable: bool
    cut_off_at: int | None
    """The token limit, if a reply was cut off or empty. With a higher one, the trace is judged again."""
    calls: int
    dollars: float | None


class JudgeResult(BaseModel):
    """One trace's record, with the official keys in their order."""

    protocol: str = "all_at_once"
    model: str
    trace_id: str
    framework: str | None = None
    benchmark: str | None = None
    modality: str | None = None
    error_mode: str | None = None
    trace_path: str | None = None
    ground_truth: Json | None = None
    timestamp: str | None = None
    raw_output: str | None = None
    prediction: Prediction | None = None
    score: Score | None = None
    usage: dict[str, int | None] | None = None
    duration_s: float | None = None
    error: str | None = None
    warmstart: ExtraResultFields | None = None
    """Absent where the official harness wrote the record."""

    @property
    def origin(self) -> Origin:
        if self.warmstart:
            return self.warmstart.origin
        return "natural" if (self.ground_truth or {}).get("origin") == "natural" else "injected"


def escaped(model: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]", "_", model)


def folder_name(model: str, protocol: str, *, with_answer: bool) -> str:
    """The official leaderboard ignores `protocol`, so each gets a folder. No escaped model's name holds an @."""
    variants = [protocol.replace("_", "-")] * (protocol != "all_at_once") + ["with-answer"] * with_answer
    return "@".join([escaped(model), *variants])


def judges_in(out: Path) -> list[Path]:
    return sorted({path.parent for path in out.glob("*/*.jsonl")})


def read_results(folder: Path) -> list[JudgeResult]:
    """Of our records of one trace, the last stands. The official harness's are not merged, as it does not do so."""
    results: dict[object, JudgeResult] = {}
    for path in sorted(folder.glob("*.jsonl")):
        with path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                if line.strip() and (result := _read_line(line, path, number)):
                    results[result.trace_id if result.warmstart else (path, number)] = result
    return list(results.values())


def append_result(folder: Path, result: JudgeResult) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with _file(folder, result).open("ab") as file:
        file.write(_line(result))


def rewrite_results(folder: Path, results: Iterable[JudgeResult]) -> None:
    """Leave only these records, so that other readers meet no torn line and no trace twice."""
    files: dict[Path, list[bytes]] = {path: [] for path in folder.glob("*.jsonl")}
    for result in results:
        files.setdefault(_file(folder, result), []).append(_line(result))
    for path, lines in sorted(files.items(), key=lambda file: not file[1]):
        write_atomically(path, b"".join(lines)) if lines else path.unlink()


def _read_line(line: bytes, path: Path, number: int) -> JudgeResult | None:
    try:
        value = json.loads(line)
        if details := value.get("warmstart"):
            value["warmstart"] = ExtraResultFields.stored_format.upgrade(details, details.pop("format", 1), path)
        return JudgeResult.model_validate(value)
    except ValidationError as error:
        fault = " ".join([*map(str, error.errors()[0]["loc"]), error.errors()[0]["msg"]])
    except (ValueError, AttributeError, TypeError, RecursionError):
        if not line.endswith(b"\n"):
            return None  # A kill tore it, or it is being written. Its replies are in the journal.
        fault = "it is no JSON object"
    raise InputError(f"{path}, line {number} is not a judge's result ({fault}). Mend it, or name another folder.")


def _file(folder: Path, result: JudgeResult) -> Path:
    # A benchmark's name comes from the dataset, and must not lead out of the folder.
    name = re.sub(r"[/\\:\x00-\x1f]", "_", result.benchmark or "_").encode()[:200].decode(errors="ignore")
    return folder / f"{name}.jsonl"


def _line(result: JudgeResult) -> bytes:
    value = result.model_dump(mode="json")
    if result.warmstart:
        value["warmstart"] = {"format": ExtraResultFields.stored_format.version, **value["warmstart"]}
    # In ASCII, since readers that use `splitlines` break a line at U+2028.
    return json.dumps(value).encode() + b"\n"
