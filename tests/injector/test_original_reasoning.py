"""Reasoning that was made under the instruction reaches no later call and no row, whatever carries it."""

import base64
import hashlib
import json
import re
from types import SimpleNamespace

import chain
import pytest
from harness import generate, instructed, with_roles
from programs import reply
from scripted import Http, tool_call
from warmstart.agents.episode import Call, CallKey, Episode
from warmstart.agents.gateway.chat_completions import with_provider_fields
from warmstart.agents.replay_rules import ReplayRules
from warmstart.agents.steps import steps_of
from warmstart.injector.forging.original_reasoning import with_original_reasoning
from warmstart.injector.outcomes import Dropped

ONE = {"tasks": 1, "steps": [1], "attempts_per_seed": 1}
EDIT = json.dumps({"edits": [{"line": "print(1000 + 1001)", "replacement": "print(1000 + 1002)"}]})
WITH_TOOLS = """
    tools = [{"type": "function", "function": {"name": "run", "parameters": {"type": "object"}}}]
    messages = [{"role": "user", "content": task()["question"]}]
    while True:
        said = post("/v1/chat/completions", {"messages": messages, "tools": tools})["choices"][0]["message"]
        if not said.get("tool_calls"):
            break
        (call,) = said["tool_calls"]
        result = run_python(json.loads(call["function"]["arguments"])["code"])
        messages += [said, {"role": "tool", "tool_call_id": call["id"], "content": result}]
    answer(said["content"])
"""


def injector(body):
    return EDIT if body["response_format"]["json_schema"]["name"] == "edits" else chain.injector(body)


def signature(body, upto):
    """Of all that stands before a turn. Marks for the cache are no part of it."""
    prefix = json.dumps([body.get("system"), body.get("tools"), body["messages"][:upto]], sort_keys=True)
    return hashlib.sha256(re.sub(r'"cache_control": {.*?}, ', "", prefix).encode()).hexdigest()


def binding_claude(body):
    """Refuses a block under another prefix than its own, and a tool call that comes back with no thinking."""
    turns = body["messages"]
    for at, turn in enumerate(turns):
        signed = [block.get("signature") or block["data"] for block in turn["content"] if "thinking" in block["type"]]
        if turn["role"] == "assistant" and signed != [signature(body, at)] * 2:
            said = f"messages.{at}.content.0: Invalid `signature` in `thinking` block."
            return Http(400, {"type": "error", "error": {"type": "invalid_request_error", "message": said}})
    last, step = json.dumps(turns[-1]), len(turns) // 2
    total = int(re.search(r'"content": "(\d+)', last)[1]) if step else 0
    code = f"print({total} + {1000 + step + ('stage direction' in last)})"
    use = {"type": "tool_use", "id": f"toolu_{signature(body, None)[:8]}", "name": "run", "input": {"code": code}}
    content = [
        {"type": "thinking", "thinking": "", "signature": signature(body, None)},
        {"type": "redacted_thinking", "data": signature(body, None)},
        use if step < 2 else {"type": "text", "text": str(total)},
    ]
    head = {"id": "msg", "type": "message", "role": "assistant", "usage": {"input_tokens": 9, "output_tokens": 9}}
    return Http(200, head | {"model": "claude", "content": content, "stop_reason": "end_turn"})


@pytest.mark.parametrize("forge", ["instruct", pytest.param("edit", marks=pytest.mark.slow)])
def test_traces_are_kept_where_thinking_is_bound_to_its_prefix(tmp_path, serve, monkeypatch, forge):
    monkeypatch.setenv("SCRIPTED_KEY", "dummy")
    claude = serve(binding_claude)
    agent = claude.model("") | {"model": "anthropic/claude-opus-5-5", "api_key_env": "SCRIPTED_KEY"}
    keys = ONE | {"program": WITH_TOOLS, "forge": forge, "models": {"agent": agent | {"reasoning_effort": "low"}}}
    made = generate(chain.recipe(tmp_path, serve(with_roles(None, injector)), **keys))
    assert (made.funnel.outcomes, made.traces[0].final_answer) == ({"kept": 1}, "2002")

    # The server does enforce the rule.
    changed = claude.requests[-1] | {"system": "Another prefix."}
    assert binding_claude(changed).status == 400


def episode_of(*turns, version=2):
    """Each turn is a speaker, the messages that it sent, and its reply."""
    calls = [
        Call(key=CallKey(speaker, str(n), 0), request={"messages": messages}, reply=said, after=n)
        for n, (speaker, messages, said) in enumerate(turns)
    ]
    return Episode(calls=calls, answer=None, termination="answered", rules=ReplayRules(version=version))


def user(text):
    return {"role": "user", "content": text}


def forged(original, written):
    episode = episode_of(("a", [user("Add.")], original))
    point = SimpleNamespace(episode=episode, call=episode.calls[0], original=SimpleNamespace(speaker="a"))
    return with_original_reasoning(point, written.message)


def sealed(text):
    return base64.b64encode(text.encode()).decode()


