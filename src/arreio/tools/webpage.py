"""Fetching a page as text. A redirect is followed only within the host that was approved."""

import re
import time
from collections.abc import Mapping

import httpx2
import socksio

from arreio.core.errors import ToolError
from arreio.core.tools import ToolContext, ToolOutput
from arreio.core.version import __version__
from arreio.storage.proxies import proxy_fault, proxy_hint

MAX_BYTES = 5_000_000
MAX_REDIRECTS = 5
SECONDS = 30


def host_of(written: str) -> str:
    return _host(_url(written))


def _url(written: str) -> httpx2.URL:
    try:
        scheme = "http" if re.match(r"\s*(localhost|127\.0\.0\.1):\d", written) else "https"
        url = httpx2.URL(written.strip() if "://" in written else f"{scheme}://{written.strip()}")
        if url.scheme in ("http", "https") and re.fullmatch(r"[\w.:-]+", _host(url)):
            return url
    except (httpx2.InvalidURL, UnicodeError):
        pass
    raise ToolError("url must be an http or https address. For a file, use Read.")


def _host(url: httpx2.URL) -> str:
    return url.raw_host.decode().lower().rstrip(".")


def in_the_sandbox(written: str, servers: Mapping[int, int]) -> httpx2.URL | None:
    """The address on the host, if it is that of a server that a command started."""
    url = _url(written)
    port = url.port or (443 if url.scheme == "https" else 80)
    if _host(url) in ("localhost", "127.0.0.1", "::1", "0.0.0.0") and port in {*servers, *servers.values()}:
        return url.copy_with(host="127.0.0.1", port=servers.get(port, port))
    return None


def fetch(written: str, context: ToolContext, servers: Mapping[int, int]) -> ToolOutput:
    own = in_the_sandbox(written, servers)
    url, deadline = own or _url(written), time.monotonic() + SECONDS
    if not own and (fault := proxy_fault()):
        raise ToolError(f"{fault} Tell the user.")
    try:
        with httpx2.Client(
            timeout=SECONDS, trust_env=not own, headers={"user-agent": f"arreio/{__version__}"}
        ) as client:
            for _ in range(MAX_REDIRECTS + 1):
                with client.stream("GET", url) as response:
                    if response.next_request is None:
                        return _page(response, deadline, context)
                    target = response.next_request.url
                inside = in_the_sandbox(str(target), servers) if own else None
                if not inside and (own or _host(target) != _host(url)):
                    return ToolOutput(f"It redirects to another host. To follow, fetch {target}")
                url = inside or target
    except (httpx2.HTTPError, httpx2.InvalidURL, socksio.SOCKSError) as error:
        raise ToolError(f"Could not fetch it: {error}{proxy_hint()}") from error
    raise ToolError("It redirects in circles. Try another address.")


def _page(response: httpx2.Response, deadline: float, context: ToolContext) -> ToolOutput:
    content = bytearray()

    def check_limits() -> None:
        context.cancel.check()
        if len(content) > MAX_BYTES or time.monotonic() > deadline:
            raise ToolError(f"The page is over 5 MB, or took over {SECONDS} s. Try a smaller one.")

    for block in response.iter_bytes():
        content += block
        check_limits()
    kind = response.headers.get("content-type", "")
    if b"\0" in content[:8192]:
        raise ToolError(f"It is not text ({kind}). Download it with Bash.")
    text = content.decode(response.encoding or "utf-8", "replace")
    if "html" in kind:
        from arreio.tools.page_text import as_markdown

        text = as_markdown(text, check_limits)
    return ToolOutput(
        text if response.is_success else f"HTTP {response.status_code}\n{text[:500]}", not response.is_success
    )
