"""A run on the terminal: its plan, its estimate and its funnel."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ...injector.outcomes import OUTCOMES
from ...shards.funnel import Funnel, FunnelSlice, SourceSeeds, dollars_of_no_source
from .terminal import OUT, duration, money, say, table

if TYPE_CHECKING:
    from ...flows.estimate import Estimate
    from ...flows.generate import SourcePlan
    from ...flows.recipe import Recipe
    from ...injector.scheduling.cost_forecast import Interval


def print_funnel(funnel: Funnel, *, slices: bool) -> None:
    seeds = ", ".join(f"{count} {outcome}" for outcome, count in funnel.seeds.items()) or "none"
    natural = funnel.by_origin.get("natural")
    kinds = (f"{natural.traces} natural, " if natural else "") + f"{funnel.terminal} terminal"
    say(f"{funnel.traces} of {funnel.target} traces, from {funnel.tasks} task(s); {kinds}", "bold")
    if surplus := funnel.outcomes.get("kept", 0) - funnel.traces:
        say(f"{surplus} more were kept, and are not in data/. Their run may take them if its recipe changes")
    say(f"Seeds: {seeds}, of {sum(funnel.seeds.values())} task(s) run")
    each = f", {money(funnel.dollars_per_trace)} a trace" if funnel.dollars_per_trace is not None else ""
    cost = "price unknown (give the model a `price`)" if funnel.dollars is None else money(funnel.dollars) + each
    say(f"Cost: {funnel.calls:,} calls, {funnel.input_tokens:,} tokens in, {funnel.output_tokens:,} out, {cost}")
    if funnel.assumed_dollars:
        say(f"{money(funnel.assumed_dollars)} of that is the worst case of calls that were cut short")
    if slices and (rest := dollars_of_no_source(funnel.dollars, (part.dollars for part in funnel.by_source.values()))):
        say(f"{money(rest)} went on jobs that are unfinished or of an earlier recipe, and is in no source's cost")
    if funnel.outcomes:
        say()
        OUT.print(table(["Outcome", ">Attempts", "Meaning"], [[o, n, OUTCOMES[o]] for o, n in funnel.outcomes.items()]))
    if slices and len(funnel.sources) > 1:
        say()
        rows = [_seeds_row(name, source) for name, source in funnel.sources.items()]
        OUT.print(table(["Source", "Agent model", ">Tasks", ">Seeds", "Lost to"], rows))
    # With one model, or one for each source, its table would only repeat the totals or the sources.
    repeats = sorted(source.agent_model or "" for source in funnel.sources.values()) == sorted(funnel.by_model)
    models = funnel.by_model if len(funnel.by_model) > 1 and not repeats else {}
    by = {"Source": funnel.by_source, "Agent model": models, "Origin": funnel.by_origin if natural else {}}
    by |= {"Mode": funnel.by_mode, "Fifth": funnel.by_position}
    for title, parts in [each for each in by.items() if each[1]] if slices and funnel.attempts else ():
        say()
        columns = [title, ">Attempts", ">Traces", ">Cost", ">A trace", "Lost to"]
        OUT.print(table(columns, [_slice_row(name, part) for name, part in parts.items()]))
    for warning in funnel.warnings:
        say(f"\nWarning: {warning}", "yellow")


def _slice_row(name: str, part: FunnelSlice) -> list[object]:
    each = money(part.dollars_per_trace) if part.traces else "-"
    return [name, part.attempts, part.traces, money(part.dollars), each, _lost(part.outcomes, "kept")]


def _seeds_row(name: str, source: SourceSeeds) -> list[object]:
    seeds = source.seeds
    return [name, source.agent_model or "-", sum(seeds.values()), seeds.get("admitted", 0), _lost(seeds, "admitted")]


def _lost(outcomes: dict[str, int], good: str) -> str:
    lost = sorted(((count, outcome) for outcome, count in outcomes.items() if outcome != good), reverse=True)
    return "\n".join(f"{count} {outcome}" for count, outcome in lost)


def print_next_commands(recipe: "Recipe", *, has_traces: bool) -> None:
    here = Path.cwd()
    folder = shlex.quote(str(recipe.out.relative_to(here) if recipe.out.is_relative_to(here) else recipe.out))
    verify = f"verify {folder}{'' if recipe.sandbox == 'docker' else ' --trust'}"
    commands = [f"show {folder}", verify, f"audit {folder}"] if has_traces else []
    commands = [f"view {folder}", f"status {folder}", *commands]
    say("\nNext:" + "".join(f"\n  warmstart {each}" for each in commands))


def print_plan(plan: "list[SourcePlan]", attempts_per_seed: int) -> None:
    rows = [[each.source, each.tasks, each.traces, ", ".join(each.modes)] for each in plan]
    OUT.print(table(["Source", ">Tasks", ">Traces", "Modes"], rows))
    for each in plan:
        if (most := each.tasks * attempts_per_seed) < each.traces:
            say(f"Warning: {each.source} can give at most {most}. Raise `limit` or `attempts_per_seed`.", "yellow")
    say("\nThe recipe, the data and the sandbox are ready, and the keys are set. No model was called.")


def print_estimate(made: "Estimate") -> None:
    def span(interval: "Interval | None", show: Callable[[float], str]) -> str:
        return f"{show(interval.value)} ({show(interval.low)} to {show(interval.high)})" if interval else "unknown"

    say(f"The pilot made {made.pilot_traces} of {made.target} traces for {money(made.pilot_dollars)}.\n", "bold")
    rows = [
        [name, f"{each.kept} of {each.attempts}", span(each.dollars_per_trace, money), each.target, supply]
        for name, each in made.sources.items()
        for supply in [span(each.supply, "{:,.0f}".format)]
    ]
    OUT.print(table(["Source", ">Kept", "Each further trace", ">Target", "Can give at most"], rows))
    more = "" if made.enough_tasks == "yes" else ". For more, raise `limit` or `attempts_per_seed`, or add a source"
    say(f"\nA trace:       {span(made.dollars_per_trace, money)}, over the whole run")
    say(f"All {made.target:,}:".ljust(14) + f" {span(made.dollars, money)}, the pilot included")
    say(f"Time left:     {span(made.seconds, duration)}, with {made.concurrency} in flight, after start-up")
    say(f"Enough tasks:  {made.enough_tasks}{more}")
    say("\nRanges are 90% intervals. `warmstart generate` goes on from the pilot.", "dim")
    for warning in made.warnings:
        say(f"\nWarning: {warning}", "yellow")
