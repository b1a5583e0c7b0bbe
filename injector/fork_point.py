"""A run at the step where a trace forks: a good step leads on to a pass, and a bad one to a failure."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ..agents.episode import Call, Episode
from ..agents.gateway.chat_completions import with_provider_fields
from ..agents.speaker_prompts import in_force, prompts_of, prompts_text
from ..agents.steps import step_calls, steps_of, text_of_step, tool_calls_of
from ..agents.tape import Tape
from ..core.step import Step
from ..core.text import Json
from ..models.reply import Reply
from ..seeds.collect import Seed
from ..seeds.source_runner import SourceRunner
from ..seeds.task import Task
from ..taxonomy.modes import Mode
from .prompt_fitting import WHOLE
from .prompting import prompt, transcript
from .scheduling.jobs import Plan
from .templates import Templates


@dataclass(frozen=True)
class ForkPoint:
    """A run, and its step `t`. The run is the one that passes, unless a search is still looking for that."""

    runner: SourceRunner
    task: Task
    seed: Seed
    t: int
    templates: Templates = field(default=Templates(), kw_only=True)

    @cached_property
    def episode(self) -> Episode:
        assert self.seed.episode
        return self.runner.episode(self.seed.episode)

    @cached_property
    def steps(self) -> list[Step]:
        return steps_of(self.episode, self.runner.system)

    @cached_property
    def at(self) -> int:
        """The index of step t's call."""
        return step_calls(self.episode, self.runner.system)[self.t]

    @property
    def call(self) -> Call:
        return self.episode.calls[self.at]

    @property
    def original(self) -> Step:
        return self.steps[self.t]

    @cached_property
    def seen(self) -> list[Step]:
        """The steps that had ended when step t was asked for."""
        calls = step_calls(self.episode, self.runner.system)
        return [step for step, at in zip(self.steps, calls, strict=True) if at < self.call.after]

    @property
    def is_old(self) -> bool:
        """Whether prompts are in the words of 0.1.0."""
        return False

    @property
    def original_text(self) -> str:
        """The original step, as a prompt shows it."""
        return transcript([self.original], self.t) if self.is_old else transcript([self.original], self.t, WHOLE)

    @property
    def graded_on(self) -> Literal["answer", "tests", "state"]:
        if self.task.container:
            return "tests"
        grader = self.runner.benchmark.grader
        # `screens` reads the state too, but beside the answer.
        by_state_alone = grader.name == "environment" and not self.is_old
        return "state" if by_state_alone or (self.task.private and grader.by_state) else "answer"

    def setting(self, rollout: Episode | None = None, limit: int = WHOLE) -> str:
        """The speakers' prompts at step t, the private text and how the run is graded. A checker gives its rollout."""
        if self.is_old:
            return ""
        system, private = self.runner.system, self.task.private
        steps = steps_of(rollout, system) if rollout else self.steps[: self.t + 1]
        prompts = in_force(prompts_of(rollout or self.episode, system, private), self.t)
        setup = prompts_text(prompts, steps, limit=limit)
        return prompt("setting", setup=setup, private=private, graded_on=self.graded_on, forging=rollout is None)

    def in_todays_words(self) -> "ForkPoint":
        """For the checker, whose prompts are today's on any seed."""
        return ForkPoint(self.runner, self.task, self.seed, self.t, templates=self.templates) if self.is_old else self

    def tape(self, reply: Reply | None = None) -> Tape:
        """The seed's, cut at step t, with a forged reply or the original one."""
        return Tape.cut(self.episode, self.at, reply)

    def request_of(self, call: Call) -> Json:
        """As it went to the model, with what the provider had signed in earlier replies."""
        return with_provider_fields(call.request, [each.reply for each in self.episode.calls[: call.after]])

    def step_with(self, reply: Reply) -> Step:
        """Step t as it would read with another reply, before anything is observed."""
        said = {"text": text_of_step(self.episode, self.original.speaker, reply), "tool_calls": tool_calls_of(reply)}
        return self.original.model_copy(update=said | {"observation": None, "images": [], "frame_times": []})


@dataclass(frozen=True)
class InjectionPoint(ForkPoint):
    """A seed, the step `t` of it that is to be forged, and the mode to forge."""

    mode: Mode
    plan: Plan | None = None
    """The error to make, if the seed was scouted."""
    other_modes: frozenset[str] = frozenset()
    """The codes of the wanted modes that can arise at this step, under any of which it may be kept."""

    @property
    def is_old(self) -> bool:
        """A seed of 0.1.0 is forged in that release's words, so that the journal answers what it paid for."""
        return self.seed.warmstart_version is None
