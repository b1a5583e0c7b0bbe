"""The test split of a public release: which traces it has, and what is left of each."""

from collections.abc import Iterator

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from ...core.errors import InputError, log
from ...core.records import digest
from ...core.store import DamagedFile
from ...core.text import Json
from ..dataset import Dataset
from ..parquet_files import from_plain, read_plain, shard_names, split_in
from ..schema import Run, Trace
from .merge import ChosenTrace, Merge

TEST = "test"
ANSWERS = "answers.jsonl"
"""In the folder of the answers: each label, for a scorer that has no warmstart."""


def blinded(run: Run) -> Trace:
    """A writer takes traces, so this has a label, but the same one for every run. The real one never reaches it.

    Only a format mode ends in `crash`. The old id hashes the step and the mode, which are few enough to try, so the
    new one hashes nothing but the row.
    """
    shown: Json = {name: getattr(run, name) for name in Run.model_fields} | {"id": "", "termination": "unknown"}
    # Without nulls, so that a column which is added later leaves the ids of old releases as they are.
    shown["id"] = digest(to_jsonable_python(Run(**shown).model_dump(exclude_none=True), bytes_mode="hex"))[:16]
    return Trace(**shown, who=run.steps[0].speaker, when=0, mode=None, provenance=None)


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
        source = run, trace.system, row.models and row.models[0]
        tasks = filter(None, (row.task.name, row.task.problem or row.task.asked))
        marks = {(row.task.name, source), *((task, opening) for task in tasks for opening in row.openings)}
        if taken.isdisjoint(marks):
            taken |= marks
            run.new_ids[row.id] = blinded(trace).id
            chosen.append(each)
    if spare := len(tests) - len(chosen):
        log.warning(
            f"Left out {spare} of the {len(tests)} test traces, since two that share a seed or a prefix show where "
            "one of them went wrong. For more, run more tasks with a lower `attempts_per_seed`."
        )
    return chosen


def withheld_runs(dataset: Dataset) -> Iterator[tuple[str, Trace]]:
    """The rows of a public release that have no label, as `blinded` gave them. An edited one raises DamagedFile."""
    for name in shard_names(dataset.manifest.withheld):
        for row in read_plain(path := dataset.out / "data" / name):
            fault = DamagedFile(f"The row {row.get('id')} of {path} was edited. Download the release again.")
            try:
                trace = blinded(from_plain(Run, {key: row.get(key) for key in Run.model_fields}))
            except (ValidationError, IndexError):
                raise fault from None
            if trace.id != row["id"] or any(row.get(key) is not None for key in {*row} - {*Run.model_fields}):
                raise fault
            yield split_in(path), trace
