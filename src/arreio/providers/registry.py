"""Every provider, by the name that `--provider` takes. Each loads only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arreio.providers.wire import Opener, RequestBody

PROVIDERS = {
    "ollama": ("named", "open_ollama_server"),
    "openai": ("named", "open_openai_server"),
    "anthropic": ("anthropic", "open_anthropic"),
    "embedded": ("embedded.provider", "open_embedded"),
}
"""A module of this package, and the `Opener` in it."""


def opener_for(name: str) -> "Opener":
    module, function = PROVIDERS[name]
    opener: Opener = getattr(import_module(f"arreio.providers.{module}"), function)
    return opener


def request_body_for(protocol: str) -> "RequestBody | None":
    """A protocol has the name of the provider, and of the module, that first spoke it."""
    if protocol not in PROVIDERS:
        return None
    return getattr(import_module(f"arreio.providers.{protocol}"), "request_body", None)
