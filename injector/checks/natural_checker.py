"""The checker on a natural failure: it names the mode, and confirms that the step, and the agent, are to blame."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from ...agents.steps import steps_of
from ...models.model import Model, Scope
from ...models.reply import NoReply, json_format
from ...seeds.source_runner import GradedEpisode
from ...taxonomy.modes import Taxonomy
from ..attempt_record import CheckerFindings
from ..fork_point import ForkPoint
from ..outcomes import Dropped
from ..prompt_fitting import TooLong
from ..prompt_images import fitted_content
from ..prompting import prompt
from .checker import OBJECTION, why_it_failed


class _Diagnosis(BaseModel):
    reason: str
    at_fault: Annotated[Literal["agent", "user", "grader", "task"], BeforeValidator(lambda said: str(said).lower())]
    causes_failure: bool
    mode: str | None


def name_error(
    point: ForkPoint, played: GradedEpisode, checker: Model, taxonomy: Taxonomy, scope: Scope
) -> tuple[str, CheckerFindings]:
    """Returns the mode's code with the findings. Raises Dropped unless the label stands."""
    try:
        found = _ask(point, played, checker, taxonomy, scope)
    except (NoReply, TooLong) as error:
        raise Dropped("checker_error", str(error)) from None
    if found.at_fault != "agent":
        raise Dropped("not_the_agent", f"{OBJECTION}the {found.at_fault} is at fault. {found.reason}")
    if not found.causes_failure:
        raise Dropped("other_cause", OBJECTION + found.reason)
    # A model whose schema is not enforced may give the name after the code, or in its place.
    said = (found.mode or "").strip().casefold()
    named = (mode for mode in taxonomy.modes if said == mode.name.casefold() or _code_in(said) == mode.code.casefold())
    if (mode := next(named, None)) is None:
        raise Dropped("checker_error", f"it named no known mode: {found.mode!r:.80}.")
    return mode.code, CheckerFindings(checked=True, shows_mode=True, causes_failure=True, reason=found.reason)


def _code_in(said: str) -> str:
    return said.partition(" ")[0].rstrip(":,")


def _ask(point: ForkPoint, played: GradedEpisode, checker: Model, taxonomy: Taxonomy, scope: Scope) -> _Diagnosis:
    rollout, people = played.episode, list(point.task.private)

    def write(run: str, limit: int) -> str:
        return prompt(
            "name_error",
            question=point.task.problem.question,
            answer=point.task.answer,
            setting=point.setting(rollout, limit),
            graded_on=point.graded_on,
            people=people,
            grader_reason=why_it_failed(played),
            run=run,
            final_answer=rollout.answer,
            termination=rollout.termination,
            original=point.original_text,
            t=point.t,
            modes=taxonomy.modes,
        )

    wanted = {
        "reason": {"type": "string"},
        "at_fault": {"type": "string", "enum": ["agent", *["user"] * bool(people), "grader", "task"]},
        "causes_failure": {"type": "boolean"},
        "mode": {"type": "string", "enum": [mode.code for mode in taxonomy.modes]},
    }
    content = fitted_content(write, checker, point, steps_of(rollout, point.runner.system))
    request = {"messages": [{"role": "user", "content": content}], "response_format": json_format("diagnosis", wanted)}
    return checker.ask(request, _Diagnosis, scope.within("check", purpose="check"))
