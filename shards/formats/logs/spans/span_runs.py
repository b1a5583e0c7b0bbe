"""From spans to runs: a trace is a run, and each call to a model in it is a step."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from .....core.records import digest
from ..graded_run import GradedRun
from ..log_messages import tool_call
from ..model_calls import LoggedCall, from_calls
from ..run_builder import AGENT
from .span_contents import (
    agent_of,
    model_of,
    reply_of,
    request_of,
    role_of,
    tool_arguments,
    tool_name,
    tool_result,
    tools_of,
)
from .span_envelopes import Span


def read_spans(spans: Iterable[Span]) -> Iterator[GradedRun]:
    """A trace with no call to a model, such as a health check, is no run."""
    traces: defaultdict[str, dict[str, Span]] = defaultdict(dict)
    for span in spans:
        traces[span.trace][span.id] = span  # An exporter that retries sends a span twice.
    return filter(None, (_SpanTree(by_id).run() for by_id in traces.values()))


class _SpanTree:
    def __init__(self, by_id: dict[str, Span]) -> None:
        self.by_id = by_id
        self.roles = {span: role_of(span) for span in sorted(by_id.values(), key=lambda span: span.start)}
        self.replies = {span: reply_of(span) for span, role in self.roles.items() if role == "model"}

    def run(self) -> GradedRun | None:
        if not (spans := self._calls()):
            return None
        calls = [
            LoggedCall(self._speaker(span), request_of(span), self.replies[span], tools_of(span)) for span in spans
        ]
        self._add_results(dict(zip(spans, calls, strict=True)))
        first = spans[0]
        run = from_calls(calls).run(id=digest("spans", first.trace, first.id), task_id=first.trace)
        return GradedRun(run, reason="spans hold no verdict", model=model_of(first))

    def _above(self, span: Span) -> Iterator[Span]:
        seen = {span}
        while (parent := self.by_id.get(span.parent or "")) and parent not in seen:
            seen.add(span := parent)
            yield parent

    def _speaker(self, span: Span) -> str:
        return next(filter(None, map(agent_of, (span, *self._above(span)))), AGENT)

    def _says_something(self, span: Span) -> bool:
        return bool(self.replies[span].text or self.replies[span].calls)

    def _calls(self) -> list[Span]:
        """One span for each call, though each layer of instrumentation records it again."""
        wrappers: dict[Span, list[Span]] = {span: [] for span in self.replies}
        for span, own in wrappers.items():
            for parent in self._above(span):
                if self.roles[parent] in ("tool", "agent"):
                    break
                own += [parent] if parent in wrappers else []
        outer = {parent for own in wrappers.values() for parent in own}
        found: list[Span] = []
        for span in (span for span in wrappers if span not in outer):
            # A call that failed gave no reply, and is usually tried again.
            if span.failed and not self._says_something(span):
                continue
            chosen = next(filter(self._says_something, (span, *wrappers[span])), span)
            twin = next((each for each in found if self._are_one_call(each, chosen)), None)
            if not twin:
                found.append(chosen)
            elif not self._says_something(twin):
                found[found.index(twin)] = chosen
        return found

    def _are_one_call(self, one: Span, other: Span) -> bool:
        if one is other:
            return True
        if not (one.start < other.end and other.start < one.end):
            return False
        names = [span.attributes.get("gen_ai.response.id") for span in (one, other)]
        if all(names):
            return names[0] == names[1]
        # Parallel samples may be alike word for word, but then one library recorded both, under one name.
        alike = self.replies[one] == self.replies[other] and self._says_something(one)
        return alike and one.name != other.name and self._speaker(one) == self._speaker(other)

    def _add_results(self, calls: dict[Span, LoggedCall]) -> None:
        """A tool's span belongs to the call that names its id, or else to its speaker's latest."""
        by_id = {name: span for span, call in calls.items() for name in call.reply.call_ids if name}
        silent = {span for span in calls if not self._says_something(span)}
        for tool in (span for span, role in self.roles.items() if role == "tool"):
            above = next((parent for parent in self._above(tool) if self.roles[parent]), None)
            name = tool_name(tool)
            if name == "(merged tools)" or (above and self.roles[above] == "tool" and tool_name(above) == name):
                continue
            earlier = [span for span in calls if span.start <= tool.start][::-1]
            own = [span for span in earlier if calls[span].speaker == self._speaker(tool)]
            asked = by_id.get(str(tool.get("gen_ai.tool.call.id", "tool.id")))
            if not (span := asked if asked in earlier else next(iter(own or earlier), None)):
                continue
            calls[span].results.append(tool_result(tool))
            if span in silent:  # With no content, this is all that shows what the model did.
                calls[span].reply.add_call(None, tool_call(name, tool_arguments(tool)))
