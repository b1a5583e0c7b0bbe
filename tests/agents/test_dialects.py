"""The makers' own clients, against the gateway. They check every reply against their own types."""

import json

import anthropic
import httpx2
import openai
import pytest
from drawn import plain
from programs import reply
from pydantic import BaseModel
from scripted import tool_call
from warmstart.agents.gateway.routes import BadRequest, route
from warmstart.agents.replay_rules import ReplayRules
from warmstart.agents.system import System, SystemCard
from warmstart.models.image_parts import data_url
from warmstart.sandbox.guest_frames import Request

SYSTEM = System(SystemCard(name="tiny", command=["x"]), {})
PNG = data_url(plain())
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
CALLS = [tool_call("square", "call_a__thought__U0lH+/==", n=6), tool_call("square", "call_b", n=7)]
ASKED = {"role": "user", "content": "go"}
HISTORY = [
    {"role": "system", "content": "Be brief."},
    ASKED,
    {"role": "assistant", "content": "Squaring é.", "tool_calls": CALLS},
    *({"role": "tool", "tool_call_id": call["id"], "content": "done"} for call in CALLS),
]


class Sum(BaseModel):
    total: int


def routed(path, body):
    return route(Request.model_construct(id=0, method="POST", path=path, body=body), SYSTEM)


class Gateway:
    def __init__(self):
        self.replies, self.taped = [], []
        client = httpx2.Client(transport=httpx2.MockTransport(self.answer))
        settings = {"api_key": "dummy", "http_client": client, "max_retries": 0, "_strict_response_validation": True}
        self.openai = openai.OpenAI(base_url="http://127.0.0.1/v1", **settings)
        self.anthropic = anthropic.Anthropic(base_url="http://127.0.0.1", **settings)

    def answer(self, request):
        called = routed(request.url.raw_path.decode(), request.content)
        self.taped.append(called.request)
        said = self.replies.pop(0) if self.replies else reply("ok")
        response = called.render(said, "key")
        assert routed(request.url.raw_path.decode(), request.content).render(said, "key") == response
        return httpx2.Response(200, content=response.body, headers={"content-type": response.content_type})


@pytest.fixture
def gateway():
    return Gateway()


def chat_loop(gateway, stream):
    def create(messages):
        tools = [{"type": "function", "function": {"name": "square", "parameters": SCHEMA, "strict": True}}]
        request = {"model": "m", "messages": messages, "tools": tools, "max_completion_tokens": 99}
        if not stream:
            return gateway.openai.chat.completions.create(**request)
        with gateway.openai.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
            return events.get_final_completion()

    messages = [{"role": "system", "content": "Be brief."}, ASKED]
    said = create(messages).choices[0]
    assert said.finish_reason == "tool_calls"
    results = [{"role": "tool", "tool_call_id": call.id, "content": "done"} for call in said.message.tool_calls]
    last = create([*messages, said.message, *results])
    return last.choices[0].message.content, last.usage.prompt_tokens, last.usage.completion_tokens


def responses_loop(gateway, stream):
    def create(items):
        tools = [{"type": "function", "name": "square", "parameters": SCHEMA, "strict": True}]
        request = {"model": "m", "instructions": "Be brief.", "input": items, "tools": tools, "max_output_tokens": 99}
        if not stream:
            return gateway.openai.responses.create(**request)
        with gateway.openai.responses.stream(**request) as events:
            text = "".join(event.delta for event in events if event.type == "response.output_text.delta")
            assert text == events.get_final_response().output_text
            return events.get_final_response()

    output = create("go").output
    results = [{"type": "function_call_output", "call_id": call.call_id, "output": "done"} for call in output[1:]]
    last = create([ASKED, *output, *results])
    return last.output_text, last.usage.input_tokens, last.usage.output_tokens


def messages_loop(gateway, stream):
    def create(messages):
        system = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
        tools = [{"name": "square", "input_schema": SCHEMA, "input_examples": [{"n": 1}]}]
        request = {"model": "m", "system": system, "messages": messages, "tools": tools, "max_tokens": 99}
        if not stream:
            return gateway.anthropic.beta.messages.create(**request)
        with gateway.anthropic.messages.stream(**request) as events:
            return events.get_final_message()

    said = create([ASKED])
    assert said.stop_reason == "tool_use"
    results = [{"type": "tool_result", "tool_use_id": use.id, "content": "done"} for use in said.content[1:]]
    last = create([ASKED, {"role": "assistant", "content": said.content}, {"role": "user", "content": results}])
    return last.content[0].text, last.usage.input_tokens, last.usage.output_tokens


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("loop", [chat_loop, responses_loop, messages_loop])
def test_a_loop_with_parallel_calls_leaves_one_tape_in_every_dialect(gateway, loop, stream):
    last = reply("36\n\n49").model_copy(update={"input_tokens": 5, "output_tokens": 3})
    gateway.replies = [reply("Squaring é.", tool_calls=CALLS, thinking_blocks=[{"signature": "s"}]), last]
    assert loop(gateway, stream) == ("36\n\n49", 5, 3)
    assert [request["messages"] for request in gateway.taped] == [HISTORY[:2], HISTORY]
    assert (gateway.taped[1]["tools"][0]["function"]["parameters"], gateway.taped[1]["max_tokens"]) == (SCHEMA, 99)


