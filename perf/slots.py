"""How busy 32 slots keep a provider, beside a bare threaded LiteLLM loop that makes as many calls.

python perf/slots.py process 2
python perf/slots.py docker 8

Each is measured from its first call until its last piece of work starts, since slots can only empty after that.
"""

import subprocess
import sys
import time

import bench
from harness import instructed

SLOTS = 32
START = 6
"""The calls of a seed and its scouting, during which every sandbox starts cold."""
BARE = """
import sys
from concurrent.futures import ThreadPoolExecutor
from warmstart.models.providers.litellm_access import litellm
send, messages = litellm().completion, [{"role": "user", "content": "Add 1 and 2."}]
url, slots, calls = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
with ThreadPoolExecutor(slots) as pool:
    list(pool.map(lambda _: send("openai/agent", messages, api_base=url, api_key="-"), range(calls)))
"""


def busy_share(spans: list[tuple[float, float]], until: float) -> float:
    """Of the slot-seconds between the first call and `until`."""
    first = min(began for began, _ in spans)
    return sum(max(min(ended, until) - began, 0) for began, ended in spans) / (SLOTS * (until - first))


def main(sandbox: str, seconds: float) -> None:
    forgings: list[float] = []

    def note(body: dict) -> object:
        if body["model"] == "agent" and instructed(body):  # An attempt's first call.
            forgings.append(time.monotonic() - seconds)
        return bench.answer(body)

    provider, traces = bench.Provider(seconds, note), round(80 + 240 / seconds)
    with bench.folder() as where:
        funnel = bench.warmstart("generate", bench.recipe(where, provider, traces, sandbox=sandbox, concurrency=SLOTS))
    spans, first, until = provider.spans, min(provider.spans)[0], max(forgings)
    ours, calls = busy_share(spans, until), sum(began <= until for began, _ in spans)
    print(f"warmstart, {sandbox}, {seconds:g} s a call: {ours:.1%} of {until - first:.0f} s")
    print(f"({funnel['traces']} traces, {funnel['calls']} calls, {calls} of them in that time)")
    print(f"in the time of the first {START} calls: {busy_share(spans, first + START * seconds):.1%}")
    tenths = [first + (until - first) * (n + 0.5) / 10 for n in range(10)]
    print("calls in flight, over the run:", *(sum(a <= at < b for a, b in spans) for at in tenths))

    bare = bench.Provider(seconds)
    subprocess.run([sys.executable, "-c", BARE, bare.url, str(SLOTS), str(calls)], check=True)
    theirs = busy_share(bare.spans, max(bare.spans)[0])
    print(f"bare LiteLLM loop: {theirs:.1%}\nratio: {ours / theirs:.3f}")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
