"""One run, by each convention and in each envelope, reads the same."""

import json

import pytest
import warmstart
from log_samples import outline, save
from warmstart.shards.corpus import graded_runs

STEPS = [("adder", "I add.", ["add"], "3"), ("adder", "It is 3.", [], None)]
ASKED = [("system", "Be exact."), ("user", "1+2?")]


def current(turn):
    call = {"type": "tool_call", "id": "c", "name": "add", "arguments": {"a": 1}}
    said = [
        {"role": role, "parts": [{"type": "text", "content": text}]} for role, text in [*ASKED, ("assistant", "I add.")]
    ]
    said[2]["parts"] += [{"type": "reasoning", "content": "Hm."}, call]
    said += [{"role": "user", "parts": [{"type": "tool_call_response", "id": "c", "result": 3}]}]
    said += [{"role": "assistant", "parts": [{"type": "text", "content": "It is 3."}]}]
    texts = {"gen_ai.input.messages": said[: 2 + 2 * turn], "gen_ai.output.messages": [said[2 + 2 * turn]]}
    return {"gen_ai.operation.name": "chat"} | {key: json.dumps(value) for key, value in texts.items()}


def flattened(turn, given, written, call):
    said = [{"role": role, "content": text} for role, text in [*ASKED, ("assistant", "I add."), ("tool", "3")]]
    said[2] |= call
    said += [{"role": "assistant", "content": "It is 3."}]
    keys = {given.format(n) + key: value for n, each in enumerate(said[: 2 + 2 * turn]) for key, value in each.items()}
    return dict(reversed(keys.items())) | {written + key: value for key, value in said[2 + 2 * turn].items()}


def older(turn):
    call = {"tool_calls.0.name": "add", "tool_calls.0.arguments": '{"a":1}'}
    return flattened(turn, "gen_ai.prompt.{}.", "gen_ai.completion.0.", call)


def openinference(turn):
    call = {"tool_calls.0.tool_call.function.name": "add", "tool_calls.0.tool_call.function.arguments": '{"a":1}'}
    keys = flattened(turn, "llm.input_messages.{}.message.", "llm.output_messages.0.message.", call)
    return keys | {"openinference.span.kind": "LLM"}


def adk(turn):
    reply = {"role": "model", "parts": [{"text": "I add."}, {"function_call": {"name": "add", "args": {"a": 1}}}]}
    result = {"role": "user", "parts": [{"function_response": {"name": "add", "response": 3}}]}
    contents = [{"role": "user", "parts": [{"text": "1+2?"}]}, reply, result][: 1 + 2 * turn]
    request = {"config": {"system_instruction": "Be exact."}, "contents": contents}
    response = {"content": {"role": "model", "parts": [{"text": "It is 3."}]} if turn else reply}
    return {"gcp.vertex.agent.llm_request": json.dumps(request), "gcp.vertex.agent.llm_response": json.dumps(response)}


def spans(convention):
    """Each is its id, parent, start and attributes. They are not in the order of time."""
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "adder"}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "add"}
    return [("c", "a", 10, convention(1)), ("b", "a", 2, convention(0)), ("t", "a", 5, tool), ("a", None, 1, agent)]


def plain(own, parent, start, attributes):
    ids = {"trace_id": "t1", "span_id": own, "parent_span_id": parent}
    return ids | {"name": own, "start_time": start, "end_time": start + 2, "attributes": attributes}


def otlp(own, parent, start, attributes):
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    return {
        "traceId": "t1",
        "spanId": own,
        "parentSpanId": parent or "",
        "name": own,
        "startTimeUnixNano": str(start),
        "attributes": pairs,
    }


def jaeger(own, parent, start, attributes):
    tags = [{"key": key, "type": "string", "value": value} for key, value in attributes.items()]
    links = [{"refType": "CHILD_OF", "traceID": "t1", "spanID": parent}] if parent else []
    return {"traceID": "t1", "spanID": own, "operationName": own, "references": links, "startTime": start, "tags": tags}


