"""Chosen traces, attempts or seeds as one HTML file, which holds the viewer and needs no server."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.store import DamagedFile
from ...core.text import Json
from ..browsing.listed_row import ListedRow, RowKind
from ..browsing.row_details import details_of
from ..browsing.row_index import KINDS, DataRows
from .viewer_page_data import about, details_on_page, logged_run_on_page

PAGES = Path(__file__).with_name("pages")
MOST_ROWS = 200
"""A browser holds all of the file in memory, images included."""

_IMPORT = re.compile(r'^import .* from "\./(.+)";\n', re.MULTILINE)


class SavedPage(NamedTuple):
    """The file's text, and what to tell whoever is about to send it."""

    html: str
    warning: str | None


def one_file(data: DataRows, rows: Sequence[tuple[RowKind, ListedRow]], *, with_logs: bool = True) -> SavedPage:
    """Without `with_logs`, it leaves out the requests, and the runs beside a fork's own two."""
    if not 0 < len(rows) <= MOST_ROWS:
        raise InputError(
            f"One file holds 1 to {MOST_ROWS} rows, and {len(rows):,} were chosen. "
            "Name some by their ids, or filter the table in `warmstart view` and save that."
        )
    answers: Json = {}
    listed: dict[str, list[Json]] = {kind: [] for kind in KINDS}
    for kind, row in rows:
        found = details_of(data, kind, row)
        found = found if with_logs else replace(found, log=[], notes=[])
        page = answers[f"{kind}/{row.id}"] = details_on_page(data, found)
        listed[kind].append(page["row"])
        for number, entry in enumerate(page["log"]):
            if entry.get("is_branch") and not entry["is_shown"]:
                with suppress(DamagedFile):  # Its button then says that it is not in the file.
                    answers[f"{kind}/{row.id}/{number}"] = logged_run_on_page(found, number)
    private = sorted({page["row"]["source"] for page in answers.values() if page.get("shareable") is False})
    warning = f"The file holds tasks of {', '.join(private)}, which may not be reshared." if private else None
    answers |= {kind: {"rows": own, "total": len(own), "page": 1, "pages": 1} for kind, own in listed.items()}
    answers["about"] = about(data) | {"counts": {kind: len(own) for kind, own in listed.items()}, "reading": False}
    return SavedPage(_page(answers), warning)


def _page(answers: Json) -> str:
    page = (PAGES / "view.html").read_text(encoding="utf-8")
    sheets = re.findall(r'<link rel="stylesheet" href="(.+)">', page)
    style, script = "".join((PAGES / name).read_text(encoding="utf-8") for name in sheets), _bundled("view.js", set())
    policy = (
        f"default-src 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # With no `<` in it, nothing that a trace holds can end its element.
    stored = json.dumps({"format": 1, "answers": answers}).replace("<", "\\u003c")
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>\n'
        f'<script type="application/json" id="stored">{stored}</script>\n<script type="module">{script}</script>\n'
    )
    return re.sub(r' *<(link rel="stylesheet"|script ).*\n', "", page).replace("</head>", f"{head}</head>")


def _bundled(name: str, done: set[str]) -> str:
    """A script after those that it imports. They share one scope, so no two may declare the same name."""
    if name in done:
        return ""
    done.add(name)
    text = (PAGES / name).read_text(encoding="utf-8")
    before = "".join(_bundled(imported, done) for imported in _IMPORT.findall(text))
    return before + re.sub(r"^export ", "", _IMPORT.sub("", text), flags=re.MULTILINE)


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
