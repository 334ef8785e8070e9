"""HTTP for model servers. The client library loads only for an address that needs it."""

import ipaddress
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.core.version import __version__
from arreio.providers.faults import Loading, Refused, Transient, Unauthorised, Unreachable, classify
from arreio.providers.fields import paths_in
from arreio.providers.streams import event_data, split_lines
from arreio.providers.transport import Broken, NoConnection, Response, Send, Silence, Sockets, Transport

ANSWER_SECONDS = 3.0
FAR_ANSWER_SECONDS = 20.0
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
        if not _is_plain_loopback(url):
            from arreio.providers.remote import check_url

            check_url(url)
    except ValueError as error:
        raise ArreioError(f"{text!r} is not a server address: {error}. Try http://localhost:8080.") from error
    return url


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_plain_loopback(url: str) -> bool:
    """No TLS, no password, and nothing that would have to be escaped."""
    is_plain = re.fullmatch(r"http://[\w.:\[\]]+(/[\w./~-]*)?", url, re.ASCII) is not None
    return is_plain and _is_this_machine(urlsplit(url).hostname or "")


def _open_transport(url: str, headers: Mapping[str, str], sockets: Sockets) -> Transport:
    parts = urlsplit(url)
    host, has_tls = parts.hostname or "", parts.scheme == "https"
    if _is_plain_loopback(url):
        from arreio.providers.loopback import Loopback

        return Loopback(host, 80 if parts.port is None else parts.port, headers, sockets)
    from arreio.providers.remote import Remote

    return Remote(headers, sockets, has_tls, may_proxy=has_tls or not _is_this_machine(host))


class Server:
    """Connections to one server. Every failure is an `ArreioError` that says whether to retry."""

    def __init__(self, url: str, headers: Mapping[str, str], remedy: str, is_far: bool = False) -> None:
        parts = urlsplit(url)
        self.url = url
        self.host = parts.hostname or ""
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        """For messages: it carries no password."""
        self.key_remedy = "It needs a key. Name it with --base-url, and set OPENAI_API_KEY."
        self.renew_headers: Callable[[], Mapping[str, str]] | None = None
        """For a key that may run out."""
        self._remedy = remedy
        self._is_far = is_far
        self._sockets = Sockets()
        self._use_headers(headers)

    def ask(self, url: str, shape: type[T], body: JsonObject | None = None, patience: float = 0) -> T:
        """A small JSON answer, which must have the given shape."""
        with self._translating_errors(silent=Unreachable):
            response = self._send(
                url, body, patience or (FAR_ANSWER_SECONDS if self._is_far else ANSWER_SECONDS)
            )
            with closing(response):
                return self.decode(response.read(), shape)

    def probe(self, url: str, shape: type[T]) -> T | None:
        """As `ask`, but `None` if the server has no such route."""
        try:
            return self.ask(url, shape)
        except (Unreachable, Loading):
            raise
        except ArreioError:
            return None

    def lines(self, url: str, body: JsonObject, cancel: Cancel) -> Iterator[bytes]:
        """The lines of a streamed answer that are not blank."""
        with self._streaming(url, body, cancel) as response:
            yield from filter(None, map(bytes.strip, split_lines(response.blocks)))

    def events(self, url: str, body: JsonObject, cancel: Cancel) -> Iterator[str]:
        """The data of each server-sent event, or the whole body from a server that will not stream."""
        with self._streaming(url, body, cancel) as response:
            kind = response.headers.get("content-type", "").partition(";")[0].strip()
            if "json" in kind:
                yield response.read().decode(errors="replace")
            elif kind.lower() == "text/event-stream":
                yield from event_data(response.blocks)
            else:
                cause = f"Expected response with content type 'text/event-stream', got {kind!r}."
                raise ArreioError(f"{self.address} is not a model server ({cause}). Check --base-url.")

    def decode(self, content: str | bytes, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(content, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise Transient(f"{self.address} sent something unreadable ({error}).") from error

    def error_in_stream(self, error: object) -> ArreioError:
        return classify(self.address, 200, error, {}, self.key_remedy)

    def close(self) -> None:
        self._transport.close()

    @contextmanager
    def _streaming(self, url: str, body: JsonObject, cancel: Cancel) -> Iterator[Response]:
        try:
            with self._translating_errors(silent=ArreioError), cancel.waking(self._sockets.hang_up):
                if send := not self.renew_headers and self._transport.on_open_connection():
                    response = self._send_once(send, url, body, SILENCE_SECONDS)
                else:  # Connecting and renewing a key cannot be woken, so they happen where they can be left.
                    response = ThreadTask(lambda: self._send(url, body, SILENCE_SECONDS)).result(cancel)
                with closing(response):
                    yield response
        except ArreioError:
            cancel.check()
            raise
        cancel.check()

    def _use_headers(self, headers: Mapping[str, str]) -> None:
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                is_the_key = name in ("authorization", "x-api-key")
                what, kind = ("The API key", "key") if is_the_key else (f"The header {name}", "header")
                raise ArreioError(f"{what} holds a character that no {kind} has. Copy it again.")
        own = {"user-agent": f"arreio/{__version__}", "content-type": "application/json"}
        stripped = {name: value.strip() for name, value in headers.items()}
        self._transport = _open_transport(self.url, own | stripped, self._sockets)

    def _send(self, url: str, body: JsonObject | None, patience: float) -> Response:
        try:
            return self._send_once(self._transport.send, url, body, patience)
        except Unauthorised:
            if not self.renew_headers or body is None:
                raise
            self._use_headers(self.renew_headers())
            return self._send_once(self._transport.send, url, body, patience)

    def _send_once(self, send: Send, url: str, body: JsonObject | None, patience: float) -> Response:
        response = send(url, None if body is None else msgspec.json.encode(body), patience)
        if 200 <= response.status < 300:
            return response
        with closing(response):
            explanation: object = response.read()[:10_000].decode(errors="replace")
        with suppress(msgspec.DecodeError, RecursionError):
            explanation = msgspec.json.decode(str(explanation))
        error = classify(self.address, response.status, explanation, response.headers, self.key_remedy)
        if isinstance(error, Refused):
            error.fields = paths_in(body or {})
        raise error

    @contextmanager
    def _translating_errors(self, silent: type[ArreioError]) -> Iterator[None]:
        try:
            yield
        except NoConnection as error:
            cause, hint = shorten(str(error).rpartition("] ")[2], 120), self._transport.hint
            raise Unreachable(f"Cannot reach {self.address} ({cause}). {self._remedy}{hint}") from error
        except Silence as error:
            raise silent(f"{self.address} does not answer. {self._remedy}") from error
        except Broken as error:
            raise Transient(f"The connection to {self.address} broke ({error}).") from error
