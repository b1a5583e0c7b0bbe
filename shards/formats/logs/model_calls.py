"""A run from a list of model calls, each of which, as a rule, repeats the history that it was given."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ....core.step import ToolDefinition
from .log_messages import LogMessage
from .run_builder import RunBuilder


@dataclass
class LoggedCall:
    """One request to a model, and its reply."""

    speaker: str
    given: list[LogMessage]
    reply: LogMessage
    tools: list[ToolDefinition] = field(default_factory=list)
    results: list[LogMessage] = field(default_factory=list)
    """What its tools returned, by their own records. It counts where no later request shows what the model saw."""


def from_calls(calls: Sequence[LoggedCall]) -> RunBuilder:
    built = RunBuilder()
    for number, call in enumerate(calls):
        if not number:
            built.opening = [message for message in call.given if message.role != "system"]
        system = dict.fromkeys(message.text for message in call.given if message.role == "system")
        built.tell(call.speaker, "\n\n".join(system), call.tools)
        built.reply(call.speaker, call.reply)
        for message in _seen_after(call, calls[number + 1 :]) or call.results:
            built.observe(message)
    return built


def _seen_after(call: LoggedCall, later: Sequence[LoggedCall]) -> list[LogMessage]:
    """What follows the reply in the next request that holds it, and by choice in its own speaker's."""
    for each in sorted(later, key=lambda each: each.speaker != call.speaker):
        echoes = [number for number, message in enumerate(each.given) if _echoes(message, call.reply)]
        if not echoes and _only_answers(each.given, call.reply):
            return [message for message in each.given if message.role != "system"]
        if not echoes:
            continue
        seen: list[LogMessage] = []
        for message in each.given[echoes[-1] + 1 :]:
            if message.role != "assistant":
                seen += [message] if message.role != "system" else []
            elif seen or each.speaker != call.speaker:
                break
        return seen
    return []


def _only_answers(given: Sequence[LogMessage], reply: LogMessage) -> bool:
    """Where the server keeps the history, as with `previous_response_id`, a request holds only what is new."""
    answered = {name for message in given if message.role == "tool" for name in message.call_ids if name}
    return not answered.isdisjoint(reply.call_ids) and all(message.role != "assistant" for message in given)


def _echoes(message: LogMessage, reply: LogMessage) -> bool:
    if message.role != "assistant":
        return False
    if message.calls and reply.calls:
        if all(message.call_ids) and all(reply.call_ids):
            return message.call_ids[0] in reply.call_ids
        return message.calls[0] in reply.calls
    return bool(reply.text.strip()) and reply.text.strip() in message.text
