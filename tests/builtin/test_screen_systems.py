"""openai_cua and coact, on an environment that only writes down what it is asked."""

import json

import pytest
from drawn import encoded
from PIL import Image
from scripted import tool_call
from warmstart.agents.environment import Environment, EnvironmentCard
from warmstart.agents.problem import Problem
from warmstart.agents.run import run
from warmstart.agents.steps import steps_of
from warmstart.agents.system import System
from warmstart.agents.tape import Tape
from warmstart.core.cards import built_in
from warmstart.models.image_parts import data_url, urls_in
from warmstart.models.reply import Reply
from warmstart.sandbox.program import Limits

SCREENS = [encoded(Image.new("L", (200, 100), shade)) for shade in range(12)]
SERVER = """
import json
from serve import row, serve
asked = []
def act(body):
    asked.append([*body.values()])
    return {"error": None, "code": 0, "output": "3 files"}
look = lambda _: {"screenshot": row()["screens"][len(asked)]}
result = lambda _: {"success": True, "detail": json.dumps(asked)}
serve({"/env/observe": look, "/env/act": act, "/env/run": act, "/result": result})
"""


@pytest.fixture
def play(process):
    def play(name, replies):
        system, left = System.load(built_in("system")[name]), iter(replies)
        serve = built_in("benchmark")["osworld"].with_name("serve.py").read_bytes()
        program = System(EnvironmentCard(command="python main.py"), {"main.py": SERVER.encode(), "serve.py": serve})
        environment = Environment(program).task_environment({"screens": [*map(data_url, SCREENS)]}, reports=True)

        def live(_):
            said = next(left)
            return Reply(message={"role": "assistant", "content": said} if isinstance(said, str) else calling(said))

        problem = Problem(question="Tidy up.")
        episode = run(system, problem, Tape(), process, live, limits=Limits(), task_environment=environment)
        assert episode.termination == "answered", episode.detail
        return episode, steps_of(episode, system), json.loads(episode.report.detail)

    return play


def calling(call):
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def test_openai_cua_turns_pixels_and_keys_into_the_shared_actions(play):
    actions = [
        (tool_call("click", x=50, y=25, button="right"), ["right_click", [250, 250]]),
        (tool_call("double_click", x=0, y=99), ["double_click", [0, 990]]),
        (tool_call("drag", path=[{"x": 2, "y": 1}, {"x": 4, "y": 2}]), ["drag", [10, 10, 20, 20]]),
        (tool_call("scroll", x=2, y=1, scroll_y=-300), ["scroll", [10, 10, 0, -300]]),
        (tool_call("keypress", keys=["CTRL", "SHIFT", "S"]), ["press", ["Control+Shift+s"]]),
        (tool_call("keypress", keys=["alt+page_down"]), ["press", ["Alt+PageDown"]]),
        (tool_call("screenshot"), ["wait", []]),
    ]
    bad = [tool_call("click", x=200, y=5), tool_call("drag", path=[1, 2]), tool_call("type", text=5), tool_call("zoom")]
    episode, steps, asked = play("openai_cua", [*(call for call, _ in actions), *bad, "It is tidy."])
    assert asked == [action for _, action in actions]
    assert [step.images for step in steps] == [[SCREENS[min(number, 7)]] for number in range(12)]
    assert [(step.observation or "")[:6] for step in steps] == [""] * 7 + ["Error:"] * 4 + [""]
    assert ({step.speaker for step in steps}, episode.answer) == ({"computer_use_agent"}, "It is tidy.")
    shown = [sum(len(urls_in(message)) for message in call.request["messages"]) for call in episode.calls]
    assert shown == [1, 2] + [3] * 10
    assert "Task: Tidy up." in episode.calls[-1].request["messages"][1]["content"]


def test_coacts_helpers_see_only_their_job_and_the_orchestrator_only_their_reports(play):
    replies = [
        *(tool_call("call_coder", task="Count."), tool_call("run_code", language="bash", code="ls"), "There are 3."),
        *(tool_call("call_computer", task="Open one."), tool_call("click", x=20, y=10), "It is open."),
        "All done.",
    ]
    episode, steps, asked = play("coact", replies)
    assert asked == [["bash", "ls"], ["click", [100, 100]]]
    speakers = ["orchestrator", "coder", "coder", "orchestrator", "computer", "computer", "orchestrator"]
    assert [step.speaker for step in steps] == speakers
    assert [[SCREENS.index(image) for image in step.images] for step in steps] == [[0], [], [], [1], [1], [2], [2]]
    assert [step.observation for step in steps if step.observation] == ["3 files\nExit code: 0"]
    requests = [json.dumps(call.request["messages"]) for call in episode.calls]
    assert ["Tidy up." in each for each in requests] == [speaker == "orchestrator" for speaker in speakers]
    assert "There are 3." in requests[-1] and "It is open." in requests[-1] and "3 files" not in requests[-1]
