"""A merge as one dataset. Its tables are joined, and each run's store and cards stay apart, under parts/.

Two runs may keep different things under one key, so their stores cannot be laid over each other.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from ...core.text import Json
from ...injector.attempt_record import Attempt
from ..dataset import OWN_IDS, PARTS, Dataset, Manifest, TraceIndex
from ..formats.helpers import ExportContext, Traces, save
from ..formats.parquet import card_of, copy_cards, save_taxonomy, write_traces
from ..parquet_files import write_shards
from ..schema import AttemptRow, SeedRow
from .merge import ChosenTrace, Merge, part_with
from .merge_inputs import MergedRun, SpooledRow
from .merged_funnel import funnel_of_rows, summed_funnel, with_traces
from .packed_stores import pack_index, pack_traces, pack_whole

_OF_RECIPE = ("models", "evidence", "allow", "limits", "sandbox", "splits")
_OF_SOURCE = ("benchmark", "system", "name", "agent")
"""What a public release keeps of a recipe. The rest says which modes and steps were wanted, and how many of each."""


class _Part(NamedTuple):
    run: MergedRun
    dataset: Dataset
    seeds: list[SpooledRow]
    attempts: list[SpooledRow]


class MergedDataset:
    """Writes the format `parquet` for a merge."""

    def __init__(self, merge: Merge, chosen: list[ChosenTrace], splits: Collection[str] | None = None) -> None:
        """`chosen` are the labelled traces. With `splits`, nothing is written of the tasks of any other."""
        self._merge, self._splits = merge, splits
        self._parts = [self._part(run, [each for each in chosen if each.run is run]) for run in merge.runs]

    def write(self, traces: Traces, to: Path, context: ExportContext) -> None:
        written = write_traces(traces, to, context)
        withheld = {split: len(ids) for split, ids in written.items() if split in context.withheld}
        self._write_table(to / "seeds", SeedRow)
        self._write_table(to / "attempts", AttemptRow)
        manifests, published = dict[str, Manifest](), list[Attempt]()
        for number, part in enumerate(self._parts, start=1):
            published += (own := [*map(part.dataset.attempt, part.dataset.index.attempts)])
            manifests[part.run.name] = self._write_part(part, own, to / PARTS / str(number))
        attempts = {name: found for part in self._parts for name, found in part.dataset.index.attempts.items()}
        index = TraceIndex(taxonomy=context.taxonomy, attempts=dict(sorted(attempts.items())))
        funnel = summed_funnel({name: each.funnel for name, each in manifests.items()}, published)
        apart = [
            f"The split {name} has {n} more trace(s), whose labels are kept apart." for name, n in withheld.items()
        ]
        last_first = [*reversed(manifests.values())]
        manifest = Manifest(
            recipe=_joint_recipe([each.recipe for each in manifests.values()]),
            packages=last_first[-1].packages,
            traces=_by_split(index),
            export_as={system: name for each in last_first for system, name in each.export_as.items()},
            funnel=funnel.model_copy(update={"warnings": [*funnel.warnings, *apart]}),
            index=pack_index(index, to),
            version=context.version,
            parts=list(manifests),
            withheld=withheld,
        )
        save(to / "manifest.json", manifest.to_file())
        save_taxonomy(context.taxonomy, manifest, to)

    def _part(self, run: MergedRun, chosen: list[ChosenTrace]) -> _Part:
        if self._splits is None:
            return _Part(run, part_with(run, chosen), run.seeds, run.attempts)
        # An attempt goes with its seed or its trace. One that has neither goes by its task's name, which two sources
        # may share. If that name is in no split that we know of, or in another too, the attempt goes nowhere.
        rows = [*run.traces, *run.seeds]
        others = {row.task.name for row in rows if row.split not in self._splits}
        tasks = {row.task.name for row in rows} - others
        seeds = [row for row in run.seeds if row.split in self._splits]
        ids = {row.id for row in rows if row.split in self._splits}
        attempts = [
            row
            for row in run.attempts
            if row.task.name in tasks or row.id in ids or self._merge.spool.get(row.at).seed_id in ids
        ]
        return _Part(run, part_with(run, chosen), seeds, attempts)

    def _write_table(self, folder: Path, shape: type[SeedRow | AttemptRow]) -> None:
        """By id, since the order in which attempts were launched tells what the scheduler lacked then."""
        rows = [(part, row) for part in self._parts for row in (part.seeds if shape is SeedRow else part.attempts)]
        rows.sort(key=lambda pair: (pair[1].split, pair[0].run.id_of(pair[1].id)))
        for split, pairs in groupby(rows, key=lambda pair: pair[1].split):
            write_shards(folder, split, shape, (self._row(*pair) for pair in pairs))

    def _row(self, part: _Part, spooled: SpooledRow) -> Any:
        row, new_id = self._merge.spool.get(spooled.at), part.run.id_of(spooled.id)
        if isinstance(row, SeedRow):
            return row.model_copy(update={"id": new_id})
        published = new_id in part.dataset.index.attempts
        return row.model_copy(update={"id": new_id, "seed_id": part.run.id_of(row.seed_id), "published": published})

    def _write_part(self, part: _Part, published: list[Attempt], to: Path) -> Manifest:
        dataset, old = part.dataset, part.dataset.manifest
        ids = sorted({*dataset.index.attempts, *(part.run.id_of(row.id) for row in (*part.seeds, *part.attempts))})
        save(to / OWN_IDS, json.dumps({name: dataset.own_ids.get(name, name) for name in ids}, indent=0).encode())
        copy_cards(dataset, to)
        if self._splits is None:
            changes = {"index": pack_whole(dataset, dataset.index, to), "funnel": with_traces(old.funnel, published)}
            # A part of a public release has no card of its own.
            if (dataset.out / "README.md").exists() or part.run.corpus.path == dataset.out:
                save(to / "README.md", card_of(dataset).lstrip().encode())
        else:
            funnel = funnel_of_rows(len(part.seeds), [self._row(part, row) for row in part.attempts], published)
            changes = {"index": pack_traces(dataset, dataset.index, to), "funnel": funnel}
            changes |= {"recipe": _public_recipe(old.recipe), "templates": {}}
        manifest = old.model_copy(update=changes | {"traces": _by_split(dataset.index), "version": None})
        save(to / "manifest.json", manifest.to_file())
        return manifest


def _by_split(index: TraceIndex) -> dict[str, int]:
    return dict(sorted(Counter(split for split, _ in index.attempts.values()).items()))


def _public_recipe(recipe: Json) -> Json:
    sources = [{key: source[key] for key in _OF_SOURCE if key in source} for source in recipe["sources"]]
    return {key: recipe[key] for key in _OF_RECIPE if key in recipe} | {"sources": sources}


def _joint_recipe(recipes: list[Json]) -> Json:
    """What readers ask of a recipe. The models and limits are the first run's, and each source names its own agent."""

    def sources() -> Iterator[Json]:
        for recipe in recipes:
            yield from (each | {"agent": each.get("agent") or recipe["models"]["agent"]} for each in recipe["sources"])

    splits = {name: share for recipe in reversed(recipes) for name, share in recipe.get("splits", {}).items()}
    return {key: recipes[0][key] for key in _OF_RECIPE if key in recipes[0]} | {
        "splits": splits,
        "sources": [*sources()],
    }
