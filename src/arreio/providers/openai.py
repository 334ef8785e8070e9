"""Chat completions, which OpenAI began and most servers speak."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from arreio.core.cancel import Cancel
from arreio.core.events import TextDelta, ThinkingDelta
from arreio.core.messages import AssistantMessage, JsonObject, Message, StopReason, Usage, UserMessage
from arreio.core.model import ModelInfo
from arreio.core.quirks import Quirks
from arreio.providers.fields import merged, thinking_fields, with_quirks
from arreio.providers.history import in_strict_order, with_images_apart
from arreio.providers.http import Server
from arreio.providers.wire import (
    Chunks,
    ModelOptions,
    RawCall,
    ReplyEnd,
    Request,
    function_tools,
    without_blanks,
)

TICKS_IN_A_DOLLAR = 10**10
_STOP_REASONS: dict[str, StopReason] = {
    "length": "length",
    "model_length": "length",
    "content_filter": "refusal",
}
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
"""What Google asks for on a call that Gemini did not write."""
_OPAQUE_IN_A_CALL = ("extra_content", "provider_specific_fields", "thought_signature")
_OPAQUE_IN_A_REPLY = ("extra_content", "reasoning_opaque", "encrypted_content")
_TEXT_OF_DETAIL = {"reasoning.text": "text", "reasoning.summary": "summary"}


class _Function(Struct):
    """A fragment of a call's tool and arguments."""

    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallPiece(Struct):
    """A fragment of one call."""

    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None
    provider_specific_fields: Any = None
    thought_signature: Any = None


class _Delta(Struct):
    """What one event adds to the reply."""

    content: str | list[Any] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[JsonObject] | None = None
    tool_calls: list[_CallPiece] | None = None
    extra_content: Any = None
    reasoning_opaque: Any = None
    encrypted_content: Any = None


class _Choice(Struct):
    """One of an event's replies. We ask for only one."""

    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class _Cached(Struct):
    """The share of the prompt that came from the cache."""

    cached_tokens: int | None = None


class _Usage(Struct):
    """The token counts that end a stream."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Cached | None = None
    prompt_cache_hit_tokens: int | None = None
    cost: Any = None
    cost_in_usd_ticks: Any = None


class _Extra(Struct):
    """Where older llama.cpp reports its cache, and Groq its usage."""

    cache_n: int = 0
    usage: _Usage | None = None


class _Event(Struct):
    """One event of a streamed reply."""

    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    timings: _Extra | None = None
    x_groq: _Extra | None = None
    error: Any = None


def envelope(info: ModelInfo, options: ModelOptions) -> JsonObject:
    limit = options.max_output_tokens or (info.reply_limit if info.quirks.needs_reply_limit else None)
    return without_blanks(
        model=info.name,
        stream=True,
        stream_options={"include_usage": True},
        **thinking_fields(info.quirks, options),
        max_tokens=limit,
        **options.sampling,
    )


def request_body(envelope: JsonObject, request: Request) -> JsonObject:
    schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    messages = list(with_images_apart(request.messages))
    if request.quirks.strict_roles:
        messages = in_strict_order(messages)
    encoded = (_encode(each, request.quirks) for each in messages)
    body = envelope | without_blanks(
        temperature=request.temperature,
        max_tokens=request.max_tokens,
        stop=list(request.stop),
        seed=request.seed,
        response_format=schema if request.schema else None,
        tools=function_tools(request.tools),
        # The tools stay, so that the cache holds, but the schema allows no call.
        tool_choice="none" if request.schema and request.tools else None,
        messages=[{"role": "system", "content": request.system}, *encoded],
    )
    if request.skips_thinking:
        body = merged(
            body, request.quirks.thinking_off or {"chat_template_kwargs": {"enable_thinking": False}}
        )
    return with_quirks(body, request.quirks)


def read_reply(server: Server, url: str, body: JsonObject, cancel: Cancel) -> Chunks:
    reply = _Reply()
    stop: StopReason | None = None
    usage = Usage()
    for data in server.events(url, body, cancel):
        if data.strip() == "[DONE]":
            stop = stop or "end"
            continue
        event = server.decode(data, _Event)
        if event.error:
            raise server.error_in_stream(event.error)
        if counts := event.usage or (event.x_groq and event.x_groq.usage):
            usage = _usage(counts, event.timings)
        for choice in event.choices or ():
            delta = choice.delta or choice.message or _Delta()
            yield from reply.add(delta)
            if choice.error or choice.finish_reason == "error":
                raise server.error_in_stream(choice.error or "the model failed while writing")
            if "malformed_function_call" in (choice.finish_reason or "").lower():
                raise server.error_in_stream("failed to parse tool call")
            if delta.refusal:
                stop = "refusal"
            elif choice.finish_reason:
                stop = stop or _STOP_REASONS.get(choice.finish_reason, "end")
    if stop:
        yield ReplyEnd(reply.calls(), stop, usage, reply.extras())


class _Call(Struct):
    """One call, as far as it has arrived."""

    id: str = ""
    name: str = ""
    fragments: list[str] = []
    opaque: JsonObject = {}


class _Reply:
    """Joins a reply's fragments. Some servers omit a call's `index`, and some give every call index 0."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}
        self._thinking_field = ""
        self._opaque: JsonObject = {}
        self._details: list[tuple[JsonObject, list[str]]] = []

    def add(self, delta: _Delta) -> Iterator[TextDelta | ThinkingDelta]:
        in_details = "".join(map(self._add_detail, delta.reasoning_details or ()))
        if thinking := delta.reasoning_content or delta.reasoning:
            self._thinking_field = "reasoning_content" if delta.reasoning_content else "reasoning"
        if thinking or in_details:
            yield ThinkingDelta(thinking or in_details)
        if isinstance(delta.content, list):
            yield from self._parts(delta.content)
        elif text := delta.content or delta.refusal:
            yield TextDelta(text)
        if delta.extra_content or delta.reasoning_opaque or delta.encrypted_content:
            self._opaque = merged(self._opaque, _present(delta, _OPAQUE_IN_A_REPLY))
        for piece in delta.tool_calls or ():
            self._add_to_a_call(piece)
            yield TextDelta("")  # Nothing to show, but the model is writing.

    def calls(self) -> list[RawCall]:
        return [RawCall(each.id, each.name, "".join(each.fragments)) for each in self._calls]

    def extras(self) -> JsonObject:
        details = [
            detail | {_TEXT_OF_DETAIL[detail["type"]]: "".join(texts)} if texts else detail
            for detail, texts in self._details
        ]
        of_calls = [each.opaque for each in self._calls]
        return without_blanks(
            thinking_field=self._thinking_field,
            message_fields=self._opaque | without_blanks(reasoning_details=details),
            call_fields=of_calls if any(of_calls) else None,
        )

    def _parts(self, parts: list[Any]) -> Iterator[TextDelta | ThinkingDelta]:
        for part in parts:
            if isinstance(part, dict) and part.get("type") == "thinking":
                self._thinking_field = "content"
                yield ThinkingDelta(_text_in(part.get("thinking")))
            else:
                yield TextDelta(_text_in(part))

    def _add_detail(self, piece: JsonObject) -> str:
        """Text comes in fragments, and its signature last. Anything encrypted comes whole."""
        field = _TEXT_OF_DETAIL.get(str(piece.get("type")))
        text = piece.get(field) if field else None
        last, texts = self._details[-1] if self._details else ({}, [])
        is_same = all(last.get(key) == piece.get(key, last.get(key)) for key in ("type", "index"))
        if field and last and is_same and not (last.get("signature") and text):
            last.update(without_blanks(**piece))
        else:
            texts = []
            self._details.append((piece, texts))
        if isinstance(text, str):
            texts.append(text)
        return text if isinstance(text, str) else ""

    def _add_to_a_call(self, piece: _CallPiece) -> None:
        function = piece.function or _Function()
        call = self._by_index.get(piece.index)
        if call is None or (function.name and call.name and _starts_another(piece, function, call)):
            call = self._by_index[piece.index] = _Call()
            self._calls.append(call)
        call.id = call.id or piece.id or ""
        call.name = call.name or function.name or ""
        call.opaque = merged(call.opaque, _present(piece, _OPAQUE_IN_A_CALL))
        arguments = function.arguments or ""
        call.fragments.append(arguments if isinstance(arguments, str) else _as_json(arguments))


