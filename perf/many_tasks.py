"""A run of a few traces on 200 tasks and on 200,000: its peak memory and its time, and those of `status`.

    python perf/many_tasks.py [--tasks 200000] [--formats jsonl parquet]

A row has about 1.5 KB: a question, its answer, a worked solution and two labels.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase

import bench

FEW, TRACES, TARGET = 200, 4, 1.3


def rows(count: int) -> Iterator[dict]:
    chance = random.Random(0)
    words = ["".join(chance.choices(ascii_lowercase, k=5)) for _ in range(5000)]
    for n in range(count):
        story, solution = (" ".join(chance.choices(words, k=length)) for length in (80, 150))
        question, labels = f"{story}. Add {1000 + n} and {2000 + n}.", {"subject": words[n % 7], "level": n % 5}
        yield {"id": f"train/{n:09d}", "question": question, "answer": 3000 + 2 * n, "solution": solution} | labels


def write(path: Path, count: int) -> None:
    if path.suffix == ".parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([*rows(count)]), path)
        return
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, next(rows(1)))
            writer.writeheader()
            writer.writerows(rows(count))
        elif path.suffix == ".json":
            json.dump([*rows(count)], file)
        else:
            file.writelines(f"{json.dumps(row)}\n" for row in rows(count))


def measured(*arguments: object) -> tuple[float, str]:
    """The peak in MB of the command's own process, and that with its time as text.

    The kernel's count at exit would not do, since it is that of the largest child too, such as Prefect's server.
    """
    process, peak = bench.start(*arguments), 0.0
    before, status = os.times(), Path(f"/proc/{process.pid}/status")
    while True:
        try:
            process.communicate(timeout=0.02)
            break
        except subprocess.TimeoutExpired:
            lines = (line for line in status.read_text().splitlines() if line.startswith("VmHWM"))
            peak = max([peak, *(int(line.split()[1]) / 1024 for line in lines)])
    assert bench.finish(process)["traces"] == TRACES
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return peak, f"{peak:.0f} MB, {cpu:.1f} s of CPU, {after.elapsed - before.elapsed:.1f} s"


def run(suffix: str, count: int) -> float:
    provider = bench.Provider()
    with bench.folder() as where:
        recipe = bench.recipe(where, provider, TRACES, benchmark={"data": f"many.{suffix}"}, **bench.PAPER)
        write(where / "sums" / f"many.{suffix}", count)
        (peak, generate), (_, status) = measured("generate", recipe), measured("status", where / "out")
    provider.close()
    print(f"{suffix}, {count} tasks: generate {generate}; status {status}")
    return peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=200_000)
    parser.add_argument(
        "--formats", nargs="+", choices=["jsonl", "json", "csv", "parquet"], default=["jsonl", "parquet"]
    )
    options, ratios = parser.parse_args(), []
    for name in options.formats:
        few, many = run(name, FEW), run(name, options.tasks)
        ratios.append(many / few)
        print(f"{name}: {ratios[-1]:.2f} times the memory (target: at most {TARGET})")
    sys.exit(max(ratios) > TARGET)
