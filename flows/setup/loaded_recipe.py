"""All that a recipe names, loaded and checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import combinations
from pathlib import Path

from ...agents.system import System
from ...agents.tools.host_tools import HostTools
from ...core.errors import InputError, log, unknown
from ...core.files import write_atomically
from ...core.progress import progress_log
from ...core.records import digest
from ...injector.method import InjectionSetup, method_hash
from ...injector.scheduling.job_results import JobResults
from ...injector.scheduling.jobs import SeedJob
from ...injector.scheduling.result_keys import ResultKeys
from ...injector.scheduling.run_plan import RunPlan
from ...injector.templates import Templates
from ...models.model import Model
from ...models.settings import ModelSettings
from ...models.spend.budget import Budget
from ...models.spend.ledger import Ledger
from ...sandbox.choose_engine import make_sandbox
from ...seeds.benchmark import Benchmark
from ...seeds.collect import agent_model_of
from ...seeds.loading.hub_revisions import HubRevisions
from ...seeds.source_runner import SourceRunner
from ...seeds.task import Task
from ...seeds.task_ids import TaskKeys
from ...shards.dataset import Dataset
from ...shards.formats.whowhen_pro.frameworks import find_framework
from ..recipe import Recipe, SourceSettings
from ..resuming.earlier_attempts import save_earlier
from .chosen_tasks import chosen_tasks
from .dataset_identity import DatasetIdentity
from .recipe_goal import goal_of, named_modes, profile_of
from .saved_built_ins import SavedBuiltIns
from .source_identity import SourceIdentity, source_names
from .vision_check import has_images, require_vision


class LoadedRecipe:
    """A recipe with its cards, tasks, models and sandbox, ready to run."""

    def __init__(self, recipe: Recipe, origin: Path | str = "the recipe") -> None:
        """Raises InputError for all that can be known without a call, the quickest checks first. Writes nothing."""
        progress_log.info("Checking the recipe")
        self.recipe, self.origin = recipe, origin
        self.dataset = Dataset(recipe.out)
        self.budget = Budget(Ledger(self.dataset.store.root), recipe.budget_usd)
        self._models: dict[str, Model] = {}
        self._saved = SavedBuiltIns(self.dataset, self.budget.ledger)
        self.taxonomy = self._saved.taxonomy(recipe)
        with self._blame():
            named_modes(recipe, self.taxonomy)
            templates = Templates.load(recipe.templates)
        pairs = [self._cards(source) for source in recipe.sources]
        with self._blame():
            names = source_names(recipe.sources, pairs)
        self._check_names(pairs)
        with self._blame("runner"):
            recipe.runner.check()
        with self._blame("sandbox"):
            self.sandbox = make_sandbox(recipe.sandbox)
        self.runners = {name: self._runner(number, name, *pairs[number]) for number, name in enumerate(names)}
        injector = self._model("models.injector", recipe.models.injector)
        checker = recipe.models.checker and self._model("models.checker", recipe.models.checker)
        self.method = InjectionSetup(
            recipe.forge,
            recipe.evidence,
            injector,
            checker,
            self.taxonomy,
            recipe.candidates,
            frozenset(recipe.allow),
            recipe.min_steps,
            templates,
        )
        for name in templates.own.keys() - self.method.prompts_in_use(natural=recipe.natural):
            log.warning(f"{origin}: templates.{name}: this recipe never sends that prompt.")
        self._commits = dict(HubRevisions.load(self.dataset.store).commits)
        for benchmark, _ in pairs:
            benchmark.read_at(self._commits)
        self.tasks = {
            runner.name: chosen_tasks(runner.benchmark, source, f"{origin}: sources[{number}]")
            for number, (source, runner) in enumerate(zip(recipe.sources, self.runners.values(), strict=True))
        }
        self._warn_of_twins()
        with self._blame():
            self.plan = self._plan(self._saved.names_after(recipe, pairs))

    @cached_property
    def results(self) -> JobResults:
        return JobResults(self.dataset.store, self.plan.keys)

    @property
    def models(self) -> list[Model]:
        return [*self._models.values()]

    def check_models(self) -> None:
        """Loading skips a check that an earlier run has passed, since that imports LiteLLM."""
        for model in self.models:
            model.check()

    def prepare(self) -> None:
        """Build images and start local models, so that what fails here fails once, and before any call."""
        self.check_models()
        progress_log.info("Preparing the sandbox and the models (a first run builds and downloads them)")
        self.prepare_sandbox()
        for model in self.models:
            model.provider.prepare()

    def prepare_sandbox(self) -> None:
        for runner in self.runners.values():
            self.sandbox.prepare(runner.system.card.runtime())
            runner.benchmark.grader.prepare(self.sandbox)

    def runner_and_task(self, job: SeedJob) -> tuple[SourceRunner, Task]:
        return self.runners[job.source], self.tasks[job.source][job.task_id]

    def identity(self) -> DatasetIdentity:
        """Raises InputError if this recipe would mix two datasets in OUT, or pay again for what it holds."""
        today = DatasetIdentity.of(self.recipe, self.runners.values(), self.taxonomy, self.method.templates)
        return today.added_to(self.dataset, self.tasks)

    def save(self) -> None:
        """Put in OUT what `status`, `verify`, workers and later runs need."""
        store, identity = self.dataset.store, self.identity()
        for runner in self.runners.values():
            runner.system.save(self.dataset.system_folder(runner.system.name, runner.system.key))
            folder = self.dataset.benchmark_folder(runner.benchmark.name, runner.benchmark.grader.key)
            runner.benchmark.grader.save(folder)
            write_atomically(folder / "card.yaml", runner.benchmark.card_file)
        identity.save(store)
        HubRevisions(commits=self._commits).save(store)
        if last := RunPlan.find(store):
            save_earlier(store, last, self.plan)
        self.plan.save(store)

    def _cards(self, source: SourceSettings) -> tuple[Benchmark, System]:
        system = self._saved.system(source)
        try:
            if system.card.export_as:
                find_framework(system.card.export_as)
        except ValueError as error:
            raise InputError(f"{source.card('system')}: export_as: {error}") from None
        return self._saved.benchmark(source), system

    def _check_names(self, pairs: list[tuple[Benchmark, System]]) -> None:
        speakers = {speaker for _, system in pairs for speaker in system.card.speakers}
        with self._blame("sources"):
            for pair in pairs:
                _check_private(*pair)
        with self._blame("models.speakers"):
            if stranger := min(self.recipe.models.speakers.keys() - speakers, default=None):
                raise InputError(unknown("speaker", stranger, sorted(speakers)))
        with self._blame("models.grader"):
            judged = [benchmark.name for benchmark, _ in pairs if benchmark.grader.needs_model]
            if judged and self.recipe.models.grader is None:
                raise InputError(f"a model grades {judged[0]}. Name one, as in `grader: gpt-5.4`.")

    def _warn_of_twins(self) -> None:
        for one, other in combinations(self.runners.values(), 2):
            if SourceIdentity.of(one) != SourceIdentity.of(other):
                continue
            others = self.tasks[other.name]
            if shared := sum(
                name in others and others.key_of(name) == key for name, key in self.tasks[one.name].task_keys()
            ):
                log.warning(
                    f"{self.origin}: sources: {one.name} and {other.name} have the same benchmark, system and models, "
                    f"and each pays for its own runs of {shared} shared task(s). Give one its own `agent` or "
                    "`tasks`, unless you mean that."
                )

    def _speakers_models(self, number: int, benchmark: Benchmark, system: System) -> dict[str, Model]:
        source, own = self.recipe.sources[number], self.recipe.models.speakers
        field, agent = f"sources[{number}].agent" if source.agent else "models.agent", self.recipe.agent_of(source)
        if source.agent and set(system.speakers) - benchmark.card.private.keys() <= own.keys():
            raise InputError(
                f"{self.origin}: {field}: it would write no step, since `models.speakers` gives each speaker of "
                f"{system.name} a model. Take a speaker out of `models.speakers`, or remove this key."
            )
        return {
            name: self._model(f"models.speakers.{name}", own[name]) if name in own else self._model(field, agent)
            for name in system.card.speakers
        }

    def _runner(self, number: int, name: str, benchmark: Benchmark, system: System) -> SourceRunner:
        grades, store = self.recipe.models.grader, self.dataset.store
        models = self._speakers_models(number, benchmark, system)
        grader_model = self._model("models.grader", grades) if grades and benchmark.grader.can_use_model else None
        with self._blame("sandbox"):
            benchmark.grader.require_engine(self.sandbox)
        with self._blame("models.grader"):
            if grader_model and benchmark.grader.name == "screens" and not grader_model.provider.sees:
                raise InputError(
                    f"{benchmark.name} is graded from screenshots, and {grader_model.settings.label} is not known to "
                    "see. Choose a model that can, or give it `vision: true`."
                )
        with self._blame():
            tools = HostTools(system.card, self.recipe.search, store, self.budget)
        return SourceRunner(
            benchmark,
            system,
            models,
            grader_model,
            tools,
            self.sandbox,
            self.recipe.limits,
            store,
            self.budget.cancelled,
            name,
        )

    def _model(self, field: str, settings: ModelSettings) -> Model:
        if digest(settings) not in self._models:
            with self._blame(field):
                self._models[digest(settings)] = Model(settings, self.dataset.store, self.budget)
        return self._models[digest(settings)]

    def _plan(self, built_in: list[str]) -> RunPlan:
        recipe, profiles = self.recipe, {}
        for source, (name, runner) in zip(recipe.sources, self.runners.items(), strict=True):
            require_vision(runner, tasks := self.tasks[name], self.method)
            today = profile_of(recipe, source, runner, self.taxonomy, has_images=has_images(runner, tasks))
            profiles[name] = self._saved.profile(recipe, source, runner) or today
        keys = ResultKeys(
            sources={name: runner.key for name, runner in self.runners.items()},
            tasks={name: TaskKeys.of(tasks.task_keys()) for name, tasks in self.tasks.items()},
            modes={mode.code: self.method.key(mode) for mode in self.taxonomy.modes},
            search=self.method.search_key(),
            scout=self.method.scout_key(),
            agent_models={
                name: agent_model_of(runner, runner.benchmark.card.private) for name, runner in self.runners.items()
            },
        )
        return RunPlan(
            recipe=recipe.model_dump(mode="json"),
            goal=goal_of(recipe, self.taxonomy, profiles, self.tasks),
            keys=keys,
            taxonomy=self.taxonomy,
            profiles=profiles,
            steps=recipe.steps,
            evidence=recipe.evidence,
            built_in=built_in,
            method_hash=method_hash(),
            templates=dict(self.method.templates.own),
        )

    @contextmanager
    def _blame(self, field: str = "") -> Iterator[None]:
        """Name the recipe, and its field, in an error that arises far from it."""
        try:
            yield
        except InputError as error:
            raise InputError(": ".join(filter(None, [str(self.origin), field, str(error)]))) from None


def _check_private(benchmark: Benchmark, system: System) -> None:
    people, speakers = benchmark.card.private, system.card.speakers
    if stranger := min(people.keys() - speakers.keys(), default=None):
        raise InputError(
            f"{benchmark.name} has `private` text for the speaker {stranger!r}, and the speakers of {system.name} are "
            f"{', '.join(speakers)}. Choose a system that has that speaker, or give both cards the same name for it."
        )
    if people and not any(speakers[name].injectable and name not in people for name in system.speakers):
        raise InputError(
            f"{benchmark.name} has `private` text for {', '.join(people)}, which keeps errors out of those steps, and "
            f"{system.name} has no other injectable speaker. Put text that the agent may see in `question`."
        )
