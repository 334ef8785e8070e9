"""Plain HTTP to a server on this machine, through the standard library, which loads faster than httpx2."""

import socket
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from urllib.parse import quote, urlsplit

from arreio.providers.transport import CONNECT_SECONDS, Broken, NoConnection, Response, Silence, Sockets

BLOCK_BYTES = 1 << 16
IDLE_SECONDS = 4.0
"""Servers commonly drop an idle connection after five, which could cross with the next request."""


class Loopback:
    """The `Transport` for a local server. It keeps idle connections for the next request."""

    hint = ""

    def __init__(self, host: str, port: int, headers: Mapping[str, str], sockets: Sockets) -> None:
        self._address = host, port
        self._headers = dict(headers)
        self._sockets = sockets
        self._idle: deque[tuple[HTTPConnection, float]] = deque()

    def send(self, url: str, content: bytes | None, patience: float) -> Response:
        parts = urlsplit(url)
        query = f"?{parts.query}" if parts.query else ""
        target = quote(f"{parts.path or '/'}{query}", "%/?:@!$&'()*+,;=")
        connection = self._reuse() or self._connect()
        try:
            with _translating_errors():
                connection.sock.settimeout(patience)
                with suppress(ConnectionError):  # A server may refuse a large request before reading it all.
                    connection.request("GET" if content is None else "POST", target, content, self._headers)
                answer = connection.getresponse()
        except BaseException:
            connection.close()
            raise
        headers = {name.lower(): value for name, value in answer.getheaders()}
        return Response(answer.status, headers, _body(answer), lambda: self._release(connection, answer))

    def close(self) -> None:
        while connection := self._reuse():
            connection.close()

    def _connect(self) -> HTTPConnection:
        connection = HTTPConnection(*self._address, timeout=CONNECT_SECONDS)
        try:
            connection.connect()
        except OSError as error:
            raise NoConnection(str(error)) from error
        self._sockets.add(connection.sock)
        return connection

    def _reuse(self) -> HTTPConnection | None:
        with suppress(IndexError):  # `pop` is atomic, so no two threads get the same connection.
            while True:
                connection, since = self._idle.pop()
                if time.monotonic() - since < IDLE_SECONDS and _is_quiet(connection.sock):
                    return connection
                connection.close()
        return None

    def _release(self, connection: HTTPConnection, answer: HTTPResponse) -> None:
        is_reusable = (answer.isclosed() or answer.length == 0) and not answer.will_close
        answer.close()
        if is_reusable:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()


def _body(answer: HTTPResponse) -> Iterator[bytes]:
    is_empty = True
    with _translating_errors():
        while block := answer.read1(BLOCK_BYTES):
            is_empty = False
            yield block
    is_unframed = answer.length is None and not answer.chunked
    if answer.length or (is_unframed and is_empty and answer.status == 200):
        raise Broken("the server hung up before the end of its answer")


def _is_quiet(connection: socket.socket) -> bool:
    """An idle connection with anything to read has been closed, or is out of step."""
    try:
        connection.setblocking(False)
        connection.recv(1, socket.MSG_PEEK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise Silence from error
    except (OSError, HTTPException) as error:
        raise Broken(str(error) or type(error).__name__) from error
