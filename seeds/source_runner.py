"""Running and grading episodes for one source of a recipe: a benchmark and a system."""

import threading
from collections.abc import Mapping
from contextvars import copy_context
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..agents.environment import NO_ENVIRONMENT
from ..agents.episode import GRADED, Episode, StoredEpisode
from ..agents.replay import replay
from ..agents.run import run
from ..agents.system import System
from ..agents.tape import PendingCall, Tape
from ..agents.tools.browser_pages import PageRequest, load_page
from ..agents.tools.host_tools import HostTools
from ..core.errors import InputError
from ..core.records import digest
from ..core.store import Store
from ..core.text import Json, without_thinking
from ..models.job_log import add_to_log, collecting, extend_log, log_episode, read_log
from ..models.model import Model, Scope
from ..models.reply import Reply, text_of
from ..sandbox.program import Limits, Sandbox
from .benchmark import Benchmark
from .graders.verdict import Verdict
from .recent_blobs import RecentBlobs
from .task import Task

UNCLEAR, UNFORMATTED = "unclear_answer", "unformatted_answer"
NAME_A_GRADER = "Name a model as `models.grader` to settle such answers, and run again: what was paid for is kept."


@dataclass(frozen=True)
class GradedEpisode:
    """A stored episode, and what it shows."""

    key: str
    episode: Episode
    result: Literal["pass", "fail", "void"]
    """Void where something other than the agent ended it, or the grader proved neither."""
    detail: str
    verdict: Verdict | None = None

    @property
    def broke_format(self) -> bool:
        """The answer lacks the demanded format, and may hold the right values. Only a mode about format fails by it."""
        return bool(self.verdict and self.verdict.form_only)

    @property
    def why_void(self) -> str:
        if self.episode.termination not in GRADED:
            return self.episode.termination
        return (
            UNFORMATTED if self.broke_format else UNCLEAR if self.verdict and self.verdict.unclear else "grader_error"
        )


