"""Rows from a run's Parquet tables, of which only the small columns are read, and from runs of any other DATA."""

from collections.abc import Callable, Iterator
from pathlib import Path
from sys import intern

from ...core.text import joined
from ...seeds.collect import ADMITTED
from ...shards.corpus import BadRow, Corpus, CorpusEntry, RowLocation
from ...shards.formats.logs.graded_run import GradedRun
from ...shards.parquet_files import read_columns, split_in
from ...shards.schema import Run
from .listed_row import PUBLISHED, ListedRow, gist_of

_NAMES = ["id", "source", "benchmark", "system", "task_id"]
_MADE = [f"provenance.{name}" for name in ("origin", "agent_model", "found_blind", "seed_id")]
_ANY_STEP = "steps.list.element.round"
"""The smallest part of a step, by which steps are counted."""
_LABEL = ["question", _ANY_STEP, "who", "when", "mode"]
_ATTEMPT = ["agent_model", "seed_id", "origin", "step", "mode", "plan", "outcome", "detail", "calls", "dollars", "job"]
_TEXTS = [f"steps.list.element.{name}" for name in ("text", "observation", "tool_calls")]


def traces_in(root: Path, file: str) -> Iterator[ListedRow]:
    split = split_in(root / file)
    for at, row in enumerate(read_columns(root / file, [*_NAMES, *_LABEL, *_MADE])):
        made = row.get("provenance") or {}
        yield ListedRow(
            id=row["id"],
            source=_source(row),
            task_id=row["task_id"],
            outcome=PUBLISHED,
            gist=gist_of(row["question"]),
            model=made.get("agent_model"),
            origin=made.get("origin", "injected") if made else None,
            mode=row.get("mode"),
            who=row.get("who"),
            step=row.get("when"),
            steps=len(row["steps"] or ()),
            found_blind=made.get("found_blind"),
            split=split,
            seed_id=made.get("seed_id"),
            place=RowLocation(file, at),
        )


def attempts_in(root: Path, file: str) -> Iterator[ListedRow]:
    for row in read_columns(root / file, [*_NAMES, *_ATTEMPT]):
        yield ListedRow(
            **{name: row.get(name) for name in ("seed_id", "step", "mode", "calls", "dollars", "job")},
            id=row["id"],
            source=_source(row),
            task_id=row["task_id"],
            outcome=intern(row["outcome"]),
            gist=gist_of(row.get("plan")),
            detail=gist_of(row["detail"]),
            model=row.get("agent_model"),
            origin=intern(row.get("origin") or "injected"),
        )


def seeds_in(root: Path, file: str) -> Iterator[ListedRow]:
    for at, row in enumerate(read_columns(root / file, [*_NAMES, "agent_model", "question", _ANY_STEP])):
        yield ListedRow(
            id=row["id"],
            source=_source(row),
            task_id=row["task_id"],
            outcome=ADMITTED,
            gist=gist_of(row["question"]),
            model=row.get("agent_model"),
            steps=len(row["steps"] or ()),
            seed_id=row["id"],
            place=RowLocation(file, at),
        )


def texts_in(path: Path) -> Iterator[tuple[str, str]]:
    """Each run's id, and all that it says."""
    for row in read_columns(path, ["id", "question", "final_answer", *_TEXTS]):
        steps = row["steps"] or ()
        calls = (f"{call['name']} {call['arguments']}" for step in steps for call in step["tool_calls"] or ())
        said = (step[part] for step in steps for part in ("text", "observation"))
        yield row["id"], joined(row["question"], row["final_answer"], *said, *calls)


def text_of_run(run: Run) -> str:
    calls = (f"{call.name} {call.arguments}" for step in run.steps for call in step.tool_calls)
    said = (part for step in run.steps for part in (step.text, step.observation))
    return joined(run.question, run.final_answer, *said, *calls)


def other_rows(corpus: Corpus, on_bad_row: Callable[[BadRow], None]) -> Iterator[tuple[ListedRow, Run]]:
    if corpus.logs:
        yield from ((_run_row(found), found.run) for found in corpus.runs(on_bad_row))
        return
    yield from ((entry_row(entry), entry.trace) for entry in corpus.entries(on_bad_row))


def entry_row(entry: CorpusEntry) -> ListedRow:
    (file, at), trace = entry.place, entry.trace
    row = _run_row(GradedRun(trace, "failed", injected=entry.injected, split=entry.split, file=file, at=at))
    row.number = entry.coordinates[trace.when]
    if made := trace.provenance:
        row.outcome, row.model, row.found_blind = PUBLISHED, made.agent_model, made.found_blind
    return row


def _run_row(found: GradedRun) -> ListedRow:
    run, trace = found.run, found.trace
    return ListedRow(
        id=run.id,
        source=intern("/".join(dict.fromkeys([run.benchmark, run.system]))),
        task_id=run.task_id,
        outcome=found.verdict,
        gist=gist_of(run.question),
        model=found.model,
        origin=trace and ("injected" if found.injected else "natural"),
        mode=(trace and trace.mode) or None,
        who=trace and trace.who,
        step=trace and trace.when,
        steps=len(run.steps),
        split=found.split,
        place=RowLocation(found.file, found.at),
    )


def _source(row: dict) -> str:
    return intern(row.get("source") or f"{row['benchmark']}/{row['system']}")
