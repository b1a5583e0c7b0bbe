"""Runs in the sandbox: serves the gateway's API on loopback, and passes each request to the host."""

from __future__ import annotations

import base64
import contextlib
import http.client
import itertools
import select
import socket
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from typing import Any

from .processes import background

MAX_BODY = 32 << 20


class Exchange:
    """One request of the program's, from its arrival until its reply is handed over."""

    def __init__(self, request: tuple[str, bytes], client: socket.socket) -> None:
        self.request = request
        self.client = client
        self.reply: dict[str, Any] = {}
        self.replied = threading.Event()

    def deserted(self) -> bool:
        try:
            return bool(select.select([self.client], [], [], 0)[0]) and not self.client.recv(1, socket.MSG_PEEK)
        except (OSError, ValueError):
            return True


class Relay:
    """The program's only way out."""

    def __init__(self, send: Callable[..., None]) -> None:
        self.send = send
        self.exchanges: dict[int, Exchange] = {}
        self.numbers = itertools.count()
        self.lock = threading.Lock()
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.clients: set[socket.socket] = set()
        self.clients_changed = threading.Condition()
        self.closed = False
        self.accepted = 0

    def accept(self) -> None:
        while select.select([self.listener], [], []):
            with self.clients_changed:
                if self.closed:
                    return
                client, address = self.listener.accept()
                self.clients.add(client)
                self.accepted += 1
            try:
                background(self.attend, client, address)
            except RuntimeError:  # The program has used up the processes. It stays a client, which is a doubt.
                client.close()

    def attend(self, client: socket.socket, address: Any) -> None:
        with client, contextlib.suppress(Exception):  # A client that hangs up, or talks nonsense, is its own affair.
            Handler(client, address, self)  # pyright: ignore[reportArgumentType]
        with self.clients_changed:
            self.clients.remove(client)
            self.clients_changed.notify()

    def quiet(self) -> bool:
        """Whether no request is still on its way, which would pass for the next episode's."""
        with self.clients_changed:
            idle = self.clients_changed.wait_for(lambda: not self.clients, 1)
            return idle and not select.select([self.listener], [], [], 0)[0] and not self.exchanges

    def relay(self, method: str, path: str, body: bytes, kind: str, client: socket.socket) -> dict[str, Any] | None:
        """Ask the host. A client that timed out and sends the same body again takes over its first request."""
        with self.lock:
            same = (n for n, each in self.exchanges.items() if each.request == (path, body) and each.deserted())
            number = next(same, None)
            if number is None:
                number = next(self.numbers)
                self.exchanges[number] = Exchange((path, body), client)
                self.send(body, type="request", id=number, method=method, path=path, content_type=kind)
            exchange = self.exchanges[number]
            exchange.client = client
        exchange.replied.wait()
        with self.lock:
            if exchange.client is not client or exchange.deserted():
                return None
            return self.exchanges.pop(number).reply

    def answer(self, reply: dict[str, Any]) -> None:
        exchange = self.exchanges[reply["id"]]
        exchange.reply = reply
        exchange.replied.set()

    def close(self) -> None:
        with self.clients_changed:
            if not self.closed:
                self.closed = True
                self.listener.shutdown(socket.SHUT_RDWR)


class Handler(BaseHTTPRequestHandler):
    """Takes one HTTP request from the program."""

    server: Relay  # pyright: ignore[reportIncompatibleVariableOverride]
    wbufsize = -1  # Each write wakes the program, so a small reply goes in one.

    def do_POST(self) -> None:
        body, kind = self.body(), self.headers.get("Content-Type", "application/json")
        if body is None:
            # The host ends the episode: a framework would swallow an HTTP error, and carry on.
            reply = self.server.relay("OVERSIZE", self.path, b"", kind, self.connection)
        else:
            reply = self.server.relay(self.command, self.path, body, kind, self.connection)
        if reply:
            data = base64.b64decode(reply["body"])
            self.send_response_only(reply["status"])  # A `Date` or `Server` header would differ in a replay.
            self.send_header("Content-Type", reply["content_type"])
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def body(self) -> bytes | None:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            size = int(self.headers.get("Content-Length", 0))
            return self.rfile.read(size) if 0 <= size <= MAX_BODY else None
        body = bytearray()
        while True:
            size = int(self.rfile.readline(100).split(b";")[0], 16)
            if not 0 <= size <= MAX_BODY - len(body):
                return None
            body += self.rfile.read(size + 2)[:size]
            if not size:
                return bytes(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Stdio belongs to the relay."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def call(port: int, frame: dict[str, Any], tick: Callable[[], None]) -> tuple[int, str, bytes]:
    """Waits for the server to start, and with no method does no more. The host keeps the time."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        began = time.monotonic()
        while not connection.sock:
            try:
                connection.connect()
            except ConnectionRefusedError:
                time.sleep(min(0.001 + (time.monotonic() - began) / 10, 0.02))
        if not frame["method"]:
            return 204, "text/plain", b""
        tick()  # Only now, so that a server starts at the same time by its clock, however soon the request came.
        headers = {"Content-Type": frame["content_type"]}
        connection.request(frame["method"], frame["path"], base64.b64decode(frame["body"]), headers)
        response = connection.getresponse()
        if len(body := response.read(MAX_BODY + 1)) > MAX_BODY:
            raise ValueError(f"its reply is over {MAX_BODY >> 20} MB")
        return response.status, response.getheader("Content-Type", "application/json"), body
