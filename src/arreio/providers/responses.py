"""OpenAI's Responses API, stateless: nothing is stored, so the reasoning comes back encrypted."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from arreio.core.cancel import Cancel
from arreio.core.events import TextDelta, ThinkingDelta
from arreio.core.messages import AssistantMessage, JsonObject, Message, StopReason, Usage, UserMessage
from arreio.core.model import ModelInfo
from arreio.providers.fields import merged, thinking_fields, with_quirks
from arreio.providers.history import in_strict_order, with_images_apart
from arreio.providers.http import Server
from arreio.providers.wire import Chunks, ModelOptions, RawCall, ReplyEnd, Request, without_blanks

MIN_REPLY_TOKENS = 16
_TEXT = ("response.output_text.delta", "response.refusal.delta")
_THINKING = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_ENDS = ("response.completed", "response.incomplete", "response.failed")
_ONLY_IN_CHAT = ("seed", "presence_penalty", "frequency_penalty", "reasoning_effort")


class _Cached(Struct):
    """The share of the prompt that came from the cache."""

    cached_tokens: int | None = None


class _Usage(Struct):
    """A reply's token counts."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: _Cached | None = None
    cost: Any = None


class _Response(Struct):
    """A whole reply."""

    status: str | None = None
    output: list[JsonObject] | None = None
    usage: _Usage | None = None
    incomplete_details: dict[str, Any] | None = None
    error: Any = None


class _Event(_Response):
    """One event of a streamed reply, or the whole reply from a server that will not stream."""

    type: str = ""
    delta: Any = None
    summary_index: int = 0
    item: JsonObject | None = None
    response: _Response | None = None


def envelope(info: ModelInfo, options: ModelOptions) -> JsonObject:
    quirks = info.quirks
    effort = "none" if options.thinking is False else options.effort and quirks.nearest_effort(options.effort)
    summary = "auto" if quirks.needs_responses and effort != "none" else None
    own = thinking_fields(quirks, options) | options.sampling
    return without_blanks(
        model=info.name,
        stream=True,
        store=False,
        include=["reasoning.encrypted_content"],
        max_output_tokens=options.max_output_tokens
        or (info.reply_limit if quirks.needs_reply_limit else None),
        **{key: value for key, value in own.items() if key not in (*_ONLY_IN_CHAT, "reasoning")},
        reasoning=without_blanks(effort=effort, summary=summary),
    )


def request_body(envelope: JsonObject, request: Request) -> JsonObject:
    messages = list(with_images_apart(request.messages))
    if request.quirks.strict_roles:
        messages = in_strict_order(messages)
    # Left strict, the API would make every optional argument a required one.
    tools = [
        {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.native_parameters,
            "strict": False,
        }
        for tool in request.tools
    ]
    shape = {"type": "json_schema", "name": "reply", "schema": request.schema, "strict": False}
    limit = request.max_tokens or envelope.get("max_output_tokens")
    body = envelope | without_blanks(
        temperature=request.temperature,
        max_output_tokens=limit and max(limit, MIN_REPLY_TOKENS),
        text={"format": shape} if request.schema else None,
        tools=tools,
        tool_choice="none" if request.schema and request.tools else None,
        instructions=request.system,
        input=[item for each in messages for item in _items(each)],
    )
    if request.skips_thinking:
        body = merged(body, request.quirks.thinking_off)
    return with_quirks(body, request.quirks)


