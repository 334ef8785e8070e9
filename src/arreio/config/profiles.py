"""Choosing a model's profile."""

import re
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject, ToolMode
from arreio.core.model import ModelInfo
from arreio.core.patterns import lazy_pattern
from arreio.core.profile import Profile

SMALL_BILLIONS = 3.5
_SMALL_BY_NAME = lazy_pattern(r"smollm|(?<![\w.])([0-2](\.\d+)?b|3b|\d{3}m)(?![a-z0-9])", re.IGNORECASE)


class _Shipped(Struct, rename="camel"):
    """A profile that comes with Arreio, and the models that get it."""

    profile: JsonObject
    tool_mode: ToolMode | None = None
    for_small_models: bool = False


@cache
def _shipped() -> dict[str, _Shipped]:
    return msgspec.json.decode(Path(__file__).with_suffix(".json").read_bytes(), type=dict[str, _Shipped])


def is_small(info: ModelInfo) -> bool:
    """By its count of weights. The name is read only where the server does not give that."""
    if info.billions is not None:
        return info.billions < SMALL_BILLIONS
    return _SMALL_BY_NAME.search(info.name) is not None


def choose_profile(is_for_small: bool, mode: ToolMode, chosen: str | JsonObject | None) -> Profile:
    """`chosen` names a profile, or holds fields that override those of the first one that fits."""
    if isinstance(chosen, str):
        if chosen.lower() not in _shipped():
            raise ArreioError(f"There is no profile {chosen!r}. Choose from: {', '.join(_shipped())}.")
        return msgspec.convert(_shipped()[chosen.lower()].profile, Profile)
    fitting = next(
        each.profile
        for each in _shipped().values()
        if each.tool_mode in (None, mode) and (is_for_small or not each.for_small_models)
    )
    try:
        return msgspec.convert(fitting | (chosen or {}), Profile)
    except msgspec.ValidationError as error:
        raise ArreioError(
            f"The setting profile: {str(error).replace('$.', '')}. See docs/profiles.md."
        ) from error
