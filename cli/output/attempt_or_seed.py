"""An attempt or a seed on the terminal: how it ended, its run, and each request and reply that led there."""

from rich.panel import Panel

from ...audit.browsing.row_details import RowDetails, call_title
from ...audit.readable_json import readable
from ...core.text import Json, joined
from ...models.job_log import LoggedEpisode, LoggedMessage
from .terminal import OUT, money, plain, say
from .trace import print_steps

_RESULTS = {"pass": "passed", "fail": "failed", "void": "had no verdict"}


def print_details(found: RowDetails) -> None:
    row = found.row
    say(f"{found.kind[:-1].capitalize()} {row.id}: {row.source}, task {row.task_id}", "bold")
    cost = None if row.calls is None else f"{row.calls} calls, {money(row.dollars)}"
    facts = {"outcome": row.outcome, "model": row.model, "origin": row.origin, "step": row.step, "mode": row.mode}
    say("   ".join(f"{name}: {value}" for name, value in (facts | {"cost": cost}).items() if value is not None))
    plan = found.plan and f"Plan: {found.plan.error}"
    say(joined(found.outcome, found.reason and f"Reason: {found.reason}", plan), "bold")
    if found.fix:
        say(f"If many end so: {found.fix}")
    if run := found.run or found.passing:
        if not found.run:
            say(found.why_no_run, "dim")
        mark = "the error was to go here" if not found.run else "FORGED" if row.origin == "injected" else "THE ERROR"
        good = found.passing.steps[found.step] if found.run and found.passing and found.step is not None else None
        print_steps(run, found.step, mark, good)
    for number, scouting in enumerate(found.scoutings, 1):
        plans = [f"step {plan.step}, {plan.mode}: {plan.error}" for plan in scouting.plans or ()]
        said = joined(*plans, *(f"Passed over: {why}" for why in scouting.passed_over)) or "No plan."
        OUT.print(Panel(plain(said), title=f"Scouting {number}", title_align="left"))
    print_log(found)


def print_log(found: RowDetails) -> None:
    for entry in found.log:
        if isinstance(entry, LoggedEpisode):
            kind = "rerun" if entry.purpose == "search" else entry.purpose
            say(f"\nA {kind} {_RESULTS[entry.result]}" + (f": {entry.detail}" if entry.detail else "."), "bold")
            continue
        say(f"\n{call_title(entry)} ({entry.model})", "bold")
        for message in entry.request:
            OUT.print(Panel(plain(_text(message)), title=f"Request · {message.role}", title_align="left", style="dim"))
        reply = joined(entry.reply and readable(_text(entry.reply)), entry.fault)
        OUT.print(Panel(plain(reply), title="Reply" if entry.reply else "No reply", title_align="left"))
    for note in found.notes:
        say(note, "dim")


def details_as_json(found: RowDetails) -> Json:
    row = found.row
    listed = ("id", "source", "task_id", "model", "origin", "step", "mode", "outcome", "seed_id", "calls", "dollars")
    runs = {"run": found.run, "passing": found.passing}
    return {
        "kind": found.kind[:-1],
        **{name: getattr(row, name) for name in listed},
        "sentence": found.outcome,
        "reason": found.reason,
        "plan": found.plan and found.plan.error,
        **{name: run and run.model_dump() for name, run in runs.items()},
        "log": found.log,
        "notes": found.notes,
    }


def _text(message: LoggedMessage) -> str:
    calls = (f"{call.name}({call.arguments})" for call in message.tool_calls)
    return joined(message.text, *calls, f"[{len(message.images)} image(s)]" if message.images else None)
