import pytest
from clicking import DESKTOP, calling, click, drag, saying
from drawn import opened, plain
from warmstart.agents.gui.pointer import pointer_of
from warmstart.agents.gui.rings import RADIUS, with_rings
from warmstart.core.step import ToolCall


def raw(arguments, name="click"):
    return saying("").model_copy(update={"tool_calls": [ToolCall(name=name, arguments=arguments)]})


def calls(*steps):
    return steps[0].model_copy(update={"tool_calls": [step.tool_calls[0] for step in steps]})


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (click(412, 230), "Click at pixel (412, 230)"),
        (click(0, 767.5, button="right"), "Right click at pixel (0, 767)"),
        (calling("double_click", x=1, y=2), "Double click at pixel (1, 2)"),
        (calling("move", x=1, y=2), "Move at pixel (1, 2)"),
        (calling("scroll", x=1, y=2, scroll_x=0, scroll_y=300), "Scroll at pixel (1, 2)"),
        (drag((1, 2), (3, 4), (5, 6)), "Drag from pixel (1, 2) to (5, 6)"),
        (calls(click(1, 2), click(3, 4)), "Click at pixel (1, 2)"),
        (saying("Thought: not click(1, 1).\nAction: click(500, 250)"), "Click at pixel (683, 192)"),
        (saying('**Action:** `fill(999, 999.5, "a) b")`'), "Fill at pixel (1364, 767)"),
        (saying("Action: select(0, 0, 'Red')\nAction: click(5, 5)"), "Select at pixel (0, 0)"),
    ],
)
def test_both_conventions_give_pixels(step, words):
    assert pointer_of(step).in_words == f"{words} of 1366x768"


@pytest.mark.parametrize(
    "step",
    [
        *(click(x, 5) for x in (1366, -0.5, "5", True, None, [5], float("nan"), float("inf"), 10**400)),
        *map(raw, ("", "[1, 2]", '{"x": 1', '{"x": 1}', "[" * 5000, '{"path": [{"x": 1, "y": 2}]}')),
        *(raw(f'{{"path": {path}}}', "drag") for path in ("[]", "7", '"ab"', "[[1, 2], [3, 4]]", '[{"x": 1, "y": 2}]')),
        drag((1, 2), (3, 900)),
        calling("mark", x=1, y=2),
        calling("move", item="sofa", x=1, y=2),
        calls(calling("type", text="a"), click(1, 2)),
        calling("wait").model_copy(update={"text": "Action: click(1, 2)"}),
        *(click(1, 2, images=images) for images in ([], [DESKTOP] * 2, [b"\x89PNG broken"])),
        click(1, 2).model_copy(update={"frame_times": [1.0]}),
        *(saying(f"Action: {each}") for each in ("click(12)", 'fill(12, "3")', "click(1000, 5)", "click(1, 2, 3)")),
        saying("Action: crop(1, 2)\nAction: click(1, 2)"),
        saying("I will click(1, 2)."),
    ],
)
def test_anything_else_has_no_place(step):
    assert pointer_of(step) is None


def test_a_ring_leaves_its_target_and_the_size_as_they_were():
    rings = ((pointer_of(click(50, 50, images=[screen := plain("blue", (120, 100))])), "magenta"),)
    ringed = opened(with_rings(screen, rings))
    assert (ringed.size, ringed.getpixel((50 + RADIUS - 1, 50))) == ((120, 100), (255, 0, 200))
    assert ringed.crop((38, 38, 62, 62)).getcolors() == [(24 * 24, (0, 0, 255))]
    assert with_rings.__wrapped__(screen, rings) == with_rings(screen, rings)
    assert with_rings(screen[:60], rings) is None


def test_a_line_shows_through_the_ring_that_crosses_it():
    ringed = opened(with_rings(DESKTOP, ((pointer_of(click(59, 110)), "magenta"),)))
    assert (ringed.getpixel((38, 110))[1], ringed.getpixel((80, 110))[1] > 170) == (0, True)
