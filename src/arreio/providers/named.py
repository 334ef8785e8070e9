"""Opening an Ollama or an OpenAI-compatible server that the user named."""

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit
from arreio.providers import ollama
from arreio.providers.http import Server, normal_url
from arreio.providers.identify import OPENAI_URL, START_IT, Identified
from arreio.providers.wire import ModelOptions, Provider, Target

_START_OLLAMA = "Start it with `ollama serve`, or correct the address (--base-url, OLLAMA_HOST)."


def open_ollama_server(target: Target, options: ModelOptions, emit: Emit, cancel: Cancel) -> Provider:
    url = normal_url(target.base_url or "127.0.0.1", ollama.DEFAULT_PORT)
    found = Identified(Server(url, _bearer(target.api_key), _START_OLLAMA), "ollama")
    if not found.is_ollama:
        raise ArreioError(f"{found.server.address} is not an Ollama. Try --provider openai.")
    return found.open(options, emit)


def open_openai_server(target: Target, options: ModelOptions, emit: Emit, cancel: Cancel) -> Provider:
    key = target.key_or("OPENAI_API_KEY")
    if not key and not target.base_url:
        raise ArreioError("OpenAI needs a key. Set OPENAI_API_KEY, or give --base-url for a local server.")
    server = Server(normal_url(target.base_url or OPENAI_URL), _bearer(key), START_IT)
    return Identified(server).open(options, emit)


def _bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}
