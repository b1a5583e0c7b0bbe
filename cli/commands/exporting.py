"""The command that writes traces in another format."""

from pathlib import Path
from typing import Annotated

import typer

from ...shards.formats import FORMATS
from .options import AsJson


def export(
    data: Annotated[
        list[Path], typer.Argument(metavar="OUT|DATA", help="A run's `out`, or any other traces. Several are merged.")
    ],
    format: Annotated[str, typer.Option(help=f"One of {', '.join(FORMATS)}. parquet is the dataset itself.")],
    to: Annotated[str, typer.Option(help="A new or empty folder, or an fsspec URL such as s3://bucket/name.")],
    drop_flagged: Annotated[
        bool, typer.Option("--drop-flagged", help="Leave out what the audit, its judge or the reviewers reject.")
    ] = False,
    notes: Annotated[
        Path | None, typer.Option(help="The folder that `audit` and `review` wrote to. Default: DATA/audit.")
    ] = None,
    with_seeds: Annotated[
        bool, typer.Option("--with-seeds", help="For sft: add the passing runs, in which nothing is wrong.")
    ] = False,
    version: Annotated[
        str | None, typer.Option(help="Stamp the export as this version, such as 1.0.0, and add its checksums.")
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Write the split `test` with no labels, and its answers apart.")
    ] = False,
    answers: Annotated[
        str | None, typer.Option(help="With --public: the answers' folder. Default: TO-answers.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the traces in another format, or merge several DATA into a release."""
    from ...flows import api
    from ..output.audit_summary import print_flags
    from ..output.terminal import ProgressLine, print_json, say

    with ProgressLine():
        done = api.Data(data[0]).export(
            format,
            to,
            drop_flagged=drop_flagged,
            notes=notes,
            with_seeds=with_seeds,
            merge=data[1:],
            version=version,
            public=public,
            answers=answers,
        )
    if as_json:
        return print_json(
            done.model_dump(exclude=done.unused_fields() | (set() if drop_flagged else {"dropped", "flags"}))
        )
    if drop_flagged:
        print_flags(done.flags, "Dropped")
    for name, splits in done.inputs.items():
        say(f"From {name}: {', '.join(f'{count} {split}' for split, count in splits.items())}")
    if done.answers:
        say(f"The answers to {sum(done.withheld.values())} test trace(s) are in {done.answers}. Keep them private.")
    seeds = f" and {done.seeds} passing runs" if done.seeds else ""
    return say(f"Wrote {done.count} traces{seeds} to {to}{f', as version {version}' if version else ''}.")


COMMANDS = (export,)
