"""The passing runs that `sft --with-seeds` adds: the rows of seeds/."""

from collections.abc import Iterator
from contextlib import suppress

from ....core.errors import InputError, log
from ....core.store import DamagedFile
from ...dataset import Dataset
from ...parquet_files import SHARD_GLOB, from_plain, is_shard, read_plain, split_in
from ...schema import SeedRow
from ..helpers import ExportContext
from ..lost_rows import REWRITE


def passing_runs(context: ExportContext) -> Iterator[tuple[str, SeedRow]]:
    """Each with its split. One with a decoy holds an error, so it is no example of a run in which nothing is wrong."""
    if not context.datasets:
        raise InputError(
            "--with-seeds adds the passing runs in a run's seeds/, and this DATA is no run of warmstart. "
            "Name a run's `out` or its export as `parquet`, or leave --with-seeds out."
        )
    clean = decoys = 0
    for split, seed in context.seeds() if context.seeds else _seeds_of(context.datasets[0]):
        if seed.decoy_steps:
            decoys += 1
        else:
            clean += 1
            yield split, seed
    if not clean:
        raise InputError(f"--with-seeds found no passing run in seeds/. {REWRITE}")
    if decoys:
        log.warning(f"Left out {decoys} seed(s) with a decoy, since they pass and yet hold an error.")


def _seeds_of(dataset: Dataset) -> Iterator[tuple[str, SeedRow]]:
    """No trace needs one, so a loss is only named."""
    found = 0
    for path in filter(is_shard, sorted(dataset.out.glob(f"seeds/{SHARD_GLOB}"))):
        with suppress(DamagedFile):
            for row in read_plain(path, SeedRow):
                found += not row["decoy_steps"]
                yield split_in(path), from_plain(SeedRow, row)
    if found < (admitted := dataset.manifest.funnel.seeds.get("admitted", 0)):
        log.warning(f"Only {found} of the {admitted} seeds in {dataset.out / 'seeds'} can be read. {REWRITE}")
