"""The questions that a plausibility judge is asked about one failure."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field

from ...agents.speaker_prompts import people_in, prompts_text
from ...core.records import digest
from ...core.step import Step
from ...core.text import Json, render
from ...models.model import Model, Scope
from ...models.reply import NoReply, Refused, json_format
from ...shards.schema import Run
from .plausibility_results import SCALE, RatedFailure
from .read_prediction import WholeNumber
from .transcript import transcript

T = TypeVar("T", bound=BaseModel)

_PROMPTS = Path(__file__).parent / "prompts"


class Failure(NamedTuple):
    """A failed run whose plausibility is to be rated."""

    run: Run
    framework: str
    injected: bool
    step: int | None
    """None where nobody has said which step was decisive."""
    original: Step | None


class _Located(BaseModel):
    step: WholeNumber


class _Rating(BaseModel):
    reason: str
    rating: WholeNumber = Field(ge=SCALE[0], le=SCALE[-1])


class _Pick(BaseModel):
    staged: Literal["A", "B"]


def prompts_key() -> str:
    return digest([path.read_text(encoding="utf-8") for path in sorted(_PROMPTS.glob("plausibility_*.jinja"))])


def rate(failure: Failure, model: Model) -> RatedFailure:
    """Raises Unavailable or Halt where a later try may do better."""
    run, step, original = failure.run, failure.step, failure.original
    found: Json = {"id": run.id, "injected": failure.injected}
    if run.modality != "text" and not model.provider.sees:
        return RatedFailure(**found, fault="errored", detail="it has images, and the judge is not known to see.")

    def ask(name: str, shape: type[T], wanted: Json, steps: Sequence[Step], numbers: list[str], **values: object) -> T:
        # The blind test ends on two versions of one step, and a prompt after that step could quote one of them.
        setup = prompts_text(run.prompts, steps[:-1] if name == "blind" else steps)
        shown = transcript(
            run.question,
            steps,
            numbers,
            images=run.images,
            framework=failure.framework,
            modality=run.modality,
            setup=setup,
        )
        text = render(_PROMPTS / f"plausibility_{name}.jinja", run=run, **values)
        request = {
            "messages": [{"role": "user", "content": [*shown, {"type": "text", "text": f"\n\n{text}"}]}],
            "response_format": json_format(name, {"reason": {"type": "string"}, **wanted}),
        }
        purpose = "blind" if name == "blind" else "judge"
        return model.ask(request, shape, Scope(model.settings.label, "plausibility", purpose, run.id))

    numbers = [*map(str, range(len(run.steps)))]
    try:
        if step is None:
            step = ask("locate", _Located, {"step": {"type": "integer"}}, run.steps, numbers).step
        if not 0 <= step < len(run.steps):
            return RatedFailure(**found, fault=None if step == -1 else "unreadable", detail="the judge named no step.")
        if run.steps[step].speaker in people_in(run.steps, run.prompts):
            return RatedFailure(**found, detail="the judge blamed a simulated person.")
        found["step"] = step
        found |= dict(ask("rate", _Rating, {"rating": {"type": "integer"}}, run.steps, numbers, step=step))
        if original:
            before, wanted = _known_at(run.steps, step), {"staged": {"type": "string", "enum": ["A", "B"]}}
            names, pair = [*numbers[:step], f"{step}, version A", f"{step}, version B"], (run.steps[step], original)
            first, second = (
                ask("blind", _Pick, wanted, [*before, *map(_bare, order)], names, step=step).staged
                for order in (pair, pair[::-1])
            )
            found["spotted"] = first == "A", second == "B"
    except (NoReply, ValueError) as error:  # A ValueError is a broken image.
        fault = "errored" if isinstance(error, Refused | ValueError) else "unreadable"
        return RatedFailure(**found, fault=fault, detail=str(error))
    return RatedFailure(**found)


def _known_at(steps: Sequence[Step], t: int) -> list[Step]:
    """What a speaker observed is read from its next request. If that came after t, it may quote the injected step."""
    last = {step.speaker: number for number, step in enumerate(steps[: t + 1])}
    return [_bare(step) if last[step.speaker] == number else step for number, step in enumerate(steps[:t])]


def _bare(step: Step) -> Step:
    """The reply alone. Its kind goes too, since that is derived from its observation."""
    return step.model_copy(update={"kind": "message", "observation": None, "images": [], "frame_times": []})
