"""Generate and verify as the commands do, in this process and without Prefect's seconds of start-up."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import yaml
from scripted import text_of
from warmstart.flows.do_job import do_job
from warmstart.flows.recipe import Recipe
from warmstart.flows.run_loop import open_run
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.sandbox.choose_engine import make_sandbox
from warmstart.shards.dataset import Dataset
from warmstart.shards.funnel import Funnel
from warmstart.shards.verify import Verifier
from warmstart.taxonomy.modes import Taxonomy

ERROR = "Takes the second number to be one more than it is."
PLAN = json.dumps({"error": ERROR, "wrong_answer": "some other value"})
MODES = [mode.code for mode in Taxonomy.load().modes]


def verdict(**changes):
    """A checker's reply to either of its readings. By default every mode fits."""
    fine = {"causes_failure": True, "at_fault": "agent", "looks_staged": False, "owns_up": False}
    return json.dumps({"reason": "scripted", "step": 0, "mode": MODES[0], "also_fits": MODES, **fine} | changes)


def asked_for(body):
    """The name of the reply's format: `plans` in a scouting, `blame` in a blind reading, `check` in the other."""
    return body.get("response_format", {}).get("json_schema", {}).get("name")


def wanted_sites(body):
    """The steps and modes that a scouting asks for."""
    listed = re.findall(r"^([A-Z]+\.\d+) .*\n  Steps: ([\d, ]+)\.", text_of(body["messages"][0]), re.MULTILINE)
    return [(int(step), mode) for mode, steps in listed for step in steps.split(",")]


def scouting(planner):
    """An injector that proposes a plan for every site, from a script that plans for one."""

    def injector(body):
        if asked_for(body) != "plans":
            return planner(body)
        sites = [{"step": step, "mode": mode} for step, mode in wanted_sites(body)]
        told = [planner(body | {"messages": [*body["messages"], {"role": "user", "content": str(at)}]}) for at in sites]
        try:
            return json.dumps({"plans": [json.loads(plan) | at for plan, at in zip(told, sites, strict=True)]})
        except (TypeError, ValueError):
            return told[0]

    return injector


def instructed(body):
    """Whether the agent's model is being told to forge its step."""
    return "stage direction" in text_of(body["messages"][-1])


def with_roles(agent, injector=lambda body: PLAN, checker=lambda body: verdict(), grader=None):
    """One script for a server that plays all the models."""
    roles = {"injector": scouting(injector), "checker": checker, "grader": grader}
    return lambda body: roles.get(body["model"], agent)(body)


def write_benchmark(folder, rows, **card):
    """`rows` are dicts with `question` and `answer`."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps({"id": f"t{number}", **row}) for number, row in enumerate(rows)]
    (folder / "tasks.jsonl").write_text("\n".join(lines))
    base = {"name": "sums", "data": "tasks.jsonl", "id": "id", "question": "{{ question }}", "answer": "{{ answer }}"}
    (folder / "benchmark.yaml").write_text(yaml.safe_dump(base | {"grader": "number", "family": "math"} | card))
    return folder / "benchmark.yaml"


def write_recipe(folder, server, benchmark, system, *, source=None, models=None, **keys):
    recipe = {
        "out": "out",
        "models": {role: server.model(role) for role in ("agent", "injector", "checker")} | (models or {}),
        "sources": [{"benchmark": str(benchmark), "system": str(system), **(source or {})}],
        "traces": 1,
        "modes": ["R.2"],
        "concurrency": 2,
        "sandbox": "process",
    } | keys
    (folder / "recipe.yaml").write_text(
        yaml.safe_dump({key: value for key, value in recipe.items() if value is not None})
    )
    return folder / "recipe.yaml"


@dataclass
class Made:
    dataset: Dataset
    funnel: Funnel
    stopped: BaseException | None

    @property
    def traces(self):
        return [trace for _, trace in self.dataset.traces()]

    def problems(self):
        sandbox = make_sandbox(self.dataset.manifest.recipe["sandbox"])
        return [
            each.problem
            for each in Verifier(Dataset(self.dataset.out), sandbox, trust=True).check_all(2)
            if each.problem
        ]


def generate(path, **overrides):
    return drive(LoadedRecipe(Recipe.load(path, **overrides), path))


def drive(loaded, has_room=None):
    with open_run(loaded, has_room) as run, ThreadPoolExecutor(loaded.recipe.concurrency) as pool:
        loaded.prepare()
        run.drive(
            lambda job, done: pool.submit(do_job, loaded, job).add_done_callback(lambda end: done(end.exception()))
        )
        funnel = run.publish()
    if run.stopped and not hasattr(run.stopped, "exit_code"):
        raise run.stopped
    return Made(Dataset(loaded.recipe.out), funnel, run.stopped)


def generate_and_verify(folder, server, benchmark, system, **keys):
    """The traces of a run that must reach its target and verify. `server` plays `with_roles(agent)`.

    `benchmark` and `system` are built-in names or cards' paths, and `keys` go to `write_recipe`.
    """
    made = generate(write_recipe(folder, server, benchmark, system, **keys))
    assert (made.funnel.traces, made.stopped) == (made.funnel.target, None), made.funnel.model_dump_json(indent=1)
    assert made.problems() == []
    return made.traces
