"""Accepting connections, and joining two sockets."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

MAX_CONNECTIONS = 512


class Listener:
    """Gives each connection to `serve`, on a thread of its own, until it is closed."""

    def __init__(self, unbound: socket.socket, port: int, serve: Callable[[socket.socket], None]) -> None:
        """Only on loopback. Port 0 is any free one."""
        try:
            unbound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            unbound.bind(("127.0.0.1", port))
            unbound.listen(128)
        except OSError:
            unbound.close()
            raise
        self.port: int = unbound.getsockname()[1]
        self._socket = unbound
        self._serve = serve
        self._room = threading.Semaphore(MAX_CONNECTIONS)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # On Linux, only this wakes `accept`.
        self._socket.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while self._room.acquire():
                threading.Thread(target=self._one, args=[self._socket.accept()[0]], daemon=True).start()

    def _one(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            self._serve(client)
        self._room.release()


def splice(one: socket.socket, other: socket.socket, opening: Callable[[], None] = lambda: None) -> None:
    """Until both have said all that they had to. `opening` passes on the first of what `other` says."""
    for each in (one, other):
        each.settimeout(None)
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    back = threading.Thread(target=_pump, args=(other, one, opening), daemon=True)
    back.start()
    _pump(one, other, lambda: None)
    back.join()


def _pump(source: socket.socket, target: socket.socket, opening: Callable[[], None]) -> None:
    try:
        opening()
        while block := source.recv(1 << 16):
            target.sendall(block)
        target.shutdown(socket.SHUT_WR)
    except OSError:
        for each in (source, target):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
