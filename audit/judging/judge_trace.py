"""One trace of an evaluation: the judge's calls on it, and the scored result."""

import time
from dataclasses import astuple
from datetime import UTC, datetime

from ...core.errors import Halt, Unavailable, log
from ...core.records import digest
from ...core.text import Json
from ...models.model import Model, Scope
from ...models.reply import CutOff, Refused
from ...models.spend.ledger import Usage
from ..checks.shortcuts import TraceOutline
from ..scoring.accepted_answers import AcceptedAnswers, Score
from ..scoring.judge_results import ExtraResultFields, JudgeResult
from .protocols import PROTOCOLS
from .read_prediction import Prediction
from .reply_room import ReplyRoom
from .runner import JudgeRunner
from .traces_to_judge import TracesToJudge, TraceSummary


def judge_trace(
    traces: TracesToJudge, item: TraceSummary, judge: Model, room: ReplyRoom, runner: JudgeRunner
) -> tuple[JudgeResult, Exception | None]:
    """Returns the result, and the error that it records. Raises what must stop the whole evaluation."""
    began, calls, entry = time.monotonic(), JudgeCalls(judge, room, runner, item.id), traces.corpus.entry(item.place)
    blind = found = error = None
    try:
        blind = traces.blind(entry)
        found = PROTOCOLS[traces.setup.protocol](blind, calls.ask)
    except (Unavailable, Refused, ValueError) as cause:
        log.warning(f"{cause}")
        error = cause
    accepted, usage = AcceptedAnswers.of(entry, traces.corpus.kind), calls.usage()
    read, written = usage.input_tokens, usage.output_tokens
    details = ExtraResultFields(
        setup=traces.setup,
        fingerprint=item.fingerprint,
        origin=item.origin,
        outline=TraceOutline.of(entry.trace),
        coordinates=entry.coordinates,
        accepted=accepted,
        counts_for_who=traces.counts_for_who(item.framework),
        unreadable=found is not None and found.unreadable,
        cut_off_at=calls.cut_off_at,
        calls=usage.calls,
        dollars=usage.dollars,
    )
    return JudgeResult(
        protocol=traces.setup.protocol,
        model=traces.settings.label,
        trace_id=item.id,
        framework=item.framework,
        benchmark=item.benchmark,
        modality=item.modality,
        error_mode=entry.trace.mode or None,
        trace_path=item.place.file,
        ground_truth=entry.truth,
        timestamp=datetime.now(UTC).isoformat(timespec="seconds"),
        raw_output="\n\n".join(calls.replies) if calls.replies else None,
        prediction=found and Prediction(**found.model_dump()),
        score=accepted.score(found) if found else Score() if blind else None,
        usage={"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
        duration_s=round(time.monotonic() - began, 3),
        error=error and f"{'' if blind else 'prompt_build: '}{type(error).__name__}: {error}",
        warmstart=details,
    ), error


class JudgeCalls:
    """The calls on one trace. Each has its own account, so a reply from the journal still shows what it cost."""

    def __init__(self, judge: Model, room: ReplyRoom, runner: JudgeRunner, trace_id: str) -> None:
        self._judge, self._room, self._runner, self._trace_id = judge, room, runner, trace_id
        self._accounts: list[str] = []
        self.replies: list[str] = []
        self.cut_off_at: int | None = None

    def ask(self, content: list[Json]) -> str:
        if self._runner.stopped:
            raise Halt("Stopped.")
        request = {"messages": [{"role": "user", "content": content if len(content) > 1 else content[0]["text"]}]}
        # The trace is not in the key: those from one seed are the same request by request, up to the injected step.
        self._accounts.append(key := digest(self._judge.settings.identity(), request))
        scope = Scope(key, key, "judge", self._trace_id)
        cut_off: tuple[int, CutOff] | None = None
        for limit in sorted({self._room.first, self._room.most}):
            try:
                reply = self._judge.complete(request | {"max_tokens": limit}, scope, request_key=key)
            except CutOff as error:
                cut_off = limit, error
            except Refused:
                if not cut_off:  # Otherwise its server has no room for a longer reply.
                    raise
            else:
                self._room.first = max(self._room.first, limit)
                self.replies.append(reply.text)
                return reply.text
        assert cut_off
        self.cut_off_at, error = cut_off
        log.warning(f"{error} It counts as unreadable.")
        self.replies.append("")
        return ""

    def usage(self) -> Usage:
        ledger = self._runner.budget.ledger.refresh()
        own = [astuple(ledger.accounts[key]) for key in self._accounts if key in ledger.accounts]
        return Usage(*map(sum, zip(*own, strict=True)))
