"""Whether a source has images, and refusing a system or a model that could not see them."""

from ...core.errors import InputError
from ...injector.method import InjectionSetup
from ...seeds.source_runner import SourceRunner
from ...seeds.task_table import TaskTable

OBSERVING = ("video", "gui")
"""The families whose images arrive during the run."""


def has_images(runner: SourceRunner, tasks: TaskTable) -> bool:
    shown = runner.benchmark.card.family in OBSERVING or bool(tasks.with_images or tasks.with_video)
    card = runner.system.card
    return (shown or "image_search" in card.tools) and any(speaker.vision for speaker in card.speakers.values())


def require_vision(runner: SourceRunner, tasks: TaskTable, method: InjectionSetup) -> None:
    card = runner.system.card
    if tasks.with_video and "frames" not in card.tools:
        raise InputError(
            f"sources: {runner.name}: its tasks are videos, and the system reads no frames. Try eva or dvd."
        )
    if "frames" in card.tools and tasks.with_video < len(tasks):
        raise InputError(f"sources: {runner.name}: the system reads frames, and a task has no `video`. Choose another.")
    if not has_images(runner, tasks):
        if tasks.with_images:
            raise InputError(f"sources: {runner.name}: it has images, and no speaker sees. Try pixelcraft or debate.")
        return
    models = {f"the speaker {name}": runner.models[name] for name, speaker in card.speakers.items() if speaker.vision}
    for role, model in (models | {"the injector": method.injector, "the checker": method.checker}).items():
        if model and not model.provider.sees:
            problem = f"models: {runner.name} has images, and {model.settings.label}, {role},"
            if model.provider.sees is None:
                raise InputError(f"{problem} is not known to see. If it does, give it `vision: true`.")
            raise InputError(f"{problem} cannot see. Choose a model that can.")
