"""The settings files, Claude Code's and our own, each read into one flat and checked form."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from arreio.config.settings import KEYS, Settings
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.model import PERMISSION_MODES
from arreio.storage.folders import claude_folder, config_folder, managed_folder, repository_root
from arreio.storage.jsonfile import read_json_object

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
    ignored: list[str] = []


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
                yield Layer(layer.source, "project", folder, rules)
    yield _read(config_folder() / "settings.json", "user", config_folder(), is_claudes=False)
    yield _read(claude_folder() / "settings.json", "user", claude_folder(), is_claudes=True)


def given_layer(given: Mapping[str, Any] | str | os.PathLike[str], project: Path) -> Layer:
    """From `--settings`, or from a program."""
    if isinstance(given, Mapping):
        return _layer(dict(given), "The argument settings", "flags", project, is_claudes=False)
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
    layer = Layer(source, scope, root, {})
    known = {key.lower(): key for key in KEYS.values() if key in _SHARED_WITH_CLAUDE or not is_claudes}
    for key, value in _flattened(content, source):
        if (name := known.get(_squashed(key))) is None:
            if key not in _WITHOUT_EFFECT:
                layer.ignored.append(key)
        elif name in layer.values and layer.values[name] != value:
            raise ArreioError(f"{source} gives {name!r} twice. Merge the two.")
        else:
            layer.values[name] = value
    layer.values = checked(layer.values, source)
    return layer


def _flattened(content: JsonObject, source: str) -> Iterator[tuple[str, object]]:
    for key, value in content.items():
        if _squashed(key) == "permissions" and value is not None:
            if not isinstance(value, dict):
                raise ArreioError(
                    f'{source}: permissions must be an object, such as {{"deny": ["Read(.env)"]}}.'
                )
            yield from value.items()
        elif _squashed(key) == "sandbox" and isinstance(value, dict):
            # Claude Code's sandbox is off unless enabled, so there `false` is no request to turn ours off.
            yield from (
                (f"sandbox.{inner}", each)
                for inner, each in value.items()
                if (inner, each) != ("enabled", True)
            )
        else:
            yield key, value
