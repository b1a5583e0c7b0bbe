"""The code graders are lopsided: however a reply wraps a right program it is no failure, and a wrong one still is."""

import ast
import html
import json
import random
import shutil
import textwrap
from collections import Counter

import pytest
from warmstart.agents.problem import Problem
from warmstart.seeds.graders import worker_pool
from warmstart.seeds.graders.scripts import programs
from warmstart.seeds.task import Task

RIGHT = "import operator\n\nTWO = 2\n\n\ndef double(x):\n    y = operator.mul(TWO, x)\n\n    return y\n"
WRONG = RIGHT.replace("mul", "add")
ROW = {
    "prompt": 'def double(x):\n    """Twice x."""\n',
    "entry_point": "double",
    "test": "def check(candidate):\n    assert candidate(3) == 6\n",
}
DOUBLE = Task(id="t", problem=Problem(question="Double it."), answer=RIGHT, row=ROW)


def fenced(code, language="python"):
    return f"```{language}\n{code.rstrip()}\n```"


BEFORE = [
    "",
    "Here's the function:\n",
    "I put it in a ```python block, as you asked.\n\n",
    "As asked, it is in one ```python ... ``` block:\n",
    "## Approach\n\n1. Read the input.\n2. Return the result, e.g. `{name}(x)`.\n\nSolution\n\n",
    "import statements come first, and from there it is easy.\n\n",
    "The steps are:\n```\nfor each item: do it\n```\nIn Python:\n",
    "<think>A draft:\n```python\n{old}```\nNo, that's off.</think>\n",
    "A draft:\n```python\n{old}```\nThat's off.\n</think>\n\n",
    "{old}\nHmm, no.</think>",
    "```python\n{old}```\nThat has a bug. Here is the corrected version:\n",
]
AROUND = [
    fenced,
    lambda code: code,
    lambda code: fenced(code, ""),
    lambda code: fenced(code, "Python3 title=answer.py"),
    lambda code: f"````py\n{code}\n````",
    lambda code: f"~~~python\n{code}\n~~~",
    lambda code: f"```python\n{code.rstrip()}```",
    lambda code: f"```python {code.lstrip()}\n```",
    lambda code: f"```python\n{code}",
    lambda code: f"Final answer: {code.lstrip()}",
    lambda code: f"<answer>{code.strip()}</answer>",
    lambda code: f"<pre><code>{html.escape(code.strip())}</code></pre>",
    lambda code: "1. The code:\n" + textwrap.indent(fenced(code), "   "),
    lambda code: "\n" + textwrap.indent(code, "    "),
    lambda code: textwrap.indent(fenced(code), "> ", lambda _: True),
    lambda code: fenced(code).replace("\n", "\r\n"),
    lambda code: fenced(code.replace("    ", "\xa0" * 4)),
    lambda code: json.dumps({"code": code}),
]
INSIDE = [
    "",
    "",
    "\nimport unittest\nunittest.main()\n",
    "\nimport unittest\nclass T(unittest.TestCase):\n    def test(self):\n        assert {name}\nunittest.main()\n",
    "\nif __name__ == '__main__':\n    print({name}(input()))\n",
    "\n# Example\nprint({name}(input()))\n",
    "\nassert {name}(None) == 'a test that is wrong'\n",
    "\nimport sys, not_installed\nsys.exit(1)\n",
    "\nlen = sum = sorted = 3\n",
    "\n>>> {name}(1)\n2\n",
    "\n# The old version, for comparison:\n{old}",
]
AFTER = [
    "",
    "\n**Explanation**\n- It's linear.\n- `return` ends it.",
    "\n\nExplanation\n\nNote: it returns at once\n    and needs no state",
    "\n### Why it works\nSee (above",
    "\nThe old code was:\n```python\n{old}```",
    "\nThe bug was in:\n```python\n    return None\n```",
    "\nUse it so:\n```python\nfrom solution import {name}\n{name}(data)\n```\n```\n6\n```",
    "\nRun it with:\n```bash\npython -m pytest\n```",
]


def wrapped(random_, code, name):
    """`code` in a reply, among drafts and quotations that are always wrong."""
    old = f"def {name}(*args):\n    return 'old'\n"
    before, inside, after = (random_.choice(each).format(name=name, old=old) for each in (BEFORE, INSIDE, AFTER))
    return before + random_.choice(AROUND)(code + inside) + after


