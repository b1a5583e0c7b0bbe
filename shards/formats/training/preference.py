"""A fork as a preference pair: the request on the tape, with the good step as chosen and the bad one as rejected."""

import json
from pathlib import Path

from ....agents.episode import Call, Episode
from ....agents.replay_rules import ReplayRules
from ....agents.steps import step_calls, text_of_step, tool_calls_of
from ....agents.system import System
from ....core.errors import InputError, log
from ....core.text import Json
from ....seeds.source_runner import load_episode
from ...dataset import Dataset
from ...schema import Trace
from ..helpers import ExportContext, Traces
from .chat_messages import conversation, reply_message
from .row_files import Rows, about, save_with_card

_COLUMNS = {"prompt": ["json"], "chosen": ["json"], "rejected": ["json"], "tools": ["json"], "options": "string"}


class NoPair(Exception):
    """A trace gives no pair. Its message ends "Left out 3 trace(s), since ..."."""


def write(traces: Traces, to: Path, context: ExportContext) -> None:
    if not context.datasets:
        raise InputError(
            "`preference` needs each trace's recorded request and good step, which only a run of warmstart holds. "
            "Name a run's `out`, or its export as `parquet`. `steps` and `sft` take other DATA."
        )
    save_with_card(_rows(traces, context), to, "preference", _COLUMNS)


def _rows(traces: Traces, context: ExportContext) -> Rows:
    systems: dict[str, System] = {}
    for split, trace in traces:
        try:
            yield split, about(trace, context) | pair_of(*_fork(trace, context.dataset_of(trace), systems))
        except NoPair as why:
            context.leave_out(trace, str(why))


def _fork(trace: Trace, dataset: Dataset | None, systems: dict[str, System]) -> tuple[Episode, Call, Call]:
    """The passing run, and the labelled call as each of the two runs has it."""
    if dataset is None or trace.id not in dataset.index.attempts:
        raise NoPair("no run's store holds their requests")
    try:
        attempt = dataset.attempt(trace.id)
        if (seed := attempt.seed).system_key not in systems:
            systems[seed.system_key] = dataset.system(seed)
        passed, failed = (load_episode(dataset.store, key or "") for key in (seed.episode, attempt.rollout))
    except InputError as error:
        log.warning(f"Trace {trace.id}: {error}")
        raise NoPair("files that they need are missing or damaged") from None
    if trace.when != attempt.step:
        raise NoPair("their labels were edited, and name no fork")
    at = step_calls(passed, systems[seed.system_key])[trace.when]
    return passed, passed.calls[at], failed.calls[at]


def pair_of(episode: Episode, good: Call, bad: Call) -> Json:
    """The trainers' columns. `episode` is the passing run. Raises NoPair."""
    # By today's rules even in a run of 0.1.0, whose rows show thinking: a forged step has none of its own.
    episode = episode.model_copy(update={"rules": ReplayRules.starting_now()})
    chosen, rejected = (
        reply_message(text_of_step(episode, call.key.speaker, call.reply), tool_calls_of(call.reply))
        for call in (good, bad)
    )
    if json.dumps(chosen) == json.dumps(rejected):  # As text, since Python takes `true` for 1.
        raise NoPair("their two steps differ only in thinking or spacing, which a pair does not hold")
    options = dict(good.request)
    (prompt, images), tools = conversation(options.pop("messages")), options.pop("tools", None)
    pair = {"prompt": prompt, "chosen": [chosen], "rejected": [rejected]}
    return pair | {"tools": tools, "options": json.dumps(options), "images": images}
