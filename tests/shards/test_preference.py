import base64
import json
import re
import shutil

import pytest
import warmstart
from both_origins import run_of_both
from export_samples import PNG, trace, write
from harness import generate, instructed, with_roles, write_benchmark, write_recipe
from programs import reply, write_system
from release.kit import FIXTURES, unpack
from scripted import text_of, tool_call
from training_rows import exported, loaded, rows_in
from warmstart.agents.episode import Call, CallKey, Episode
from warmstart.core.errors import InputError
from warmstart.core.step import ToolCall
from warmstart.models.image_parts import data_url, image_part
from warmstart.shards.dataset import Dataset
from warmstart.shards.export import export
from warmstart.shards.formats.helpers import ExportContext
from warmstart.shards.formats.training.chat_messages import conversation, reply_message
from warmstart.shards.formats.training.preference import NoPair, pair_of
from warmstart.shards.formats.training.row_files import save_rows

ASKED = [{"role": "user", "content": "Add."}]


def pair(good, bad, **request):
    key, request = CallKey("agent", "", 0), {"messages": ASKED, **request}
    good, bad = (Call(key=key, request=request, reply=each, after=0) for each in (good, bad))
    return pair_of(Episode(calls=[good], answer="", termination="answered"), good, bad)


@pytest.fixture
def team(tmp_path):
    """A parquet copy that 0.1.0 wrote: a planner, a solver who errs, and a reporter."""
    return shutil.copytree(FIXTURES / "format-1", tmp_path / "team")


def test_a_pair_is_the_speakers_request_with_its_two_replies(team, tmp_path):
    rows = exported(team, "preference", tmp_path / "to")
    assert len(rows) == 3
    for each in warmstart.load(team):
        row = rows[each.id]
        assert row["chosen"] == [{"role": "assistant", "content": each.provenance.original.text}]
        assert row["rejected"] == [{"role": "assistant", "content": each.steps[1].text}]
        asked = "\n".join(message["content"] for message in row["prompt"])
        assert each.question in asked and each.steps[0].text in asked
        assert each.steps[1].observation not in asked and each.steps[2].text not in asked
        assert (row["who"], row["when"], row["tools"], "images" in row) == ("solver", 1, None, False)


def test_a_request_keeps_its_images_and_its_decoy(tmp_path):
    out = unpack("images", tmp_path) / "out"
    rows = exported(out, "preference", tmp_path / "to")
    for split, each in Dataset(out).traces():
        row = rows[each.id]
        parts = [part for message in row["prompt"] for part in message["content"]]
        assert (row["split"], parts.count({"type": "image"})) == (split, len(row["images"]))
        assert base64.b64decode(row["images"][0].partition(",")[2]) == each.images[0]
        assert all(each.steps[decoy].text in json.dumps(parts) for decoy in each.provenance.decoy_steps)
    assert any(each.provenance.decoy_steps for each in warmstart.load(out))


def test_nothing_but_what_they_say_tells_the_replies_apart():
    good = reply("<think>Easy.</think> <code>add()\n", tool_calls=[tool_call("add", "a__thought__sig", x=1)])
    forged = {"id": "b", "index": 0, "function": {"name": "add", "arguments": '{ "x":2 }'}}
    bad = reply("<code>add()", tool_calls=[forged], thinking_blocks=[{"thinking": "Easy."}], refusal=None)
    row = pair(good, bad, stop=["</code>"])
    call = {"id": "call00000", "type": "function", "function": {"name": "add", "arguments": {"x": 1}}}
    assert row["chosen"] == [{"role": "assistant", "content": "<code>add()\n</code>", "tool_calls": [call]}]
    assert json.dumps(row["rejected"]) == json.dumps(row["chosen"]).replace('"x": 1', '"x": 2')
    assert json.loads(row["options"]) == {"stop": ["</code>"]}


def test_steps_that_differ_only_in_thinking_are_no_pair():
    with pytest.raises(NoPair):
        pair(reply("<think>Yes.</think>4"), reply("4\n"))
    assert pair(*(reply(tool_calls=[tool_call("set", on=value)]) for value in (True, 1)))["chosen"]


@pytest.mark.parametrize(("written", "held"), [('{"x": ', '{"x": '), ("[1]", "[1]"), ("", {}), ('{"x": NaN}',) * 2])
def test_arguments_that_are_no_object_stay_as_they_were_written(written, held):
    [call] = reply_message("", [ToolCall(name="add", arguments=written)])["tool_calls"]
    assert call["function"]["arguments"] == held


