"""An orchestrator delegates to a coder and to a GUI operator, who each start afresh on every job (after CoAct-1)."""

from typing import Any
from urllib.error import HTTPError

import calls
import kit
from screen import Screen

ORCHESTRATOR_STEPS, CODER_STEPS, OPERATOR_STEPS = 15, 20, 25
UNFINISHED = "It ran out of steps, and gave no report."


def run_code(arguments: dict[str, Any]) -> str:
    try:
        ran = kit.post("/env/run", {name: str(arguments[name]) for name in ("language", "code")})
    except HTTPError:  # A browser has no such route.
        return "Error: this computer runs no scripts."
    ending = f"Error: {ran['error']}" if ran["error"] else f"Exit code: {ran['code']}"
    return f"{kit.shorten(ran.get('output', '').strip())}\n{ending}".strip()


def coder(job: str, screen: Screen) -> str:
    messages, tools = kit.opening(kit.prompt("coder"), job), calls.tools("coder_tools")
    report = UNFINISHED
    for _ in range(CODER_STEPS):
        reply = calls.step("coder", messages, tools)
        if not reply.get("tool_calls"):
            kit.note("coder", observation="")
            report = reply["content"] or ""
            break
        try:
            printed = run_code(calls.first_call(reply, tools)[1])
        except calls.BadCall as error:
            printed = f"Error: {error}"
        calls.respond(messages, printed)
        kit.note("coder", observation=printed)
    screen.look()
    return report


def operator(job: str, screen: Screen) -> str:
    messages: list[kit.Message] = [{"role": "system", "content": screen.instructions("computer")}]
    screen.show(messages, f"Job: {job}")
    for _ in range(OPERATOR_STEPS):
        if (report := screen.take_step("computer", messages)) is not None:
            return report
    return UNFINISHED


def main() -> None:
    screen, tools = Screen(), calls.tools("orchestrator_tools")
    messages: list[kit.Message] = [{"role": "system", "content": kit.prompt("orchestrator")}]
    screen.show(messages, f"Task: {kit.task()['question']}")
    for _ in range(ORCHESTRATOR_STEPS):
        reply = calls.step("orchestrator", messages, tools)
        kit.note("orchestrator", images=[screen.image], observation="")  # The report is a step of its own.
        if not reply.get("tool_calls"):
            return kit.answer(reply["content"] or "")
        try:
            name, arguments = calls.first_call(reply, tools)
            report = (coder if name == "call_coder" else operator)(str(arguments["task"]), screen)
        except calls.BadCall as error:
            kit.note("orchestrator", observation=(report := f"Error: {error}"))
        calls.respond(messages, report or "It gave no report.")
        screen.show(messages, "The screen now:")
    return calls.force_answer("orchestrator", messages, tools, images=[screen.image])


if __name__ == "__main__":
    main()
