"""Forging by edit: the injector picks lines of the original step and replaces them. The rest stays the agent's."""

import copy
import json
import re
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from ...agents.steps import spoken_text
from ...core.text import Json
from ...models.model import Model, Scope
from ...models.reply import Reply, json_format, object_of
from ..checks.private_text import refuse_private_text
from ..fork_point import InjectionPoint
from ..outcomes import Dropped
from ..prompt_fitting import SMALL_WINDOW, tokens_in, window_of
from ..prompt_images import fitted_content, with_step_images
from ..prompting import transcript
from ..step_contents import all_text, as_text, json_object
from .by_instruction import ForgedReply
from .original_reasoning import with_original_thinking

_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")

MOST_EDITS = 3
MOST_CHOICES = 200
"""Providers limit the size of an enum, so in a longer step the choice of line is left free."""
PLAIN_STEP = 1500
"""Characters of each part of an earlier step that a small model is shown, so that its turn is like the examples."""


class LineEdit(BaseModel):
    """One line of a step, and what takes its place."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    line: str
    replacement: str


class Edits(BaseModel):
    """The injector's reply with `forge: edit`."""

    edits: list[LineEdit] = Field(min_length=1)


def forge_by_edit(
    point: InjectionPoint, injector: Model, scope: Scope, sample: int, rejection: Dropped | None, candidate: int
) -> ForgedReply:
    step = all_text(point.original)
    messages: list[Json] = [{"role": "system", "content": point.templates.fill("edit", mode=point.mode)}]
    for example in point.mode.edit.examples:
        turn = point.templates.fill(
            "edit_turn", question=example.question, setting="", run="", step=example.step, refusal=None
        )
        answer = json.dumps({"edits": [{"line": example.line, "replacement": example.replacement}]})
        messages += [{"role": "user", "content": turn}, {"role": "assistant", "content": answer}]
    wanted = _format(step)
    reserved = tokens_in(json.dumps([messages, wanted], ensure_ascii=False))
    messages.append({"role": "user", "content": _turn(point, injector, rejection, reserved)})
    request = {"messages": messages, "response_format": wanted}
    edits = injector.ask(request, Edits, scope.within("edit", candidate, purpose="forge")).edits
    refuse_private_text(point, "\n".join(edit.replacement for edit in edits))
    # The edit describes itself: a small model's account of what it did is mostly wrong.
    made = [edit for edit in edits if edit.line.strip() != edit.replacement.strip()]
    error = " ".join(f"Writes `{edit.replacement.strip()}` in place of `{edit.line.strip()}`." for edit in made)
    return ForgedReply(_edited(point, made), error)


def _turn(point: InjectionPoint, injector: Model, rejection: Dropped | None, reserved: int) -> str | list[Json]:
    small = window_of(injector) <= SMALL_WINDOW

    def write(run: str, limit: int) -> str:
        return point.templates.fill(
            "edit_turn",
            question=point.task.problem.question,
            setting="" if small else point.setting(limit=limit),
            run=run,
            step=all_text(point.original),
            refusal=rejection and rejection.reason,
        )

    if small or point.is_old:
        plain = with_step_images(write(transcript(point.seen, limit=PLAIN_STEP), 0), injector, point)
        if point.is_old or (isinstance(plain, str) and tokens_in(plain) + reserved <= window_of(injector)):
            return plain
    return fitted_content(write, injector, point, reserved=reserved)


def _edited(point: InjectionPoint, edits: Sequence[LineEdit]) -> Reply:
    """The injector was not shown the step's inline thinking, where a draft of the same line may stand."""
    reply = point.call.reply
    if point.original.text == reply.text.strip():
        return apply_edits(reply, edits)
    said = spoken_text(point.episode, point.original.speaker, reply.text)
    edited = apply_edits(reply.model_copy(update={"message": reply.message | {"content": said}}), edits)
    return edited.model_copy(
        update={"message": edited.message | {"content": with_original_thinking(point, edited.text)}}
    )


def _format(step: str) -> Json:
    """Where a server enforces the schema, only the step's own lines can be picked."""
    lines = [line.strip() for line in step.splitlines()]
    choices = [line for line in dict.fromkeys(lines) if line and not line.startswith(("```", "<code>", "</code>"))]
    line = {"type": "string"} | ({"enum": choices} if 0 < len(choices) <= MOST_CHOICES else {})
    edit = object_of({"line": line, "replacement": {"type": "string"}})
    edits = {"type": "array", "items": edit, "minItems": 1, "maxItems": MOST_EDITS}
    # Not strict, since OpenAI's strict mode refuses an enum whose values hold quotes.
    return json_format("edits", {"edits": edits}, strict=False)


def apply_edits(reply: Reply, edits: Sequence[LineEdit]) -> Reply:
    """Edit the text, a tool's name or an argument's value. Ids and signatures stay, and arguments stay JSON."""
    message = copy.deepcopy(reply.message)
    for edit in edits:
        # A whole line if there is one. A model whose schema was not enforced may quote only part of a line.
        if not edit.line.strip() or not any(_edit_message(message, edit, whole) for whole in (True, False)):
            raise Dropped("unforgeable", f"{edit.line[:200]!r} is not a line of the step.")
    return reply.model_copy(update={"message": message})


def _edit_message(message: Json, edit: LineEdit, whole: bool) -> bool:
    if (text := _edit_text(message.get("content") or "", edit, whole)) is not None:
        message["content"] = text
        return True
    for call in message.get("tool_calls") or []:
        function = call["function"]
        if function["name"] == edit.line.strip():
            function["name"] = edit.replacement.strip()
            return True
        arguments = json_object(function["arguments"]) or {}
        for name, value in arguments.items():
            if (text := _edit_text(as_text(value), edit, whole)) is not None:
                retyped = None if isinstance(value, str) else json_object(f'{{"value": {text}}}')
                arguments[name] = retyped["value"] if retyped else text
                function["arguments"] = json.dumps(arguments, ensure_ascii=False)
                return True
    return False


def _edit_text(text: str, edit: LineEdit, whole: bool) -> str | None:
    old, lines = edit.line.strip(), text.split("\n")
    if not whole:
        return text.replace(old, edit.replacement.strip()) if text.count(old) == 1 else None
    for index, line in enumerate(lines):
        if line.strip() == old:
            indent = line[: len(line) - len(line.lstrip())]
            new = edit.replacement.removeprefix(indent).strip("\n").lstrip(" ").split("\n")
            new = [_with_comment_in_step(each, edit) for each in new]
            if index and lines[index - 1].lstrip().startswith("#"):
                lines[index - 1] = _with_comment_in_step(lines[index - 1], edit)
            lines[index : index + 1] = [indent + each.removeprefix(indent) for each in new if edit.replacement.strip()]
            return "\n".join(lines)
    return None


def _with_comment_in_step(line: str, edit: LineEdit) -> str:
    """Where an edit swaps one number, the comment that names it follows, as it would in a real slip."""
    old, new = (set(_NUMBER.findall(each.partition("#")[0])) for each in (edit.line, edit.replacement))
    if len(old - new) != 1 or len(new - old) != 1:
        return line
    (gone,), (come,) = old - new, new - old
    code, mark, comment = line.partition("#")
    return code + mark + _NUMBER.sub(lambda found: come if found[0] == gone else found[0], comment)
