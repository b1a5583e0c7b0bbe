"""Rate limits that pass are waited for, and those that never will stop the run. Each is in its provider's words."""

import copy
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from limited_account import LimitedAccount
from scripted import Http
from warmstart.core.errors import Halt, Unavailable
from warmstart.core.store import Store
from warmstart.models.model import Model, Scope
from warmstart.models.providers.provider import Provider
from warmstart.models.reply import Refused
from warmstart.models.settings import ModelSettings
from warmstart.models.spend import paid_call, waiting_line
from warmstart.models.spend.allowance import Allowance, allowances_in, likely_use
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger
from warmstart.models.spend.paid_call import RateLimited

GPT, CLAUDE, GEMINI, ROUTED = "gpt-5.4", "claude-sonnet-4-6", "gemini/gemini-3.5-flash", "openrouter/a/b"
HELLO = {"messages": [{"role": "user", "content": "hello " * 200}]}
QUOTA = "You exceeded your current quota, please check your plan and billing details.\n* Quota exceeded for metric: "
TPM = "for gpt-5.4 in organization org-x on tokens per min (TPM): Limit 30000"
RPD = "Rate limit reached for gpt-5.4 on requests per day (RPD): Limit 200, Used 200, Requested 1. Please try again in"
ITPM = "This request would exceed the rate limit for your organization of {} input tokens per minute."


def openai(message, code="rate_limit_exceeded", headers=None, status=429):
    return Http(status, {"error": {"message": message, "type": "x", "param": None, "code": code}}, headers or {})


def anthropic(message, headers=None, status=429, **more):
    error = {"type": "rate_limit_error", "message": message, **more}
    return Http(status, {"type": "error", "error": error}, headers or {})


