"""One trace on the terminal, with its injected step set against the original."""

from rich.console import Group
from rich.panel import Panel
from rich.text import Text

from ...agents.step_text import REPLY, step_text
from ...core.step import SpeakerPrompt, Step
from ...core.text import changes, joined, shorten
from ...shards.schema import Provenance, Trace
from .terminal import OUT, plain, say
from .tool_output import readable

OBSERVATION_CHARACTERS = 1500
PROMPT_CHARACTERS = 10_000


def print_trace(trace: Trace, mode_name: str) -> None:
    say(f"Trace {trace.id}: {trace.system} on {trace.benchmark}, task {trace.task_id}", "bold")
    say(f"who: {trace.who}   when: step {trace.when}   mode: {trace.mode} {mode_name}", "bold red")
    OUT.print(Panel(plain(trace.question + _pictures(trace.images)), title="Question", title_align="left"))
    for prompt in trace.prompts or ():
        _print_prompt(prompt)
    made = trace.provenance
    for number, step in enumerate(trace.steps):
        title = f"Step {number} · {step.speaker}"
        if number == trace.when:
            _print_step(step, f"{title} · INJECTED", "red", made and made.original)
            if made:
                _print_step(made.original, f"{title} · the original", "green", step)
        elif made and number in made.decoy_steps:
            _print_step(step, f"{title} · decoy", "yellow")
        else:
            live = made and number >= len(trace.steps) - made.live_steps
            _print_step(step, title + ("" if not made else " · live" if live else " · replayed"), "dim")
    say(f"Final answer: {trace.final_answer or f'none ({trace.termination})'}")
    say(f"Right answer: {trace.reference_answer or '(none given)'}")
    if made:
        _print_evidence(made)


def _print_prompt(prompt: SpeakerPrompt) -> None:
    tools = ", ".join(tool.name for tool in prompt.tools)
    if text := joined(shorten(prompt.system or "", PROMPT_CHARACTERS), tools and f"Tools: {tools}"):
        title = plain(f"Prompt · {prompt.speaker} · from step {prompt.from_step}")
        OUT.print(Panel(plain(text), title=title, title_align="left", border_style="dim"))


def _print_evidence(made: Provenance) -> None:
    say(f"Error: {made.error}")
    if made.grader_reason:
        say(f"Why it failed: {made.grader_reason}")
    rollouts = f"{made.rollouts_failed} of {made.rollouts} rollouts failed ({made.rollouts_distinct} distinct)"
    say(f"Evidence: {rollouts}, {made.controls_passed} of {made.controls} controls passed")
    unchecked = "none ran, so the mode is the one that was asked for. It and the cause are unchecked"
    say(f"Checker: {made.checks.reason if made.checks.checked else unchecked}")


def _print_step(step: Step, title: str, colour: str, against: Step | None = None) -> None:
    written = step_text(step, REPLY)
    runs = changes(step_text(against, REPLY) if against else written, written)
    parts = [Text().join(plain(now, f"bold reverse {colour}" if changed else "") for changed, _, now in runs)]
    if step.observation or step.images:
        seen = shorten(readable(step.observation or ""), OBSERVATION_CHARACTERS) + _pictures(step.images)
        parts.append(plain("\n".join(f"→ {line}" for line in seen.strip().replace("\r\n", "\n").split("\n")), "cyan"))
    OUT.print(Panel(Group(*parts), title=plain(title), title_align="left", border_style=colour))


def _pictures(images: list[bytes]) -> str:
    return f"\n[{len(images)} image(s)]" if images else ""
