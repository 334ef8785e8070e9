"""OpenAI-compatible chat: llama.cpp, vLLM, LM Studio, OpenAI and OpenRouter."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import TextDelta, ThinkingDelta
from arreio.core.messages import (
    AssistantMessage,
    Image,
    JsonObject,
    Message,
    StopReason,
    ToolResult,
    Usage,
    UserMessage,
)
from arreio.core.model import ModelInfo
from arreio.providers.http import Server
from arreio.providers.wire import (
    Chunk,
    ModelOptions,
    RawCall,
    ReplyEnd,
    Request,
    function_tools,
    without_blanks,
)

_STOP_REASONS: dict[str, StopReason] = {"length": "length", "content_filter": "refusal"}


class Quirks(Struct, frozen=True):
    """How one kind of server departs from the others."""

    limit_field: str = "max_tokens"
    needs_reply_limit: bool = False
    """Left alone, it writes until the window is full. Others reject a limit that does not fit."""
    has_thinking_switch: bool = False
    can_tokenize: bool = False


class _Tokens(Struct):
    """The answer of `/tokenize`."""

    tokens: list[int]


class _Function(Struct):
    """A fragment of a call's tool and arguments."""

    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallPiece(Struct):
    """A fragment of one call."""

    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Delta(Struct):
    """What one event adds to the reply."""

    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_CallPiece] | None = None


class _Choice(Struct):
    """One of an event's replies. We ask for only one."""

    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Cached(Struct):
    """The share of the prompt that came from the cache."""

    cached_tokens: int | None = None


class _Usage(Struct):
    """The token counts that end a stream."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Cached | None = None


class _Timings(Struct):
    """Where older llama.cpp reports its cache."""

    cache_n: int = 0


class _Event(Struct):
    """One event of a streamed reply."""

    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    timings: _Timings | None = None
    error: Any = None


class OpenAIChat:
    """A model behind `/chat/completions`."""

    protocol = "openai"

    def __init__(
        self, server: Server, base: str, info: ModelInfo, quirks: Quirks, options: ModelOptions
    ) -> None:
        self.info = info
        self._server = server
        self._base = base
        self._quirks = quirks
        self._options = options

    def stream(self, request: Request, cancel: Cancel) -> Iterator[Chunk]:
        calls = _Calls()
        extras: JsonObject = {}
        stop: StopReason | None = None
        usage = Usage()
        for data in self._server.events(
            f"{self._base}/chat/completions", request_body(self.envelope(), request), cancel
        ):
            if data.strip() == "[DONE]":
                stop = stop or "end"
                continue
            event = self._server.decode(data, _Event)
            if event.error:
                raise self._server.error_in_stream(event.error)
            if event.usage:
                usage = _usage(event.usage, event.timings)
            for choice in event.choices or ():
                delta = choice.delta or choice.message or _Delta()
                if thinking := delta.reasoning_content or delta.reasoning:
                    extras["thinking_field"] = "reasoning_content" if delta.reasoning_content else "reasoning"
                    yield ThinkingDelta(thinking)
                if text := delta.content or delta.refusal:
                    yield TextDelta(text)
                for piece in delta.tool_calls or ():
                    calls.add(piece)
                    yield TextDelta("")  # Nothing to show, but the model is writing.
                if choice.finish_reason == "error":
                    raise self._server.error_in_stream("the model failed while writing")
                if delta.refusal:
                    stop = "refusal"
                elif choice.finish_reason:
                    stop = stop or _STOP_REASONS.get(choice.finish_reason, "end")
        if stop:
            yield ReplyEnd(calls.joined(), stop, usage, extras)

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        url = f"{self._base.removesuffix('/v1')}/tokenize"
        with suppress(ArreioError):
            if self._quirks.can_tokenize:
                return [len(self._server.ask(url, _Tokens, {"content": text}).tokens) for text in texts]
        return None

    def close(self) -> None:
        self._server.close()

    def envelope(self) -> JsonObject:
        options, quirks = self._options, self._quirks
        limit = options.max_output_tokens or (self.info.reply_limit if quirks.needs_reply_limit else None)
        switch = without_blanks(enable_thinking=options.thinking) if quirks.has_thinking_switch else None
        return without_blanks(
            model=self.info.name,
            stream=True,
            stream_options={"include_usage": True},
            chat_template_kwargs=switch,
            **{quirks.limit_field: limit},
            **options.sampling,
        )


def request_body(envelope: JsonObject, request: Request) -> JsonObject:
    schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    return envelope | without_blanks(
        temperature=request.temperature,
        max_tokens=request.max_tokens,
        stop=list(request.stop),
        seed=request.seed,
        chat_template_kwargs={"enable_thinking": False} if request.skips_thinking else None,
        response_format=schema if request.schema else None,
        tools=function_tools(request.tools),
        # The tools stay, so that the cache holds, but the schema allows no call.
        tool_choice="none" if request.schema and request.tools else None,
        messages=[{"role": "system", "content": request.system}, *_encode(request.messages)],
    )


class _Calls:
    """Joins streamed fragments. Some servers omit `index`, and some give every call index 0."""

    def __init__(self) -> None:
        self._calls: list[tuple[RawCall, list[str]]] = []
        self._by_index: dict[int | None, tuple[RawCall, list[str]]] = {}

    def add(self, piece: _CallPiece) -> None:
        function = piece.function or _Function()
        current = self._by_index.get(piece.index)
        if current is None or (function.name and current[0].name and _starts_another(piece, current[0])):
            current = self._by_index[piece.index] = (RawCall(), [])
            self._calls.append(current)
        call, fragments = current
        call.id = call.id or piece.id or ""
        call.name = call.name or function.name or ""
        arguments = function.arguments or ""
        fragments.append(arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode())

    def joined(self) -> list[RawCall]:
        return [RawCall(call.id, call.name, "".join(fragments)) for call, fragments in self._calls]


def _starts_another(piece: _CallPiece, current: RawCall) -> bool:
    return piece.id != current.id if piece.id else piece.index is None


def _usage(usage: _Usage, timings: _Timings | None) -> Usage:
    cached = (usage.prompt_tokens_details or _Cached()).cached_tokens or (timings or _Timings()).cache_n
    return Usage(usage.prompt_tokens or 0, usage.completion_tokens or 0, cached)


def _encode(messages: Sequence[Message]) -> Iterator[JsonObject]:
    # A tool message cannot hold an image, and nothing may come between a reply's results.
    images: list[Image] = []
    for message in messages:
        if images and not isinstance(message, ToolResult):
            yield _user("Images from the tool results above:", images)
            images = []
        match message:
            case UserMessage():
                yield _user(message.text, message.images)
            case AssistantMessage():
                yield _assistant(message)
            case ToolResult():
                images += message.images
                yield {"role": "tool", "tool_call_id": message.call_id, "content": message.output}
    if images:
        yield _user("Images from the tool results above:", images)


def _user(text: str, images: Sequence[Image]) -> JsonObject:
    pictures = [{"type": "image_url", "image_url": {"url": image.data_url}} for image in images]
    return {"role": "user", "content": [{"type": "text", "text": text}, *pictures] if pictures else text}


def _assistant(message: AssistantMessage) -> JsonObject:
    encoded: JsonObject = {"role": "assistant", "content": message.text}
    if field := message.extras.get("thinking_field"):
        encoded[field] = message.thinking  # Without it, a hybrid model rereads the whole prompt.
    if message.calls:
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": msgspec.json.encode(call.arguments).decode()},
            }
            for call in message.calls
        ]
    return encoded
