"""A dataset's folder: its manifest, and reading what lies in it."""

import hashlib
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile, islice
from pathlib import Path
from typing import Self

from pydantic import Field, TypeAdapter, ValidationError

from ..agents.system import SNAPSHOT, System
from ..core.errors import InputError, log
from ..core.files import cache_dir
from ..core.migrations import StoredFormat, adding
from ..core.records import Record
from ..core.settings_files import read_yaml
from ..core.store import DamagedFile, Store
from ..core.text import Json
from ..injector.attempt_record import Attempt
from ..injector.scheduling.job_results import JobResults
from ..injector.scheduling.run_plan import RunPlan
from ..models.spend.ledger import Ledger
from ..seeds.collect import Seed
from ..taxonomy.modes import Taxonomy
from .funnel import Funnel, funnel_of, with_earlier_rows
from .parquet_files import SHARD_GLOB, from_plain, is_shard, read_plain, shard_names, split_in
from .publishing.publication import STAGE, Publication
from .schema import Trace

PACKED_STORE = "store.zip"
"""The store of an exported copy."""
PARTS = "parts"
"""In a merged or public release: a numbered folder for each run, with its manifest, cards and store."""
OWN_IDS = "ids.json"
"""In each of those: the ids of its rows in the release, each with the id that its store knows."""
TAXONOMY = "taxonomy.yaml"
"""In a copy whose modes are not the built-in ones. It is read only if the store is not there."""
_IDS = TypeAdapter(dict[str, str])


class Manifest(Record):
    """The file manifest.json: what was published, and from which recipe."""

    stored_format = StoredFormat(
        lambda old: old | {"funnel": {"by_origin": {}} | old["funnel"]},
        adding(templates={}),
        lambda old: old | {"funnel": {"sources": {}, "by_model": {}} | old["funnel"]},
        adding(version=None, parts=[], withheld={}),
    )

    recipe: Json
    templates: dict[str, str] = Field(default_factory=dict)
    """The text of the recipe's own prompts, by name."""
    packages: dict[str, str]
    traces: dict[str, int]
    """By split."""
    export_as: dict[str, str | None]
    """By system."""
    funnel: Funnel
    index: str
    """The blob that lists the published attempts."""
    version: str | None = None
    """What `export --version` stamped."""
    parts: list[str] = Field(default_factory=list)
    """The names of the runs that a release was made of, in the order of their folders."""
    withheld: dict[str, int] = Field(default_factory=dict)
    """By split, the rows that have no label. `traces` does not count them."""

    @classmethod
    def from_text(cls, text: str, path: Path) -> Self:
        """A copy of the file at `path`."""
        value = json.loads(text)
        return cls.model_validate(cls.stored_format.upgrade(value, value.pop("format"), path))


class TraceIndex(Record):
    """What `verify` holds each row to."""

    taxonomy: Taxonomy
    attempts: dict[str, tuple[str, str]]
    """By trace id: its split, and its attempt's blob."""


