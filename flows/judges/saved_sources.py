"""A published trace's system, grader, task and models, from what its dataset holds. The dataset may be a stranger's.

It reads no benchmark and runs no loader, so it serves a copy too, and a run whose cards have since moved or changed.
"""

from pathlib import Path
from typing import Any

from ...agents.problem import Attachment, Video
from ...agents.system import System
from ...agents.tools.host_tools import HostTools
from ...agents.tools.search import SearchSettings
from ...core.errors import InputError
from ...core.records import digest
from ...core.settings_files import Settings, validate_settings
from ...core.store import Store
from ...injector.attempt_record import Attempt
from ...injector.scheduling.run_plan import RunPlan
from ...models.model import Model
from ...models.settings import ModelChoice, ModelSettings
from ...models.spend.budget import Budget
from ...sandbox.choose_engine import SandboxKind, make_sandbox
from ...sandbox.program import Limits, NoEngine, Sandbox
from ...seeds.benchmark import Benchmark
from ...seeds.collect import Seed
from ...seeds.graders.grader import Grader
from ...seeds.graders.verdict import Verdict
from ...seeds.source_runner import SourceRunner
from ...seeds.task import Task
from ...shards.dataset import Dataset
from ..recipe import ModelRoles
from ..setup.dataset_identity import DatasetIdentity

_PUT_BACK = "Put that source and its model back in the recipe, and run `warmstart generate` once."


class _RunSettings(Settings):
    """The keys of a recipe that shape an episode."""

    models: ModelRoles
    agents: dict[str, ModelChoice]
    """By source."""
    limits: Limits
    sandbox: SandboxKind
    search: SearchSettings | None = None


class _SavedBenchmark(Benchmark):
    """All that a runner asks of a benchmark, once its tasks are in hand."""

    def __init__(self, name: str, grader: Grader) -> None:
        self.name, self.grader = name, grader


class _IsolatedGrader(Grader):
    def grade(self, *given: Any, **named: Any) -> Verdict:
        return super().grade(*given, **named | {"isolate": True})


