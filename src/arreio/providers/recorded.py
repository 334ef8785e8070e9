"""Reusing a model's earlier replies, so that an eval pays only for the requests that have changed."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.events import TextDelta, ThinkingDelta
from arreio.core.messages import JsonObject
from arreio.providers.registry import request_body_for
from arreio.providers.wire import Chunks, Provider, ReplyEnd, Request
from arreio.storage.files import write_atomically
from arreio.storage.folders import make_private

FORMAT_VERSION = 1


class _Reply(Struct):
    """One whole reply, as it is kept."""

    text: str
    thinking: str
    end: ReplyEnd


class Recorded:
    """A provider that answers from a folder where it can. Only a request at temperature 0 or with a seed."""

    def __init__(self, provider: Provider, folder: Path) -> None:
        self.info = provider.info
        self._provider = provider
        self._folder = folder

    @property
    def protocol(self) -> str:
        return self._provider.protocol

    def stream(self, request: Request, cancel: Cancel) -> Chunks:
        body_of = request_body_for(self.protocol)
        if body_of is None or (request.temperature != 0 and request.seed is None):
            yield from self._provider.stream(request, cancel)
            return
        key = sha256(msgspec.json.encode(body_of(self.envelope(), request), order="sorted")).hexdigest()
        path = self._folder / f"{key[:32]}.{FORMAT_VERSION}.json"
        if reply := _read(path):
            yield from (ThinkingDelta(reply.thinking), TextDelta(reply.text), reply.end)
        else:
            yield from self._recording(request, cancel, path)

    def envelope(self) -> JsonObject:
        return self._provider.envelope()

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        return self._provider.count_tokens(texts)

    def close(self) -> None:
        self._provider.close()

    def _recording(self, request: Request, cancel: Cancel, path: Path) -> Chunks:
        text, thinking = [], []
        for chunk in self._provider.stream(request, cancel):
            match chunk:
                case TextDelta():
                    text.append(chunk.text)
                case ThinkingDelta():
                    thinking.append(chunk.text)
                case ReplyEnd():
                    make_private(self._folder)
                    reply = _Reply("".join(text), "".join(thinking), chunk)
                    write_atomically(path, msgspec.json.encode(reply))
            yield chunk


def _read(path: Path) -> _Reply | None:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=_Reply)
    return None