class Dataset:
    """A recipe's `out` folder, or a copy that was exported as `parquet`, of one run or of several."""

    def __init__(self, out: Path | str) -> None:
        self.out = Path(out)

    @cached_property
    def store(self) -> Store:
        """A packed store is unpacked when it is first needed: in place or, if the folder is read-only, in the cache."""
        root, packed = self.out / "store", self.out / PACKED_STORE
        if packed.is_file() and not root.exists() and not os.access(self.out, os.W_OK):
            with packed.open("rb") as file:
                root = cache_dir() / "stores" / hashlib.file_digest(file, "sha256").hexdigest()[:32]
        if packed.is_file() and not root.exists():
            _unpack(packed, root)
        return Store(root)

    @cached_property
    def manifest(self) -> Manifest:
        """The one that describes data/, also where a kill came between the two."""
        path = self.out / "manifest.json"
        if self._pending:
            return Manifest.from_text(self._pending.manifest, path)
        with suppress(OSError, ValueError, KeyError, TypeError):
            return Manifest.from_file(path)
        fault = f"{path} is {'damaged' if path.exists() else 'missing'}."
        if self.is_part:
            raise DamagedFile(f"{fault} Download the release again.")
        # A copy's store is that of the folder which it came from, and may describe other rows.
        if not self.is_copy and (last := Publication.last(self.store)):
            log.warning(f"{fault} The store's copy is read in its place, and `warmstart generate` writes it anew.")
            return Manifest.from_text(last.manifest, path)
        if path.exists() or self.is_copy or any(self.out.glob(f"data/{SHARD_GLOB}")):
            raise DamagedFile(f"{fault} Run `warmstart generate` again, which writes it anew.")
        if (self.out / "store" / "campaign").is_dir():
            raise InputError(
                f"The run in {self.out} is going on, or was cut short, and its traces are written only when `generate` "
                f"ends. `warmstart view {self.out}` and `warmstart status {self.out}` show it as it is now. If it has "
                "stopped, run `warmstart generate` again, which goes on from there."
            )
        raise InputError(f"{self.out} holds no dataset. Name a recipe's `out`, or its export as `--format parquet`.")

    def find_manifest(self) -> Manifest | None:
        """As it was published. None if nothing has been, or it is lost. One in a newer format still raises."""
        if not self.is_copy and (last := Publication.last(self.store)):
            return Manifest.from_text(last.manifest, self.out / "manifest.json")
        try:
            return self.manifest if (self.out / "manifest.json").exists() else None
        except DamagedFile:
            return None

    @property
    def has_traces(self) -> bool:
        """Whether traces were published, even if their shards are damaged. Removing the folder data/ undoes that."""
        manifest = self.find_manifest()
        return (self.out / "data").is_dir() and bool(manifest.traces if manifest else self._found_shards())

    @property
    def is_copy(self) -> bool:
        """Whether an export wrote it, with its store packed."""
        return (self.out / PACKED_STORE).exists()

    @property
    def lacks_store(self) -> bool:
        """Whether only its rows were published."""
        has_one = (self.out / "store").exists() or self.is_copy
        return not has_one and (self.out / "manifest.json").is_file()

    def require_store(self, who: str) -> None:
        if bare := next((each for each in (self, *self.parts) if each.lacks_store), None):
            raise InputError(
                f"{who} needs the store, and {bare.out} has neither {PACKED_STORE} nor store/. Use a copy that has it. "
                "The rows alone serve `view`, `show`, `audit`, `review`, `evaluate` and the other formats of `export`."
            )

    @cached_property
    def index(self) -> TraceIndex:
        """Without a store, it has only the taxonomy."""
        if not self.lacks_store:
            return self.store.get_record_blob(self.manifest.index, TraceIndex)
        if self.is_part:
            return TraceIndex(taxonomy=Dataset(self.out.parent.parent).index.taxonomy, attempts={})
        if not (own := self.out / TAXONOMY).is_file() and self.manifest.recipe.get("taxonomy"):
            raise InputError(f"{self.out} has no store, and its modes are its own. Copy its taxonomy to {own}.")
        return TraceIndex(taxonomy=Taxonomy.load(own if own.is_file() else None), attempts={})

    @cached_property
    def parts(self) -> list["Dataset"]:
        """The runs that it is made of, each with its own store, cards and manifest. A plain run is its one part.

        Their rows are in the release's tables, and not in their folders.
        """
        manifest = self.find_manifest() if self.is_copy or (self.out / PARTS).is_dir() else None
        count = len(manifest.parts) if manifest else 0
        return [Dataset(self.out / PARTS / str(number + 1)) for number in range(count)] or [self]

    @cached_property
    def own_ids(self) -> dict[str, str]:
        """In a part of a release: by the id of each trace, seed and attempt, the id that this store has for it."""
        try:
            return _IDS.validate_json((self.out / OWN_IDS).read_bytes()) if self.is_part else {}
        except (OSError, ValidationError):
            raise DamagedFile(f"{self.out / OWN_IDS} is missing or damaged. Download the release again.") from None

    def part_of(self, row_id: str) -> "Dataset":
        """The run that made a trace, a seed or an attempt."""
        damage = None
        for part in self.parts:
            try:
                if part is self or row_id in part.own_ids:
                    return part
            except DamagedFile as error:
                damage = error
        raise damage or InputError(f"No run in {self.out / PARTS} has a row with the id {row_id}. Download it again.")

    def attempt(self, trace_id: str) -> Attempt:
        """As its run stored it. In a release, its `id` and its seed's are those that `own_ids` gives."""
        return self.part_of(trace_id).store.get_record_blob(self.index.attempts[trace_id][1], Attempt)

    def shards(self) -> list[Path]:
        """The files that should hold the traces, even if they are lost. Not a user's own, nor a withheld split's."""
        manifest = self.manifest
        folder = self.out / (f"{STAGE}/data" if self._pending and not (self.out / "data").exists() else "data")
        splits = {*manifest.traces, *manifest.recipe.get("splits", ())}
        found = (path for path in self._found_shards() if not splits or split_in(path) in splits - {*manifest.withheld})
        return sorted({*found, *(folder / name for name in shard_names(manifest.traces))})

    def plain_rows(self, on_damage: Callable[[Path, DamagedFile], None] | None = None) -> Iterator[tuple[str, Json]]:
        """Each row of `data/` with its split. A shard that cannot be read goes to `on_damage`, or else raises."""
        return _rows_of(self.shards(), on_damage)

    def whole_rows(self) -> Iterator[tuple[str, Json]]:
        """Those that can still be read, with or without a manifest."""
        return _rows_of(self._found_shards(), lambda path, error: None)

    def traces(self) -> Iterator[tuple[str, Trace]]:
        return ((split, _trace(row)) for split, row in self.plain_rows())

    def find(self, start: str) -> tuple[Trace, list[str]]:
        """The first trace whose id starts so, and the ids of the next few."""
        damage: list[str] = []
        rows = (row for _, row in self.plain_rows(lambda _, error: damage.append(str(error))))
        found = list(islice(dropwhile(lambda row: not row["id"].startswith(start), rows), 5))
        if not found:
            which = f"no trace whose id starts with {start!r}" if start else "no traces"
            apart = self.manifest.withheld and "Its test split has no labels, and is shown from its answers' folder."
            why = " ".join(damage) or apart or "`warmstart status` shows what became of the attempts."
            raise InputError(f"{self.out} holds {which}. {why}")
        for message in damage:
            log.warning(message)
        return _trace(found[0]), [other["id"] for other in found[1:]]

    def funnel(self) -> Funnel:
        """As the store has it now, which may be ahead of the shards."""
        if self.parts != [self] or self.lacks_store:
            return self.manifest.funnel
        try:
            plan = RunPlan.load(self.store)
            results, ledger = JobResults(self.store, plan.keys), Ledger(self.store.root)
            history = results.history()
            scheduler = plan.scheduler(results, history)
        except InputError as error:
            lost = isinstance(error, DamagedFile) or RunPlan.find(self.store) is None
            if not (lost and (self.out / "manifest.json").exists()):
                raise
            fault = error if isinstance(error, DamagedFile) else f"{self.store.root / 'campaign'} is missing or empty."
            log.warning(f"{fault} These are the figures of manifest.json, from when `generate` last ended.")
            return self.manifest.funnel
        for path in ledger.damaged_files():
            log.warning(f"{path} is missing or damaged, so its spare is read. `warmstart generate` restores it.")
        funnel, chosen = funnel_of(history, scheduler, ledger), scheduler.counts.chosen()
        with suppress(InputError):
            if self.has_traces:
                uncounted = self.index.attempts.keys() - {history.attempts[job].id for job in chosen}
                return with_earlier_rows(funnel, [*map(self.attempt, uncounted)])
        return funnel

    def system_folder(self, name: str, key: str) -> Path:
        return self.out / "cards" / "systems" / f"{name}-{key[:8]}"

    def benchmark_folder(self, name: str, grader_key: str) -> Path:
        return self.out / "cards" / "benchmarks" / f"{name}-{grader_key[:8]}"

    def saved_benchmark_cards(self, name: str) -> list[Path]:
        """There is one for each grader that the benchmark has had. The one that was used last comes last."""
        cards = self.out.glob(f"cards/benchmarks/{name}-{'[0-9a-f]' * 8}/card.yaml")
        return sorted(cards, key=lambda card: card.stat().st_mtime)

    def benchmark_terms(self, name: str) -> Json:
        """The keys of its saved card. Unknown terms allow nothing."""
        with suppress(InputError, IndexError):
            return {"shareable": True} | read_yaml(self.saved_benchmark_cards(name)[-1])
        return {"shareable": False}

    def system(self, seed: Seed) -> System:
        """The copy that was stored when the seed was made."""
        return System.load(self.system_folder(seed.system, seed.system_key) / SNAPSHOT)

    @property
    def is_part(self) -> bool:
        """Whether it is one run of a release. A user's own run may lie in a folder of that name too."""
        signs = self.out.parent.parent / PACKED_STORE, self.out / OWN_IDS
        return self.out.parent.name == PARTS and any(path.exists() for path in signs)

    @cached_property
    def _pending(self) -> Publication | None:
        """A publication that has not gone through yet, if its traces are those that a reader finds."""
        pending = Publication.pending(self.out)
        return pending if pending and not ((self.out / "data").exists() and pending.changes(self.out, "data")) else None

    def _found_shards(self) -> list[Path]:
        return sorted(filter(is_shard, self.out.glob(f"data/{SHARD_GLOB}")))


def _rows_of(shards: list[Path], on_damage: Callable[[Path, DamagedFile], None] | None) -> Iterator[tuple[str, Json]]:
    for path in shards:
        try:
            yield from ((split_in(path), row) for row in read_plain(path))
        except DamagedFile as error:
            if on_damage is None:
                raise
            on_damage(path, error)


def _unpack(packed: Path, root: Path) -> None:
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".") as scratch:
        try:
            shutil.unpack_archive(packed, whole := Path(scratch) / "store")
        except (shutil.ReadError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError):
            raise DamagedFile(f"{packed} is damaged. Download it again.") from None
        whole.rename(root)


def _trace(row: Json) -> Trace:
    try:
        return from_plain(Trace, row)
    except ValidationError as error:
        raise InputError(
            f"Trace {row.get('id')} was edited: {error.errors()[0]['msg']}. Run `warmstart verify`."
        ) from None
