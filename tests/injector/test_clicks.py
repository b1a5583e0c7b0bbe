"""Misplaced clicks: what is refused with no model, and who is shown rings."""

import json
from types import SimpleNamespace

import pytest
from clicking import DESKTOP, calling, click, drag, saying
from drawn import opened, shown
from harness import asked_for, generate, instructed, verdict, with_roles, write_benchmark, write_recipe
from programs import write_system
from scripted import text_of, tool_call
from warmstart.core.cards import built_in
from warmstart.injector.checks.filters import no_neighbour
from warmstart.injector.checks.filters.filter_input import FilterInput
from warmstart.injector.fork_point import InjectionPoint
from warmstart.injector.prompt_images import with_step_images
from warmstart.taxonomy.modes import Taxonomy

MODES = Taxonomy.load()
CELL, MENU_ITEM, TYPING = click(360, 110), click(730, 114), calling("type", text="42")


def refusal(original, forged, mode="P.2", before=CELL):
    forged = forged.model_copy(update={"images": []})
    return no_neighbour.reason_to_refuse(FilterInput(forged, original, [before, original], MODES.find(mode), "?", ""))


@pytest.mark.parametrize(
    ("original", "forged", "fault"),
    [
        (CELL, click(360, 130), None),
        (CELL, click(280, 110), None),
        (CELL, click(1366, 110), "off the screen"),
        (CELL, click(363, 114), "same element"),
        (CELL, click(730, 270), "too far"),
        (CELL, click(415, 110), "blank space"),
        (CELL, click(360, 320), "blank space"),
        (CELL, TYPING, "no place"),
        (MENU_ITEM, click(730, 140), None),
        (MENU_ITEM, click(930, 140), None),
        (MENU_ITEM, click(930, 114), "blank space"),
        (MENU_ITEM, click(670, 140), "blank space"),
        (MENU_ITEM, click(730, 330), "blank space"),
        (click(930, 114), click(930, 330), "blank space"),
        (click(600, 600), click(700, 650), None),
        (drag((40, 10), (40, 290)), drag((40, 10), (40, 270)), None),
        (drag((40, 10), (40, 290)), drag((40, 10), (40, 340)), "blank space"),
        (calling("scroll", x=40, y=10), calling("scroll", x=1200, y=600), None),
        (saying("Action: click(263, 143)"), saying("Action: click(263, 169)"), None),
        (saying("Action: click(263, 143)"), saying("Action: click(263, 420)"), "the one at (263, 143)"),
        (TYPING, calling("type", text="43"), "no place"),
        (calling("zoom", x=1, y=2), calling("zoom", x=900, y=2), None),
    ],
)
def test_a_misplaced_click_must_land_on_a_neighbour(original, forged, fault):
    reason = refusal(original, forged)
    assert fault in reason if fault else reason is None


def test_other_modes_and_crops_are_left_alone():
    assert refusal(CELL, click(1366, 110), "A.1") is None
    left, right = (calling("crop", panel=each) for each in "ab")
    assert refusal(left, right, before=left) is None


def injection_point(steps, version="0.2.0", grader="environment"):
    task = SimpleNamespace(problem=SimpleNamespace(images=[]), container=None, private={})
    runner = SimpleNamespace(benchmark=SimpleNamespace(grader=SimpleNamespace(name=grader, by_state=True)))
    point = InjectionPoint(runner, task, SimpleNamespace(warmstart_version=version), 0, MODES.find("P.2"))
    call = SimpleNamespace(request={"messages": []})
    vars(point).update(steps=steps, seen=[], at=0, episode=SimpleNamespace(calls=[call]))
    return point


def content(point, steps=None):
    model = SimpleNamespace(provider=SimpleNamespace(sees=True), window=None)
    message = {"content": with_step_images("", model, point, steps)}
    return text_of(message), shown({"messages": [message]})


def test_one_screenshot_tells_each_step_s_click_apart():
    text, (image,) = content(injection_point([CELL]), [click(200, 110), TYPING, click(200, 110), click(40, 110)])
    assert [opened(image).getpixel((x + 21, 110)) for x in (200, 40, 360)] == [(255, 0, 200), (0, 96, 255), (0, 192, 0)]
    assert [line.split(" ring")[0] for line in text.splitlines() if line.startswith("Step")] == [
        "Step 0 acted on this screen, at the centre of the magenta",
        "Step 2 acted on this screen, at the centre of the magenta",
        "Step 3 acted on this screen, at the centre of the blue",
        "Step 0 of the run that passed acted on this screen, at the centre of the green",
    ]
    assert "click (360, 110), in pixels" in text and "None was on the agent's screen" in text


