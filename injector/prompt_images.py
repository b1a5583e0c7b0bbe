"""Which of a run's images a model is shown beside a prompt. With no image, the content is the prompt alone."""

import io
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from PIL import Image

from ..agents.gui.pointer import Pointer, pointer_of
from ..agents.gui.rings import with_rings
from ..core.step import Step
from ..core.text import Json
from ..models.image_parts import image_part, images_in
from ..models.model import Model
from ..models.reply import text_of
from ..seeds.task import Task
from .fork_point import ForkPoint
from .prompt_fitting import fit_prompt, tokens_in, window_of
from .prompting import prompt, transcript

MOST_IMAGES = 32
MOST_PIXELS = 16_000_000
MOST_BYTES = 12_000_000
"""Of one request. Images are left out and never scaled down, since a step's coordinates refer to their pixels."""
PATCH = 28
"""The side, in pixels, of the smallest square in common use that is read as one token."""


class _Ring(NamedTuple):
    step: int
    pointer: Pointer
    colour: str
    is_good: bool


class _Shown(NamedTuple):
    image: bytes
    size: tuple[int, int]
    rings: list[_Ring]


def fitted_content(
    write: Callable[[str, int], str],
    model: Model,
    point: ForkPoint,
    steps: Sequence[Step] | None = None,
    reserved: int = 0,
) -> str | list[Json]:
    """A prompt on step t with its images, within the model's window. See `fit_prompt` and `with_step_images`."""
    if point.is_old:
        return with_step_images(write(transcript(steps or point.seen), 0), model, point, steps)
    reserved += _tokens_of(with_step_images("", model, point, steps))
    # The checker follows the error to the run's end, and must tell it from a decoy.
    near = [len(steps) - 1, *point.seed.decoy_steps] if steps else []
    text = fit_prompt(write, steps or point.seen, point.t, model, near=near, reserved=reserved)
    return with_step_images(text, model, point, steps)


def whole_run_content(
    write: Callable[[str, int], str],
    model: Model,
    task: Task,
    steps: Sequence[Step],
    near: Collection[int] = (),
    *,
    ringed: bool = False,
) -> str | list[Json]:
    """The same for a prompt that is on no one step."""
    pixels = _pixels_for(model)
    images = partial(with_run_images, model=model, task=task, steps=steps, pixels=pixels, near=near, ringed=ringed)
    return images(fit_prompt(write, steps, None, model, near=near, reserved=_tokens_of(images(""))))


def _tokens_of(content: str | list[Json]) -> int:
    message = {"content": content}
    sizes = [Image.open(io.BytesIO(image)).size for image in images_in(message)]
    return tokens_in(text_of(message)) + sum(math.ceil(w / PATCH) * math.ceil(h / PATCH) for w, h in sizes)


