"""Failures of either origin in one form, so that the format in which they came cannot tell them apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from ...agents.speaker_prompts import people_in
from ...agents.step_text import REPLY, step_text
from ...core.errors import InputError, unknown
from ...core.records import digest
from ...core.step import Step
from ...core.text import joined
from ...injector.checks.owning_up import owning_up
from ...seeds.collect import Seed
from ...shards.corpus import Corpus, CorpusEntry, RowLocation
from ...shards.dataset import Dataset
from ...shards.formats.logs.verdict_files import HOW_TO_GIVE_VERDICTS
from ...shards.formats.whowhen import TERMINAL
from ...shards.natural_failures import natural_failures, read_failure
from ...shards.schema import Run, Trace
from .shortcuts import TraceOutline

_CALL_TAGS = re.compile(r"\[tool_call\]\n|\n\[/tool_call\]")


class ComparedRun(NamedTuple):
    """The agent's own steps in one failure."""

    id: str
    system: str
    benchmark: str
    task: str
    """Its id alone, since two formats may name one benchmark differently."""
    injected: bool
    speakers: list[str]
    replies: list[str]
    observations: list[str | None]
    when: int | None
    """None where the run has no label."""
    mode: str | None
    admission: str | None
    """The words in which a step after the label owns up."""
    read: Callable[[], Run]

    @classmethod
    def of(cls, run: Run, read: Callable[[], Run], *, injected: bool) -> Self:
        steps, when = plain_steps(run)
        people = set(people_in(run.steps, run.prompts)) - {None if when is None else steps[when].speaker}
        kept = [number for number, step in enumerate(steps) if step.speaker not in people]
        owned = None if when is None else owning_up(steps, when, {*people, TERMINAL})
        return cls(
            run.id,
            run.system,
            run.benchmark,
            run.task_id,
            injected,
            [steps[number].speaker for number in kept],
            [steps[number].text for number in kept],
            [steps[number].observation for number in kept],
            None if when is None else kept.index(when),
            (run.mode or None) if isinstance(run, Trace) else None,
            owned and owned[1],
            read,
        )

    @classmethod
    def of_entry(cls, corpus: Corpus, entry: CorpusEntry) -> Self:
        return cls.of(entry.trace, partial(_read, corpus, entry.place), injected=entry.injected)

    @property
    def key(self) -> str:
        """The same for a run and its export."""
        return digest(self.task, [reply.split() for reply in self.replies])

    @property
    def outline(self) -> TraceOutline:
        assert self.when is not None
        task = f"{self.benchmark}/{self.task}"
        return TraceOutline(self.system, task, self.speakers, [*map(len, self.replies)], self.when)


class AgainstRuns(NamedTuple):
    """What `--against` holds."""

    path: Path
    failures: list[ComparedRun]
    left_out: Counter[str]
    """The runs that are no natural failures, by why."""
    system: str | None
    """The system that the user says they are all of."""


LEFT_OUT = {
    "passed": "passed.",
    "injected": "have an injected error.",
    "unknown": f"have no verdict, and so are not taken for failures. {HOW_TO_GIVE_VERDICTS}",
    "empty": "were recorded without their messages.",
}


def plain_steps(run: Run) -> tuple[list[Step], int | None]:
    """The steps and the label's index. Tool calls become text, and a terminal's message becomes an observation."""
    label, when, steps = run.when if isinstance(run, Trace) else None, None, list[Step]()
    for number, step in enumerate(run.steps):
        if step.speaker == TERMINAL and steps and number != label:
            seen = {"observation": joined(steps[-1].observation, step.text), "images": steps[-1].images + step.images}
            steps[-1] = steps[-1].model_copy(update=seen)
            continue
        when = len(steps) if number == label else when
        text = _CALL_TAGS.sub("", step_text(step, REPLY)).strip()
        steps.append(step.model_copy(update={"text": text, "tool_calls": [], "kind": "message"}))
    return steps, when


def read_against(path: Path, notes: Path | None = None, system: str | None = None) -> AgainstRuns:
    """`notes` is the folder in which people labelled the logs. A run of ours also gives its seeds that failed."""
    try:
        corpus = Corpus(path, notes, needs_labels=False)
    except InputError as error:
        raise InputError(f"--against: {error}") from None
    failures, left_out, known = [], Counter[str](), set[tuple[str, str, str]]()
    for found in corpus.runs(corpus.pass_over):
        if found.verdict != "failed":
            left_out[found.verdict] += 1
        elif found.injected or not found.has_content:
            left_out["injected" if found.injected else "empty"] += 1
        else:
            read = partial(_read, corpus, RowLocation(found.file, found.at))
            failures.append(ComparedRun.of(found.run, read, injected=False))
            known.add(task_of(found.run))
    for part in corpus.dataset.parts if corpus.dataset else ():
        failures += _failed_seeds(part, known)
    return AgainstRuns(path, failures, left_out, system)


def by_origin(
    own: list[ComparedRun], against: AgainstRuns | None
) -> dict[str, tuple[list[ComparedRun], list[ComparedRun]]]:
    """For each of the dataset's systems, its injected failures and all the natural ones of that system, each once."""
    found = {system: ([], []) for system in sorted({each.system for each in own})}
    for each in own:
        found[each.system][not each.injected].append(each)
    if not against:
        return found
    if against.system is not None and against.system not in found:
        raise InputError(f"--against-as: {unknown('system', against.system, found)}")
    names, seen = {spelling(system): system for system in found}, {each.key for each in own if not each.injected}
    # The labelled first, since a run may be there both with its label and without.
    for each in sorted(against.failures, key=lambda each: each.when is None):
        if (system := against.system or names.get(spelling(each.system))) and each.key not in seen:
            seen.add(each.key)
            found[system][1].append(each._replace(system=system))
    return found


def task_of(run: Run | Seed) -> tuple[str, str, str]:
    return run.benchmark, run.system, run.task_id


def spelling(system: str) -> str:
    return re.sub(r"[-_ ]", "", system.casefold())


def _read(corpus: Corpus, place: RowLocation) -> Run:
    return corpus.logs.run(*place).run if corpus.logs else corpus.entry(place).trace


def _failed_seeds(dataset: Dataset, known: set[tuple[str, str, str]]) -> Iterator[ComparedRun]:
    """Where its task has a natural trace, a seed is likely to be the same failure."""

    def read(seed: Seed) -> Run:
        return read_failure(dataset, seed)[1]

    for seed in chain.from_iterable(natural_failures(dataset).values()):
        if task_of(seed) not in known and (run := read(seed)).steps:
            yield ComparedRun.of(run, partial(read, seed), injected=False)
