"""A past request, made again by the code that made it."""

from collections.abc import Sequence

from arreio.core.messages import JsonObject, Message, ToolMode
from arreio.core.profile import Profile
from arreio.core.tools import ToolSpec
from arreio.providers import anthropic, ollama, openai
from arreio.providers.model import build_request

_BODIES = {"ollama": ollama.request_body, "openai": openai.request_body, "anthropic": anthropic.request_body}


def rebuild_request(
    protocol: str,
    envelope: JsonObject,
    mode: ToolMode,
    system: str,
    messages: Sequence[Message],
    tools: Sequence[ToolSpec],
    vision: bool,
    temperature: float | None,
    profile: Profile,
) -> JsonObject:
    return _BODIES[protocol](
        envelope, build_request(mode, system, messages, tools, vision, temperature, profile)
    )
