"""Stands where no model is set up yet, so that a context can still be sized."""

from collections.abc import Sequence

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.model import ModelInfo
from arreio.core.quirks import Quirks
from arreio.providers.wire import Chunks, Request


class AbsentProvider:
    """Has a window, and answers nothing."""

    protocol = ""

    def __init__(self, window: int | None) -> None:
        self.info = ModelInfo("none", "an assumed model", window or Quirks().assumed_window)

    def stream(self, request: Request, cancel: Cancel) -> Chunks:
        raise ArreioError("No model is set up. Start a server, or run `arreio models pull`.")

    def envelope(self) -> JsonObject:
        return {}

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        return None

    def close(self) -> None:
        pass
