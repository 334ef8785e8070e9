"""The settings in force: every layer merged, without what an untrusted project asks for."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from arreio.config.layers import Layer, checked, file_layers, given_layer
from arreio.config.programs import with_its_scripts
from arreio.config.settings import KEYS, Settings, StatusCommand
from arreio.config.trust import Trust, decisions_path, digest, load_decisions
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.parts import NEEDS_TRUST, Inventory
from arreio.providers.presets import find_preset, preset_names
from arreio.safety.permissions.policy import is_too_wide
from arreio.safety.permissions.rules import Effect, Rule, as_meant

_ALWAYS_SAFE = {"deny", "ask", "contextWindow", "toolMode", "maxTurns", "maxOutputTokens", "temperature"}
_ALWAYS_SAFE |= {
    "topP",
    "topK",
    "minP",
    "seed",
    "presencePenalty",
    "frequencyPenalty",
    "repeatPenalty",
    "thinking",
    "effort",
    "thinkingBudget",
    "vision",
    "embeddedIdleSeconds",
    "warmStart",
    "claudeMdExcludes",
    "autoMemoryEnabled",
    "disabledMcpjsonServers",
    "disabledMcpServers",
    "outputStyle",
    "language",
}
_SAFE_VALUES: dict[str, tuple[object, ...]] = {
    "defaultMode": ("default", "plan", "dontAsk"),
    "sandbox": ("on",),
    "allowNetwork": (False,),
    "allowTestChanges": (False,),
    "disableAllHooks": (False,),
    "disableBypassPermissionsMode": ("disable", True, False),
}
_ACCUMULATING = ("claudeMdExcludes", "disabledMcpjsonServers", "disabledMcpServers")
_TABLES = (
    "env",
    "prices",
    "extraBody",
    "enabledPlugins",
    "pluginConfigs",
    "extraKnownMarketplaces",
    "skillOverrides",
    "lspServers",
)
_LABELS = {
    "allow": "allow rules",
    "env": "environment (env)",
    "baseUrl": "model address (baseUrl)",
}


def settings_layers(
    project: Path,
    trust: Trust,
    given: Mapping[str, Any] | str | os.PathLike[str] | None,
    chosen: Mapping[str, object],
    scopes: Collection[str],
) -> list[Layer]:
    """Strongest first. `chosen` holds flags or arguments, by field name.

    `scopes` are those of `user`, `project` and `local` whose files are read.
    """
    values = checked({KEYS[name]: value for name, value in chosen.items()}, "Bad option")
    flags = Layer("Bad option", "flags", project, values)
    files = [each for each in file_layers(project) if _source_kind(each) in ("managed", *scopes)]
    _hold_back(project, files, trust)
    decided = Layer(str(decisions_path(project)), "user", project, {"allow": load_decisions(project).allow})
    return [
        *(layer for layer in files if layer.scope == "managed"),
        flags,
        *([given_layer(given, project)] if given else []),
        *_environment(flags),
        *(layer for layer in files if layer.scope != "managed"),
        decided,
    ]


def _source_kind(layer: Layer) -> str:
    return "local" if layer.scope == "project" and layer.source.endswith(".local.json") else layer.scope


def _needs_trust(key: str, value: object) -> bool:
    if key == "enabledPlugins" and isinstance(value, dict):
        return any(value.values())
    if key == "skillOverrides" and isinstance(value, dict):
        return "on" in value.values()
    if key == "model":  # A name only picks among the user's own models. A path or a prefix brings one.
        return "/" in str(value) or "::" in str(value) or str(value).lower().endswith(".gguf")
    if key == "profile":  # A name picks among ours. An object could replace the system prompt.
        return not isinstance(value, str)
    return key not in _ALWAYS_SAFE and value not in (*_SAFE_VALUES.get(key, ()), (), {})


def _hold_back(project: Path, layers: list[Layer], trust: Trust) -> None:
    """Take out of the project's layers whatever could act on the user's behalf, and is new or changed."""
    for layer in (each for each in layers if each.scope == "project"):
        for key, value in list(layer.values.items()):
            # Hooks are weighed later, together with their scripts.
            if key == "hooks" or not _needs_trust(key, value) or _is_trusted_above(layer, key, project):
                continue
            if not trust.allows(_trust_name(layer, key, project), _as_trusted(value, project)):
                del layer.values[key]
                layer.withheld.append(key)
                if key == "enabledPlugins":
                    layer.values[key] = {name: False for name in value if not value[name]}


def _as_trusted(value: object, project: Path) -> object:
    return with_its_scripts(value.command, project) if isinstance(value, StatusCommand) else value


def _trust_name(layer: Layer, key: str, seen_from: Path) -> str:
    return f"{_LABELS.get(key, key)} in {os.path.relpath(layer.source, seen_from)}"


def _is_trusted_above(layer: Layer, key: str, project: Path) -> bool:
    name = _trust_name(layer, key, layer.root)
    return layer.root != project and load_decisions(layer.root).trusted.get(name) == digest(
        _as_trusted(layer.values[key], layer.root)
    )


def _environment(flags: Layer) -> list[Layer]:
    def get(variable: str) -> str:
        return os.environ.get(variable, "").strip()

    found: list[JsonObject] = [{"model": get("ARREIO_MODEL")}] if get("ARREIO_MODEL") else []
    if get("OPENAI_BASE_URL"):
        found.append({"provider": "openai", "baseUrl": get("OPENAI_BASE_URL")})
    if get("OLLAMA_HOST") and not os.path.exists(flags.values.get("model", "")):  # Ollama cannot run a file.
        found.append({"provider": "ollama", "baseUrl": get("OLLAMA_HOST")})
    return [Layer("environment", "user", flags.root, values) for values in found]


def merged_settings(layers: list[Layer], project: Path, warnings: list[str]) -> Settings:
    merged: JsonObject = {}
    for layer in reversed(layers):
        lists = {
            key: (*merged.get(key, ()), *each) for key, each in layer.values.items() if key in _ACCUMULATING
        }
        tables = {key: merged.get(key, {}) | layer.values.get(key, {}) for key in _TABLES}
        presets = {name.lower(): each for name, each in layer.values.get("providers", {}).items()}
        if "thinking" in layer.values:
            merged.pop("effort", None)  # It would outweigh a stronger layer's switch.
        merged |= layer.values | lists | tables | {"providers": merged.get("providers", {}) | presets}
    merged |= _server([layer.values for layer in layers])
    merged |= _credentials([layer.values for layer in layers], merged)
    _check_providers(layers, merged["providers"])
    mode = merged.get("defaultMode", "auto")
    for layer in layers:
        if mode == "bypassPermissions" and layer.values.get("disableBypassPermissionsMode"):
            raise ArreioError(f"{layer.source} disables bypassPermissions. Choose another --permission-mode.")
    if mode == "auto" and is_too_wide(project):
        merged["defaultMode"] = "default"
        warnings.append(f"{project} is too wide for a project, so changes will ask first.")
    return Settings(**{name: merged[key] for name, key in KEYS.items() if key in merged})


def _server(layers: list[JsonObject]) -> JsonObject:
    """A provider and its address go together, so that one's key never reaches another's server."""
    first = next((layer for layer in layers if "provider" in layer or "baseUrl" in layer), {})
    provider = first.get("provider")
    addresses = [
        layer["baseUrl"]
        for layer in layers
        if "baseUrl" in layer and (layer is first or layer.get("provider", "openai") == provider)
    ]
    return {"provider": provider, "baseUrl": next(iter(addresses), None)}


def _credentials(layers: list[JsonObject], merged: JsonObject) -> JsonObject:
    """Those of a layer that names another server are that server's."""

    def prefix(values: JsonObject) -> str:
        found = re.match(r"([^/:]*)(/|::)", values.get("model") or "")
        return found[1].lower() if found else ""

    def server(values: JsonObject) -> tuple[str, str | None]:
        named = values.get("provider") or ("openai" if values.get("baseUrl") else "")
        return named or prefix(values), values.get("baseUrl")

    found: JsonObject = {"apiKeyCommand": None, "extraHeaders": {}}
    for layer in (each for each in reversed(layers) if server(each) in (("", None), server(merged))):
        found["apiKeyCommand"] = layer.get("apiKeyCommand", found["apiKeyCommand"])
        found["extraHeaders"] |= layer.get("extraHeaders", {})
    return found


