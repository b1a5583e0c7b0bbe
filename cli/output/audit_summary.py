"""An audit on the terminal."""

from collections import Counter
from typing import TYPE_CHECKING

from ...audit.checks.integrity import CHECKS, Flag
from ...core.text import shorten
from .terminal import OUT, say, table

if TYPE_CHECKING:
    from ...audit.examine import Audit

LISTED = 10


def print_flags(flags: list[Flag], verb: str) -> None:
    counts = ", ".join(f"{check} {count:,}" for check, count in Counter(flag.check for flag in flags).most_common())
    say(f"{verb} {len({flag.place for flag in flags}):,} trace(s)" + (f", by check: {counts}." if flags else "."))
    for flag in flags[:LISTED]:
        say(f"  {flag.id}: {_one_line(flag.reason)}")
    if len(flags) > LISTED:
        say(f"  And {len(flags) - LISTED:,} more reasons, which --json lists.", "dim")


def print_audit(found: "Audit") -> None:
    # Here, so that `export` does not wait for scikit-learn.
    from ...audit.checks.shortcuts import NAMES, TOO_FEW
    from .retest_summary import print_retest

    say(found.verdict, {"good": "bold green", "unsure": "bold yellow", "bad": "bold red"}[found.tone])
    for each in found.fit_reasons:
        say(f"- {each.reason}")
        say(f"  What to do: {each.what_to_do}", "dim")
    if found.fit_to_publish == "yes" and found.not_checked:
        say(f"Not checked: {'; '.join(found.not_checked)}.")
    if found.above_chance:
        say("\nShortcuts that beat chance", "bold")
        say("\n".join(found.above_chance.values()))
    if found.retest:
        print_retest(found.retest)
    _print_baseline(found)
    say()
    results = [(CHECKS[name][0], check) for name, check in found.integrity.items()]
    OUT.print(table(["Integrity", "Rows that pass"], results))
    for name, own in [*([("All systems", found)] if len(found.systems) > 1 else []), *found.systems.items()]:
        say(f"\n{name}: {own.traces:,} trace(s) from {own.tasks:,} task(s)", "bold")
        if own is not found:
            say(own.about_speakers())
        rows = [
            (
                NAMES[key],
                f"{each.share:.1%}",
                f"{each.low:.1%} to {each.high:.1%}",
                f"{each.chance:.1%}",
                f"{each.traces:,}",
            )
            for key, each in own.intervals.items()
        ]
        if rows:
            OUT.print(table(["Shortcut", ">Right", ">95% interval", ">By chance", ">Traces"], rows))
        if "text_probe" not in own.intervals:
            say(f"Too few traces{' in each system for the probe' if rows else ''}: {TOO_FEW}.")
        elif own.words and own.intervals["text_probe"].beats_chance:
            say(f"The probe leans on: {', '.join(own.words)}")
    if judged := found.plausibility:
        say(f"\nPlausibility, model-labelled by {judged.judge}", "bold")
        for name, rated in (("Injected steps", judged.injected), ("Natural failures", judged.natural)):
            say(f"{name}: " + (f"{rated.mean:.1f} of 5, over {rated.rated:,}" if rated else "not checkable"))
        for name, blind in (("a natural error", judged.like_with_like), ("the original", judged.blind)):
            if blind:
                span = "{:.0%} to {:.0%}".format(*blind.interval)
                say(f"Told from {name}, blind: {blind.share:.0%} of {blind.pairs:,} pairs ({span}; chance is 50%)")
            else:
                say(f"Told from {name}, blind: not checkable")
        say(f"Unreadable replies: {judged.unreadable}. Errors: {judged.errored}. Not yet judged: {judged.unjudged}.")
    if people := found.agreement:
        say(f"\nReviews of {people.traces:,} trace(s)", "bold")
        rows = [
            (
                name,
                tally.verdicts,
                *(_or_dash(share, ".0%") for share in (tally.who, tally.when, tally.mode, tally.fair)),
                _or_dash(tally.plausibility, ".1f"),
            )
            for name, tally in [*people.reviewers.items(), ("All", people.overall)]
        ]
        if kappa := people.kappa:
            who, when, mode, rating = (
                _or_dash(each, ".2f") for each in (kappa.who, kappa.when, kappa.mode, kappa.plausibility)
            )
            rows.append(("Fleiss' kappa (shared traces)", kappa.traces, who, when, mode, "-", rating))
        OUT.print(
            table(["Agrees with the label", ">Reviews", ">Who", ">When", ">Mode", ">Fair", ">Plausibility"], rows)
        )
    if found.comments:
        say(f"\n{len(found.comments):,} comment(s) by reviewers", "bold")
        for each in found.comments[:LISTED]:
            say(f"  {each.reviewer}, on {each.id}: {_one_line(each.text)}")
        if len(found.comments) > LISTED:
            say(f"  And {len(found.comments) - LISTED:,} more, which --json lists.", "dim")
    if found.flags:
        say()
        print_flags(found.flags, "Flagged")


def _print_baseline(found: "Audit") -> None:
    from ...audit.checks.baseline import SPREADS
    from ...audit.checks.shortcuts import GAP_NAMES

    if found.against:
        say("\n" + "\n".join(found.against))
    for system, own in found.baseline.items():
        if not (told := own.tell_apart):
            continue
        say(f"\n{system}: {own.injected:,} injected against {own.natural:,} natural failure(s)", "bold")
        if told.score and told.interval:
            span = "{:.2f} to {:.2f}".format(*told.interval)
            say(f"Tell apart, by the words of their {told.reads}: {told.score:.2f} ({span}; 0.5 is alike)")
        else:
            say(f"Tell apart: {told.not_checkable}.")
        rows = [
            (GAP_NAMES[name], f"{gap.injected.share:.1%}", f"{gap.natural.share:.1%}", gap.easier)
            for name, gap in own.shortcuts.items()
        ]
        if rows:
            OUT.print(table(["Shortcut", ">Injected", ">Natural", "Easier if injected"], rows))
        apart = (
            f"{SPREADS[name].lower()} {each.distance:.0%}{' (differ)' * each.differs}"
            for name, each in own.spreads.items()
        )
        say(f"How far apart they lie: {', '.join(apart)}")
    owned = found.owned_up
    counts = (("injected", owned.injected, owned.injected_traces), ("natural", owned.natural, owned.natural_traces))
    if said := [f"{count:,} of {traces:,} {origin}" for origin, count, traces in counts if traces]:
        say(f"\nA later step owns up in {' and '.join(said)} trace(s).")


def _one_line(text: str) -> str:
    return shorten(" ".join(text.split()), 300)


def _or_dash(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
