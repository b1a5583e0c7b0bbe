"""From an episode's calls to its steps. All take this one path, so no step shows how it was made."""

import json
import re

from ..core.step import Step, ToolCall
from ..core.text import Json, clean, without_thinking
from ..models.image_parts import decoded, urls_in
from ..models.reply import Reply, text_of
from ..models.shared_images import shared
from .episode import Call, Episode
from .stopped_blocks import with_block_closed
from .system import System

FORCED_ANSWER = "forced_answer"
"""The `kind` of the answer that a framework demands at its own step limit."""

RELAY_WRAPPING = 80
"""A message that is another speaker's reply, and at most this many characters more, is that step and no news."""

_TAG = re.compile(r"</?([\w:]+)>")
_QUOTES = ("`", '"', "'")
_HELD = "\ud800"
"""Stands for the `<` of a tag that is to stay. No reply holds a lone surrogate."""


def step_calls(episode: Episode, system: System) -> list[int]:
    """For each step, the index of its call. Calls that overlapped go by the card's order, not by who was quicker."""
    calls, rank = episode.calls, {name: place for place, name in enumerate(system.speakers)}
    left, order = [index for index, call in enumerate(calls) if call.key.speaker in rank], []
    while left:
        ready = [index for index in left if calls[index].after <= left[0]]
        order.append(min(ready, key=lambda index: (rank[calls[index].key.speaker], calls[index].key)))
        left.remove(order[-1])
    return order


def steps_of(episode: Episode, system: System) -> list[Step]:
    calls = [episode.calls[index] for index in step_calls(episode, system)]
    steps: list[Step] = []
    round_, spoken = 0, set()
    texts = [_written(episode, call.key.speaker, call.reply) for call in calls]
    thoughtful = {
        whole: text for call, text in zip(calls, texts, strict=True) if (whole := call.reply.text.strip()) != text
    }
    for index, call in enumerate(calls):
        # By default, a round ends when someone speaks a second time.
        if call.key.speaker in spoken:
            round_, spoken = round_ + 1, set()
        spoken.add(call.key.speaker)
        seen = _seen_after(call, calls[index + 1 :])
        derived = "\n".join(filter(None, map(text_of, seen))) or None
        observation = derived if call.note.observation is None else call.note.observation or None
        for whole, text in thoughtful.items():  # A program may pass a reply on, thinking and all.
            observation = observation and (observation.replace(whole, text) or None)
        urls = [url for each in seen for url in urls_in(each)] if call.note.images is None else call.note.images
        steps.append(
            Step(
                speaker=call.key.speaker,
                kind=call.note.kind or ("action" if call.reply.tool_calls or observation else "message"),
                round=round_ if call.note.round is None else call.note.round,
                text=_closed(episode, call.key.speaker, texts[index]),
                tool_calls=tool_calls_of(call.reply),
                # A timer would show which reply came off the tape.
                observation=system.mask(observation),
                images=[shared(decoded(url)) for url in urls],
                frame_times=call.note.frame_times or [],
            )
        )
    return steps


def text_of_step(episode: Episode, speaker: str, reply: Reply) -> str:
    """No step shows thinking, since a forged one has none of its own, or a block that a stop sequence left open.

    The rows of format 1 stay as they were.
    """
    return _closed(episode, speaker, _written(episode, speaker, reply))


def _written(episode: Episode, speaker: str, reply: Reply) -> str:
    return (spoken_text(episode, speaker, reply.text) if episode.rules.version > 1 else reply.text).strip()


def _closed(episode: Episode, speaker: str, text: str) -> str:
    """By all of the speaker's stop sequences, so that a reply reads the same before and after it is on a tape."""
    asked = [call.request.get("stop") or [] for call in episode.calls if call.key.speaker == speaker]
    stops = {stop for each in asked for stop in ([each] if isinstance(each, str) else each)}
    return with_block_closed(text, stops) if episode.rules.version > 1 else text


def spoken_text(episode: Episode, speaker: str, text: str) -> str:
    """A reply's text without the model's inline thinking.

    A tag in quotes is only spoken of. One such as `<reasoning>` that the system asks for is part of its format.
    """
    if without_thinking(text) == text:
        return text
    # Only what the system wrote itself: later messages may pass on another speaker's thinking.
    opening = next(call.request["messages"] for call in episode.calls if "messages" in call.request)
    own = next(call.request["messages"] for call in episode.calls if call.key.speaker == speaker)
    told = [*opening, *(message for message in own if message["role"] in ("system", "developer"))]
    asked_for = {name for message in told for name in _TAG.findall(text_of(message)) if "think" not in name.lower()}

    def hold(tag: re.Match[str]) -> str:
        quoted = text.endswith(_QUOTES, 0, tag.start()) and text.startswith(text[tag.start() - 1], tag.end())
        fenced = text.endswith("```", 0, tag.start())
        return _HELD + tag[0][1:] if tag[1] in asked_for or (quoted and not fenced) else tag[0]

    return without_thinking(_TAG.sub(hold, text)).replace(_HELD, "<")


def tool_calls_of(reply: Reply) -> list[ToolCall]:
    """Arguments are spaced alike, since an edited call would otherwise stand out."""
    calls = []
    for call in reply.tool_calls:
        try:
            arguments = json.dumps(clean(json.loads(call["function"]["arguments"])), ensure_ascii=False)
        except (ValueError, RecursionError):
            arguments = call["function"]["arguments"]
        calls.append(ToolCall(name=call["function"]["name"], arguments=arguments))
    return calls


def _seen_after(call: Call, later: list[Call]) -> list[Json]:
    """The new tail of the speaker's next request or, where there is none, of the next step's shared history."""
    own = next((index for index, each in enumerate(later) if each.key.speaker == call.key.speaker), None)
    for index in (own, 0):
        if index is None or not later:
            continue
        tail = _tail(call, later[index], same_speaker=index == own)
        if tail is not None:
            others = [each.reply for each in later[:index]]
            # In a shared history, what follows another step is that step's to observe.
            end = next((n for n, message in enumerate(tail) if any(_echoes(message, r) for r in others)), len(tail))
            news = [message for message in tail[:end] if message["role"] in ("user", "tool")]
            return [message for message in news if not any(_relays(message, reply) for reply in others)]
    return []


def _tail(call: Call, following: Call, *, same_speaker: bool) -> list[Json] | None:
    before, after = call.request["messages"], following.request["messages"]
    if same_speaker and after[: len(before)] == before:
        tail = after[len(before) :]
        return tail[1:] if tail and tail[0]["role"] == "assistant" else tail
    for index in reversed(range(len(after))):
        if _echoes(after[index], call.reply) or _relays(after[index], call.reply):
            return after[index + 1 :]
    return None


def _echoes(message: Json, reply: Reply) -> bool:
    if message["role"] != "assistant":
        return False
    if reply.tool_calls:
        return [call["id"] for call in message.get("tool_calls", [])] == [call["id"] for call in reply.tool_calls]
    return reply.text.strip() in text_of(message)


def _relays(message: Json, reply: Reply) -> bool:
    said, text = reply.text.strip(), text_of(message).strip()
    wrapping = len(text) - len(said)
    return message["role"] == "user" and bool(said) and text.endswith(said) and wrapping <= RELAY_WRAPPING
