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
    out: Annotated[Path | None, typer.Option(help="The folder for verdicts and labels. Default: DATA/audit.")] = None,
) -> None:
    """Serve a local page on which people pick who, when and mode blind, then see the label and rate it.

    For logs that have no label, what people pick becomes the label.
    """
    from ...audit.web.labelling_session import LabellingSession, session_for
    from ...audit.web.review_server import ReviewServer
    from ...shards.corpus import NOTES, Corpus
    from ...shards.formats.logs.verdict_files import HOW_TO_GIVE_VERDICTS
    from ..output.terminal import ProgressLine, say

    with ProgressLine():
        corpus = Corpus(data, needs_labels=False)
        session = session_for(corpus, out or corpus.root / NOTES, reviewer, sample)
    labelling = isinstance(session, LabellingSession)
    if labelling:
        counts = session.counts
        left_out = {"passed": "that passed", "labelled": "that came with a label", "empty": "with no messages"}
        said = ", ".join(f"{counts[name]} {words}" for name, words in left_out.items() if counts[name])
        say(f"{counts['failed']} run(s) failed." + f" Left out: {said}." * bool(said))
        if counts["unknown"]:
            say(f"{counts['unknown']} have no verdict. They come last, and you say whether each failed.")
            say(HOW_TO_GIVE_VERDICTS)
    with ReviewServer(session, port) as server, suppress(KeyboardInterrupt):
        verb, nouns, saved = ("Label", "runs", "label") if labelling else ("Review", "traces", "verdict")
        say(f"{verb} {len(session.sampled)} {nouns} as {reviewer} at {server.url}")
        say(f"Each {saved} is saved at once in {session.folder}. Press Ctrl+C to stop.")
        server.serve_forever()
    if labelling:
        say(f"\nTo make a profile of the labels, run: warmstart profile {data}" + (f" --notes {out}" if out else ""))
    else:
        say(f"\nTo see the agreement, run: warmstart audit {data}" + (f" --out {out}" if out else ""))


COMMANDS = (review,)
