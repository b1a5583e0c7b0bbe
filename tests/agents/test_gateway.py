import json

import pytest
from programs import PROBLEM, make_system, play
from warmstart.agents.gateway.routes import BadRequest, route
from warmstart.agents.replay import replay
from warmstart.agents.steps import steps_of
from warmstart.agents.system import System, SystemCard
from warmstart.sandbox.guest_frames import Request

TEAM = {
    "planner": {"match": {"system": "You plan"}},
    "solver": {"match": {"tool": "square"}},
    "judge": {"match": {"model": "big", "system": "You judge"}},
    "user": {},
}
SQUARE = [{"type": "function", "function": {"name": "square"}}]


def send(path, body, method="POST", **card):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    system = System(SystemCard.model_validate({"name": "tiny", "command": ["x"], **card}), {})
    return route(Request.model_construct(id=0, method=method, path=path, body=data), system)


def chat(prompt, role="system", **rest):
    return {"model": "small", "messages": [{"role": role, "content": prompt}], **rest}


@pytest.mark.parametrize(
    ("path", "body", "speaker"),
    [
        ("/v1/chat/completions", chat("Hello. You plan trips."), "planner"),
        ("/chat/completions/?api-version=1", chat([{"type": "text", "text": "You plan"}], "developer"), "planner"),
        ("/v1/chat/completions", chat("You plan", "user", tools=SQUARE), "solver"),
        ("/v1/chat/completions", chat("You judge", model="big"), "judge"),
        ("/speakers/user/v1/chat/completions", chat("You plan"), "user"),
        ("/v1/responses", {"instructions": "You plan", "input": "go"}, "planner"),
        ("/v1/messages", chat("go", "user", system="You judge", model="big"), "judge"),
        ("/speakers/user/v1/v1/messages", chat("go", "user"), "user"),
    ],
)
def test_the_speaker_is_told_by_its_url_or_else_by_its_match(path, body, speaker):
    assert send(path, body, speakers=TEAM).speaker == speaker


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (chat("You judge"), r"matches no speaker: model 'small', tools \[\], system prompt 'You judge'\. Give each"),
        (chat("You plan", tools=SQUARE), r"matches planner and solver: .*tools \['square'\]"),
    ],
)
def test_no_match_or_several_is_refused_with_what_the_call_held(body, message):
    with pytest.raises(BadRequest, match=message):
        send("/v1/chat/completions", body, speakers=TEAM)


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/v1/chat/completions", b"{", "is refused: Expecting"),
        ("/v1/chat/completions", b"[]", "not a JSON object"),
        ("/v1/chat/completions", {}, "messages: Field required"),
        ("/v1/messages/count_tokens", {}, "It serves chat/completions, responses, messages"),
        ("/tools/search", {"query": "tea"}, "Add `search` to `tools`"),
        ("/tools/fetch", {"link": "x"}, "it has no `url`"),
        ("/step", {"round": -1}, "round: Input should be greater"),
    ],
)
def test_a_bad_request_names_its_cause(path, body, message):
    with pytest.raises(BadRequest, match=message):
        send(path, body, tools=["fetch"])


def test_a_client_that_lists_models_is_told_no_and_goes_on():
    assert send("/v1/models", b"", "GET").status == 404


def test_a_hidden_speaker_is_replayed_but_is_no_step(tmp_path, process):
    speakers = {"agent": {}, "summary": {"hidden": True}}
    system = make_system(tmp_path, "answer(say(say(say('go'), 'summary')))", speakers=speakers)
    seed = play(system, process, steps=2)
    assert [step.text for step in steps_of(seed, system)] == ["re: go", "re: re: re: go"]
    assert replay(system, PROBLEM, seed, process).answer == "re: re: re: go"


def test_a_replys_headers_are_the_same_on_any_day_and_machine(tmp_path, process):
    source = """
    body = json.dumps({"model": "agent", "messages": [{"role": "user", "content": "go"}]}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as response:
        answer(" ".join(response.headers))
    """
    assert play(make_system(tmp_path, source), process).answer == "Content-Type Content-Length"
