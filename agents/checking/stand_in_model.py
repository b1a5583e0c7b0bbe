"""A stand-in for a model that costs nothing and knows nothing. It gets programs to their end, and never makes data."""

import io
import json
import re
from typing import Any

from PIL import Image

from ...core.records import digest
from ...core.text import Json
from ...models.image_parts import data_url
from ...models.reply import Reply, text_of
from ..gateway.routes import TOOL
from ..tape import PendingCall

ANSWER = "42"
MAX_DEPTH = 12

_ENDING = re.compile(r"final|finish|submit|done|complete|terminate|stop|(?<![a-z])end(?![a-z])", re.IGNORECASE)
_SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00",
    "email": "a@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def stand_in(ask: PendingCall) -> Reply:
    """The reply that ends the work soonest, in the form that the request demands."""
    request = ask.request
    if ask.key.speaker == f"{TOOL}frames" and request["times"] == []:
        message: Json = {"content": json.dumps({"duration": 60, "times": []})}
    elif ask.key.speaker.startswith(TOOL):
        screen = {"screenshot": _blank_screen()} if request.get("path") == "/env/observe" else {}
        message = {"content": json.dumps({"error": "This tool is not connected.", **screen})}
    elif function := _demanded_function(request):
        message = _calling(ask, function["name"], _instance(function.get("parameters") or {}))
    elif "tools" in request and any(_SUBMIT in text_of(message) for message in request["messages"]):
        message = _calling(ask, "bash", {"command": f"{_SUBMIT}; echo {ANSWER}"})
    elif (wanted := request.get("response_format", {})).get("type") in ("json_schema", "json_object"):
        schema = wanted.get("json_schema", {}).get("schema") or {"properties": {"answer": {"type": "string"}}}
        message = {"content": json.dumps(_instance(schema))}
    else:
        message = {"content": _text("\n".join(map(text_of, request["messages"])))}
    return Reply(message={"role": "assistant", "content": None} | message).stopped_at(request.get("stop"))


def _blank_screen() -> str:
    Image.new("RGB", (320, 200), "white").save(png := io.BytesIO(), "PNG")
    return data_url(png.getvalue())


def _calling(ask: PendingCall, name: str, arguments: Any) -> Json:
    call = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"id": f"call_{digest(ask.key)[:24]}", "type": "function", "function": call}]}


def _text(prompt: str) -> str:
    if "```mswea_bash_command" in prompt:
        return f"```mswea_bash_command\n{_SUBMIT}; echo {ANSWER}\n```"
    if "final_answer(" in prompt:
        opening, closing = ("<code>", "</code>") if "<code>" in prompt else ("```python", "```")
        return f"Thought: I know the answer.\n{opening}\nfinal_answer({ANSWER})\n{closing}"
    return f"The answer is \\boxed{{{ANSWER}}}.\nFinal Answer: {ANSWER}" + "\nTERMINATE" * ("TERMINATE" in prompt)


def _demanded_function(request: Json) -> Json | None:
    functions = {tool["function"]["name"]: tool["function"] for tool in request.get("tools", [])}
    choice = request.get("tool_choice")
    if isinstance(choice, dict):
        return functions.get(choice.get("function", {}).get("name"))
    return functions[_ending(list(functions))] if functions and choice == "required" else None


def _ending(choices: list[Any]) -> Any:
    return next((choice for choice in choices if _ENDING.search(str(choice))), choices[0])


def _instance(root: Json) -> Any:
    """A value that fits a JSON schema, in the keywords that structured output allows, but for `pattern`."""

    def of(schema: Any, depth: int) -> Any:
        if not isinstance(schema, dict) or depth > MAX_DEPTH:
            return None
        if "$ref" in schema:
            target = root
            for key in schema["$ref"].split("/")[1:]:
                target = target.get(key, {})
            return of(target, depth + 1)
        if "const" in schema or schema.get("enum"):
            return schema["const"] if "const" in schema else _ending(schema["enum"])
        # Half-way down, a schema that holds itself is left by its null or its empty list.
        deep = depth > MAX_DEPTH // 2
        if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            return of(options[-1 if deep else 0], depth + 1)
        kind = schema.get("type", "object" if depth == 0 or "properties" in schema else "string")
        match kind[0] if isinstance(kind, list) else kind:
            case "object":
                return {name: of(each, depth + 1) for name, each in schema.get("properties", {}).items()}
            case "array":
                size = schema.get("minItems", min(not deep, schema.get("maxItems", 1)))
                return [of(each, depth + 1) for each in schema.get("prefixItems") or [schema.get("items", {})] * size]
            case "integer" | "number":
                return _number(schema)
            case "boolean":
                return True
            case "string":
                text = ANSWER.ljust(schema.get("minLength", 0), ".")[: schema.get("maxLength")]
                return _FORMATS.get(schema.get("format", ""), text)
        return None

    return of(root, 0)


def _number(schema: Json) -> float:
    """The largest that is allowed, since a high score ends a loop of revisions."""
    if "maximum" in schema:
        return schema["maximum"]
    margin = 1 if schema["type"] == "integer" else 1e-3
    if "exclusiveMaximum" in schema:
        return schema["exclusiveMaximum"] - margin
    return max(int(ANSWER), schema.get("minimum", 0), schema.get("exclusiveMinimum", 0) + margin)
