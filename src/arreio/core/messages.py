"""A conversation, in a form that belongs to no provider. These records are stored: only add to them."""

import os
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

JsonObject = dict[str, Any]
ToolMode = Literal["native", "text", "grammar"]
StopReason = Literal["end", "length", "refusal"]


class Image(Struct, frozen=True):
    """A picture, for a model that can see."""

    media_type: str
    base64: str

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Section(Struct, frozen=True):
    """A piece of context, and where it came from."""

    source: str
    text: str


class Usage(Struct, frozen=True):
    """Tokens, as the server counted them."""

    input_tokens: int = 0
    """The whole prompt, cached or not."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | UnsetType = UNSET
    """Unset, and left out of JSON, unless the provider reports it or the user gives a price."""

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [each for each in (self.cost_usd, other.cost_usd) if each is not UNSET]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            sum(costs) if costs else UNSET,
        )


class ToolCall(Struct, frozen=True, omit_defaults=True):
    """The model's request to use one tool."""

    id: str
    name: str
    arguments: JsonObject
    repairs: tuple[str, ...] = ()
    """What was mended in order to read the call. The model is told."""
    problem: str | None = None
    """Why the call must not run. The model gets this as the result."""


def new_call_id() -> str:
    """Of the nine characters that Mistral demands."""
    return os.urandom(5).hex()[:9]


class UserMessage(Struct, frozen=True, omit_defaults=True, tag="user"):
    """What the user, or the harness in their place, says to the model."""

    text: str
    images: tuple[Image, ...] = ()
    from_harness: bool = False
    kept: tuple[Section, ...] = ()
    """Sent before the text, and carried across compaction."""
    is_steering: bool = False
    """Typed during a run. It adds to the current request instead of replacing it."""


class AssistantMessage(Struct, frozen=True, omit_defaults=True, tag="assistant"):
    """One reply of the model's."""

    text: str = ""
    thinking: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: StopReason = "end"
    usage: Usage = Usage()
    tool_mode: ToolMode = "native"
    raw: str | None = None
    """In text and grammar modes, the reply as written. Sending it back unchanged keeps the cache."""
    extras: JsonObject = {}
    """What its provider needs back verbatim, such as signed thinking blocks, and which provider that is."""
    from_harness: bool = False
    """The harness took this step in the model's place."""


class ToolResult(Struct, frozen=True, omit_defaults=True, tag="tool_result"):
    """The answer to one call."""

    call_id: str
    name: str
    output: str
    """What the model reads, already cut to the output limit."""
    is_error: bool = False
    images: tuple[Image, ...] = ()
    details: JsonObject = {}
    """Facts for the harness, such as an exit code. Never sent to the model."""
    kept: tuple[Section, ...] = ()
    """Sent after the output, never cut, and carried across compaction."""


Message = UserMessage | AssistantMessage | ToolResult
