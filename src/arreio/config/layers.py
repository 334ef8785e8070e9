"""The settings files, Claude Code's and our own, each read into one flat and checked form."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from arreio.config.claude_sandbox import SandboxObject, read_sandbox
from arreio.config.locks import LOCK_KEYS, ONLY_IN_MANAGED, checked_locks, require_harmless
from arreio.config.settings import KEYS, Settings
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.model import PERMISSION_MODES
from arreio.storage.folders import claude_folder, config_folder, managed_folder, repository_root
from arreio.storage.jsonfile import parse_json, read_json_object

Scope = Literal["managed", "flags", "project", "user"]

# In Claude Code's files, keys such as `model` name things that mean nothing here.
_ORDER = list(KEYS.values())
_SHARED_WITH_CLAUDE = _ORDER[_ORDER.index("sandbox") :]
# Trusting the folder takes the place of the last two.
_WITHOUT_EFFECT = ("$schema", "enableAllProjectMcpServers", "enabledMcpjsonServers")
_NAMES = [f"{folder}/settings{end}.json" for folder in (".arreio", ".claude") for end in (".local", "")]
# From the folders above. Their hooks and paths are written to be used from there.
_INHERITED = ("allow", "ask", "deny", "defaultMode", "disableBypassPermissionsMode")


class Layer(Struct):
    """The settings from one source, such as a file or the flags."""

    source: str
    scope: Scope
    root: Path
    """Where a rule's path with one leading slash starts."""
    values: JsonObject
    ignored: dict[str, str] = {}
    """Keys that have no effect, each with the reason."""
    locks: JsonObject = {}
    sandbox: SandboxObject | None = None
    withheld: list[str] = []
    """Keys that wait for the user's trust."""
    is_a_file: bool = False


def file_layers(project: Path) -> Iterator[Layer]:
    """Strongest first."""
    managed = managed_folder()
    for path in [
        *sorted(managed.glob("managed-settings.d/*.json"), reverse=True),
        managed / "managed-settings.json",
    ]:
        yield _read(path, "managed", project, is_claudes=True)
    root = repository_root(project)
    own = [project / ".arreio/settings.local.json", project / ".arreio/settings.json"]
    claudes = [folder / ".claude/settings.local.json" for folder in dict.fromkeys([project, root])]
    for path in [*own, *claudes, project / ".claude/settings.json"]:
        if path != claude_folder().resolve() / "settings.json":  # In the home folder, that one is the user's.
            yield _read(path, "project", path.parents[1], is_claudes=path not in own)
    for folder in (each for each in project.parents if each.is_relative_to(root)):
        for name in _NAMES:
            if (path := folder / name).is_file() and path not in claudes:
                layer = _read(path, "project", folder, is_claudes=name.startswith(".claude"))
                rules = {key: value for key, value in layer.values.items() if key in _INHERITED}
                yield Layer(layer.source, "project", folder, rules, {}, layer.locks, layer.sandbox)
    yield _read(config_folder() / "settings.json", "user", config_folder(), is_claudes=False)
    yield _read(claude_folder() / "settings.json", "user", claude_folder(), is_claudes=True)


def given_layer(given: Mapping[str, Any] | str | os.PathLike[str], project: Path) -> Layer:
    """From `--settings`, or from a program."""
    if isinstance(given, Mapping):
        return _layer(dict(given), "The argument settings", "flags", project, is_claudes=False)
    if isinstance(given, str) and given.lstrip().startswith("{"):
        content = parse_json(os.fsencode(given), "--settings", {})
        return _layer(content, "--settings", "flags", project, is_claudes=False)
    if not os.path.isfile(given):
        raise ArreioError(f"The settings file {given} does not exist.")
    return _read(Path(given), "flags", project, is_claudes=False)


def checked(values: JsonObject, source: str) -> JsonObject:
    values = {key: value.strip() if isinstance(value, str) else value for key, value in values.items()}
    values = {key: value for key, value in values.items() if value not in (None, "", ())}
    for key in ("provider", "toolMode", "defaultMode", "sandbox", "embeddedEngine", "effort"):
        if isinstance(value := values.get(key), str) and ":" not in value:
            values[key] = PERMISSION_MODES.get(value.lower(), value.lower())
    try:
        settings = msgspec.convert(values, Settings, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ArreioError(f"{source}: {str(error).replace('$.', '')}. See docs/settings.md.") from error
    return {key: getattr(settings, name) for name, key in KEYS.items() if key in values}


def _squashed(key: str) -> str:
    return str(key).strip().lower().replace("_", "").replace("-", "")


def _read(path: Path, scope: Scope, root: Path, is_claudes: bool) -> Layer:
    return _layer(read_json_object(path), str(path), scope, root, is_claudes)


def _layer(content: JsonObject, source: str, scope: Scope, root: Path, is_claudes: bool) -> Layer:
    layer = Layer(source, scope, root, {}, is_a_file=True)
    known = {key.lower(): key for key in KEYS.values() if key in _SHARED_WITH_CLAUDE or not is_claudes}
    known |= {key.lower(): key for key in LOCK_KEYS if scope == "managed" or key not in ONLY_IN_MANAGED}
    for key, value in _flattened(content, source):
        name = known.get(_squashed(key))
        if name == "sandbox" and isinstance(value, dict):
            layer.sandbox, loosening = read_sandbox(value, source)
            layer.ignored |= dict.fromkeys(loosening, "Arreio's sandbox has no such exception")
        elif name is None:
            if scope == "managed":
                require_harmless(key, value, source)
            if key not in _WITHOUT_EFFECT:
                layer.ignored[key] = _why_ignored(key)
        elif layer.values.setdefault(name, value) != value:
            raise ArreioError(f"{source} gives {name!r} twice. Merge the two.")
    layer.locks = checked_locks(
        {key: layer.values.pop(key) for key in LOCK_KEYS if key in layer.values}, source
    )
    layer.values = checked(layer.values, source)
    if layer.sandbox:
        _apply_sandbox(layer, layer.sandbox)
    return layer


def _why_ignored(key: str) -> str:
    if key in ONLY_IN_MANAGED:
        return "it counts only in managed settings"
    if key in KEYS.values():
        return "Arreio takes it only from its own settings"
    return "Arreio has no such setting"


def _apply_sandbox(layer: Layer, sandbox: SandboxObject) -> None:
    for key, more in sandbox.as_settings(layer.root):
        if more:
            layer.values[key] = (*layer.values.get(key, ()), *more)
    if not sandbox.auto_allow_bash_if_sandboxed:
        layer.locks["disableAutoMode"] = True
    # Claude Code's sandbox is off unless enabled, so there `false` is no request to turn ours off.
    if sandbox.enabled and layer.scope == "managed":
        layer.values["sandbox"] = "on"


def _flattened(content: JsonObject, source: str) -> Iterator[tuple[str, object]]:
    for key, value in content.items():
        if _squashed(key) == "permissions" and value is not None:
            if not isinstance(value, dict):
                raise ArreioError(
                    f'{source}: permissions must be an object, such as {{"deny": ["Read(.env)"]}}.'
                )
            yield from value.items()
        else:
            yield key, value
