"""What is known about a model, and the limits that follow from its window."""

from typing import Literal, get_args

from msgspec import Struct

from arreio.core.quirks import Quirks

PermissionMode = Literal["auto", "default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"]
PERMISSION_MODES: dict[str, PermissionMode] = {mode.lower(): mode for mode in get_args(PermissionMode)}
PERMISSION_MODES["manual"] = "default"

MAX_RESULT_CHARACTERS = 50_000
MAX_REPLY_TOKENS = 32_000
HOSTED_SLOTS = 4
"""For servers that batch requests and state no limit. More would soon meet a rate limit."""


class ModelInfo(Struct, frozen=True):
    """What a model and its server can do."""

    provider: str
    name: str
    window: int
    native_tools: bool = True
    enforces_schema: bool = False
    vision: bool = False
    is_local: bool = False
    alternatives: tuple[str, ...] = ()
    """The other models on its server."""
    slots: int = 1
    """Requests that the server works on at once."""
    can_skip_thinking: bool = False
    accepts_schema: bool = True
    """Whether its protocol can carry a schema for the reply at all."""
    billions: float | None = None
    """Of weights, where the server says."""
    continues_replies: bool = False
    """Whether the server goes on from a last message that is the assistant's."""
    address: str = ""
    """Of its server. Empty for the embedded one, whose port changes."""
    quirks: Quirks = Quirks()
    real_window: int | None = None
    """Where the server refuses more, if that is known. The user may have chosen a smaller window."""
    stated_temperature: float | None = None
    """What the model's makers recommend."""

    @property
    def origin(self) -> str:
        """Signatures and encrypted reasoning are valid only here."""
        return f"{self.address} {self.name}".strip()

    @property
    def result_limit(self) -> int:
        """Characters in one tool result: about an eighth of the window."""
        return min(self.window // 2, MAX_RESULT_CHARACTERS)

    @property
    def reply_limit(self) -> int:
        """Tokens in one reply, so that a model that rambles cannot fill the window."""
        return min(self.window // 4, MAX_REPLY_TOKENS)


def billions(weights: object) -> float | None:
    """From a count that a server reported."""
    return weights / 1e9 if isinstance(weights, int) and 0 < weights < 10**15 else None
