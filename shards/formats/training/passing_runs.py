"""The passing runs that `sft --with-seeds` adds: the rows of seeds/."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ....core.errors import InputError, log
from ....core.store import DamagedFile
from ...dataset import Dataset
from ...parquet_files import SHARD_GLOB, from_plain, is_shard, read_plain, split_in
from ...schema import Run
from ..lost_rows import REWRITE


def passing_runs(datasets: Sequence[Dataset]) -> Iterator[tuple[str, Run]]:
    """Each once, with its split. Raises InputError if there is none."""
    if not datasets:
        raise InputError(
            "--with-seeds adds the passing runs in a run's seeds/, and this DATA is no run of warmstart. "
            "Name a run's `out` or its export as `parquet`, or leave --with-seeds out."
        )
    seen = set[str]()
    for dataset in datasets:
        for split, run in _clean_seeds(dataset):
            if run.id not in seen:
                seen.add(run.id)
                yield split, run
    if not seen:
        raise InputError(f"--with-seeds found no passing run in {datasets[0].out / 'seeds'}. {REWRITE}")


def _clean_seeds(dataset: Dataset) -> Iterator[tuple[str, Run]]:
    """A seed with a decoy holds an error, so it is no example of a run in which nothing is wrong."""
    clean, decoys = 0, 0
    for path in filter(is_shard, sorted(dataset.out.glob(f"seeds/{SHARD_GLOB}"))):
        with suppress(DamagedFile):
            # Only the columns that seeds share with traces are kept, and those are brought up to date alike.
            for row in read_plain(path):
                if row["decoy_steps"]:
                    decoys += 1
                    continue
                clean += 1
                yield split_in(path), from_plain(Run, {name: row[name] for name in Run.model_fields if name in row})
    if clean < (admitted := dataset.manifest.funnel.seeds.get("admitted", 0)):
        log.warning(f"Only {clean} of the {admitted} seeds in {dataset.out / 'seeds'} can be read. {REWRITE}")
    if decoys:
        log.warning(f"Left out {decoys} seed(s) with a decoy, since they pass and yet hold an error.")
