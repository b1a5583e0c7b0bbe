"""Which of a run's images a model is shown beside a prompt. With no image, the content is the prompt alone."""

import io
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial

from PIL import Image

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
    write: Callable[[str, int], str], model: Model, task: Task, steps: Sequence[Step], near: Collection[int] = ()
) -> str | list[Json]:
    """The same for a prompt that is on no one step."""
    images = partial(with_run_images, model=model, task=task, steps=steps, pixels=_pixels_for(model), near=near)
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
    return _content(text, model, point.task, numbered, replaced | others, ranked, pixels)


def with_run_images(
    text: str, model: Model, task: Task, steps: Sequence[Step], pixels: int | None = None, near: Collection[int] = ()
) -> str | list[Json]:
    """What the steps `near` were looking at comes first, and then the other images in the order of the run."""
    order = sorted(range(len(steps)), key=lambda n: min((abs(each - 1 - n) for each in near), default=0))
    ranked = [steps[n].images for n in order]
    return _content(text, model, task, dict(enumerate(steps)), {}, ranked, pixels or MOST_PIXELS)


def _content(
    text: str,
    model: Model,
    task: Task,
    steps: Mapping[int, Step],
    others: dict[bytes, Json],
    ranked: list[list[bytes]],
    pixels: int,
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
    sizes = _within_bounds((image for group in (given, *ranked) for image in group), pixels)
    parts: list[Json] = []
    for image in filter(sizes.__contains__, origins):
        parts += [{"type": "text", "text": prompt("image", origins=origins[image], size=sizes[image])}]
        parts += [image_part(image)]
    return [*parts, {"type": "text", "text": prompt("images", left_out=len(origins) - len(sizes), text=text)}]


def _within_bounds(images: Iterable[bytes], most_pixels: int) -> dict[bytes, tuple[int, int]]:
    sizes: dict[bytes, tuple[int, int]] = {}
    pixels = size = 0
    for image in dict.fromkeys(images):
        width, height = Image.open(io.BytesIO(image)).size
        if len(sizes) < MOST_IMAGES and pixels + width * height <= most_pixels and size + len(image) <= MOST_BYTES:
            sizes[image], pixels, size = (width, height), pixels + width * height, size + len(image)
    return sizes
