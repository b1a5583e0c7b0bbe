"""The rows of a public release that have no label: what is left of each, and reading them back."""

from collections.abc import Iterator
from contextlib import suppress

import yaml
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from ...core.records import digest
from ...core.store import DamagedFile
from ...core.text import Json
from ..corpus import Corpus
from ..dataset import Dataset
from ..export_destination import MANIFEST
from ..parquet_files import from_plain, read_plain, shard_names, split_in
from ..schema import Run, Trace


def blinded(run: Run) -> Trace:
    """A writer takes traces, so this has a label, but the same one for every run. The real one never reaches it.

    Only a format mode ends in `crash`. The old id hashes the step and the mode, which are few enough to try, so the
    new one hashes nothing but the row.
    """
    shown: Json = {name: getattr(run, name) for name in Run.model_fields} | {"id": "", "termination": "unknown"}
    # Without nulls, so that a column which is added later leaves the ids of old releases as they are.
    shown["id"] = digest(to_jsonable_python(Run(**shown).model_dump(exclude_none=True), bytes_mode="hex"))[:16]
    return Trace(**shown, who=run.steps[0].speaker, when=0, mode=None, provenance=None)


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


def withheld_in(corpus: Corpus) -> Iterator[tuple[str, Run]]:
    """Of a release in either format. Any other DATA has none."""
    if corpus.dataset:
        yield from withheld_runs(corpus.dataset)
        return
    splits = set[str]()
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
        splits = {*yaml.safe_load((corpus.root / MANIFEST).read_bytes())["withheld"]}
    for found in corpus.runs(lambda _: None, reviewed=False) if splits else ():
        if found.split and found.split in splits and not found.trace:
            yield found.split, found.run