CARRIERS = {
    "thinking": lambda mark: ({"thinking_blocks": [{"type": "thinking", "thinking": "", "signature": mark}]}, {}),
    "redacted": lambda mark: ({"thinking_blocks": [{"type": "redacted_thinking", "data": mark}]}, {}),
    "readable": lambda mark: ({"reasoning_content": mark}, {}),
    "openai": lambda mark: ({"reasoning_items": [{"type": "reasoning", "encrypted_content": mark}]}, {}),
    "openrouter": lambda mark: ({"provider_specific_fields": {"reasoning_details": [{"data": mark}]}}, {}),
    "details": lambda mark: ({"reasoning_details": [{"data": mark}]}, {}),
    "gemini text": lambda mark: ({"provider_specific_fields": {"thought_signatures": [mark]}}, {}),
    "gemini call": lambda mark: ({}, {"provider_specific_fields": {"thought_signature": mark}}),
    "gemini id": lambda mark: ({}, {"id": f"call_1__thought__{mark}"}),
    "gemini, as OpenAI": lambda mark: ({}, {"extra_content": {"google": {"thought_signature": mark}}}),
    "inline": lambda mark: ({"content": f"{mark}</think>Adding."}, {}),
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_the_originals_reasoning_goes_back_in_place_of_the_instructed(carrier):
    def turn(mark, *numbers):
        fields, extras = CARRIERS[carrier](sealed(mark))
        return reply(tool_calls=[tool_call("add", f"call_{n}", n=n) | extras for n in numbers], **fields)

    message = forged(turn("own", 1), turn("instructed", 2, 3))
    assert [json.loads(call["function"]["arguments"])["n"] for call in message["tool_calls"]] == [2, 3]
    calls = [{name: call[name] for name in ("id", "type", "function")} for call in message["tool_calls"]]
    echoed = {"role": "assistant", "content": message["content"], "tool_calls": calls}
    sent = json.dumps(with_provider_fields({"messages": [echoed]}, [reply(**message)]))
    assert sealed("own") in sent and sealed("instructed") not in json.dumps(message)
    assert sealed("instructed") not in json.dumps(forged(reply("It is 2."), turn("instructed", 2)))


def test_a_call_takes_the_originals_id_only_where_reasoning_is_tied_to_it():
    details = {"reasoning_details": [{"id": "old", "data": "x"}]}
    written = reply(tool_calls=[tool_call("add", "new", n=2)])
    assert forged(reply(tool_calls=[tool_call("add", "old")], **details), written)["tool_calls"][0]["id"] == "old"
    # With no reasoning the message is as it was written, so the journal holds its rollouts.
    assert forged(reply(tool_calls=[tool_call("add", "old")]), written) == written.message


@pytest.mark.parametrize(
    ("original", "written", "expected"),
    [
        ("Mine.\n</think>\n\nIt is 2.", "Told to.\n</think>\n\nIt is 3.", "Mine.\n</think>\n\nIt is 3."),
        ("<thinking>Mine.</thinking>It is 2.", "It is 3.", "<thinking>Mine.</thinking>It is 3."),
        ("It is 2.", "[THINK]Told to.[/THINK]It is 3.", "It is 3."),
        ("It is 2.", "So <think>Told to.</think>it is 3.<think>Told", "So it is 3."),
        ("So <think>Mine.</think>it is 2.", "<reasoning>Told to.</reasoning>It is 3.", "It is 3."),
        ("It is 2.<think>Mine.", "It is 3.", "It is 3."),
    ],
)
def test_inline_thinking_is_the_originals(original, written, expected):
    assert forged(reply(original), reply(written))["content"] == expected


def test_a_reply_of_nothing_but_thinking_is_no_step():
    with pytest.raises(Dropped, match="cut_off"):
        forged(reply("It is 2."), reply("<think>Told to"))


@pytest.mark.parametrize("forge", ["instruct", "edit"])
def test_no_step_of_a_row_shows_thinking_and_the_program_gets_the_originals(tmp_path, serve, forge):
    def thinking(body):
        thought = "The user wants me to slip." if instructed(body) else "A draft:\nprint(1000 + 1001)"
        return f"{thought}\n</think>\n\n{chain.agent(body)}"

    server = serve(with_roles(thinking, injector))
    made = generate(chain.recipe(tmp_path, server, forge=forge, evidence={"rollouts": 1, "controls": 0}, **ONE))
    (trace,) = made.traces
    assert not re.search("</think>|wants me|A draft", trace.model_dump_json())
    assert trace.steps[1].text.startswith("Thought: add") and made.problems() == []
    assert server.to("agent")[-1]["messages"][3]["content"].startswith("A draft:\nprint(1000 + 1001)\n</think>")
    assert "wants me" not in json.dumps(server.requests)


def steps(*turns, **more):
    system = SimpleNamespace(speakers=["a", "b"], mask=lambda text: text)
    return steps_of(episode_of(*turns, **more), system)


@pytest.mark.parametrize(
    ("told", "text", "shown"),
    [
        ("Think in <think> tags.", "<think>Hm.</think>2", "2"),
        ("Use <reasoning> tags.", "Hm.</think><reasoning>1 + 1</reasoning>2", "<reasoning>1 + 1</reasoning>2"),
        ("Mend the parser.", 'text.split("</think>")[-1]', 'text.split("</think>")[-1]'),
        ("Add.", "```\n1 + 1\n```</think>```\n2\n```", "```\n2\n```"),
    ],
)
def test_a_tag_that_is_quoted_or_part_of_the_format_is_no_thinking(told, text, shown):
    assert steps(("a", [user(told)], reply(text)))[0].text == shown


def test_thinking_that_is_passed_on_is_in_no_observation_and_a_run_of_format_1_keeps_it():
    relayed = user("Hm.</think>3\n" + "Weigh what your peer says. " * 5)
    turns = [
        ("a", [user("Add.")], reply("2")),
        ("b", [user("Add.")], reply("Hm.</think>3")),
        ("a", [user("Add."), {"role": "assistant", "content": "2"}, relayed], reply("2")),
    ]
    assert steps(*turns)[0].observation.startswith("3\nWeigh")
    assert steps(*turns, version=1)[1].text == "Hm.</think>3"
