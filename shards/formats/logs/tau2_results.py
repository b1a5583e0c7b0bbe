"""Reading tau2's results. The customer is a model too, so its turns are steps, by a speaker who is not the agent."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from ....core.records import digest
from ....core.text import Json, joined
from .graded_run import GradedRun
from .log_messages import as_text, one_reply, read_messages
from .run_builder import AGENT, UNKNOWN, RunBuilder

_ENDINGS = {"user_stop": "answered", "agent_stop": "answered", "max_steps": "step_limit"}
_NOT_THE_AGENTS = ("user_error", "infrastructure_error", "unexpected_error", "timeout", "context_window_exceeded")
"""tau2 gives these a reward of 0 too. It does not say whose window it was, the agent's or the customer's."""


def is_tau2(document: Json) -> bool:
    return isinstance(info := document.get("info"), dict) and "agent_info" in info and "tasks" in document


def read_tau2(document: Json, path: Path) -> Iterator[GradedRun]:
    tasks = {task["id"]: task for task in document["tasks"]}
    apart = (json.loads(file.read_bytes()) for file in sorted(path.parent.glob("simulations/*.json")))
    for simulation in document.get("simulations") or (apart if path.name == "results.json" else ()):
        yield _read(simulation, tasks.get(simulation["task_id"], {}), document["info"])


def _read(simulation: Json, task: Json, info: Json) -> GradedRun:
    built, environment, agent = RunBuilder(), info.get("environment_info") or {}, info["agent_info"]
    for raw in simulation.get("messages") or _from_ticks(simulation.get("ticks") or []):
        if raw["role"] == "assistant":
            built.tell(AGENT, simulation.get("policy") or environment.get("policy"))
        if raw["role"] in ("assistant", "user"):
            built.reply(AGENT if raw["role"] == "assistant" else "user", one_reply(read_messages(raw)))
        elif raw["role"] == "tool":
            for message in read_messages(raw.get("tool_messages") or raw):
                built.observe(message)
    ending = simulation.get("termination_reason") or UNKNOWN
    run = built.run(
        id=digest("tau2", simulation["id"]),
        benchmark=f"tau2-{environment.get('domain_name', UNKNOWN)}",
        system=agent.get("implementation") or AGENT,
        task_id=str(simulation["task_id"]),
        question=next((step.text for step in built.steps if step.speaker != AGENT), task.get("ticket") or ""),
        reference_answer=_expected(task.get("evaluation_criteria") or {}),
        final_answer=next((step.text for step in built.steps[::-1] if step.speaker == AGENT and step.text), None),
        termination=_ENDINGS.get(ending, ending),
    )
    found = GradedRun(run, model=agent.get("llm"), cut_short=ending in _NOT_THE_AGENTS)
    reward = (simulation.get("reward_info") or {}).get("reward")
    if not isinstance(reward, int | float) or not math.isfinite(reward):
        return found.graded(None, "tau2 gave it no reward")
    return found.graded(reward >= 1 - 1e-6, f"tau2 gave it a reward of {reward:g}")


def _from_ticks(ticks: list[Json]) -> list[Json]:
    """In a voice run, both sides speak a fraction of a second at a time. A turn lasts until its speaker pauses."""
    messages: list[Json] = []
    speaking: dict[str, Json] = {}
    for tick in ticks:
        for side, role in (("agent", "assistant"), ("user", "user")):
            chunk = tick.get(f"{side}_chunk") or {}
            if text := chunk.get("content"):
                if side not in speaking:
                    messages.append(speaking.setdefault(side, {"role": role, "content": ""}))
                speaking[side]["content"] += text
            elif not chunk.get("contains_speech"):
                speaking.pop(side, None)
            if calls := tick.get(f"{side}_tool_calls"):
                messages.append({"role": role, "tool_calls": calls})
                speaking.pop(side, None)
            messages += [result | {"role": "tool"} for result in tick.get(f"{side}_tool_results") or []]
    return messages


def _expected(criteria: Json) -> str | None:
    """By the file's own task, since tasks have been revised."""
    actions = [f"{each['name']}({as_text(each.get('arguments'))})" for each in criteria.get("actions") or []]
    told = [f"Tell the user: {each}" for each in criteria.get("communicate_info") or []]
    return joined(*actions, *told, *(criteria.get("nl_assertions") or [])) or None
