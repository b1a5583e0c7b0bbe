"""A world in which the truth is known: an agent that slips by chance, and may mend. It plays runner and model.

The search, the evidence chain and the scheduler that run on it are the real ones.
"""

import random
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from types import SimpleNamespace

from warmstart.agents.episode import Call, CallKey, Episode
from warmstart.agents.problem import Problem
from warmstart.agents.system import System, SystemCard
from warmstart.agents.tape import Tape
from warmstart.injector.fork_point import ForkPoint
from warmstart.injector.locating.natural_attempt import NaturalAttempt
from warmstart.injector.method import EvidenceSettings, InjectionSetup
from warmstart.injector.scheduling.goal import Goal, SourceGoal
from warmstart.injector.scheduling.jobs import SeedJob
from warmstart.injector.scheduling.run_plan import RunPlan
from warmstart.injector.scheduling.scheduler import Scheduler
from warmstart.models.reply import Reply
from warmstart.models.settings import ModelSettings
from warmstart.seeds.collect import admit
from warmstart.seeds.source_runner import GradedEpisode
from warmstart.seeds.task import Task
from warmstart.taxonomy.modes import Taxonomy


@dataclass(frozen=True)
class Odds:
    """How the agent fares on one task."""

    slips: list
    """For each step, the chance of a slip."""
    harmless: float = 0
    """The share of slips that do no harm."""
    mendable: float = 0
    """The share of the others that can be mended."""
    mend: float = 0
    """The chance that a step mends such a slip."""
    mend_at_end: float = 0
    """The same, for a last look before the answer."""
    verbatim: bool = False
    """Sound steps are the same word for word in every run, as a small model's are."""


def first_unmended(words):
    """The true label, or None if the run passes."""
    left = []
    for t, word in enumerate(words):
        left = [at for at in left if words[at] == "slips"] if word == "mends" else left
        left += [t] if word in ("slips", "stumbles") else []
    return left[0] if left else None


def words_in(calls):
    return [call.reply.text.split()[0] for call in calls]


class MemoryStore(dict):
    def turn(self, key):
        return nullcontext()

    def get(self, folder, key, shape):
        return super().get(key)

    def put(self, folder, key, value):
        self[key] = value


class World:
    name = key = "simulated"
    system = System(SystemCard(name="agent", command=["none"]), {})
    benchmark = SimpleNamespace(
        name="tasks", card=SimpleNamespace(shareable=True, family=None), grader=SimpleNamespace(key="", version=1)
    )
    settings = ModelSettings(model="simulated")

    def __init__(self, odds_for, seed):
        self.store, self.models, self.dice = MemoryStore(), {"agent": self}, random.Random(seed)
        self.calls, self.played, self._replies = Counter(), {}, {}
        self._odds, self._odds_for = {}, odds_for

    def odds(self, task):
        if task.id not in self._odds:
            self._odds[task.id] = self._odds_for(self.dice)
        return self._odds[task.id]

    def complete(self, task, ask, scope):
        if (key := (scope.key, ask.key)) not in self._replies:
            self.calls[scope.purpose] += 1
            word = self._word(odds := self.odds(task), ask.request["said"])
            text = word if odds.verbatim and word == "fine" else f"{word} {self.calls.total()}"
            self._replies[key] = Reply(message={"role": "assistant", "content": text})
        return self._replies[key]

    def play(self, task, tape, scope):
        if scope.key not in self.played:
            calls = list(tape.calls)
            for t in range(len(calls), len(self.odds(task).slips)):
                request = {"messages": [{"role": "user", "content": "Go on."}], "said": words_in(calls)}
                ask = SimpleNamespace(key=CallKey("agent", "", t), request=request)
                calls.append(Call(key=ask.key, request=request, reply=self.complete(task, ask, scope), after=t))
            failed = first_unmended(words_in(calls)) is not None
            episode = Episode(calls=calls, answer="no" if failed else "ok", termination="answered")
            self.played[scope.key] = GradedEpisode(scope.key, episode, "fail" if failed else "pass", "")
        return self.played[scope.key]

    def grade(self, task, key, scope):
        return self.played[key]

    def episode(self, key):
        return self.played[key].episode

    def replay(self, task, episode):
        """A simulated run is always exact."""

    def _word(self, odds, said):
        since = said[len(said) - said[::-1].index("mends") :] if "mends" in said else said
        last = len(said) == len(odds.slips) - 1
        if "stumbles" in since and self.dice.random() < odds.mend + odds.mend_at_end * last:
            return "mends"
        if self.dice.random() >= odds.slips[len(said)]:
            return "fine"
        if self.dice.random() < odds.harmless:
            return "harmless"
        return "stumbles" if self.dice.random() < odds.mendable else "slips"


@dataclass
class Simulated:
    world: World
    scheduler: Scheduler
    attempts: dict = field(default_factory=dict)

    @property
    def traces(self):
        return [self.attempts[job] for job in self.scheduler.counts.chosen()]

    @property
    def wrong(self):
        return [made for made in self.traces if made.step != first_unmended(self._words(made))]

    @property
    def outcomes(self):
        return Counter(made.outcome for made in self.attempts.values())

    def _words(self, made):
        return words_in(self.world.episode(made.rollout).calls)


def simulate(odds_for, traces, seed=0, tasks=None, **goal):
    """A run with `natural: 1`, default evidence and no checker. `odds_for(dice)` draws a task's odds."""
    world, seeds = World(odds_for, seed), {}
    source = SourceGoal(tasks=[str(number) for number in range(tasks or traces * 20)], weights={"R.4": 1})
    run = Simulated(world, scheduler := Scheduler(Goal(traces=traces, natural=1, sources={world.name: source}, **goal)))
    method = InjectionSetup("instruct", EvidenceSettings(), world, None, Taxonomy.load())
    while job := scheduler.next_job():
        task_id = job.task_id if isinstance(job, SeedJob) else job.seed.task_id
        task = Task(id=task_id, problem=Problem(question=f"{task_id}?"), answer="ok", row={})
        if isinstance(job, SeedJob):
            seeds[job] = admit(world, task, world.play(task, Tape(), job.scope))
            scheduler.add_seed(job, [] if seeds[job].admitted else None)
            scheduler.failures[job.source].add_seed(job, scheduler.numbers[job], failed=not seeds[job].admitted)
        else:
            start = ForkPoint(world, task, seeds[job.seed], 0)
            run.attempts[job] = NaturalAttempt(job, start, run.attempts.get(job.control_of), method).run()
            RunPlan.enter_attempt(scheduler, job, run.attempts[job])
    return run
