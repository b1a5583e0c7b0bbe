"""The recipe: the YAML that declares a run."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from ..agents.tools.search import SearchSettings
from ..core.cards import built_in, find_card
from ..core.errors import InputError, unknown
from ..core.settings_files import CardPath, Name, Settings, folder_of, load_settings, read_yaml, validate_settings
from ..injector.method import EvidenceSettings, Forge
from ..injector.outcomes import Allowed
from ..injector.templates import REPLACEABLE
from ..models.settings import ModelChoice, ModelSettings
from ..sandbox.choose_engine import SandboxKind
from ..sandbox.program import Limits
from ..taxonomy.profiles import Profile
from .prefect.task_runners import RunnerChoice, RunnerSettings


def _profile_file(value: Any, info: ValidationInfo) -> Any:
    return (
        load_settings(Profile, folder_of(info) / Path(value).expanduser()) if isinstance(value, str | Path) else value
    )


def _path_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _as_names(value: Any) -> Any:
    """As in `Owned up`."""
    if not isinstance(listed := _as_list([] if value is None else value), list | tuple):
        return value
    return list(dict.fromkeys(re.sub(r"[\s-]+", "_", str(each).strip().lower()) for each in listed))


def _as_ids(value: Any) -> Any:
    """A benchmark's ids are text, in which the number 7.0 is 7."""
    if isinstance(value, int):
        raise ValueError(f"write a list of ids, as in [{value}]. For a number of tasks, use `limit`.")
    if not isinstance(listed := _as_list(value), list | tuple):
        return value
    for each in listed:
        if isinstance(each, bool) or not isinstance(each, str | int | float | date) or each == "":
            raise ValueError(f"{each!r:.80} is not an id. Write each id as text, in quotes if YAML reads it otherwise.")
    return list(
        dict.fromkeys(str(each).removesuffix(".0") if isinstance(each, float) else str(each) for each in listed)
    )


ProfileChoice = Annotated[Profile | None, BeforeValidator(_profile_file)]
"""A profile written in place, or the path of one."""


class ModelRoles(Settings):
    """Which model does which job. Each is a LiteLLM id, or a model's settings."""

    agent: ModelChoice | None = None
    """Answers the system's calls, whatever model the program names. Required, unless each source has its own."""
    injector: ModelChoice
    """Plans the error, or edits it in."""
    checker: ModelChoice | None = Field(default_factory=lambda given: given.get("injector"))
    """Confirms the mode and the cause. `null` turns it off, and rows say so. Default: the injector."""
    grader: ModelChoice | None = None
    """Grades the benchmarks that need a judge, which require it. For the others it settles unclear answers."""
    speakers: dict[str, ModelChoice] = Field(default_factory=dict)
    """A model of its own for each speaker that is named here. It holds in every source. The others use the agent's."""


class SourceSettings(Settings):
    """A benchmark, and the system that is run on it."""

    benchmark: Annotated[str, BeforeValidator(_path_as_text)]
    """A name from `warmstart list`, or the path of a card."""
    system: Annotated[str, BeforeValidator(_path_as_text)]
    """A name from `warmstart list`, or the path of a card."""
    agent: ModelChoice | None = None
    """This source's own model, written as in `models`. It takes none of the settings of `models.agent`. Default:
    `models.agent`."""
    name: Name | None = None
    """What rows, reports and `--source` call it. Needed where a pair of benchmark and system repeats. Default:
    `<benchmark>/<system>`."""
    data: CardPath | None = None
    """A local copy of the benchmark, read instead of the card's `data`."""
    tasks: Annotated[list[str] | None, BeforeValidator(_as_ids)] = Field(default=None, min_length=1)
    """Use only the tasks with these ids. One that is listed twice counts once. Default: all."""
    limit: int | None = Field(default=None, gt=0)
    """Use only the first so many tasks: of `tasks` if it is given, and else of the benchmark."""
    traces: int | None = Field(default=None, gt=0)
    """This source's count. Sources without one share the rest equally. Counts that exceed the recipe's are scaled
    down."""
    give_up_after: int | None = Field(default=None, gt=0)
    """Stop this source if so many tasks are run and none gives a seed. Default: 30, or 10 if each of them shows a fault
    of the set-up, such as a crash."""
    profile: ProfileChoice = None
    """This source's own profile, written in place or as the path of a file."""

    @field_validator("benchmark", "system")
    @classmethod
    def _name_or_path(cls, name: str, info: ValidationInfo) -> str:
        what = "system" if info.field_name == "system" else "benchmark"
        path = find_card(what, name, folder_of(info))
        return path.parent.name if path in built_in(what).values() else str(path)

    @field_validator("data")
    @classmethod
    def _exists(cls, path: Path | None) -> Path | None:
        if path and not path.exists():
            raise ValueError(f"there is no {path}. Paths are relative to the recipe.")
        return path

    def card(self, what: Literal["benchmark", "system"]) -> Path:
        return find_card(what, getattr(self, what), Path())