def _starts_another(piece: _CallPiece, function: _Function, current: _Call) -> bool:
    """Some servers repeat the name with every fragment, so a name alone proves nothing."""
    if (piece.id and piece.id != current.id) or function.name != current.name:
        return True
    if piece.id and not function.arguments:
        return False
    last = next((each for each in reversed(current.fragments) if each.strip()), "")
    if last.rstrip().endswith("}"):
        with suppress(msgspec.DecodeError, RecursionError):
            return isinstance(msgspec.json.decode("".join(current.fragments)), dict)
    return piece.index is None and not piece.id and not last


def _present(piece: Struct, names: Sequence[str]) -> JsonObject:
    return without_blanks(**{name: getattr(piece, name) for name in names})


def _text_in(part: object) -> str:
    if isinstance(part, list):
        return "".join(map(_text_in, part))
    text = part.get("text") if isinstance(part, dict) else part
    return text if isinstance(text, str) else ""


def _as_json(arguments: JsonObject) -> str:
    return msgspec.json.encode(arguments).decode()


def _usage(usage: _Usage, timings: _Extra | None) -> Usage:
    cached = (usage.prompt_tokens_details or _Cached()).cached_tokens or usage.prompt_cache_hit_tokens
    prompt = usage.prompt_tokens or 0
    # Gemini and xAI count thinking only in the total, and charge for it.
    written = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt)
    ticks = usage.cost_in_usd_ticks
    cost = ticks / TICKS_IN_A_DOLLAR if isinstance(ticks, int | float) else usage.cost
    is_a_cost = isinstance(cost, int | float) and cost >= 0
    return Usage(prompt, written, cached or (timings or _Extra()).cache_n, cost if is_a_cost else UNSET)


def _encode(message: Message, quirks: Quirks) -> JsonObject:
    if isinstance(message, AssistantMessage):
        return _assistant(message, quirks)
    if not isinstance(message, UserMessage):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.output}
    pictures = [{"type": "image_url", "image_url": {"url": image.data_url}} for image in message.images]
    text = message.text
    return {"role": "user", "content": [{"type": "text", "text": text}, *pictures] if pictures else text}


def _assistant(message: AssistantMessage, quirks: Quirks) -> JsonObject:
    encoded: JsonObject = {"role": "assistant", "content": message.text}
    extras = message.extras
    field = None if quirks.takes_thinking == "never" else extras.get("thinking_field")
    if field == "content":
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": message.thinking}]}
        encoded[field] = [thought, {"type": "text", "text": message.text}] if message.text else [thought]
    elif field:
        encoded[field] = message.thinking  # Without it, a hybrid model rereads the whole prompt.
    if quirks.takes_thinking == "always":
        encoded.setdefault("reasoning_content", "")
    encoded |= extras.get("message_fields", {})
    if message.calls:
        opaque = extras.get("call_fields") or ([_UNSIGNED] if quirks.needs_signed_calls else [])
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _as_json(call.arguments)},
                **(opaque[at] if at < len(opaque) else {}),
            }
            for at, call in enumerate(message.calls)
        ]
    return encoded
