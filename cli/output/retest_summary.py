"""What a retest found, on the terminal."""

from ...audit.retesting.retest_results import Retest, RetestFigures, RetestShare
from .terminal import OUT, money, say, table

_NAMED = 10


def print_retest(found: Retest) -> None:
    sample = f"{found.traces} of the {found.published} traces, drawn at random, from {found.tasks} task(s)"
    say(f"\nRetest of {sample} · {money(found.dollars)}", "bold")
    if found.traces < found.asked:
        say(f"It is unfinished, so it counts only the first {found.traces} of the {found.asked} drawn.", "yellow")
    if not found.traces:
        return
    rows = {"all": found, **found.by_origin} if len(found.by_origin) > 1 else found.by_origin
    columns = ["Origin", ">Labels that hold", ">Rollouts failed", ">Controls passed"]
    OUT.print(table(columns, [[name, *_cells(figures)] for name, figures in rows.items()]))
    say(
        f"A label holds if its {found.rollouts} fresh rollout(s) all fail and its {found.controls} fresh control(s) "
        "all pass, as the recipe asks. With an agent that fails by chance a true label misses that at times, so read "
        "the two plain rates too. The 95% intervals allow for traces of one task being alike.",
        "dim",
    )
    if found.terminal:
        say(f"{found.terminal} are terminal: no model speaks after the error, so their one rollout is a replay.")
    if found.void:
        causes = ", ".join(f"{count} {cause}" for cause, count in found.void.items())
        say(f"Void runs count neither way: {causes}. {found.undecided} label(s) are left out for want of others.")
    if found.repeated:
        say(f"{found.repeated} run(s) repeated the earlier one word for word, so they add no evidence.", "yellow")
    for each in found.not_holding[:_NAMED]:
        runs = (
            f"{each.rollouts_failed}/{each.rollouts} rollouts failed, {each.controls_passed}/{each.controls} controls"
        )
        say(f"{each.id} ({each.origin}) does not hold: {runs} passed.")
    if len(found.not_holding) > _NAMED:
        say(f"--json names the other {len(found.not_holding) - _NAMED}.")


def _cells(figures: RetestFigures) -> list[str]:
    def cell(rate: RetestShare | None) -> str:
        return f"{rate.count}/{rate.of} {rate.share:.0%} [{rate.low * 100:.0f}-{rate.high * 100:.0f}]" if rate else "-"

    return [*map(cell, (figures.holds, figures.rollouts_failed, figures.controls_passed))]
