"""`generate` as a plain function: check everything first, and start Prefect only if there is work."""

from collections import Counter
from typing import Any

from ..core.errors import unless_stopped
from ..core.progress import progress_log
from ..core.records import Record
from ..injector.scheduling.goal import SourceGoal
from ..injector.scheduling.jobs import NATURAL
from ..models.checked_models import Checked, save_checked
from ..shards.funnel import Funnel
from ..shards.publishing.out_lock import check_out
from .prefect.temporary_server import prefect_api
from .recipe import Recipe, RecipeSource, origin_of
from .run_loop import HasRoom, open_run
from .setup.loaded_recipe import LoadedRecipe


class SourcePlan(Record):
    """What a dry run reports of one source."""

    source: str
    tasks: int
    traces: int
    modes: list[str]


def generate_from(recipe: RecipeSource, **overrides: Any) -> Funnel:
    """What the command and the Python API both call. A run that is stopped raises, with its funnel as `partial`."""
    return unless_stopped(*generate(LoadedRecipe(Recipe.load(recipe, **overrides), origin_of(recipe))))


def generate(loaded: LoadedRecipe, has_room: HasRoom | None = None) -> tuple[Funnel, BaseException | None]:
    """Returns the funnel, and what ended the run early, if anything did. What was made by then is published."""
    recipe = loaded.recipe
    with open_run(loaded, has_room) as run:
        checked = {model.check_key: Checked(model.provider.sees, model.window) for model in loaded.models}
        save_checked(loaded.dataset.store, checked)
        if not run.has_work:
            return run.publish(), None
        # A wrong label leaves at once, since the run may be long, be killed or fail to start.
        if run.holds_regraded_rows:
            run.publish()
        loaded.prepare()
        progress_log.info("Starting Prefect (a few seconds)")
        with prefect_api():
            from .prefect import generate_flow

            with generate_flow.registered(run) as out:
                funnel = generate_flow.generate(str(loaded.origin), out, recipe.traces, recipe.sandbox)
        return Funnel(**funnel), run.stopped


def check_run(loaded: LoadedRecipe) -> list[SourcePlan]:
    """The checks that a run makes before its first call. It writes nothing to OUT, and starts no model."""
    loaded.check_models()
    check_out(loaded.dataset.out)
    loaded.identity()
    progress_log.info("Building the sandboxes")
    loaded.prepare_sandbox()
    goal, shares = loaded.plan.goal, Counter[str]()
    for group, count in goal.quotas({}).items():
        shares[group.source] += count

    def modes(source: SourceGoal) -> list[str]:
        return [*source.weights] * (goal.natural < 1) + [NATURAL] * (goal.natural > 0)

    return [
        SourcePlan(source=name, tasks=len(source.tasks), traces=shares[name], modes=modes(source))
        for name, source in goal.sources.items()
    ]