def _check_providers(layers: list[Layer], own: Mapping[str, JsonObject]) -> None:
    for name in own:
        find_preset(name, own)
    for layer in (each for each in layers if "provider" in each.values):
        names = [*preset_names(own), "embedded"]
        if (name := layer.values["provider"]) not in names:
            raise ArreioError(f"{layer.source}: provider must be one of {', '.join(names)}, not {name!r}.")


def merged_rules(
    layers: list[Layer], project: Path, warnings: list[str], only_managed_allow: bool
) -> list[Rule]:
    rules = []
    for layer in layers:
        effects: list[Effect] = ["deny", "ask"]
        if layer.scope == "managed" or not only_managed_allow:
            effects.append("allow")
        for effect, written in ((each, text) for each in effects for text in layer.values.get(each, ())):
            try:
                # A rule from a folder above means the same paths from here as from there.
                starts = [layer.root, project] if layer.scope == "project" else [project]
                starts = starts[:1] if effect == "allow" else list(dict.fromkeys(starts))
                rules += [Rule(effect, as_meant(written), start, layer.root) for start in starts]
                if as_meant(written) != written:  # A file's name may really hold such a mark.
                    with suppress(ArreioError):
                        rules.append(Rule(effect, written, starts[0], layer.root))
            except ArreioError as error:
                if effect != "allow" or layer.scope == "flags":  # Going on without it would allow more.
                    raise ArreioError(f"{layer.source}: {error}") from error
                warnings.append(f"{layer.source}: {error}")
    return rules


def note_settings(layers: list[Layer], inventory: Inventory, only_managed_allow: bool) -> None:
    for layer in (each for each in layers if each.is_a_file):
        for key, reason in layer.ignored.items():
            inventory.unsupported("setting", repr(key), layer.source, reason)
        for key in layer.withheld:
            inventory.off("setting", repr(key), layer.source, NEEDS_TRUST)
        for key in dict.fromkeys([*layer.values, *layer.locks, *(["sandbox"] if layer.sandbox else [])]):
            if key == "allow" and only_managed_allow and layer.scope != "managed":
                inventory.off("setting", repr(key), layer.source, "allowManagedPermissionRulesOnly is set")
            elif key != "hooks":  # Each hook is listed.
                inventory.loaded("setting", repr(key), layer.source)


def added_folders(layers: list[Layer], project: Path, warnings: list[str]) -> list[Path]:
    folders = []
    for layer in layers:
        for written in layer.values.get("additionalDirectories", ()):
            if (folder := project / os.path.expanduser(written)).is_dir():
                folders.append(folder)
            elif layer.scope == "flags":
                raise ArreioError(f"{folder} is not a folder, so it cannot be added.")
            else:
                warnings.append(f"{layer.source}: {folder} is not a folder, so it was not added.")
    return folders
