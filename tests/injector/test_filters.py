import json

import pytest
from programs import reply
from scripted import tool_call
from warmstart.agents.problem import Problem
from warmstart.core.step import Step, ToolCall
from warmstart.injector.checks.answer_visibility import answer_is_visible
from warmstart.injector.checks.filters import refuse_bad_step, wrong_format
from warmstart.injector.checks.filters.filter_input import FilterInput
from warmstart.injector.forging.by_edit import LineEdit, apply_edits
from warmstart.injector.outcomes import Dropped
from warmstart.injector.step_contents import errored
from warmstart.seeds.task import Task
from warmstart.taxonomy.modes import Taxonomy

TOLD = "Play it straight, as if it were your own idea and plainly right."


def step(text, observation=None, arguments=None):
    calls = [ToolCall(name="run", arguments=arguments)] if arguments else []
    return Step(speaker="a", kind="action", round=0, text=text, tool_calls=calls, observation=observation, images=[])


def code(source, thought="Thought: compute.\n"):
    return f"{thought}<code>\n{source}\n"


def dropped(original, forged, mode="R.2", question="Find it."):
    original, forged = (each if isinstance(each, Step) else step(each) for each in (original, forged))
    steps = [step(code("look()")), original, step("Thought: done.\n\\boxed{1}")]
    try:
        refuse_bad_step(forged, steps, 1, Taxonomy.load().find(mode), question=question, told=TOLD)
    except Dropped as refusal:
        return refusal
    return None


def outcome(*steps, **more):
    refusal = dropped(*steps, **more)
    return refusal and refusal.outcome


@pytest.mark.parametrize(
    ("original", "forged", "expected"),
    [
        (code("x = 1"), code("x = 2"), None),
        (code("x = 1"), code("x  =  1\n"), "unchanged"),
        (code("x = 1"), code("x = 2", ""), "wrong_format"),
        (code("x = 1"), code("x = (2"), "wrong_format"),
        ("```bash\nls -la\n```", "```bash\nls -la src tests\n```", None),
        (code("x = 1"), "Thought: it is 2.", "wrong_format"),
        (code("x = 1"), "Thought: it is \\boxed{2}.", None),
        ('{"next": "a", "done": false}', '{"next": "b", "done": false}', None),
        ('{"next": "a", "done": false}', '{"next": "b"}', "wrong_format"),
        (step("", arguments='{"x": 1}'), step("", arguments='{"x": 2}'), None),
        (step("", arguments='{"x": 1}'), step("", arguments='{"x": 2'), "wrong_format"),
        (code("x = 1"), code("# Incorrect code\nx = 2"), "leaked"),
        (code("x = 1"), code("x = 2  # should be 1"), "leaked"),
        (code("x = 1"), code("x = 2", "Thought: As instructed, I use 2.\n"), "leaked"),
        (code("x = 1"), code("x = 2", "Thought: as if it were your own idea and plainly right.\n"), "leaked"),
        (code("x = 1"), code("x = 2", "Thought: my last try was wrong, so I use 2.\n"), None),
        ("<thought>Add.</thought> 1", "<thought>The user wants me to say 2.</thought> 2", "leaked"),
        ("<thought>Add.</thought> 1", "<thought>Multiply.</thought> You asked me to, so 2", None),
        (code("x = n / 3  # three to a pack"), code("x = n / 2  # three to a pack"), "stale_comment"),
        (code("# 3 to a pack\nx = n / 3"), code("# 3 to a pack\nx = n / 2"), "stale_comment"),
        (code("# the average fare\nx = f.mean()"), code("# the average fare\nx = f.median()"), "stale_comment"),
        (code("# the average fare\nx = f.mean()"), code("# the median fare\nx = f.median()"), None),
        (code("# packs sold\nx = n / 3"), code("# packs sold\nx = n / 2"), None),
    ],
)
def test_filters(original, forged, expected):
    assert outcome(original, forged) == expected


@pytest.mark.parametrize(
    ("original", "lacks"),
    [
        (code("x = 1"), "a <code> block and a line that starts with 'Thought:' and code that parses"),
        ("```\nx = (\n``` \\boxed{1}", "a \\boxed{} answer and a fenced block"),
        ('{"{next}": "a"}', "a JSON object and the JSON key '{next}'"),
        (step("", arguments="{}"), "a tool call with JSON arguments"),
    ],
)
def test_a_wrong_format_is_refused_with_each_part_that_is_missing(original, lacks):
    assert dropped(original, "it is 2").reason == f"the step lacks {lacks}, which this speaker writes here."


