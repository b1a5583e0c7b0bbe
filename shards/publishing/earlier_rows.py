"""What becomes of the rows that were published last time. Each stays until it is disproved or replaced."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from ...core.errors import WarmstartError, log
from ...core.store import DamagedFile
from ...core.text import shorten
from ...injector.attempt_record import Attempt
from ...injector.outcomes import BARS_THE_STEP, DUPLICATE, FAULTS, KEPT, OUTCOMES, RECOVERED, REGRADED, TERMINAL
from ...injector.scheduling.job_results import JobHistory
from ...seeds.collect import FAILED, UNPASSABLE
from ...seeds.source_runner import UNCLEAR, UNFORMATTED
from ..dataset import Dataset
from ..parquet_files import SHARD_GLOB, is_shard, read_columns
from .swap import set_aside

_NO_VERDICT = {*FAULTS, *BARS_THE_STEP, UNCLEAR, UNFORMATTED, "crash", "timeout", "out_of_memory", "out_of_disk"}
_NO_VERDICT |= {"bad_request", "environment_error"}
"""An attempt that is done again and ends so has learnt nothing against its row."""
_BY_GRADER = "a changed grader no longer supports their labels"
_DISPROVED = "a new check or more evidence speaks against their labels"
_REPLACED = "the recipe's `traces` are met without them"
_LOST = "what they were made from is lost"
_LISTED = 20


class EarlierRows:
    """Sorts the last publication's rows into those that stay and those that leave, with the reasons."""

    def __init__(self, dataset: Dataset, history: JobHistory, sources: Collection[str]) -> None:
        self._dataset, self._sources = dataset, sources
        self._attempts = {_place(attempt): attempt for attempt in history.attempts.values()}
        self._by_id = {attempt.id: attempt for attempt in history.attempts.values()}
        self._seeds = {seed.id: seed for seed in history.seeds.values()}
        self._leaving: defaultdict[str, dict[str, str]] = defaultdict(dict)

    def staying(self, chosen: Iterable[Attempt], target: int) -> list[Attempt]:
        """Those that today's recipe has not chosen, as far as its own traces leave room for them."""
        taken = {_place(attempt): attempt.id for attempt in chosen}
        ids, standing = set(taken.values()), []
        for trace_id in self._published():
            if trace_id in ids or not (old := self._attempt(trace_id)):
                continue
            if against := self._against(old):
                self._leaving[against[0]][trace_id] = against[1]
            elif successor := taken.get(_place(old)):
                self._leaving[_REPLACED][trace_id] = f"its attempt was run again, and is now {successor}"
            else:
                standing.append(old)
        # The first to go are those of a source that has left the recipe.
        standing.sort(key=lambda old: (old.seed.source not in self._sources, _place(old) not in self._attempts, old.id))
        room = max(target - len(ids), 0)
        if standing[room:]:
            self._leaving[_REPLACED] |= {old.id: "" for old in standing[room:]}
        return standing[:room]

    def lose(self, trace_id: str, error: DamagedFile) -> None:
        self._leaving[_LOST][trace_id] = str(error)

    def copy_lost(self) -> None:
        """A row that nothing can verify any more was still paid for, so the shard that holds it is set aside."""
        out, lost = self._dataset.out, self._leaving.get(_LOST, {})
        for path in filter(is_shard, sorted(out.glob(f"data/{SHARD_GLOB}"))) if lost else ():
            with suppress(DamagedFile):
                if any(row["id"] in lost for row in read_columns(path, ["id"])):
                    set_aside(out, f"data/{path.name}", "holds rows that the store has lost")

    def announce(self) -> None:
        for cause, rows in self._leaving.items():
            reasons = [f"\n  {name}: {shorten(why, 300)}" for name, why in sorted(rows.items()) if why]
            more = f"\n  attempts/ has the reasons for {len(reasons) - _LISTED} more." * (len(reasons) > _LISTED)
            kept = "" if cause == _LOST else " They stay in the store."
            log.warning(
                f"{len(rows)} trace(s) have left data/, since {cause}: {shorten(', '.join(sorted(rows)), 4000)}.{kept}"
                f"{''.join(reasons[:_LISTED])}{more}"
            )

    def _published(self) -> list[str]:
        """A user who removes the folder data/ starts afresh."""
        dataset = self._dataset
        if not dataset.has_traces:
            return []
        try:
            return list(dataset.index.attempts)
        except WarmstartError as error:
            log.warning(f"{error} The rows of data/ are taken in its place.")
            return [row["id"] for _, row in dataset.whole_rows()]

    def _attempt(self, trace_id: str) -> Attempt | None:
        """As it is now, if it is still kept, and otherwise as it was published."""
        if (now := self._by_id.get(trace_id)) and now.outcome == KEPT:
            return now
        try:
            return self._dataset.attempt(trace_id)
        except WarmstartError as error:
            if now and now.support:
                return now
            self._leaving[_LOST][trace_id] = str(error)
            return None

    def _against(self, old: Attempt) -> tuple[str, str] | None:
        """The cause and the reason, if today's results disprove the row."""
        # By id first, since a seed whose task can no longer be passed has another id.
        now, seed = self._by_id.get(old.id) or self._attempts.get(_place(old)), self._seeds.get(old.seed.id)
        # A search that is launched anew on the same failure may end before it tests the label.
        untested = (DUPLICATE, TERMINAL) if old.search else ()
        if now and now.outcome not in (KEPT, *_NO_VERDICT, *untested):
            by_grader = now.outcome == REGRADED or (now.outcome == RECOVERED and now.id == old.id)
            return _BY_GRADER if by_grader else _DISPROVED, now.detail or OUTCOMES[now.outcome]
        if seed and seed.outcome in (FAILED, UNPASSABLE):
            return _BY_GRADER, f"its seed is now {seed.outcome}"
        return None


def _place(attempt: Attempt) -> tuple:
    """The same when an attempt is done again from the same seed, or on the same failure."""
    if attempt.search:
        return (attempt.search.failure or attempt.id,)
    mode, plan = (attempt.job.mode, attempt.job.plan) if attempt.job else (attempt.mode, None)
    return attempt.seed.id, attempt.step, mode, attempt.sample, plan
