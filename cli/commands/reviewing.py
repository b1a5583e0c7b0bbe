"""The commands that serve pages: the viewer, and the review alone."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from ...core.errors import InputError, log
from .options import Data

VIEW_PORT = 7655
"""Tried first, so that an address which was shared or kept still opens another day."""


def view(
    data: Data,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="Traces, attempts or seeds, each by its id or the start of it."),
    ] = None,
    to: Annotated[
        Path | None, typer.Option(help="Write them, or else all traces, to this HTML file, and serve nothing.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=f"0 takes a free one. Default: {VIEW_PORT}, if it is free.")
    ] = None,
    notes: Annotated[
        Path | None, typer.Option(help="The folder of reviews, and of the labels of logs. Default: DATA/audit.")
    ] = None,
) -> None:
    """Browse the funnel, traces, attempts and seeds on a local page. It works while a run is going on."""
    from ...audit.browsing.row_index import RowIndex
    from ...audit.web.page_server import PageServer
    from ...audit.web.viewer import Viewer
    from ..output.terminal import ProgressLine, say

    if to:
        return _write_file(data, ids or [], to, notes)
    with ProgressLine(), RowIndex(data, notes) as index:
        named = [index.now.require(name) for name in ids or ()]
        try:
            server = PageServer(Viewer(index, notes), VIEW_PORT if port is None else port)
        except InputError:
            if port is not None:
                raise
            server = PageServer(Viewer(index, notes), 0)
        with server, suppress(KeyboardInterrupt):
            say(f"View {data} at {server.url}")
            for kind, row in named:
                say(f"  {server.url}#/{kind[:-1]}/{quote(row.id, safe='')}")
            say("Press Ctrl+C to stop.")
            server.serve_forever()
    return None


def _write_file(data: Path, ids: list[str], to: Path, notes: Path | None) -> None:
    from ...audit.browsing.row_index import DataRows
    from ...audit.web.one_file import one_file
    from ...core.files import write_atomically
    from ..output.terminal import ProgressLine, say

    if to.suffix.casefold() not in (".html", ".htm") or to.is_dir():
        raise InputError(f"--to {to} does not name an HTML file. Name one such as traces.html.")
    with ProgressLine():
        (rows := DataRows(data, notes)).read(texts=False)
        chosen = [*{each[1].id: each for each in map(rows.require, ids or rows.rows["traces"])}.values()]
        page = one_file(rows, chosen)
        if page.warning:
            log.warning(page.warning)
    try:
        write_atomically(to, page.html.encode())
    except OSError as error:
        raise InputError(f"Cannot write {to}: {error.strerror}. Give --to another file.") from None
    say(f"Wrote {len(chosen)} run(s) to {to}, with their labels. It opens in a browser, with no server.")


def review(
    data: Data,
    reviewer: Annotated[str, typer.Option(envvar="USER", help="The name that verdicts are saved under.")] = "anonymous",
    sample: Annotated[int, typer.Option(min=1, help="Traces to review, spread over modes and sources.")] = 50,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    out: Annotated[
        Path | None, typer.Option("--out", "--notes", help="The folder for verdicts and labels. Default: DATA/audit.")
    ] = None,
) -> None:
    """Serve a local page on which people pick who, when and mode blind, then see the label and rate it.

    For logs that have no label, what people pick becomes the label.
    """
    from ...audit.web.labelling_session import LabellingSession, session_for
    from ...audit.web.page_server import PageServer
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
    with PageServer(session, port) as server, suppress(KeyboardInterrupt):
        verb, nouns, saved = ("Label", "runs", "label") if labelling else ("Review", "traces", "verdict")
        say(f"{verb} {len(session.sampled)} {nouns} as {reviewer} at {server.url}")
        say(f"Each {saved} is saved at once in {session.folder}. Press Ctrl+C to stop.")
        server.serve_forever()
    purpose, command = ("make a profile of the labels", "profile") if labelling else ("see the agreement", "audit")
    say(f"\nTo {purpose}, run: warmstart {shlex.join([command, str(data), *['--notes', str(out)] * bool(out)])}")


COMMANDS = (view, review)
