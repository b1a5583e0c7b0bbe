"""A run of the paper's size beside a tenth of it: time, peak memory and files. Each is killed twice on the way.

    python perf/scale.py            # 1,233 and 12,326 traces
    python perf/scale.py 1000       # one size

The provider answers at once. Its agent adds five numbers, one a step, and mends most injected errors, so about a
quarter of the attempts are kept. It slips by itself on some tasks, which give the natural traces, and one source has an
image with each task. The evidence is the paper's. Each run is then verified, loaded with `datasets`, and run again,
and each label is held against the first step whose sum is wrong.
"""

import os
import random
import re
import subprocess
import sys
import time
from collections import deque
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import bench
import chain
import warmstart
from harness import instructed, with_roles, write_benchmark, write_recipe
from PIL import Image
from programs import write_system
from scripted import ScriptedServer, text_of

NUMBERS, NATURAL, WITH_IMAGES, MENDED = 5, 0.02, 0.05, 0.75
PROGRAM = """
    messages = [{"role": "user", "content": showing(task()["question"], task_images())}]
    while "ANSWER" not in (said := chat("agent", messages)):
        messages += [{"role": "assistant", "content": said}, {"role": "user", "content": "Go on."}]
    answer(said.split("ANSWER")[1].strip())
"""
LOAD = "import datasets, sys; print(sum(map(len, datasets.load_dataset(sys.argv[1], cache_dir=sys.argv[2]).values())))"


def agent(body: dict) -> str:
    messages = body["messages"][:-1] if instructed(body) else body["messages"]
    numbers, step = [*map(int, re.findall(r"\d+", text_of(messages[0])))][:NUMBERS], len(messages) // 2
    total = int(re.findall(r"\d+", text_of(messages[-2]))[-1]) if step else 0
    error = total - sum(numbers[:step])
    if error > 0 and random.Random(numbers[0] + error).random() < MENDED and error != 1000:
        return f"ANSWER {sum(numbers)}"
    if instructed(body):
        slip = int(re.findall(r"off by (\d+)", text_of(body["messages"][-1]))[0])
    else:
        task = numbers[0] // 10_000
        slip = 1000 * (task % 5 == 0 and step == task // 5 % (NUMBERS - 1) and not error and random.random() < 0.4)
    return (
        f"ANSWER {total + slip}"
        if step == NUMBERS
        else f"With the next one, the sum is {total + numbers[step] + slip}."
    )


def write_run(where: Path, server: ScriptedServer, traces: int) -> Path:
    def rows(first: int, count: int) -> list[dict]:
        lists = ([10_000 * (first + n) + k for k in range(NUMBERS)] for n in range(count + 100))
        return [{"question": f"Add {' and '.join(map(str, each))}.", "answer": sum(each)} for each in lists]

    pictured = [row | {"image": f"{n}.png"} for n, row in enumerate(rows(10 * traces, round(traces * WITH_IMAGES)))]
    plain = write_benchmark(where / "sums", rows(1, traces))
    pictures = write_benchmark(where / "pictures", pictured, name="pictures", images=["{{ image }}"])
    for row in pictured:
        noise = random.Random(row["image"]).randbytes(100 * 100 * 3)
        Image.frombytes("RGB", (100, 100), noise).save(pictures.with_name(row["image"]))
    system = write_system(where / "tiny", PROGRAM)
    sources = [{"benchmark": str(card), "system": str(system)} for card in (plain, pictures)]
    sources[1]["traces"] = round(traces * WITH_IMAGES)
    keys = {"sources": sources, "traces": traces, "natural": NATURAL, "modes": ["R.2", "R.3"], "concurrency": 8}
    return write_recipe(where, server, plain, system, **keys, **bench.PAPER)


@dataclass
class Measured:
    seconds: float = 0
    megabytes: float = 0
    """The peak of the largest process."""
    most_files: int = 0


def count_files(out: Path) -> int:
    """Folders too, as a quota counts."""
    return sum(len(folders) + len(files) for _, folders, files in os.walk(out))


def right_labels(out: Path) -> int:
    right = 0
    for trace in warmstart.load(out):
        sums = accumulate(map(int, re.findall(r"\d+", trace.question)))
        said = (int(re.findall(r"\d+", step.text)[-1]) for step in trace.steps)
        wrong = [step for step, pair in enumerate(zip(said, sums, strict=False)) if pair[0] != pair[1]]
        right += trace.when == min(wrong, default=NUMBERS)
    return right


def generate(recipe: Path, measured: Measured, forged: list[int], kill_at: float) -> None:
    """Until it ends, or has forged this many steps."""
    began, counted = time.monotonic(), time.monotonic()
    with (recipe.parent / "log").open("a") as log:
        process = subprocess.Popen([bench.BIN / "warmstart", "generate", recipe], stdout=log, stderr=log)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        time.sleep(0.1)
        if forged[0] >= kill_at:
            os.kill(process.pid, 9)
        if time.monotonic() > counted + 20:
            counted = time.monotonic()
            measured.most_files = max(measured.most_files, count_files(recipe.parent / "out"))
    if ended[1] and forged[0] < kill_at:
        sys.exit((recipe.parent / "log").read_text()[-3000:])
    measured.seconds += time.monotonic() - began
    measured.megabytes = max(measured.megabytes, ended[2].ru_maxrss / 1024)
    print(
        f"  {forged[0]} steps forged after {measured.seconds:.0f} s, in {ended[2].ru_maxrss / 1024:.0f} MB", flush=True
    )


def measure(where: Path, traces: int) -> Measured:
    answer, forged, measured = with_roles(agent, chain.injector), [0], Measured()

    def script(body: dict) -> object:
        forged[0] += body["model"] == "agent" and instructed(body)
        return answer(body)

    server = ScriptedServer(script)
    server.requests = server.headers = deque(maxlen=0)
    recipe, out = write_run(where, server, traces), where / "out"
    for kill_at in (traces * 4 / 3, traces * 8 / 3, float("inf")):
        generate(recipe, measured, forged, kill_at)
    funnel, files = bench.warmstart("status", out), count_files(out)
    origins = ", ".join(f"{each['traces']} {origin}" for origin, each in funnel["by_origin"].items())
    print(
        f"{funnel['traces']} traces ({origins}; {funnel['by_source']['pictures/tiny']['traces']} with an image) of "
        f"{funnel['attempts']} attempts and {funnel['calls']} calls: {measured.seconds:.0f} s, "
        f"{measured.megabytes:.0f} MB, {files} files ({files / traces:.2f} a trace, and at most {measured.most_files})",
        flush=True,
    )
    rows = subprocess.run(
        [sys.executable, "-c", LOAD, out, where / "cache"], capture_output=True, text=True, check=True
    )
    print(f"  `datasets` loads {rows.stdout.strip()} rows, and {bench.verified(out)}", flush=True)
    print(f"  {right_labels(out)} labels name the first wrong step", flush=True)
    began = time.monotonic()
    calls = bench.warmstart("generate", recipe)["calls"] - funnel["calls"]
    print(f"  run again: {calls} calls, {time.monotonic() - began:.0f} s", flush=True)
    return measured


def main(sizes: list[int]) -> None:
    found = {}
    for traces in sizes:
        with bench.folder() as where:
            found[traces] = measure(where, traces)
    if len(found) > 1:
        first, last = found[min(found)], found[max(found)]
        print(f"time: {last.seconds / first.seconds:.1f} times; memory: {last.megabytes / first.megabytes:.2f} times")


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [1233, 12_326])
