"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Out = Annotated[Path, typer.Argument(metavar="OUT", help="A recipe's `out` folder.")]
Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A run's `out`, a Who&When Pro release, Who&When logs, or other tools' logs."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SandboxOption = Annotated[
    Literal["docker", "apptainer", "process"] | None, typer.Option(help="`process` has no isolation.")
]
