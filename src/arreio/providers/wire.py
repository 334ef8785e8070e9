"""What every provider takes and gives, whatever its protocol."""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.events import Notice, TextDelta, ThinkingDelta
from arreio.core.messages import JsonObject, Message, StopReason, Usage
from arreio.core.model import ModelInfo
from arreio.core.quirks import Effort, Quirks
from arreio.core.tools import ToolSpec


class Embedding(Struct, frozen=True):
    """How Arreio serves a model by itself."""

    idle_seconds: float
    engine: str
    cache_bytes: int
    writable: tuple[str, ...]
    """The agent's folders. No program in them is run as the server."""


class Credentials(Struct, frozen=True):
    """What the user gave for one server. No other gets any of it."""

    key: str = ""
    key_command: str = ""
    headers: Mapping[str, str] = {}


class Target(Struct, frozen=True):
    """Where to look for a model."""

    provider: str | None
    base_url: str | None
    credentials: Credentials
    discovery_ports: Sequence[int]
    embedding: Embedding
    may_fetch: bool = True
    presets: Mapping[str, JsonObject] = {}
    """The user's own, and their changes to ours."""
    first_model: str | None = None
    """The one that was chosen together with the credentials."""


class ModelOptions(Struct, frozen=True):
    """The user's choices. `None` leaves one to the server or to Arreio."""

    model: str | None = None
    context_window: int | None = None
    max_output_tokens: int | None = None
    thinking: bool | None = None
    sampling: JsonObject = {}
    """Those of `top_p` and its kin that were chosen."""
    effort: Effort | None = None
    thinking_budget: int | None = None
    body: JsonObject = {}
    vision: bool | None = None


class Request(Struct, frozen=True):
    """What one request says, already in its tool mode's form."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    schema: JsonObject | None = None
    """A JSON Schema that the server must hold the reply to."""
    temperature: float | None = None
    max_tokens: int | None = None
    skips_thinking: bool = False
    fixed_messages: int = 0
    """So many of the first messages are worked examples, the same in every conversation."""
    stop: Sequence[str] = ()
    seed: int | None = None
    is_aside: bool = False
    """No later request will extend it."""
    quirks: Quirks = Quirks()


class RawCall(Struct):
    """A native call as the server delivered it."""

    id: str = ""
    name: str = ""
    arguments: str = ""
    """JSON text as the model wrote it, which may be broken."""


class ReplyEnd(Struct, frozen=True):
    """The last chunk of a reply that arrived whole."""

    calls: Sequence[RawCall]
    stop: StopReason
    usage: Usage
    extras: JsonObject = {}
    cache_writes: int = 0
    """The prompt's tokens that are charged for going into the cache."""


Chunk = TextDelta | ThinkingDelta | Notice | ReplyEnd
Chunks = Generator[Chunk, None, None]


class Provider(Protocol):
    """One model on one server, spoken to in that server's protocol."""

    info: ModelInfo

    @property
    def protocol(self) -> str: ...

    def envelope(self) -> JsonObject:
        """The fields of a request that do not depend on the conversation."""

    def stream(self, request: Request, cancel: Cancel) -> Chunks:
        """One attempt at a reply. Without a `ReplyEnd`, the stream was cut."""

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        """`None` if the server cannot count."""

    def close(self) -> None: ...


class Speed(Struct, frozen=True):
    """Tokens a second."""

    reads: float
    writes: float

    def described(self) -> str:
        return f"read {self.reads:.0f} and write {self.writes:.1f} tokens a second"


class Checkup(Struct, frozen=True):
    """What a provider that runs the model itself can tell the doctor."""

    speed: Speed
    engine: str
    why_default: str
    advice: str | None


@runtime_checkable
class Measurable(Protocol):
    """A provider whose model can be timed at no cost to the user."""

    def check_up(self, cancel: Cancel) -> Checkup: ...


RequestBody = Callable[[JsonObject, Request], JsonObject]
"""From an envelope and a request to what is sent."""


def function_tools(tools: Sequence[ToolSpec]) -> list[JsonObject]:
    """The tool list in the shape that OpenAI and Ollama share."""
    return [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.native_parameters,
            },
        }
        for tool in tools
    ]


def without_blanks(**fields: object) -> JsonObject:
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}
