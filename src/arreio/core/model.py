"""What is known about a model, and the limits that follow from its window."""

from typing import Literal, get_args

from msgspec import Struct

PermissionMode = Literal["auto", "default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"]
PERMISSION_MODES: dict[str, PermissionMode] = {mode.lower(): mode for mode in get_args(PermissionMode)}
PERMISSION_MODES["manual"] = "default"
ProviderName = Literal["ollama", "openai", "anthropic", "embedded"]

MAX_RESULT_CHARACTERS = 50_000
MAX_REPLY_TOKENS = 32_000


class ModelInfo(Struct, frozen=True):
    provider: str
    name: str
    window: int
    native_tools: bool = True
    enforces_schema: bool = False
    vision: bool = False
    is_local: bool = False
    alternatives: tuple[str, ...] = ()
    """The other models on its server."""

    @property
    def result_limit(self) -> int:
        """Characters in one tool result: about an eighth of the window."""
        return min(self.window // 2, MAX_RESULT_CHARACTERS)

    @property
    def reply_limit(self) -> int:
        """Tokens in one reply, so that a model that rambles cannot fill the window."""
        return min(self.window // 4, MAX_REPLY_TOKENS)
