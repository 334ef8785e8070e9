"""The embedded model as a provider. A server that has left in the meantime is started again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Event, Notice
from arreio.core.messages import JsonObject
from arreio.providers.embedded import catalogue, daemon, store
from arreio.providers.embedded.engines import unused_gpu
from arreio.providers.embedded.fetch import fetch
from arreio.providers.embedded.launch import Running, ServerLaunch
from arreio.providers.embedded.slot import Slot
from arreio.providers.embedded.speed import measure_speed
from arreio.providers.identify import Identified
from arreio.providers.openai import request_body
from arreio.providers.wire import (
    Checkup,
    Chunks,
    Embedding,
    ModelOptions,
    Provider,
    ReplyEnd,
    Request,
    Target,
)


class Embedded:
    """A model that Arreio serves by itself, in a process that outlives the command."""

    protocol = "openai"

    def __init__(self, options: ModelOptions, settings: Embedding, emit: Emit, cancel: Cancel) -> None:
        entry = store.find(options.model) or fetch(options.model, settings, emit, cancel)
        if not options.model and entry.name == catalogue.FALLBACK:
            emit(Notice(catalogue.SMALL_TASKS_ONLY))
        self._options = replace(options, model=entry.name)
        self._launch = ServerLaunch(entry, options.context_window, settings)
        with daemon.serving(self._launch, emit, cancel) as running:
            self._open(running, emit)
        self.info = replace(
            self._chat.info,
            provider="embedded",
            address="",
            alternatives=tuple(each.name for each in store.entries()),
        )

    def stream(self, request: Request, cancel: Cancel) -> Chunks:
        seen: list[Event] = []
        with self._slot(seen.append, cancel) as slot:
            yield from (each for each in seen if isinstance(each, Notice))
            slot.prepare(
                request_body(self.envelope(), request), request.fixed_messages, cancel, request.is_aside
            )
            for chunk in self._chat.stream(request, cancel):
                if isinstance(chunk, ReplyEnd):
                    cached = max(chunk.usage.cached_tokens - slot.tokens_read, 0)
                    chunk = replace(chunk, usage=replace(chunk.usage, cached_tokens=cached))
                yield chunk

    def check_up(self, cancel: Cancel) -> Checkup:
        with self._slot(lambda _: None, cancel) as slot:
            slot.put_away(cancel)
            speed = measure_speed(self._server, cancel)
        engine = self._running.engine
        return Checkup(speed, engine.label, self._launch.entry.why, unused_gpu(engine))

    def envelope(self) -> JsonObject:
        return self._chat.envelope()

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        return self._chat.count_tokens(texts)

    def close(self) -> None:
        self._chat.close()

    @contextmanager
    def _slot(self, emit: Emit, cancel: Cancel) -> Iterator[Slot]:
        with daemon.serving(self._launch, emit, cancel) as running, daemon.holding_slot(self._launch, cancel):
            if running != self._running:
                self._chat.close()
                self._open(running, emit)
            yield Slot(
                daemon.folder_for(self._launch), running, self._server, self._launch.settings.cache_bytes
            )

    def _open(self, running: Running, emit: Emit) -> None:
        self._running, self._server = running, running.connect()
        self._chat: Provider = Identified(self._server).open(self._options, emit)


def open_embedded(target: Target, options: ModelOptions, emit: Emit, cancel: Cancel) -> Provider:
    if not target.may_fetch and not store.find(options.model):
        raise ArreioError(
            "No server is running and no model is ready. Start a server, or run `arreio models pull`."
        )
    return Embedded(options, target.embedding, emit, cancel)
