"""What `arreio doctor` reports."""

from typing import Literal

from msgspec import Struct

from arreio.core.parts import State


class Finding(Struct, frozen=True, omit_defaults=True):
    """How one part of the set-up fared."""

    check: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    state: State | None = None
    """With `file`, for a skill, a hook, a setting or the like."""
    file: str = ""
