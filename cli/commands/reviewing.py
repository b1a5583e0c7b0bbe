"""The command that serves the review page."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from .options import Data


def review(
    data: Data,
    reviewer: Annotated[str, typer.Option(envvar="USER", help="The name that verdicts are saved under.")] = "anonymous",
    sample: Annotated[int, typer.Option(min=1, help="Traces to review, spread over modes and sources.")] = 50,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    out: Annotated[Path | None, typer.Option(help="The folder for verdicts. Default: DATA/audit.")] = None,
) -> None:
    """Serve a local page on which people pick who, when and mode blind, then see the label and rate it."""
    from ...audit.web.review_server import ReviewServer
    from ...audit.web.review_session import ReviewSession
    from ...shards.corpus import NOTES, Corpus
    from ..output.terminal import ProgressLine, say

    with ProgressLine():
        session = ReviewSession(Corpus(data), out or data / NOTES, reviewer, sample)
    with ReviewServer(session, port) as server, suppress(KeyboardInterrupt):
        say(f"Review {len(session.sampled)} traces as {reviewer} at {server.url}")
        say(f"Each verdict is saved at once in {session.folder}. Press Ctrl+C to stop.")
        server.serve_forever()
    say(f"\nTo see the agreement, run: warmstart audit {data}" + (f" --out {out}" if out else ""))


COMMANDS = (review,)