def test_structured_output(gateway):
    gateway.replies = [reply('{"total": 42}')] * 3
    chat = gateway.openai.chat.completions.parse(model="m", messages=[ASKED], response_format=Sum)
    response = gateway.openai.responses.parse(model="m", input="go", text_format=Sum)
    message = gateway.anthropic.messages.parse(model="m", messages=[ASKED], output_format=Sum, max_tokens=9)
    assert chat.choices[0].message.parsed == response.output_parsed == message.parsed_output == Sum(total=42)
    formats = [request["response_format"]["json_schema"] for request in gateway.taped]
    assert [(each["strict"], each["schema"]["required"]) for each in formats] == [(True, ["total"])] * 3


def test_images_in_questions_and_in_tool_results(gateway):
    image = {"type": "input_image", "image_url": PNG}
    call = {"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"}
    items = [
        {"role": "user", "content": [image]},
        call,
        {"type": "function_call_output", "call_id": "a", "output": [image]},
    ]
    gateway.openai.responses.create(model="m", input=items)

    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG.partition(",")[2]}}
    messages = [
        {"role": "user", "content": [image]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "look", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [image]}]},
    ]
    gateway.anthropic.messages.create(model="m", messages=messages, max_tokens=9)
    for request in gateway.taped:
        assert [[part["image_url"]["url"] for part in each["content"]] for each in request["messages"][::2]] == [
            [PNG]
        ] * 2


def test_choices_of_tool_sampling_and_effort_are_kept_and_nothing_else(gateway):
    extra = {"api_base": "x", "api_key": "k", "mock_response": "x", "temperature": 0.5}
    gateway.openai.responses.create(
        model="m",
        input=[ASKED, {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "Hm."}]}],
        tools=[{"type": "function", "name": "square", "parameters": SCHEMA}],
        tool_choice={"type": "function", "name": "square"},
        parallel_tool_calls=False,
        reasoning={"effort": "high", "summary": "auto"},
        extra_body=extra,
    )
    gateway.anthropic.messages.create(
        model="m",
        messages=[ASKED],
        max_tokens=9,
        tools=[{"name": "square", "input_schema": SCHEMA}],
        tool_choice={"type": "tool", "name": "square", "disable_parallel_tool_use": True},
        thinking={"type": "adaptive"},
        output_config={"effort": "high"},
        stop_sequences=["END"],
        extra_body=extra,
    )
    responses, messages = ({name: value for name, value in each.items() if name != "tools"} for each in gateway.taped)
    assert responses == {
        "messages": [ASKED],
        "tool_choice": {"type": "function", "function": {"name": "square"}},
        "parallel_tool_calls": False,
        "reasoning_effort": "high",
        "temperature": 0.5,
    }
    assert messages == responses | {"stop": ["END"], "max_tokens": 9}


@pytest.mark.parametrize(
    ("asked", "effort"),
    [
        ({}, None),
        ({"output_config": {"effort": "low"}}, "low"),
        ({"output_config": {"effort": "low"}, "thinking": {"type": "disabled"}}, "none"),
        ({"thinking": {"type": "between_tools"}}, "none"),
    ],
)
def test_an_effort_needs_no_thinking_beside_it(gateway, asked, effort):
    gateway.anthropic.messages.create(model="m", messages=[ASKED], max_tokens=9, **asked)
    assert gateway.taped[0].get("reasoning_effort") == effort


@pytest.mark.parametrize(
    ("result", "seen"),
    [
        ({"is_error": True}, "Error: the call failed."),
        ({"status": "failed", "content": [{"type": "text", "text": "no.txt"}]}, "Error: no.txt"),
        ({"is_error": True, "content": "Error: no.txt"}, "Error: no.txt"),
        ({"is_error": False, "content": "no.txt"}, "no.txt"),
    ],
)
def test_the_model_is_told_that_a_call_failed(gateway, result, seen):
    messages = [
        ASKED,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "remove", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", **result}]},
    ]
    gateway.anthropic.messages.create(model="m", messages=messages, max_tokens=9)
    assert gateway.taped[0]["messages"][-1] == {"role": "tool", "tool_call_id": "a", "content": seen}


def test_a_tape_of_an_earlier_release_is_read_without_the_flag_and_the_effort():
    messages = [
        ASKED,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "remove", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "no", "is_error": True}]},
    ]
    body = json.dumps({"messages": messages, "max_tokens": 9, "output_config": {"effort": "low"}}).encode()
    asked = route(Request.model_construct(id=0, method="POST", path="/v1/messages", body=body), SYSTEM, ReplayRules())
    assert (asked.request["messages"][-1]["content"], "reasoning_effort" in asked.request) == ("no", False)


