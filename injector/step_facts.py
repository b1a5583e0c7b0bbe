"""Where in a seed an error can go: what each step offers, and which modes fit it."""

import re
from collections.abc import Iterator, Sequence

from ..agents.episode import Episode
from ..agents.steps import FORCED_ANSWER, step_calls, steps_of
from ..agents.system import System
from ..core.migrations import StoredFormat, adding
from ..core.records import Record
from ..core.step import Step
from ..models.image_parts import urls_in
from ..seeds.task import Task
from ..taxonomy.modes import Mode, Need
from ..taxonomy.profiles import ModeShare
from .checks.answer_visibility import answer_is_visible
from .scheduling.terms import Site
from .step_contents import all_text, code_blocks, errored, structure


class StepFacts(Record):
    """What is true of one step that may be forged. It decides which modes can arise there."""

    step: int
    speaker: str
    position: int
    """The fifth of the run that it is in, from 1."""
    offers: list[Need]
    terminal: bool
    errored: bool
    answer_visible: bool


class SeedFacts(Record):
    """What the scheduler needs to know of a seed, so that it never opens an episode."""

    stored_format = StoredFormat(lambda old: {"steps": old["sites"], "seconds": old["seconds"]}, adding(length=None))

    steps: list[StepFacts]
    length: int | None
    """Its steps, by any speaker. None in format 2 and before."""
    seconds: float
    """What it took to make the seed, or to fail to."""


def position(step: int, steps: int) -> int:
    return int(5 * (step + 0.5) / steps) + 1


def facts_of(episode: Episode, system: System, task: Task, decoy_steps: Sequence[int] = ()) -> list[StepFacts]:
    steps, calls = steps_of(episode, system), step_calls(episode, system)
    agents = system.card.speakers.keys() - task.private.keys()
    last_asked = max((call.after for call in episode.calls if call.key.speaker in agents), default=0)
    opener = next((step.speaker for step in steps if step.speaker not in task.private), None)
    all_facts = []
    for t, (step, at) in enumerate(zip(steps, calls, strict=True)):
        call = episode.calls[at]
        # Peers that spoke at the same time were not in view.
        seen = [steps[n] for n in range(t) if calls[n] < call.after]
        informed = [steps[n] for n in range(t + 1, len(steps)) if episode.calls[calls[n]].after > at]
        after_decoys = all(calls[decoy] < call.after for decoy in decoy_steps)
        injectable = system.card.speakers[step.speaker].injectable and step.speaker not in task.private
        if injectable and step.kind != FORCED_ANSWER and after_decoys:
            image = any(urls_in(message) for message in call.request["messages"])
            offers = _offers(step, seen, informed, task, opener=opener, image=image)
            # A system that marks its plans has no others.
            offers["plan"] &= step.kind == "plan" or all(other.kind != "plan" for other in steps)
            facts = StepFacts(
                step=t,
                speaker=step.speaker,
                position=position(t, len(steps)),
                offers=[need for need, holds in offers.items() if holds],
                terminal=last_asked <= at,
                errored=errored(step),
                answer_visible=answer_is_visible(task, seen),
            )
            all_facts.append(facts)
    return all_facts


def _offers(
    step: Step, before: list[Step], after: list[Step], task: Task, *, opener: str | None, image: bool
) -> dict[Need, bool]:
    """A simulated person is no peer, so the modes of teamwork do not arise with one."""
    not_peers = {step.speaker, *task.private}
    peer = any(other.speaker not in not_peers for other in before)
    just_saw = f"{before[-1].text} {before[-1].observation or ''}" if before else task.problem.question
    first = all(other.speaker != step.speaker for other in before)
    handed_to = next((other.speaker for other in after if other.speaker not in not_peers), None)
    return {
        "image": image,
        "action": _acts(step),
        "number": bool(re.search(r"\d", all_text(step) + just_saw)),
        "earlier_step": bool(before),
        "earlier_action": any(map(_acts, before)),
        "result": peer or any(other.observation for other in before),
        "peer": peer,
        "handover": handed_to is not None,
        "delegation": step.speaker == opener and bool(after) and after[0].speaker not in not_peers,
        "plan": (step.kind == "plan" or first) and bool(after),
        "work_remaining": bool(after),
        "format": bool(structure(step)),
    }


def _acts(step: Step) -> bool:
    return bool(step.tool_calls or code_blocks(step) or (step.kind == "action" and step.observation))


def can_arise(facts: StepFacts, mode: Mode, share: ModeShare) -> bool:
    return set(mode.needs) <= set(facts.offers) and facts.speaker in (share.speakers or [facts.speaker])


def sites_for(
    all_facts: Sequence[StepFacts], mode: Mode, share: ModeShare, steps: Sequence[int] | None
) -> Iterator[Site]:
    """A mode is never tried where it cannot arise. A recipe's own `steps` override only where it tends to."""
    for facts in all_facts:
        if steps is None:
            hopeless = facts.errored or (facts.answer_visible and not mode.answer_may_be_visible)
            wanted = facts.position in (share.positions or mode.positions) and not hopeless
        else:
            wanted = facts.step in steps
        if wanted and can_arise(facts, mode, share):
            yield Site(facts.step, mode.code, facts.position, facts.terminal or mode.effect == "ends")
