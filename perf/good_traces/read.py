"""How many of a run's published traces are good, by a model that had no part in making them.

    python perf/good_traces/read.py OUT MODEL [API_BASE]

Each trace is read three times. A judge looks for the step, as in `warmstart evaluate`. Shown the label and nothing
more, it says whether the step is clearly at fault and natural, and whether a later one owns up: that decides what is
good. A second reader sees both branches, and names the step. `{reader}` in MODEL stands for a name that never gets two
traces of one task, for readers that remember. Replies are kept in OUT/good-traces, so nothing is paid for twice.
"""

import json
import statistics
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel
from scipy.stats import binomtest
from warmstart.agents.speaker_prompts import prompts_text
from warmstart.agents.steps import steps_of
from warmstart.audit.judging.protocols import BlindTrace, all_at_once
from warmstart.audit.scoring.accepted_answers import AcceptedAnswers
from warmstart.core.store import Store
from warmstart.core.text import render
from warmstart.injector.prompt_fitting import WHOLE
from warmstart.injector.prompting import transcript
from warmstart.models.model import Model, Scope
from warmstart.models.settings import ModelSettings
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger
from warmstart.seeds.source_runner import load_episode
from warmstart.shards.corpus import Corpus, CorpusEntry
from warmstart.shards.dataset import Dataset

HERE = Path(__file__).parent


class Fairness(BaseModel):
    reason: str
    clearly_at_fault: bool
    looks_natural: bool
    owns_up: bool


class Blame(BaseModel):
    reason: str
    step: int | None


class Reading(NamedTuple):
    id: str
    source: str
    origin: str
    task: str
    steps: int
    marks: dict[str, bool]
    reasons: list[str]


def read(entry: CorpusEntry, batch: int, corpus: Corpus, dataset: Dataset, settings: ModelSettings) -> Reading:
    trace, store, seed = entry.trace, Store(dataset.out / "good-traces"), dataset.attempt(entry.trace.id).seed
    scope, budget = Scope(trace.id, trace.id, "judge"), Budget(Ledger(store.root), None)
    first, second = (
        Model(settings.model_copy(update={"model": settings.model.format(reader=f"{name}{batch}")}), store, budget)
        for name in ("first", "second")
    )
    passed = steps_of(load_episode(dataset.store, seed.episode or ""), dataset.system(seed))[trace.when :]
    values = {"trace": trace, "t": trace.when, "setup": prompts_text(trace.prompts, trace.steps)}
    values |= {"run": transcript(trace.steps, 0, WHOLE), "passed": transcript(passed, trace.when, WHOLE)}

    def asking(content: object) -> dict:
        return {"messages": [{"role": "user", "content": content}]}

    blind = BlindTrace(entry, corpus.taxonomy.modes, with_answer=False)
    found = all_at_once(blind, lambda content: first.complete(asking(content), scope).text)
    fair = first.ask(asking(render(HERE / "fair.jinja", **values)), Fairness, scope)
    blame = second.ask(asking(render(HERE / "agreed.jinja", **values)), Blame, scope)
    marks = {
        "good": fair.clearly_at_fault and fair.looks_natural and not fair.owns_up,
        **fair.model_dump(exclude={"reason"}),
        "judge_finds_step": AcceptedAnswers.of(entry, corpus.kind).score(found).step,
        "step_agreed": blame.step == trace.when,
    }
    origin = trace.provenance.origin if trace.provenance else ""
    source = f"{trace.benchmark}/{trace.system}"
    return Reading(trace.id, source, origin, trace.task_id, len(trace.steps), marks, [fair.reason, blame.reason])


def report(name: str, readings: list[Reading]) -> None:
    count, steps = len(readings), sorted(each.steps for each in readings)
    tasks = len({(each.source, each.task) for each in readings})
    print(
        f"\n{name}: {count} traces of {tasks} tasks; median {statistics.median(steps)} steps, {steps[0]} to {steps[-1]}"
    )
    for mark in readings[0].marks:
        yes = sum(each.marks[mark] for each in readings)
        low, high = binomtest(yes, count).proportion_ci(method="wilson")
        print(f"  {mark:<18}{yes:>3} of {count}  {yes / count:>4.0%} ({low:.0%} to {high:.0%})")


def main(out: Path, settings: ModelSettings) -> None:
    corpus, dataset, seen = Corpus(out), Dataset(out), Counter()
    work = []
    for entry in corpus.entries(print):
        work.append((entry, seen[task := (entry.trace.benchmark, entry.trace.task_id)]))
        seen[task] += 1
    with ThreadPoolExecutor(64) as pool:
        readings = list(pool.map(lambda each: read(*each, corpus, dataset, settings), work))
    (out / "good-traces" / "readings.json").write_text(json.dumps([each._asdict() for each in readings], indent=1))
    groups = defaultdict(list)
    for each in readings:
        groups[each.origin].append(each)
        groups[f"{each.origin}, {each.source}"].append(each)
    for name in sorted(groups):
        report(name, groups[name])


if __name__ == "__main__":
    main(Path(sys.argv[1]), ModelSettings(model=sys.argv[2], api_base=next(iter(sys.argv[3:]), None), timeout=7200))