class Recipe(Settings):
    """All that declares a run."""

    format: Literal[1] = 1
    """The version of this file's format."""
    out: CardPath
    """The dataset's folder."""
    seed: int = 0
    """Orders the tasks and assigns the splits. It does not make a model repeat itself."""
    models: ModelRoles
    """The model of each role."""
    sources: list[SourceSettings] = Field(min_length=1)
    """The benchmarks, each with the system that is run on it."""
    traces: int = Field(gt=0, le=10_000_000)
    """How many traces to make."""
    natural: float = Field(default=0, ge=0, le=1)
    """The share of `traces` that are the agent's own failures. `modes`, `steps`, `profile` and `decoys` shape only the
    rest."""
    taxonomy: CardPath | None = None
    """A file of your own modes, which replace the built-in ones and get equal shares."""
    profile: ProfileChoice = None
    """Which modes occur and how often, written in place or as the path of a file. Default: built in."""
    modes: Annotated[list[str] | None, BeforeValidator(_as_list)] = Field(default=None, min_length=1)
    """Codes or names, in any letter case. They get equal shares, and keep the profile's positions and speakers.
    Default: the profile's."""
    steps: Annotated[list[Annotated[int, Field(ge=0)]] | None, BeforeValidator(_as_list)] = Field(
        default=None, min_length=1
    )
    """Inject only at these steps, counted from 0. Default: any."""
    min_steps: int = Field(default=1, gt=0)
    """Runs with fewer steps are not used, neither as seeds nor as natural failures. A trace may still be shorter, if
    its error ends the run early."""
    attempts_per_seed: int = Field(default=8, gt=0, le=1000)
    """The most attempts on one seed. Lower it to spread the traces over more tasks, at the cost of more seeds."""
    forge: Forge = "instruct"
    """`instruct` has the agent's own model write the step anew. `edit` has the injector replace lines of it."""
    candidates: int = Field(default=1, ge=1, le=16)
    """Versions of each forged step, at one call each. The one closest to the speaker's style is rolled out."""
    evidence: EvidenceSettings = EvidenceSettings()
    """How many runs must bear each label out."""
    allow: Annotated[list[Allowed], BeforeValidator(_as_names)] = Field(default_factory=list)
    """Outcomes to keep anyway. Their rows are marked in `provenance.checks`. Default: none."""
    templates: dict[str, CardPath] = Field(default_factory=dict)
    """Jinja files that replace prompts of the injector and the checker, by the prompt's name. Default: none."""
    max_terminal_share: float = Field(default=0.2, ge=0, le=1)
    """The share of `traces`, rounded down, that may have no call of the agent's after the injected step. It
    overrides a profile's weights, and `modes` that cannot fit are refused."""
    decoys: float = Field(default=0, ge=0, le=1)
    """The share of traces that also hold an earlier, harmless error."""
    splits: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=lambda: {"train": 1.0}, min_length=1)
    """Shares of tasks, not of traces. A task's seeds and traces share its split, which stays as the run grows."""
    budget_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """A hard limit for all runs into this `out` together, on every worker. Default: no limit."""
    concurrency: int = Field(default=16, gt=0, le=1024)
    """Seeds and attempts in flight."""
    limits: Limits = Limits()
    """What one episode may use."""
    sandbox: SandboxKind = "docker"
    """Where agents run. `process` has no isolation."""
    runner: RunnerChoice = RunnerSettings()
    """Where jobs are done: `threads`, `dask` or `ray`, or a runner's settings. Default: `threads`."""
    search: SearchSettings | None = None
    """The provider of the search tool, for systems that search."""

    @field_validator("templates")
    @classmethod
    def _prompts(cls, templates: dict[str, Path]) -> dict[str, Path]:
        if stranger := min(templates.keys() - set(REPLACEABLE), default=None):
            raise ValueError(unknown("prompt", stranger, REPLACEABLE))
        return templates

    @field_validator("splits")
    @classmethod
    def _shares(cls, splits: dict[str, float]) -> dict[str, float]:
        for name in splits:
            if not re.fullmatch(r"[A-Za-z0-9_]+", name) or name.casefold() == "all":
                raise ValueError(f"`datasets` cannot load a split named {name!r}. Use letters, digits and '_'.")
        if abs(sum(splits.values()) - 1) > 0.011:
            raise ValueError(f"the shares add up to {sum(splits.values()):g}. Make them add up to 1.")
        return splits

    @model_validator(mode="after")
    def _counts_agree(self) -> Self:
        fixed = sum(source.traces or 0 for source in self.sources)
        if fixed < self.traces and all(source.traces for source in self.sources):
            raise ValueError(
                f"traces: it is {self.traces}, and the sources' own add up to {fixed}. "
                "Make them agree, or let one source have no `traces` and take the rest."
            )
        return self

    @model_validator(mode="after")
    def _each_source_has_an_agent(self) -> Self:
        lacking = [number for number, source in enumerate(self.sources) if not (source.agent or self.models.agent)]
        if lacking:
            raise ValueError(
                f"models.agent: this key is required, since sources[{lacking[0]}] has no `agent`. Add either."
            )
        return self

    def agent_of(self, source: SourceSettings) -> ModelSettings:
        agent = source.agent or self.models.agent
        assert agent
        return agent

    @classmethod
    def load(
        cls,
        recipe: "RecipeSource",
        *,
        out: Path | str | None = None,
        traces: int | None = None,
        sandbox: str | None = None,
    ) -> Self:
        """The arguments override the recipe. Their paths, and a dict's, are relative to the working directory."""
        given = {"out": out and Path(out).expanduser().resolve(), "traces": traces, "sandbox": sandbox}
        if isinstance(recipe, Recipe | Mapping):
            written = recipe.model_dump(exclude_unset=True) if isinstance(recipe, Recipe) else dict(recipe)
        elif (written := read_yaml(Path(recipe))).get("budget_usd", 0) is None:
            raise InputError(f"{recipe}: budget_usd: it is empty. Give an amount, or remove the key to have no limit.")
        overridden = written | {key: value for key, value in given.items() if value is not None}
        return validate_settings(cls, overridden, origin_of(recipe))


RecipeSource = str | Path | Mapping[str, Any] | Recipe
"""The path of a YAML file, its keys as a dict, or a Recipe."""


def origin_of(recipe: RecipeSource) -> Path:
    """What errors call the recipe, and what its paths lie beside."""
    return Path("the recipe" if isinstance(recipe, Recipe | Mapping) else recipe)
