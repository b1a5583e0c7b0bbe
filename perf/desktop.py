"""How many desktop episodes replay exactly, in Docker: `python perf/desktop.py [EPISODES] [FIRST] [FOLDER]`.

A seeded random player takes 12 actions on a task of examples/desktop. It pauses as a model would, for up to 15 s. The
episode is then run again with no pause, and must give the same requests and the same verdict. Where it does not, the
first two screenshots that differ are compared, and saved in FOLDER.
"""

import io
import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PIL import Image, ImageChops
from warmstart.agents.episode import Episode
from warmstart.agents.run import run
from warmstart.agents.step_text import REPLY, step_text
from warmstart.agents.steps import steps_of
from warmstart.agents.system import System
from warmstart.agents.tape import PendingCall, Tape
from warmstart.core.cards import built_in
from warmstart.core.text import Json
from warmstart.models.reply import Reply
from warmstart.sandbox.choose_engine import make_sandbox
from warmstart.sandbox.program import Limits
from warmstart.seeds.benchmark import Benchmark

TASKS = Path(__file__).parents[1] / "examples" / "desktop" / "tasks"
SYSTEM = System.load(built_in("system")["openai_cua"])
ACTIONS = 12
PAUSES = (1, 2, 2, 3, 5, 15)
KEYS = "ctrl+c ctrl+v ctrl+a ctrl+z ctrl+s ctrl+f ctrl+b ctrl+alt+t enter tab esc down right delete f2"
TEXTS = ("42\n", "hello", "=SUM(B2:B5)\n", "ls -l\n", "date\n", "chrome://settings\n")


def random_action(dice: random.Random) -> tuple[str, Json]:
    def place() -> Json:
        """Half of them are among the menus and toolbars."""
        return {"x": dice.randrange(1000), "y": dice.randrange(dice.choice([170, 768]))}

    choices: list[tuple[str, Json]] = [
        *[("click", place()) for _ in range(4)],
        *[("keypress", {"keys": dice.choice(KEYS.split()).split("+")}) for _ in range(3)],
        *[("type", {"text": dice.choice(TEXTS)}) for _ in range(2)],
        ("click", place() | {"button": "right"}),
        ("double_click", place()),
        ("drag", {"path": [place(), place()]}),
        ("scroll", place() | {"scroll_y": dice.choice([-300, 300])}),
    ]
    return dice.choice(choices)


def player(number: int, pauses: tuple[int, ...], ask: PendingCall) -> Reply:
    taken = sum(message["role"] == "assistant" for message in ask.request["messages"])
    name, arguments = random_action(dice := random.Random(f"{number} {taken}"))
    time.sleep(dice.choice(pauses))
    call = {"id": f"call_{taken}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return Reply(message={"role": "assistant", "content": "."} | ({"tool_calls": [call]} if taken < ACTIONS else {}))


def difference(first: Episode, second: Episode, save_as: Path | None) -> str | None:
    if first.report is None or second.report is None:
        return f"it ended with: {first.detail or second.detail}"
    steps = steps_of(first, SYSTEM)
    for number, (one, other) in enumerate(zip(steps, steps_of(second, SYSTEM), strict=True)):
        if one.images != other.images:
            images = [Image.open(io.BytesIO(step.images[0])) for step in (one, other)]
            for side, image in enumerate(images) if save_as else ():
                image.save(f"{save_as}-{side}.png")
            changed = ImageChops.difference(*images).point(lambda level: 255 * bool(level)).convert("L")
            after = step_text(steps[number - 1], REPLY).splitlines()[-1] if number else "the set-up"
            return f"{sum(changed.histogram()[1:]):,} pixels in {changed.getbbox()}, at step {number}, after {after}"
    return None if (first.key, first.report) == (second.key, second.report) else f"{first.report} or {second.report}"


def main(episodes: str = "20", first: str = "0", folder: str = "") -> None:
    benchmark, sandbox = Benchmark.load(built_in("benchmark")["osworld"], TASKS), make_sandbox("docker")
    tasks = benchmark.tasks()

    def replays(number: int) -> bool:
        task = tasks[number % len(tasks)]
        play = partial(
            run, SYSTEM, task.problem, limits=Limits(), task_environment=benchmark.grader.task_environment(task)
        )
        slow = play(Tape(), sandbox, partial(player, number, PAUSES))
        quick = play(Tape(rules=slow.rules), sandbox, partial(player, number, (0,)))
        found = difference(slow, quick, Path(folder, str(number)) if folder else None)
        screens = len({step.images[0] for step in steps_of(slow, SYSTEM)})
        print(f"{number:3} {task.id:10} {screens:2} screens, {quick.seconds:.0f} s: {found or 'exact'}", flush=True)
        return found is None

    with ThreadPoolExecutor(3) as pool:
        exact = sum(pool.map(replays, range(int(first), int(first) + int(episodes))))
    print(f"{exact} of {episodes} replay exactly")


if __name__ == "__main__":
    main(*sys.argv[1:])
