"""What makes a dataset one dataset. Once it has traces, a user's change to any of this needs another `out`."""

import re
from collections.abc import Collection, Mapping
from typing import Self

from ...core.errors import InputError, log
from ...core.migrations import StoredFormat, adding
from ...core.records import Record, digest
from ...core.store import DamagedFile, Store
from ...core.text import Json
from ...injector.templates import FOR_FORGING, Templates
from ...models.settings import ModelSettings
from ...seeds.source_runner import SourceRunner
from ...shards.dataset import Dataset
from ...taxonomy.modes import Taxonomy
from ..recipe import Recipe

_KEY = "0" * 8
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


class DatasetIdentity(Record):
    """It remembers sources that have left the recipe, since they may come back."""

    stored_format = StoredFormat(_by_kind, adding(templates={}))

    settings: Json
    """By the recipe's key."""
    speakers: Json
    """Each one's model and sampling, by `<system>/<speaker>`."""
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
            speakers={
                f"{runner.system.name}/{speaker}": model.settings.identity()
                for runner in runners
                for speaker, model in runner.models.items()
            },
            systems={runner.system.name: runner.system.key for runner in runners},
            modes={mode.code: digest(mode) for mode in taxonomy.modes},
            templates=_forging(templates.own),
        )

    @classmethod
    def find(cls, store: Store) -> Self | None:
        try:
            return store.get("identity", _KEY, cls)
        except DamagedFile:
            return None

    def save(self, store: Store) -> None:
        store.put("identity", _KEY, self)

    def added_to(self, dataset: Dataset) -> Self:
        """The dataset's identity after this run. Raises InputError if the run would mix two datasets."""
        old = (self.find(dataset.store) or self._as_published(dataset)) if dataset.has_traces else None
        if old is None:
            return self
        changes = [
            _CHANGED[kind].format(name=name.replace("/", "'s "), was=_shown(was), now=_shown(now))
            for kind, values in self
            for name, now in values.items()
            if (was := getattr(old, kind).get(name, now)) != now
        ]
        changes += [_CHANGED["templates"].format(name=name) for name in old.templates.keys() ^ self.templates.keys()]
        if changes:
            raise InputError(
                f"{dataset.out} holds traces that were made another way, and this would mix two datasets: "
                f"{'; '.join(changes[:3])}. Undo the change to add to them, or name a new `out`."
            )
        return self.model_copy(update={kind: getattr(old, kind) | values for kind, values in self})

    def _as_published(self, dataset: Dataset) -> Self:
        """Where its own record is lost, the manifest and the published attempts still say what the traces rest on."""
        log.warning(f"{dataset.store.root / 'identity'} has lost its record. It is made again from manifest.json.")
        recipe, models = dataset.manifest.recipe, dataset.manifest.recipe["models"]
        seeds = [dataset.attempt(trace_id).seed for trace_id in dataset.index.attempts]
        systems = {seed.system: seed.system_key for seed in seeds}

        def model(settings: Json) -> Json:
            return ModelSettings.model_construct(**settings).identity()

        return type(self)(
            settings={key: recipe[key] for key in _SETTINGS} | {"models.injector": model(models["injector"])},
            speakers={
                name: model(models["speakers"].get(name.partition("/")[2]) or models["agent"])
                for name in self.speakers
                if name.partition("/")[0] in systems
            },
            systems=systems,
            modes={mode.code: digest(mode) for mode in dataset.index.taxonomy.modes},
            templates=_forging(dataset.manifest.templates),
        )


_CHANGED = {
    "settings": "{name} was {was}, and is now {now}",
    "speakers": "models: the model of {name} was {was}, and is now {now}",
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
