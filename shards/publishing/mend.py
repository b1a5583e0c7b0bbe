"""What a run does first to its `out`: finish what a kill cut short, and make good what was damaged."""

import uuid
from collections.abc import Collection, Iterator
from functools import partial

from ...core.errors import log
from ...core.records import digest_bytes
from ...core.store import DamagedFile, Store
from ...injector.attempt_record import Attempt
from ...injector.scheduling.job_results import JobResults
from ...injector.scheduling.run_plan import RunPlan
from ...models.spend.ledger import Ledger, Reservation, Settlement
from ...seeds.collect import Seed
from ...seeds.source_runner import load_episode
from ..dataset import Dataset
from ..funnel import Funnel
from ..parquet_files import SHARD_GLOB, images_in
from .publication import Publication
from .saved_cards import restore_cards
from .swap import move_in


def mend(dataset: Dataset) -> None:
    """The caller holds the lock on OUT."""
    store, ledger = dataset.store, Ledger(dataset.store.root)
    guarded = store.mend(partial(_find_images, dataset))
    ledger.mend()
    restore_cards(dataset.out, store)
    move_in(dataset.out, store)
    if manifest := dataset.find_manifest():
        _charge_what_is_missing(ledger.refresh(), manifest.funnel, dataset)
    store.after_loss(partial(_reopen_all_that_lacks_a_file, store))
    if not (guarded and Publication.last(store)):
        _reopen_lost_seeds(dataset)


def _find_images(dataset: Dataset, keys: Collection[str]) -> Iterator[tuple[str, bytes]]:
    wanted = set(keys)
    for path in (path for table in ("data", "seeds") for path in dataset.out.glob(f"{table}/{SHARD_GLOB}")):
        for image in images_in(path) if wanted else ():
            if (key := digest_bytes(image)) in wanted:
                wanted.remove(key)
                yield key, image


def _charge_what_is_missing(ledger: Ledger, published: Funnel, dataset: Dataset) -> None:
    """A ledger that had no spare may have lost lines. It cannot hold less than the manifest was given."""
    total = ledger.total
    calls, dollars = published.calls - total.calls, (published.dollars or 0) - total.known_dollars
    if calls <= 0 and dollars < 1e-9:
        return
    whole = {
        "dollars": None if published.dollars is None else max(dollars, 0),
        "input_tokens": max(published.input_tokens - total.input_tokens, 0),
        "output_tokens": max(published.output_tokens - total.output_tokens, 0),
    }
    entries: list[Reservation | Settlement] = []
    for number in range(max(calls, 1)):
        entries.append(Reservation(call=(call := uuid.uuid4().hex), account="lost", worst=0, until=0))
        entries.append(Settlement.model_validate({"call": call, "replied": calls > 0} | ({} if number else whole)))
    ledger.append(*entries)
    log.warning(
        f"{dataset.store.root / 'ledger.jsonl'} lacked {max(calls, 0)} call(s) that manifest.json counts. Their cost "
        "is charged again from there, so the budget holds."
    )


def _reopen_all_that_lacks_a_file(store: Store) -> None:
    """A lost pack may have held a part of any episode. Those are run again, and pay only for lost replies."""
    whole: set[str | None] = {None}
    for key in store.keys("episodes"):
        try:
            load_episode(store, key)
            whole.add(key)
        except DamagedFile:
            store.remove("episodes", key)
    tasks, facts = set(store.keys("tasks")), set(store.keys("sites"))

    def is_whole(seed: Seed) -> bool:
        return seed.episode in whole and seed.task in tasks

    for key in store.keys("seeds"):
        if (seed := store.get("seeds", key, Seed)) and not (is_whole(seed) and key in facts):
            store.remove("seeds", key)
    for key in store.keys("attempts"):
        made = store.get("attempts", key, Attempt)
        if made and not (is_whole(made.seed) and {made.rollout, made.search and made.search.failure} <= whole):
            store.remove("attempts", key)


def _reopen_lost_seeds(dataset: Dataset) -> None:
    """No attempt can start from a seed that lacks a file, so it is run again. The journal has its replies."""
    if (plan := RunPlan.find(store := dataset.store)) is None:
        return
    results = JobResults(store, plan.keys)
    for job, seed in results.history().seeds.items():
        try:
            results.facts(job)
            if seed.episode:
                load_episode(store, seed.episode)
        except DamagedFile as error:
            log.warning(f"{error} Without it, the seed of {job.task_id} is made again from the journal.")
            if seed.episode and not job.decoy:
                store.remove("episodes", seed.episode)
            store.remove("seeds", plan.keys.of(job) or "")
