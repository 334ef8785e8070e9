"""An HTTP proxy that lets a command reach only the hosts that it has leave for. It never opens TLS."""

import base64
import re
import socket
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from arreio.safety.sandbox.destinations import (
    CONNECT_SECONDS,
    Destination,
    Refusal,
    connect_to,
    destination_in,
)
from arreio.safety.sandbox.inside import PrivateNetwork, listening
from arreio.safety.sandbox.splice import splice

MAX_HEAD_BYTES = 65536
_REQUEST = re.compile(r"CONNECT (\S+) HTTP/1\.[01]|([A-Z]+) http://([^/?#\s]+)(\S*) (HTTP/1\.[01])")


def serve(client: socket.socket, refusal: Refusal, network: PrivateNetwork | None) -> None:
    client.settimeout(CONNECT_SECONDS)
    (first, *headers), rest = _head(client)
    found = _REQUEST.fullmatch(first)
    destination = found and destination_in(found[1] or found[3], 443 if found[1] else 80)
    if not found or not destination:
        _answer(client, "400 Bad Request", "This proxy takes CONNECT and http:// requests.")
        return
    is_tunnel, path = bool(found[1]), "/" + (found[4] or "").removeprefix("/")
    url = "" if is_tunnel else f"http://{destination.authority}{path}"
    server = network.connect(destination.port) if network and destination.is_loopback else None
    if not server and network and destination.is_loopback and destination.port not in listening("self"):
        return  # Nobody is there, as when a server is still starting. That needs no leave.
    if not server and (reason := refusal(destination, url)):
        _answer(client, "403 Forbidden", reason)
        return
    upstream = None if destination.is_loopback else _upstream(destination, is_tunnel)
    try:
        server = server or (_connect_upstream(upstream) if upstream else connect_to(destination))
    except (OSError, ValueError) as error:
        _answer(client, "502 Bad Gateway", f"Cannot reach {destination.name}: {error}")
        return
    with server:
        if is_tunnel and not upstream:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        elif is_tunnel:
            request = [f"CONNECT {destination.authority} HTTP/1.1", f"Host: {destination.authority}"]
            server.sendall(_encoded([*request, *_login(upstream)]))
        else:
            request = [f"{found[2]} {url if upstream else path} {found[5]}", *_for_one_request(headers)]
            server.sendall(_encoded([*request, *_login(upstream)]))
            if upstream:
                _one_exchange(client, server, headers, rest)
                return
        server.sendall(rest)
        if is_tunnel:
            splice(client, server)
        else:
            splice(client, server, lambda: _pass_reply_head(server, client))


def _head(source: socket.socket) -> tuple[list[str], bytes]:
    """Its lines, and what was read past it."""
    content = b""
    while b"\r\n\r\n" not in content:
        if len(content) > MAX_HEAD_BYTES or not (block := source.recv(8192)):
            raise OSError("no whole head")
        content += block
    head, _, rest = content.partition(b"\r\n\r\n")
    if re.search(rb"\r(?!\n)|(?<!\r)\n", head):
        raise OSError("a stray line end")
    return head.decode("latin-1").split("\r\n"), rest


def _encoded(lines: list[str]) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def _for_one_request(headers: list[str]) -> list[str]:
    """A client would send its next request, for whatever host, down a connection that stayed open."""
    if any(each.lower().startswith("upgrade:") for each in headers):
        return [each for each in headers if not each.lower().startswith("proxy-")]
    dropped = ("connection:", "keep-alive:", "proxy-")
    return [*(each for each in headers if not each.lower().startswith(dropped)), "Connection: close"]


def _pass_reply_head(server: socket.socket, client: socket.socket) -> None:
    (status, *headers), rest = _head(server)
    is_final = not re.match(r"\S+ 1", status)
    client.sendall(_encoded([status, *(_for_one_request(headers) if is_final else headers)]) + rest)


def _one_exchange(client: socket.socket, upstream: socket.socket, headers: list[str], rest: bytes) -> None:
    """Another proxy would take a second request to any host, so only the first one's body is sent on."""
    lengths = [
        each.partition(":")[2].strip() for each in headers if each.lower().startswith("content-length:")
    ]
    is_chunked = any(each.lower().startswith("transfer-encoding") for each in headers)
    if is_chunked or len(lengths) > 1 or not all(map(str.isdecimal, lengths)):
        _answer(client, "411 Length Required", "Send one Content-Length, or use HTTPS.")
        return
    left = int(lengths[0]) if lengths else 0
    while left > 0 and (block := (rest or client.recv(1 << 16))[:left]):
        upstream.sendall(block)
        left, rest = left - len(block), b""
    upstream.settimeout(None)
    _pass_reply_head(upstream, client)
    while block := upstream.recv(1 << 16):
        client.sendall(block)


def _answer(client: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    client.sendall(
        _encoded([f"HTTP/1.1 {status}", f"Content-Length: {len(body)}", "Connection: close"]) + body
    )


def _upstream(destination: Destination, is_tunnel: bool) -> str | None:
    """The user's own proxy."""
    proxies = getproxies_environment()
    address = proxies.get("https" if is_tunnel else "http") or proxies.get("all")
    if not address or proxy_bypass_environment(destination.authority, proxies):
        return None
    return address if "://" in address else f"http://{address}"


def _connect_upstream(address: str) -> socket.socket:
    parts = urlsplit(address)
    if parts.scheme != "http":
        raise OSError(f"the user's proxy is {parts.scheme}, and not http. Use allow_network=true")
    return socket.create_connection((parts.hostname, parts.port or 80), CONNECT_SECONDS)


def _login(address: str | None) -> list[str]:
    parts = urlsplit(address or "")
    pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return (
        [f"Proxy-Authorization: Basic {base64.b64encode(pair.encode()).decode()}"] if parts.username else []
    )
