"""The server of the viewer and the review. It answers the pages that it served, on loopback, and nobody else."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote

from pydantic import ValidationError

from ...core.errors import InputError, log
from ...core.text import Json
from ..browsing.row_index import NotListed
from .labelling_session import LabellingSession
from .one_file import PAGES
from .review_routes import answer
from .review_session import ReviewSession
from .viewer import ReviewStart, Viewer

MAX_BODY = 16_384
_KINDS = {".html": "html", ".css": "css", ".js": "javascript"}
_CLOSED = (
    "A blind review is under way, so no label is shown until each of its traces has a pick. "
    "To look sooner, stop `warmstart view` and start it again."
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class PageServer(ThreadingHTTPServer):
    """Serves a viewer, with any review that is started from it, or else one review and nothing more."""

    def __init__(self, served: Viewer | ReviewSession | LabellingSession, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port} ({error.strerror}). Give another --port, or none to get a free one."
            ) from None
        self.served, self.url = served, f"http://127.0.0.1:{self.server_port}/"
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]

    @property
    def review(self) -> ReviewSession | LabellingSession | None:
        return self.served.review if isinstance(self.served, Viewer) else self.served


class _Handler(BaseHTTPRequestHandler):
    server: PageServer  # pyright: ignore[reportIncompatibleVariableOverride]
    timeout = 30

    def do_GET(self) -> None:
        host, length = self.headers["Host"], self.headers.get("Content-Length", "0")
        # Another site can point its own name at loopback, or post to us from its page.
        if host not in self.server.hosts or self.headers["Origin"] not in (None, f"http://{host}"):
            return self._json(403, {"error": f"Open the page at {self.server.url}"})
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY):
            return self._json(413, {"error": f"A request may hold {MAX_BODY} bytes."})
        try:
            path, _, query = self.path.partition("?")
            parts = [unquote(part) for part in path.split("/")[1:]]
            return self._route(parts, dict(parse_qsl(query)), self.rfile.read(int(length)))
        except ValidationError as error:
            first = error.errors()[0]
            return self._json(400, {"error": ": ".join([*map(str, first["loc"][:1]), first["msg"]])})
        except NotListed as error:
            return self._json(404, {"error": str(error)})
        except InputError as error:
            return self._json(400, {"error": str(error)})
        except OSError as error:
            return self._json(500, {"error": f"{error}. Mend that, and try again."})
        except Exception as error:
            log.exception(f"Answering {self.path} failed.")
            return self._json(500, {"error": f"That failed, with {error!r}. The terminal has the details."})

    do_POST = do_GET

    def _route(self, path: list[str], query: dict[str, str], body: bytes) -> None:
        if not isinstance(viewer := self.server.served, Viewer):
            return self._review(path, body)
        match self.command, *path:
            case _, "review", first, *rest:
                return self._review([first, *rest], body)
            case "GET", name if self._is_page(name := name or "view.html"):
                return self._page(name)
            case _ if viewer.is_closed:
                return self._json(403, {"error": _CLOSED, "reviewing": True})
            case "GET", "api", *rest:
                return self._json(200, viewer.answer(rest, query))
            case "POST", "api", "review":
                viewer.start_review(ReviewStart.model_validate_json(body, strict=True))
                return self._json(200, {})
        raise NotListed("There is no such page.")

    def _review(self, path: list[str], body: bytes) -> None:
        if self.command == "GET" and len(path) == 1 and self._is_page(name := path[0] or "review.html"):
            return self._page(name)
        if not (review := self.server.review):
            raise NotListed("No review has been started here. Start one from the viewer's Review tab.")
        status, reply = answer(review, self.command, path, body)
        return self._json(
            status, reply | ({"viewer": True} if path == ["traces"] and review is not self.server.served else {})
        )

    def _is_page(self, name: str) -> bool:
        return name in [file.name for file in PAGES.iterdir()]

    def _page(self, name: str) -> None:
        self._send(200, f"text/{_KINDS[(PAGES / name).suffix]}", (PAGES / name).read_bytes())

    def _json(self, status: int, value: Json) -> None:
        self._send(status, "application/json", json.dumps(value).encode())

    def _send(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        with suppress(ConnectionError):  # The reader has moved on.
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal keeps showing the address."""
