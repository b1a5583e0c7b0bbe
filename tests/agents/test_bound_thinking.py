"""Claude takes a thinking block back only under the prefix that it was made under, and many images only if small."""

import base64
import hashlib
import json

import pytest
from drawn import opened, plain
from scripted import Http, tool_call
from warmstart.agents.gateway.chat_completions import with_provider_fields
from warmstart.models.image_parts import image_part
from warmstart.models.providers.provider import Provider
from warmstart.models.providers.quirks.bound_thinking import PREFIX
from warmstart.models.settings import ModelSettings

OPUS, HAIKU = "claude-opus-5-5", "claude-haiku-4-5"
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]


def unmarked(value):
    if isinstance(value, dict):
        return {name: unmarked(each) for name, each in value.items() if name != "cache_control"}
    return [unmarked(each) for each in value] if isinstance(value, list) else value


def signature(body, turns):
    return hashlib.sha256(json.dumps(unmarked([body.get("system"), body["tools"], turns])).encode()).hexdigest()


def blocks(value, kind):
    if isinstance(value, dict):
        return [value] if value.get("type") == kind else blocks(list(value.values()), kind)
    return [found for each in value for found in blocks(each, kind)] if isinstance(value, list) else []


def sides(body):
    return [max(opened(base64.b64decode(each["source"]["data"])).size) for each in blocks(body, "image")]


def refusal(message):
    return Http(400, {"type": "error", "error": {"type": "invalid_request_error", "message": message}})


def claude(body):
    turns = body["messages"]
    if len(found := sides(body)) > 20 and max(found) > 2000:
        return refusal("At least one of the image dimensions exceed max allowed size for many-image requests.")
    for n, turn in enumerate(turns):
        if body["model"] == OPUS and any(
            b["signature"] != signature(body, turns[:n]) for b in blocks(turn, "thinking")
        ):
            return refusal("Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
    if body.get("thinking", {}).get("type") == "enabled" and len(turns) > 1 and not blocks(turns[1], "thinking"):
        return refusal("messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`.")
    thought = {"type": "thinking", "thinking": str(len(turns) // 2), "signature": signature(body, turns)}
    use = {"type": "tool_use", "id": f"toolu_{len(turns) // 2}", "name": "look", "input": {}}
    head = {"id": "m", "model": body["model"], "usage": {"input_tokens": 9, "output_tokens": 9}}
    return Http(200, head | {"content": [thought, use], "stop_reason": "tool_use"})


class Talk:
    """An agent's loop, as the gateway carries it."""

    def __init__(self, server, model=OPUS):
        settings = ModelSettings(model=model, api_base=server.url, api_key_env="SCRIPTED_KEY", reasoning_effort="low")
        self.provider, self.server, self.replies = Provider(settings), server, []
        self.messages = [{"role": "system", "content": "rules"}, {"role": "user", "content": "go"}]
        self.tools = TOOLS

    def step(self, seen="seen"):
        """The numbers of the replies whose thinking was sent back."""
        request = with_provider_fields({"messages": self.messages, "tools": self.tools}, self.replies)
        self.replies.append(reply := self.provider.send(request, 8192)[0])
        call = tool_call("look", reply.tool_calls[0]["id"])
        self.messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": seen},
        ]
        assert PREFIX not in json.dumps(self.server.requests[-1])
        return [int(block["thinking"]) for block in blocks(self.server.requests[-1]["messages"], "thinking")]


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", "dummy")


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        (lambda talk: None, [0, 1, 2]),
        (lambda talk: talk.messages[1].update(content=[{"type": "text", "text": "go"}]), [0, 1, 2]),
        (lambda talk: talk.messages[5].update(content="[an old screenshot]"), [0, 1]),
        (lambda talk: talk.messages[2]["tool_calls"][0]["function"].update(arguments='{"n": 1}'), [0]),
        (lambda talk: talk.messages[1].update(content="a summary"), []),
        (lambda talk: talk.messages[0].update(content="rules, on another day"), []),
        (lambda talk: setattr(talk, "tools", [{"type": "function", "function": {"name": "other"}}, *TOOLS]), []),
    ],
)
def test_thinking_goes_back_only_where_its_prefix_is_unchanged(serve, change, kept):
    talk = Talk(serve(claude))
    assert [talk.step() for _ in range(3)] == [[], [0], [0, 1]]
    change(talk)
    assert [talk.step(), talk.step()] == [kept, [*kept, 3]]
    assert len(talk.server.requests) == 5, "none was refused"


def test_thinking_that_an_old_release_stored_is_dropped_once_it_is_refused(serve):
    talk = Talk(serve(claude))
    talk.step()
    del talk.replies[0].message[PREFIX]
    assert talk.step() == [0]
    talk.messages[1]["content"] = "a summary"
    assert (talk.step(), len(talk.server.requests)) == ([], 4)


def test_an_older_claude_keeps_its_thinking_under_any_prefix(serve):
    talk = Talk(serve(claude), HAIKU)
    talk.step()
    talk.messages[1]["content"] = "a summary"
    assert (talk.step(), talk.server.requests[-1]["thinking"]["type"]) == ([0], "enabled")


@pytest.mark.parametrize(("model", "thinking"), [(OPUS, "adaptive"), (HAIKU, None)])
def test_a_tool_call_with_no_thinking_is_taken(serve, model, thinking):
    talk = Talk(serve(claude), model)
    talk.step()
    talk.replies.clear()
    assert (talk.step(), len(talk.server.requests)) == ([], 2)
    assert talk.server.requests[-1].get("thinking", {}).get("type") == thinking


def test_over_20_images_are_scaled_to_2000_pixels_and_that_unbinds_what_came_after_them(serve):
    talk, small = Talk(serve(claude)), image_part(plain())
    talk.step([image_part(plain(size=(2400, 12))), *[small] * 18])
    talk.step([small])
    assert (talk.step([small]), sides(talk.server.requests[-1])) == ([0, 1], [2400, *[40] * 19])
    assert (talk.step(), sides(talk.server.requests[-1])) == ([0], [2000, *[40] * 20])
    assert (talk.step(), len(talk.server.requests)) == ([0, 3], 5)
