"""The test split of a public release: which traces it has, and that no earlier one loses its answers."""

import json
from contextlib import suppress
from itertools import product
from pathlib import Path

from ...core.errors import InputError, log
from ...core.records import digest
from ...core.text import Json
from ..corpus import Corpus
from ..export_destination import local_folder
from ..schema import Trace
from .merge import ChosenTrace, Merge
from .withheld_rows import blinded, withheld_in

TEST = "test"
ANSWERS = "answers.jsonl"
"""In the folder of the answers: each label, for a scorer that has no warmstart."""


def choose_test_traces(merge: Merge) -> list[ChosenTrace]:
    """It gives them their public ids. Two traces of one seed part at a labelled step, so only one is taken.

    So do two whose seeds begin alike, and one whose seed grew from the other's: a decoy, or a search's rerun.
    """
    tests = [each for each in merge.chosen() if each.row.split == TEST]
    if not tests:
        raise InputError(
            f"--public hides the labels of the split `{TEST}`, and no labelled trace is in it. Give the recipe "
            "`splits: {train: 0.8, test: 0.2}`, and run `warmstart generate` again, which keeps what was paid for."
        )
    taken, chosen = set[object](), list[ChosenTrace]()
    # By a hash that stays private, so that the choice favours no step, no mode and no input.
    for each in sorted(tests, key=lambda each: digest(each.row.own_id, each.row.content, each.row.models)):
        run, row = each
        trace: Trace = merge.spool.get(row.at)
        # Only a store names the source. Without it, the question tells two sources' tasks of one id apart.
        stored = run.dataset and not run.dataset.lacks_store and run.dataset.attempt(row.id)
        source = stored.seed.source if stored else (trace.system, row.models and row.models[0])
        tasks = row.task.marks(by_question=not row.task.problem)
        marks = {(run, source, row.task.name, trace.question), *product(tasks, row.openings)}
        if taken.isdisjoint(marks):
            taken |= marks
            run.new_ids[row.id] = blinded(trace).id
            chosen.append(each)
    if spare := len(tests) - len(chosen):
        log.warning(
            f"Left out {spare} of the {len(tests)} test traces, since two of one task that have the same source or "
            "begin alike can show where one went wrong. For more, run more tasks with a lower `attempts_per_seed`."
        )
    return chosen


def check_answers_kept(answers: Path, labels: list[Json], to: Path | str) -> None:
    """New `labels` may drop or change only those of the release that they replace on this machine."""
    if not (path := answers / ANSWERS).is_file():
        return
    try:
        new = {each["id"]: each for each in labels}
        lost = {each["id"] for each in map(json.loads, path.read_bytes().splitlines()) if new.get(each["id"]) != each}
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} cannot be read, and would be replaced. Give --answers a new folder.") from None
    if lost and (release := local_folder(to)):
        with suppress(InputError):
            lost -= {run.id for _, run in withheld_in(Corpus(release, needs_labels=False))}
    if lost:
        raise InputError(
            f"{answers} holds {len(lost)} label(s) of an earlier release, which these answers lack and would replace. "
            "Give --answers a new folder, or delete that one if nobody is scored on that release any more."
        )
