"""What the viewer's page may ask, and the review that can be started from it."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ...core.records import Record
from ...core.text import Json
from ...shards.corpus import NOTES, Corpus
from ..browsing.listed_row import RowKind, RowQuery
from ..browsing.overview import overview
from ..browsing.row_details import RowDetails, details_of
from ..browsing.row_index import KINDS, DataRows, NotListed, RowIndex
from .labelling_session import LabellingSession, session_for
from .one_file import SavedPage, one_file
from .review_session import ReviewSession
from .viewer_page_data import about, details_on_page, logged_run_on_page, table_on_page


class ReviewStart(Record):
    """Who is to review, and how many traces."""

    reviewer: str
    sample: Annotated[int, Field(ge=1)]


class Viewer:
    """Answers from the rows as they are now."""

    def __init__(self, index: RowIndex, notes: Path | None = None) -> None:
        self.review: ReviewSession | LabellingSession | None = None
        self._unpicked: ReviewSession | LabellingSession | None = None
        self._index, self._notes, self._starting = index, notes, threading.Lock()
        # A fork's other runs are asked for one by one.
        self._last_details = lru_cache(1)(self._details)

    @property
    def is_closed(self) -> bool:
        """A review is under way, so no label may be sent: one trace can give away that of another."""
        if (review := self._unpicked) and all(slot["stage"] != "new" for slot in review.overview()["traces"]):
            with self._starting:
                self._unpicked = None if self._unpicked is review else self._unpicked
        return self._unpicked is not None

    def answer(self, path: list[str], query: dict[str, str]) -> Json:
        data = self._index.now
        match path:
            case ["about"]:
                return about(data)
            case ["overview"]:
                return overview(data)
            case ["file", kind] if kind in KINDS:
                return self._file(data, kind, query)._asdict()
            case [kind] if kind in KINDS:
                return table_on_page(data, kind, RowQuery.model_validate(query))
            case [kind, name] if kind in KINDS:
                self._last_details.cache_clear()
                return details_on_page(data, self._last_details(data, kind, name))
            case [kind, name, number] if kind in KINDS and number.isdecimal() and len(number) < 10:
                return logged_run_on_page(self._last_details(data, kind, name), int(number))
        raise NotListed("There is no such page.")

    def _file(self, data: DataRows, kind: RowKind, query: dict[str, str]) -> SavedPage:
        """One row by its `id`, or those that a table's filters leave."""
        if name := query.get("id"):
            return one_file(data, [(kind, self._details(data, kind, name).row)])
        return one_file(data, [(kind, row) for row in data.choose(kind, RowQuery.model_validate(query)).rows])

    def start_review(self, start: ReviewStart) -> None:
        with self._starting:
            corpus = Corpus(self._index.now.path, needs_labels=False)
            self.review = session_for(corpus, self._notes or corpus.root / NOTES, start.reviewer, start.sample)
            self._unpicked = self.review

    @staticmethod
    def _details(data: DataRows, kind: RowKind, name: str) -> RowDetails:
        # A kept attempt has its trace's id, whether or not that is published.
        return details_of(data, *data.require(name, (kind, "attempts") if kind == "traces" else (kind,)))
