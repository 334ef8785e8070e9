"""What `arreio doctor` reports."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    """How one part of the set-up fared."""

    check: str
    status: Literal["ok", "warn", "fail"]
    detail: str
