"""The commands that score judges."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from .options import AsJson, Data

Protocol = Literal["all-at-once", "step-by-step", "binary-search", "hybrid"]


def evaluate(
    data: Data,
    model: Annotated[str, typer.Option(help="A LiteLLM id, or a YAML file with a model's settings, as in a recipe.")],
    protocol: Annotated[Protocol, typer.Option(help="How the judge is asked.")] = "all-at-once",
    with_answer: Annotated[bool, typer.Option("--with-answer", help="Show the task's right answer too.")] = False,
    benchmark: Annotated[str, typer.Option(help="Only this benchmark.")] = "all",
    modality: Annotated[str | None, typer.Option(help="Only text, image, image_gui or video.")] = None,
    framework: Annotated[str | None, typer.Option(help="Only this framework, or system of a run.")] = None,
    max_traces: Annotated[int | None, typer.Option(min=1, help="Judge this many more of each benchmark.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, help="Calls in flight.")] = 8,
    budget_usd: Annotated[float | None, typer.Option(min=0, help="For this model in --out, over all runs.")] = None,
    out: Annotated[Path, typer.Option(help="The results folder. Running again resumes.")] = Path("results"),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Give the cost. Call and write nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score a model as a judge of who made the decisive error, when, and in which mode."""
    from ...flows import api
    from ...flows.judges.evaluate import prompt_sizes, traces_for
    from ..output.judge_scores import evaluation_json, print_evaluation, print_prompt_sizes
    from ..output.terminal import print_json, run_and_print

    if dry_run:
        chosen = (benchmark, modality, framework, max_traces)
        sizes = run_and_print(
            lambda: prompt_sizes(traces_for(data, model, out, protocol, with_answer=with_answer).select(*chosen)),
            lambda sizes: print_json(sizes) if as_json else print_prompt_sizes(sizes, data),
        )
        raise typer.Exit(int(bool(sizes.errors or sizes.bad_rows)))
    found = run_and_print(
        lambda: api.Data(data).evaluate(
            model,
            protocol=protocol,
            with_answer=with_answer,
            benchmark=benchmark,
            modality=modality,
            framework=framework,
            max_traces=max_traces,
            concurrency=concurrency,
            budget_usd=budget_usd,
            out=out,
        ),
        lambda found: print_json(evaluation_json(found)) if as_json else print_evaluation(found, data),
    )
    raise typer.Exit(int(bool(found.scores.errors or found.bad_rows)))


def leaderboard(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="The --out of `evaluate`, or of the official harness.")
    ],
    as_json: AsJson = False,
) -> None:
    """Rank the judges in a results folder, beside the shortcuts."""
    from ...audit.scoring.leaderboard import leaderboard
    from ..output.judge_scores import print_leaderboard
    from ..output.terminal import print_json

    board = leaderboard(results)
    if as_json:
        rows = {name: [row.as_json() for row in getattr(board, name)] for name in ("judges", "baselines")}
        return print_json({"traces": board.traces} | rows)
    return print_leaderboard(board)


COMMANDS = (evaluate, leaderboard)
