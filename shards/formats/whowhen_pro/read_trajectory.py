"""A release's trajectory as the steps that the harness displays, and the one of them that its label names."""

import json
from collections.abc import Callable, Iterable, Iterator
from string import ascii_uppercase
from typing import Any, NamedTuple

from ....core.step import Step, ToolCall
from ....core.text import Json, clean, joined
from ...schema import BadLabel
from ..helpers import whole_number
from .frameworks import DVD_INSPECTOR, DVD_INSPECTOR_TOOL, DVD_ORCHESTRATOR, EVA_CUT, MACNET_ROLES, Framework

Images = Callable[[list[Json] | None], list[bytes]]
"""Loads the images or frames that an entry lists."""


class DisplayedStep(NamedTuple):
    """A step, with the number by which the official harness shows it."""

    coordinate: str
    step: Step


def displayed_steps(framework: Framework, entries: list[Json], images: Images) -> list[DisplayedStep]:
    """A turn that no model wrote, such as an executor's, becomes the observation of the step that it answers."""
    layout = {"actions": _actions, "rounds": _rounds, "turns": _turns, "chat": _chat}[framework.layout]
    return list(layout(framework, entries, images))


def labelled_step(framework: Framework, truth: Json, steps: list[DisplayedStep]) -> int:
    """Where in `steps` the label lands, by the official scorer's rules. Raises BadLabel if not on exactly one."""
    coordinate = _coordinate(framework, truth)
    named = [framework.agent] if framework.agent else [truth.get("agent"), *(truth.get("agents") or [])]
    agents = {name.strip().lower() for name in named if name}
    shown = [number.partition(".")[0] if framework.by_round else number for number, _ in steps]
    there = {index: steps[index].step.speaker for index, number in enumerate(shown) if number == coordinate}
    found = [index for index, speaker in there.items() if speaker.lower() in agents]
    # A label may blame several speakers of one round. The earliest then stands for them.
    if not found or len({there[index] for index in found}) < len(found):
        who = " or ".join(sorted(agents)) or "nobody"
        about = "speaker" if there and not found and not framework.agent else "step"
        raise BadLabel(about, f"its label names step {coordinate} by {who}, and {len(found)} such steps are displayed")
    return found[0]


def task_options(row: Json) -> dict[str, str]:
    """A multiple-choice question's options, by letter. A list of them is lettered in order."""
    task = json.loads(row["task"]) if isinstance(row["task"], str) else row["task"]
    given = clean(task.get("options"))
    lettered = zip(ascii_uppercase, given, strict=False) if isinstance(given, list) else ()
    return {letter: str(text) for letter, text in (given.items() if isinstance(given, dict) else lettered)}


