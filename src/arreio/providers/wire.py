"""What every provider takes and gives, whatever its protocol."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.events import Notice, TextDelta, ThinkingDelta
from arreio.core.messages import JsonObject, Message, StopReason, Usage
from arreio.core.model import ModelInfo
from arreio.core.tools import ToolSpec


class ModelOptions(Struct, frozen=True):
    """The user's choices. `None` leaves one to the server or to Arreio."""

    model: str | None = None
    context_window: int | None = None
    max_output_tokens: int | None = None
    thinking: bool | None = None


class Request(Struct, frozen=True):
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    schema: JsonObject | None = None
    """A JSON Schema that the server must hold the reply to."""
    temperature: float | None = None
    max_tokens: int | None = None


class RawCall(Struct):
    id: str = ""
    name: str = ""
    arguments: str = ""
    """JSON text as the model wrote it, which may be broken."""


class ReplyEnd(Struct, frozen=True):
    calls: Sequence[RawCall]
    stop: StopReason
    usage: Usage
    extras: JsonObject = {}


Chunk = TextDelta | ThinkingDelta | Notice | ReplyEnd


class Provider(Protocol):
    info: ModelInfo
    protocol: str

    def envelope(self) -> JsonObject:
        """The fields of a request that do not depend on the conversation."""

    def stream(self, request: Request, cancel: Cancel) -> Iterator[Chunk]:
        """One attempt at a reply. Without a `ReplyEnd`, the stream was cut."""

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        """`None` if the server cannot count."""

    def close(self) -> None: ...


def function_tools(tools: Sequence[ToolSpec]) -> list[JsonObject]:
    """The tool list in the shape that OpenAI and Ollama share."""
    return [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.listed_parameters,
            },
        }
        for tool in tools
    ]


def without_blanks(**fields: object) -> JsonObject:
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}
