"""One trace on the terminal, with its labelled step set against the good one."""

from collections.abc import Mapping

from PIL import ImageDraw
from rich.console import Group
from rich.panel import Panel
from rich.text import Text

from ...agents.gui.pointer import Pointer, pixels_of, pointer_of
from ...agents.gui.rings import COLOURS
from ...agents.step_text import REPLY, step_text
from ...audit.readable_json import readable
from ...core.step import SpeakerPrompt, Step
from ...core.text import changes, joined, shorten
from ...shards.formats.logs.graded_run import GradedRun
from ...shards.schema import Provenance, Run, Trace
from .terminal import OUT, plain, say

OBSERVATION_CHARACTERS = 1500
PROMPT_CHARACTERS = 10_000
CLOSE_UP = (96, 32)
"""Columns and half lines, each of which shows two pixels."""


def print_trace(trace: Trace, mode_name: str | None) -> None:
    say(f"Trace {trace.id}: {trace.system} on {trace.benchmark}, task {trace.task_id}", "bold")
    mode = f"{trace.mode} {mode_name}" if trace.mode else "none"
    say(f"who: {trace.who}   when: step {trace.when}   mode: {mode}", "bold red")
    _print_task(trace)
    made = trace.provenance
    natural = made is not None and made.origin == "natural"
    bad, good = ("ITS OWN ERROR", "in a run that passed") if natural else ("INJECTED", "the original")
    for number, step in enumerate(trace.steps):
        title = f"Step {number} · {step.speaker}"
        if number == trace.when:
            _print_step(step, f"{title} · {bad}", "red", made and made.original)
            if made:
                _print_step(made.original, f"{title} · {good}", "green", step)
        elif made and number in made.decoy_steps:
            _print_step(step, f"{title} · decoy", "yellow")
        else:
            live = made and number >= len(trace.steps) - made.live_steps
            _print_step(step, title + ("" if not made else " · live" if live else " · replayed"), "dim")
    _print_answers(trace)
    if made:
        _print_evidence(made)


def print_run(found: GradedRun, mode_names: Mapping[str, str]) -> None:
    """A run of any other DATA, which has no evidence, and may have no label."""
    run, trace = found.run, found.trace
    say(f"Run {run.id}: {run.system} on {run.benchmark}, task {run.task_id}", "bold")
    say(f"{len(run.steps)} steps, from {found.file}" + (f", by {found.model}" if found.model else ""))
    say(f"Verdict: {found.verdict} ({found.reason})", "bold")
    if trace:
        mode = f"{trace.mode} {mode_names.get(trace.mode, '')}" if trace.mode else "none"
        by = f"   labelled by: {', '.join(found.labelled_by)}" if found.labelled_by else ""
        say(f"who: {trace.who}   when: step {trace.when}   mode: {mode}{by}", "bold red")
    if not found.has_content:
        say("It was recorded without its messages. To read them, have the instrumentation capture content.", "yellow")
    print_steps(run, trace and trace.when, "INJECTED" if found.injected else "THE ERROR")


def print_steps(run: Run, marked: int | None, mark: str, good: Step | None = None) -> None:
    """`good` is set against the marked step."""
    _print_task(run)
    for number, step in enumerate(run.steps):
        title = f"Step {number} · {step.speaker}"
        if number != marked:
            _print_step(step, title, "dim")
            continue
        _print_step(step, f"{title} · {mark}", "red", good)
        if good:
            _print_step(good, f"{title} · in the run that passed", "green", step)
    _print_answers(run)


def _print_task(run: Run) -> None:
    OUT.print(Panel(plain(run.question + _pictures(run.images)), title="Question", title_align="left"))
    for prompt in run.prompts or ():
        _print_prompt(prompt)


def _print_answers(run: Run) -> None:
    say(f"Final answer: {run.final_answer or f'none ({run.termination})'}")
    say(f"Right answer: {run.reference_answer or '(none given)'}")


