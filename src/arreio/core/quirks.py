"""How a server or a model departs from its protocol. The values are data: see providers/presets.json.

Quirks are stored with each conversation, so only add to them.
"""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from arreio.core.messages import JsonObject

Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
Window = Annotated[int, Meta(ge=512, le=100_000_000)]


class Quirks(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, rename="camel"):
    """A field of the request is named by its path, such as `reasoning.effort`."""

    window: Window | None = None
    assumed_window: Window = 8192
    vision: bool | None = None
    needs_responses: bool = False
    needs_reply_limit: bool = False
    """Left alone, it writes until the window is full. Others reject a limit that does not fit."""
    can_tokenize: bool = False
    body: JsonObject = {}
    refuses: tuple[str, ...] = ()
    renames: dict[str, str] = {}
    thinking_on: JsonObject = {}
    thinking_off: JsonObject = {}
    effort_fields: tuple[str, ...] = ("reasoning_effort",)
    efforts: Annotated[tuple[Effort, ...], Meta(min_length=1)] = EFFORTS
    budget_fields: tuple[str, ...] = ()
    takes_thinking: Literal["as-sent", "always", "never"] = "as-sent"
    """Whether `reasoning_content` goes back with the model's replies."""
    binds_thinking: bool = False
    """Signed thinking is valid only after the very prefix that it was written for."""
    needs_signed_calls: bool = False
    strict_roles: bool = False

    def nearest_effort(self, wanted: Effort) -> Effort:
        """Of two that are as near, the higher."""
        ranks = {each: EFFORTS.index(each) for each in self.efforts}
        return min(ranks, key=lambda each: (abs(ranks[each] - EFFORTS.index(wanted)), -ranks[each]))
