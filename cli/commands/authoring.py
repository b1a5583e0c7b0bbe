"""The commands for people who write a benchmark or a system."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from .options import AsJson, SandboxOption


def list_(as_json: AsJson = False) -> None:
    """List the built-in benchmarks, systems and modes, and what each needs."""
    from ...flows.catalogue import catalogue
    from ..output.terminal import OUT, print_json, say, table

    if as_json:
        return print_json(catalogue())
    for title, entries in catalogue().items():
        rows = [[", ".join(cell) if isinstance(cell, list) else cell or "" for cell in e.values()] for e in entries]
        listed = table([title[:-1].title(), *(name.title() for name in list(entries[0])[1:])], rows)
        for column, cells in zip(listed.columns, zip(*rows, strict=True), strict=True):  # A name stays whole.
            column.min_width = max((len(word) for cell in cells for word in cell.split()), default=0)
        OUT.print(listed)
        say()
    return None


def check(
    card: Annotated[str, typer.Argument(metavar="CARD", help="A benchmark or system card, or a built-in name.")],
    data: Annotated[Path | None, typer.Option(help="For a benchmark: a local copy.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="For a benchmark: check only this many tasks.")] = None,
    model: Annotated[
        str | None,
        typer.Option(help="For a system: a LiteLLM id or a YAML file with a model's settings, in place of a stand-in."),
    ] = None,
    sandbox: SandboxOption = None,
    as_json: AsJson = False,
) -> None:
    """Check that a benchmark or a system will work, before you pay for a run."""
    from ...flows.card_check import check_card
    from ..output.checks import print_checks
    from ..output.terminal import print_json

    findings = check_card(card, sandbox=sandbox or "docker", data=data, limit=limit, model=model)
    print_json(findings) if as_json else print_checks(findings)
    raise typer.Exit(int(any(finding.ok is False for finding in findings)))


def new(
    kind: Annotated[Literal["benchmark", "system"], typer.Argument(metavar="benchmark|system")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="It also names the new folder.")],
) -> None:
    """Write a starter that passes `check`."""
    from ...flows.new_card import write_starter
    from ..output.terminal import say

    card = write_starter(kind, name, Path(name))
    say(f"Wrote {card.parent}/. Edit it, and then:\n  warmstart check {shlex.quote(str(card))}")


COMMANDS = (list_, new, check)
