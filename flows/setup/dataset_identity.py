"""What makes a dataset one dataset. Once it has traces, a user's change to any of this needs another `out`."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Self

from ...core.errors import InputError, log
from ...core.migrations import StoredFormat, adding
from ...core.records import Record, digest
from ...core.store import ONLY_RECORD, DamagedFile, Store
from ...core.text import Json
from ...injector.scheduling.run_plan import RunPlan
from ...injector.templates import FOR_FORGING, Templates
from ...models.settings import ModelSettings
from ...seeds.collect import Seed
from ...seeds.source_runner import SourceRunner
from ...seeds.task import Task
from ...shards.dataset import Dataset
from ...taxonomy.modes import Taxonomy
from ..recipe import Recipe
from .source_identity import EarlierSources, SourceIdentity

_SETTINGS = ("seed", "forge", "candidates")


def _by_kind(old: Json) -> Json:
    """Format 1 keys each value by the words of its message."""

    def named(values: Json, pattern: str) -> Json:
        return {"/".join(found.groups()): values[key] for key in values if (found := re.fullmatch(pattern, key))}

    return {
        "settings": named(old["stated"], r"([\w.]+)"),
        "speakers": named(old["stated"], "models: the model of (.+)'s (.+)"),
        "systems": named(old["hashed"], "the card or the files of the system (.+)"),
        "modes": named(old["hashed"], "the mode (.+) in the taxonomy"),
    }


def _by_source(old: Json) -> Json:
    """Format 3 has one set of models for all the sources of a system, and does not say which those are."""
    sources: Json = {}
    for key, model in old["speakers"].items():
        system, _, speaker = key.partition("/")
        sources.setdefault(f"*/{system}", {"pair": f"*/{system}", "speakers": {}})["speakers"][speaker] = model
    return {key: value for key, value in old.items() if key != "speakers"} | {"sources": sources}


class DatasetIdentity(Record):
    """It remembers sources that have left the recipe, since they may come back."""

    stored_format = StoredFormat(_by_kind, adding(templates={}), _by_source)

    settings: Json
    """By the recipe's key."""
    sources: dict[str, SourceIdentity]
    """By name. In a record of format 3 or before, `*/<system>` stands for each source that has that system."""
    systems: dict[str, str]
    """The hash of each one's card and files, by its name."""
    modes: dict[str, str]
    """The hash of each, by its code."""
    templates: dict[str, str]
    """The hash of each of the user's own that forges steps, by its name."""

    @classmethod
    def of(cls, recipe: Recipe, runners: Collection[SourceRunner], taxonomy: Taxonomy, templates: Templates) -> Self:
        settings = recipe.model_dump(include=set(_SETTINGS))
        return cls(
            settings=settings | {"models.injector": recipe.models.injector.identity()},
            sources={runner.name: SourceIdentity.of(runner) for runner in runners},
            systems={runner.system.name: runner.system.key for runner in runners},
            modes={mode.code: digest(mode) for mode in taxonomy.modes},
            templates=_forging(templates.own),
        )

    @classmethod
    def find(cls, store: Store) -> Self | None:
        try:
            return store.get("identity", ONLY_RECORD, cls)
        except DamagedFile:
            return None

    def save(self, store: Store) -> None:
        store.put("identity", ONLY_RECORD, self)

    def added_to(self, dataset: Dataset, tasks: Mapping[str, Mapping[str, Task]]) -> Self:
        """The dataset's identity after a run on these tasks, which are by source.

        Raises InputError if the run would mix two datasets, or pay again for a source under another name.
        """
        has_traces = dataset.has_traces
        if (old := self.find(dataset.store) or (self._as_published(dataset) if has_traces else None)) is None:
            return self
        earlier = EarlierSources(dataset, old.sources)
        earlier.check_names(self.sources, tasks)
        sources = {"sources": earlier.known | self.sources}
        if not has_traces:
            return self.model_copy(update=sources)
        others = {kind: values for kind, values in self if kind != "sources"}
        changes = [
            _CHANGED[kind].format(name=name, was=_shown(was), now=_shown(now))
            for kind, values in others.items()
            for name, now in values.items()
            if (was := getattr(old, kind).get(name, now)) != now
        ]
        models = [
            f"the model of the speaker {speaker} in {name} was {_shown(was)}, and is now {_shown(now)}"
            for name, speaker, was, now in earlier.changed_models(self.sources)
        ]
        changes += [_CHANGED["templates"].format(name=name) for name in old.templates.keys() ^ self.templates.keys()]
        if changes or models:
            other = " For one more model, add a source with its own `agent` and `name`." * bool(models)
            raise InputError(
                f"{dataset.out} holds traces that were made another way, and this would mix two datasets: "
                f"{'; '.join([*changes, *models][:3])}. Undo the change to add to them, or name a new `out`.{other}"
            )
        return self.model_copy(update={kind: getattr(old, kind) | values for kind, values in others.items()} | sources)

    def _as_published(self, dataset: Dataset) -> Self:
        """Where its own record is lost, the manifest and the published attempts still say what the traces rest on."""
        log.warning(f"{dataset.store.root / 'identity'} has lost its record. It is made again from manifest.json.")
        recipe, models = dataset.manifest.recipe, dataset.manifest.recipe["models"]
        seeds = [dataset.attempt(trace_id).seed for trace_id in dataset.index.attempts]
        plan = None
        with suppress(DamagedFile):
            plan = RunPlan.find(dataset.store)

        def source(seed: Seed) -> SourceIdentity:
            """The last plan knows the source's own model. Without that, a model counts if the seed names it too."""
            known = plan if plan and seed.source in plan.goal.sources else None
            named = (each.get("agent") for each in recipe["sources"] if each.get("name") == seed.source)
            agent = known.agent_of(seed.source) if known else next(named, None) or models["agent"]
            pair, speakers = f"{seed.benchmark}/{seed.system}", {}
            for name in next((each.speakers for each in self.sources.values() if each.pair == pair), ()):
                if own := models["speakers"].get(name) or agent:
                    model = ModelSettings.model_construct(**own)
                    if known or seed.agent_model is None or model.label in seed.agent_model.split(" + "):
                        speakers[name] = model.identity()
            return SourceIdentity(pair=pair, speakers=speakers)

        injector = ModelSettings.model_construct(**models["injector"]).identity()
        return type(self)(
            settings={key: recipe[key] for key in _SETTINGS} | {"models.injector": injector},
            sources={name: source(seed) for name, seed in {seed.source: seed for seed in seeds}.items()},
            systems={seed.system: seed.system_key for seed in seeds},
            modes={mode.code: digest(mode) for mode in dataset.index.taxonomy.modes},
            templates=_forging(dataset.manifest.templates),
        )


_CHANGED = {
    "settings": "{name} was {was}, and is now {now}",
    "systems": "the card or the files of the system {name} changed",
    "modes": "the mode {name} in the taxonomy changed",
    "templates": "templates.{name} changed",
}


def _forging(templates: Mapping[str, str]) -> dict[str, str]:
    return {name: digest(text) for name, text in templates.items() if name in FOR_FORGING}


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(str(item) if key == "model" else f"{key}={item}" for key, item in value.items())
    return str(value)