def _coordinate(framework: Framework, truth: Json) -> str:
    match framework.name:
        case "debate" | "dylan":
            return str(truth["round"])
        case "mathchat":
            return str(2 * whole_number(truth, "round") + whole_number(truth, "position"))
        case "metagpt":
            return str(truth["stage"])
        case "dvd":
            return str(whole_number(truth, "step") - 2)
        case "eva":
            return str((whole_number(truth, "step") - 2) // 2)
    given = [truth[key] for key in ("step_coord", "step") if truth.get(key) not in (None, "")]
    return str(given[0]) if given else f"{truth['round']}.{truth['position']}"


def _step(speaker: str, kind: str, number: int, text: str | None, **rest: Any) -> Step:
    fields = {"tool_calls": [], "observation": None, "images": []} | rest
    return Step(speaker=speaker, kind=kind, round=number, text=text or "", **fields)


def _calls(calls: Iterable[Json] | None, key: str) -> list[ToolCall]:
    named = ((call["name"], call.get(key, {})) for call in calls or [])
    return [
        ToolCall(name=name, arguments=given if isinstance(given, str) else json.dumps(given, ensure_ascii=False))
        for name, given in named
    ]


def _seen(images: Images, listed: list[Json] | None) -> Json:
    """A step's `images` and, if each of them has one, their times."""
    loaded, times = images(listed), [float(each["time_s"]) for each in listed or [] if each.get("time_s") is not None]
    return {"images": loaded, "frame_times": times if len(times) == len(loaded) else []}


def _observing(shown: DisplayedStep, text: str | None, seen: Json) -> DisplayedStep:
    step = shown.step
    more = {name: getattr(step, name) + added for name, added in seen.items()}
    if more and len(more["frame_times"]) != len(more["images"]):
        more["frame_times"] = []
    return shown._replace(step=step.model_copy(update={"observation": joined(step.observation, text), **more}))


def _actions(framework: Framework, entries: list[Json], images: Images) -> Iterator[DisplayedStep]:
    if framework.name == "smolagents":
        entries = [entry for entry in entries if entry.get("kind") not in ("user", "final_answer")]
        numbered = enumerate(entries, start=0 if entries and entries[0].get("kind") == "planning" else 1)
    else:
        actions = (entry for entry in entries if entry.get("kind") == "action")
        numbered = ((entry["step_number"], entry) for entry in actions if isinstance(entry.get("step_number"), int))
    for index, (number, entry) in enumerate(numbered):
        speaker = framework.agent or entry["agent"]
        if entry.get("kind") == "planning":
            yield DisplayedStep(str(number), _step(speaker, "plan", index, entry.get("plan")))
            continue
        error = None if framework.name in ("smolagents", "alfagent") else entry.get("error")
        text = joined(entry.get("reasoning"), entry.get("action"))
        observation = joined(entry.get("observation"), error and str(error)) or None
        seen = _seen(images, entry.get("observation_images"))
        yield DisplayedStep(str(number), _step(speaker, "action", index, text, observation=observation, **seen))


def _rounds(framework: Framework, entries: list[Json], images: Images) -> Iterator[DisplayedStep]:
    for entry in entries:
        for place, turn in enumerate(entry["turns"] if entry.get("kind") == "round" else []):
            position = place if framework.name == "debate" else turn["position"]
            seen = _seen(images, turn.get("images"))
            step = _step(turn["agent_id"], "message", entry["round"], turn.get("output"), **seen)
            yield DisplayedStep(f"{entry['round']}.{position}", step)


def _turns(framework: Framework, entries: list[Json], _: Images) -> list[DisplayedStep]:
    steps: list[DisplayedStep] = []
    for entry in entries:
        if entry.get("kind") in ("user", "final_answer"):
            continue
        text = entry.get("output")
        match framework.name:
            case "macnet" if role := entry.get("role"):
                number, position = MACNET_ROLES.get(role, (1, sum(shown.step.round == 1 for shown in steps)))
                steps.append(DisplayedStep(f"{number}.{position}", _step(entry["agent_id"], role, number, text)))
            case "metagpt":
                steps.append(
                    DisplayedStep(str(entry["stage"]), _step(entry["agent_id"], "message", entry["stage"], text))
                )
            case "mathchat" if entry["position"] == 1:
                step = _step(entry["agent_id"], "message", entry["round"], text)
                steps.append(DisplayedStep(str(2 * entry["round"] + 1), step))
            case "mathchat" if steps:
                steps[-1] = _observing(steps[-1], text, {})
            case "magentic-one":
                calls = _calls(entry.get("tool_actions"), "args")
                step = _step(entry["agent"], "action" if calls else "message", entry["round"], text, tool_calls=calls)
                steps.append(DisplayedStep(f"{entry['round']}.{entry['position']}", step))
    return steps


def _chat(framework: Framework, entries: list[Json], images: Images) -> list[DisplayedStep]:
    eva = framework.name == "eva"
    steps: list[DisplayedStep] = []
    caller = 0
    for index, entry in enumerate(entries[2:]):
        text, frames = entry.get("content") or "", _seen(images, entry.get("frames"))
        if entry["kind"] == "assistant":
            caller, calls = len(steps), _calls(entry.get("tool_calls"), "arguments")
            kind = "action" if calls else "message"
            step = _step(framework.agent or DVD_ORCHESTRATOR, kind, caller, text, tool_calls=calls)
            steps.append(DisplayedStep(str(caller if eva else index), step))
        elif not eva and entry.get("tool_name") == DVD_INSPECTOR_TOOL:
            steps.append(DisplayedStep(str(index), _step(DVD_INSPECTOR, "message", len(steps), text, **frames)))
        elif entry["kind"] == "tool":
            steps[caller] = _observing(steps[caller], text.partition(EVA_CUT)[0] if eva else text, frames)
    return steps
