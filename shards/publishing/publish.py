"""Write the shards, the manifest and the dataset card from the store. Running it again gives the same dataset."""

import shutil
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from ...core.errors import InputError, log
from ...core.files import hash_of, write_atomically
from ...core.text import Json
from ...injector.attempt_record import Attempt
from ...injector.outcomes import REGRADED
from ...injector.scheduling.job_results import JobHistory, JobResults
from ...injector.scheduling.run_plan import RunPlan
from ...models.spend.ledger import Ledger
from ...seeds.benchmark import BenchmarkCard
from ...seeds.collect import Seed
from ...seeds.source_runner import SourceRunner
from ...seeds.task import Task
from ...taxonomy.modes import Taxonomy
from ..dataset import Dataset, Manifest, TraceIndex
from ..funnel import Funnel, funnel_of, with_earlier_rows
from ..parquet_files import SHARD_GLOB, is_shard, shard_names, split_in
from . import dataset_card
from .earlier_rows import EarlierRows
from .publication import PENDING, STAGE, Publication
from .saved_cards import keep_cards
from .shard_rows import Tables
from .swap import move_in, set_aside

PACKAGES = ("warmstart", "litellm", "prefect", "datasets", "pyarrow", "docker", "math-verify")


def publish(
    dataset: Dataset,
    plan: RunPlan,
    history: JobHistory,
    ledger: Ledger,
    runners: Mapping[str, SourceRunner],
    tasks: Mapping[str, Mapping[str, Task]],
) -> Funnel:
    """The funnel counts the traces that meet this recipe. data/ may also hold earlier ones, which a warning counts."""
    store, out = dataset.store, dataset.out
    move_in(out, store)
    keep_cards(out, store)
    before, results = Dataset(out), JobResults(store, plan.keys)
    cards = {runner.benchmark.name: runner.benchmark.card for runner in runners.values()}
    gated = {name for name, card in cards.items() if not card.shareable}
    history = _marking(gated, history)
    scheduler = plan.scheduler(results, history)
    chosen = [history.attempts[job] for job in scheduler.counts.chosen()]
    earlier_rows = EarlierRows(before, history, runners)
    earlier = [_marked(gated, old) for old in earlier_rows.staying(chosen, plan.goal.traces)]
    funnel = with_earlier_rows(funnel_of(history, scheduler, ledger), earlier)

    tables, stage = Tables(before, plan, history, runners, tasks), out / STAGE
    try:
        splits = tables.write_traces(stage / "data", [*chosen, *earlier], earlier_rows.lose)
        earlier = [old for old in earlier if old.id in splits]
        published = [attempt for attempt in (*chosen, *earlier) if attempt.id in splits]
        tables.write_seeds(stage / "seeds", published)
        tables.write_attempts(stage / "attempts", earlier, splits, ledger.accounts)
        blobs = {made.id: (splits[made.id], store.put_record_blob(made)) for made in published}
        # The modes of earlier rows stay known, whatever today's taxonomy has.
        taxonomy = _with_modes_of(before, plan, {old.mode for old in earlier if old.mode})
        manifest = Manifest(
            recipe=_without_folders(plan.recipe),
            templates=plan.templates,
            packages={"python": python_version(), **{name: version(name) for name in PACKAGES}},
            traces=dict(sorted(Counter(splits.values()).items())),
            export_as=_export_as(before, earlier) | {r.system.name: r.system.card.export_as for r in runners.values()},
            funnel=funnel,
            index=store.put_record_blob(TraceIndex(taxonomy=taxonomy, attempts=dict(sorted(blobs.items())))),
        )
        cards = _saved_cards(before, {old.seed.benchmark for old in earlier} - cards.keys()) | cards
        card = dataset_card.body(manifest, taxonomy, cards.values())
        publication = _publication(before, manifest, card, cards)
    except BaseException:
        shutil.rmtree(stage, ignore_errors=True)
        raise
    if chosen and (empty := sorted(plan.recipe["splits"].keys() - manifest.traces.keys())):
        log.warning(f"No trace fell in the split {', '.join(empty)}. Splits go by task: lower `attempts_per_seed`.")
    earlier_rows.copy_lost()
    earlier_rows.announce()
    write_atomically(out / PENDING, publication.to_file())
    move_in(out, store)
    return funnel


def holds_regraded_rows(dataset: Dataset, history: JobHistory) -> bool:
    """Whether data/ has a row whose label a changed grader has taken away."""
    regraded = [made.id for made in history.attempts.values() if made.outcome == REGRADED]
    with suppress(InputError):
        if regraded and (before := Dataset(dataset.out)).has_traces:
            return not before.index.attempts.keys().isdisjoint(regraded)
    return False


