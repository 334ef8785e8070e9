"""Whether a package index keeps its files on another host, so that one answer covers an install."""

import re
from collections.abc import Iterable
from contextlib import suppress

import httpx2

from arreio.safety.sandbox.destinations import Destination, destination_in

MAX_PAGE_BYTES = 500_000
SECONDS = 10
_LINK = re.compile(r"""(?:href=|"url": ?|"tarball": ?)["']?http(s?)://([^/"'\s>]+)""")


def sends_to(index: Destination, pages: Iterable[str], wanted: Destination) -> bool:
    """By the pages that the installer read. Under TLS those are unknown, so a page that any index has."""
    if wanted.is_loopback and not index.is_loopback:
        return False
    for url in pages or [f"https://{index.authority}/simple/pip/"]:
        with suppress(httpx2.HTTPError, httpx2.InvalidURL):
            links = _LINK.findall(_page(url, trusts_proxies=not index.is_loopback))
            if any(destination_in(host, 443 if secure else 80) == wanted for secure, host in links):
                return True
    return False


def _page(url: str, trusts_proxies: bool) -> str:
    with httpx2.stream("GET", url, timeout=SECONDS, trust_env=trusts_proxies) as response:
        content = f'href="{response.headers.get("location", "")}" '.encode()
        for block in response.iter_bytes():
            if len(content := content + block) > MAX_PAGE_BYTES:
                break
    return content.decode(errors="replace")
