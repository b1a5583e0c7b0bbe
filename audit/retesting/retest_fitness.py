"""What a retest has against publishing a dataset."""

from collections.abc import Iterator

from ..checks.fitness import FitReason
from .retest_results import Retest

SOUND = 0.8
"""The least share of fresh rollouts that fail, and of fresh controls that pass. `holds` is not held to it, since it
falls as a recipe asks for more evidence."""

_REDO = "Raise `evidence` in the recipe and run it again, or use a stronger agent model. Publish the retest's figures."


def about_retest(found: Retest | None) -> Iterator[FitReason]:
    if found is None:
        return
    for origin, own in found.by_origin.items():
        for what, rate in (("rollouts failed", own.rollouts_failed), ("controls passed", own.controls_passed)):
            if rate and rate.share < SOUND:
                span = f"{rate.low:.0%} to {rate.high:.0%}"
                reason = f"In the retest of {origin} traces, only {rate.share:.0%} of fresh {what} ({span})."
                if rate.high < SOUND:
                    yield FitReason(check="retest", fit="no", reason=reason, what_to_do=_REDO)
                else:
                    fix = f"Raise --retest, to learn whether that is chance. {_REDO}"
                    yield FitReason(check="retest", fit="unknown", reason=reason, what_to_do=fix)
    if found.traces < found.asked:
        reason = f"The retest stopped after {found.traces} of {found.asked} traces."
        fix = "Run it again, with a higher --budget-usd if that was spent."
        yield FitReason(check="retest", fit="unknown", reason=reason, what_to_do=fix)
    elif found.undecided * 2 > found.traces:
        reason = f"The retest decided too few labels, since runs were void ({', '.join(found.void)})."
        fix = "See that `warmstart verify` passes on this machine, and retest with another --out."
        yield FitReason(check="retest", fit="unknown", reason=reason, what_to_do=fix)
