"""The traces that reviewers see. It depends on the dataset alone, so all of them see the same ones."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import InputError
from ...core.records import digest_bytes
from ...shards.corpus import Corpus, RowLocation


class SampledTrace(NamedTuple):
    """All that is kept of a trace until it is opened."""

    place: RowLocation
    id: str
    mode: str
    benchmark: str
    system: str


def draw(corpus: Corpus, size: int) -> list[SampledTrace]:
    sampled = {each.id: each for each in _sampled(corpus)}.values()
    if not sampled:
        raise InputError(f"{corpus.root} has no trace that can be read. `warmstart audit` says why.")
    return spread(sampled, size)


def spread(sampled: Iterable[SampledTrace], size: int) -> list[SampledTrace]:
    """Modes take turns, and within a mode its sources do. So a larger sample holds every smaller one."""
    modes = _strata(_shuffled(sampled, "draw"), lambda each: each.mode)
    drawn = _in_turn(_in_turn(_strata(mode, lambda each: (each.benchmark, each.system))) for mode in modes)
    # In the order of the draw, the modes would come round in a cycle.
    return _shuffled(drawn[:size], "show")


def _shuffled(sampled: Iterable[SampledTrace], salt: str) -> list[SampledTrace]:
    return sorted(sampled, key=lambda each: digest_bytes(ascii((salt, each.id)).encode()))


def _strata(sampled: list[SampledTrace], key: Callable[[SampledTrace], object]) -> Iterable[list[SampledTrace]]:
    strata = defaultdict(list)
    for each in sampled:
        strata[key(each)].append(each)
    return strata.values()


def _in_turn(strata: Iterable[list[SampledTrace]]) -> list[SampledTrace]:
    return [each for turn in zip_longest(*strata) for each in turn if each]


def _sampled(corpus: Corpus) -> Iterator[SampledTrace]:
    if corpus.kind in ("whowhen", "logs"):
        for entry in corpus.entries(lambda _: None):
            yield SampledTrace(
                entry.place, entry.trace.id, entry.trace.mode or "", entry.trace.benchmark, entry.trace.system
            )
    else:
        corpus.warn_of_lost()
        for file in corpus.whole_files:
            yield from (_in_shard if corpus.kind == "warmstart" else _in_release)(corpus, file)


def _in_shard(corpus: Corpus, file: str) -> Iterator[SampledTrace]:
    try:
        with pq.ParquetFile(corpus.root / file) as shard:
            rows = shard.read(columns=list(SampledTrace._fields[1:])).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{corpus.root / file} is not a whole shard ({error}). Restore it from a copy.") from None
    return (SampledTrace(RowLocation(file, at), **row) for at, row in enumerate(rows))


def _in_release(corpus: Corpus, file: str) -> Iterator[SampledTrace]:
    with (corpus.root / file).open("rb") as lines:
        at = 0
        for line in lines:
            # Naming the rows that cannot be read is the audit's job.
            with suppress(ValueError, LookupError, TypeError):
                row = json.loads(line)
                truth = json.loads(given) if isinstance(given := row["ground_truth"], str) else given
                yield SampledTrace(
                    RowLocation(file, at), *map(str, (row["id"], truth["mode"], row["benchmark"], row["framework"]))
                )
            at += len(line)