class SavedSources:
    """Makes runners that store their runs in `store`, and pay from `budget`. Nothing is written to the dataset."""

    def __init__(self, dataset: Dataset, store: Store, budget: Budget, *, trust: bool) -> None:
        self._dataset, self._store, self._budget, self._trust = dataset, store, budget, trust
        plan = RunPlan.load(dataset.store)
        recipe = plan.recipe | {"agents": {name: plan.agent_of(name) for name in plan.goal.sources}}
        keys = {key: recipe[key] for key in _RunSettings.model_fields if key in recipe}
        self._settings = validate_settings(_RunSettings, keys, Path(f"the recipe of {dataset.out}"))
        self._models: dict[str, Model] = {}
        self._runners: dict[tuple[str, ...], SourceRunner] = {}

    def runner(self, attempt: Attempt) -> SourceRunner:
        """Raises InputError for all that can be known without a call."""
        seed = attempt.seed
        if (key := (seed.source, seed.system, seed.system_key, seed.benchmark, seed.grader_key)) not in self._runners:
            self._runners[key] = self._runner(seed)
        labels = {model.settings.label for model in self._runners[key].models.values()}
        if attempt.support and attempt.support.agent_model not in labels:
            raise InputError(
                f"Trace {attempt.id} was made with {attempt.support.agent_model}, which the recipe no longer gives "
                f"{seed.source}. {_PUT_BACK}"
            )
        return self._runners[key]

    def task(self, seed: Seed) -> Task:
        task = self._dataset.store.require("tasks", seed.task, Task)
        if task.key != seed.task:
            raise InputError(f"The task {seed.task_id} was edited in {self._dataset.store.root}. Restore it.")
        if (video := task.problem.video) and not (video.path.is_file() and Video.of(video.path) == video):
            raise InputError(_moved(video.path.name, video.path))
        return task.with_files(self._find)

    def prepare(self) -> None:
        """Build images and start local models, so that what fails here fails once, and before any call."""
        for runner in self._runners.values():
            runner.sandbox.prepare(runner.system.card.runtime())
            runner.benchmark.grader.prepare(runner.sandbox)
        for model in self._models.values():
            model.check()
            model.provider.prepare()

    def _runner(self, seed: Seed) -> SourceRunner:
        dataset, settings = self._dataset, self._settings
        system, folder = dataset.system(seed), dataset.benchmark_folder(seed.benchmark, seed.grader_key)
        grader = (Grader if self._trust else _IsolatedGrader).load(folder)
        if system.key != seed.system_key or ((grader.own_code or grader.environment) and grader.key != seed.grader_key):
            raise InputError(
                f"The cards of {seed.benchmark}/{seed.system} in {dataset.out / 'cards'} are not those that made its "
                "traces. `warmstart generate` restores them."
            )
        speakers = self._speakers(seed, system)
        grades = settings.models.grader if grader.can_use_model else None
        if not self._trust:
            self._refuse_risks(system, grader, [*speakers.values(), *filter(None, [grades])])
        grader.require_engine(sandbox := self._sandbox())
        return SourceRunner(
            _SavedBenchmark(seed.benchmark, grader),
            system,
            {name: self._model(model) for name, model in speakers.items()},
            self._model(grades) if grades else None,
            HostTools(system.card, settings.search, self._store, self._budget),
            sandbox,
            settings.limits,
            self._store,
            self._budget.cancelled,
            seed.source,
        )

    def _speakers(self, seed: Seed, system: System) -> dict[str, ModelSettings]:
        """A source that has left the recipe gets the recipe's models only if they are those that it had."""
        models, agents = self._settings.models, self._settings.agents
        agent = agents.get(seed.source, models.agent)
        speakers = {name: own for name in system.card.speakers if (own := models.speakers.get(name, agent))}
        identity = None if seed.source in agents else DatasetIdentity.find(self._dataset.store)
        had = identity.sources[seed.source].speakers if identity and seed.source in identity.sources else {}
        if len(speakers) < len(system.card.speakers) or any(
            had.get(name, own.identity()) != own.identity() for name, own in speakers.items()
        ):
            raise InputError(f"{seed.source} has left the recipe, which no longer has its model. {_PUT_BACK}")
        return speakers

    def _refuse_risks(self, system: System, grader: Grader, models: list[ModelSettings]) -> None:
        """All by which a recipe or a card could reach past Docker: to the user's keys, network, machine or money."""
        paid: list[tuple[str, ModelSettings | SearchSettings]] = [(model.label, model) for model in models]
        if (search := self._settings.search) and {"search", "image_search"} & {*system.card.tools}:
            paid.append((search.provider, search))
        cards = [system.card, *([grader.environment.program.card] if grader.environment else [])]
        risks = [
            *(f"send the calls to {name}, with your key, to {own.api_base}" for name, own in paid if own.api_base),
            *(f"send your key to {name}" for name, _ in paid if "://" in name),
            *(f"send your variable {own.api_key_env} to {name}" for name, own in paid if own.api_key_env),
            *(f"run {model.label} outside Docker" for model in models if model.is_local),
            *(f"let its code reach {service}" for card in cards for service in card.services),
        ]
        if not risks and self._budget.limit is not None:
            risks = [f"keep the budget by its own price for {name}" for name, own in paid if own.price is not None]
        if risks:
            raise InputError(
                f"A retest of {self._dataset.out} would {'; '.join(dict.fromkeys(risks))}. "
                "If the dataset is yours, or you trust it, add --trust."
            )

    def _sandbox(self) -> Sandbox:
        made_with = self._settings.sandbox
        try:
            return make_sandbox(made_with if self._trust else "docker")
        except InputError as error:
            cause = error.cause if isinstance(error, NoEngine) else str(error)
            other = f" If you trust the dataset, add --trust, to run it as it was made, in `{made_with}`."
            raise InputError(cause + other * (not self._trust and made_with != "docker")) from None

    def _model(self, settings: ModelSettings) -> Model:
        if digest(settings) not in self._models:
            self._models[digest(settings)] = Model(settings, self._store, self._budget)
        return self._models[digest(settings)]

    def _find(self, wanted: Attachment) -> Attachment:
        """Images are in the store. Of other files it holds the hashes."""
        for path in (self._dataset.store.blob_path(wanted.sha256), wanted.path):
            if path.is_file() and (found := Attachment.of(path, wanted.name)).sha256 == wanted.sha256:
                return found
        raise InputError(_moved(wanted.name, wanted.path))


def _moved(name: str, path: Path) -> str:
    return f"A retest needs the task's file {name}, which is not at {path}, or has changed. Put it, or a link, there."
