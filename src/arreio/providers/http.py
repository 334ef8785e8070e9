"""HTTP for model servers. The only module that knows the client library."""

import ipaddress
import socket
import weakref
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
import msgspec

from arreio.core.cancel import Cancel, Task
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.core.version import __version__
from arreio.providers.faults import Transient, Unreachable, classify

CONNECT_SECONDS = 3.0
ANSWER_SECONDS = 3.0
SILENCE_SECONDS = 1800.0
"""A model on a CPU can read a long prompt for many minutes before its first word."""

T = TypeVar("T")


def normal_url(text: str, default_port: int | None = None) -> str:
    """An address as people type it (`localhost:8080`, a trailing slash) made into a base URL."""
    url = text.strip()
    has_scheme = "://" in url
    try:
        parts = urlsplit(url if has_scheme else f"http://{url}")
        port = parts.port
        if parts.scheme not in ("http", "https") or not parts.netloc:
            raise ValueError("it must start with http:// or https://")
        netloc = parts.netloc if parts.hostname else f"127.0.0.1{parts.netloc}"
        if default_port and not has_scheme and port is None:
            netloc += f":{default_port}"
        url = f"{parts.scheme}://{netloc}{parts.path.rstrip('/').removesuffix('/chat/completions')}"
        httpx2.URL(url)
    except (ValueError, httpx2.InvalidURL) as error:
        raise ArreioError(f"{text!r} is not a server address: {error}. Try http://localhost:8080.") from error
    return url


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


class Server:
    """Connections to one server. Every failure is an `ArreioError` that says whether to retry."""

    def __init__(self, url: str, headers: Mapping[str, str], remedy: str) -> None:
        parts = urlsplit(url)
        self.url = url
        self.host = parts.hostname or ""
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        """For messages: it carries no password."""
        self._remedy = remedy
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise ArreioError("The API key holds a character that no key has. Copy it again.")
        self._client = httpx2.Client(
            headers={"user-agent": f"arreio/{__version__}", "content-type": "application/json", **headers},
            verify=parts.scheme == "https",  # Loading certificates is a sizeable part of start-up.
            trust_env=parts.scheme == "https" or not _is_this_machine(self.host),  # No proxy for loopback.
        )

    def ask(self, url: str, shape: type[T], body: JsonObject | None = None) -> T:
        """A small JSON answer, which must have the given shape."""
        with self._translating_errors(silent=Unreachable):
            response = self._send(url, body, ANSWER_SECONDS)
            with closing(response):
                return self.decode(response.read(), shape)

    def probe(self, url: str, shape: type[T]) -> T | None:
        """As `ask`, but `None` if the server has no such route."""
        try:
            return self.ask(url, shape)
        except Unreachable:
            raise
        except ArreioError:
            return None

    def lines(self, url: str, body: JsonObject, cancel: Cancel) -> Iterator[bytes]:
        """The lines of a streamed answer. JSON may hold U+2028 and its kin, so only LF ends one."""
        with self._streaming(url, body, cancel) as response:
            pieces: list[bytes] = []
            for block in response.iter_bytes():
                *ends, rest = block.split(b"\n")
                for end in ends:
                    if line := b"".join([*pieces, end]).strip():
                        yield line
                    pieces.clear()
                pieces.append(rest)
            if line := b"".join(pieces).strip():
                yield line

    def events(self, url: str, body: JsonObject, cancel: Cancel) -> Iterator[str]:
        """The data of each server-sent event, or the whole body from a server that will not stream."""
        with self._streaming(url, body, cancel) as response:
            if "json" in response.headers.get("content-type", ""):
                yield response.read().decode(errors="replace")
            else:
                yield from (event.data for event in httpx2.EventSource(response, None) if event.data)

    def decode(self, content: str | bytes, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(content, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise Transient(f"{self.address} sent something unreadable ({error}).") from error

    def error_in_stream(self, error: object) -> ArreioError:
        return classify(self.address, 200, error, {})

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _streaming(self, url: str, body: JsonObject, cancel: Cancel) -> Iterator[httpx2.Response]:
        try:
            with self._translating_errors(silent=ArreioError), cancel.waking(self._hang_up):
                # Connecting cannot be woken, so it happens where it can be abandoned.
                response = Task(lambda: self._send(url, body, SILENCE_SECONDS)).result(cancel)
                with closing(response):
                    yield response
        except ArreioError:
            cancel.check()
            raise
        cancel.check()

    def _send(self, url: str, body: JsonObject | None, patience: float) -> httpx2.Response:
        request = self._client.build_request(
            "GET" if body is None else "POST",
            url,
            content=None if body is None else msgspec.json.encode(body),
            timeout=httpx2.Timeout(patience, connect=CONNECT_SECONDS),
            extensions={"trace": self._remember_socket},
        )
        response = self._client.send(request, stream=True)
        if response.is_success:
            return response
        with closing(response):
            explanation: object = response.read()[:10_000].decode(errors="replace")
        with suppress(msgspec.DecodeError, RecursionError):
            explanation = msgspec.json.decode(str(explanation))
        raise classify(self.address, response.status_code, explanation, response.headers)

    @contextmanager
    def _translating_errors(self, silent: type[ArreioError]) -> Iterator[None]:
        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            cause = shorten(str(error).rpartition("] ")[2], 120)
            raise Unreachable(f"Cannot reach {self.address} ({cause}). {self._remedy}") from error
        except httpx2.TimeoutException as error:
            raise silent(f"{self.address} does not answer. {self._remedy}") from error
        except httpx2.SSEError as error:
            raise ArreioError(f"{self.address} is not a model server ({error}). Check --base-url.") from error
        except httpx2.HTTPError as error:
            raise Transient(f"The connection to {self.address} broke ({error}).") from error

    def _remember_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.add(details["return_value"].get_extra_info("socket"))

    def _hang_up(self) -> None:
        """Wakes a blocked read, and tells the server to stop generating."""
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