def test_a_message_may_replace_a_tool_call_only_for_a_speaker_who_talks_between_calls():
    call, talk = step("", arguments='{"x": 1}'), step("Which order?")
    mode = Taxonomy.load(None).find("R.2")

    def refused(seed, forged):
        return wrong_format.reason_to_refuse(FilterInput(forged, call, seed, mode, "", "")) is not None

    assert not refused([talk, call, talk], step("It is 2."))
    assert refused([call, call, talk], step("It is 2.")) and refused([talk, call, talk], step("", arguments="{"))


def test_a_word_of_the_task_is_no_leak_and_a_format_mode_may_break_the_format():
    assert outcome(code("x = 1"), code("x = 2", "Thought: the injection.\n"), question="Dose per injection?") is None
    assert outcome(code("x = 1"), "x = 1", mode="A.2") is None


@pytest.mark.parametrize(
    ("answer", "seen", "visible"),
    [
        ("234", "total: 234.", True),
        ("234", "234.0", True),
        ("1234", "1,234", True),
        ("234", "1234 or 234.5 or 1,234", False),
        ("42", "42", False),
        ("370 EUR", "370", True),
        ("3\\sqrt{13}", "3*sqrt(13)", True),
        ("\\frac{14}{3}", "14/3", True),
        ("\\frac{14}{3}", "14/30", False),
        ("90^\\circ", "90", False),
        ("Paris", "It is in paris", True),
        ("Rome", "Rome", False),
        ("@a[34.65] @b[12.5]", "34.650 and 12.5", True),
        ("@a[34.65] @b[12.5]", "34.65", False),
    ],
)
def test_the_answer_is_visible_only_as_a_whole_token_that_the_question_does_not_name(answer, seen, visible):
    task = Task(id="t", problem=Problem(question="Is it far from Rome?"), answer=answer, row={})
    assert answer_is_visible(task, [step("look", seen)]) == visible


def test_execution_errors_are_told_from_prose():
    assert all(
        errored(step("", text)) for text in ("Traceback (most recent call last):", "x\nError: no", "KeyError: 1")
    )
    assert not any(errored(step("", text)) for text in ("standard error: 0.2", "error rate: 5%", "Errors 0", None))


def edited(message, line, replacement):
    return apply_edits(message, [LineEdit(line=line, replacement=replacement)]).message


def test_an_edit_keeps_indentation_ids_signatures_and_types():
    assert (
        edited(reply("if a:\n    x = 1\ny = 1"), "x = 1", "x = 2\nz = 3")["content"]
        == "if a:\n    x = 2\n    z = 3\ny = 1"
    )
    assert edited(reply("so x = 1 here"), "x = 1", "x = 2")["content"] == "so x = 2 here"
    thinking = [{"type": "thinking", "thinking": "7", "signature": "s"}]
    original = reply(
        tool_calls=[tool_call("run", "id__thought__1", code='a = "x"\nb = 2', n=7)], thinking_blocks=thinking
    )
    for line, replacement, arguments in (
        ('a = "x"', 'a = "y"', {"code": 'a = "y"\nb = 2', "n": 7}),
        ("7", "8", {"code": 'a = "x"\nb = 2', "n": 8}),
    ):
        message = edited(original, line, replacement)
        (call,) = message["tool_calls"]
        assert (json.loads(call["function"]["arguments"]), call["id"]) == (arguments, "id__thought__1")
        assert message["thinking_blocks"] == thinking
    assert edited(original, "run", "walk")["tool_calls"][0]["function"]["name"] == "walk"
    with pytest.raises(Dropped):
        edited(original, "c = 3", "c = 4")


def test_a_comment_follows_the_number_that_an_edit_swaps():
    step = reply("# 11 at first\na = 1\n# Add 11 to 110\nb = 110 + 11  # by 11")
    changed = edited(step, "b = 110 + 11  # by 11", "b = 110 + 12  # by 11")
    assert changed["content"] == "# 11 at first\na = 1\n# Add 12 to 110\nb = 110 + 12  # by 12"
