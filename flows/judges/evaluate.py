"""`evaluate`: score a model as a judge of who, when and the mode, paying for no reply twice."""

import os
import threading
from collections import Counter
from functools import partial
from pathlib import Path

from ...audit.judging.judge_trace import judge_trace
from ...audit.judging.judging_cost import JudgingCost
from ...audit.judging.reply_room import ReplyRoom
from ...audit.judging.runner import JudgeRunner
from ...audit.judging.traces_to_judge import TracesToJudge, TraceSummary
from ...audit.scoring.judge_results import append_result, escaped, rewrite_results
from ...audit.scoring.leaderboard import LeaderboardRow, judge_row
from ...core.errors import InputError, Unavailable, log, unless_stopped
from ...core.records import Record
from ...core.settings_files import validate_settings
from ...core.store import Store
from ...core.text import Json
from ...models.model import Model
from ...models.settings import ModelSettings
from ...shards.corpus import Corpus
from .choose_model import ModelName, choose_model

OUTAGE = 32
"""New traces in a row on which the provider fails, after which the run stops."""


class Evaluation(Record):
    """A judge's scores, over all that it has been asked so far of the chosen traces."""

    model: str
    protocol: str
    with_answer: bool
    scores: LeaderboardRow
    pending: int
    """Traces that it has not been asked about."""
    bad_rows: int
    """Rows of the dataset that could not be read."""
    results: Path
    """The folder with a record for each trace."""


class PromptSizes(Record):
    """What a dry run finds. The characters and the images are those of each trace shown once."""

    traces: int = 0
    characters: int = 0
    images: int = 0
    errors: int = 0
    """Traces for which no prompt can be built."""
    bad_rows: int = 0
    calls: int = 0
    """Those that are not paid for yet, if the judge finds each labelled step."""
    reply_tokens: int = 0
    """What `dollars` assumes of each reply."""
    dollars: float | None = 0.0
    """Likely, for those calls. Null, as the next is, where the price is unknown."""
    dollars_at_most: float | None = 0.0
    """If each trace takes its dearest calls, and each reply runs to its limit."""


def traces_for(data: Path, model: ModelName, out: Path, protocol: str, *, with_answer: bool) -> TracesToJudge:
    return TracesToJudge(Corpus(data), _judge_settings(model), out, protocol, with_answer=with_answer)


def _judge_settings(name: ModelName) -> ModelSettings:
    """With the official harness's sampling. A dataset's recipe is not consulted: a stranger may have written it."""
    given = choose_model(name)
    defaults: Json = {} if given.reasoning_effort else {"temperature": 0}
    if given.model.startswith("openai/"):
        # LiteLLM reads these too, but would then insist on a key, which one's own server seldom has.
        defaults["api_base"] = os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or None
    return validate_settings(ModelSettings, defaults | given.model_dump(exclude_none=True), Path("--model"))


def prompt_sizes(traces: TracesToJudge) -> PromptSizes:
    """Build each prompt that is owed, and call no model."""
    sizes, costs, pricing = Counter(bad_rows=len(traces.bad_rows)), [], JudgingCost(traces, _store_of(traces))
    for item in traces.owed():
        try:
            content = traces.blind(entry := traces.corpus.entry(item.place)).prompt("all_at_once")
            costs.append(pricing.of(entry))
        except ValueError as error:
            log.warning(f"{item.id}: {error}.")
            sizes["errors"] += 1
        else:
            characters = sum(len(part.get("text", "")) for part in content)
            images = sum("image_url" in part for part in content)
            sizes.update(traces=1, characters=characters, images=images, calls=costs[-1].calls)
    known = pricing.has_price or not sizes["calls"]
    return PromptSizes(
        **sizes,
        reply_tokens=pricing.reply_tokens,
        dollars=sum(cost.likely for cost in costs) if known else None,
        dollars_at_most=sum(cost.most for cost in costs) if known else None,
    )


def evaluate(traces: TracesToJudge, *, budget_usd: float | None, concurrency: int) -> Evaluation:
    stopped = _judge(traces, owed, budget_usd, concurrency) if (owed := traces.owed()) else None
    ids = {item.id for item in traces.chosen}
    results = [result for result in traces.results() if result.trace_id in ids]
    evaluation = Evaluation(
        model=traces.settings.label,
        protocol=traces.setup.protocol.replace("_", "-"),
        with_answer=traces.setup.with_answer,
        scores=judge_row(traces.folder.name, results),
        pending=len(ids) - len(results),
        bad_rows=len(traces.bad_rows),
        results=traces.folder,
    )
    return unless_stopped(evaluation, stopped)


def _store_of(traces: TracesToJudge) -> Store:
    """All of a model's protocols share it, since hybrid makes the same calls as two of the others."""
    return Store(traces.out / ".warmstart" / escaped(traces.settings.label))


def _judge(
    traces: TracesToJudge, owed: list[TraceSummary], budget_usd: float | None, concurrency: int
) -> BaseException | None:
    runner = JudgeRunner(_store_of(traces), budget_usd)
    room = ReplyRoom(traces.settings)
    settings = traces.settings.model_copy(update={"max_tokens": room.most})
    # A refusal costs nothing and leaves a trace unscored, so a resume asks again.
    judge, writing = Model(settings, runner.store, runner.budget, keep_refusals=False), threading.Lock()
    if with_images := sum(item.has_images for item in owed):
        _require_vision(judge, with_images)

    def job(item: TraceSummary) -> None:
        result, error = judge_trace(traces, item, judge, room, runner)
        with writing:
            append_result(traces.folder, result)
        if isinstance(error, Unavailable):
            raise error

    with runner.locked(traces.out):
        rewrite_results(traces.folder, earlier := traces.results())
        jobs, known = {item.id: partial(job, item) for item in owed}, {result.trace_id for result in earlier}
        runner.run(jobs, concurrency, outage=OUTAGE, failed_before=known)
        rewrite_results(traces.folder, traces.results())
    return runner.stopped


def _require_vision(judge: Model, count: int) -> None:
    problem = f"{count} of the traces have images, and {judge.settings.label}"
    # LiteLLM prices the models that it knows, and marks those that see. Of one's own server it knows nothing.
    listed = judge.provider.prices.from_table
    if judge.provider.sees is None and not listed:
        log.warning(f"{problem} is not known to see. Say which with `vision:` in a settings file for --model.")
    elif not judge.provider.sees:
        raise InputError(
            f"{problem} cannot see. Choose a model that can, add `--modality text`, "
            "or, if it does see, give it `vision: true` in a settings file for --model."
        )
