"""Hooks and MCP servers from the settings. Both run outside the sandbox, so a project's need trust."""

import os
import shlex
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path

from arreio.config.layers import Layer
from arreio.config.settings import Settings
from arreio.config.trust import Trust
from arreio.core.errors import ArreioError
from arreio.hooks.config import Hook, read_hooks, with_project
from arreio.mcp.config import Declared, ServerConfig, declared_servers, read_server
from arreio.safety.permissions.rules import Rule
from arreio.storage.folders import repository_root

MAX_SCRIPT_BYTES = 20_000_000

_SCRIPT_ENDINGS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


def _scripts(words: Iterable[str], project: Path) -> list[Path]:
    """The project's own programs among a command's words. Changing one changes what the command does."""
    found = []
    for word in words:
        word = with_project(word, project)
        path = Path(os.path.normpath(project / word.replace("\0", "")))
        is_program = word.endswith(_SCRIPT_ENDINGS) or os.access(path, os.X_OK)
        if is_program and os.path.isfile(path) and project in path.parents:
            found.append(path)
    return found


def _hook_scripts(hooks: Iterable[Hook], project: Path) -> list[Path]:
    words: list[str] = []
    for handler in (hook.handler for hook in hooks):
        try:
            words += (
                [handler.command, *handler.args]
                if handler.args
                else shlex.split(handler.command.replace(";", " "))
            )
        except ValueError:
            words += handler.command.split()
    return _scripts(words, project)


def _with_scripts(value: object, scripts: Sequence[Path], project: Path) -> object:
    small = [path for path in scripts if path.stat().st_size <= MAX_SCRIPT_BYTES]
    digests = {str(path.relative_to(project)): sha256(path.read_bytes()).hexdigest()[:32] for path in small}
    return {"setting": value, "scripts": digests} if digests else value


def load_hooks(
    layers: Sequence[Layer], settings: Settings, project: Path, trust: Trust
) -> tuple[list[Hook], list[Path]]:
    hooks: list[Hook] = []
    for layer in layers:
        written = layer.values.get("hooks")
        if not written or (settings.disable_all_hooks and layer.scope != "managed"):
            continue
        found, unsupported = read_hooks(written, layer.source)
        layer.ignored += dict.fromkeys(unsupported)
        for condition in (hook.handler.condition for hook in found if hook.handler.condition):
            try:
                Rule("ask", condition, project, project)
            except ArreioError as error:
                raise ArreioError(f"{layer.source}: a hook's `if`: {error}") from error
        name = f"hooks in {os.path.relpath(layer.source, project)}"
        if layer.scope != "project" or trust.allows(
            name, _with_scripts(written, _hook_scripts(found, project), project)
        ):
            hooks += found
    return hooks, _hook_scripts(hooks, project)


def server_trust(declared: Declared, config: ServerConfig, project: Path) -> tuple[str, object]:
    scripts = _scripts([config.command, *config.args], project)
    name = f"MCP server {declared.name} in {os.path.relpath(declared.path, project)}"
    return name, _with_scripts(declared.written, scripts, project)


def load_servers(
    given: Sequence[Declared], settings: Settings, project: Path, trust: Trust, warnings: list[str]
) -> tuple[dict[str, ServerConfig], list[Path]]:
    """Those `given` for this run need no trust, and beat any other of the same name."""
    servers: dict[str, ServerConfig] = {}
    environment = {"CLAUDE_PROJECT_DIR": str(project), **os.environ, **settings.variables}
    for declared in given:
        problems: list[str] = []
        if not (config := read_server(declared, environment, problems)):
            raise ArreioError(problems[-1].replace(" was left out", ""))
        servers.setdefault(declared.name, config)
        warnings += problems
    for declared in declared_servers(project, repository_root(project)):
        is_disabled = declared.is_projects and declared.name in settings.disabled_mcpjson_servers
        if (
            declared.name in servers
            or is_disabled
            or not (config := read_server(declared, environment, warnings))
        ):
            continue
        if not declared.is_projects or trust.allows(*server_trust(declared, config, project)):
            servers[declared.name] = config
    return servers, _scripts(
        (word for each in servers.values() for word in (each.command, *each.args)), project
    )
