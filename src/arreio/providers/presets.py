"""Named providers: each an address, the variable that holds its key, and its quirks."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.quirks import Quirks
from arreio.providers.fields import merged

ANY_SERVER = "compatible"
"""What is taken for granted of a server that is of no known kind."""
HeaderName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+\Z")]


class Preset(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """One provider. docs/providers.md describes the fields."""

    base_url: str = ""
    protocol: Literal["openai", "responses", "anthropic", "ollama"] = "openai"
    key_variable: str = ""
    key_command: str = ""
    headers: dict[HeaderName, str] = {}
    is_hosted: bool = False
    """It needs a key and a model's name, and is not asked what kind of server it is."""
    names_makers: bool = False
    """Its models are named MAKER/NAME, so a prefix there is not another provider's."""
    hub_names: tuple[str, ...] = ()
    """After its prefix, these are repositories of the model hub."""
    quirks: JsonObject = {}
    models: dict[str, JsonObject] = {}
    """More quirks, by patterns for the model's name."""

    def quirks_of(self, model: str) -> JsonObject:
        found = self.quirks
        for patterns, more in self.models.items():
            if any(fnmatchcase(model.lower(), each) for each in patterns.lower().split()):
                found = found | more | {"body": merged(found.get("body", {}), more.get("body", {}))}
        return found


@cache
def shipped() -> dict[str, JsonObject]:
    return msgspec.json.decode(Path(__file__).with_suffix(".json").read_bytes(), type=dict[str, JsonObject])


def preset_names(own: Mapping[str, JsonObject]) -> list[str]:
    return [each for each in {**shipped(), **own} if each != ANY_SERVER]


def find_preset(name: str, own: Mapping[str, JsonObject]) -> Preset:
    """The user's fields lie over ours."""
    try:
        preset = msgspec.convert(merged(shipped().get(name, {}), own.get(name, {})), Preset)
        for each in (preset.quirks, *preset.models.values()) if name in own else ():
            msgspec.convert(each, Quirks)
    except msgspec.ValidationError as error:
        cause = str(error).replace("$.", "")
        raise ArreioError(f"The provider {name!r}: {cause}. See docs/providers.md.") from error
    if not preset.base_url and name != ANY_SERVER:
        raise ArreioError(f"The provider {name!r} needs a baseUrl. See docs/providers.md.")
    return preset


def key_variables(own: Mapping[str, JsonObject]) -> set[str]:
    return {find_preset(name, own).key_variable for name in own} - {""}
