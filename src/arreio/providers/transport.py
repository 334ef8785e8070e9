"""What `Server` needs of an HTTP client, and the three ways in which one fails."""

import socket
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Protocol

from msgspec import Struct

CONNECT_SECONDS = 3.0


class NoConnection(Exception):
    """The request was never sent."""


class Silence(Exception):
    """The server took the connection, then said nothing for too long."""


class Broken(Exception):
    """The answer was cut off, or was not HTTP."""


class Response(Struct, frozen=True):
    """A reply whose headers have come and whose body is still to be read. The caller closes it."""

    status: int
    headers: Mapping[str, str]
    """Looked up by lower-case name."""
    blocks: Iterator[bytes]
    """The body, as it arrives."""
    close: Callable[[], None]

    def read(self) -> bytes:
        return b"".join(self.blocks)


Send = Callable[[str, bytes | None, float], Response]


class Transport(Protocol):
    """Sends requests for a `Server`, which need not know what HTTP library is behind it."""

    hint: str
    """What else could keep a connection from being made."""

    def send(self, url: str, content: bytes | None, patience: float) -> Response:
        """A POST, or without content a GET. It follows no redirect, and any thread may call it."""

    def on_open_connection(self) -> Send | None:
        """`send` for one request, if that can be done without connecting."""

    def close(self) -> None: ...


class Sockets(weakref.WeakSet[socket.socket]):
    """Every connection that a transport has open."""

    def hang_up(self) -> None:
        """Wakes a blocked read, and tells the server to stop generating."""
        for connection in list(self):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
