"""Refusing a merge in which a task would lie in two splits."""

from collections import defaultdict

from ...core.errors import InputError
from .merge_inputs import MergedRun, SpooledRow


def check_splits(runs: list[MergedRun], secret: str | None) -> None:
    """Seeds count too, if they are written. Within one run, only a crossing of the `secret` split is refused."""
    by_question = not all(map(_has_problems, runs))
    places: defaultdict[object, dict[tuple[MergedRun, str], SpooledRow]] = defaultdict(dict)
    for run in runs:
        for row in (*run.traces, *run.seeds):
            for key in row.task.marks(by_question=by_question):
                # A run that knows its problems needs no guess, and two of its sources may number their tasks alike.
                within = key == row.task.problem or not row.task.problem
                for (other, split), earlier in places[key].items():
                    if split != row.split and (other is not run or (within and secret in (split, row.split))):
                        raise InputError(_crossing(other, earlier, run, row))
                places[key].setdefault((run, row.split), row)


def check_withheld(given: list[MergedRun], written: list[MergedRun]) -> None:
    """The unlabelled rows of a public release are not written, but judges are still tested on their tasks."""
    for release in (run for run in given if run.withheld):
        hidden = {key: row for row in release.withheld for key in row.task.marks() if key not in release.open_marks}
        for run in written:
            for row in (*run.traces, *run.seeds) if run.corpus is not release.corpus else ():
                for earlier in filter(None, map(hidden.get, row.task.marks())):
                    if earlier.split != row.split:
                        raise InputError(
                            f"{_both_places(release, earlier, run, row)} The public release has it with no label. "
                            f"Leave it out of {run.name}, or give that run the `seed` and `splits` of the release's."
                        )


def _has_problems(run: MergedRun) -> bool:
    return bool(run.dataset and not run.dataset.lacks_store)


def _crossing(first: MergedRun, earlier: SpooledRow, second: MergedRun, row: SpooledRow) -> str:
    if first is second:
        fix = "Its labelled rows would also give away where the others went wrong. Put all its rows in one split."
    elif not (_has_problems(first) and _has_problems(second)):
        fix = "Remove it from one of them, or export them apart. DATA that has no splits is written as train."
    elif earlier.task.problem != row.task.problem:
        fix = "It is worded differently in each, and splits go by wording. Leave it out of one recipe's `tasks`."
    elif len({run.dataset and run.dataset.manifest.recipe.get("seed") for run in (first, second)}) > 1:
        fix = (
            "Splits go by the recipe's `seed`, which a run cannot change. Leave the tasks that they share out of one "
            "recipe's `tasks`, or make one run anew with the other's `seed` and `splits`."
        )
    else:
        fix = (
            "Give both recipes the same `splits`, and run `warmstart generate` on each again, which moves its rows "
            "and keeps what was paid for."
        )
    return f"{_both_places(first, earlier, second, row)} {fix}"


def _both_places(first: MergedRun, earlier: SpooledRow, second: MergedRun, row: SpooledRow) -> str:
    one, other = ("/".join(each.task.name) for each in (earlier, row))
    return (
        f"The task {one} is in the split {earlier.split} of {first.name} and{f', as {other},' * (other != one)} in the "
        f"split {row.split} of {second.name}, so a judge could be tested on what it was trained on."
    )
