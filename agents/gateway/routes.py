"""The API that a program sees: what each of its requests means, and who is speaking."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import ValidationError

from ...core.errors import unknown
from ...core.text import Json, clean
from ...models.image_parts import urls_in
from ...models.reply import Reply, text_of
from ...sandbox.connection import Response
from ...sandbox.guest.relay import MAX_BODY
from ...sandbox.guest_frames import Request
from ..episode import StepNote
from ..replay_rules import ReplayRules
from ..system import Match, System
from . import anthropic_messages, chat_completions, openai_responses
from .computer_tools import refuse_computer_tools

_PATH = re.compile(r"(?:/speakers/(?P<speaker>[^/]+))?(?:/v1)*/(?P<endpoint>[^?]*?)/?(?:\?.*)?")
_DIALECTS = {"chat/completions": chat_completions, "responses": openai_responses, "messages": anthropic_messages}
_TOOL_FIELDS = {
    "tools/search": ("query", "max_results"),
    "tools/image_search": ("query", "max_results"),
    "tools/fetch": ("url",),
    "tools/frames": ("times", "side"),
}
_ENDPOINTS = (*_DIALECTS, *_TOOL_FIELDS, "step")

TOOL = "tool/"
"""An outside tool speaks under this and its name. No speaker of a card can, since a plain name has no slash."""


class BadRequest(Exception):
    """Ends the episode. Answered as an HTTP error, it would be swallowed, and pass for the agent's own failure."""


@dataclass(frozen=True)
class TapedRequest:
    """A request for something that goes on the tape."""

    speaker: str
    request: Json
    render: Callable[[Reply, str], Response]


@dataclass(frozen=True)
class NoteRequest:
    """A request that describes the speaker's last step, and calls nothing."""

    speaker: str
    note: StepNote


def route(request: Request, system: System, rules: ReplayRules | None = None) -> TapedRequest | NoteRequest | Response:
    """Under today's rules, unless others are given."""
    path = _PATH.fullmatch(request.path)
    if request.method == "OVERSIZE":
        raise BadRequest(f"a request to {request.path} is over {MAX_BODY >> 20} MB.")
    if request.method != "POST":
        return Response(b'{"error": {"message": "Not found."}}', status=404)
    if not path or path["endpoint"] not in _ENDPOINTS:
        raise BadRequest(f"the gateway does not serve {request.path[:200]}. It serves {', '.join(_ENDPOINTS)}.")
    try:
        body = clean(json.loads(request.body.decode(errors="replace")))
        if not isinstance(body, dict):
            raise ValueError("it is not a JSON object")
        if path["endpoint"] == "step":
            return NoteRequest(_speaker(system, path["speaker"], None, {}), StepNote.model_validate(body))
        if path["endpoint"] in _TOOL_FIELDS:
            return _tool_call(system, path["endpoint"], body)
        refuse_computer_tools(body)
        dialect = _DIALECTS[path["endpoint"]]
        as_before = dialect is anthropic_messages and rules and rules.version < 4
        known = anthropic_messages.read(body, as_before=True) if as_before else dialect.read(body)
    except ValidationError as error:
        raise BadRequest(f"the request to {request.path} is refused: {_problem(error)}.") from None
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"the request to {request.path} is refused: {error}.") from None
    speaker = _speaker(system, path["speaker"], body.get("model"), known)
    # It is held until the reply comes, and has its own copy of each image.
    options = {name: value for name, value in body.items() if name not in ("messages", "input")}
    return TapedRequest(speaker, known, lambda reply, call_id: dialect.write(reply, options, call_id))


def _problem(error: ValidationError) -> str:
    """Each branch of a union complains, and the one that got furthest has the cause."""
    problem = max(error.errors(), key=lambda each: len(each["loc"]))
    where = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
    reason = problem.get("ctx", {})["error"] if problem["type"] == "value_error" else problem["msg"]
    return f"{where}: {reason}"


def _tool_call(system: System, endpoint: str, body: Json) -> TapedRequest:
    """The keys are the program's to get right. The values are its model's, so the tool answers bad ones."""
    name, fields = endpoint.removeprefix("tools/"), _TOOL_FIELDS[endpoint]
    if name not in system.card.tools:
        raise BadRequest(f"it called the {name} tool, which its card does not list. Add `{name}` to `tools`.")
    if fields[0] not in body:
        raise ValueError(f"it has no `{fields[0]}`")
    request = {field: body[field] for field in fields if body.get(field) is not None}
    return TapedRequest(TOOL + name, request, lambda reply, _: _tool_result(reply))


def _tool_result(reply: Reply) -> Response:
    """On the tape a tool's images are parts of its reply, so that they are stored like any other."""
    images = urls_in(reply.message)
    return (
        chat_completions.whole(json.loads(reply.text) | {"images": images}) if images else Response(reply.text.encode())
    )


def _speaker(system: System, named: str | None, model: object, request: Json) -> str:
    speakers = system.card.speakers
    if named is not None:
        if named not in speakers:
            raise BadRequest(f"{unknown('speaker', named, speakers)} The system card's `speakers` must list it.")
        return named
    if len(speakers) == 1:
        return next(iter(speakers))
    prompt = "\n".join(text_of(each) for each in request.get("messages", []) if each["role"] in ("system", "developer"))
    tools = [tool["function"]["name"] for tool in request.get("tools", [])]

    def fits(match: Match | None) -> bool:
        if match is None:
            return False
        return match.model in (None, model) and match.tool in (None, *tools) and (match.system or "") in prompt

    fitting = [name for name, speaker in speakers.items() if fits(speaker.match)]
    if len(fitting) != 1:
        raise BadRequest(
            f"a call matches {' and '.join(fitting) or 'no speaker'}: model {model!r}, tools {tools}, system prompt "
            f"{prompt[:120]!r}. Give each speaker a `match` that fits its calls alone, "
            "or its own base URL, $WARMSTART_URL/speakers/<name>/v1."
        )
    return fitting[0]
