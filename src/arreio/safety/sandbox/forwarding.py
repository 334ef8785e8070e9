"""Opening the sandbox's servers to the user, on the host's loopback only."""

import socket
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from arreio.safety.sandbox.inside import PrivateNetwork
from arreio.safety.sandbox.splice import Listener, splice

POLL_SECONDS = 0.4
MAX_SERVERS = 64
FIRST_EPHEMERAL_PORT = 32768


class Forwarder:
    """Gives each port that listens inside a port on the host: the same one, unless that is taken."""

    def __init__(
        self, network: PrivateNetwork, own_ports: Collection[int], announce: Callable[[str], None]
    ) -> None:
        """`own_ports` are the proxy's, which lead out and not in."""
        self.is_command_running = False
        self._network = network
        self._own_ports = own_ports
        self._announce = announce
        self._listeners: dict[int, Listener] = {}
        self._lock = threading.Lock()
        self._is_closed = threading.Event()
        threading.Thread(target=self._poll, daemon=True).start()

    def refresh(self) -> dict[int, int]:
        """The host's port for each one inside."""
        with self._lock:
            own = set(self._own_ports)
            ports = (
                set() if self._is_closed.is_set() else self._network.ports().keys() - own - {*self._own_ports}
            )
            for port in self._listeners.keys() - ports:
                self._listeners.pop(port).close()
            for port in sorted(ports - self._listeners.keys())[: MAX_SERVERS - len(self._listeners)]:
                # A test suite's servers take any free port, and are gone with the command.
                if port < FIRST_EPHEMERAL_PORT or not self.is_command_running:
                    self._open(port)
            return {port: each.port for port, each in self._listeners.items()}

    def close(self) -> None:
        self._is_closed.set()
        self.refresh()

    def _poll(self) -> None:
        while not self._is_closed.wait(POLL_SECONDS):
            self.refresh()

    def _open(self, port: int) -> None:
        for wanted in (port, 0):
            with suppress(OSError):
                listener = self._listeners[port] = Listener(
                    socket.socket(), wanted, partial(self._serve, port)
                )
                moved = "" if wanted else f" (port {port} is not free on this machine)"
                self._announce(f"A server in the sandbox is at http://127.0.0.1:{listener.port}{moved}")
                return

    def _serve(self, port: int, client: socket.socket) -> None:
        if port not in self._own_ports and (server := self._network.connect(port)):
            with server:
                splice(client, server)
