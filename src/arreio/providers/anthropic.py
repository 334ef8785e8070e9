"""Anthropic's Messages API, with prompt caching."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, TextDelta, ThinkingDelta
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
from arreio.core.model import HOSTED_SLOTS, ModelInfo
from arreio.providers.access import Access
from arreio.providers.fields import with_quirks
from arreio.providers.presets import find_preset
from arreio.providers.settling import settled
from arreio.providers.wire import (
    Chunks,
    ModelOptions,
    RawCall,
    ReplyEnd,
    Request,
    without_blanks,
)

ASSUMED_REPLY_LIMIT = 8192
MIN_THINKING_BUDGET = 1024

_CACHE = {"type": "ephemeral"}
_STOP_REASONS: dict[str, StopReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refusal",
}
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")


class _Support(Struct):
    """Whether a model has an ability, and in which forms."""

    supported: bool = False
    types: dict[str, "_Support"] = {}


class _Capabilities(Struct):
    """The abilities that change our requests."""

    thinking: _Support | None = None
    image_input: _Support | None = None


class _Described(Struct):
    """The answer of `/v1/models/NAME`."""

    max_input_tokens: int | None = None
    max_tokens: int | None = None
    capabilities: _Capabilities | None = None


class _Opening(Struct):
    """The empty message with which a stream starts."""

    usage: JsonObject = {}


class _Event(Struct):
    """One event of a streamed reply."""

    type: str = ""
    index: int = 0
    message: _Opening | None = None
    content_block: JsonObject = {}
    delta: dict[str, Any] = {}
    usage: JsonObject = {}
    error: Any = None


class Anthropic:
    """A model behind the Messages API."""

    protocol = "anthropic"

    def __init__(self, access: Access, options: ModelOptions, emit: Emit) -> None:
        if not (model := options.model):
            raise ArreioError("Name an Anthropic model with --model or ARREIO_MODEL.")
        self._server = server = access.server
        self._base = server.url.removesuffix("/v1") + "/v1"
        self._options = options
        described = server.probe(f"{self._base}/models/{quote(model, safe='')}", _Described) or _Described()
        able = described.capabilities or _Capabilities()
        reported = ModelInfo(
            access.name,
            model,
            described.max_input_tokens or 0,
            vision=able.image_input is None or able.image_input.supported,
            slots=HOSTED_SLOTS,
            accepts_schema=False,
        )
        quirks = find_preset("anthropic", {}).quirks | access.preset.quirks_of(model)
        self.info = settled(reported, server.address, quirks, options, emit)
        self._max_tokens = options.max_output_tokens or min(
            self.info.reply_limit, described.max_tokens or ASSUMED_REPLY_LIMIT
        )
        self._thinking = self._thinking_for(able.thinking or _Support())

    def stream(self, request: Request, cancel: Cancel) -> Chunks:
        blocks: dict[int, JsonObject] = {}
        pieces: dict[tuple[int, str], list[str]] = {}
        counts: JsonObject = {}
        stop: StopReason = "end"
        for data in self._server.events(
            f"{self._base}/messages", request_body(self.envelope(), request), cancel
        ):
            event = self._server.decode(data, _Event)
            reported = event.message.usage if event.message else event.usage
            counts |= {key: count for key, count in reported.items() if isinstance(count, int)}
            match event.type:
                case "error":
                    raise self._server.error_in_stream(event.error)
                case "content_block_start":
                    blocks[event.index] = event.content_block
                    yield TextDelta("")  # Nothing to show, but the model is writing.
                case "content_block_delta":
                    for field in _DELTA_FIELDS:
                        if piece := event.delta.get(field):
                            pieces.setdefault((event.index, field), []).append(piece)
                    if text := event.delta.get("text"):
                        yield TextDelta(text)
                    if thinking := event.delta.get("thinking"):
                        yield ThinkingDelta(thinking)
                case "message_delta":
                    stop = _STOP_REASONS.get(event.delta.get("stop_reason", ""), "end")
                case "message_stop":
                    for (index, field), parts in pieces.items():
                        blocks.setdefault(index, {})[field] = "".join(parts)
                    yield _reply_end(list(blocks.values()), stop, counts)

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        return None

    def close(self) -> None:
        self._server.close()

    def _thinking_for(self, support: _Support) -> JsonObject | None:
        """Each model generation rejects the other's form, so only a reported one is used."""
        kinds, options = {kind for kind, each in support.types.items() if each.supported}, self._options
        if options.thinking is False:
            return {"type": "disabled"} if "adaptive" in kinds else None  # Those think unless told not to.
        budget = max(
            min(options.thinking_budget or self._max_tokens, self._max_tokens // 2), MIN_THINKING_BUDGET
        )
        can_budget = "enabled" in kinds and budget <= self._max_tokens // 2
        if "adaptive" in kinds and not (options.thinking_budget and can_budget):
            return {"type": "adaptive", "display": "summarized"}
        return {"type": "enabled", "budget_tokens": budget} if can_budget else None

    def envelope(self) -> JsonObject:
        effort = self._options.effort
        return without_blanks(
            model=self.info.name,
            stream=True,
            max_tokens=self._max_tokens,
            thinking=self._thinking,
            output_config={"effort": self.info.quirks.nearest_effort(effort)} if effort else None,
            **self._options.sampling,
        )


def request_body(envelope: JsonObject, request: Request) -> JsonObject:
    body = envelope | without_blanks(
        temperature=request.temperature,
        # The top-level mark follows the conversation. The system mark serves the next one.
        cache_control=_CACHE,
        tools=[
            {"name": tool.name, "description": tool.description, "input_schema": tool.native_parameters}
            for tool in request.tools
        ],
        system=[{"type": "text", "text": request.system, "cache_control": _CACHE}],
        messages=_encode(request.messages),
    )
    if body.get("thinking", {}).get("type") == "enabled" and _began_without_thinking(request.messages):
        del body["thinking"]
    return with_quirks(body, request.quirks)


def _began_without_thinking(messages: Sequence[Message]) -> bool:
    """With a budget, the API wants a run of calls to open with thinking, which may have been dropped."""
    first = None
    for message in reversed(messages):
        if isinstance(message, AssistantMessage):
            if not message.calls:
                break
            first = message
    return first is not None and "anthropic_blocks" not in first.extras


def _reply_end(blocks: list[JsonObject], stop: StopReason, counts: JsonObject) -> ReplyEnd:
    calls = [
        RawCall(
            block.get("id", ""),
            block.get("name", ""),
            block.get("partial_json") or msgspec.json.encode(block.get("input", {})).decode(),
        )
        for block in blocks
        if block.get("type") == "tool_use"
    ]
    cached = counts.get("cache_read_input_tokens", 0)
    written = counts.get("cache_creation_input_tokens", 0)
    prompt = counts.get("input_tokens", 0) + written + cached
    # Signed thinking must go back untouched and in its place among the other blocks.
    layout = [{"type": "tool_use"} if block.get("type") == "tool_use" else block for block in blocks]
    has_thinking = any(block.get("type") in ("thinking", "redacted_thinking") for block in blocks)
    usage = Usage(prompt, counts.get("output_tokens", 0), cached)
    return ReplyEnd(calls, stop, usage, {"anthropic_blocks": layout} if has_thinking else {}, written)


def _encode(messages: Sequence[Message]) -> list[JsonObject]:
    encoded: list[JsonObject] = []
    for message in messages:
        role = "assistant" if isinstance(message, AssistantMessage) else "user"
        content = [block for block in _blocks(message) if _is_sendable(block)]
        if encoded and encoded[-1]["role"] == role:
            encoded[-1]["content"] += content
        elif content:
            encoded.append({"role": role, "content": content})
    return encoded


def _is_sendable(block: JsonObject) -> bool:
    """The API rejects blank text, and thinking that was cut before its signature."""
    needed = {"text": "text", "thinking": "signature"}.get(block.get("type", ""), "type")
    return bool(block.get(needed, "").strip())


def _blocks(message: Message) -> list[JsonObject]:
    match message:
        case UserMessage():
            return [{"type": "text", "text": message.text}, *map(_image, message.images)]
        case ToolResult():
            with_images = [{"type": "text", "text": message.output}, *map(_image, message.images)]
            result = {
                "type": "tool_result",
                "tool_use_id": _id(message.call_id),
                "content": with_images if message.images else message.output,
                "is_error": message.is_error,
            }
            return [result]
        case AssistantMessage():
            uses = (
                {"type": "tool_use", "id": _id(call.id), "name": call.name, "input": call.arguments}
                for call in message.calls
            )
            layout = message.extras.get("anthropic_blocks", [{"type": "text", "text": message.text}])
            return [next(uses, {}) if block == {"type": "tool_use"} else block for block in layout] + [*uses]


def _id(call_id: str) -> str:
    """A conversation begun on another provider may hold ids that this one rejects."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)


def _image(image: Image) -> JsonObject:
    source = {"type": "base64", "media_type": image.media_type, "data": image.base64}
    return {"type": "image", "source": source}
