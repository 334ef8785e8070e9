"""A history as one server will take it: only its own opaque parts, and in an order that it accepts."""

import re
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from arreio.core.hashing import blake2b
from arreio.core.messages import AssistantMessage, Image, JsonObject, Message, ToolResult, UserMessage
from arreio.providers.wire import Request

ORIGIN = "origin"
PREFIX = "prefix"
IMAGES_FOLLOW = "Images from the tool results above:"
FILLER = "Noted."


def with_valid_extras(request: Request, origin: str) -> tuple[Request, JsonObject]:
    """Also what to stamp on the reply's extras, so that it can later be told whether they still hold."""
    binds = request.quirks.binds_thinking
    prefix = blake2b(digest_size=8)
    if binds:
        tools = [(each.name, each.description, each.listed_parameters) for each in request.tools]
        prefix.update(msgspec.json.encode((request.system, tools)))
    messages = []
    for message in request.messages:
        if isinstance(message, AssistantMessage) and message.extras:
            is_foreign = message.extras.get(ORIGIN, origin) != origin
            if is_foreign or (binds and message.extras.get(PREFIX) not in (None, prefix.hexdigest())):
                message = replace(message, thinking="", extras={})
        if binds:
            prefix.update(msgspec.json.encode(_as_seen(message)))
        messages.append(message)
    stamp = {ORIGIN: origin, PREFIX: prefix.hexdigest()} if binds else {ORIGIN: origin}
    return replace(request, messages=messages), stamp


def _as_seen(message: Message) -> tuple[object, ...]:
    match message:
        case UserMessage():
            return message.text, message.images
        case AssistantMessage():
            calls = [(each.id, each.name, each.arguments) for each in message.calls]
            return message.text, calls, bool(message.extras)
        case ToolResult():
            return message.call_id, message.output, message.is_error, message.images


def with_images_apart(messages: Sequence[Message]) -> Iterator[Message]:
    """Where a result cannot hold an image. Nothing may come between a reply's results."""
    images: list[Image] = []
    for message in messages:
        if isinstance(message, ToolResult):
            images += message.images
        elif images:
            yield UserMessage(IMAGES_FOLLOW, tuple(images))
            images = []
        yield message
    if images:
        yield UserMessage(IMAGES_FOLLOW, tuple(images))


def in_strict_order(messages: Sequence[Message]) -> list[Message]:
    """Users and replies alternate, a reply follows results, none is empty, and ids are as Mistral's."""
    ordered: list[Message] = []
    for message in messages:
        last = ordered[-1] if ordered else None
        if isinstance(message, ToolResult):
            message = replace(message, call_id=_short_id(message.call_id))
        elif isinstance(message, AssistantMessage):
            text = message.text
            if isinstance(last, AssistantMessage):
                ordered.pop()
                text = f"{last.text}\n\n{text}".strip()
            calls = tuple(replace(each, id=_short_id(each.id)) for each in message.calls)
            message = replace(message, text=text if calls or text.strip() else FILLER, calls=calls)
        elif isinstance(last, ToolResult):
            ordered.append(AssistantMessage(FILLER))
        elif isinstance(last, UserMessage):
            ordered.pop()
            message = UserMessage(f"{last.text}\n\n{message.text}", last.images + message.images)
        ordered.append(message)
    return ordered


def _short_id(call_id: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9]{9}", call_id):
        return call_id
    return blake2b(call_id.encode()).hexdigest()[:9]