def test_broken_arguments_reach_the_program_where_its_api_can_carry_them(gateway):
    broken = CALLS[1] | {"function": {"name": "square", "arguments": '{"n": 7'}}
    gateway.replies = [reply(tool_calls=[broken])] * 2
    (call,) = gateway.openai.responses.create(model="m", input="go").output
    assert call.arguments == '{"n": 7'
    assert gateway.anthropic.messages.create(model="m", messages=[ASKED], max_tokens=9).content[0].input == {}
    gateway.openai.responses.create(model="m", input=[ASKED, call])
    assert gateway.taped[-1]["messages"][1] == {"role": "assistant", "tool_calls": [broken]}


@pytest.mark.parametrize("number", ["NaN", "1e999"])
def test_a_number_that_json_lacks_counts_as_broken_arguments(gateway, number):
    gateway.replies = [reply(tool_calls=[CALLS[1] | {"function": {"name": "f", "arguments": f'{{"n": {number}}}'}}])]
    assert gateway.anthropic.messages.create(model="m", messages=[ASKED], max_tokens=9).content[0].input == {}


WAY_ROUND = r"ordinary function tools, and perform them through \$WARMSTART_URL/env/act, as .* `openai_cua` does"
PREVIEW = {"type": "computer_use_preview", "display_width": 1024, "display_height": 768, "environment": "linux"}
DATED = {"type": "computer_20251124", "name": "computer", "display_width_px": 1024, "display_height_px": 768}
CLICKED = {"type": "computer_call", "id": "cu_1", "call_id": "c", "pending_safety_checks": [], "status": "completed"}
SHOT = {"type": "computer_call_output", "call_id": "c", "output": {"type": "computer_screenshot", "image_url": PNG}}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("responses", {"tools": [PREVIEW], "truncation": "auto"}),
        ("responses", {"tools": [{"type": "web_search"}, {"type": "computer"}], "tool_choice": {"type": "computer"}}),
        ("responses", {"input": [ASKED, CLICKED]}),
        ("responses", {"input": [SHOT], "previous_response_id": "resp_1"}),
        ("messages?beta=true", {"tools": [{"type": "bash_20250124", "name": "bash"}, DATED]}),
        ("messages", {"tools": [{"type": "computer_toolset_20260801"}]}),
        ("chat/completions", {"tools": [{"type": "computer_20250124", "function": {"name": "computer"}}]}),
    ],
)
def test_a_provider_s_computer_tool_is_refused_with_the_way_round(path, body):
    with pytest.raises(BadRequest, match=WAY_ROUND):
        routed(f"/v1/{path}", json.dumps({"messages": [ASKED], "input": "go"} | body).encode())


@pytest.mark.parametrize(
    ("path", "tool"),
    [
        ("responses", {"type": "function", "name": "computer", "parameters": SCHEMA}),
        ("messages", {"name": "computer", "input_schema": SCHEMA}),
        ("chat/completions", {"type": "function", "function": {"name": "computer", "parameters": SCHEMA}}),
    ],
)
def test_a_function_may_be_named_computer(path, tool):
    called = routed(f"/v1/{path}", json.dumps({"messages": [ASKED], "input": "go", "tools": [tool]}).encode())
    assert [each["function"]["name"] for each in called.request["tools"]] == ["computer"]


def saying(*parts):
    return [{"role": "user", "content": list(parts)}]


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("chat/completions", {"n": 2}, "n: Input should be 1"),
        ("chat/completions", {"functions": [{"name": "f"}]}, "Send `tools`"),
        ("chat/completions", {"web_search_options": {}}, "only function tools"),
        ("chat/completions", {"tools": [{"type": "custom", "custom": {}}]}, "only function tools"),
        ("chat/completions", {"messages": saying({"type": "input_audio"})}, r"messages.0.content.0: .*'input_audio'"),
        ("chat/completions", {"response_format": {"maximum": float("inf")}}, "not JSON compliant"),
        ("responses", {"previous_response_id": "resp_1"}, "Send the whole conversation"),
        ("responses", {"input": [{"type": "item_reference", "id": "msg_1"}]}, "store: false"),
        ("responses", {"input": [{"type": "shell_call"}]}, "'shell_call'"),
        ("responses", {"input": 7}, "text or a list"),
        ("responses", {"input": []}, "at least 1 item"),
        ("responses", {"tools": [{"type": "web_search"}]}, "only function tools"),
        ("responses", {"input": saying({"type": "input_image", "image_url": "http://127.0.0.1/a"})}, "data URL"),
        ("responses", {"input": saying({"type": "input_file", "file_id": "f"})}, "'input_file'"),
        ("messages", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "only function tools"),
        ("messages", {"mcp_servers": [{"type": "url"}]}, "only function tools"),
        ("messages", {"tools": [{"name": "f" * 65, "input_schema": {}}]}, "at most 64"),
        ("messages", {"messages": saying({"type": "image", "source": {"type": "url", "url": "x"}})}, "'base64'"),
        ("messages", {"messages": saying({"type": "document"})}, "'document'"),
    ],
)
def test_what_cannot_be_taped_is_refused_and_never_dropped(path, body, message):
    with pytest.raises(BadRequest, match=message):
        routed(f"/v1/{path}", json.dumps({"messages": [ASKED], "input": "go"} | body).encode())