def _pixels_for(model: Model) -> int:
    return min(MOST_PIXELS, window_of(model) // 2 * PATCH**2)


def with_step_images(
    text: str, model: Model, point: ForkPoint, steps: Sequence[Step] | None = None
) -> str | list[Json]:
    """`steps` are those of a rollout. By default they are the seed's, as far as step t."""
    known = steps or point.steps[: point.t + 1]
    numbered = {n: step for n, step in enumerate(known) if steps or n == point.t or step in point.seen}
    in_view = [images for message in reversed(point.call.request["messages"]) if (images := images_in(message))]
    nearest = [numbered[n].images for n in sorted(numbered, key=lambda n: abs(n - point.t))]
    ranked = [*in_view[:1], numbered[point.t].images, point.original.images, *in_view[1:], *nearest]
    others: dict[bytes, Json] = {image: {"kind": "in_view", "step": point.t} for group in in_view for image in group}
    replaced = {image: {"kind": "replaced", "step": point.t} for image in point.original.images}
    pixels = MOST_PIXELS if point.is_old else _pixels_for(model)
    good = {} if numbered[point.t] == point.original else {point.t: point.original}
    rings = {} if point.is_old else _rings(numbered, good)
    return _content(text, model, point.task, numbered, replaced | others, ranked, pixels, rings)


def with_run_images(
    text: str,
    model: Model,
    task: Task,
    steps: Sequence[Step],
    pixels: int | None = None,
    near: Collection[int] = (),
    *,
    ringed: bool = False,
) -> str | list[Json]:
    """What the steps `near` were looking at comes first, and then the other images in the order of the run.

    A reader that stands in for a judge gets no rings, since a judge has none.
    """
    numbered = dict(enumerate(steps))
    # A step that points holds the screen that it looked at. Any other looked at what the step before it observed.
    looked_at = [n if pointer_of(steps[n]) else n - 1 for n in near]
    order = sorted(numbered, key=lambda n: min((abs(each - n) for each in looked_at), default=0))
    ranked, rings = [steps[n].images for n in order], _rings(numbered, {}) if ringed else {}
    return _content(text, model, task, numbered, {}, ranked, pixels or MOST_PIXELS, rings)


def _rings(steps: Mapping[int, Step], good: Mapping[int, Step]) -> dict[bytes, list[_Ring]]:
    """By screenshot. Steps that point at one place on it share a colour, and only the good step brings in green."""
    rings: dict[bytes, list[_Ring]] = {}
    for is_good, group in enumerate((steps, good)):
        for number, step in group.items():
            if pointer := pointer_of(step):
                drawn = rings.setdefault(step.images[0], [])
                taken = {tuple(ring.pointer.path): ring.colour for ring in drawn}
                new = "green" if is_good else ("magenta", "blue", "orange")[len(taken) % 3]
                drawn.append(_Ring(number, pointer, taken.get(tuple(pointer.path), new), bool(is_good)))
    return rings


def _content(
    text: str,
    model: Model,
    task: Task,
    steps: Mapping[int, Step],
    others: dict[bytes, Json],
    ranked: list[list[bytes]],
    pixels: int,
    rings: Mapping[bytes, list[_Ring]],
) -> str | list[Json]:
    """Each image comes once, in the order of the run, under a caption that says where it is from."""
    given = [image.path.read_bytes() for image in task.problem.images]
    origins: dict[bytes, list[Json]] = {}
    for number, image in enumerate(given, 1):
        origins.setdefault(image, []).append({"kind": "task", "number": number})
    for number, step in steps.items():
        for image, time in zip(step.images, step.frame_times or [None] * len(step.images), strict=True):
            origins.setdefault(image, []).append({"kind": "step", "step": number, "time": time})
    origins |= {image: [origin] for image, origin in others.items() if image not in origins}
    # A source with images refuses a model that cannot see. In any other, they are a by-product such as a plot.
    if not origins or not model.provider.sees:
        return text
    chosen = _within_bounds((image for group in (given, *ranked) for image in group), pixels, rings)
    parts: list[Json] = []
    for image in filter(chosen.__contains__, origins):
        shown = chosen[image]
        parts += [{"type": "text", "text": prompt("image", origins=origins[image], size=shown.size, rings=shown.rings)}]
        parts += [image_part(shown.image)]
    return [*parts, {"type": "text", "text": prompt("images", left_out=len(origins) - len(chosen), text=text)}]


def _within_bounds(
    images: Iterable[bytes], most_pixels: int, rings: Mapping[bytes, list[_Ring]]
) -> dict[bytes, _Shown]:
    chosen: dict[bytes, _Shown] = {}
    pixels = size = 0
    for image in dict.fromkeys(images):
        width, height = Image.open(io.BytesIO(image)).size
        if len(chosen) >= MOST_IMAGES or pixels + width * height > most_pixels:
            continue
        own = rings.get(image, [])
        ringed = with_rings(image, tuple((ring.pointer, ring.colour) for ring in own)) if own else None
        shown = _Shown(ringed or image, (width, height), own if ringed else [])
        if size + len(shown.image) <= MOST_BYTES:
            chosen[image], pixels, size = shown, pixels + width * height, size + len(shown.image)
    return chosen
