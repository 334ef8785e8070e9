"""Taking out of a history the parts that a server refuses."""

from collections.abc import Sequence

from msgspec.structs import replace

from arreio.conversations.records import Part
from arreio.core.messages import AssistantMessage, Message, UserMessage

NO_IMAGE = "[The server refused this image, so it was removed. Do not open it again; work without it.]"


def without(parts: Sequence[Part], messages: Sequence[Message]) -> list[Message]:
    """An image is new if no request that held it has been answered."""
    answered = [at for at, each in enumerate(messages) if _is_the_models(each)]
    images_from = len(messages)
    if "images" in parts:
        images_from = 0
    elif "new images" in parts:
        images_from = max(answered, default=0)
    kept: list[Message] = []
    for at, message in enumerate(messages):
        if isinstance(message, AssistantMessage):
            if "reasoning" in parts:
                message = replace(message, thinking="", extras={})
        elif message.images and at >= images_from:
            if isinstance(message, UserMessage):
                message = replace(message, text=f"{message.text}\n{NO_IMAGE}", images=())
            else:
                message = replace(message, output=f"{message.output}\n{NO_IMAGE}", images=())
        kept.append(message)
    return kept


def _is_the_models(message: Message) -> bool:
    return isinstance(message, AssistantMessage) and not message.from_harness
