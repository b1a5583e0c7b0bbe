"""CPU per episode, forked from a warm parent and from a cold start of the same program, against a scripted server.

    python perf/warm.py [--sandbox process docker] [--system smolagents tiny environment grader] [--episodes 40]

`environment` is a warm tiny agent that acts three times on a small server, which is warm or cold. `grader` runs one
HumanEval answer against its test.

`counted` is this process, the scripted server in it, and every process of the sandbox, with the warm parent's own
start. `machine` is all the CPU that the machine used meanwhile: it adds Docker's engine, and means something only when
nothing else runs. Linux only. Exits 1 if a warm smolagents episode costs over a third of a cold one.
"""

import argparse
import dataclasses
import json
import os
import resource
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from warmstart.agents.environment import Environment, EnvironmentCard
from warmstart.agents.run import run
from warmstart.agents.system import System
from warmstart.agents.tape import PendingCall, Tape
from warmstart.core.cards import built_in
from warmstart.models.reply import Reply
from warmstart.sandbox import warm_pool
from warmstart.sandbox.choose_engine import make_sandbox
from warmstart.sandbox.engines.docker import DockerSandbox
from warmstart.sandbox.program import Channel, Limits, Runtime, Sandbox
from warmstart.seeds.graders import worker_pool

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from programs import PROBLEM, make_system
from scripted import ScriptedServer

CODE = ["x = 6\nprint(x)", "print(x * 7)", "final_answer(x * 7)"]
COLD_EPISODES = 5
CASES = ["smolagents", "tiny", "environment", "grader"]
SERVER = """
from serve import serve
serve({"/env/act": lambda body: body, "/result": lambda body: {"success": True}})
"""


class MeteredDocker(DockerSandbox):
    """A container's processes are not our children, so the engine is asked what they used."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds = 0.0
        self.running: list[Any] = []

    def _create(self, limits: Limits, settings: Any) -> Any:
        self.running.append(super()._create(limits, settings))
        return self.running[-1]

    def read(self, containers: list[Any]) -> None:
        for each in [each for each in containers if each in self.running]:
            self.seconds += each.stats(stream=False, one_shot=True)["cpu_stats"]["cpu_usage"]["total_usage"] / 1e9
            self.running.remove(each)

    @contextmanager
    def open(self, runtime: Runtime, limits: Limits, writable: Sequence[str] = ()) -> Iterator[Channel]:
        with super().open(runtime, limits, writable) as channel:
            own = self.running[-1:]
            yield channel
            self.read(own)


def script(body: dict[str, Any]) -> str:
    step = sum(message["role"] == "assistant" for message in body["messages"])
    return f"Thought: on we go.\n<code>\n{CODE[step]}\n</code>"


def clocks(sandbox: Sandbox) -> list[float]:
    counted = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    user, nice, system, _, _, irq, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    machine = (user + nice + system + irq + soft) / os.sysconf("SC_CLK_TCK")
    return [counted + getattr(sandbox, "seconds", 0), machine, time.monotonic()]


def episode_of(name: str, sandbox: Sandbox, server: ScriptedServer, folder: Path, *, warm: bool) -> Callable[[], None]:
    before = [] if warm else ["env"]  # Only a command that starts with `python` is forked.

    def live(ask: PendingCall) -> Reply:
        body = json.dumps(ask.request | {"model": "agent"}).encode()
        with urllib.request.urlopen(f"{server.url}/chat/completions", body) as response:
            return Reply(message=json.load(response)["choices"][0]["message"])

    def grade() -> None:
        arguments = [["def one(): return 1"], "def one():", "one", "def check(f): assert f() == 1", "check"]
        program = worker_pool.isolated(Runtime(), worker_pool.script("programs.py"), "function", arguments, None, 10)
        ended = warm_pool.execute(sandbox, dataclasses.replace(program, command=[*before, *program.command]), Limits())
        assert ended and b'"pass"' in (ended.answer or b""), ended

    def play() -> None:
        episode = run(system, PROBLEM, Tape(), sandbox, live, limits=Limits(), task_environment=environment)
        assert (episode.termination, len(episode.calls)) == ("answered", 3), episode.detail

    system, environment = make_system(folder, "answer(say(say(say('go'))))"), None
    if name == "smolagents":
        system = System.load(built_in("system")[name])
    if name == "environment":
        system = make_system(folder, "for _ in range(3): answer(post('/env/act', {'said': say('go')})['said'])")
        (folder / "server.py").write_text(SERVER)
        (folder / "serve.py").write_bytes(built_in("benchmark")["alfworld"].with_name("serve.py").read_bytes())
        card = EnvironmentCard(command=[*before, "python", "server.py"], files=["serve*.py"])
        environment = Environment.of(card, folder / "card.yaml").task_environment({}, reports=True)
    elif not warm:
        card = system.card.model_copy(update={"command": [*before, *system.card.command], "preload": []})
        system = dataclasses.replace(system, card=card)
    sandbox.prepare(system.card.runtime())
    return grade if name == "grader" else play


def measure(episode: Callable[[], None], sandbox: Sandbox, episodes: int) -> list[float]:
    """Milliseconds per episode, by each clock."""
    before = clocks(sandbox)
    for _ in range(episodes):
        episode()
    if isinstance(sandbox, MeteredDocker):
        sandbox.read(sandbox.running)
    warm_pool.drain()  # A child's CPU counts once it has been waited for.
    return [(end - start) * 1000 / episodes for start, end in zip(before, clocks(sandbox), strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sandbox", nargs="+", default=["process", "docker"], choices=["process", "docker"])
    parser.add_argument("--system", nargs="+", default=CASES, choices=CASES)
    parser.add_argument("--episodes", type=int, default=40, help="how many share one warm parent")
    options, server, missed = parser.parse_args(), ScriptedServer(script), False
    print(f"{'ms per episode':32}{'counted':>9}{'machine':>9}{'wall':>9}")
    for kind in options.sandbox:
        sandbox = MeteredDocker() if kind == "docker" else make_sandbox(kind)
        for name in options.system:
            with tempfile.TemporaryDirectory() as folder:
                cold, warm = (episode_of(name, sandbox, server, Path(folder), warm=each) for each in (False, True))
            rows = {
                "cold": measure(cold, sandbox, COLD_EPISODES),
                "first warm": measure(warm, sandbox, 1),
                f"{options.episodes} warm": measure(warm, sandbox, options.episodes),
            }
            for label, row in rows.items():
                print(f"{f'{kind} {name}, {label}':32}" + "".join(f"{value:9.0f}" for value in row))
            share = rows[f"{options.episodes} warm"][0] / rows["cold"][0]
            print(f"  warm / cold, counted: {share:.2f}", flush=True)
            missed |= name == "smolagents" and share > 1 / 3
    return missed


if __name__ == "__main__":
    sys.exit(main())