def gemini(message, *details):
    return Http(429, {"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}})


def metric(name, limit, quota="GenerateRequestsPerMinutePerProjectPerModel"):
    message = f"{QUOTA}generativelanguage.googleapis.com/generate_content_free_tier_{name}, limit: {limit}, model: g"
    return gemini(message, {"violations": [{"quotaId": quota}]}, {"retryDelay": "23s"})


def input_left(remaining):
    told = {"limit": "100", "remaining": str(remaining), "reset": "2026-01-01T00:00:00Z"}
    return {f"anthropic-ratelimit-input-tokens-{name}": value for name, value in told.items()} | {"retry-after": "9"}


@pytest.fixture
def settings(monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", "dummy")
    return lambda name, server, **more: ModelSettings(
        model=name, api_base=server.url, api_key_env="SCRIPTED_KEY", **more
    )


@pytest.fixture
def model(tmp_path, settings):
    return lambda *named, **more: Model(settings(*named, **more), Store(tmp_path), Budget(Ledger(tmp_path), None))


NEVER = [
    (GPT, openai(f"Request too large {TPM}, Requested 38211."), "lower that model's `max_tokens`"),
    ("groq/m", openai("Request too large on tokens per minute (TPM): Limit 60, Requested 90", status=413), "one call"),
    (GPT, openai("Stopped.", "project_spend_limit_exceeded"), "spend limit"),
    (GPT, openai("Stopped.", "organization_usage_limit_exceeded"), "spend limit"),
    (GPT, openai("Stopped.", "credit_balance_exhausted"), "no credit"),
    (GPT, openai(f"{RPD} 7m12s."), "day's quota"),
    (GPT, openai("Exceeded the token rate limit. Please retry after 86400 seconds."), "1,440 minutes"),
    (CLAUDE, anthropic("Stopped.", details={"error_code": "enforced_spend_limit_reached"}), "spend limit"),
    (CLAUDE, anthropic("You have reached your API usage limits: your organization has crossed..."), "spend limit"),
    (CLAUDE, anthropic("You have reached your specified workspace API usage limits.", status=400), "spend limit"),
    (CLAUDE, anthropic(ITPM.format(0)), "limit for this model is 0|one call"),
    (CLAUDE, anthropic(ITPM.format(100), input_left(100)), "one call"),
    (GEMINI, gemini("Your project has exceeded its monthly spending cap."), "spend limit"),
    (GEMINI, gemini("Your prepayment credits are depleted."), "no credit"),
    (GEMINI, metric("requests", 0, "GenerateRequestsPerDayPerProjectPerModel"), "limit for this model is 0"),
    (GEMINI, metric("requests", 20, "GenerateRequestsPerDayPerProjectPerModel"), "day's quota"),
    (GEMINI, metric("input_token_count", 100), "one call"),
    (ROUTED, openai("Rate limit exceeded: free-models-per-day. Add 10 credits."), "day's quota"),
]


def test_a_limit_that_never_passes_stops_at_one_free_call_and_says_the_fix(tmp_path, serve, model):
    server = serve(lambda body: answer)
    for name, answer, fix in NEVER:  # noqa: B007
        with pytest.raises(Halt, match=f"(?s)({fix}).*again.* to resume"):
            model(name, server).complete(HELLO, Scope("a", "b"))
    assert (len(server.requests), Ledger(tmp_path).refresh().total.dollars) == (len(NEVER), 0)
    answer = "lifted"
    assert model(GPT, server).complete(HELLO, Scope("a", "b")).text == "lifted"


PASSING = [
    (GPT, openai(f"Rate limit reached {TPM}, Used 29000, Requested 9000. Please try again in 1m6.5s."), 66.5),
    (GPT, openai(f"Rate limit reached {TPM}, Used 0.", headers={"retry-after-ms": "120", "retry-after": "1"}), 0.12),
    (GPT, openai(f"Request too large {TPM}, Requested 9000."), None),
    (GPT, openai(f"{RPD} 864ms."), 0.864),
    (CLAUDE, anthropic(ITPM.format("30,000"), {"retry-after": "9"}), 9),
    (CLAUDE, anthropic(ITPM.format(100), input_left(0)), 9),
    (GEMINI, metric("requests", 10), 23),
    (GEMINI, metric("input_token_count", 250000), 23),
    (GEMINI, gemini("You exceeded your spend-based rate limit."), None),
    (GEMINI, gemini("Resource has been exhausted (e.g. check quota)."), None),
    (ROUTED, openai("Your calls in flight hold your credits.", 402, {"retry-after": "5"}, 402), 5),
]


def test_a_limit_that_passes_is_not_taken_for_one_that_never_will(serve, settings):
    server = serve(lambda body: answer)
    for name, answer, wait in PASSING:  # noqa: B007
        with pytest.raises(RateLimited) as refusal:
            Provider(settings(name, server)).send(HELLO, 99)
        assert (refusal.value.retry_after, refusal.value.may_be_charged) == (pytest.approx(wait), False)


def test_a_refusal_that_quotes_a_prompt_about_limits_is_still_a_refusal(serve, settings):
    server = serve(lambda body: openai("Bad value: 'a daily limit: 0, and a spending cap'.", status=400))
    with pytest.raises(Refused):
        Provider(settings(GPT, server)).send(HELLO, 99)


def test_headers_are_read_in_both_forms_and_nonsense_is_left_out():
    soon = (datetime.now(UTC) + timedelta(seconds=30)).isoformat()
    told = {"limit": "50", "remaining": "20", "reset": soon}
    headers = {f"anthropic-ratelimit-requests-{name}": value for name, value in told.items()}
    headers |= {f"x-ratelimit-{name}-tokens": value for name, value in (told | {"reset": "1m0.5s"}).items()}
    found = allowances_in(headers)
    assert (found["tokens"], 0 < found["requests"].full_in <= 30) == (Allowance(50, 20, 60.5), True)
    for name, value in itertools.product(told, ("-1", "", "nan", "soon")):
        assert allowances_in(headers | {f"x-ratelimit-{name}-tokens": value}).keys() == {"requests"}


def test_a_call_counts_its_max_tokens_and_for_claude_only_what_is_not_cached():
    talk = copy.deepcopy(HELLO)
    talk["messages"] += [{"role": "assistant", "content": "four"}, {"role": "user", "content": "more"}]
    assert likely_use(talk, 8000) == {"requests": 1, "tokens": 8302, "input tokens": 2, "output tokens": 1}


@pytest.mark.parametrize("headers", [True, False])
def test_calls_slow_down_to_the_limit_with_no_retry_and_say_so_once(serve, model, caplog, headers):
    account = LimitedAccount(lambda body: "ok", minute=0.15, headers=headers)
    caller = model(GPT, serve(account), retries=0, max_tokens=14_000)
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda n: caller.complete(HELLO, Scope("a", str(n))).text, range(12))) == {"ok"}
    assert account.answered == 12
    assert [("30,000 tokens a minute" in line, "`max_tokens`" in line) for line in caplog.messages] == [
        (True, headers)
    ] * bool(account.refused)


def test_the_line_goes_oldest_first_and_by_the_providers_own_rate(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(waiting_line, "time", SimpleNamespace(monotonic=lambda: now[0]))
    line = waiting_line.WaitingLine("m", threading.Event())
    monkeypatch.setattr(line._changed, "wait", lambda seconds: now.__setitem__(0, now[0] + max(seconds, 1e-6)))
    with line.place({"tokens": 9000}) as large, line.place({"tokens": 500}) as small:
        line.wait(large)
        line.refused(large, RateLimited("no", 1, allowances={"tokens": Allowance(30_000, 1000, 58)}))
        line._waiting.add(small)
        assert line._seconds_left(small) > 0, "it would fit, and must not starve the large one"
        line.wait(large)
        first = now[0]
        line.answered(large, {"tokens": Allowance(30_000, 0, 60)})
        line.wait(small)
    assert (first, now[0], line.calls_a_minute) == pytest.approx((117.8, 118.9, 30_000 / 9000))


def test_refusals_without_end_stop_the_run_and_a_bare_429_uses_retries(serve, model, monkeypatch):
    monkeypatch.setattr(paid_call, "sleep", lambda seconds, cancelled: None)
    bare = serve(lambda body: openai("No."))
    with pytest.raises(Unavailable):
        model(GPT, bare, retries=2).complete(HELLO, Scope("a", "b"))
    assert len(bare.requests) == 3
    monkeypatch.setattr(waiting_line, "LONGEST_WAIT", 0)
    with pytest.raises(Halt, match="refused every call"):
        model(GPT, serve(lambda body: openai("No.", headers={"retry-after": "1"}))).complete(HELLO, Scope("a", "b"))


def test_waiting_in_line_ends_at_an_interrupt():
    line = waiting_line.WaitingLine("m", cancelled := threading.Event())
    with line.place({}) as first, line.place({}) as second:
        line.refused(first, RateLimited("no", 30))
        cancelled.set()
        with pytest.raises(Halt, match="Interrupted"):
            line.wait(second)
