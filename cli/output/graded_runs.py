"""What is said of the runs of other tools' logs: one of them, and how many there are."""

from collections import Counter

from ...core.errors import InputError
from ...shards.corpus import Corpus
from ...shards.formats.logs.graded_run import GradedRun
from ...shards.formats.logs.verdict_files import HOW_TO_GIVE_VERDICTS
from .terminal import say

NEXT_IDS = 4


def find_run(corpus: Corpus, start: str) -> tuple[GradedRun, list[str], Counter[str]]:
    """The first run whose id starts so or whose task is so named, the ids of the next few, and all the verdicts."""
    chosen, others, verdicts, bad = None, [], Counter[str](), []
    by_task = False
    for found in corpus.runs(bad.append):
        verdicts[found.verdict] += 1
        # A task's name may be a short number, with which some other run's id starts.
        is_task = bool(start) and found.run.task_id == start
        if (is_task and not by_task) or (not chosen and found.run.id.startswith(start)):
            chosen, others, by_task = found, [], is_task
        elif chosen and len(others) < NEXT_IDS:
            others.append(found.run.id)
    for row in bad:
        corpus.pass_over(row) if verdicts else corpus.refuse(row)
    if not chosen:
        raise InputError(f"{corpus.path} holds no run whose id starts with {start!r}, and no task of that name.")
    return chosen, others, verdicts


def print_verdicts(verdicts: Counter[str]) -> None:
    counts = ", ".join(f"{verdicts[name]} {name}" for name in ("failed", "passed", "unknown"))
    say(f"\n{verdicts.total()} run(s): {counts}.", "dim")
    if verdicts["unknown"]:
        say(f"An unknown verdict never counts as a failure. {HOW_TO_GIVE_VERDICTS}", "dim")
