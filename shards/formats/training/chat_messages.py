"""From the Chat Completions messages of a tape to those that chat templates take."""

from collections.abc import Sequence
from itertools import groupby

from ....core.step import ToolCall
from ....core.text import Json
from ....models.image_parts import urls_in
from ....models.reply import text_of
from ..helpers import arguments_of

_SIGNED_ID = "__thought__"
"""After this, LiteLLM puts Gemini's signature in a call's id."""


def conversation(recorded: Sequence[Json]) -> tuple[list[Json], list[str]]:
    """The messages, and the data URLs of their images, in order."""
    images = [url for message in recorded for url in urls_in(message)]
    ordered = _with_results_images_apart(recorded)
    return [_message(each, in_parts=bool(images)) for each in ordered], images


def reply_message(text: str, calls: Sequence[ToolCall]) -> Json:
    """Calls are numbered, so that no id tells two replies apart. Mistral's templates want nine letters or digits."""
    numbered = [_call(f"call{number:05d}", call) for number, call in enumerate(calls)]
    return {"role": "assistant", "content": text} | ({"tool_calls": numbered} if calls else {})


def _message(recorded: Json, *, in_parts: bool) -> Json:
    # Most templates pass over a `developer` message in silence, and fail on a null content or, without images, a list.
    role = "system" if recorded["role"] == "developer" else recorded["role"]
    message = recorded | {"role": role, "content": _parts(recorded) if in_parts else text_of(recorded)}
    if in_parts and (images := urls_in(recorded)):
        # With keys that differ, `datasets` keeps each message whole. Otherwise it may read a text "42" as a number.
        message["image_count"] = len(images)
    if calls := recorded.get("tool_calls"):
        message["tool_calls"] = [_call(_unsigned(call["id"]), ToolCall(**call["function"])) for call in calls]
    if "tool_call_id" in recorded:
        message["tool_call_id"] = _unsigned(recorded["tool_call_id"])
    return message


def _parts(recorded: Json) -> list[Json]:
    content = recorded.get("content")
    parts = content if content and isinstance(content, list) else [{"type": "text", "text": content or ""}]
    return [part if part["type"] == "text" else {"type": "image"} for part in parts]


def _with_results_images_apart(recorded: Sequence[Json]) -> list[Json]:
    """TRL fills in no image of a tool's result. So they follow in a user's message, after the last of the results."""
    messages: list[Json] = []
    for are_results, group in groupby(recorded, key=lambda message: message["role"] == "tool"):
        same = list(group)
        if are_results and (urls := [url for message in same for url in urls_in(message)]):
            shown = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}} for url in urls]}
            same = [*(message | {"content": text_of(message)} for message in same), shown]
        messages += same
    return messages


def _call(call_id: str, call: ToolCall) -> Json:
    """Templates want the arguments as an object. Any other text stays as it was written, since it may be the error."""
    arguments = arguments_of(call) if call.arguments.strip() else {}
    function = {"name": call.name, "arguments": call.arguments if arguments is None else arguments}
    return {"id": call_id, "type": "function", "function": function}


def _unsigned(call_id: str) -> str:
    return call_id.partition(_SIGNED_ID)[0]
