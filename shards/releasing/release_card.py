"""The card of a merged or public release, which says what came from where."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...core.text import Json, render
from ..dataset import PARTS
from ..export import Exported
from ..publishing import dataset_card
from .merge import ChosenTrace, Merge
from .merge_inputs import MergedRun

_CARD = Path(__file__).parents[1] / "templates" / "release_card.jinja"


class _Input(NamedTuple):
    name: str
    splits: dict[str, int]
    benchmarks: list[str]
    agents: list[str]
    recipe: Json | None
    warmstart: str | None
    card: str | None


def write_card(
    to: Path, format: str, done: Exported, merge: Merge, chosen: list[ChosenTrace], *, answers: bool
) -> None:
    """`chosen` are the labelled traces. `answers` says that they are the test split of a public release."""
    modes = Counter(each.row.label.mode for each in chosen)
    inputs = [_input(run, done, to, f"{PARTS}/{number}/README.md") for number, run in enumerate(merge.runs, start=1)]
    text = render(
        _CARD,
        done=done,
        format=format,
        answers=answers,
        inputs=inputs,
        terms=list(dict.fromkeys(_terms(merge.runs))),
        modes=[(mode, modes[mode.code]) for mode in merge.taxonomy.modes if modes[mode.code]],
        natural=sum(each.row.natural for each in chosen),
        built_in=dataset_card.built_in_systems(),
        cell=dataset_card.cell,
    )
    # A format may have written a card of its own, which stays on top.
    with (to / "README.md").open("a", encoding="utf-8") as file:
        file.write(f"{dataset_card.header(to) if format == 'parquet' else ''}\n{text}\n")


def _input(run: MergedRun, done: Exported, to: Path, card: str) -> _Input:
    """A run's agents are those of its recipe. Those of its traces would tell whose steps are labelled."""
    manifest = run.dataset and run.dataset.manifest
    recipe, agents = manifest and dataset_card.for_readers(manifest.recipe), []
    if recipe:
        own = [source.get("agent") or recipe["models"]["agent"] for source in recipe["sources"]]
        agents = sorted({each["model"] for each in own})
        agents += [f"{each['model']} as {speaker}" for speaker, each in recipe["models"]["speakers"].items()]
    benchmarks = sorted({row.task.name[0] for row in run.traces})
    version = manifest and manifest.packages.get("warmstart")
    card_there = card if (to / card).exists() else None
    return _Input(run.name, done.inputs.get(run.name, {}), benchmarks, agents, recipe, version, card_there)


def _terms(runs: list[MergedRun]) -> Iterator[tuple[str, str | None, str | None, bool]]:
    """Cards of one name may differ between runs, and each is then listed."""
    for run in runs:
        for name in sorted({row.task.name[0] for row in (*run.traces, *run.seeds)}):
            terms: Json = run.dataset.benchmark_terms(name) if run.dataset else {"shareable": True}
            shareable = terms["shareable"] and all(row.shareable for row in run.traces if row.task.name[0] == name)
            yield name, terms.get("licence"), terms.get("source"), shareable
