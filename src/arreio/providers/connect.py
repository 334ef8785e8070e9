"""From the user's choices, or none, to a provider that is ready for a prompt."""

import os
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import ArreioError
from arreio.core.events import Emit
from arreio.core.model import ProviderName
from arreio.providers import ollama
from arreio.providers.embedded.store import find, is_hub_name, is_local_model
from arreio.providers.http import Server, normal_url
from arreio.providers.identify import OPENAI_URL, PREFERRED_MODEL, Identified
from arreio.providers.wire import ModelOptions, Provider

_START_IT = "Start the server, or correct the address (--base-url, OPENAI_BASE_URL)."
_START_OLLAMA = "Start it with `ollama serve`, or correct the address (--base-url, OLLAMA_HOST)."


class Target(Struct, frozen=True):
    provider: ProviderName | None
    base_url: str | None
    discovery_ports: Sequence[int]
    idle_seconds: float
    may_fetch: bool = True


def connect(target: Target, options: ModelOptions, emit: Emit, cancel: Cancel) -> Provider:
    """A hosted API is contacted only when `target` names it. A key in the environment is not enough."""
    if target.provider == "anthropic":
        return ThreadTask(partial(_anthropic, target.base_url, options, emit)).result(cancel)
    if target.provider != "embedded":
        if target.provider or target.base_url:
            return ThreadTask(partial(_named_server, target, options, emit)).result(cancel)
        if found := _discover(target.discovery_ports, options.model, cancel):
            return found.open(options, emit)
        if options.model and not (is_hub_name(options.model) or is_local_model(options.model)):
            raise ArreioError(
                f"No running local server has the model {options.model!r}. Start its server, name its "
                "--provider, or give a hub repository, a GGUF file or a safetensors folder."
            )
    if not target.may_fetch and not find(options.model):
        raise ArreioError(
            "No server is running and no model is ready. Start a server, or run `arreio models pull`."
        )
    from arreio.providers.embedded.provider import Embedded

    return Embedded(options, target.idle_seconds, emit, cancel)


def _key(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _anthropic(base_url: str | None, options: ModelOptions, emit: Emit) -> Provider:
    from arreio.providers.anthropic import DEFAULT_URL, Anthropic

    key = _key("ANTHROPIC_API_KEY")
    if not key and not base_url:
        raise ArreioError("Anthropic needs a key. Set ANTHROPIC_API_KEY.")
    if not options.model:
        raise ArreioError("Name an Anthropic model with --model or ARREIO_MODEL.")
    headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    server = Server(normal_url(base_url or DEFAULT_URL), headers, "Check the network and --base-url.")
    return Anthropic(server, options.model, options, emit)


def _named_server(target: Target, options: ModelOptions, emit: Emit) -> Provider:
    if target.provider == "ollama":
        url = normal_url(target.base_url or "127.0.0.1", ollama.DEFAULT_PORT)
        found = Identified(Server(url, {}, _START_OLLAMA), "ollama")
        if not found.is_ollama:
            raise ArreioError(f"{found.server.address} is not an Ollama. Try --provider openai.")
        return found.open(options, emit)
    key = _key("OPENAI_API_KEY")
    if not key and not target.base_url:
        raise ArreioError("OpenAI needs a key. Set OPENAI_API_KEY, or give --base-url for a local server.")
    headers = {"authorization": f"Bearer {key}"} if key else {}
    return Identified(Server(normal_url(target.base_url or OPENAI_URL), headers, _START_IT)).open(
        options, emit
    )


def _discover(ports: Sequence[int], model: str | None, cancel: Cancel) -> Identified | None:
    """The first loopback server that has the model. Whatever holds these ports never gets a key."""
    if model and is_local_model(model):
        return None
    probes = [ThreadTask(partial(_identify_port, port)) for port in ports]
    servers = [found for probe in probes if (found := probe.result(cancel))]
    best = next((found for found in servers if found.has(model or PREFERRED_MODEL)), None)
    if best is None and not model:
        best = next((found for found in servers if found.usable_models()), None)
    for found in servers:
        if found is not best:
            found.server.close()
    return best


def _identify_port(port: int) -> Identified | None:
    server = Server(f"http://127.0.0.1:{port}", {}, _START_IT)
    try:
        return Identified(server)
    except ArreioError:
        server.close()
        return None
