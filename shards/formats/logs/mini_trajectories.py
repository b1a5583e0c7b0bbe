"""Reading mini-swe-agent's trajectories, of 1.x and 2.x. They hold no verdict: `Submitted` is not `passed`."""

from collections.abc import Iterator
from pathlib import Path

from ....core.records import digest
from ....core.text import Json
from .graded_run import GradedRun
from .log_messages import LogMessage, as_text, one_reply, read_messages
from .run_builder import UNKNOWN, RunBuilder

_ENDINGS = {"Submitted": "answered", "LimitsExceeded": "step_limit", "RepeatedFormatError": "no_answer"}
"""The endings that are the agent's own. Any other is the name of an exception."""


def is_mini(document: Json) -> bool:
    info = document.get("info")
    named = str(document.get("trajectory_format")).startswith("mini-swe-agent")
    return named or ("messages" in document and isinstance(info, dict) and "exit_status" in info)


def read_mini(document: Json, path: Path) -> Iterator[GradedRun]:
    info, built = document.get("info") or {}, RunBuilder()
    built.follow(message for raw in document["messages"] for message in _messages(raw))
    status, instance = info.get("exit_status") or UNKNOWN, document.get("instance_id")
    termination = _ENDINGS.get(status, status)
    answer = as_text(info.get("submission")) if status == "Submitted" else ""  # After an error, 1.x puts that there.
    config = info.get("config") or {}
    batch = "programbench" if str(config.get("agent_type")).endswith("ProgramBenchAgent") else "swe-bench"
    run = built.run(
        id=digest("mini-swe-agent", instance, document["messages"]),
        benchmark=batch if instance else UNKNOWN,
        system="mini-swe-agent",
        task_id=str(instance or path.stem.removesuffix(".traj")),
        final_answer=answer or None,
        termination="no_answer" if termination == "answered" and not answer else termination,
    )
    model = (config.get("model") or {}).get("model_name")
    yield GradedRun(run, reason="a trajectory holds no verdict", model=model, cut_short=status not in _ENDINGS)


def _messages(raw: Json) -> list[LogMessage]:
    extra = raw.get("extra") or {}
    if raw.get("role") == "exit":
        return []
    if raw.get("object") == "response" or (isinstance(raw.get("output"), list) and "call_id" not in raw):
        return [_reply(raw)]
    # A reply that could not be parsed is no message of its own, and survives only in the complaint about it.
    if raw.get("role") != "assistant" and (lost := extra.get("response") or extra.get("model_response")):
        return [_reply(lost) if isinstance(lost, dict) else LogMessage("assistant", lost), *read_messages(raw)]
    if extra.get("interrupt_type") == "FormatError":
        return [LogMessage("assistant"), *read_messages(raw)]
    return read_messages(raw)


def _reply(response: Json) -> LogMessage:
    return one_reply(read_messages(response.get("output") or (response.get("choices") or [])[:1], "assistant"))
