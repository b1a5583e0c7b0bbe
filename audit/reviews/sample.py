"""The traces that reviewers see. It depends on the dataset alone, so all of them see the same ones."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...core.records import digest, digest_bytes
from ...shards.corpus import Corpus, RowLocation
from ...shards.parquet_files import read_columns
from ...shards.schema import Run
from .stored_reviews import PARTS, Label


class SampledTrace(NamedTuple):
    """All that is kept of a trace until it is opened."""

    place: RowLocation
    id: str
    mode: str
    benchmark: str
    system: str
    task_id: str

    @classmethod
    def of(cls, run: Run, place: RowLocation, mode: str | None = None) -> "SampledTrace":
        return cls(place, run.id, mode or "", run.benchmark, run.system, run.task_id)

    @property
    def task(self) -> tuple[str, str]:
        return self.benchmark, self.task_id


Reviewed = Callable[[SampledTrace], bool]
"""Whether the reviewer has said something of a trace."""


def draw(corpus: Corpus, size: int, reviewed: Reviewed = lambda _: False) -> list[SampledTrace]:
    sampled = {each.id: each for each in _sampled(corpus)}.values()
    if sampled:
        return spread(sampled, size, reviewed)
    if corpus.dataset and not corpus.files:
        raise InputError(
            f"{corpus.root} had no traces when `generate` last ended. If it is going on again or was cut short, "
            "`warmstart view` and `warmstart status` show the run as it is now."
        )
    raise InputError(f"{corpus.root} has no trace that can be read. `warmstart audit` says why.")


def spread(sampled: Iterable[SampledTrace], size: int, reviewed: Reviewed) -> list[SampledTrace]:
    """No task comes again while another is unused, since one trace's label gives hints to the next of its task.

    Release 0.1.0 drew with no regard to tasks. What a reviewer has done of that sample stays in theirs.
    """
    pool = _shuffled(sampled, "draw")
    drawn = _in_turn(pool, size, lambda each: each.task)
    chosen = set(drawn)
    earlier = [each for each in _in_turn(pool, size, lambda each: each.id) if each not in chosen and reviewed(each)]
    if earlier:
        # They take the places of untouched traces: those of their own tasks, and then the last that were drawn.
        tasks = {each.task for each in earlier}
        spare = sorted((each for each in drawn[::-1] if not reviewed(each)), key=lambda each: each.task not in tasks)
        chosen = chosen.difference(spare[: len(earlier)]).union(earlier[: len(spare)])
    # In the order of the draw, the modes would come round in a cycle.
    return _shuffled(chosen, "show")


def labels_now(corpus: Corpus, sampled: Iterable[SampledTrace]) -> dict[str, Label]:
    """By id, as the files have them now. A row that cannot be read is left out."""
    labels = {}
    if corpus.dataset:
        for file in {each.place.file for each in sampled}:
            with suppress(InputError):
                for row in read_columns(corpus.root / file, ["id", *PARTS]):
                    labels[row["id"]] = Label.model_construct(
                        who=row["who"], when=row["when"], mode=row["mode"] or None
                    )
        return labels
    for each in sorted(sampled):
        with suppress(InputError, OSError):
            trace = corpus.entry(each.place).trace
            labels[trace.id] = Label.label_of(trace)
    return labels


def _shuffled(sampled: Iterable[SampledTrace], salt: str) -> list[SampledTrace]:
    return sorted(sampled, key=lambda each: digest_bytes(ascii((salt, each.id)).encode()))


def _in_turn(pool: list[SampledTrace], size: int, once: Callable[[SampledTrace], object]) -> list[SampledTrace]:
    """Modes take turns, and within a mode its sources do. So a larger sample holds every smaller one.

    A round takes one trace for each value of `once`, and the next round begins when no unused value is left.
    """
    if size >= len(pool):
        return pool
    left: dict[str, dict[tuple[str, str], list[SampledTrace]]] = defaultdict(lambda: defaultdict(list))
    for each in pool:
        left[each.mode][each.benchmark, each.system].append(each)
    drawn, turns, counts = dict[SampledTrace, None](), Counter[object](), Counter(map(once, pool))
    while len(drawn) < size:
        unused = set(+counts)
        waiting = {mode: {source: iter(each) for source, each in sources.items()} for mode, sources in left.items()}
        while unused and len(drawn) < size:
            mode = min(waiting, key=lambda mode: turns[mode])
            source = min(waiting[mode], key=lambda source: turns[mode, source])
            if found := next(
                (each for each in waiting[mode][source] if once(each) in unused and each not in drawn), None
            ):
                drawn[found] = None
                unused.remove(once(found))
                counts[once(found)] -= 1
                turns.update([mode, (mode, source)])
            else:
                del waiting[mode][source]
                if not waiting[mode]:
                    del waiting[mode]
    return [*drawn]


def _sampled(corpus: Corpus) -> Iterator[SampledTrace]:
    if corpus.kind in ("whowhen", "logs"):
        for entry in corpus.entries(lambda _: None):
            yield SampledTrace.of(entry.trace, entry.place, entry.trace.mode)
    else:
        corpus.warn_of_lost()
        for file in corpus.whole_files:
            yield from (_in_shard if corpus.kind == "warmstart" else _in_release)(corpus, file)


def _in_shard(corpus: Corpus, file: str) -> Iterator[SampledTrace]:
    rows = read_columns(corpus.root / file, list(SampledTrace._fields[1:]))
    return (SampledTrace(RowLocation(file, at), **row) for at, row in enumerate(rows))


def _in_release(corpus: Corpus, file: str) -> Iterator[SampledTrace]:
    with (corpus.root / file).open("rb") as lines:
        at = 0
        for line in lines:
            # Naming the rows that cannot be read is the audit's job.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                row = json.loads(line)
                named = (row["id"], _decoded(row["ground_truth"])["mode"], row["benchmark"], row["framework"])
                task = (_decoded(row.get("extras")) or {}).get("task_id") or digest(_decoded(row["task"]))
                yield SampledTrace(RowLocation(file, at), *map(str, (*named, task)))
            at += len(line)


def _decoded(column: Any) -> Any:
    return json.loads(column) if column and isinstance(column, str) else column
