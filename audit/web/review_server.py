"""The review page's server. It answers the page that it served, on loopback, and nobody else."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...core.errors import InputError
from ...core.text import Json
from .labelling_session import LabellingSession
from .review_routes import answer
from .review_session import ReviewSession

MAX_BODY = 16_384
PAGES = Path(__file__).with_name("pages")
_KINDS = {".html": "html", ".css": "css", ".js": "javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class ReviewServer(ThreadingHTTPServer):
    """Serves one review session over HTTP."""

    def __init__(self, review: ReviewSession | LabellingSession, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port} ({error.strerror}). Give another --port, or none to get a free one."
            ) from None
        self.review, self.url = review, f"http://127.0.0.1:{self.server_port}/"
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer  # pyright: ignore[reportIncompatibleVariableOverride]
    timeout = 30

    def do_GET(self) -> None:
        host, length = self.headers["Host"], self.headers.get("Content-Length", "0")
        # Another site can point its own name at loopback, or post to us from its page.
        if host not in self.server.hosts or self.headers["Origin"] not in (None, f"http://{host}"):
            return self._json(403, {"error": f"Open the review at {self.server.url}"})
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY):
            return self._json(413, {"error": f"A request may hold {MAX_BODY} bytes."})
        try:
            return self._route(self.path.partition("?")[0].split("/")[1:], self.rfile.read(int(length)))
        except ValidationError as error:
            return self._json(400, {"error": error.errors()[0]["msg"]})
        except InputError as error:
            return self._json(400, {"error": str(error)})
        except OSError as error:
            return self._json(500, {"error": f"{error}. Mend that, and try again."})

    do_POST = do_GET

    def _route(self, path: list[str], body: bytes) -> None:
        match self.command, *path:
            case "GET", name if (file := PAGES / (name or "review.html")) in PAGES.iterdir():
                self._send(200, f"text/{_KINDS[file.suffix]}", file.read_bytes())
            case _:
                self._json(*answer(self.server.review, self.command, path, body))

    def _json(self, status: int, value: Json) -> None:
        self._send(status, "application/json", json.dumps(value).encode())

    def _send(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        with suppress(ConnectionError):  # The reviewer has moved on.
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal keeps showing the address."""
