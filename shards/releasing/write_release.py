"""Export a merge: whole, or as a public release with its answers apart."""

import tempfile
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError, log
from ..export import Exported, MergeHooks, check_options, export
from ..formats.helpers import append_line
from .merge import ChosenTrace, Merge
from .merge_inputs import MergeInput, read_inputs
from .merged_dataset import MergedDataset
from .release_card import write_card
from .row_spool import RowSpool
from .withheld_rows import blinded
from .withheld_split import ANSWERS, TEST, check_answers_kept, choose_test_traces

_PUBLIC_FORMATS = ("parquet", "atif")
_NEEDS_LABELS = {
    "whowhen-pro": "its harness reads the `ground_truth` of every row",
    "whowhen": "its readers need the `mistake_step` of every log",
}


class ReleaseOptions(NamedTuple):
    """How a merge is written."""

    format: str
    version: str | None = None
    answers: Path | None = None
    """If it is given, the release is public, and the labels of its test split go there."""
    with_seeds: bool = False

    def check(self) -> None:
        check_options(self.format, self.version, with_seeds=self.with_seeds)
        if self.answers and self.format not in _PUBLIC_FORMATS:
            why = _NEEDS_LABELS.get(self.format, "it is training data, whose every row is made from its label")
            raise InputError(
                f"--public cannot write {self.format}, since {why}. Use {' or '.join(_PUBLIC_FORMATS)}. An export of "
                "that release, in any format, then holds only its labelled splits."
            )


def write_release(inputs: Sequence[MergeInput], to: Path | str, options: ReleaseOptions) -> Exported:
    is_parquet = options.format == "parquet"
    if is_parquet and (other := next((each.corpus for each in inputs if not each.corpus.dataset), None)):
        raise InputError(f"`parquet` copies runs of warmstart, and {other.path} is none. Choose another format.")
    with tempfile.TemporaryFile() as file:
        spool = RowSpool(file)
        runs = read_inputs(inputs, spool, with_tables=is_parquet or options.with_seeds)
        unlabelled = {row.id for run in runs for row in run.withheld} - {row.id for run in runs for row in run.traces}
        merge = Merge(runs, spool, secret=TEST if options.answers else None)
        if unlabelled:
            log.warning(f"Left out {len(unlabelled)} trace(s) that have no label. Their release's answers hold them.")
        if options.answers:
            return _write_public(merge, to, options.answers, options)
        return _write(merge, merge.chosen(), to, options)


def _write_public(merge: Merge, to: Path | str, answers: Path, options: ReleaseOptions) -> Exported:
    tests = choose_test_traces(merge)
    labels = [trace.model_dump(include={"id", "who", "when", "mode"}) for _, trace in merge.traces(tests)]
    check_answers_kept(answers, labels, to)

    def list_labels(folder: Path) -> None:
        for label in labels:
            append_line(folder / ANSWERS, label)

    def write_answers(_: Path) -> None:
        """When the release is whole and not yet in place, so that none is ever published whose answers are lost."""
        try:
            _write(merge, tests, answers, options, splits={TEST}, then=list_labels)
        except InputError as error:
            raise InputError(f"The answers: {str(error).replace('--to', '--answers')}") from None

    labelled = [each for each in merge.chosen() if each.row.split != TEST]
    splits = {row.split for run in merge.runs for row in (*run.traces, *run.seeds)} - {TEST}
    return _write(merge, labelled, to, options, splits=splits, withheld=tests, then=write_answers)


def _write(
    merge: Merge,
    labelled: list[ChosenTrace],
    to: Path | str,
    options: ReleaseOptions,
    *,
    splits: set[str] | None = None,
    withheld: Sequence[ChosenTrace] = (),
    then: Callable[[Path], None] = lambda folder: None,
) -> Exported:
    """With `splits`, nothing is written of the tasks of any other, but for the `withheld` traces without labels."""

    def finish(folder: Path, done: Exported) -> None:
        write_card(folder, options.format, done, merge, labelled, answers=splits == {TEST})
        then(folder)

    hooks = MergeHooks(
        input_of={each.id: each.run.name for each in (*labelled, *withheld)},
        repeats=merge.repeats,
        write=MergedDataset(merge, labelled, splits).write if options.format == "parquet" else None,
        finish=finish,
    )
    context = merge.context(labelled)._replace(
        with_seeds=options.with_seeds, version=options.version, withheld=(TEST,) if withheld else ()
    )
    traces = chain(merge.traces(labelled), ((split, blinded(trace)) for split, trace in merge.traces(withheld)))
    return export(traces, options.format, to, context, hooks)
