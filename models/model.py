"""A model that is paid once: each reply is journalled before it is used, and read from there ever after."""

from functools import partial
from typing import Literal, NamedTuple, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from ..core.errors import InputError
from ..core.records import digest
from ..core.store import Store
from ..core.text import Json
from .checked_models import check_key, find_checked
from .job_log import log_call
from .providers.provider import Provider
from .providers.quirks.bound_thinking import THINKING_REFUSED
from .providers.service_tiers import require_tier
from .providers.shutdown_dates import warn_of_shutdown
from .reply import CutOff, Refused, Reply, Unreadable, read_object
from .settings import ModelSettings
from .spend.allowance import likely_use
from .spend.budget import Budget
from .spend.journal import Journal, JournalEntry
from .spend.paid_call import RateLimited, in_time, paying, with_retries
from .spend.throttle import throttle_for
from .spend.waiting_line import Place

T = TypeVar("T", bound=BaseModel)

Purpose = Literal["seed", "plan", "forge", "rollout", "control", "search", "blind", "check", "grade", "judge"]


class Scope(NamedTuple):
    """Whose call this is. Equal requests share a reply only within one scope."""

    account: str
    """The seed or the attempt that pays."""
    key: str
    purpose: Purpose = "seed"
    """Like `subject`, it is only told to the user's own server, and is part of no key."""
    subject: str = ""
    """The id of the run that a judge reads."""

    def within(self, *parts: object, purpose: Purpose | None = None) -> "Scope":
        return self._replace(key=digest(self.key, *parts), purpose=purpose or self.purpose)

    @property
    def headers(self) -> dict[str, str]:
        """What joins a proxy's log to the run. A subject may be a stranger's text, so it is escaped."""
        episode = quote(self.subject or f"{self.account}.{self.key[:16]}")
        return {"X-Warmstart-Episode": episode, "X-Warmstart-Purpose": self.purpose}


