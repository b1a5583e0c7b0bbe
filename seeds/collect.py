"""Seeds: episodes that passed, and that replay exactly."""

from collections.abc import Collection

from pydantic import Field

from ..agents.environment import UNTOUCHED, EnvironmentBroken
from ..agents.replay_rules import ReplayRules
from ..agents.steps import step_calls
from ..agents.tape import Drift, Tape
from ..core.migrations import StoredFormat, adding
from ..core.records import Record, digest
from ..core.text import Json, shorten
from ..core.version import VERSION
from ..models.model import Scope
from .source_runner import UNCLEAR, UNFORMATTED, GradedEpisode, SourceRunner
from .task import Task

ADMITTED, FAILED, UNPASSABLE = "admitted", "failed", "unpassable"


def add_source(old: Json) -> Json:
    """Until sources could have names, each went by its benchmark and its system."""
    return {"source": f"{old['benchmark']}/{old['system']}", "agent_model": None} | old


class Seed(Record):
    """How the try for a seed on one task ended. Only an admitted one is injected into."""

    stored_format = StoredFormat(adding(grader_version=1, warmstart_version=None), add_source)

    id: str
    outcome: str
    """admitted, failed, unpassable, drift, no_steps, no_actions, unclear_answer, unformatted_answer, grader_error, or
    the ending of a void episode."""
    detail: str = ""
    source: str
    """Its name: the one that the recipe gives, or else `<benchmark>/<system>`."""
    agent_model: str | None
    """As `agent_model_of` gives it. None in format 2 and before."""
    benchmark: str
    family: str | None = None
    shareable: bool
    system: str
    system_key: str
    grader_key: str
    grader_version: int
    """Of the built-in grader that last graded it."""
    warmstart_version: str | None
    task_id: str
    task: str
    """The task's key in the store."""
    episode: str | None = None
    mute: bool = False
    """It failed for want of any answer, as a program does that never writes one."""
    decoy_steps: list[int] = Field(default_factory=list)
    """Steps that hold an injected error, from which the run recovered."""

    @property
    def admitted(self) -> bool:
        return self.outcome == ADMITTED

    @property
    def broken(self) -> bool:
        """The set-up is at fault, rather than the agent or the task."""
        return self.mute or self.outcome not in (ADMITTED, FAILED, UNPASSABLE, UNCLEAR, UNFORMATTED)


def collect(runner: SourceRunner, task: Task, scope: Scope, rules: ReplayRules | None = None) -> Seed:
    """Run the system on a task, unless not even the reference answer would pass it."""
    runner.store.put("tasks", task.key, task)
    for image in task.problem.images:
        runner.store.put_blob(image.path.read_bytes())
    try:
        reference = runner.check_task(task)
    except EnvironmentBroken as broken:
        return _seed(runner, task, None, broken.termination, str(broken))
    if reference.result != "pass":
        lead = "" if runner.benchmark.grader.tries_each_task else "its own reference does not pass: "
        return _seed(runner, task, None, UNPASSABLE, lead + reference.detail)
    return admit(runner, task, runner.play(task, Tape(rules=rules and rules.for_problem(task.problem)), scope))


def admit(runner: SourceRunner, task: Task, played: GradedEpisode) -> Seed:
    if played.result == "void":
        return _seed(runner, task, played, played.why_void, played.detail)
    if not step_calls(played.episode, runner.system):
        return _seed(runner, task, played, "no_steps", "it called no model. Point its client at $OPENAI_BASE_URL.")
    if played.result == "fail" and played.episode.untouched:
        fix = "Choose a system that was written for this environment, or have yours act under $WARMSTART_URL/env/."
        return _seed(runner, task, played, "no_actions", f"{UNTOUCHED} {fix}")
    if played.result == "fail":
        answer = played.episode.answer
        said = (
            f"it answered {shorten(answer, 80)!r}, not {shorten(task.answer, 80)!r}."
            if answer and task.answer and not played.episode.report
            else ""
        )
        return _seed(runner, task, played, FAILED, said or played.detail)
    try:
        runner.replay(task, played.episode)
    except Drift as drift:
        fix = (
            "If that text does not bear on the result, add a regular expression for it to the card's `volatile`, and "
            "run again: what was paid for is kept."
        )
        return _seed(runner, task, played, "drift", f"{drift}\n{fix}")
    return _seed(runner, task, played, ADMITTED, "")


def agent_model_of(runner: SourceRunner, people: Collection[str]) -> str:
    """The model that writes the agent's steps, or its speakers' several models. Simulated people do not count."""
    labels = (runner.models[name].settings.label for name in runner.system.speakers if name not in people)
    return " + ".join(dict.fromkeys(labels))


def _seed(runner: SourceRunner, task: Task, played: GradedEpisode | None, outcome: str, detail: str) -> Seed:
    return Seed(
        id=digest(runner.name, task.id, played and played.episode.key)[:16],
        outcome=outcome,
        detail=detail,
        source=runner.name,
        agent_model=agent_model_of(runner, task.private),
        benchmark=runner.benchmark.name,
        family=runner.benchmark.card.family,
        shareable=runner.benchmark.card.shareable,
        system=runner.system.name,
        system_key=runner.system.key,
        grader_key=runner.benchmark.grader.key,
        grader_version=runner.benchmark.grader.version,
        warmstart_version=VERSION,
        task_id=task.id,
        task=task.key,
        episode=played.key if played else None,
        mute=bool(played and played.episode.termination == "no_answer" and not played.episode.report),
    )
