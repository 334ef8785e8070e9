"""Choosing a model's profile."""

import re
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject, ToolMode
from arreio.core.profile import Profile


class _Shipped(Struct, rename="camel"):
    """A profile that comes with Arreio, and the models that get it."""

    profile: JsonObject
    tool_mode: ToolMode | None = None
    models: str = ""
    """A regular expression, searched for in the model's name."""


@cache
def _shipped() -> dict[str, _Shipped]:
    return msgspec.json.decode(Path(__file__).with_suffix(".json").read_bytes(), type=dict[str, _Shipped])


def choose_profile(model: str, mode: ToolMode, chosen: str | JsonObject | None) -> Profile:
    """`chosen` names a profile, or holds fields that override those of the first one that fits."""
    if isinstance(chosen, str):
        if chosen.lower() not in _shipped():
            raise ArreioError(f"There is no profile {chosen!r}. Choose from: {', '.join(_shipped())}.")
        return msgspec.convert(_shipped()[chosen.lower()].profile, Profile)
    fitting = next(
        each.profile
        for each in _shipped().values()
        if each.tool_mode in (None, mode) and re.search(each.models, model, re.IGNORECASE)
    )
    try:
        return msgspec.convert(fitting | (chosen or {}), Profile)
    except msgspec.ValidationError as error:
        raise ArreioError(
            f"The setting profile: {str(error).replace('$.', '')}. See docs/profiles.md."
        ) from error