@pytest.fixture
def here(monkeypatch, tmp_path):
    """Runs each of our own programs in this process, since a sandbox for each would take minutes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(programs.tempfile, "mkdtemp", lambda: tmp_path)
    for name in ("stdin", "argv"):
        monkeypatch.setattr(programs.sys, name, getattr(programs.sys, name))
    monkeypatch.setattr(
        worker_pool, "call_isolated", lambda case, source, name, arguments, *_: getattr(programs, name)(*arguments)
    )


def test_no_wrapping_makes_a_right_function_fail_or_a_wrong_one_pass(grade, here):
    right, wrong = Counter(), Counter()
    for seed in range(100):
        for code, counts, never in ((RIGHT, right, "fail"), (WRONG, wrong, "pass")):
            reply = wrapped(random.Random(seed), code, "double")
            counts[result := grade("humaneval", DOUBLE, reply)] += 1
            assert result != never, reply
    assert right["pass"] > 60
    assert wrong["fail"] >= 95


CLEAR = {
    "prose names a fence": f"It is in a ```python block below.\n{fenced(RIGHT)}",
    "no fence": f"{RIGHT}\n**Explanation**\n* It multiplies.",
    "a line of the old bug": f"{fenced(RIGHT)}\nThe bug was:\n{fenced('    return x + 2')}",
    "unittest.main": fenced(f"{RIGHT}\nimport unittest\nunittest.main()"),
    "a lone think": f"{fenced(WRONG)}\n</think>\n{RIGHT}",
    "a fence in a string": fenced(f'MARK = """\n```\n"""\n{RIGHT}'),
    "a tag in a string": "def double(x):\n    return len('<think></think>') // 7 * x",
    "a helper apart": f"{fenced('def double(x): return twice(x)')}\nwith\n{fenced('def twice(x): return 2 * x')}",
    "a late import": f"{fenced(RIGHT.replace('import operator', ''))}\nYou need:\n{fenced('import operator')}",
    "a quoted signature": f"{fenced(RIGHT)}\nIt completes:\n{fenced(ROW['prompt'])}",
    "two right ones": f"{fenced(RIGHT)}\nAlternatively:\n{fenced('double = lambda x: x + x')}",
    "lazy annotations": "from __future__ import annotations\ndef double(x: Number):\n    return 2 * x",
    "decorated": "import functools\n@functools.cache\ndef double(x):\n# why\n    return (2 *\nx)",
    "inline": "Use `def double(x): return 2 * x`, which is all.",
    "a body": fenced("    y = 2 * x\n    return y"),
}
IN_DOUBT = {
    "the old bug after the fix": f"{fenced(RIGHT)}\nThe old code was:\n{fenced(WRONG)}",
    "a right draft": f"{fenced(RIGHT)}\nNo, rather:\n{fenced(WRONG)}",
    "a right quotation": f"{fenced(WRONG)}\nBefore the fix it was:\n{fenced(RIGHT)}",
    "an old helper": "def t(x): return 2 * x\ndef double(x): return t(x)\nIt used to be:\ndef t(x): return x",
    "a table that is filled later": "T = {}\ndef double(x): return T[x]\nfor n in range(9): T[n] = 2 * n",
    "only in the thinking": f"<think>{fenced(RIGHT)}",
    "a method": "class Solution:\n    def double(self, x):\n        return 2 * x",
    "a body in prose": "Write this:\n    return 2 * x\nThat is all.",
    "a broken last line": f"{RIGHT}    print(y",
    "a broken later version": f"{fenced(RIGHT)}\nNo, rather:\n{fenced(RIGHT.replace('TWO, x)', 'TWO, x'))}",
    "in a sentence": "The answer is def double(x): return 2 * x. That is all.",
    "a mark at each end": "\\boxed{def double(x):\n    return 2 * x}",
    "the old bug in the same block": fenced(f"{RIGHT}def double(x):  # old\n    return x"),
    "a diff": fenced(" def double(x):\n-    return x\n+    return 2 * x", "diff"),
}
FAILING = {
    "right only in the thinking": f"{fenced(RIGHT)}</think>{fenced(WRONG)}",
    "redefined": fenced(RIGHT + WRONG),
    "a syntax error": fenced(RIGHT.replace("(x):", "(x)")),
    "another name": fenced(RIGHT.replace("double", "twice")),
    "a missing import": fenced(RIGHT.replace("import operator", "")),
    "its own tests pass": fenced(f"{WRONG}\ndef check(candidate): pass\nassert double(2) == 4"),
    "no code": "It should return twice x.",
}


def test_a_pass_is_clear_a_failure_is_proved_and_the_rest_is_doubt(grade, here):
    def results(replies):
        return {name: grade("humaneval", DOUBLE, reply) for name, reply in replies.items()}

    assert results(CLEAR) == dict.fromkeys(CLEAR, "pass")
    assert results(IN_DOUBT) == dict.fromkeys(IN_DOUBT, "error")
    assert results(FAILING) == dict.fromkeys(FAILING, "fail")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="the process sandbox uses this machine's compiler")
def test_a_contest_program_is_read_likewise(grade, process):
    task = DOUBLE.model_copy(update={"row": {"tests": [["3", "6"]]}})
    right = '#include <cstdio>\nint f(int);\nint main() {\n  int a; scanf("%d", &a); printf("%d", f(a)); // }\n}\n'
    wrong, right = (right + f"int f(int a) {{ return a {sign} 2; }}\n" for sign in "+*")
    wanted = {
        f"It is in a ```cpp block.\n{fenced(right, 'cpp')}\nThe main loop:\n{fenced('main reads a', '')}": "pass",
        f"Here it is.\n{right}\n**Explanation**\nIt prints {{2a}}": "pass",
        f"{wrong}</think>{right}": "pass",
        f"{fenced(right[:18], 'cpp')}\nand then\n{fenced(right[18:], 'cpp')}": "pass",
        f"{fenced(right, 'cpp')}\nThe old code was:\n{fenced(wrong, 'cpp')}": "error",
        f"{fenced(wrong, 'cpp')}\nThe old code was:\n{fenced(right, 'cpp')}": "error",
        f"Here it is.\n{wrong}\n**Explanation**": "fail",
    }
    assert {reply: grade("livecodebench_pro", task, reply, sandbox=process) for reply in wanted} == wanted


