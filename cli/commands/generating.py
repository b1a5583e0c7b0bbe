"""The commands that make a dataset."""

from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson, SandboxOption

RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE", help="A recipe's YAML file.")]
OtherOut = Annotated[Path | None, typer.Option(help="In place of the recipe's.")]
OtherTraces = Annotated[int | None, typer.Option(min=1, help="In place of the recipe's.")]


def generate(
    recipe: RecipeFile,
    out: OtherOut = None,
    traces: OtherTraces = None,
    sandbox: SandboxOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the recipe, keys, data and sandbox only.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make the traces that a recipe asks for. Running it again resumes."""
    from ...flows.generate import SourcePlan, check_run, generate_from
    from ...flows.recipe import Recipe
    from ...flows.setup.loaded_recipe import LoadedRecipe
    from ...shards.funnel import Funnel
    from ..output.run_summary import print_funnel, print_next_commands, print_plan
    from ..output.terminal import money, print_json, run_and_print, say

    settings = Recipe.load(recipe, out=out, traces=traces, sandbox=sandbox)

    def show_plan(plan: list[SourcePlan]) -> None:
        if as_json:
            return print_json({"sources": plan})
        print_plan(plan, settings.attempts_per_seed)
        cap = "No `budget_usd` limits it" if settings.budget_usd is None else f"At most {money(settings.budget_usd)}"
        return say(f"Cost: it depends on the agent's runs, so `warmstart estimate` runs a pilot. {cap}.")

    if dry_run:
        run_and_print(lambda: check_run(LoadedRecipe(settings, recipe)), show_plan)
        return

    def show(funnel: Funnel) -> None:
        if as_json:
            return print_json(funnel)
        print_funnel(funnel, slices=False)
        return print_next_commands(settings, has_traces=funnel.traces > 0)

    funnel = run_and_print(lambda: generate_from(recipe, out=out, traces=traces, sandbox=sandbox), show)
    raise typer.Exit(int(funnel.traces < funnel.target))


def estimate(
    recipe: RecipeFile,
    pilot_usd: Annotated[float, typer.Option(min=0, max=1e9, help="The most that OUT may have cost after the pilot.")],
    out: OtherOut = None,
    traces: OtherTraces = None,
    sandbox: SandboxOption = None,
    as_json: AsJson = False,
) -> None:
    """Run a pilot, which `generate` then reuses, and work out the dollars and time of the whole."""
    from ...flows.estimate import estimate
    from ...flows.recipe import Recipe
    from ..output.run_summary import print_estimate
    from ..output.terminal import print_json, run_and_print

    settings = Recipe.load(recipe, out=out, traces=traces, sandbox=sandbox)
    made = run_and_print(lambda: estimate(settings, recipe, pilot_usd), print_json if as_json else print_estimate)
    raise typer.Exit(int(made.dollars is None))


COMMANDS = (generate, estimate)
