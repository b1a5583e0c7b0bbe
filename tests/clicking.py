"""A drawn desktop, and steps that point at it."""

import json

from drawn import encoded
from PIL import Image, ImageDraw
from warmstart.core.step import Step, ToolCall


def _desktop():
    """A sheet at the top left whose cells are 80x20, an open menu with rows of 26, and a gradient all around."""
    image = Image.linear_gradient("L").resize((1366, 768)).point(lambda grey: 40 + grey // 4).convert("RGB")
    draw = ImageDraw.Draw(image)
    for x in range(0, 400, 80):
        for y in range(0, 300, 20):
            draw.rectangle([x, y, x + 80, y + 20], "white", "#ddd")
    draw.rectangle([700, 100, 1000, 400], "#f6f6f6", "#999")
    for row, label in enumerate(("Open", "Save", "Save as", "Print", "Close")):
        draw.text((716, 108 + 26 * row), label, "black")
    return encoded(image)


DESKTOP = _desktop()


def calling(name, images=(DESKTOP,), **arguments):
    call = ToolCall(name=name, arguments=json.dumps(arguments))
    return saying("", images).model_copy(update={"tool_calls": [call]})


def saying(text, images=(DESKTOP,)):
    return Step(speaker="computer", kind="action", round=0, text=text, tool_calls=[], observation=None, images=images)


def click(x, y, **more):
    return calling("click", x=x, y=y, **{"button": "left"} | more)


def drag(*path):
    return calling("drag", path=[{"x": x, "y": y} for x, y in path])


def with_good_step(trace, good):
    return trace.model_copy(update={"provenance": trace.provenance.model_copy(update={"original": good})})