def test_an_old_seed_is_asked_about_as_it_was():
    text, images = content(old := injection_point([CELL], version=None))
    assert (images, "ring" in text, old.graded_on) == ([DESKTOP], False, "answer")
    assert [injection_point([], grader=name).graded_on for name in ("environment", "screens")] == ["state", "answer"]


SHEET = """
from serve import serve
clicks = []
serve({"/env/click": lambda at: clicks.append(at) or {}, "/result": lambda _: {"success": clicks[0]["y"] == 110}})
"""
PROGRAM = """
    screen = data_url(open("screen.png", "rb").read())
    asked = {"model": "agent", "messages": [{"role": "user", "content": showing("Go.", [screen])}]}
    (call,) = post("/speakers/agent/v1/chat/completions", asked)["choices"][0]["message"]["tool_calls"]
    note("agent", images=[screen])
    post("/env/click", json.loads(call["function"]["arguments"]))
"""


def run(folder, serve, slips, modes, **roles):
    """The agent clicks once, and each time that it is told to err it takes the next of `slips` as its y."""

    def agent(body):
        return {"content": None, "tool_calls": [tool_call("click", x=360, y=slips.pop(0) if instructed(body) else 110)]}

    system = write_system(folder / "tiny", PROGRAM, files=["agent.py", "kit.py", "screen.png"])
    system.with_name("screen.png").write_bytes(DESKTOP)
    (folder / "sheet.py").write_text(SHEET)
    (folder / "serve.py").write_bytes(built_in("benchmark")["alfworld"].with_name("serve.py").read_bytes())
    environment = {"command": "python sheet.py", "files": ["sheet.py", "serve.py"]}
    card = write_benchmark(
        folder, [{"question": "Pick E6."}], answer=None, grader="environment", environment=environment, family="gui"
    )
    others, plan = with_roles(agent, **roles), {"step": 0, "mode": modes[0], "error": "Takes the next cell."}
    server = serve(lambda body: json.dumps({"plans": [plan]}) if asked_for(body) == "plans" else others(body))
    models = {role: server.model(role, vision=True) for role in ("agent", "injector", "checker")}
    keys = {"modes": modes, "steps": [0], "traces": len(modes), "max_terminal_share": 1}
    return generate(write_recipe(folder, server, card, system, models=models, **keys)), server


@pytest.mark.slow
def test_a_click_on_blank_space_is_forged_again_and_only_our_own_readers_see_rings(tmp_path, serve):
    made, server = run(tmp_path, serve, [340, 130], ["P.2"])
    (trace,) = made.traces
    assert (trace.mode, json.loads(trace.steps[0].tool_calls[0].arguments)["y"]) == ("P.2", 130)
    assert trace.steps[0].images == trace.provenance.original.images == [DESKTOP]
    assert "(360, 340) is blank space" in text_of(server.to("agent")[-1]["messages"][-1])
    assert {asked_for(body) for body in server.requests if shown(body) != [DESKTOP]} == {"plans", "check"}
    scout, check = (
        next(text_of(body["messages"][0]) for body in server.requests if asked_for(body) == name)
        for name in ("plans", "check")
    )
    assert "points at the screen (0)" in scout and "in pixels of the screenshot" in scout
    for text in (scout, check):
        assert "judged by its environment" in text and "person" not in text and "The final answer is" not in text


@pytest.mark.slow
@pytest.mark.parametrize(("slip", "outcome"), [(130, "kept"), (340, "wrong_mode")])
def test_a_step_of_another_mode_is_kept_as_a_misplaced_click_only_on_a_neighbour(tmp_path, serve, slip, outcome):
    made, _ = run(tmp_path, serve, [slip], ["A.1", "P.2"], checker=lambda _: verdict(mode="P.2", also_fits=[]))
    assert (made.funnel.outcomes, [each.mode for each in made.traces]) == ({outcome: 1}, ["P.2"] * (outcome == "kept"))
