"""Where a command wants to connect, and connecting there from the host."""

import ipaddress
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from arreio.core.patterns import lazy_pattern

CONNECT_SECONDS = 30
_AUTHORITY = lazy_pattern(r"(?:\[([0-9a-f:.]{2,45})\]|([a-z0-9_][a-z0-9_.-]{0,252}?)\.?)(?::(\d{1,5}))?")


class Destination(Struct, frozen=True):
    """A host and a port."""

    host: str
    port: int

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return _ip(self.host).is_loopback or _ip(self.host).is_unspecified
        return self.host == "localhost" or self.host.endswith(".localhost")

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def name(self) -> str:
        """What leave is given for. Each port of this machine is a service of its own."""
        return self.authority if self.is_loopback or self.port not in (80, 443) else self.host

    @property
    def spellings(self) -> set[str]:
        """All by which a rule may name it."""
        is_usual = self.host in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
        hosts = ("localhost", "127.0.0.1", "::1") if is_usual else (self.host,)
        return {form for host in hosts for form in (host, Destination(host, self.port).authority)}


Refusal = Callable[[Destination, str], str]
"""Given where to and the address, if it is in the clear: why not, or nothing. It may wait for the user."""


def destination_in(authority: str, default_port: int) -> Destination | None:
    """An address has one spelling, so that 0x7f.1 or 2130706433 cannot slip past a rule."""
    found = _AUTHORITY.fullmatch(authority.rpartition("@")[2].lower())
    if not found or not 0 < (port := int(found[3] or default_port)) < 65536:
        return None
    host = found[1] or found[2]
    with suppress(OSError):
        host = socket.inet_ntoa(socket.inet_aton(host))
    with suppress(ValueError):
        host = str(_ip(host))
    return Destination(host, port)


def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address


def connect_to(destination: Destination) -> socket.socket:
    """Leave for a name is no leave for this machine, or for a cloud's metadata, wherever DNS points it."""
    host = "localhost" if destination.host.endswith(".localhost") else destination.host
    failure = OSError(f"{host} has no address")
    for *_, (address, *_) in socket.getaddrinfo(host, destination.port, type=socket.SOCK_STREAM):
        ip = _ip(str(address))
        is_near = ip.is_loopback or ip.is_link_local or ip.is_unspecified
        if is_near and not (destination.is_loopback or str(ip) == host or _is_in_hosts_file(host)):
            failure = OSError(f"{host} leads to {ip}, which needs leave by that address")
            continue
        try:
            return socket.create_connection((str(address), destination.port), CONNECT_SECONDS)
        except OSError as error:
            failure = error
    raise failure


def _is_in_hosts_file(host: str) -> bool:
    with suppress(OSError):
        return host in Path("/etc/hosts").read_text(errors="replace").lower().split()
    return False