def test_a_request_takes_the_form_that_chat_templates_render():
    texts = [{"type": "text", "text": "Add"}, {"type": "text", "text": "these."}]
    recorded = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": texts, "name": "boss"},
        {"role": "assistant", "tool_calls": [tool_call("add", "a__thought__sig", x=1)]},
        {"role": "tool", "content": "1", "tool_call_id": "a__thought__sig"},
    ]
    call = {"id": "a", "type": "function", "function": {"name": "add", "arguments": {"x": 1}}}
    wanted = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Add\nthese.", "name": "boss"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "1", "tool_call_id": "a"},
    ]
    assert conversation(recorded) == (wanted, [])


def test_the_image_of_a_result_follows_the_last_result():
    results = [{"role": "tool", "content": content, "tool_call_id": "a"} for content in ([image_part(PNG)], "Done.")]
    messages, images = conversation([*ASKED, *results])
    assert [(each["role"], each["content"][0]["type"]) for each in messages] == [
        ("user", "text"),
        ("tool", "text"),
        ("tool", "text"),
        ("user", "image"),
    ]
    assert images == [data_url(PNG)]


def test_data_with_no_tape_is_refused(tmp_path):
    write([trace()], "whowhen", tmp_path / "logs")
    with pytest.raises(InputError, match="only a run of warmstart"):
        warmstart.load(tmp_path / "logs").export("preference", tmp_path / "to")
    assert not (tmp_path / "to").exists()


def test_a_trace_whose_fork_is_lost_is_left_out_and_counted(team, tmp_path):
    dataset = Dataset(team)
    (_, whole), (_, lost), (_, edited) = dataset.traces()
    dataset.store.remove("episodes", dataset.attempt(lost.id).rollout)
    traces = [whole, lost, edited.model_copy(update={"when": 0}), trace()]
    context = ExportContext(dataset.index.taxonomy, {}, dataset)
    done = export([("train", each) for each in traces], "preference", tmp_path / "to", context)
    assert (done.count, [*rows_in(tmp_path / "to")], [*done.left_out.values()]) == (1, [whole.id], [1, 1, 1])


POLICY, BRIEF = "Look each price up.", "Your password is hunter2000."
SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}}}
PROGRAM = f"""
    POLICY, SCHEMA, PICTURE = {POLICY!r}, {SCHEMA!r}, task_images()[0]
    said = chat("user", opening("You play a customer.", "Hello."))
    function = dict(name="price", parameters=SCHEMA)

    def chat_completions(item):
        messages = opening(POLICY, showing(said, [PICTURE]))
        call = dict(id="c1", type="function", function=dict(name="price", arguments=json.dumps(item)))
        messages += [dict(role="assistant", tool_calls=[call]), dict(role="tool", tool_call_id="c1", content="21")]
        body = dict(messages=messages, tools=[dict(type="function", function=function)])
        reply = post("/speakers/agent/v1/chat/completions", body)["choices"][0]["message"]
        return json.loads(reply["tool_calls"][0]["function"]["arguments"])

    def responses(item):
        parts = [dict(type="input_text", text=said), dict(type="input_image", image_url=PICTURE)]
        items = [dict(role="developer", content=POLICY), dict(role="user", content=parts)]
        items.append(dict(type="function_call", call_id="c1", name="price", arguments=json.dumps(item)))
        items.append(dict(type="function_call_output", call_id="c1", output="21"))
        reply = post("/speakers/agent/v1/responses", dict(input=items, tools=[dict(type="function", **function)]))
        return json.loads(reply["output"][-1]["arguments"])

    def messages(item):
        image = dict(type="image", source=dict(type="base64", media_type="image/png", data=PICTURE.split(",")[1]))
        result = dict(type="tool_result", tool_use_id="c1", content=[dict(type="text", text="21"), image])
        use = dict(type="tool_use", id="c1", name="price", input=item)
        turns = [dict(role="user", content=said), dict(role="assistant", content=[use])]
        body = dict(system=POLICY, messages=[*turns, dict(role="user", content=[result])], max_tokens=99)
        reply = post("/speakers/agent/v1/messages", body | dict(tools=[dict(name="price", input_schema=SCHEMA)]))
        return reply["content"][-1]["input"]

    answer(str(globals()[os.environ["API"]](dict(item="tea"))["total"]))
"""


