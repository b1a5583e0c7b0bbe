"""Whether a dataset is fit to publish: the reasons against it, and what to do about each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from ...core.records import Record
from ..judging.plausibility_results import Plausibility
from .baseline import OFTEN_OWNED, Comparison
from .integrity import CheckCount, Flag
from .origin_probe import ALIKE
from .shortcuts import MIN_TRACES, NAMES

Fitness = Literal["yes", "no", "unknown"]

_MORE = "Raise `traces` or `natural` in the recipe and run it again, or give --against more natural failures."
_SPREAD = "Spread the errors over the steps as natural ones are, with the recipe's `steps` or a profile's `positions`."
_REWORD = "Read the words that the report lists. Try more `candidates`, another `forge` or decoys, or raise `natural`."
_REMEDIES = {
    "last_step": "Lower `max_terminal_share`, and inject at earlier steps.",
    "best_position": _SPREAD,
    "length_outlier": "Raise `candidates`, so that a step of the usual length can be chosen, or try `forge: edit`.",
    "text_probe": "Read the most suspect traces in the report. Decoys, which are harmless injected errors, weaken it.",
    "commonest_speaker": "Spread the errors over the speakers as natural ones are, with a profile's `speakers`.",
    "owned_up": "Leave out the traces in the JSON's `owned_up.ids`. Choose modes that the agent does not notice, or "
    "raise `natural`.",
}


class FitReason(Record):
    """One thing that keeps a dataset from being fit to publish."""

    check: str
    fit: Literal["no", "unknown"]
    """`no` for a fault that was found, and `unknown` for what could not be measured."""
    reason: str
    what_to_do: str


def fitness(reasons: Sequence[FitReason]) -> Fitness:
    return "no" if any(each.fit == "no" for each in reasons) else "unknown" if reasons else "yes"


def working(shortcut: str) -> str:
    return "a later step owns up" if shortcut == "owned_up" else f"the {NAMES[shortcut].lower()} is right"


def about_rows(traces: int, flags: Sequence[Flag], *, opinion_only: bool) -> Iterator[FitReason]:
    """`opinion_only`: no error is injected and no label has evidence, so the audit has nothing to test."""
    if flags:
        counts = ", ".join(f"{name} {n:,}" for name, n in Counter(flag.check for flag in flags).most_common())
        reason = f"{len({flag.place for flag in flags}):,} trace(s) are flagged ({counts})."
        fix = "Leave them out with `warmstart export --drop-flagged`, and publish that."
        yield FitReason(check="flagged", fit="no", reason=reason, what_to_do=fix)
    if not traces:
        yield FitReason(check="empty", fit="no", reason="No trace can be read.", what_to_do="Generate some first.")
    elif opinion_only:
        reason = "The labels come with no rollouts or controls, so the audit cannot tell whether they are right."
        fix = "Have people check a sample with `warmstart review`, and publish how often they agree."
        yield FitReason(check="no_evidence", fit="unknown", reason=reason, what_to_do=fix)


def about_evidence(check: CheckCount) -> Iterator[FitReason]:
    """For a format that records evidence."""
    if check.unchecked:
        reason = f"The evidence leaves {check.unchecked:,} label(s) open: {check.why_unchecked}."
        fix = (
            "Generate with a `checker` in `models`, `evidence.controls` of 1 or more, and no `not_at_fault` in "
            "`allow`. Or have people check a sample with `warmstart review`, and publish how often they agree."
        )
        yield FitReason(check="unchecked", fit="unknown", reason=reason, what_to_do=fix)


def about_baseline(systems: dict[str, Comparison]) -> Iterator[FitReason]:
    if lacking := [name for name, own in systems.items() if not own.natural]:
        reason = (
            f"There is no baseline for {', '.join(lacking)}: with no natural failures of the same system, "
            "the audit cannot say whether the injected errors stand out."
        )
        fix = (
            "Set `natural: 0.5` in the recipe. If that gives none, add tasks that the agent sometimes fails. Or name "
            "logs of the same system's own failures with --against DATA."
        )
        yield FitReason(check="no_baseline", fit="unknown", reason=reason, what_to_do=fix)
    for name, own in systems.items():
        if not own.natural_labelled and own.owned_up >= OFTEN_OWNED * own.injected:
            reason = f"{name}: a later step owns up in {own.owned_up:,} of {own.injected:,} injected traces."
            yield FitReason(check="owned_up", fit="unknown", reason=reason, what_to_do=_REMEDIES["owned_up"])
        if own.natural:
            yield from _about_system(name, own)


def about_judge(judged: Plausibility | None) -> Iterator[FitReason]:
    if judged and (test := judged.like_with_like) and test.interval[0] > 0.5 and (judged.tell_apart or 0) > ALIKE:
        reason = (
            f"{judged.judge} picks the injected error out from a natural one in {test.share:.0%} of {test.pairs:,} "
            "pairs (model-labelled)."
        )
        fix = (
            "Read its reasons in the JSON's `plausibility.pairs`. Try another injector or `forge`, or raise `natural`."
        )
        yield FitReason(check="judge", fit="no", reason=reason, what_to_do=fix)


def _about_system(system: str, own: Comparison) -> Iterator[FitReason]:
    if (told := own.tell_apart) and told.score and told.score > ALIKE:
        words = f" The probe goes by: {', '.join(told.words[:5])}." if told.words else ""
        reason = f"{system}: injected errors can be told from natural ones by their words ({told.score:.2f}).{words}"
        yield FitReason(check="tell_apart", fit="no", reason=reason, what_to_do=_REWORD)
    for name, gap in own.shortcuts.items():
        if gap.easier != "no":
            ours, theirs = gap.injected.share, gap.natural.share
            shares = f"{working(name)} in {ours:.0%} of injected traces, and in {theirs:.0%} of natural ones"
            if gap.easier == "surely":
                yield FitReason(check=name, fit="no", reason=f"{system}: {shares}.", what_to_do=_REMEDIES[name])
            else:
                yield FitReason(
                    check=name, fit="unknown", reason=f"{system}: {shares}. That may be luck.", what_to_do=_MORE
                )
    if not own.natural_labelled:
        reason = f"{system}: no shortcut has a baseline, since the {own.natural:,} natural failure(s) have no labels."
        fix = f"Label {MIN_TRACES} or more of the logs with `warmstart review`, or set `natural` in the recipe."
        yield FitReason(check="no_labels", fit="unknown", reason=reason, what_to_do=fix)
    elif why := own.not_checkable or (told and told.not_checkable):
        what = "the shortcuts were not compared" if own.not_checkable else "`tell_apart` is not known"
        yield FitReason(check="too_few", fit="unknown", reason=f"{system}: {what}, with {why}.", what_to_do=_MORE)
