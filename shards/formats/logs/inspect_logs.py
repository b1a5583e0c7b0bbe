"""Reading inspect_ai's logs, `.eval` and `.json`, with its own reader."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....core.records import digest
from ....core.text import Json, joined
from .graded_run import GradedRun
from .log_messages import LogMessage, as_text, one_reply, read_messages, read_tools
from .model_calls import LoggedCall, from_calls
from .run_builder import AGENT, RunBuilder

if TYPE_CHECKING:
    from inspect_ai.event import ModelEvent
    from inspect_ai.log import EvalLog, EvalSample
    from inspect_ai.model import ChatMessage

_PASSED = {"c": True, "true": True, "yes": True, "i": False, "n": False, "false": False, "no": False}
"""`P`, for partly correct, is neither."""
_NOT_THE_AGENTS = ("grader_failed", "scoring_failed", "timeout", "excluded", "zeroed")
"""A score's `reason`, where the scorer or a person is why it has its value. `timeout` is the scorer's own."""


def is_inspect(document: Json) -> bool:
    return isinstance(spec := document.get("eval"), dict) and "task" in spec and "version" in document


def read_inspect(document: Json | None, path: Path) -> Iterator[GradedRun]:
    try:
        from inspect_ai.log import read_eval_log
    except ImportError:
        raise ValueError(
            "it is an inspect_ai log, and inspect_ai is not installed. Run `pip install 'warmstart[inspect]'`"
        ) from None
    try:
        log = read_eval_log(path.absolute(), resolve_attachments=True, format="json" if document else "eval")
    except Exception as error:  # A damaged file raises whatever its archive, codec or parser does.
        raise ValueError(f"inspect_ai says: {str(error).strip():.300}") from None
    scores = [_scores(sample) for sample in log.samples or []]
    # A scale that goes beyond 0 and 1 does not say what passes, and on it 1 may be the worst.
    off_scale = {name for own in scores for name, value in own.items() if not 0 <= (_number(value) or 0) <= 1}
    for sample, own in zip(log.samples or [], scores, strict=True):
        passed = {None if name in off_scale else _passed(value) for name, value in own.items()}
        reason = ", ".join(f"{name} gave {as_text(value):.40}" for name, value in own.items()) or "it has no score"
        faults = [
            f"{name} notes {score.reason}"
            for name, score in (sample.scores or {}).items()
            if score.reason in _NOT_THE_AGENTS
        ]
        faults += ["it was invalidated"] if sample.invalidation else []
        verdict = passed.pop() if len(passed) == 1 and not faults else None
        yield _read(log, sample).graded(verdict, ", and ".join([reason, *faults]))


def _read(log: "EvalLog", sample: "EvalSample") -> GradedRun:
    events, built = _agent_events(sample), RunBuilder()
    calls = [
        LoggedCall(
            AGENT,
            _messages(event.input),
            one_reply(_messages([event.output.message])),
            read_tools([tool.model_dump(exclude_none=True) for tool in event.tools]),
        )
        for event in events
    ]
    # Examples that came with the task are assistant messages too, and are no steps.
    sent = {each.id for event in events[:1] for each in event.input if each.id}
    examples = [n for n, each in enumerate(sample.messages, start=1) if each.source == "input" or each.id in sent]
    given = len(_messages(sample.messages[: max(examples, default=0)]))
    built.follow(_messages(sample.messages), calls[0].tools if calls else (), given)
    if not built.steps:  # A solver that calls the model by itself leaves its replies out of the conversation.
        built = from_calls(calls)
    answer = sample.output.completion or None
    ending = "error" if sample.error else f"{sample.limit.type}_limit" if sample.limit else None
    run = built.run(
        id=digest("inspect", log.eval.run_id, log.eval.task_id, sample.id, sample.epoch),
        benchmark=log.eval.task,
        system=log.eval.solver or (log.plan.steps[-1].solver if log.plan.steps else AGENT),
        task_id=str(sample.id),
        reference_answer=(sample.target if isinstance(sample.target, str) else joined(*sample.target)) or None,
        final_answer=answer,
        termination=ending or ("answered" if answer else "no_answer"),
    )
    return GradedRun(run, model=log.eval.model, cut_short=ending in ("error", "operator_limit"))


def _agent_events(sample: "EvalSample") -> list["ModelEvent"]:
    """The calls that were answered before scoring began. Those after it are a grader's."""
    found = []
    for event in sample.events:
        if event.event in ("span_begin", "step") and getattr(event, "type", None) in ("scorer", "scorers"):
            break
        if event.event == "model" and event.output.choices and not event.error:
            found.append(event)
    return found


def _messages(messages: Sequence["ChatMessage"]) -> list[LogMessage]:
    found = []
    for raw in (message.model_dump(mode="json", exclude_none=True) for message in messages):
        found += read_messages(raw)
        if error := raw.get("error"):
            found[-1].text = joined(found[-1].text, f"Error: {error['message']}")
    return found


def _scores(sample: "EvalSample") -> dict[str, Any]:
    """A score that is a mapping counts as one for each of its keys."""
    found = {}
    for name, score in (sample.scores or {}).items():
        several = isinstance(value := score.value, dict)
        found |= {f"{name}.{key}": each for key, each in value.items()} if several else {name: value}
    return found


def _number(value: Any) -> float | None:
    try:
        return None if (number := float(value)) != number else number  # NaN marks a sample that was not scored.
    except (ValueError, TypeError):
        return None


def _passed(value: Any) -> bool | None:
    number = _number(value)
    return _PASSED.get(str(value).lower()) if number is None else {1.0: True, 0.0: False}.get(number)
