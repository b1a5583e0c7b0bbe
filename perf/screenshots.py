"""Memory, CPU and disk of an agent that sees a new screenshot at each of 5 steps, and of 50. Linux only.

    python perf/screenshots.py [--case whole:400 three:400 three:3000] [--steps 5 50]

A case names what the agent sends again, the `whole` conversation or its last `three` screenshots, and the kilobytes of
each. They are noise, so nothing compresses them. A request may take 32 MB, which is 50 screenshots of 480 KB.

Each row is a fresh process. It records, stores and loads a seed, a rollout from its middle and a control, replays the
seed, and takes the steps of all three. Calls go through LiteLLM to a scripted server. `added` is the peak of its
resident memory over what it held after a tiny episode. `CPU` is its own, without the sandbox's or the server's. `disk`
is the store's bytes over the distinct images'. Exits 1 if memory grows faster than the steps do.
"""

import argparse
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from warmstart.agents.episode import Episode, StoredEpisode
from warmstart.agents.replay import replay
from warmstart.agents.steps import steps_of
from warmstart.agents.tape import PendingCall, Tape
from warmstart.core.records import digest
from warmstart.core.store import Store
from warmstart.models.model import Model, Scope
from warmstart.models.reply import Reply
from warmstart.models.settings import ModelSettings
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger
from warmstart.sandbox.choose_engine import make_sandbox

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from programs import PROBLEM, make_system, play, reply
from scripted import ScriptedServer

AGENT = """
import random, struct, zlib

def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

def screen(state):
    dice = random.Random(state)
    rows = b"".join(b"\\0" + dice.randbytes(999) for _ in range(KILOBYTES))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 999, KILOBYTES, 8, 0, 0, 0, 0))
    return data_url(b"\\x89PNG\\r\\n\\x1a\\n" + head + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b""))

state, messages, seen = "", [], screen("")
for number in range(STEPS):
    messages.append({"role": "user", "content": showing(f"Screen {number}", [seen])})
    if KEPT == "three" and number >= 3:
        messages[-7]["content"] = "An earlier screen."
    messages.append({"role": "assistant", "content": (said := chat("agent", messages))})
    note("agent", observation="", images=[seen := screen(state := state + said)])
answer("done")
"""


def megabytes(name: str) -> float:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def attempt(folder: Path, settings: dict[str, Any], kept: str, kilobytes: int, steps: int) -> int:
    """What an attempt does with episodes, all of which it holds to its end. Returns the distinct images' bytes."""
    system = make_system(folder / "system", f"KEPT, KILOBYTES, STEPS = {kept!r}, {kilobytes}, {steps}\n{AGENT}")
    store, sandbox = Store(folder / "store"), make_sandbox("process")
    model = Model(ModelSettings(**settings), store, Budget(Ledger(store.root), None))

    def played(name: str, tape: Tape) -> Episode:
        def live(ask: PendingCall) -> Reply:
            return model.complete(ask.request, Scope(name, name), request_key=digest(ask.key))

        made = play(system, sandbox, live, tape, steps=steps, seconds=900, memory_mb=4096)
        assert (made.termination, len(made.calls)) == ("answered", steps), made.detail
        store.put("episodes", digest(name), StoredEpisode.pack(made, store))
        return store.require("episodes", digest(name), StoredEpisode).unpack(store)

    seed = played("seed", Tape())
    replay(system, PROBLEM, seed, sandbox)
    rollout = played("rollout", Tape.cut(seed, steps // 2, reply("Slip.")))
    control = played("control", Tape.cut(seed, steps // 2))
    runs = [steps_of(episode, system) for episode in (seed, rollout, control)]
    # No step holds the first screen.
    return sum(map(len, {image for run in runs for step in run for image in step.images})) + len(runs[0][0].images[0])


def measure(settings: dict[str, Any], kept: str, kilobytes: int, steps: int) -> tuple[float, float, float, float]:
    with tempfile.TemporaryDirectory() as name:
        attempt(Path(name, "warm"), settings, kept, 1, 1)
        held, began = megabytes("VmRSS"), time.process_time()
        images = attempt(Path(name), settings, kept, kilobytes, steps)
        added, seconds = megabytes("VmHWM") - held, time.process_time() - began
        stored = sum(path.stat().st_size for path in Path(name, "store").rglob("*") if path.is_file())
    return images / 1e6, added, seconds, stored / images


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--case", nargs="+", default=["whole:400", "three:400", "three:3000"])
    parser.add_argument("--steps", nargs=2, type=int, default=[5, 50])
    options, missed = parser.parse_args(), False
    server = ScriptedServer(lambda _: server.requests.clear() or "Click.")
    print(f"{'':24}{'images MB':>11}{'added MB':>11}{'CPU s':>11}{'disk':>11}")
    for case in options.case:
        (kept, kilobytes), added = case.split(":"), []
        for steps in options.steps:
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                row = fresh.submit(measure, server.model("agent"), kept, int(kilobytes), steps).result()
            print(f"{f'{case}, {steps} steps':24}{row[0]:11.1f}{row[1]:11.1f}{row[2]:11.1f}{row[3]:11.3f}", flush=True)
            added.append(row[1])
        print(f"  memory: {added[1] / added[0]:.1f} times")
        missed |= added[1] / added[0] > options.steps[1] / options.steps[0]
    return missed


if __name__ == "__main__":
    sys.exit(main())
