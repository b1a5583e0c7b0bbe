"""What the viewer is told of a table, and of one trace, attempt or seed."""

from contextlib import suppress
from dataclasses import asdict

from ...core.errors import InputError
from ...core.step import Step
from ...core.store import DamagedFile
from ...core.text import Json
from ...injector.outcomes import OUTCOMES
from ...models.job_log import LogEntry, LoggedEpisode, LoggedMessage
from ...shards.schema import Run, Trace
from ..browsing.listed_row import ListedRow, RowKind, RowQuery
from ..browsing.row_details import RowDetails, call_title
from ..browsing.row_index import KINDS, DataRows
from ..readable_json import readable
from .run_page_data import logged_reason, pictures, run_on_page, step_changes, step_on_page

PAGE_ROWS = 50
BRANCHES = ("rollout", "control")
"""The purposes of the episodes that share a fork's prefix."""


def about(data: DataRows) -> Json:
    """What every view shows."""
    return {
        "name": data.path.resolve().name,
        "is_run": bool(data.dataset),
        "counts": {kind: len(data.rows[kind]) for kind in KINDS},
        "reading": not data.has_texts.is_set(),
    }


def table_on_page(data: DataRows, kind: RowKind, query: RowQuery) -> Json:
    rows, choices = data.choose(kind, query)
    pages = max(-(-len(rows) // PAGE_ROWS), 1)
    start = ((page := min(query.page, pages)) - 1) * PAGE_ROWS
    shown = [*map(row_on_page, rows[start : start + PAGE_ROWS])]
    return {
        "rows": shown,
        "total": len(rows),
        "page": page,
        "pages": pages,
        "choices": choices,
        "modes": data.mode_names(),
    }


def row_on_page(row: ListedRow) -> Json:
    shown = {name: value for name, value in asdict(row).items() if name not in ("job", "place")}
    return shown | ({"detail": ""} if row.detail == OUTCOMES.get(row.outcome) and row.gist else {})


def details_on_page(data: DataRows, found: RowDetails) -> Json:
    run, row = found.run, found.row
    trace = run if isinstance(run, Trace) else None
    made = trace and trace.provenance
    mode = data.modes.get(row.mode or "")
    passing = found.passing and _whole(found.passing)
    if run and found.step is not None and (good := _good_step(found)):
        original = {"steps": [step_on_page(good, str(found.step))], "only_step": True}
        passing = (
            passing | {"steps": passing["steps"][found.step :], "prompts": None, "images": []} if passing else original
        )
    return {
        "kind": found.kind,
        "row": row_on_page(row),
        **{name: getattr(found, name) for name in ("outcome", "reason", "fix", "notes", "step", "decoy_steps")},
        "why_no_run": None if run else found.why_no_run,
        "labelled": bool(trace),
        "shareable": found.shareable,
        "mode": mode and mode.model_dump(include={"code", "name", "definition"}),
        "plan": found.plan and found.plan.model_dump(exclude={"made_for"}),
        "evidence": made and made.model_dump(exclude={"original"}),
        "logged_reason": data.corpus and row.place and logged_reason(data.corpus, row.place.file),
        "run": run and _whole(run, found.numbers) | {"options": found.options, "changes": _changes(found, run)},
        "passing": passing,
        "has_seed": row.seed_id in data.rows["seeds"],
        "scoutings": [each.model_dump() for each in found.scoutings],
        "log": [_entry(found, entry) for entry in found.log],
    }


def logged_run_on_page(found: RowDetails, number: int) -> Json:
    """A rollout or a control from the fork on, and any other run whole."""
    entry = found.log[number] if number < len(found.log) else None
    if not (isinstance(entry, LoggedEpisode) and found.read_run):
        raise InputError("This attempt has no such run.")
    shown = _whole(run := found.read_run(entry.key))
    if not _is_branch(found, entry):
        return shown
    return shown | {"steps": shown["steps"][found.step :], "images": [], "changes": _changes(found, run)}


def _is_branch(found: RowDetails, entry: LoggedEpisode) -> bool:
    """A search may begin at the control of another attempt, which is a run of its own here."""
    before = found.log[: found.log.index(entry) + 1]
    has_forked = any(isinstance(each, LoggedEpisode) and each.purpose == "rollout" for each in before)
    return entry.purpose in BRANCHES and has_forked and bool(found.passing and found.run)


def _whole(run: Run, numbers: list[str] | None = None) -> Json:
    return run_on_page(run, numbers or [*map(str, range(len(run.steps)))])


def _good_step(found: RowDetails) -> Step | None:
    if isinstance(found.run, Trace) and found.run.provenance:
        return found.run.provenance.original
    return found.passing.steps[found.step] if found.passing and found.step is not None else None


def _changes(found: RowDetails, run: Run) -> list[tuple[bool, str, str]] | None:
    """None where the run ended before the step."""
    if (good := _good_step(found)) and found.step is not None and found.step < len(run.steps):
        return step_changes(good, run.steps[found.step])
    return None


def _entry(found: RowDetails, entry: LogEntry) -> Json:
    if isinstance(entry, LoggedEpisode):
        is_shown = entry.key == found.run_key
        return entry.model_dump(exclude={"key"}) | {"is_branch": _is_branch(found, entry), "is_shown": is_shown}
    request = [_message(found, message) for message in entry.request]
    reply = entry.reply and _message(found, entry.reply) | {"text": readable(entry.reply.text)}
    return entry.model_dump(include={"purpose", "model", "fault"}) | {
        "title": call_title(entry),
        "request": request,
        "reply": reply,
    }


def _message(found: RowDetails, message: LoggedMessage) -> Json:
    images = []
    for key in message.images if found.dataset else ():
        with suppress(DamagedFile):
            images.append(found.dataset.store.get_blob(key))  # pyright: ignore[reportOptionalMemberAccess]
    calls = [{"name": call.name, "arguments": readable(call.arguments)} for call in message.tool_calls]
    return {"role": message.role, "text": message.text, "tool_calls": calls, "images": pictures(images)}
