"""Every protocol, by the name of its module. Each loads only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arreio.providers.wire import RequestBody

PROTOCOLS = ("openai", "responses", "anthropic", "ollama")


def request_body_for(protocol: str) -> "RequestBody | None":
    if protocol not in PROTOCOLS:
        return None
    request_body: RequestBody = import_module(f"arreio.providers.{protocol}").request_body
    return request_body
