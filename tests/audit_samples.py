"""Made-up releases with known shortcuts, for the tests of the audit and for perf/audit.py."""

import json
import random
from itertools import accumulate

from export_samples import step, trace
from warmstart.audit.checks.compared_runs import ComparedRun
from warmstart.audit.checks.origin_probe import tell_apart
from warmstart.shards.schema import Checks

WORDS = [
    a + b + c for a in "bdfgklmnprstvz" for b in ("a", "e", "i", "o", "u", "ou") for c in ("", *"lnrstk", "ma", "ti")
]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def row(name, texts, when, *, speakers=None, question=None, answer="4", mode="R.2", label=None, images=None, **extras):
    """In the layout of coact, whose speakers are free and whose steps count from 1."""
    speakers = speakers or [("solver", "checker")[n % 2] for n in range(len(texts))]
    steps = [
        {"kind": "action", "step_number": n, "agent": speaker, "reasoning": text}
        for n, (speaker, text) in enumerate(zip(speakers, texts, strict=True), start=1)
    ]
    columns = {
        "task": {"query": question or f"Question {name}", "answer": answer, "images": images},
        "trajectory": steps,
        "ground_truth": {"agent": speakers[when], "step": when + 1, "mode": mode} | (label or {}),
        "extras": extras,
    }
    return {"id": name, "framework": "coact", "benchmark": "made-up"} | {k: json.dumps(v) for k, v in columns.items()}


def rows(count, *, tell="", when=None, steps=5, words=20, system="team", seed=0):
    """Random words, labelled at random unless `when` says where. `tell` is added to the labelled step."""
    draw = random.Random(seed)
    for n in range(count):
        sizes = [draw.randint(words // 2, words * 3 // 2) for _ in range(steps)]
        texts = [" ".join(draw.choices(WORDS, cum_weights=_ZIPF, k=size)) for size in sizes]
        at = draw.randrange(steps) if when is None else when
        texts[at] += f" {tell}" * bool(tell)
        yield row(f"{system}-{n}", texts, at, system=system, final_answer="5", split=("train", "test")[n % 5 == 0])


def release(folder, made):
    """A row that is a string is written as it is."""
    (folder / "data").mkdir(parents=True, exist_ok=True)
    lines = [each if isinstance(each, str) else json.dumps(each) for each in made]
    (folder / "data" / "text.jsonl").write_text("\n".join(lines) + "\n")
    return folder


def failures(count, *, injected, seed=0, tell=(), when=None, steps=5, words=20, differ=(), copies=1, **changes):
    """Traces of one origin. `tell` has phrases, and one of them is added to the labelled step.

    `differ` names what else shows in the words: the `source` (each origin has its own), the `task`, or the `position`.
    """
    draw, origin = random.Random(f"{seed}/{injected}"), "injected" if injected else "natural"

    def text(task, t):
        said = draw.choices(WORDS, cum_weights=_ZIPF, k=draw.randint(words // 2, words * 3 // 2))
        marks = [{"source": origin, "task": f"{origin}{task}", "position": f"at{t}"}[name] for name in differ]
        return " ".join([*marks, *(word + draw.choice([*marks, "", ""]) for word in said)])

    for n in range(count):
        task, at = n // copies, draw.randrange(steps) if when is None else when
        texts = [text(task, t) + f" {draw.choice(tell or [''])}" * (t == at) for t in range(steps)]
        made = [step("agent", t, tool=None).model_copy(update={"text": said}) for t, said in enumerate(texts)]
        names = {"id": f"{origin}-{seed}-{n}", "task_id": f"{origin}-{task}", "question": f"Task {task}, {origin}"}
        yield as_origin(trace(made, at, **names), origin).model_copy(update=changes)


def as_origin(made, origin):
    """A natural trace is as one that no checker read."""
    if origin == "injected":
        return made
    lacks = dict.fromkeys(["forge", "candidates", "error", "wrong_answer", "injector_model", "checker_model"])
    provenance = made.provenance.model_copy(update=lacks | {"origin": origin, "checks": Checks(checked=False)})
    return made.model_copy(update={"provenance": provenance, "mode": None})


def probed(count, seed, *, tell=(), when=(None, None), labels=True, natural=None, **both):
    """`tell_apart` on `count` injected traces, and as many natural ones unless `natural` says."""
    ours = failures(count, injected=True, seed=seed, tell=tell, when=when[0], **both)
    theirs = failures(natural or count, injected=False, seed=seed, when=when[1], **both)
    ours = [ComparedRun.of(each, None, injected=True) for each in ours]
    theirs = [ComparedRun.of(each, None, injected=False) for each in theirs]
    return tell_apart(ours, theirs if labels else [each._replace(when=None) for each in theirs])
