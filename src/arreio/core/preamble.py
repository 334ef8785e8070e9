"""All that a request holds beside the conversation."""

from msgspec import Struct

from arreio.core.messages import JsonObject, ToolMode
from arreio.core.profile import Profile
from arreio.core.tools import ToolSpec


class Preamble(Struct, frozen=True):
    """The system prompt, the tools and how to reply. It travels with each request."""

    system: str
    tools: tuple[ToolSpec, ...]
    tool_mode: ToolMode
    profile: Profile
    temperature: float | None = None
    skips_thinking: bool = False
    answer_only: bool = False
    """In grammar mode, the reply may not be a call."""
    reply_schema: JsonObject | None = None
    """The server holds the whole reply to this JSON Schema."""
