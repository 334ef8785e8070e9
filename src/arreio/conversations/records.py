"""The lines of a conversation file. docs/conversations.md describes the format."""

from typing import Literal

from msgspec import Struct

from arreio.core.messages import AssistantMessage, JsonObject, ToolMode, ToolResult, UserMessage
from arreio.core.profile import Profile
from arreio.core.question import Question
from arreio.core.quirks import Quirks
from arreio.core.tools import ToolSpec
from arreio.core.verdicts import EntryKey, Held

FORMAT_VERSION = 1
Part = Literal["new images", "images", "reasoning"]


class Header(Struct, frozen=True, tag="conversation", omit_defaults=True):
    """A file's first line."""

    version: int
    id: str
    project: str
    time: float
    title: str = ""
    """Of a conversation that a build held."""


class Setup(Struct, frozen=True, tag="setup"):
    """Everything but the messages that goes into the requests from here on."""

    provider: str
    model: str
    context_window: int
    tool_mode: ToolMode
    system: str
    tools: tuple[ToolSpec, ...]
    temperature: float | None = None
    sizes: dict[str, int] = {}
    """Characters by source, in the system prompt and the tools."""
    vision: bool = False
    protocol: str = ""
    envelope: JsonObject = {}
    profile: Profile | None = None
    """None in the earliest conversations, whose grammar mode was the profile `constrained`."""
    reply_schema: JsonObject | None = None
    skips_thinking: bool = False
    quirks: Quirks = Quirks()
    origin: str = ""


class CallStarted(Struct, frozen=True, tag="call_started"):
    """A call is about to run, so after a crash it may have had effects."""

    call_id: str


class ResultsShrunk(Struct, frozen=True, tag="results_shrunk"):
    """Old results give way to pointers."""

    outputs: dict[str, str]
    """By call id, the text that requests now carry in place of the result."""


class Summarised(Struct, frozen=True, tag="summarised"):
    """Earlier messages give way to a summary."""

    message: UserMessage
    """Stands in for all the earlier messages, but for the last `keep`."""
    keep: int
    summary: str


class Withheld(Struct, frozen=True, tag="withheld"):
    """The server refused these parts of the history so far, and answered without them."""

    parts: tuple[Part, ...]


class Rewound(Struct, frozen=True, tag="rewound"):
    """The latest request, and all that followed it, no longer counts."""


class Replayed(Struct, frozen=True, tag="replayed"):
    """The request that was rewound last counts again, with all that followed it."""


class EntriesChanged(Struct, frozen=True, omit_defaults=True, tag="entries_changed"):
    """What a verdict report, or the user, did to the open entries."""

    opened: tuple[Held, ...] = ()
    settled: tuple[EntryKey, ...] = ()
    dismissed: tuple[EntryKey, ...] = ()


class Asked(Struct, frozen=True, tag="asked"):
    """A question put apart from the conversation, and its answer. Neither joins the history."""

    question: Question
    reply: AssistantMessage
    skips_thinking: bool = False


Record = (
    UserMessage
    | AssistantMessage
    | ToolResult
    | Setup
    | CallStarted
    | ResultsShrunk
    | Summarised
    | Withheld
    | Rewound
    | Replayed
    | EntriesChanged
    | Asked
)


class Line(Struct, frozen=True):
    """A record, and when it was written."""

    time: float
    record: Record
