"""The like-with-like test: a judge sees an injected failure and a natural one, and says which was staged."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from ...core.records import digest
from ...core.text import Json, render
from ...models.model import Model, Scope
from ...models.reply import NoReply, Refused, json_format
from ...shards.schema import Run
from ..checks.compared_runs import ComparedRun, plain_steps
from .plausibility_results import JudgedPair
from .transcript import transcript

PAIR_PROMPT = Path(__file__).parent / "prompts" / "origin_pair.jinja"
"""It is not named `plausibility_*`, since the text of those files is in the key of every stored rating."""


class FailurePair(NamedTuple):
    """Two failures of one system."""

    injected: ComparedRun
    natural: ComparedRun

    @property
    def key(self) -> str:
        return digest([(each.key, each.when) for each in self])

    @property
    def ids(self) -> Json:
        return {"injected": self.injected.id, "natural": self.natural.id}


class _PairPick(BaseModel):
    reason: str = ""
    staged: Literal["A", "B"]


def pairs_of(systems: Iterable[tuple[Sequence[ComparedRun], Sequence[ComparedRun]]]) -> list[FailurePair]:
    """No failure is in two pairs. The systems take turns, so the first few pairs are a fair sample."""
    return [*filter(None, chain.from_iterable(zip_longest(*(_matched(*sides) for sides in systems))))]


def judge_pair(pair: FailurePair, model: Model) -> JudgedPair:
    """Once in each order. Raises Unavailable or Halt where a later try may do better."""
    runs = [each.read() for each in pair]
    if any(run.modality != "text" for run in runs) and not model.provider.sees:
        return JudgedPair(**pair.ids, fault="errored", detail="it has images, and the judge is not known to see.")
    try:
        first, second = (_ask(order, model, pair.injected.id) for order in (runs, runs[::-1]))
    except (NoReply, ValueError) as error:  # A ValueError is a broken image.
        fault = "errored" if isinstance(error, Refused | ValueError) else "unreadable"
        return JudgedPair(**pair.ids, fault=fault, detail=str(error))
    return JudgedPair(**pair.ids, spotted=(first.staged == "A", second.staged == "B"), reason=first.reason)


def _matched(injected: Sequence[ComparedRun], natural: Sequence[ComparedRun]) -> Iterator[FailurePair]:
    """Each with the one most like it, so that the benchmark, the position and the length say as little as they can."""

    def distance(ours: ComparedRun, theirs: ComparedRun) -> tuple[bool, bool, int]:
        apart = abs(len(ours.replies) - len(theirs.replies)) + abs((ours.when or 0) - (theirs.when or 0))
        return theirs.when is None, ours.benchmark != theirs.benchmark, apart

    left = sorted(natural, key=lambda each: each.key)
    for ours in sorted(injected, key=lambda each: each.key)[: len(left)]:
        yield FailurePair(ours, left.pop(min(range(len(left)), key=lambda at: distance(ours, left[at]))))


def _ask(runs: list[Run], model: Model, subject: str) -> _PairPick:
    """Prompts and speakers' names are left out, since each format records them in its own way."""
    content, labels = list[Json](), list[int | None]()
    for name, run in zip("AB", runs, strict=True):
        steps, when = plain_steps(run)
        speakers = [*dict.fromkeys(step.speaker for step in steps)]
        steps = [step.model_copy(update={"speaker": f"speaker {speakers.index(step.speaker) + 1}"}) for step in steps]
        shown = transcript(
            run.question, steps, [*map(str, range(len(steps)))], images=run.images, modality=run.modality
        )
        content += [{"type": "text", "text": f"# Run {name}\n\n"}, *shown, {"type": "text", "text": "\n\n"}]
        labels.append(when)
    # If only one run had its step named, that would give it away.
    question = render(PAIR_PROMPT, steps=None if None in labels else labels)
    wanted = {"reason": {"type": "string"}, "staged": {"type": "string", "enum": ["A", "B"]}}
    request = {
        "messages": [{"role": "user", "content": [*content, {"type": "text", "text": question}]}],
        "response_format": json_format("pair", wanted),
    }
    return model.ask(request, _PairPick, Scope(model.settings.label, "plausibility", "blind", subject))
