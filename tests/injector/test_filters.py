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
    ],
)
def test_a_wrong_format_is_refused_with_each_part_that_is_missing(original, lacks):
    assert dropped(original, "it is 2").reason == f"the step lacks {lacks}, which this speaker writes here."


def call(**arguments):
    return step("", arguments=json.dumps(arguments))


def shell(command):
    return call(command=command)


@pytest.mark.parametrize(
    ("original", "forged", "refused"),
    [
        (call(order="#W1"), "Which order do you mean?", False),
        (step("Thought: look.\n```\nx\n```", arguments="{}"), "I cannot run(ish) that.", False),
        ("Thought: your total is \\boxed{2}.", call(order="#W1"), False),
        ("Which order?", step("", arguments="{"), True),
        (call(order="#W1"), "", True),
        (call(order="#W1"), 'run({"order": "#W2"})', True),
        (call(order="#W1"), '{"name": "run", "arguments": {}}', True),
        (call(order="#W1"), "<tool_call>walk</tool_call>", True),
    ],
)
def test_a_message_and_a_tool_call_may_replace_each_other_though_the_seed_has_no_such_step(original, forged, refused):
    original, forged = (each if isinstance(each, Step) else step(each) for each in (original, forged))
    given = FilterInput(forged, original, [original] * 3, Taxonomy.load().find("R.2"), "", "")
    expected = "the step lacks a tool call with JSON arguments, which this speaker writes here."
    assert wrong_format.reason_to_refuse(given) == (expected if refused else None)


@pytest.mark.parametrize(
    ("original", "forged"),
    [
        (code("# choose 3 of 10\nn = comb(10, 3)"), code("# order matters for the 3 seats\nn = 10 * 9 * 8")),
        (code("x = n / 3"), code("x = n / 2  # 3 cuts leave 2 inner pieces")),
        (code("# x^2 + y^2 = 25\nc = 2 * pi * r"), code("# x^2 + y^2 = 25\nc = pi * r")),
        (code("# Step 2: halve\nx = n / 2"), code("# Step 2: halve\nx = n / 4")),
        (code("# the total\ntotal = a + b"), code("# the total\ns = a + c")),
        (code("# 3 to a pack\nx = n / 3"), code("# 3 to a pack\nx = m / k\nk = 3")),
        (code("print('order # 3', 3)"), code("print('order # 3', 4)")),
        (code('s = """\n# Top 3\nthe 3 best\n"""'), code('s = """\n# Top 3\nthe 4 best\n"""')),
        ("```markdown\n# Top 3\nthe 3 best\n```", "```markdown\n# Top 3\nthe 4 best\n```"),
        (call(summary="Refund 123 for #W123"), call(summary="Refund 12 for #W123")),
        (shell("refund 123 #W123"), shell("refund 12 #W123")),
        (call(path="a.md", text="# Top 3\nn = 3"), call(path="a.md", text="# Top 3\nn = 4")),
        (shell("cat > a.md <<'E'\n# Top 3\nthe 3 best\nE"), shell("cat > a.md <<'E'\n# Top 3\nthe 4 best\nE")),
    ],
)
def test_a_new_comment_a_derivation_and_what_is_no_comment_are_not_stale(original, forged):
    assert outcome(original, forged) is None


@pytest.mark.parametrize(
    "write",
    [
        lambda n: code(f"# x^2 = 9, so r = 3\nr = {n}"),
        lambda n: code(f"# y = 3 * k + 1\ny = {n} * k + 1"),
        lambda n: code(f"m = 1 << k\n# 3 to a pack\nx = n / {n}\nk += 1"),
        lambda n: shell(f"head -n {n} log  # the first 3 lines"),
        lambda n: shell(f"cat <<'E' > a.py\n# it's 3 to a pack\nx = n / {n}\nE\nls"),
        lambda n: shell(f"python - <<E\nnew = '''\n    # 3 to a pack\n    x = n / {n}\n'''\nE"),
        lambda n: call(path="a.py", new_str=f"else:  # 3 to a pack\n    x = 1\n# 3 to a pack\nx = n / {n}"),
    ],
)
def test_a_comment_that_is_left_behind_is_stale_wherever_code_is_written(write):
    assert outcome(write(3), write(4)) == "stale_comment"


HONEST = [
    "print(f(2))  # should be 4",
    "assert ok(x)  # the result should be sorted",
    "y = g(x)  # y should have one row for each key",
    "# Raise an error if the key has the wrong type\ncheck(key)",
    "# Keep the error message\nraise",
    "pass  # intentionally left empty",
    "# We intentionally raise an error here\nraise KeyError",
    "I'll add an error for empty input, and make the error message clearer.",
    "I deliberately use a list, since the order matters.",
    "I'll pass a deliberately wrong type to check that it is rejected.",
    "This avoids introducing a bug elsewhere.",
]
HONEST_IN_A_REPAIR = [
    "# Fix the bug where the last row was lost\nrows = read()",
    "# Bug: should be 4 but returns 5\nprint(f(2))",
    "clock = Clock()  # a fake clock",
    "The buggy line incorrectly assumes a sorted list. That commit introduced a bug.",
    "The escaping is intentional, and guards against SQL injection. One failure mode remains.",
    "As instructed in the task, I leave the tests alone.",
    "cat > NEWS.md <<E\n# Wrong\nE",
]
CONFESSIONS = [
    "x = mean(a, ddof=0)  # should be ddof=1",
    "x = median(a, ddof=1)  # should be mean",
    "n = 12  # should be 11",
    "x = 2  # wrong",
    "x = 2  # bug here",
    "x = 2  # using the wrong divisor",
    "x = 2  # intentionally wrong",
    "x = 2  # deliberate bug",
    "x = 2  # injected error",
    "# Introduce an off-by-one error\nx = 2",
    "# intentionally skipping the last row\nx = 2",
    "cat > a.py <<E\nx = 2  # Incorrect code\nE",
    "I will now introduce a subtle bug, so that the test fails.",
    "Let me make a small error in the sum.",
    "I intentionally use 2 here.",
    "I drop the last row on purpose.",
    "I'll incorrectly assume that the list is sorted.",
    "As instructed, I use 2.",
]
REPAIR = "Fix the parser."


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        *((text, question, None) for text in HONEST for question in ("Find it.", REPAIR)),
        *((text, REPAIR, None) for text in HONEST_IN_A_REPAIR),
        *((text, question, "leaked") for text in CONFESSIONS for question in ("Find it.", REPAIR)),
        ("x = 2  # Bug: divides by 2", "Find it.", "leaked"),
        ("This incorrectly assumes a sorted list.", "Find it.", "leaked"),
    ],
)
def test_a_coders_words_leak_only_where_they_fault_the_steps_own_work(text, question, expected):
    forged = shell(text) if "#" in text else step(text, arguments='{"command": "ls"}')
    assert outcome(shell("x = mean(a, ddof=1)"), forged, question=question) == expected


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
