"""A model on an OpenAI-compatible server, spoken to by chat completions or by the Responses API."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.model import ModelInfo
from arreio.providers import openai
from arreio.providers.faults import NeedsResponses, NoSuchRoute, Transient
from arreio.providers.http import Server
from arreio.providers.wire import Chunks, ModelOptions, Request


class _Tokens(Struct):
    """The answer of `/tokenize`."""

    tokens: list[int]


class CompatibleModel:
    """It changes protocol at most once, when the server turns the first one away."""

    def __init__(
        self, server: Server, base: str, info: ModelInfo, options: ModelOptions, wants_responses: bool
    ) -> None:
        self.protocol = "responses" if wants_responses or info.quirks.needs_responses else "openai"
        is_chat = self.protocol == "openai"
        self.info = info if is_chat else replace(info, continues_replies=False)
        self._server = server
        self._base = base
        self._options = options
        self._first_protocol = self.protocol
        self._may_change = not wants_responses

    def envelope(self) -> JsonObject:
        if self.protocol == "openai":
            return openai.envelope(self.info, self._options)
        from arreio.providers import responses

        return responses.envelope(self.info, self._options)

    def stream(self, request: Request, cancel: Cancel) -> Chunks:
        protocol = self.protocol
        try:
            if protocol == "openai":
                body = openai.request_body(self.envelope(), request)
                yield from openai.read_reply(self._server, f"{self._base}/chat/completions", body, cancel)
            else:
                from arreio.providers import responses

                body = responses.request_body(self.envelope(), request)
                yield from responses.read_reply(self._server, f"{self._base}/responses", body, cancel)
        except (NeedsResponses, NoSuchRoute) as error:
            other = "responses" if isinstance(error, NeedsResponses) else "openai"
            if not self._may_change or protocol != self._first_protocol or other == protocol:
                raise
            self.protocol = other
            reason = (
                "The model needs the Responses API" if other == "responses" else "There is no Responses API"
            )
            raise Transient(f"{reason} at {self._server.address}.", retry_after=0) from error

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        url, model = f"{self._base.removesuffix('/v1')}/tokenize", self.info.name
        with suppress(ArreioError):
            if self.info.quirks.can_tokenize:
                counted = (
                    self._server.ask(url, _Tokens, {"model": model, "content": each}) for each in texts
                )
                return [len(each.tokens) for each in counted]
        return None

    def close(self) -> None:
        self._server.close()