def _publication(before: Dataset, manifest: Manifest, card: str, cards: Mapping[str, BenchmarkCard]) -> Publication:
    """It also sets aside each file that is in the way and is not as we left it."""
    out, last, shards = before.out, Publication.last(before.store), dataset_card.shards_in(before.out / STAGE)
    old = before.find_manifest()
    # An exported copy has the record of the folder that it came from, and shards of its own.
    if last and old and Manifest.from_text(last.manifest, out).index != old.index and (out / "store.zip").exists():
        last = None
    # With no manifest either, nothing vouches for a shard, so a copy of each is kept.
    ours = last.shards if last else {name: old and hash_of(out / name) for name in _unrecorded_shards(out, old)}
    for name in sorted({*ours, *shards}):
        found = hash_of(out / name)
        if found is None and name in ours and (out / name).parent.exists():
            log.warning(f"{out / name} was missing, and is written again.")
        elif found not in (None, ours.get(name), shards.get(name)):
            set_aside(out, name, "was damaged or edited" if name in ours else "is not a shard that warmstart wrote")
    path = out / "manifest.json"
    if path.exists() and (path.read_bytes() != last.manifest.encode() if last else old is None):
        set_aside(out, path.name, "was damaged or edited")
    elif ours and not path.exists():
        log.warning(f"{path} was missing, and is written again.")
    return Publication(
        manifest=manifest.to_file().decode(),
        card=card,
        shards=shards,
        retired=sorted(ours.keys() - shards.keys()),
        last_card=last.card if last else _unrecorded_card(before, cards, card if ours else ""),
    )


def _unrecorded_shards(out: Path, manifest: Manifest | None) -> list[str]:
    """Ours, in a folder that an earlier release published: those of its splits that have our name and our mark."""
    found = [path for table in ("data", "seeds") for path in out.glob(f"{table}/{SHARD_GLOB}") if is_shard(path)]
    found += filter(is_shard, out.glob(f"attempts/train{SHARD_GLOB[1:]}"))
    if manifest is None:
        return [path.relative_to(out).as_posix() for path in found]
    counts = {"data": manifest.traces, "attempts": {"train": manifest.funnel.attempts}}
    expected = {f"{table}/{name}" for table, rows in counts.items() for name in shard_names(rows)}
    return [
        name
        for path in found
        if (name := path.relative_to(out).as_posix()) in expected
        or (name.startswith("seeds/") and split_in(path) in manifest.recipe["splits"])
    ]


def _unrecorded_card(before: Dataset, cards: Mapping[str, BenchmarkCard], otherwise: str) -> str:
    """What an earlier release wrote, as nearly as its manifest tells. Whatever differs is taken for the user's."""
    if (old := before.find_manifest()) is None:
        return otherwise
    names = list(dict.fromkeys(each.benchmark for each in old.funnel.sources.values()))
    names = names or list(dict.fromkeys(source.rpartition("/")[0] for source in old.funnel.by_source)) or list(cards)
    known = _saved_cards(before, set(names) - cards.keys()) | dict(cards)
    taxonomy = RunPlan.load(before.store).taxonomy
    return dataset_card.body(
        old, taxonomy, [known[name] for name in sorted(names, key=[*known, *names].index) if name in known]
    )


def _saved_cards(dataset: Dataset, names: Collection[str]) -> dict[str, BenchmarkCard]:
    """The terms of benchmarks that have left the recipe, and whose rows have not."""
    cards = {}
    for name in sorted(names):
        terms = dataset.benchmark_terms(name)
        cards[name] = BenchmarkCard.model_construct(
            name=name, licence=terms.get("licence"), source=terms.get("source"), shareable=terms["shareable"]
        )
    return cards


def _marking(gated: Collection[str], history: JobHistory) -> JobHistory:
    """A card that has come to forbid resharing binds the rows that were made before, too."""
    history.seeds.update((job, _marked_seed(gated, seed)) for job, seed in history.seeds.items())
    history.attempts.update((job, _marked(gated, attempt)) for job, attempt in history.attempts.items())
    return history


def _marked(gated: Collection[str], attempt: Attempt) -> Attempt:
    seed = _marked_seed(gated, attempt.seed)
    return attempt if seed is attempt.seed else attempt.model_copy(update={"seed": seed})


def _marked_seed(gated: Collection[str], seed: Seed) -> Seed:
    return seed.model_copy(update={"shareable": False}) if seed.shareable and seed.benchmark in gated else seed


def _with_modes_of(before: Dataset, plan: RunPlan, codes: set[str]) -> Taxonomy:
    gone = codes - {mode.code for mode in plan.taxonomy.modes}
    old = [mode for mode in before.index.taxonomy.modes if mode.code in gone] if gone else []
    return plan.taxonomy.model_copy(update={"modes": [*plan.taxonomy.modes, *old]})


def _export_as(before: Dataset, earlier: Collection[Attempt]) -> dict[str, str | None]:
    old = manifest.export_as if earlier and (manifest := before.find_manifest()) else {}
    return {attempt.seed.system: old.get(attempt.seed.system) for attempt in earlier}


def _without_folders(recipe: Json) -> Json:
    """Files by their names alone, since a folder can name its owner."""

    def named(settings: Json, *keys: str) -> Json:
        return settings | {key: Path(settings[key]).name for key in keys if settings[key]}

    sources = [named(source, "benchmark", "system", "data") for source in recipe["sources"]]
    templates = {"templates": named(own, *own)} if (own := recipe.get("templates")) else {}
    return named(recipe, "out", "taxonomy") | {"sources": sources} | templates
