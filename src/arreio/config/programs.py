"""Hooks and MCP servers from the settings. Both run outside the sandbox, so a project's need trust."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from arreio.config.layers import Layer
from arreio.config.locks import Locks, url_matches
from arreio.config.settings import Settings
from arreio.config.trust import Trust
from arreio.core.errors import ArreioError
from arreio.core.hashing import sha256
from arreio.core.parts import NEEDS_TRUST, Inventory
from arreio.hooks.config import Hook, command_words, read_hooks, with_variables
from arreio.mcp.config import (
    Declared,
    ServerConfig,
    claudes_state,
    declared_servers,
    managed_servers,
    plugin_servers,
    read_server,
)
from arreio.plugins.plugin import Plugin
from arreio.safety.permissions.rules import Rule
from arreio.storage.folders import repository_root

MAX_SCRIPT_BYTES = 20_000_000

_SCRIPT_ENDINGS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


def _scripts(words: Iterable[str], project: Path) -> list[Path]:
    """The project's own programs among a command's words. Changing one changes what the command does."""
    found = []
    for word in words:
        word = with_variables(word, {"CLAUDE_PROJECT_DIR": str(project)})
        path = Path(os.path.normpath(project / word.replace("\0", "")))
        is_program = word.endswith(_SCRIPT_ENDINGS) or os.access(path, os.X_OK)
        if is_program and os.path.isfile(path) and project in path.parents:
            found.append(path)
    return found


def file_digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()[:32] if path.stat().st_size <= MAX_SCRIPT_BYTES else ""


def _with_scripts(value: object, scripts: Sequence[Path], project: Path) -> object:
    digests = {str(path.relative_to(project)): each for path in scripts if (each := file_digest(path))}
    return {"setting": value, "scripts": digests} if digests else value


def with_its_scripts(command: str, project: Path) -> object:
    """What the user trusts when they trust a command."""
    return _with_scripts(command, _scripts(command_words(command), project), project)


def server_trust(declared: Declared, config: ServerConfig, project: Path) -> tuple[str, object]:
    name = f"MCP server {declared.name} in {os.path.relpath(declared.path, project)}"
    return name, _with_scripts(declared.written, _server_scripts(config, project), project)


def _what_runs(declared: Declared) -> str:
    """As it was written, since a variable's value may be a key."""
    written = declared.written
    words = [
        written.get("command"),
        *(written.get("args") or ()),
        written.get("url"),
        written.get("headersHelper"),
    ]
    given = [f"[{key}: {', '.join(written[key])}]" for key in ("env", "headers") if written.get(key)]
    return " ".join([*(str(each) for each in words if each), *given])


def _server_scripts(config: ServerConfig, project: Path) -> list[Path]:
    return _scripts([config.command, *config.args, *command_words(config.headers_helper)], project)


