"""How many kept labels are wrong, for each amount of evidence, in a world where the truth is known.

    python perf/labels.py [traces]

The agent takes five steps, and slips for good as often as its task's pass rate has it. 20% of injections stick, decided
once for each. There is no checker. A label is wrong if its injection did not stick, so that the run failed by a
later slip. The scheduler and the evidence chain are the real ones; the sandbox and the models are simulated.
"""

import random
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from warmstart.agents.episode import Call, CallKey, Episode
from warmstart.agents.problem import Problem
from warmstart.agents.system import System, SystemCard
from warmstart.agents.tape import Tape
from warmstart.core.store import Store
from warmstart.injector.attempt import attempt
from warmstart.injector.forging.by_instruction import ErrorPlan
from warmstart.injector.fork_point import InjectionPoint
from warmstart.injector.method import EvidenceSettings, InjectionSetup
from warmstart.injector.scheduling.goal import Goal, SourceGoal
from warmstart.injector.scheduling.jobs import SeedJob
from warmstart.injector.scheduling.scheduler import Scheduler
from warmstart.injector.step_facts import facts_of, sites_for
from warmstart.models.model import Scope
from warmstart.models.reply import Reply
from warmstart.models.settings import ModelSettings
from warmstart.seeds.collect import admit
from warmstart.seeds.source_runner import GradedEpisode
from warmstart.seeds.task import Task
from warmstart.taxonomy.modes import Taxonomy
from warmstart.taxonomy.profiles import ModeShare

STEPS, STICK = 5, 0.2
USUAL = (0.95**STEPS,) * 2
PASS_RATES = [(0.3, 0.3), (0.4, 0.4), (0.5, 0.5), (0.65, 0.65), (0.8, 0.8), (0.95, 0.95), (0.3, 0.95)]
"""Of each world. Every task's own lies evenly between the two."""


class World:
    """Plays the runner and both models, and counts their calls."""

    name = "simulated"
    system = System(SystemCard(name="agent", command=["none"]), {})
    benchmark = SimpleNamespace(
        name="tasks",
        card=SimpleNamespace(shareable=True, family=None),
        grader=SimpleNamespace(name="exact", key="", version=1),
    )
    settings, window = ModelSettings(model="simulated"), None

    def __init__(self, store: Store, seed: int, rates: tuple[float, float]) -> None:
        self._rates = rates
        self.store, self.models, self.dice = store, {"agent": self}, random.Random(seed)
        self.calls = 0
        self.played: dict[str, GradedEpisode] = {}

    def ask(self, *_: object) -> ErrorPlan:
        self.calls += 1
        return ErrorPlan(error="An error.", wrong_answer="no")

    def complete(self, *_: object) -> Reply:
        return self._say("sticks" if self.dice.random() < STICK else "harmless")

    def play(self, task: Task, tape: Tape, scope: Scope) -> GradedEpisode:
        if scope.key not in self.played:
            calls, slip = list(tape.calls), 1 - random.Random(task.id).uniform(*self._rates) ** (1 / STEPS)
            for t in range(len(calls), STEPS):
                request = {"messages": [{"role": "user", "content": "Go on."}]}
                reply = self._say("slips" if self.dice.random() < slip else "fine")
                calls.append(Call(key=CallKey("agent", "", t), request=request, reply=reply, after=t))
            failed = any(call.reply.text.startswith(("slips", "sticks")) for call in calls)
            episode = Episode(calls=calls, answer="no" if failed else "ok", termination="answered")
            self.played[scope.key] = GradedEpisode(scope.key, episode, "fail" if failed else "pass", "")
        return self.played[scope.key]

    def episode(self, key: str) -> Episode:
        return self.played[key].episode

    def replay(self, *_: object) -> None:
        """A simulated run is always exact."""

    def _say(self, word: str) -> Reply:
        self.calls += 1
        return Reply(message={"role": "assistant", "content": f"{word} {self.calls}"})


class Figures(NamedTuple):
    wrong: float
    calls_per_trace: float


def simulate(evidence: EvidenceSettings, traces: int, seed: int = 0, rates: tuple[float, float] = USUAL) -> Figures:
    taxonomy, seeds, wrong = Taxonomy.load(), {}, {}
    mode, tasks = taxonomy.find("R.4"), [str(number) for number in range(traces * 40)]
    schedule = Scheduler(Goal(traces=traces, sources={World.name: SourceGoal(tasks=tasks, weights={mode.code: 1})}))
    with tempfile.TemporaryDirectory() as folder:
        world: Any = World(Store(Path(folder)), seed, rates)
        own = schedule.own_failures[World.name]
        while job := schedule.next_job():
            task_id = job.task_id if isinstance(job, SeedJob) else job.seed.task_id
            task = Task(id=task_id, problem=Problem(question="?"), answer="ok", row={})
            if isinstance(job, SeedJob):
                played = world.play(task, Tape(), job.scope)
                seeds[job] = admit(world, task, played)
                sites = list(sites_for(facts_of(played.episode, world.system, task), mode, ModeShare(), None))
                schedule.add_seed(job, sites if seeds[job].admitted else None)
                own.add_seed(passed=seeds[job].admitted)
            else:
                method = InjectionSetup(
                    "instruct", evidence.with_at_least(schedule.rollouts_needed(job)), world, None, taxonomy
                )
                made = attempt(
                    InjectionPoint(world, task, seeds[job.seed], job.step, mode), job.sample, method, job.scope
                )
                schedule.add_attempt(job, made.outcome, terminal=made.terminal)
                own.add_controls(job, made.position or 0, made.controls)
                wrong[job] = world.episode(made.rollout).calls[job.step].reply.text.startswith("harmless")
    chosen = schedule.counts.chosen()
    return Figures(sum(wrong[job] for job in chosen) / len(chosen), world.calls / len(chosen))


def _shown(figures: Figures, count: int) -> str:
    margin = 1.96 * (figures.wrong * (1 - figures.wrong) / count) ** 0.5
    return f"{figures.wrong:>5.1%} ± {margin:<5.1%} {figures.calls_per_trace:>6.1f} calls"


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    print(f"Wrong labels (95%), and calls for each kept trace, in {count} traces each.\n\nrollouts/controls")
    for rollouts, controls in ((1, 0), (2, 2), (3, 3)):
        fixed = EvidenceSettings(rollouts=rollouts, controls=controls)
        print(f"{rollouts}/{controls:<15}{_shown(simulate(fixed, count), count)}", flush=True)
    print(f"\n{'pass rates':<17}{'2/2':<30}default")
    for rates in PASS_RATES:
        both = (simulate(each, count, rates=rates) for each in (EvidenceSettings(rollouts=2), EvidenceSettings()))
        print(f"{rates[0]:.2f} to {rates[1]:<9.2f}" + "    ".join(_shown(each, count) for each in both), flush=True)