class Model:
    """Answers a request from the journal, or else calls the provider within the budget and journals the reply."""

    def __init__(self, settings: ModelSettings, store: Store, budget: Budget, *, keep_refusals: bool = True) -> None:
        """Without `keep_refusals`, a request that the provider refused is sent again by the next run.

        Raises InputError as `check` does, unless the store says that this very check was passed.
        """
        self.settings = settings
        self.provider = Provider(settings)
        self._journal, self._keep_refusals = Journal(store, "journal"), keep_refusals
        self._budget, self._is_checked = budget, False
        self.check_key = check_key(settings, has_budget=budget.limit is not None)
        if not settings.is_local and (checked := find_checked(store, self.check_key)):
            self.provider.sees, self.provider.window = checked
        else:
            self.check()
        self._throttle = throttle_for(settings, store, budget)
        self.line = self._throttle.line
        """Where its calls wait for the provider's rate limit."""

    def check(self) -> None:
        """All that can be checked without a call. No call is made before it. Raises InputError."""
        if self._is_checked:
            return
        self.provider.check()
        if self._budget.limit is not None and self.provider.ceiling is None:
            raise InputError(
                f"the price of {self.settings.model} is unknown, so a budget could not be kept. "
                "Give the model `price: {input: ..., output: ...}`, in dollars per million tokens."
            )
        warn_of_shutdown(self.settings.label, self.provider.facts, self._budget)
        self._is_checked = True

    def worst_case(self, request: Json, max_tokens: int) -> float:
        """The most dollars that the replies to one request can cost."""
        return self._draws(request) * self.provider.worst_case(request, max_tokens)

    @property
    def window(self) -> int | None:
        """The most tokens that a prompt may take, with room already left for the reply. None where it is unknown."""
        return self.provider.window

    def complete(self, request: Json, scope: Scope, *, request_key: str | None = None) -> Reply:
        """Answer a Chat Completions request. `request_key` stands for one that holds volatile text.

        Raises NoReply if the answer is final and of no use, and Unavailable or Halt if there is none yet.
        """
        request = dict(request)
        asked = min(request.pop("max_tokens", None) or self.provider.max_tokens, self.provider.max_tokens)
        key = digest(scope.key, self.settings.identity(), request_key or digest(request))
        reason = ""
        for repeat in range(self._draws(request)):
            entry = self._entry(digest(key, repeat), request, asked, scope)
            log = partial(log_call, self._journal.store, scope.purpose, self.settings.label, request, entry.reply)
            if entry.reply is None:
                log(entry.fault)
                raise Refused(entry.fault)
            reply = entry.reply.stopped_at(request.get("stop"))
            whose = "`max_tokens`" if asked == self.provider.max_tokens else "the limit that the program asks for"
            faults = {
                "length": f"ran into the limit of {entry.max_tokens} tokens. Raise {whose}",
                "content_filter": "was stopped by the provider's content filter",
                "error": "was broken off by the provider",
            }
            if reply.finish_reason not in faults and (reply.text.strip() or reply.tool_calls):
                log(None)
                return reply
            reason = faults.get(reply.finish_reason, "was empty")
            log(f"The reply {reason}.")
        raise CutOff(f"the reply of {self.settings.label} {reason}.")

    def ask(self, request: Json, shape: type[T], scope: Scope) -> T:
        """Have a request answered with a JSON object, asking once more if the first reply is unreadable."""
        reply = self.complete(request, scope)
        try:
            return read_object(reply.text, shape)
        except Unreadable:
            reminder = {"role": "user", "content": f"Reply with one JSON object: {', '.join(shape.model_fields)}."}
            messages = [*request["messages"], {"role": "assistant", "content": reply.text}, reminder]
            return read_object(self.complete(request | {"messages": messages}, scope).text, shape)

    def _draws(self, request: Json) -> int:
        """A reply that is of no use is drawn once more, unless it would be the same."""
        return 1 if (request | self.settings.sampling()).get("temperature") == 0 else 2

    def _entry(self, key: str, request: Json, max_tokens: int, scope: Scope) -> JournalEntry:
        # Of two threads with one call, the second waits here, and then finds the entry.
        with self._journal.store.thread_lock(key):
            entry = self._journal.get(key)
            if entry and not self._worth_resending(entry, max_tokens):
                return entry
            self.check()
            self.provider.prepare()
            tries, cancelled = self.settings.retries + 1, self._budget.cancelled
            try:
                with self._throttle.slot(), self.line.place(likely_use(request, max_tokens)) as place:
                    return with_retries(lambda: self._pay(key, request, max_tokens, scope, place), tries, cancelled)
            except Refused as refusal:
                entry = JournalEntry(fault=str(refusal), max_tokens=max_tokens, api_base=self.settings.api_base)
                return self._journal.put(key, entry) if self._keep_refusals else entry

    def _worth_resending(self, entry: JournalEntry, max_tokens: int) -> bool:
        """Only if the user has changed what may have been at fault."""
        if entry.reply is None:
            if THINKING_REFUSED.search(entry.fault or ""):  # Earlier releases sent thinking that no longer held.
                return True
            return (max_tokens, self.settings.api_base) != (entry.max_tokens, entry.api_base)
        return entry.reply.finish_reason == "length" and max_tokens > entry.max_tokens

    def _pay(self, key: str, request: Json, max_tokens: int, scope: Scope, place: Place) -> JournalEntry:
        budget, seconds, who = self._budget, self.settings.timeout, self.settings.label
        send = partial(self.provider.send, request, max_tokens, scope.headers, partial(self.line.answered, place))
        self.line.wait(place)
        self._throttle.wait_for_turn()
        with paying(budget, scope.account, self.provider.worst_case(request, max_tokens), seconds) as bill:
            try:
                reply, dollars = in_time(send, seconds, budget.cancelled, who)
            except RateLimited as refusal:
                self.line.refused(place, refusal)
                raise
            bill.update(
                replied=True, dollars=dollars, input_tokens=reply.input_tokens, output_tokens=reply.output_tokens
            )
            return self._journal.put(key, JournalEntry(reply=reply, max_tokens=max_tokens))


class NotPaid(Exception):
    """The journal has no reply to this request."""

    def __init__(self, request: Json) -> None:
        super().__init__()
        self.request = request


class JournalOnly(Model):
    """For a dry run: it needs no key, and raises NotPaid in place of a call."""

    def check(self) -> None:
        require_tier(self.settings, self.provider.facts)

    def _entry(self, key: str, request: Json, max_tokens: int, scope: Scope) -> JournalEntry:
        entry = self._journal.get(key)
        if entry is None or self._worth_resending(entry, max_tokens):
            raise NotPaid(request)
        return entry
