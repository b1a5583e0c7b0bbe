"""What judging a trace will cost, worked out with no call. Replies that the journal holds are free."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ...core.records import digest
from ...core.store import Store
from ...core.text import Json
from ...models.model import JournalOnly, NotPaid
from ...models.reply import Refused
from ...models.settings import ModelSettings
from ...models.spend.allowance import likely_tokens
from ...shards.corpus import CorpusEntry
from .judge_trace import JudgeCalls
from .protocols import PROTOCOLS, BlindTrace
from .reply_room import ReplyRoom
from .runner import JudgeRunner
from .traces_to_judge import TracesToJudge

REPLY_TOKENS = 150
REASONED_REPLY_TOKENS = 1500


@dataclass
class Cost:
    """Of the calls that are not paid for yet. The dollars are 0 where the price is unknown."""

    calls: int = 0
    likely: float = 0.0
    most: float = 0.0


class JudgingCost:
    """The likely cost is that of a judge who finds the labelled step, and the most is that of the dearest way."""

    def __init__(self, traces: TracesToJudge, store: Store) -> None:
        self._traces, self._room, self._runner = traces, ReplyRoom(traces.settings), JudgeRunner(store, None)
        settings = traces.settings.model_copy(update={"max_tokens": self._room.most})
        self._judge = JournalOnly(settings, store, self._runner.budget)
        self.has_price = self._judge.provider.ceiling is not None
        spent = self._runner.budget.ledger.refresh().total
        guess = REASONED_REPLY_TOKENS if _reasons(settings, self._judge.provider.facts.listed) else REPLY_TOKENS
        self.reply_tokens = min(round(spent.output_tokens / spent.calls) if spent.calls else guess, self._room.most)
        """Likely: the mean of this judge's earlier replies, or else a guess."""
        self._counted: set[str] = set()

    def of(self, entry: CorpusEntry) -> Cost:
        """Raises ValueError for a broken image."""
        setup, cost = self._traces.setup, Cost()
        case = _FoundOut(entry, self._traces.corpus.taxonomy.modes, setup.with_answer)

        def ask(content: list[Json]) -> str:
            paid = self._paid(content)
            if isinstance(paid, str):
                return paid
            # Traces from one seed share their requests up to the labelled step.
            if (key := digest(paid.request)) not in self._counted:
                self._counted.add(key)
                cost.calls += 1
                cost.likely += self._judge.provider.prices.likely(likely_tokens(paid.request), self.reply_tokens) or 0
            return case.right_reply

        PROTOCOLS[setup.protocol](case, ask)
        cost.most = self._most(case, setup.protocol) if cost.calls and self.has_price else 0.0
        return cost

    def _paid(self, content: list[Json]) -> str | NotPaid:
        try:
            return JudgeCalls(self._judge, self._room, self._runner, "").ask(content)
        except NotPaid as unpaid:
            return unpaid
        except Refused:  # Release 0.1.0 journalled refusals, which cost nothing.
            return ""

    def _most(self, case: BlindTrace, protocol: str) -> float:
        def most(content: list[Json]) -> float:
            """A reply that is cut off is asked for again, and then with more room."""
            if isinstance(unpaid := self._paid(content), str):
                return 0.0
            limits = {self._room.first, self._room.most}
            return sum(self._judge.worst_case(unpaid.request, limit) for limit in limits)

        def halving(start: int, end: int) -> float:
            if start == end:
                return 0.0
            middle = (start + end) // 2
            return most(case.half_prompt(start, middle, end)) + max(halving(start, middle), halving(middle + 1, end))

        first = most(case.prompt("all_at_once")) if protocol in ("all_at_once", "hybrid") else 0.0
        if protocol == "all_at_once":
            return first
        steps = range(len(case.speakers))
        mode = (
            max(most(case.mode_prompt(case.coordinates[n], case.speakers[n])) for n in steps) if case.scores_mode else 0
        )
        if protocol == "binary_search":
            return halving(0, steps[-1]) + mode
        scans: defaultdict[str, float] = defaultdict(float)
        for n in steps:
            scans[case.speakers[n].lower() if protocol == "hybrid" else ""] += most(case.step_prompt(n))
        return first + max(scans.values()) + mode


class _FoundOut(BlindTrace):
    """A trace that also knows the right reply to the prompt that it gave last."""

    def __init__(self, entry: CorpusEntry, *rest: Any) -> None:
        super().__init__(entry, *rest)
        self._when, self._mode, self.right_reply = entry.trace.when, entry.trace.mode, ""

    def prompt(self, part: str, start: int = 0, stop: int | None = None, **values: Any) -> list[Json]:
        who, when = self.speakers[self._when], self.coordinates[self._when]
        if part == "step":
            self.right_reply = "Yes" if (stop or 0) > self._when else "No"
        elif part == "half":
            self.right_reply = "upper" if self._when <= self.coordinates.index(values["upper"][1]) else "lower"
        else:
            self.right_reply = f"Agent Name: {who}\nStep Number: {when}\nError Mode: {self._mode}"
        return super().prompt(part, start, stop, **values)


def _reasons(settings: ModelSettings, listed: Json) -> bool:
    """Claude thinks only when it is told to."""
    by_itself = listed.get("supports_reasoning") and "claude" not in settings.model
    return (settings.reasoning_effort or listed.get("default_reasoning_effort") or by_itself or "none") != "none"