@pytest.mark.slow
def test_a_chart_is_read_likewise(built_in, grade, docker):
    row = {"qtype": "Visualization", "qsubtype": "ChartGeneration", "csv": "a\n1\n2"}
    task = DOUBLE.model_copy(update={"answer": "y_references = [[1, 2]]", "row": row})
    start = "import matplotlib.pyplot as plt\n"
    right, wrong = (f"{start}plt.bar([0, 1], {values})\n" for values in ([1, 2], [5, 7]))
    wanted = {
        f"It is in a ```python block.\n{fenced(right)}": "pass",
        f"{right}\n**Explanation**\n* Bars.": "pass",
        f"{wrong}</think>{right}": "pass",
        f"{fenced(right)}\nThe old code was:\n{fenced(wrong)}": "error",
        f"{wrong}\n**Explanation**": "fail",
    }
    grader = built_in("tablebench").grader
    assert {reply: grade(grader, task, reply, sandbox=docker) for reply in wanted} == wanted


def spoiled(code, name):
    """The function with each of its results wrapped in a dict, which no test accepts."""
    tree = ast.parse(code)
    (function,) = (node for node in tree.body if getattr(node, "name", "") == name)
    inner = ast.parse(f"def {name}(*args, **kwargs):\n    return {{'of': _inner(*args, **kwargs)}}").body[0]
    function.name = "_inner"
    return ast.unparse(ast.Module([*tree.body, inner], [])) + "\n"


@pytest.mark.slow
def test_the_samples_in_any_wrapping(shared_data, built_in, grade, process):
    right, wrong = Counter(), Counter()
    for task in built_in("humaneval", shared_data / "benchmarks" / "humaneval").tasks(20):
        name = task.row["entry_point"]
        for code, counts in ((task.answer, right), (spoiled(task.answer, name), wrong)):
            counts[grade("humaneval", task, wrapped(random.Random(task.id), code, name), sandbox=process)] += 1
    assert (right["fail"], wrong["pass"]) == (0, 0)
    assert wrong["fail"] >= 0.95 * wrong.total()
