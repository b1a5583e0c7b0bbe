"""What a source is called, and what that name stands for in an `out`.

The name is in the key of all that the source pays for. So it keeps its benchmark and system, and they keep their name.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import Self

from ...agents.system import System
from ...core.errors import InputError
from ...core.records import Record
from ...core.store import DamagedFile
from ...core.text import Json
from ...injector.scheduling.job_results import Launch
from ...injector.scheduling.jobs import SeedJob
from ...models.spend.ledger import Ledger
from ...seeds.benchmark import Benchmark
from ...seeds.collect import Seed
from ...seeds.source_runner import SourceRunner
from ...seeds.task import Task
from ...shards.dataset import Dataset
from ..recipe import SourceSettings


def source_names(sources: Sequence[SourceSettings], cards: Sequence[tuple[Benchmark, System]]) -> list[str]:
    """Raises InputError if two are the same. A given name has no slash, so it is never that of a pair."""
    names = [source.name or _pair(*pair) for source, pair in zip(sources, cards, strict=True)]
    for pair in combinations(range(len(names)), 2):
        # If only one was given its name, that is the one to change.
        other, own = sorted(pair, key=lambda number: bool(sources[number].name))
        if sources[own].name and _as_file(names[own]) == _as_file(names[other]):
            like = "already" if names[own] == names[other] else f"too like {names[other]},"
            raise InputError(
                f"sources[{own}].name: {names[own]} is {like} the name of sources[{other}]. Choose another."
            )
        if names[own] == names[other]:
            raise InputError(
                f"sources[{own}]: {names[own]} is there twice. Give this one a `name`, as in `name: small`, "
                "or remove it."
            )
    return names


class SourceIdentity(Record):
    """What a source runs."""

    pair: str
    """`<benchmark>/<system>`."""
    speakers: Json
    """Each one's model and sampling."""

    @classmethod
    def of(cls, runner: SourceRunner) -> Self:
        speakers = {name: model.settings.identity() for name, model in runner.models.items()}
        return cls(pair=_pair(runner.benchmark, runner.system), speakers=speakers)


class EarlierSources:
    """The sources that an `out` has had. It reads their jobs and traces only where today's recipe differs."""

    def __init__(self, dataset: Dataset, recorded: Mapping[str, SourceIdentity]) -> None:
        self._dataset = dataset
        self.known = {name: source for name, source in recorded.items() if not name.startswith("*/")}
        for name in self._paid if len(self.known) < len(recorded) else ():
            if of_its_system := recorded.get(f"*/{name.partition('/')[2]}"):
                self.known[name] = of_its_system.model_copy(update={"pair": name})

    def check_names(self, today: Mapping[str, SourceIdentity], tasks: Mapping[str, Mapping[str, Task]]) -> None:
        """Raises InputError if a name has moved to another pair, or if a source that was paid for has been renamed."""
        out, gone = self._dataset.out, {name: was for name, was in self.known.items() if today.get(name) != was}
        for number, (name, now) in enumerate(today.items()):
            if name in gone and gone[name].pair != now.pair and self._paid.get(name):
                raise InputError(
                    f"sources[{number}].name: in {out}, {name} is the name of {gone[name].pair}, and here it is that "
                    f"of {now.pair}. Their results would be mixed. Give this source another `name`."
                )
            for old in (old for old, was in gone.items() if was == now and not self._paid.get(name)):
                if again := self._paid_among(old, tasks[name]):
                    fix = (
                        "Take its `name` out: one source of a pair needs none"
                        if old == now.pair
                        else f"Give it `name: {old}`"
                    )
                    raise InputError(
                        f"sources[{number}]: {out} has run this benchmark, system and model as {old}, and as {name} it "
                        f"would pay for {len(again)} task(s) again. {fix}. To run them anew, name a new `out`."
                    )

    def changed_models(self, today: Mapping[str, SourceIdentity]) -> Iterator[tuple[str, str, Json, Json]]:
        """The source, the speaker, its old model and its new one. A source with no trace has nothing to mix."""
        for name, source in today.items():
            had = self.known.get(name, source).speakers
            for speaker, now in source.speakers.items():
                if (was := had.get(speaker, now)) != now and name in self._published:
                    yield name, speaker, was, now

    def _paid_among(self, source: str, tasks: Mapping[str, Task]) -> set[str]:
        """Other data may use the same ids. The id alone counts only if its job left no seed that can be read."""
        keys: defaultdict[str, set[str]] = defaultdict(set)
        with suppress(DamagedFile):
            for seed in self._dataset.store.all("seeds", Seed):
                if seed.source == source:
                    keys[seed.task_id].add(seed.task)
        named = [name for name in self._paid.get(source, ()) if name in tasks]
        return {name for name in named if name not in keys or tasks[name].key in keys[name]}

    @cached_property
    def _paid(self) -> dict[str, set[str]]:
        """The ids of the tasks on which a model was called, by each source that has launched a job."""
        store, paid = self._dataset.store, defaultdict(set)
        accounts = Ledger(store.root).refresh().accounts
        for job in (launch.job for launch in store.all("jobs", Launch)):
            if isinstance(job, SeedJob):
                paid[job.source] |= {job.task_id} if accounts[job.id].calls else set()
        return dict(paid)

    @cached_property
    def _published(self) -> set[str]:
        """The sources that have traces in data/. Where damage hides that, any may."""
        try:
            return {self._dataset.attempt(trace_id).seed.source for trace_id in self._dataset.index.attempts}
        except InputError:
            return set(self.known)


def _pair(benchmark: Benchmark, system: System) -> str:
    return f"{benchmark.name}/{system.name}"


def _as_file(name: str) -> str:
    """As `profile` names its file, on a file system that ignores case."""
    return name.replace("/", "-").casefold()
