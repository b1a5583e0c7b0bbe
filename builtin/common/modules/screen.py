"""Working a desktop or a browser by screenshots and function calls, in pixels. Standard library only."""

import base64
import struct
from typing import Any

import calls
import kit

VIEWS = 3
"""How many of the latest screenshots stay in a speaker's context."""

CLICKS = {"left": "click", "right": "right_click", "middle": "middle_click", "wheel": "middle_click"}
KEYS = {
    "ctrl": "Control",
    "cmd": "Meta",
    "super": "Meta",
    "win": "Meta",
    "option": "Alt",
    "return": "Enter",
    "esc": "Escape",
    "del": "Delete",
    "pgup": "PageUp",
    "pageup": "PageUp",
    "pgdn": "PageDown",
    "pagedown": "PageDown",
    "capslock": "CapsLock",
    "menu": "ContextMenu",
    "plus": "+",
    "minus": "-",
} | {prefix + way: f"Arrow{way.title()}" for prefix in ("", "arrow") for way in ("up", "down", "left", "right")}
"""From the names that models use to the environment's. Any other is capitalised."""


class Screen:
    """The environment's screen, as it was last seen."""

    def __init__(self) -> None:
        self.look()
        self.width, self.height = struct.unpack_from(">16xLL", base64.b64decode(self.image.partition(",")[2][:32]))

    def look(self) -> None:
        self.image: str = kit.post("/env/observe", {"view": "screen"})["screenshot"]

    def show(self, messages: list[kit.Message], text: str) -> None:
        """Add the screenshot to a history. The oldest then leaves it, so that a long run's requests stay small."""
        messages.append({"role": "user", "content": kit.showing(text, [self.image])})
        for message in [each for each in messages if isinstance(each["content"], list)][:-VIEWS]:
            message["content"] = f"{message['content'][0]['text']}\n(This screenshot is no longer shown.)"

    def instructions(self, role: str) -> str:
        return f"{kit.prompt(role)}\n\n{kit.prompt('screen').format(width=self.width, height=self.height)}"

    def take_step(self, speaker: str, messages: list[kit.Message]) -> str | None:
        """One reply, and its action. A reply that has none ends the speaker's work, and its text is returned."""
        tools = calls.tools("screen_tools")
        reply = calls.step(speaker, messages, tools)
        kit.note(speaker, images=[self.image], observation="")  # A step shows the screen that it acted on.
        if not reply.get("tool_calls"):
            return reply["content"] or ""
        try:
            name, arguments = self._action(*calls.first_call(reply, tools))
            outcome = kit.post("/env/act", {"name": name, "arguments": arguments})
        except calls.BadCall as error:
            outcome = {"error": str(error)}
        ended = "The task has ended." if outcome.get("done") else ""
        news = f"Error: {outcome['error']}" if outcome["error"] else ended
        kit.note(speaker, observation=news)
        calls.respond(messages, news or "Done.")
        self.look()
        self.show(messages, "The screen now:")  # Most providers take no image in a tool's own message.
        return None

    def _action(self, name: str, given: dict[str, Any]) -> tuple[str, list[Any]]:
        match name, given:
            case "click", _ if (button := str(given.get("button") or "left")) in CLICKS:
                return CLICKS[button], self._place(given)
            case "double_click", _:
                return name, self._place(given)
            case "move", _:
                return "hover", self._place(given)
            case "drag", {"path": [_, _, *_] as path}:
                return name, [number for place in path for number in self._place(place)]
            case "scroll", _:
                lengths = [calls.number(given.get(way) or 0, way, -1e5, 1e5) for way in ("scroll_x", "scroll_y")]
                return name, [*self._place(given), *lengths]
            case "type", {"text": str(text)}:
                return name, [text]
            case "keypress", {"keys": [_, *_] as keys}:
                return "press", ["+".join(_key(str(key), alone=len(keys) == 1) for key in keys)]
            case "wait" | "screenshot", _:
                return "wait", []
        raise calls.BadCall(f"those are not the arguments of {name}.")

    def _place(self, given: Any) -> list[float]:
        """Environments take thousandths of the screen."""
        sides = {"x": self.width, "y": self.height}
        place = given if isinstance(given, dict) else {}
        return [calls.number(place.get(axis), axis, 0, side - 1) * 1000 / side for axis, side in sides.items()]


def _key(name: str, *, alone: bool) -> str:
    """In CTRL+S the letter is a key, and no capital."""
    if len(name) == 1:
        return name if alone else name.lower()
    if "+" in name[1:-1]:
        return "+".join(_key(part, alone=False) for part in name.split("+"))
    return KEYS.get(name.lower().replace("_", ""), name.capitalize())