class Programs:
    """Decides, for every hook and server of a set-up, whether it may run, and records why not."""

    def __init__(
        self, project: Path, settings: Settings, locks: Locks, trust: Trust, inventory: Inventory
    ) -> None:
        self.scripts: list[Path] = []
        """The project's files that they run."""
        self._project, self._settings, self._locks = project, settings, locks
        self._trust, self._inventory = trust, inventory
        self._managed = managed_servers()

    def hooks(self, layers: Sequence[Layer], plugins: Sequence[Plugin]) -> list[Hook]:
        found = []
        for layer in (each for each in layers if each.values.get("hooks")):
            found += self.admit_hooks(layer.values["hooks"], layer.source, layer.scope, {})
        required = {
            key for each in layers if each.scope == "managed" for key in each.values.get("enabledPlugins", ())
        }
        for plugin in plugins:
            scope = "managed" if plugin.key in required and not self._settings.disable_all_hooks else "plugin"
            for written, path in plugin.tables("hooks", "hooks/hooks.json", self._inventory):
                # Claude Code goes on without a plugin's malformed hooks, so nobody can be relying on them.
                for event, groups in written.items():
                    try:
                        found += self.admit_hooks({event: groups}, str(path), scope, plugin.environment)
                    except ArreioError as error:
                        self._inventory.unsupported("hook", event, path, str(error).removeprefix(f"{path}: "))
        return found

    def admit_hooks(
        self, written: object, source: str, scope: str, variables: Mapping[str, str]
    ) -> list[Hook]:
        project, inventory = self._project, self._inventory
        if reason := self._against_hooks(scope):
            inventory.off("hooks", "all", source, reason)
            return []
        read = read_hooks(written, source, variables)
        for event, cause in read.unsupported.items():
            inventory.unsupported("hook", event, source, cause)
        for condition in (hook.handler.condition for hook in read.hooks if hook.handler.condition):
            try:
                Rule("ask", condition, project, project)
            except ArreioError as error:
                raise ArreioError(f"{source}: a hook's `if`: {error}") from error
        scripts = _scripts((word for hook in read.hooks for word in hook.words(project)), project)
        is_trusted = scope != "project" or self._trust.allows(
            f"hooks in {os.path.relpath(source, project)}", _with_scripts(written, scripts, project)
        )
        admitted = []
        for hook, changes in zip(read.hooks, read.changes, strict=True):
            name, runs = f"{hook.event} {hook.matcher}".strip(), hook.handler.prompt or hook.handler.label
            if reason := self._against_address(hook) if is_trusted else NEEDS_TRUST:
                inventory.off("hook", name, source, reason, runs)
            else:
                inventory.loaded("hook", name, source, changes, runs)
                admitted.append(self._with_allowed_variables(hook))
        self.scripts += scripts if is_trusted else []
        return admitted

    def servers(
        self, given: Sequence[Declared], plugins: Sequence[Plugin], only_given: bool
    ) -> dict[str, ServerConfig]:
        """Those `given` for this run need no trust, and beat any other of the same name."""
        claudes, folders = claudes_state(), [self._project, repository_root(self._project)]
        disabled = [*self._settings.disabled_mcp_servers, *claudes.listed("disabledMcpServers", folders)]
        refused = [
            *self._settings.disabled_mcpjson_servers,
            *claudes.listed("disabledMcpjsonServers", folders),
        ]
        others = [] if only_given else list(declared_servers(folders[0], folders[1], claudes))
        others += [each for one in plugins for each in plugin_servers(one, self._inventory)]
        servers: dict[str, ServerConfig] = {}
        for each in (*(self._managed or ()), *given, *others):
            if each.name in servers:
                self._inventory.off("MCP server", each.name, each.path, "an earlier one has the same name")
            elif each not in given and (each.name in disabled or (each.is_projects and each.name in refused)):
                self._inventory.off("MCP server", each.name, each.path, "it is on a list of disabled servers")
            elif config := self.admit_server(each, must_be_readable=each in given):
                servers[each.name] = config
        return servers

    def admit_server(self, declared: Declared, must_be_readable: bool = False) -> ServerConfig | None:
        project, where = self._project, ("MCP server", declared.name, declared.path)
        environment = {"CLAUDE_PROJECT_DIR": str(project), **os.environ, **self._settings.variables}
        try:
            config, changes = read_server(declared, environment)
        except ValueError as error:
            if must_be_readable:
                raise ArreioError(f"{declared.path}: MCP server {declared.name}: {error}.") from error
            self._inventory.unsupported(*where, str(error))
            return None
        if reason := self._against_server(declared, config):
            self._inventory.off(*where, reason, _what_runs(declared))
            return None
        self._inventory.loaded(*where, changes, _what_runs(declared))
        self.scripts += _server_scripts(config, project)
        return config

    def scripts_in(self, command: str) -> list[Path]:
        return _scripts(command_words(command), self._project)

    def _against_hooks(self, scope: str) -> str | None:
        if scope == "managed":
            return None
        if self._settings.disable_all_hooks:
            return "disableAllHooks is set"
        if self._locks.allow_managed_hooks_only:
            return "allowManagedHooksOnly is set"
        is_locked = scope != "plugin" and self._locks.only_plugins_give("hooks")
        return "strictPluginOnlyCustomization is set" if is_locked else None

    def _against_address(self, hook: Hook) -> str | None:
        allowed = self._locks.allowed_http_hook_urls
        if hook.handler.type != "http" or allowed is None:
            return None
        is_allowed = any(url_matches(each, hook.handler.url) for each in allowed)
        return None if is_allowed else "allowedHttpHookUrls does not name it"

    def _with_allowed_variables(self, hook: Hook) -> Hook:
        if (allowed := self._locks.http_hook_allowed_env_vars) is None:
            return hook
        names = [each for each in hook.handler.allowed_env_vars if each in allowed]
        return replace(hook, handler=replace(hook.handler, allowed_env_vars=names))

    def _against_server(self, declared: Declared, config: ServerConfig) -> str | None:
        if config.disabled:
            return "it is marked as disabled"
        if self._managed is not None and declared not in self._managed:
            return "managed-mcp.json allows no other"
        if self._managed is None and not declared.plugin and self._locks.only_plugins_give("mcp"):
            return "strictPluginOnlyCustomization is set"
        if reason := self._locks.against_server(declared.name, config):
            return reason
        is_trusted = not declared.is_projects or self._trust.allows(
            *server_trust(declared, config, self._project)
        )
        return None if is_trusted else NEEDS_TRUST
