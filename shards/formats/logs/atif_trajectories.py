"""Reading ATIF: any agent's trajectory, a Harbor trial's with its reward, and our own export with its label."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ....agents.containers.harbor_reward import REWARD_FILES, read_reward
from ....core.records import digest
from ....core.text import Json, joined
from ....models.image_parts import media_type
from ...schema import BadLabel
from ..helpers import read_image, whole_number
from .graded_run import GradedRun, labelled
from .log_messages import LogMessage, as_text, read_tools, tool_call
from .run_builder import AGENT, RunBuilder

_OUR_FACTS = ("benchmark", "modality", "task_id", "reference_answer", "final_answer", "termination", "shareable")
_AGENTS_OWN = (None, "AgentTimeoutError")
"""Harbor grades a trial after other exceptions too, which may be the provider's or the sandbox's."""


def is_atif(document: Json) -> bool:
    return str(document.get("schema_version")).startswith("ATIF-")


def read_atif(document: Json, path: Path) -> Iterator[GradedRun]:
    extra, agent = document.get("extra") or {}, document["agent"]
    is_labelled = isinstance(label := extra.get("label"), dict) and "step_id" in label
    if extra.keys() >= {*_OUR_FACTS} and (is_labelled or ("split" in extra and "label" not in extra)):
        yield _ours(document, path.parent)
        return
    built = RunBuilder()
    _add_steps(built, document, path.parent, {path.name})
    trial = _trial(path)
    named = {"task_id": trial.get("task_name"), "benchmark": trial.get("source"), "system": agent.get("name")}
    facts = {key: str(value) for key, value in named.items() if value}
    run = built.run(id=digest("atif", document.get("session_id"), document["steps"]), **facts)
    found = GradedRun(run, reason="ATIF holds no verdict", model=agent.get("model_name"))
    if (error := (trial.get("exception_info") or {}).get("exception_type")) not in _AGENTS_OWN:
        found = found._replace(run=run.model_copy(update={"termination": str(error)}), cut_short=True)
    yield found.graded(*read_reward(rewards)) if (rewards := _rewards(path, trial)) else found


def _add_steps(built: RunBuilder, document: Json, folder: Path, opened: set[str], *, is_root: bool = True) -> None:
    """A subagent's steps follow the step that called it, and a continuation's follow all."""
    speaker = str(document["agent"].get("name") or AGENT)
    tools, system, asked = read_tools(document["agent"].get("tool_definitions")), [], []
    embedded = {each.get("trajectory_id"): each for each in document.get("subagent_trajectories") or []}
    spoke = restated = False
    last = max((number for number, step in enumerate(document["steps"]) if step["source"] == "agent"), default=0)
    for number, step in enumerate(document["steps"]):
        said = _content(step.get("message"), folder, "assistant" if step["source"] == "agent" else step["source"])
        results = (step.get("observation") or {}).get("results") or []
        seen = [_content(result.get("content"), folder, "tool") for result in results]
        if step["source"] == "agent" and not step.get("is_copied_context"):
            said.calls = [tool_call(call["function_name"], call["arguments"]) for call in step.get("tool_calls") or []]
            built.tell(speaker, "\n\n".join(system), tools)
            built.reply(speaker, said)
            spoke, restated = True, False
        elif not spoke:
            if said.role == "system" and not asked:
                system.append(said.text)
            else:
                asked.append(said.text)
                seen.insert(0, said)
            seen = seen if is_root else []
        # Some writers state the prompt and the task again with a later request.
        elif said.role == "system" and said.text in system:
            restated = True
        # What the system notes after the last reply, no model saw.
        elif not (restated and said.text in asked) and not (said.role == "system" and number > last):
            seen.insert(0, said)
        for message in seen:
            built.observe(message)
        for ref in (ref for result in results for ref in result.get("subagent_trajectory_ref") or []):
            sub = embedded.pop(ref.get("trajectory_id"), None) or _linked(folder, ref.get("trajectory_path"), opened)
            if sub:
                _add_steps(built, sub, folder, opened, is_root=False)
    for rest in filter(None, [*embedded.values(), _linked(folder, document.get("continued_trajectory_ref"), opened)]):
        _add_steps(built, rest, folder, opened, is_root=False)


def _linked(folder: Path, name: str | None, opened: set[str]) -> Json | None:
    """Only a file beside this one, since a log must not have other files read."""
    if not name or (name := Path(name).name) in opened or not (folder / name).is_file():
        return None
    opened.add(name)
    return json.loads((folder / name).read_bytes())


def _ours(document: Json, folder: Path) -> GradedRun:
    built, extra, agent = RunBuilder(), document["extra"], document["agent"]
    question, *steps = document["steps"]
    built.observe(_content(question["message"], folder, "user"))
    for step in steps:
        own, said = step["extra"], _content(step["message"], folder, "assistant")
        said.calls = [
            tool_call(call["function_name"], (call.get("extra") or {}).get("raw_arguments", call["arguments"]))
            for call in step.get("tool_calls") or []
        ]
        fields = {key: own[key] for key in ("kind", "round", "frame_times") if key in own} | {"text": said.text}
        if "observation" in step:
            seen = _content(step["observation"]["results"][0]["content"], folder, "tool")
            fields |= {"observation": seen.text or (None if seen.images else ""), "images": seen.images}
        built.reply(own["agent"], said, **fields)
    places = {step["step_id"]: number for number, step in enumerate(steps)}
    prompts = [each | {"from_step": places[each["from_step"]]} for each in agent.get("extra", {}).get("prompts", [])]
    facts = {key: extra[key] for key in _OUR_FACTS}
    run = built.run(id=document["trajectory_id"], system=agent["name"], prompts=prompts or None, **facts)
    if not (label := extra.get("label")):
        return GradedRun(run, reason="it was exported with no label", split=extra["split"])
    if (when := places.get(whole_number(label, "step_id"))) is None or label.get("when", when) != when:
        raise BadLabel("step", f"its label's `step_id`, {label['step_id']}, is not that of step {label.get('when')}")
    if label["who"] != (speaker := run.steps[when].speaker):
        raise BadLabel("speaker", f"`who` is {label['who']!r}, and step {when} is by {speaker!r}")
    injected = label.get("origin", "injected") == "injected"
    trace = labelled(run, when, label.get("mode"))
    return GradedRun(trace, "failed", "it was exported with a label", injected, split=extra.get("split"))


def _content(content: Any, folder: Path, role: str) -> LogMessage:
    message = LogMessage(role)
    for part in content if isinstance(content, list) else [content]:
        if not (isinstance(part, dict) and "type" in part):
            message.text = joined(message.text, as_text(part))
        elif not (source := part.get("source")):
            message.text = joined(message.text, as_text(part.get("text")))
        else:
            try:
                media_type(image := read_image(folder, source["path"]))
                message.images.append(image)
            except (ValueError, OSError):
                message.text = joined(message.text, f"[{part['type']}, which is not shown: {source['path']:.200}]")
    return message


def _trial(path: Path) -> Json:
    """Harbor keeps a trajectory in <trial>/agent/ or <trial>/steps/<name>/agent/, and the result in <trial>."""
    folder = path.absolute().parent
    if folder.name != "agent":
        return {}
    if (result := folder.with_name("result.json")).is_file():
        return json.loads(result.read_bytes())
    steps = folder.parent.parent
    if steps.name != "steps" or not (result := steps.with_name("result.json")).is_file():
        return {}
    trial = json.loads(result.read_bytes())
    own = next((each for each in trial.get("step_results") or [] if each["step_name"] == folder.parent.name), {})
    # The trial's reward is that of all its steps.
    error = own.get("exception_info") or trial.get("exception_info")
    return trial | {"verifier_result": own.get("verifier_result"), "exception_info": error}


def _rewards(path: Path, trial: Json) -> dict[str, bytes]:
    if rewards := (trial.get("verifier_result") or {}).get("rewards"):
        return {"reward.json": json.dumps(rewards).encode()}
    folder = path.absolute().parent
    files = [folder.parent / "verifier" / name for name in REWARD_FILES] if folder.name == "agent" else []
    return {file.name: file.read_bytes() for file in files if file.is_file()}