def shop(body):
    if BRIEF in text_of(body["messages"][0]):
        return "Two teas, please."
    call = tool_call("charge", "forged", total=44) if instructed(body) else tool_call("charge", "own", total=42)
    return {"content": "<think>Twice 21.</think>Here it is.", "tool_calls": [call], "reasoning_content": "Twice."}


@pytest.mark.slow
@pytest.mark.parametrize("api", ["chat_completions", "responses", "messages"])
def test_every_api_gives_the_same_pair_with_nothing_that_the_agent_never_saw(api, serve, tmp_path):
    picture = next((FIXTURES / "format-1-images" / "pictures").glob("*.png"))
    card = {"private": {"user": BRIEF}, "images": ["tea.png"]}
    benchmark = write_benchmark(tmp_path / "shop", [{"question": "Serve.", "answer": 42}], **card)
    shutil.copy(picture, tmp_path / "shop" / "tea.png")
    system = write_system(tmp_path / "tiny", PROGRAM, speakers=["agent", "user"], env={"API": api})
    generate(write_recipe(tmp_path, serve(with_roles(shop)), benchmark, system, steps=[1], max_terminal_share=1))
    [row] = exported(tmp_path / "out", "preference", tmp_path / "to").values()
    texts = [(each["role"], text_of(each).strip()) for each in row["prompt"]]
    assert texts[:4] == [("system", POLICY), ("user", "Two teas, please."), ("assistant", ""), ("tool", "21")]
    assert row["prompt"][2]["tool_calls"][0]["function"] == {"name": "price", "arguments": {"item": "tea"}}
    assert [each["role"] for each in row["prompt"] if {"type": "image"} in each["content"]] == ["user"]
    assert row["images"] == [data_url(picture.read_bytes())]
    assert [(tool["function"]["name"], tool["function"]["parameters"]) for tool in row["tools"]] == [("price", SCHEMA)]
    for side, total in (("chosen", 42), ("rejected", 44)):
        call = {"id": "call00000", "type": "function", "function": {"name": "charge", "arguments": {"total": total}}}
        assert row[side] == [{"role": "assistant", "content": "Here it is.", "tool_calls": [call]}]
    assert not re.search("hunter2000|customer|stage direction|Twice", json.dumps(row))
    assert loaded(tmp_path / "to") == {row["id"]: row}


@pytest.mark.slow
def test_both_origins_give_pairs_and_passing_runs(serve, tmp_path):
    made = run_of_both(tmp_path, serve(None))
    rows = exported(made.dataset.out, "preference", tmp_path / "pairs")
    chats = exported(made.dataset.out, "sft", tmp_path / "chats", with_seeds=True)
    for each in made.traces:
        row = rows[each.id]
        assert (row["origin"], row["prompt"]) == (each.provenance.origin, [{"role": "user", "content": each.question}])
        said = [row[side][0]["content"] for side in ("chosen", "rejected")]
        assert said == [each.provenance.original.text, each.steps[0].text]
        assert (chats[each.id]["origin"], chats[each.provenance.seed_id]["origin"]) == (row["origin"], "seed")


@pytest.mark.slow
def test_datasets_reads_rows_whose_shapes_first_come_late_or_in_another_split(team, tmp_path):
    def row(number, said, calls=(), result="42", tools=None):
        prompt, images = conversation([*ASKED, {"role": "user", "content": result}])
        sides = {side: [reply_message(said, calls)] for side in ("chosen", "rejected")}
        return {"id": f"{number:03d}", "prompt": prompt, **sides, "tools": tools, "images": images}

    tools = [{"type": "function", "function": {"name": "price", "parameters": each}} for each in (SCHEMA, {})]
    rows = [row(number, "No. " * 100) for number in range(50)]
    rows += [row(50 + n, "", [ToolCall(name="f", arguments=f'{{"key{n}": "7"}}')], tools=[tools[n]]) for n in (0, 1)]
    rows.append(row(52, "42", result=[image_part(PNG)]))
    (to := tmp_path / "to").mkdir()
    save_rows((("train", each) for each in rows), to)
    assert loaded(to, data_files=str(to / "train.jsonl"), chunksize=10_000) == rows_in(to)

    # A new export in the same folder is not served from the cache.
    for data in (team, unpack("images", tmp_path) / "out"):
        assert exported(data, "preference", tmp_path / "pairs") == loaded(tmp_path / "pairs")
        assert exported(data, "steps", tmp_path / "steps") == loaded(tmp_path / "steps")