@dataclass(frozen=True)
class SourceRunner:
    """Runs one system on one benchmark's tasks, and grades and stores each episode."""

    benchmark: Benchmark
    system: System
    models: Mapping[str, Model]
    """By speaker."""
    grader_model: Model | None
    tools: HostTools
    sandbox: Sandbox
    limits: Limits
    store: Store
    cancelled: threading.Event
    name: str
    """The source's. It is in the id of each job and seed, so two sources share no episode and no reply."""

    @cached_property
    def _run_key(self) -> str:
        models = {speaker: model.settings.behaviour() for speaker, model in self.models.items()}
        return digest(self.system.key, models, self.limits, type(self.sandbox).__name__)

    @cached_property
    def _grade_key(self) -> str:
        # A model that only settles unclear answers is in no key, so naming one keeps every result.
        model = self.grader_model if self.benchmark.grader.needs_model else None
        return digest(self.benchmark.grader.key, model and model.settings.behaviour())

    @cached_property
    def _blobs(self) -> RecentBlobs:
        return RecentBlobs(self.store)

    @property
    def key(self) -> str:
        """When it changes, episodes run again; the journal still answers each request that is the same."""
        return digest(self._run_key, self._grade_key)

    def check_task(self, task: Task) -> Verdict:
        """Whether it can be passed at all. Where that takes runs, a pass is kept. Raises EnvironmentBroken."""
        grader = self.benchmark.grader
        key = digest(self._run_key, task.key, *([grader.key] if grader.environment else []))
        verdict = self.store.get("usable", key, Verdict) if grader.tries_each_task else None
        if verdict is None:
            verdict = grader.check_reference(
                task, sandbox=self.sandbox, limits=self.limits, runtime=self.system.card.runtime()
            )
            if grader.tries_each_task and verdict.result == "pass":
                self.store.put("usable", key, verdict)
        return verdict

    def play(self, task: Task, tape: Tape, scope: Scope) -> GradedEpisode:
        """Run and grade one episode, once: whoever asks again in the same scope gets the stored one."""

        context = copy_context()  # The gateway calls from threads of its own, which lack the job's log.

        def live(ask: PendingCall) -> Reply:
            if ask.key.speaker == NO_ENVIRONMENT:
                raise InputError(
                    f"{self.name}: the system acts on an `environment`, and the benchmark has none. Choose another."
                )
            if self.tools.serves(ask):
                return self.tools.call(ask, scope, task.problem.video)
            return context.copy().run(self.complete, task, ask, scope)

        grader = self.benchmark.grader
        services = grader.environment.program.card.services if grader.environment else []

        def load(wanted: PageRequest) -> bytes:
            return load_page(wanted, services, self.store, scope, self.cancelled)

        state = [grader.environment.program.key, grader.by_state, task.row] if grader.environment else []
        key = digest(self._run_key, task.problem.key, task.problem.outputs, scope.key, *state, *task.setting)
        with self.store.turn(key):
            stored = self.store.get("episodes", key, StoredEpisode)
            if stored is None or stored.drifted_without(self.system.added_volatile):
                made = run(
                    self.system,
                    task.problem,
                    tape,
                    self.sandbox,
                    live,
                    limits=self.limits,
                    cancelled=self.cancelled,
                    task_environment=grader.task_environment(task),
                    load=load,
                )
                self.store.put("episodes", key, stored := StoredEpisode.pack(made, self._blobs))
        # As it is stored, and not as it was made, so that a resumed run sees the same.
        played = self._graded(task, key, stored.unpack(self._blobs), scope)
        log_episode(scope.purpose, key, played.result, played.detail)
        return played

    def complete(self, task: Task, ask: PendingCall, scope: Scope) -> Reply:
        """Private text joins the request here, so it is on no tape and in no sandbox."""
        model, private = self.models[ask.key.speaker], task.private.get(ask.key.speaker)
        if not private:
            return model.complete(ask.request, scope, request_key=digest(ask.key))
        return model.complete(_with_system_text(ask.request, private), scope, request_key=digest(ask.key, private))

    def grade(self, task: Task, key: str, scope: Scope) -> GradedEpisode:
        return self._graded(task, key, self.episode(key), scope)

    def _graded(self, task: Task, key: str, episode: Episode, scope: Scope) -> GradedEpisode:
        if episode.termination not in GRADED:
            return GradedEpisode(key, episode, "void", episode.detail)
        if episode.answer is None and not episode.files and episode.report is None:
            return GradedEpisode(key, episode, "fail", episode.detail or "it gave no answer.")
        verdict = self._verdict(task, episode, scope.account)
        if verdict.result != "error" and not verdict.form_only:
            return GradedEpisode(key, episode, verdict.result, verdict.detail, verdict)
        unasked = verdict.unclear and not self.grader_model and self.benchmark.grader.terms(task)
        detail = f"{verdict.detail}. {NAME_A_GRADER}" if unasked else verdict.detail
        return GradedEpisode(key, episode, "void", detail, verdict)

    def episode(self, key: str) -> Episode:
        return load_episode(self.store, key, self._blobs)

    def replay(self, task: Task, episode: Episode) -> None:
        """Raises Drift unless the whole episode replays exactly."""
        replay(
            self.system,
            task.problem,
            episode,
            self.sandbox,
            self.cancelled,
            self.benchmark.grader.task_environment(task),
        )

    def _verdict(self, task: Task, episode: Episode, account: str) -> Verdict:
        """One verdict for one answer, so that it cannot pass in a seed and fail in a trace."""
        files = {name: data.hex() for name, data in episode.files.items()}
        answer = digest(task.key, episode.answer, files, *([episode.report] if episode.report else []))
        grader, said = self.benchmark.grader, episode.answer or ""
        # A user's function may be costly, and is given what it was given before unless the answer holds thinking.
        version = 1 if grader.own_code and without_thinking(said) == said else grader.version
        key = digest(self._grade_key, answer, *([version] if version > 1 else []))

        def settled() -> Verdict | None:
            found = self.store.get("verdicts", key, Verdict)
            # The model may be new. If it is not, the journal has its opinion.
            return None if found and found.unclear and self.grader_model and grader.terms(task) else found

        if (verdict := settled()) is None:  # Most answers have been given before, and need no lock.
            with self.store.turn(key), collecting() as asked:
                if (verdict := settled()) is None:
                    verdict = grader.grade(
                        task,
                        episode.answer,
                        episode.files,
                        sandbox=self.sandbox,
                        grader_model=self.grader_model,
                        scope=Scope(account, answer),
                        report=episode.report,
                    )
                    extend_log(self.store, key, asked)
                    self.store.put("verdicts", key, verdict)
        # Each job that shares the verdict shows the calls that gave it.
        add_to_log(*read_log(self.store, key) if self.grader_model else ())
        return verdict


def _with_system_text(request: Json, text: str) -> Json:
    first, *rest = request["messages"]
    if first["role"] in ("system", "developer"):
        return request | {"messages": [first | {"content": f"{text_of(first)}\n\n{text}"}, *rest]}
    return request | {"messages": [{"role": "system", "content": text}, first, *rest]}


def load_episode(store: Store, key: str, recent: RecentBlobs | None = None) -> Episode:
    return store.require("episodes", key, StoredEpisode).unpack(recent or store)
