"""A good step for a failed run of which no rerun passed: the injector proposes a repair, and the agent writes it."""

from dataclasses import replace

from pydantic import BaseModel, ConfigDict

from ...models.model import Model, Scope
from ...models.reply import NoReply, json_format
from ..checks.answer_mentions import STAND_IN
from ..checks.answer_visibility import SHORTEST_ANSWER, answer_values
from ..checks.filters.leaked import telltale_words
from ..checks.private_text import refuse_private_text
from ..forging.by_instruction import for_the_agent, write_step
from ..fork_point import ForkPoint
from ..outcomes import NEVER_PASSED, Dropped
from ..prompt_fitting import TooLong
from ..prompt_images import fitted_content
from .step_search import GoodBranch, parts_at


class _Proposal(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    step: int | None
    repair: str


def repair(failed: ForkPoint, steps: list[int], injector: Model, scope: Scope) -> tuple[GoodBranch, str]:
    """Returns the branch, and what the agent was told. `steps` are those that may be labelled. Raises Dropped."""
    try:
        return _repair(failed, steps, injector, scope)
    except (Dropped, NoReply, TooLong) as error:
        why = error.reason if isinstance(error, Dropped) else error
        raise Dropped(NEVER_PASSED, f"no rerun passed, and no repair either: {why}") from None


def _repair(failed: ForkPoint, steps: list[int], injector: Model, scope: Scope) -> tuple[GoodBranch, str]:
    proposal = _propose(replace(failed, t=len(failed.steps) - 1), injector, scope)
    if proposal.step is None or proposal.step not in steps or not proposal.repair:
        raise Dropped(NEVER_PASSED, "the injector proposed none for a step of the agent's.")
    point = replace(failed, t=proposal.step)
    refuse_private_text(point, proposal.repair)
    told = for_the_agent(point, proposal.repair)
    # A plan may name a value that is in view. A repair that names the right one picks it out for the agent.
    for value, pattern in answer_values(point.task):
        told = pattern.sub(STAND_IN, told) if len(value) >= SHORTEST_ANSWER else told
    reply = write_step(
        point, point.templates.fill("repair_instruction", repair=told), scope.within("write", purpose="forge")
    )
    wording = point.templates.fill("repair_instruction", repair="")
    if leak := telltale_words(point.step_with(reply), point.steps, point.task.problem.question, wording):
        raise Dropped(NEVER_PASSED, f"the repaired step says {leak!r}.")
    played = point.runner.play(point.task, point.tape(reply), scope.within("repaired", reply.message, purpose="search"))
    if played.result != "pass" or parts_at(point, played) != point.t:
        raise Dropped(NEVER_PASSED, f"the run did not pass by a repair of step {point.t}.")
    return GoodBranch(point.t, played), told


def _propose(last: ForkPoint, injector: Model, scope: Scope) -> _Proposal:
    """The injector is not shown why the grader failed the run, since that may quote a hidden test."""

    def write(run: str, limit: int) -> str:
        return last.templates.fill(
            "repair",
            question=last.task.problem.question,
            answer=last.task.answer,
            setting=last.setting(limit=limit),
            run=run,
            final_answer=last.episode.answer,
        )

    wanted = json_format("repair", {"step": {"type": ["integer", "null"]}, "repair": {"type": "string"}})
    content = fitted_content(write, injector, last, last.steps)
    request = {"messages": [{"role": "user", "content": content}], "response_format": wanted}
    return injector.ask(request, _Proposal, scope.within("repair", purpose="plan"))
