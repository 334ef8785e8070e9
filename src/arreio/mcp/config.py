"""Which MCP servers are configured, in Claude Code's files and our own."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.parts import Inventory
from arreio.plugins.plugin import Plugin
from arreio.storage.files import write_atomically
from arreio.storage.folders import claude_folder, config_folder, managed_folder
from arreio.storage.jsonfile import parse_json, read_json_object

MAX_CLAUDE_JSON_BYTES = 100_000_000


class ServerConfig(Struct, frozen=True):
    """How to start or reach one server."""

    type: Literal["stdio", "http", "streamable-http", "sse"] = "stdio"
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    headers_helper: str = field(default="", name="headersHelper")
    """A command that prints more headers, as JSON."""
    disabled: bool = False
    timeout: Annotated[float, Meta(gt=0)] = 300_000
    """For each call, in milliseconds."""


class Declared(Struct, frozen=True):
    """One server as it was written, and where."""

    name: str
    written: Any
    path: Path
    is_projects: bool
    plugin: Plugin | None = None


def own_file(project: Path, scope: str) -> Path:
    return config_folder() / "mcp.json" if scope == "user" else project / ".arreio/mcp.json"


class ClaudesState(Struct, frozen=True):
    """`~/.claude.json`, which can be large, so it is read once."""

    path: Path
    content: JsonObject

    def of_project(self, folder: Path) -> JsonObject:
        projects = self.content.get("projects")
        found = projects.get(str(folder)) if isinstance(projects, dict) else None
        return found if isinstance(found, dict) else {}

    def listed(self, key: str, folders: Iterable[Path]) -> list[object]:
        lists = (each.get(key) for each in (self.content, *map(self.of_project, folders)))
        return [name for each in lists if isinstance(each, list) for name in each]


def claudes_state() -> ClaudesState:
    relocated = claude_folder() / ".claude.json"
    path = relocated if relocated.is_file() else Path.home() / ".claude.json"
    return ClaudesState(path, read_json_object(path, MAX_CLAUDE_JSON_BYTES))


def managed_servers() -> list[Declared] | None:
    """Where an organisation lists servers, there are no others."""
    path = managed_folder() / "managed-mcp.json"
    return (
        _declared_in(read_json_object(path), path, False, holds_only_servers=True) if path.is_file() else None
    )


def plugin_servers(plugin: Plugin, inventory: Inventory) -> Iterator[Declared]:
    for table, path in plugin.tables("mcpServers", ".mcp.json", inventory):
        for name, written in table.items():
            yield Declared(f"plugin:{plugin.name}:{name}", written, path, False, plugin)


def declared_servers(project: Path, root: Path, claudes: ClaudesState) -> Iterator[Declared]:
    """Strongest first. Of several with one name, the first counts."""
    folders = list(dict.fromkeys([project, root]))
    files = [own_file(project, "project"), *(folder / ".mcp.json" for folder in folders)]
    sources = [
        *((claudes.path, claudes.of_project(folder), False) for folder in folders),
        *((path, read_json_object(path), True) for path in files),
        (own_file(project, "user"), read_json_object(own_file(project, "user")), False),
        (claudes.path, claudes.content, False),
    ]
    for path, content, is_projects in sources:
        yield from _declared_in(content, path, is_projects, holds_only_servers=is_projects)


def given_servers(given: Mapping[str, Any] | str | os.PathLike[str]) -> list[Declared]:
    """Servers by name from a program, or what `--mcp-config` takes: a file, or its JSON as text."""
    if isinstance(given, Mapping):
        path, content = Path("mcp_servers"), {"mcpServers": dict(given.get("mcpServers", given))}
    elif isinstance(given, str) and given.lstrip().startswith("{"):
        path, content = Path("--mcp-config"), parse_json(os.fsencode(given), "--mcp-config", {})
    elif os.path.isfile(given):
        path, content = Path(given), read_json_object(Path(given))
    else:
        raise ArreioError(f"The MCP file {given} does not exist.")
    return _declared_in(content, path, is_projects=False, holds_only_servers=True)


def _declared_in(
    content: JsonObject, path: Path, is_projects: bool, holds_only_servers: bool
) -> list[Declared]:
    servers = content.get("mcpServers") or {}
    if not isinstance(servers, dict) or (holds_only_servers and content and "mcpServers" not in content):
        raise ArreioError(f'{path} must have the shape {{"mcpServers": {{"NAME": {{…}}}}}}.')
    return [Declared(name, written, path, is_projects) for name, written in servers.items()]


def read_server(declared: Declared, environment: Mapping[str, str]) -> tuple[ServerConfig, list[str]]:
    """Also what will not work as it was written. Raises `ValueError` with the cause."""
    plugin, changes = declared.plugin, list[str]()
    environment = {**environment, **(plugin.variables(with_secrets=True) if plugin else {})}

    def variable(found: re.Match[str]) -> str:
        if found[2] is not None:
            return environment.get(found[1]) or found[2]
        if found[1] not in environment:
            changes.append(f"it uses ${{{found[1]}}}, which is not set")
        return environment.get(found[1], found[0])

    def expanded(value: Any, depth: int = 0) -> Any:
        if isinstance(value, dict) and depth < 2:
            return {key: expanded(each, depth + 1) for key, each in value.items() if each is not None}
        if isinstance(value, list) and depth < 2:
            return [expanded(each, depth + 1) for each in value]
        if isinstance(value, str):
            return re.sub(r"\$\{([\w.]+)(?::-([^}]*))?\}", variable, value)
        return json.dumps(value) if depth == 2 else value  # A port or a flag in args or env.

    written = msgspec.convert(expanded(declared.written), dict[str, Any])
    written["type"] = str(written.get("type") or ("http" if "url" in written else "stdio")).strip().lower()
    if "headersHelper" in written:  # A value that was put into it would be run as code.
        written["headersHelper"] = declared.written["headersHelper"]
    config = msgspec.convert(written, ServerConfig, strict=False)
    if not (config.command if config.type == "stdio" else config.url):
        raise ValueError("it needs a command, or a url")
    known = ("description", *ServerConfig.__struct_encode_fields__)
    changes += [f"{key} has no effect" for key in written if key not in known]
    return replace(config, env=plugin.environment | config.env) if plugin else config, changes


def save_server(path: Path, name: str, written: JsonObject | None) -> None:
    """`None` removes it. Everything else in the file stays."""
    content = read_json_object(path)
    servers = content["mcpServers"] = content.get("mcpServers") or {}
    if written is None:
        del servers[name]
    else:
        servers[name] = written
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(content, indent=2).encode() + b"\n", new_mode=0o600)
