"""From the user's choices, or none, to a provider that is ready for a prompt."""

from collections.abc import Sequence
from functools import partial

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import ArreioError
from arreio.core.events import Emit
from arreio.providers.embedded.store import is_hub_name, is_local_model
from arreio.providers.http import Server
from arreio.providers.identify import PREFERRED_MODEL, START_IT, Identified
from arreio.providers.registry import opener_for
from arreio.providers.wire import ModelOptions, Provider, Target


def connect(target: Target, options: ModelOptions, emit: Emit, cancel: Cancel) -> Provider:
    """A hosted API is contacted only when `target` names it. A key in the environment is not enough."""
    if target.provider or target.base_url:
        name = target.provider or "openai"
    elif found := _discover(target.discovery_ports, options.model, cancel):
        return found.open(options, emit)
    elif options.model and not (is_hub_name(options.model) or is_local_model(options.model)):
        raise ArreioError(
            f"No running local server has the model {options.model!r}. Start its server, name its "
            "--provider, or give a hub repository, a GGUF file or a safetensors folder."
        )
    else:
        name = "embedded"
    # Connecting cannot be woken, so it happens where it can be abandoned.
    return ThreadTask(partial(opener_for(name), target, options, emit, cancel)).result(cancel)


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
    server = Server(f"http://127.0.0.1:{port}", {}, START_IT)
    try:
        return Identified(server)
    except ArreioError:
        server.close()
        return None