def _print_prompt(prompt: SpeakerPrompt) -> None:
    tools = ", ".join(tool.name for tool in prompt.tools)
    if text := joined(shorten(prompt.system or "", PROMPT_CHARACTERS), tools and f"Tools: {tools}"):
        title = plain(f"Prompt · {prompt.speaker} · from step {prompt.from_step}")
        OUT.print(Panel(plain(text), title=title, title_align="left", border_style="dim"))


def _print_evidence(made: Provenance) -> None:
    if made.origin == "injected":
        say(f"Error: {made.error}")
    elif made.repair:
        say(f"Found by a repair, after {made.reruns} reruns that all failed: {made.repair}")
    else:
        say(f"Found in {made.reruns} reruns from its prefixes")
    if made.grader_reason:
        say(f"Why it failed: {made.grader_reason}")
    rollouts = f"{made.rollouts_failed} of {made.rollouts} rollouts failed ({made.rollouts_distinct} distinct)"
    say(f"Evidence: {rollouts}, {made.controls_passed} of {made.controls} controls passed")
    unchecked = "none ran, so the mode is the one that was asked for. It and the cause are unchecked"
    if made.origin == "natural":
        unchecked = "none ran, so there is no mode, and the cause rests on the runs alone"
    say(f"Checker: {made.checks.reason if made.checks.checked else unchecked}")
    if made.found_blind is not None:
        say(f"Read blind, it blamed {'this step' if made.found_blind else f'step {made.checks.blind_step}'}")
    if allowed := made.checks.objections():
        say(f"Kept by `allow`, though {' and '.join(allowed)}")


def _print_step(step: Step, title: str, colour: str, against: Step | None = None) -> None:
    written = step_text(step, REPLY)
    runs = changes(step_text(against, REPLY) if against else written, written)
    parts = [Text().join(plain(now, f"bold reverse {colour}" if changed else "") for changed, _, now in runs)]
    if pointer := pointer_of(step):
        other = against and pointer_of(against)
        apart = f", {pointer.distance_to(other):.0f} pixels from the other step's" if other else ""
        parts.append(plain(f"◎ {pointer.in_words}{apart}", "magenta"))
        if against and OUT.color_system in ("256", "truecolor") and not OUT.no_color:
            parts += _close_up(step.images[0], pointer)
    if step.observation or step.images:
        seen = shorten(readable(step.observation or ""), OBSERVATION_CHARACTERS) + _pictures(step.images)
        parts.append(plain("\n".join(f"→ {line}" for line in seen.strip().replace("\r\n", "\n").split("\n")), "cyan"))
    OUT.print(Panel(Group(*parts), title=plain(title), title_align="left", border_style=colour))


def _close_up(screen: bytes, pointer: Pointer) -> list[Text]:
    """The screen around a click, as lines of half blocks."""
    if (whole := pixels_of(screen)) is None:
        return []
    box, (x, y) = pointer.window(2 * max(1, min(CLOSE_UP[0], OUT.width - 4)), 2 * CLOSE_UP[1]), pointer.path[0]
    image = whole.crop(box).reduce(2)
    x, y = (x - box[0]) // 2, (y - box[1]) // 2
    # The ring is open at its sides, where it would cover the label.
    for start in (30, 210):
        ImageDraw.Draw(image).arc((x - 7, y - 7, x + 7, y + 7), start, start + 120, COLOURS["magenta"])
    colours = image.tobytes().hex(" ", 3).split()
    rows = [colours[start : start + image.width] for start in range(0, len(colours), image.width)]
    return [
        Text.assemble(*(("▀", f"#{upper} on #{lower}") for upper, lower in zip(*pair, strict=True)))
        for pair in zip(rows[::2], rows[1::2], strict=False)
    ]


def _pictures(images: list[bytes]) -> str:
    return f"\n[{len(images)} image(s)]" if images else ""
