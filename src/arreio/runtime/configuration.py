"""The settings in force: every layer merged, without what an untrusted project asks for."""

import os
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.permissions.policy import is_too_wide
from arreio.permissions.rules import Effect, Rule
from arreio.runtime.layers import Layer, checked, file_layers, named_layer
from arreio.runtime.settings import KEYS, Settings
from arreio.runtime.trust import decisions_path, digest, load_decisions, record_trust

_ALWAYS_SAFE = {"deny", "ask", "contextWindow", "toolMode", "maxTurns", "maxOutputTokens", "temperature"}
_ALWAYS_SAFE |= {"thinking", "embeddedIdleSeconds"}
_SAFE_VALUES: dict[str, tuple[object, ...]] = {
    "defaultMode": ("default", "plan", "dontAsk"),
    "sandbox": ("on",),
    "allowNetwork": (False,),
    "disableBypassPermissionsMode": ("disable", True, False),
}
_LABELS = {
    "allow": "allow rules",
    "env": "environment (env)",
    "baseUrl": "model address (baseUrl)",
    "mcpServers": "MCP servers",
}


class Configuration(Struct, frozen=True):
    project: Path
    settings: Settings
    rules: list[Rule]
    added_folders: list[Path]
    warnings: list[str]
    untrusted: JsonObject
    """What was left out, by `file: setting`."""


def load_configuration(
    project: Path, trust: bool = False, settings_file: Path | None = None, **chosen: object
) -> Configuration:
    """`chosen` holds flags or arguments, by field name. `trust` records that the folder is trusted."""
    flags = Layer(
        "Bad option", "flags", project, checked({KEYS[k]: v for k, v in chosen.items()}, "Bad option")
    )
    files = list(file_layers(project))
    untrusted = _hold_back(project, files, trust)
    decided = Layer(str(decisions_path(project)), "user", project, {"allow": load_decisions(project).allow})
    layers = [
        *(layer for layer in files if layer.scope == "managed"),
        flags,
        *([named_layer(settings_file, project)] if settings_file else []),
        *_environment(flags),
        *(layer for layer in files if layer.scope != "managed"),
        decided,
    ]
    warnings = [
        f"{layer.source}: ignoring the unsupported or unknown setting {', '.join(map(repr, layer.ignored))}."
        for layer in layers
        if layer.ignored
    ]
    if untrusted:
        warnings.append(f"Left out until you trust this folder (--trust): {'; '.join(untrusted)}.")
    settings = _merged(layers, project, warnings)
    return Configuration(
        project,
        settings,
        _rules(layers, project, warnings),
        _folders(layers, project, warnings),
        warnings,
        untrusted,
    )


def _needs_trust(key: str, value: object) -> bool:
    if key == "model":  # A name only picks among the user's own models. A path or repository brings one.
        return "/" in str(value) or str(value).lower().endswith(".gguf")
    return key not in _ALWAYS_SAFE and value not in (*_SAFE_VALUES.get(key, ()), (), {})


def _hold_back(project: Path, layers: list[Layer], trust: bool) -> JsonObject:
    """Take out of the project's layers whatever could act on the user's behalf, and is new or changed."""
    trusted = load_decisions(project).trusted
    untrusted = {}
    for layer in (each for each in layers if each.scope == "project"):
        for key, value in list(layer.values.items()):
            name = f"{_LABELS.get(key, key)} in {os.path.relpath(layer.source, project)}"
            if _needs_trust(key, value) and trusted.get(name) != digest(value):
                untrusted[name] = value if trust else layer.values.pop(key)
    if trust and untrusted:
        record_trust(project, untrusted)
    return {} if trust else untrusted


def _environment(flags: Layer) -> list[Layer]:
    def get(variable: str) -> str:
        return os.environ.get(variable, "").strip()

    found: list[JsonObject] = [{"model": get("ARREIO_MODEL")}] if get("ARREIO_MODEL") else []
    if get("OPENAI_BASE_URL"):
        found.append({"provider": "openai", "baseUrl": get("OPENAI_BASE_URL")})
    if get("OLLAMA_HOST") and not os.path.exists(flags.values.get("model", "")):  # Ollama cannot run a file.
        found.append({"provider": "ollama", "baseUrl": get("OLLAMA_HOST")})
    return [Layer("environment", "user", flags.root, values) for values in found]


def _merged(layers: list[Layer], project: Path, warnings: list[str]) -> Settings:
    merged: JsonObject = {}
    for layer in reversed(layers):
        merged |= layer.values | {"env": merged.get("env", {}) | layer.values.get("env", {})}
    merged |= _server([layer.values for layer in layers])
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


def _rules(layers: list[Layer], project: Path, warnings: list[str]) -> list[Rule]:
    rules = []
    effects: tuple[Effect, ...] = ("deny", "ask", "allow")
    for layer in layers:
        for effect, written in ((each, text) for each in effects for text in layer.values.get(each, ())):
            try:
                rules.append(Rule(effect, written, project, layer.root))
            except ArreioError as error:
                if effect != "allow" or layer.scope == "flags":  # Going on without it would allow more.
                    raise ArreioError(f"{layer.source}: {error}") from error
                warnings.append(f"{layer.source}: {error}")
    return rules


def _folders(layers: list[Layer], project: Path, warnings: list[str]) -> list[Path]:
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