def console(own, parent, start, attributes):
    ids = {"context": {"trace_id": "0xt1", "span_id": own}, "parent_id": parent}
    return ids | {"name": own, "start_time": f"2026-01-01T00:00:{start:02}.000000Z", "attributes": attributes}


def frame(own, parent, start, attributes):
    ids = {"context.trace_id": "t1", "context.span_id": own, "parent_id": parent, "name": own, "start_time": start}
    return ids | {f"attributes.{key}": value for key, value in attributes.items()} | {"attributes.tool.name": None}


ENVELOPES = {
    "list": lambda own: [[plain(*each) for each in own]],
    "otlp": lambda own: [{"resourceSpans": [{"scopeSpans": [{"spans": [otlp(*each) for each in own]}]}]}],
    "otlp-lines": lambda own: [{"resourceSpans": [{"scopeSpans": [{"spans": [otlp(*each)]}]}]} for each in own * 2],
    "tempo": lambda own: [{"batches": [{"instrumentationLibrarySpans": [{"spans": [otlp(*each) for each in own]}]}]}],
    "jaeger": lambda own: [{"data": [{"traceID": "t1", "spans": [jaeger(*each) for each in own]}]}],
    "zipkin": lambda own: [
        [{"traceId": "t1", "id": a, "parentId": b, "name": a, "timestamp": c, "tags": d} for a, b, c, d in own]
    ],
    "console": lambda own: [console(*each) for each in own],
    "frame-lines": lambda own: [frame(*each) for each in own],
}


@pytest.mark.parametrize("convention", [current, older, openinference, adk])
@pytest.mark.parametrize("envelope", ENVELOPES)
def test_every_convention_reads_alike_in_every_envelope(tmp_path, convention, envelope):
    values = ENVELOPES[envelope](spans(convention))
    (tmp_path / "spans.jsonl").write_text(
        "\n".join(json.dumps(each, indent=2 if envelope == "console" else None) for each in values)
    )
    [run] = warmstart.load(tmp_path)
    assert (outline(run), run.question, run.final_answer) == (STEPS, "1+2?", "It is 3.")
    assert (run.steps[0].tool_calls[0].arguments, [each.system for each in run.prompts]) == ('{"a": 1}', ["Be exact."])


def read(tmp_path, own):
    [found] = graded_runs(
        save(tmp_path / "spans.json", [each if isinstance(each, dict) else plain(*each) for each in own])
    )
    return found


def test_a_call_is_one_step_however_often_it_is_recorded_and_a_failed_one_is_none(tmp_path):
    inside = [("b2", "b", 2, {"gen_ai.operation.name": "chat"}), ("b3", "b2", 2, older(0))]
    beside = ("c2", "a", 11, openinference(1))
    failed = plain("x", "a", 7, {"gen_ai.operation.name": "chat"}) | {"status": {"code": "STATUS_CODE_ERROR"}}
    assert outline(read(tmp_path, [*spans(current), *inside, beside, failed]).run) == STEPS


def test_without_content_the_steps_are_still_counted(tmp_path):
    found = read(tmp_path, spans(lambda turn: {"gen_ai.operation.name": "chat"}))
    assert (outline(found.run), found.has_content) == ([("adder", "", ["add"], None), ("adder", "", [], None)], False)


def test_content_in_events_and_a_last_result_that_only_its_own_span_has(tmp_path):
    reply = [{"text": "I add."}, {"toolUse": {"toolUseId": "c", "name": "add", "input": {"a": 1}}}]
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": json.dumps([{"text": "1+2?"}])}},
        {"name": "gen_ai.choice", "attributes": {"message": json.dumps(reply)}},
    ]
    chat = plain("b", "a", 2, {"gen_ai.operation.name": "chat"}) | {"events": events}
    tool = ("t", "a", 5, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": "3"})
    run = read(tmp_path, [spans(current)[-1], chat, tool]).run
    assert (run.question, outline(run)) == ("1+2?", STEPS[:1])


def test_indices_sort_as_numbers_and_phoenixs_nesting_is_read(tmp_path):
    given = {f"llm.input_messages.{n}.message.content": f"q{n}" for n in sorted(range(12), key=str)}
    nested = {"llm": {"output_messages": [{"message.role": "assistant", "message.content": "Yes."}]}}
    run = read(tmp_path, [plain("a", "a", 1, given | nested) | {"span_kind": "LLM"}]).run
    assert (run.question.split(), outline(run)) == ([f"q{n}" for n in range(12)], [("agent", "Yes.", [], None)])


def test_content_in_log_records_beside_the_spans(tmp_path):
    def record(name, **body):
        pairs = [{"key": key, "value": {"stringValue": value}} for key, value in body.items()]
        return {"traceId": "t1", "spanId": "b", "eventName": name, "body": {"kvlistValue": {"values": pairs}}}

    records = [record("gen_ai.user.message", content="1+2?"), record("gen_ai.choice", message='{"content": "3"}')]
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}
    run = read(tmp_path, [logs, otlp("b", None, 1, {"gen_ai.operation.name": "chat"})]).run
    assert (run.question, outline(run)) == ("1+2?", [("agent", "3", [], None)])


