"""The commands that read a run's `out` folder, or other DATA."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import InputError, WarmstartError
from .options import AsJson, Out, SandboxOption

if TYPE_CHECKING:
    from ...shards.corpus import Corpus

AnyData = Annotated[
    Path, typer.Argument(metavar="OUT|DATA", help="A run's `out`, any other traces, or a file or folder of logs.")
]
Notes = Annotated[
    Path | None, typer.Option(help="For logs: the folder in which `review` saved their labels. Default: DATA/audit.")
]


def status(out: Out, as_json: AsJson = False) -> None:
    """Show the funnel by source, mode and position. It works while a run is going on."""
    from ...flows import api
    from ...shards.dataset import Dataset
    from ..output.run_summary import print_funnel
    from ..output.terminal import print_json, say

    funnel = api.Data(out).status()
    if not as_json and (manifest := Dataset(out).find_manifest()) and manifest.version:
        say(f"Version {manifest.version}")
    print_json(funnel) if as_json else print_funnel(funnel, slices=True)


def show(
    out: AnyData,
    trace_id: Annotated[
        str,
        typer.Argument(
            metavar="[ID]",
            help="The id of a trace, an attempt or a seed, or its start, or a log's task. Default: the first trace.",
        ),
    ] = "",
    requests: Annotated[
        bool, typer.Option("--requests", help="Print a trace as the attempt that it was, with each request and reply.")
    ] = False,
    notes: Notes = None,
    as_json: AsJson = False,
) -> None:
    """Print one trace, with its labelled step set against the good one. Or an attempt, a seed, or a run of logs."""
    from ...shards.corpus import Corpus, other_data
    from ...shards.dataset import Dataset
    from ..output.terminal import ProgressLine, print_json, say
    from ..output.trace import print_trace

    if corpus := other_data(out, notes):
        if requests:
            raise InputError(f"--requests needs a run's store, and {out} has none. Leave it out.")
        return _show_run(corpus, trace_id, as_json=as_json)
    dataset = Dataset(out)
    with ProgressLine():
        with suppress(InputError):  # What keeps a trace from being shown is raised below.
            Corpus(out).warn_of_lost()
        try:
            trace, others = dataset.find(trace_id)
        except InputError as error:
            return _show_stored(out, trace_id, as_json=as_json, no_trace=error)
    if requests:
        return _show_stored(out, trace.id, as_json=as_json)
    if as_json:
        return print_json(trace.model_dump())  # A model would write its images as text, and not as base64.
    print_trace(trace, trace.mode and dataset.index.taxonomy.find(trace.mode).name)
    return say(f"\nNext ids: {' '.join(others)}", "dim") if others else None


def _show_stored(out: Path, start: str, *, as_json: bool, no_trace: InputError | None = None) -> None:
    """An attempt or a seed or, with no id, the first trace that a run has kept and not yet published."""
    from ...audit.browsing.row_details import details_of
    from ...audit.browsing.row_index import DataRows
    from ..output.attempt_or_seed import details_as_json, print_details
    from ..output.terminal import print_json

    (rows := DataRows(out)).read(texts=False)
    name = start or next(iter(rows.rows["traces"]), "")
    if no_trace and not name:
        raise no_trace
    found = details_of(rows, *(rows.find(name, ("attempts", "seeds", "traces")) or rows.require(name)))
    return print_json(details_as_json(found)) if as_json else print_details(found)


def _show_run(corpus: "Corpus", start: str, *, as_json: bool) -> None:
    from ...shards.corpus import RowLocation
    from ...shards.formats.helpers import with_options
    from ..output.graded_runs import find_run, print_verdicts
    from ..output.terminal import ProgressLine, print_json, say
    from ..output.trace import print_run

    with ProgressLine():
        found, others, verdicts = find_run(corpus, start)
    if as_json:
        return print_json(found.run.model_dump())
    if corpus.kind == "whowhen-pro":
        entry = corpus.entry(RowLocation(found.file, found.at))
        found = found._replace(run=with_options(entry.trace, entry.options))
    print_run(found, {mode.code: mode.name for mode in corpus.taxonomy.modes})
    print_verdicts(verdicts)
    return say(f"Next ids: {' '.join(others)}", "dim") if others else None


def verify(
    out: Out,
    trust: Annotated[bool, typer.Option("--trust", help="Allow the dataset's own code to run outside Docker.")] = False,
    sandbox: SandboxOption = None,
    data: Annotated[Path | None, typer.Option(help="A folder with the attachments, if they have moved.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, help="Traces that run at once.")] = 4,
    as_json: AsJson = False,
) -> None:
    """Run every trace again from its tape, with no model, and compare it with its row."""
    from ...flows import api
    from ..output.terminal import ProgressLine, print_json, say

    with ProgressLine():
        found = api.Data(out).verify(trust=trust, sandbox=sandbox, data=data, concurrency=concurrency)
    if as_json:
        print_json(found.model_dump(exclude={"graded_by_model"}))
    else:
        for each in found.failed:
            say(f"{each.id}: {each.problem}", "red")
        say(f"{found.verified} of {found.rows} traces verified, with no model call.")
        if found.withheld:
            say(f"{found.withheld} more have no label, and are as they were written.")
        if found.files:
            say(f"{found.files} file(s) match their checksums.")
        if found.graded_by_model:
            say(
                f"A model graded {found.graded_by_model} of them. Those were replayed, and their stored verdicts stand."
            )
    raise typer.Exit(int(not found.ok))


def profile(
    out: AnyData,
    model: Annotated[
        str | None, typer.Option(help="Default: the recipe's checker, or else its injector. Logs have none.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="Only this source: its name, or <benchmark>/<system>.")] = None,
    to: Annotated[
        Path | None,
        typer.Option(help="The file to write. Default: one a source, in profiles/ of the run or the notes."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="Failures to label for each source, at one call each.")] = 200,
    notes: Notes = None,
    budget_usd: Annotated[
        float | None, typer.Option(min=0, help="For logs: the most to spend, over all reruns.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Have a model label the natural failures of a run or of logs, and write a profile from them."""
    from ...flows.judges.log_profile import write_log_profiles
    from ...flows.judges.profile import write_profiles
    from ...shards.corpus import NOTES, other_data
    from ...shards.dataset import Dataset
    from ..output.terminal import ProgressLine, print_json, say

    with ProgressLine():
        if corpus := other_data(out, notes):
            notes = notes or corpus.root / NOTES
            found = write_log_profiles(
                corpus, notes, model=model, source=source, to=to, limit=limit, budget_usd=budget_usd
            )
        elif notes or budget_usd is not None:
            raise InputError("--notes and --budget-usd are for logs. A run has its own store, and its recipe's budget.")
        else:
            found = write_profiles(Dataset(out), model=model, source=source, to=to, limit=limit)
        written = list(found)
    if as_json:
        print_json([{"source": name, "profile": made, "path": made and path} for name, made, path in written])
    for name, made, path in () if as_json else written:
        counts = ", ".join(f"{code} {share.weight:g}" for code, share in made.modes.items()) if made else ""
        by = (made and made.labelled_by) or ""
        how = (
            "labelled in review" + ", or model-labelled" * (by != "review")
            if by.split(" ")[0] == "review"
            else "model-labelled"
        )
        say(
            f"{name}: {counts} ({how}).\nTo use it, give that source `profile: {path.resolve()}`."
            if made
            else f"{name}: the model named no error."
        )
    if not any(made for _, made, _ in written):
        fix = "Name logs with runs that are known to have failed." if corpus else "Run more tasks, or harder ones."
        raise WarmstartError(f"There is no labelled natural failure to learn from. {fix}")


COMMANDS = (status, show, verify, profile)
