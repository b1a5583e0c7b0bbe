"""The built-in cards, modes and profiles as an `out` first had them. An upgrade then changes no request of its run."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import yaml

from ...agents.environment import Environment
from ...agents.system import SNAPSHOT, System
from ...core.cards import is_built_in
from ...core.errors import InputError, log
from ...core.settings_files import read_yaml, validate_settings
from ...core.store import DamagedFile
from ...injector.scheduling.run_plan import RunPlan
from ...models.spend.ledger import Ledger
from ...seeds.benchmark import Benchmark, BenchmarkCard
from ...seeds.source_runner import SourceRunner
from ...shards.dataset import Dataset
from ...shards.publishing.saved_cards import restore_cards
from ...taxonomy.modes import Taxonomy
from ...taxonomy.profiles import Profile
from ..recipe import Recipe, SourceSettings
from .dataset_identity import DatasetIdentity


class SavedBuiltIns:
    """Each method gives the saved version of a built-in, or today's where this `out` has paid for nothing with it."""

    def __init__(self, dataset: Dataset, ledger: Ledger) -> None:
        self._dataset = dataset
        self._last: RunPlan | None = None
        with suppress(DamagedFile):  # The run names the file, once it holds the lock.
            self._last = RunPlan.find(dataset.store) if ledger.refresh().total.calls else None
        if self._last and any(name.startswith("benchmark:") for name in self._last.built_in):
            # A damaged copy would pass for a built-in that has changed, and every seed would be paid for again.
            restore_cards(dataset.out, dataset.store, "benchmarks")

    def names_after(self, recipe: Recipe, cards: list[tuple[Benchmark, System]]) -> list[str]:
        """For `RunPlan.built_in`. A user's own card takes its name off the list."""
        names = set(self._last.built_in if self._last else ())
        for source, pair in zip(recipe.sources, cards, strict=True):
            for kind, card in zip(("benchmark", "system"), pair, strict=True):
                (names.add if is_built_in(source.card(kind)) else names.discard)(f"{kind}:{card.name}")
        return sorted(names)

    def taxonomy(self, recipe: Recipe) -> Taxonomy:
        if self._last and not (recipe.taxonomy or self._last.recipe["taxonomy"]):
            return self._last.taxonomy
        return Taxonomy.load(recipe.taxonomy)

    def profile(self, recipe: Recipe, source: SourceSettings, runner: SourceRunner) -> Profile | None:
        """The source's last profile, if that was a built-in one, and the user has changed nothing that chose it."""
        last, benchmark = self._last, runner.benchmark
        copies = self._copies(benchmark.name)
        if (
            not (last and copies and runner.name in last.profiles)
            or recipe.profile
            or source.profile
            or recipe.taxonomy
        ):
            return None
        was, source_was = last.recipe, last.settings_of(runner.name)
        then = (
            was["profile"],
            source_was["profile"],
            was["taxonomy"],
            was["modes"],
            read_yaml(copies[-1]).get("family"),
        )
        now = (None, None, None, recipe.modes, benchmark.card.family)
        return last.profiles[runner.name] if then == now else None

    def system(self, source: SourceSettings) -> System:
        today, identity = System.load(source.card("system")), DatasetIdentity.find(self._dataset.store)
        key = identity and identity.systems.get(today.name)
        if not key or key == today.key:
            return today
        folder = self._dataset.system_folder(today.name, key)
        if not self._was_used("system", source):
            return today.continuing(System.load(folder / SNAPSHOT)) if (folder / SNAPSHOT).exists() else today
        if (saved := System.load(folder / SNAPSHOT)).key != key:
            raise InputError(f"{folder} was edited. Restore it from a copy of the dataset, or name a new `out`.")
        self._announce(f"system {today.name}", saved, today)
        return saved

    def benchmark(self, source: SourceSettings) -> Benchmark:
        """What the agent meets is the saved card's: its question and its environment. The grader is today's."""
        today = Benchmark.load(path := source.card("benchmark"), source.data)
        copies = self._copies(today.name)
        if not self._was_used("benchmark", source) or not copies:
            return today
        question, now = read_yaml(copies[-1]).get("question"), today.grader.environment
        then = now and Environment.load(copies[-1].with_name("environment"))
        if question == today.card.question and (then and then.program.key) == (now and now.program.key):
            return today
        self._announce(f"benchmark {today.name}", then and then.program, now and now.program)
        written = read_yaml(path) | {"question": question}
        saved = Benchmark(validate_settings(BenchmarkCard, written, path), today.path, source.data, then)
        saved.card_file = yaml.safe_dump(written, sort_keys=False).encode()
        return saved

    def _copies(self, benchmark: str) -> list[Path]:
        """Its saved cards, without any that has no question left. Those are written again when the run is saved."""
        whole = []
        for path in self._dataset.saved_benchmark_cards(benchmark):
            with suppress(InputError):
                whole += [path] if {"name", "question"} <= read_yaml(path).keys() else []
        return whole

    def _was_used(self, kind: Literal["benchmark", "system"], source: SourceSettings) -> bool:
        return self._last is not None and f"{kind}:{getattr(source, kind)}" in self._last.built_in

    def _announce(self, what: str, saved: System | None, today: System | None) -> None:
        out = self._dataset.out
        # The folder may be a stranger's, and `services` lets the host fetch private addresses.
        if saved and today and set(saved.card.services) - set(today.card.services):
            raise InputError(
                f"The copy of the {what} in {out} lists other `services` than the built-in. Name a new `out`."
            )
        log.warning(f"The built-in {what} has changed. {out} goes on with its saved copy; a new `out` gets today's.")
