"""The embedded model as a provider. A server that has left in the meantime is started again."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.messages import JsonObject
from arreio.providers.embedded import catalogue, store
from arreio.providers.embedded.daemon import Running, ServerLaunch, serving
from arreio.providers.embedded.fetch import fetch
from arreio.providers.http import Server
from arreio.providers.identify import Identified
from arreio.providers.wire import Chunk, ModelOptions, Provider, Request, Target


class Embedded:
    """A model that Arreio serves by itself, in a process that outlives the command."""

    protocol = "openai"

    def __init__(self, options: ModelOptions, idle_seconds: float, emit: Emit, cancel: Cancel) -> None:
        entry = store.find(options.model) or fetch(options.model, emit, cancel)
        if not options.model and entry.name == catalogue.FALLBACK:
            emit(Notice(catalogue.SMALL_TASKS_ONLY))
        self._options = replace(options, model=entry.name)
        self._launch = ServerLaunch(entry, options.context_window, idle_seconds)
        with serving(self._launch, emit, cancel) as running:
            self._running = running
            self._chat = self._open(running, emit)
        self.info = replace(
            self._chat.info, provider="embedded", alternatives=tuple(each.name for each in store.entries())
        )

    def stream(self, request: Request, cancel: Cancel) -> Iterator[Chunk]:
        notices: list[Notice] = []

        def keep(event: object) -> None:
            if isinstance(event, Notice):
                notices.append(event)

        with serving(self._launch, keep, cancel) as running:
            if running != self._running:
                self._chat.close()
                self._running, self._chat = running, self._open(running, keep)
            yield from notices
            yield from self._chat.stream(request, cancel)

    def envelope(self) -> JsonObject:
        return self._chat.envelope()

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        return self._chat.count_tokens(texts)

    def close(self) -> None:
        self._chat.close()

    def _open(self, running: Running, emit: Emit) -> Provider:
        headers = {"authorization": f"Bearer {running.key}"}
        server = Server(running.url, headers, "Run `arreio models stop`, then try again.")
        return Identified(server).open(self._options, emit)


def open_embedded(target: Target, options: ModelOptions, emit: Emit, cancel: Cancel) -> Provider:
    if not target.may_fetch and not store.find(options.model):
        raise ArreioError(
            "No server is running and no model is ready. Start a server, or run `arreio models pull`."
        )
    return Embedded(options, target.idle_seconds, emit, cancel)