def read_reply(server: Server, url: str, body: JsonObject, cancel: Cancel) -> Chunks:
    items: list[JsonObject] = []
    has_text = False
    for data in server.events(url, body, cancel):
        if data.strip() == "[DONE]":
            continue
        event = server.decode(data, _Event)
        if event.error or event.type == "error":
            raise server.error_in_stream(event.error or server.decode(data, dict))
        if event.type in _TEXT and isinstance(event.delta, str):
            has_text = True
            yield TextDelta(event.delta)
        elif event.type in _THINKING and isinstance(event.delta, str):
            yield ThinkingDelta(event.delta)
        elif event.type == "response.reasoning_summary_part.added" and event.summary_index:
            yield ThinkingDelta("\n\n")
        elif event.type == "response.output_item.added":
            yield TextDelta("")  # Nothing to show, but the model is writing.
        elif event.type == "response.output_item.done" and event.item:
            items.append(event.item)
        elif event.type in _ENDS or event.output is not None:
            response = event.response or event
            if response.error or event.type == "response.failed":
                raise server.error_in_stream(response.error or "the model failed while writing")
            items = response.output if len(response.output or ()) > len(items) and response.output else items
            if not has_text:
                yield TextDelta(
                    "".join(each.get("text") or each.get("refusal") or "" for each in _said(items))
                )
            yield _reply_end(items, response, body.get("max_output_tokens"))


def _said(items: list[JsonObject]) -> list[JsonObject]:
    return [part for each in items if each.get("type") == "message" for part in each.get("content") or ()]


def _reply_end(items: list[JsonObject], response: _Response, limit: int | None) -> ReplyEnd:
    calls = [
        RawCall(each.get("call_id") or "", each.get("name") or "", each.get("arguments") or "")
        for each in items
        if each.get("type") == "function_call"
    ]
    counts = response.usage or _Usage()
    cached = (counts.input_tokens_details or _Cached()).cached_tokens
    cost = counts.cost if isinstance(counts.cost, int | float) and counts.cost >= 0 else UNSET
    usage = Usage(counts.input_tokens or 0, counts.output_tokens or 0, cached or 0, cost)
    reason = (response.incomplete_details or {}).get("reason")
    stop: StopReason = "end"
    if reason == "content_filter" or any(each.get("type") == "refusal" for each in _said(items)):
        stop = "refusal"
    elif response.status == "incomplete" or (limit and usage.output_tokens >= limit):
        stop = "length"  # llama.cpp and Ollama call a reply complete even when it was cut.
    return ReplyEnd(calls, stop, usage, without_blanks(response_items=_layout(items)))


def _layout(items: list[JsonObject]) -> list[JsonObject]:
    """Reasoning goes back in its place among the other items, which keep their ids only beside it."""
    reasoning = [each for each in items if each.get("type") == "reasoning"]
    # With nothing stored, an item that holds only its id could not be found again.
    is_usable = all(each.get("encrypted_content") or each.get("content") for each in reasoning)
    if not is_usable or not (reasoning or any(each.get("phase") for each in items)):
        return []
    kept = {
        "reasoning": ("type", "id", "summary", "content", "encrypted_content"),
        "message": ("type", "id", "role", "status", "phase", "content"),
        "function_call": ("type", "id"),
    }
    return [
        {key: each[key] for key in kept[each["type"]] if each.get(key) is not None}
        for each in items
        if each.get("type") in kept
    ]


def _items(message: Message) -> Iterator[JsonObject]:
    if isinstance(message, AssistantMessage):
        yield from _replied(message)
    elif isinstance(message, UserMessage):
        pictures = [
            {"type": "input_image", "image_url": image.data_url, "detail": "auto"} for image in message.images
        ]
        content = [{"type": "input_text", "text": message.text}, *pictures]
        yield {"type": "message", "role": "user", "content": content}
    else:
        yield {"type": "function_call_output", "call_id": message.call_id[-64:], "output": message.output}


def _replied(message: AssistantMessage) -> list[JsonObject]:
    calls = iter(
        {
            "type": "function_call",
            "call_id": call.id[-64:],
            "name": call.name,
            "arguments": msgspec.json.encode(call.arguments).decode(),
        }
        for call in message.calls
    )
    items: list[JsonObject] = []
    for item in message.extras.get("response_items", ()):
        if item["type"] != "function_call":
            items.append(item)
        elif call := next(calls, None):
            items.append(item | call)
    while items and items[-1]["type"] == "reasoning":  # It is refused without the item that it led to.
        items.pop()
    if not items and (message.text or not message.calls):
        items.append({"type": "message", "role": "assistant", "content": message.text or "…"})
    return [*items, *calls]
