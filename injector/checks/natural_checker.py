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
from .checker import OBJECTION, checker_content, why_it_failed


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
    except NoReply as error:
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
    rollout, why = played.episode, why_it_failed(played)
    steps = steps_of(rollout, point.runner.system)
    content = checker_content("name_error", point, rollout, steps, checker, grader_reason=why, modes=taxonomy.modes)
    wanted = {
        "reason": {"type": "string"},
        "at_fault": {"type": "string", "enum": ["agent", *["user"] * bool(point.task.private), "grader", "task"]},
        "causes_failure": {"type": "boolean"},
        "mode": {"type": "string", "enum": [mode.code for mode in taxonomy.modes]},
    }
    request = {"messages": [{"role": "user", "content": content}], "response_format": json_format("diagnosis", wanted)}
    return checker.ask(request, _Diagnosis, scope.within("check", purpose="check"))
