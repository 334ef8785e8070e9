"""Plain HTTP/1.1 to a server on this machine, straight over a socket.

Importing an HTTP library, even the standard one, is a large part of start-up, and a local server
needs none of what it adds: TLS, proxies, compression or cookies.
"""

import io
import re
import socket
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from urllib.parse import quote, urlsplit

from arreio.providers.transport import CONNECT_SECONDS, Broken, NoConnection, Response, Silence, Sockets

BLOCK_BYTES = 1 << 16
MAX_HEAD_BYTES = 100_000
IDLE_SECONDS = 4.0
"""Servers commonly drop an idle connection after five, which could cross with the next request."""

_CUT_OFF = "the server hung up before the end of its answer"


class Loopback:
    def __init__(self, host: str, port: int, headers: Mapping[str, str], sockets: Sockets) -> None:
        self._address = host, port
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._sockets = sockets
        self._idle: deque[tuple[_Connection, float]] = deque()

    def send(self, url: str, content: bytes | None, patience: float) -> Response:
        parts = urlsplit(url)
        target = quote(f"{parts.path or '/'}{'?' * bool(parts.query)}{parts.query}", "%/?:@!$&'()*+,;=")
        head = f"{'GET' if content is None else 'POST'} {target} HTTP/1.1\r\nhost: {parts.netloc}\r\n"
        head += f"accept: */*\r\naccept-encoding: identity\r\n{self._headers}"
        head += "" if content is None else f"content-length: {len(content)}\r\n"
        connection = self._reuse() or self._connect()
        try:
            status, headers = connection.exchange(f"{head}\r\n".encode() + (content or b""), patience)
        except BaseException:
            connection.close()
            raise
        return Response(status, headers, connection.body(status, headers), lambda: self._release(connection))

    def close(self) -> None:
        while connection := self._reuse():
            connection.close()

    def _connect(self) -> "_Connection":
        try:
            opened = socket.create_connection(self._address, CONNECT_SECONDS)
        except OSError as error:
            raise NoConnection(str(error)) from error
        self._sockets.add(opened)
        with suppress(OSError):  # macOS refuses this once the server has hung up, which the read reports.
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return _Connection(opened)

    def _reuse(self) -> "_Connection | None":
        with suppress(IndexError):  # `pop` is atomic, so no two threads get the same connection.
            while True:
                connection, since = self._idle.pop()
                if time.monotonic() - since < IDLE_SECONDS and connection.is_quiet():
                    return connection
                connection.close()
        return None

    def _release(self, connection: "_Connection") -> None:
        if connection.is_reusable:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()


class _Connection:
    def __init__(self, opened: socket.socket) -> None:
        self.is_reusable = False
        """Whether the last answer was read to its end, and the server will take another request."""
        self._socket = opened
        self._reader = io.BufferedReader(opened.makefile("rb", 0), BLOCK_BYTES)
        self._stays_open = False

    def exchange(self, request: bytes, patience: float) -> tuple[int, dict[str, str]]:
        self.is_reusable = False
        with _translating_errors():
            self._socket.settimeout(patience)
            with suppress(ConnectionError):  # A server may refuse a large request before it has read it all.
                self._socket.sendall(request)
            while True:
                if not (start := re.match(rb"HTTP/1\.([01]) (\d{3})\b", self._line())):
                    raise Broken("the answer is not HTTP")
                status, headers = int(start[2]), self._fields()
                if status >= 200:
                    break
        self._stays_open = start[1] == b"1" and "close" not in headers.get("connection", "").lower()
        return status, headers

    def body(self, status: int, headers: Mapping[str, str]) -> Iterator[bytes]:
        with _translating_errors():
            if status in (204, 304):
                pass
            elif "chunked" in headers.get("transfer-encoding", "").lower():
                yield from self._chunks()
            elif (length := headers.get("content-length")) is not None:
                if not re.fullmatch(r"[0-9]{1,18}", length):
                    raise Broken("the answer's length is not a number")
                yield from self._exactly(int(length))
            else:
                yield from iter(self._reader.read1, b"")
                return
        self.is_reusable = self._stays_open

    def is_quiet(self) -> bool:
        """An idle connection with anything to read has been closed, or is out of step."""
        try:
            self._socket.setblocking(False)
            self._socket.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return not self._reader.peek(1)
        except OSError:
            pass
        return False

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def _chunks(self) -> Iterator[bytes]:
        while written := re.fullmatch(rb"([0-9a-fA-F]{1,16})[ \t]*(;.*)?", self._line()):
            if not (size := int(written[1], 16)):
                self._fields()
                return
            yield from self._exactly(size)
            if self._line():
                break
        raise Broken("a chunk of the answer is malformed")

    def _exactly(self, size: int) -> Iterator[bytes]:
        while size:
            if not (block := self._reader.read1(min(size, BLOCK_BYTES))):
                raise Broken(_CUT_OFF)
            size -= len(block)
            yield block

    def _fields(self) -> dict[str, str]:
        fields, size = {}, 0
        while line := self._line():
            if (size := size + len(line)) > MAX_HEAD_BYTES:
                raise Broken("the answer's headers are too long")
            name, _, value = line.decode("latin-1").partition(":")
            fields[name.lower()] = value.strip()
        return fields

    def _line(self) -> bytes:
        line = self._reader.readline(MAX_HEAD_BYTES)
        if not line.endswith(b"\n"):
            raise Broken(_CUT_OFF if len(line) < MAX_HEAD_BYTES else "the answer is not HTTP")
        return line.rstrip(b"\r\n")


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise Silence from error
    except OSError as error:
        raise Broken(str(error)) from error
