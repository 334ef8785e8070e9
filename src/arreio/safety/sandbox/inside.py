"""The sandbox's private network, as the harness reaches it."""

import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from arreio.core.patterns import lazy_pattern

# A socket stays in the network where it was made, whoever holds it. This makes one for each byte it reads.
_MAKER = """
import _socket as s, sys
line = s.socket(fileno=0)
while family := line.recv(1):
    try:
        made = s.socket(family[0])
        line.sendmsg([b"."], [(s.SOL_SOCKET, s.SCM_RIGHTS, made.fileno().to_bytes(4, sys.byteorder))])
        made.close()
    except OSError:
        line.send(b"!")
"""
_LISTENING = lazy_pattern(r"^ *\d+: (\w+):([0-9A-F]{4}) \w+:\w+ 0A ", re.MULTILINE)


def listening(process: int | str) -> dict[int, str]:
    """In that process's network: each port, with an address at which it answers."""
    found: dict[int, str] = {}
    for table, counts in (("tcp6", "sockstat6"), ("tcp", "sockstat")):
        with suppress(OSError):
            # The kernel is slow to list even an empty table.
            if re.search(r"TCP6?: inuse 0\b", Path(f"/proc/{process}/net/{counts}").read_text()):
                continue
            for packed, port in _LISTENING.findall(Path(f"/proc/{process}/net/{table}").read_text()):
                found[int(port, 16)] = _address(packed)
    return found


def _address(packed: str) -> str:
    raw = b"".join(int(packed[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(packed), 8))
    if len(raw) == 16 and not raw.startswith(bytes(10) + b"\xff\xff"):
        return "::1"
    return socket.inet_ntoa(raw[-4:]) if any(raw[-4:]) else "127.0.0.1"


class PrivateNetwork:
    """Makes sockets in the network of the sandbox's first process."""

    def __init__(self, enter: Sequence[str], process: int) -> None:
        self._process = process
        self._lock = threading.Lock()
        self._line, theirs = socket.socketpair()
        with theirs:
            self._maker = subprocess.Popen(
                [*enter, os.path.realpath(sys.executable), "-ISc", _MAKER],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
                start_new_session=True,
            )

    def new_socket(self, family: int = socket.AF_INET) -> socket.socket:
        with self._lock:
            self._line.send(bytes([family]))
            _, descriptors, _, _ = socket.recv_fds(self._line, 1, 1)
        if not descriptors:
            raise OSError("the sandbox's network cannot be reached")
        os.set_inheritable(descriptors[0], False)
        return socket.socket(fileno=descriptors[0])

    def ports(self) -> dict[int, str]:
        return listening(self._process)

    def connect(self, port: int) -> socket.socket | None:
        """`None` if nothing listens there."""
        if (address := self.ports().get(port)) is None:
            return None
        made = self.new_socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        if made.connect_ex((address, port)):
            made.close()
            return None
        return made

    def close(self) -> None:
        self._line.close()
        self._maker.kill()
        self._maker.wait()
