"""The command that writes traces in another format."""

from pathlib import Path
from typing import Annotated

import typer

from ...shards.formats import FORMATS
from .options import AsJson, Out


def export(
    out: Out,
    format: Annotated[str, typer.Option(help=f"One of {', '.join(FORMATS)}. parquet is the dataset itself.")],
    to: Annotated[str, typer.Option(help="A new or empty folder, or an fsspec URL such as s3://bucket/name.")],
    drop_flagged: Annotated[
        bool, typer.Option("--drop-flagged", help="Leave out what the audit, its judge or the reviewers reject.")
    ] = False,
    notes: Annotated[
        Path | None, typer.Option(help="The folder that `audit` and `review` had as --out. Default: OUT/audit.")
    ] = None,
    with_seeds: Annotated[
        bool, typer.Option("--with-seeds", help="For sft: add the passing runs, in which nothing is wrong.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write the traces in another format."""
    from ...flows import api
    from ..output.audit_summary import print_flags
    from ..output.terminal import ProgressLine, print_json, say

    with ProgressLine():
        done = api.Data(out).export(format, to, drop_flagged=drop_flagged, notes=notes, with_seeds=with_seeds)
    if as_json:
        return print_json(
            done.model_dump(exclude=done.unused_fields() | (set() if drop_flagged else {"dropped", "flags"}))
        )
    if drop_flagged:
        print_flags(done.flags, "Dropped")
    return say(f"Wrote {done.count} traces to {to}.")


COMMANDS = (export,)