def llm(own, start, **groups):
    """An OpenInference span. Each group is a list of flat messages."""
    keys = {
        f"llm.{group}.{n}.{key}": value
        for group, items in groups.items()
        for n, item in enumerate(items)
        for key, value in item.items()
    }
    return own, None, start, keys | {"openinference.span.kind": "LLM"}


def said(role, content=None, **keys):
    return {f"message.{key}": value for key, value in {"role": role, "content": content, **keys}.items() if value}


@pytest.mark.parametrize("name", [{"id": "c"}, {}])
def test_openinference_gives_a_call_twice_and_a_result_in_parts_as_json(tmp_path, name):
    call = name | {"function.name": "add", "function.arguments": '{"a": 1}'}
    keys = {f"{at}.tool_call.{key}": value for at in ("contents.0", "tool_calls.0") for key, value in call.items()}
    reply = said("assistant", **keys, **{"contents.0.message_content.type": "tool_use"})
    history = [said("user", "1+2?"), reply, said("tool", json.dumps([{"type": "text", "text": "3"}]))]
    first = llm("a", 1, input_messages=history[:1], output_messages=[reply])
    last = llm("b", 5, input_messages=history, output_messages=[said("assistant", "3")])
    assert outline(read(tmp_path, [first, last]).run) == [("agent", "", ["add"], "3"), ("agent", "3", [], None)]


def test_a_request_that_holds_only_what_is_new_gives_the_result(tmp_path):
    reply = said("assistant", **{"tool_calls.0.tool_call.id": "c", "tool_calls.0.tool_call.function.name": "add"})
    first = llm("a", 1, input_messages=[said("user", "1+2?")], output_messages=[reply])
    new = [said("system", "Be exact."), said("tool", "3", tool_call_id="c")]
    last = llm("b", 5, input_messages=new, output_messages=[said("assistant", "3")])
    assert outline(read(tmp_path, [first, last]).run)[0] == ("agent", "", ["add"], "3")


def test_a_completion_with_two_choices_is_its_first(tmp_path):
    span = llm("a", 1, prompts=[{"prompt.text": "1+2?"}], choices=[{"completion.text": text} for text in "34"])
    span[3]["llm.invocation_parameters"] = '{"n": 2}'
    run = read(tmp_path, [span]).run
    assert (run.question, outline(run)) == ("1+2?", [("agent", "3", [], None)])


def test_a_providers_own_tool_keeps_its_arguments_and_its_result(tmp_path):
    call = {"type": "server_tool_call", "id": "s", "name": "search", "server_tool_call": {"query": "x"}}
    result = {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"hits": 2}}
    text = [{"type": "text", "content": "Go."}]
    turns = [{"role": role, "parts": parts} for role, parts in [("user", text), ("assistant", [call, result])]]
    turns.append({"role": "assistant", "parts": text})
    own = [
        (str(n), None, 5 * n, {"gen_ai.input.messages": turns[:n], "gen_ai.output.messages": [turns[n]]})
        for n in (1, 2)
    ]
    step = read(tmp_path, own).run.steps[0]
    assert (step.tool_calls[0].arguments, step.observation) == ('{"query": "x"}', '{"hits": 2}')
