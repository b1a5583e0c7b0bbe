"""A profile from natural failures: a model labels the runs that failed on their own while seeds were collected."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from ...agents.speaker_prompts import prompts_text
from ...core.text import render
from ...injector.prompt_images import with_run_images
from ...injector.prompting import transcript
from ...injector.step_facts import position
from ...models.model import Model, Scope
from ...models.reply import NoReply, json_format
from ...seeds.task import Task
from ...shards.schema import Run
from ...taxonomy.modes import Taxonomy
from ...taxonomy.profiles import ModeShare, Profile
from .read_prediction import WholeNumber

_PROMPT = Path(__file__).with_name("prompts") / "failure_label.jinja"
ENOUGH_TO_NARROW = 10
"""With fewer labels of a mode, a position or a speaker that was not seen may only be missing by chance."""


class FailureLabel(NamedTuple):
    """Where a model says that a natural failure went wrong, and in which mode."""

    mode: str
    position: int
    speaker: str


class _Opinion(BaseModel):
    step: WholeNumber
    mode: str


def label_failure(task: Task, run: Run, model: Model, taxonomy: Taxonomy, scope: Scope) -> FailureLabel | None:
    """None if the model finds no error, or names no real step and mode of the agent's."""
    steps, setup = run.steps, prompts_text(run.prompts, run.steps)
    facts = {"question": run.question, "answer": task.answer, "final_answer": run.final_answer, "setup": setup}
    facts["by_tests"] = task.container is not None
    codes = [*(mode.code for mode in taxonomy.modes), "none"]
    wanted = {"reason": {"type": "string"}, "step": {"type": "integer"}, "mode": {"type": "string", "enum": codes}}
    content = with_run_images(
        render(_PROMPT, transcript=transcript, steps=steps, modes=taxonomy.modes, **facts), model, task, steps
    )
    request = {"messages": [{"role": "user", "content": content}], "response_format": json_format("label", wanted)}
    try:
        opinion = model.ask(request, _Opinion, scope)
        mode = taxonomy.find(opinion.mode)
    except (NoReply, ValueError):
        return None
    if not 0 <= opinion.step < len(steps) or steps[opinion.step].speaker in task.private:
        return None
    return FailureLabel(mode.code, position(opinion.step, len(steps)), steps[opinion.step].speaker)


def profile_from(labels: Sequence[FailureLabel], failures: int, model: str) -> Profile:
    by_mode: defaultdict[str, list[FailureLabel]] = defaultdict(list)
    for label in sorted(labels):
        by_mode[label.mode].append(label)
    modes = {
        code: ModeShare(
            weight=len(found),
            positions=sorted({label.position for label in found}) if len(found) >= ENOUGH_TO_NARROW else None,
            speakers=sorted({label.speaker for label in found}) if len(found) >= ENOUGH_TO_NARROW else None,
        )
        for code, found in by_mode.items()
    }
    note = f"Model-labelled. Each weight is a count, over {len(labels)} labelled of {failures} natural failures."
    return Profile(modes=modes, labelled_by=model, note=note)
