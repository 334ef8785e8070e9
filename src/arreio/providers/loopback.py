"""Plain HTTP to a server on this machine. httpx2 and `http.client` would load TLS, for nothing."""

import socket
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from urllib.parse import quote, urlsplit

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from arreio.providers.transport import CONNECT_SECONDS, Broken, NoConnection, Response, Send, Silence, Sockets

BLOCK_BYTES = 1 << 16
MAX_HEAD_BYTES = 1 << 20
IDLE_SECONDS = 4.0
"""Servers commonly drop an idle connection after five, which could cross with the next request."""


class Loopback:
    """The `Transport` for a local server. It keeps idle connections for the next request."""

    hint = ""

    def __init__(self, host: str, port: int, headers: Mapping[str, str], sockets: Sockets) -> None:
        self._address = host.encode(), port
        own = {"host": f"[{host}]:{port}" if ":" in host else f"{host}:{port}", "accept-encoding": "identity"}
        every = own | {name.lower(): value for name, value in headers.items()}
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in every.items())
        self._sockets = sockets
        self._idle: deque[tuple[socket.socket, float]] = deque()

    def send(self, url: str, content: bytes | None, patience: float) -> Response:
        return self._send_on(self._reuse() or self._connect(), url, content, patience)

    def on_open_connection(self) -> Send | None:
        connection = self._reuse()
        return partial(self._send_on, connection) if connection else None

    def close(self) -> None:
        while connection := self._reuse():
            connection.close()

    def _send_on(
        self, connection: socket.socket, url: str, content: bytes | None, patience: float
    ) -> Response:
        parts = urlsplit(url)
        query = f"?{parts.query}" if parts.query else ""
        target = quote(f"{parts.path or '/'}{query}", "%/?:@!$&'()*+,;=")
        method, length = ("GET", "") if content is None else ("POST", f"content-length: {len(content)}\r\n")
        head = f"{method} {target} HTTP/1.1\r\n{self._headers}{length}\r\n"
        answer = _Answer(connection)
        try:
            with _translating_errors():
                connection.settimeout(patience)
                with suppress(ConnectionError):  # A server may refuse a large request before reading it all.
                    connection.sendall(head.encode() + (content or b""))
                answer.read_head()
        except BaseException:
            connection.close()
            raise
        return Response(
            answer.status, answer.headers, answer.body(), lambda: self._release(connection, answer)
        )

    def _connect(self) -> socket.socket:
        try:
            # As text, the host would load the codec for international names.
            connection = socket.create_connection(self._address, CONNECT_SECONDS)  # type: ignore[arg-type]
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except OSError as error:
            raise NoConnection(str(error)) from error
        self._sockets.add(connection)
        return connection

    def _reuse(self) -> socket.socket | None:
        with suppress(IndexError):  # `pop` is atomic, so no two threads get the same connection.
            while True:
                connection, since = self._idle.pop()
                if time.monotonic() - since < IDLE_SECONDS and _is_quiet(connection):
                    return connection
                connection.close()
        return None

    def _release(self, connection: socket.socket, answer: "_Answer") -> None:
        if answer.is_whole and answer.keeps_connection:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()


class _Answer:
    """One response as it arrives. The parser calls the methods that begin with `on_`."""

    def __init__(self, connection: socket.socket) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        self.is_whole = False
        self.keeps_connection = False
        self._connection = connection
        self._blocks: list[bytes] = []
        self._parser = HttpResponseParser(self)
        # As lenient as httpx2. The dangers are those of a proxy, which this is not.
        self._parser.set_dangerous_leniencies(
            lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )

    def on_message_begin(self) -> None:
        if self.is_whole:
            raise Broken("a second answer")

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:  # Lower ones only announce the real answer.
            self.status, self.keeps_connection = status, self._parser.should_keep_alive()

    def on_body(self, block: bytes) -> None:
        self._blocks.append(block)

    def on_message_complete(self) -> None:
        self.is_whole = bool(self.status)

    def read_head(self) -> None:
        size = 0
        while not self.status:
            if size > MAX_HEAD_BYTES:
                raise Broken("its headers are over 1 MB")
            if not (count := self._receive()):
                raise Broken("the server hung up without an answer")
            size += count

    def body(self) -> Iterator[bytes]:
        is_empty = True
        with _translating_errors():
            while self._blocks or (not self.is_whole and self._receive()):
                blocks, self._blocks = self._blocks, []
                is_empty = is_empty and not blocks
                yield from blocks
        is_framed = "content-length" in self.headers or "transfer-encoding" in self.headers
        if not self.is_whole and (is_framed or (is_empty and self.status == 200)):
            raise Broken("the server hung up before the end of its answer")

    def _receive(self) -> int:
        received = self._connection.recv(BLOCK_BYTES)
        try:
            self._parser.feed_data(received)
        except (HttpParserError, HttpParserUpgrade) as error:
            if not self.is_whole:
                raise Broken(f"it is not HTTP: {error}") from error
            self.keeps_connection = False  # More followed the answer.
        return len(received)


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
    except OSError as error:
        raise Broken(str(error) or type(error).__name__) from error
