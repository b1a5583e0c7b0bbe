"""What is known of a model before any call: its window, its shutdown date, and where a bare Gemini id goes."""

import pytest
from scripted import Http
from warmstart.core.errors import InputError
from warmstart.core.store import Store
from warmstart.models.model import Model, Scope
from warmstart.models.providers import gemini_route
from warmstart.models.providers.litellm_access import litellm
from warmstart.models.settings import ModelSettings
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger

BARE, NOWHERE = "gemini-3.5-flash", "http://127.0.0.1:1"


@pytest.fixture
def model(tmp_path):
    run = Budget(Ledger(tmp_path), None)
    return lambda name, **more: Model(ModelSettings(model=name, **more), Store(tmp_path), run)


def test_the_window_leaves_room_for_the_reply_and_a_new_one_redoes_results_and_no_call(model):
    own = model("openai/own", api_base=NOWHERE, context_tokens=32_000, max_tokens=2000)
    assert own.window == 30_000
    unset = own.settings.model_copy(update={"context_tokens": None})
    assert own.settings.identity() == unset.identity()
    assert own.settings.behaviour() == unset.behaviour() | {"context_tokens": 32_000}
    assert model("openai/own", api_base=NOWHERE, context_tokens=4096).window == 2048
    assert model("openai/own", api_base=NOWHERE).window is None
    assert model("claude-haiku-4-5", api_base=NOWHERE).window == 200_000 - 8192


@pytest.mark.parametrize(("day", "words"), [("2999-01-14", "shuts down on"), ("2020-01-14", "was to shut down on")])
def test_a_shutdown_date_is_told_once_for_each_model(model, monkeypatch, caplog, day, words):
    table = litellm().model_cost
    monkeypatch.setitem(table, "gpt-5.4-mini", table["gpt-5.4-mini"] | {"deprecation_date": day})
    for name in ("gpt-5.4-mini", "openai/gpt-5.4-mini", "openai/responses/gpt-5.4-mini", "gpt-5.4"):
        model(name, api_base=NOWHERE)
    (warning,) = caplog.messages
    assert warning.startswith(f"gpt-5.4-mini is deprecated, and {words} {day}")


@pytest.fixture
def google(monkeypatch, tmp_path):
    """Sets what a user has of Google's: variables, its library, and a login."""

    def have(*names):
        monkeypatch.setenv("HOME", str(tmp_path))
        for name in (*gemini_route._KEYS, *gemini_route._VERTEX, *gemini_route._GOOGLE_CLOUD):
            monkeypatch.setenv(name, "dummy-value") if name in names else monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr(gemini_route, "_can_sign_in", lambda: "library" in names)
        if "login" in names:
            (folder := tmp_path / ".config" / "gcloud").mkdir(parents=True)
            (folder / "application_default_credentials.json").touch()

    return have


@pytest.mark.parametrize(
    ("has", "provider"),
    [
        (["GEMINI_API_KEY"], "gemini"),
        (["GOOGLE_API_KEY", "library"], "gemini"),
        (["GEMINI_API_KEY", "login"], "gemini"),
        (["GEMINI_API_KEY", "VERTEXAI_PROJECT"], "vertex_ai"),
        (["GEMINI_API_KEY", "library", "GOOGLE_APPLICATION_CREDENTIALS"], "vertex_ai"),
        (["GEMINI_API_KEY", "library", "login"], "vertex_ai"),
        (["library"], "vertex_ai"),
    ],
)
def test_a_bare_gemini_id_goes_to_vertex_only_for_one_who_uses_it(model, google, has, provider):
    google(*has)
    made = model(BARE)
    assert (made.provider.facts.provider, made.settings.identity()) == (provider, {"model": BARE})
    assert made.provider.ceiling and made.provider.sees


def test_a_bare_gemini_id_is_sent_with_the_key_and_needs_one(model, google, serve):
    google()
    with pytest.raises(InputError, match=f"GEMINI_API_KEY.*vertex_ai/{BARE}"):
        model(BARE)
    google("GEMINI_API_KEY")
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    answer = {"candidates": [{"content": {"role": "model", "parts": [{"text": "ok"}]}}], "usageMetadata": usage}
    server = serve(lambda body: Http(200, answer))
    made = model(BARE, api_base=server.url)
    assert made.provider.prepare()["model"] == f"gemini/{BARE}"
    assert made.complete({"messages": [{"role": "user", "content": "go"}]}, Scope("a", "b")).text == "ok"
    assert server.headers[0]["x-goog-api-key"] == "dummy-value"
