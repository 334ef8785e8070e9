"""HTTP through httpx2, for whatever may need TLS, a proxy or a password."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
import socksio

from arreio.core.errors import ArreioError
from arreio.providers.transport import CONNECT_SECONDS, Broken, NoConnection, Response, Silence, Sockets
from arreio.storage.proxies import proxy_fault, proxy_hint


def check_url(url: str) -> None:
    try:
        httpx2.URL(url)
    except httpx2.InvalidURL as error:
        raise ValueError(str(error)) from error


class Remote:
    """The `Transport` for any address that `Loopback` cannot serve."""

    def __init__(self, headers: Mapping[str, str], sockets: Sockets, has_tls: bool, may_proxy: bool) -> None:
        self._sockets = sockets
        self.hint = proxy_hint() if may_proxy else ""
        if may_proxy and (fault := proxy_fault()):
            raise ArreioError(fault)
        # Loading certificates is a sizeable part of start-up.
        self._client = httpx2.Client(headers=headers, verify=has_tls, trust_env=may_proxy)

    def send(self, url: str, content: bytes | None, patience: float) -> Response:
        with _translating_errors():
            request = self._client.build_request(
                "GET" if content is None else "POST",
                url,
                content=content,
                timeout=httpx2.Timeout(patience, connect=CONNECT_SECONDS),
                extensions={"trace": self._remember_socket},
            )
            response = self._client.send(request, stream=True)
        return Response(response.status_code, response.headers, _blocks(response), response.close)

    def on_open_connection(self) -> None:
        return None  # The library does not say whether it has one.

    def close(self) -> None:
        self._client.close()

    def _remember_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.add(details["return_value"].get_extra_info("socket"))


def _blocks(response: httpx2.Response) -> Iterator[bytes]:
    with _translating_errors():
        yield from response.iter_bytes()


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, socksio.SOCKSError) as error:
        raise NoConnection(str(error)) from error
    except httpx2.TimeoutException as error:
        raise Silence from error
    except httpx2.HTTPError as error:
        raise Broken(str(error)) from error
