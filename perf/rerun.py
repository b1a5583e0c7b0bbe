"""The CPU of a small finished run, run again, beside that of importing LiteLLM.

python perf/rerun.py [ROUNDS]
"""

import os
import resource
import subprocess
import sys
from statistics import median

import bench
import yaml

TRACES = 6
HOSTED = {"agent": "gpt-5.4", "injector": "gpt-5.4-mini", "checker": "gpt-5.5"}


def cpu(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*map(str, command)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(rounds: int = 5) -> None:
    roles = {model: role for role, model in HOSTED.items()}
    provider = bench.Provider(0, lambda body: bench.answer(body | {"model": roles.get(body["model"], body["model"])}))
    # LiteLLM would otherwise fetch its table of prices as it is imported.
    os.environ |= {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "dummy", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with bench.folder() as own, bench.folder() as hosted:
        recipes = {"with an api_base": bench.recipe(own, provider, TRACES, concurrency=4)}
        recipes["with hosted names"] = path = bench.recipe(hosted, provider, TRACES, concurrency=4)
        path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | {"models": HOSTED}))
        for recipe in recipes.values():
            bench.warmstart("generate", recipe)
        calls = len(provider.requests)
        commands = {"import litellm": (sys.executable, "-c", "import litellm")}
        commands |= {f"generate, {name}": (bench.BIN / "warmstart", "generate", path) for name, path in recipes.items()}
        taken = [[cpu(*command) for command in commands.values()] for _ in range(rounds)]
    seconds = [*map(median, zip(*taken, strict=True))]
    for name, each in zip(commands, seconds, strict=True):
        print(f"{name:<28} {each:5.2f} s of CPU   {each / seconds[0]:.2f} times")
    print(f"The reruns made {len(provider.requests) - calls} calls.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
