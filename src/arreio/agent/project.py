"""A folder with the settings in force for it, read once."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from arreio.config.fences import Fences, fences_of
from arreio.config.locks import Locks, merged_locks
from arreio.config.merge import added_folders, merged_rules, merged_settings, note_settings, settings_layers
from arreio.config.plugins import PluginChoice
from arreio.config.programs import Programs
from arreio.config.settings import Settings
from arreio.config.trust import Trust
from arreio.context.memory import memory_folders
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit
from arreio.core.money import Purse
from arreio.core.parts import Inventory, Part
from arreio.core.text import well_formed
from arreio.hooks.config import Hook
from arreio.mcp.config import ServerConfig, given_servers
from arreio.plugins.plugin import Plugin
from arreio.providers.connect import connect, split_provider
from arreio.providers.model import ChatModel
from arreio.providers.presets import key_variables, preset_names
from arreio.providers.wire import Credentials, Embedding, ModelOptions, Target
from arreio.safety.boundaries import Boundaries
from arreio.safety.permissions.policy import is_too_wide
from arreio.safety.permissions.rules import Rule
from arreio.safety.sandbox.sandbox import hide_keys
from arreio.storage.folders import cache_folder, repository_root

PathName = str | os.PathLike[str]
GivenServers = Mapping[str, Any] | PathName


class Selection(Struct, frozen=True):
    """What one run adds to the set-up, or leaves out of it."""

    plugin_dirs: Sequence[PathName] = ()
    plugins: Sequence[Plugin] = ()
    """Read already, as one is before it is installed."""
    agents: Mapping[str, object] = {}
    tools: Sequence[str] | None = None
    """The built-in ones, if not all."""
    setting_sources: Sequence[str] = ("user", "project", "local")
    only_given_servers: bool = False
    has_skills: bool = True
    is_bare: bool = False
    """No hooks, plugins, servers, instructions or memory, but those named for the run or managed."""


class Project(Struct, frozen=True):
    """The settings, trust, paths and provider of one folder. Any number of sessions can share it."""

    folder: Path
    settings: Settings
    rules: list[Rule]
    added_folders: list[Path]
    warnings: list[str]
    trust: Trust
    hooks: list[Hook]
    servers: dict[str, ServerConfig]
    awaited_servers: frozenset[str]
    """Named for this run, so the first request waits for their tools."""
    scripts: list[Path]
    """The project's files that hooks and servers run."""
    api_key: str
    """Kept out of the settings, which are shown and compared."""
    first_model: str | None
    """The one that the key, its command and the headers were given with. A build's roles change the other."""
    purse: Purse
    """Shared by every session of this run."""
    plugins: list[Plugin]
    locks: Locks
    fences: Fences
    selection: Selection
    parts: list[Part]
    """Those that the settings bring. A session adds its skills, agents and instructions."""
    replies: Path | None = None
    """Where an eval records the model's replies, to use them again."""

    def open_model(self, name: str | None, emit: Emit, cancel: Cancel, may_fetch: bool = True) -> ChatModel:
        given = self.settings
        target = Target(
            given.provider,
            given.base_url,
            Credentials(self.api_key, given.api_key_command or "", given.extra_headers),
            given.discovery_ports,
            self.embedding(),
            may_fetch,
            given.providers,
            self.first_model,
        )
        options = ModelOptions(
            name,
            given.context_window,
            given.max_output_tokens,
            given.wants_thinking,
            given.sampling,
            None if given.effort == "off" else given.effort,
            given.thinking_budget,
            given.extra_body,
            given.vision,
        )
        provider = connect(target, options, emit, cancel)
        try:
            self.locks.require_model(provider.info.name)
        except ArreioError:
            provider.close()
            raise
        if self.replies:
            from arreio.providers.recorded import Recorded

            provider = Recorded(provider, self.replies)
        return ChatModel(provider, self.purse, given.thinking_budget)

    def embedding(self) -> Embedding:
        given = self.settings
        # A home folder is no project, and holds the user's own programs.
        folders = [
            *self.added_folders,
            cache_folder() / "scratch",
            *([] if is_too_wide(self.folder) else [self.folder]),
        ]
        writable = tuple(well_formed(os.path.realpath(each)) for each in folders)
        return Embedding(
            given.embedded_idle_seconds, given.embedded_engine, int(given.embedded_cache_gb * 1e9), writable
        )

    def boundaries(self, outputs: Path) -> Boundaries:
        """A fresh set, since an approval or a build may change them. `outputs` holds saved tool output."""
        settings, memory = self.settings, None
        if settings.auto_memory_enabled:
            memory = memory_folders(repository_root(self.folder), settings.auto_memory_directory)
        network = settings.allow_network
        boundaries = Boundaries(
            self.folder, self.added_folders, outputs, self.rules, network, self.scripts, memory
        )
        boundaries.hidden_around = self.fences.hidden
        boundaries.show(path for plugin in self.plugins for path in (plugin.root, plugin.data))
        return boundaries

    def moved_to(self, folder: Path) -> "Project":
        """For another working tree of the same repository. What guards this one guards that one too."""
        inside = [each.relative_to(self.folder) for each in self.scripts if each.is_relative_to(self.folder)]
        return replace(
            self,
            folder=folder,
            rules=[*self.rules, *(rule.moved(self.folder, folder) for rule in self.rules)],
            scripts=[*self.scripts, *(folder / each for each in inside)],
        )


def load_project(
    cwd: PathName = ".",
    *,
    trust: bool = False,
    settings: Mapping[str, Any] | PathName | None = None,
    mcp_servers: Sequence[GivenServers] = (),
    api_key: str | None = None,
    permission_mode: str | None = None,
    add_dirs: Sequence[PathName] = (),
    selection: Selection | None = None,
    **chosen: object,
) -> Project:
    """`chosen` holds the other flags or arguments, by field of `Settings`. `trust` is remembered."""
    if not os.path.isdir(cwd):
        raise ArreioError(f"{cwd} is not a folder. Start in one that exists.")
    folder = Path(cwd).resolve()
    trusting = Trust(folder, trust)
    chosen |= {
        "default_mode": permission_mode,
        "additional_directories": [os.fspath(each) for each in add_dirs],
    }
    selection = selection or Selection()
    if selection.is_bare:
        chosen |= {"auto_memory_enabled": False, "claude_md_excludes": ["**"]}
    layers = settings_layers(folder, trusting, settings, chosen, selection.setting_sources)
    warnings: list[str] = []
    merged = merged_settings(layers, folder, warnings)
    if api_key and not (
        merged.provider or merged.base_url or split_provider(merged.model, preset_names(merged.providers))[0]
    ):
        raise ArreioError("An api_key goes only to a server that you name. Give provider or base_url too.")
    locks, fences = merged_locks([(each.scope, each.locks) for each in layers]), fences_of(layers, folder)
    if locks.disable_sideload_flags and (selection.plugin_dirs or selection.agents or mcp_servers):
        raise ArreioError(
            "The managed setting disableSideloadFlags forbids --plugin-dir, --agents and --mcp-config."
        )
    hide_keys(key_variables(merged.providers) | fences.secret_variables)
    inventory = Inventory()
    note_settings(layers, inventory, locks.allow_managed_permission_rules_only)
    choice = PluginChoice(merged, locks, inventory)
    choice.plugins += selection.plugins
    for each in selection.plugins:
        each.note_other_parts(inventory)
    choice.add_given(selection.plugin_dirs)
    if not selection.is_bare:
        choice.add_installed(folder)
        choice.add_among_skills(folder, trusting)
    programs, plugins = Programs(folder, merged, locks, trusting, inventory), choice.plugins
    hooked = [each for each in layers if each.scope in ("managed", "flags") or not selection.is_bare]
    hooks = programs.hooks(hooked, plugins)
    given = [server for each in mcp_servers for server in given_servers(each)]
    servers = programs.servers(
        given,
        [] if selection.only_given_servers else plugins,
        selection.only_given_servers or selection.is_bare,
    )
    rules = [
        *fences.rules,
        *merged_rules(layers, folder, warnings, locks.allow_managed_permission_rules_only),
    ]
    if locks.allow_managed_hooks_only or merged.disable_all_hooks:
        managed = (each.values.get("statusLine") for each in layers if each.scope == "managed")
        merged = replace(merged, status_line=next(filter(None, managed), None))
    folders = [str(each.root / "bin") for each in plugins if (each.root / "bin").is_dir()]
    if folders and not merged.sandbox.startswith("docker:"):  # Last, so that none stands in for the system's.
        path = os.pathsep.join([merged.variables.get("PATH") or os.environ.get("PATH", os.defpath), *folders])
        merged = replace(merged, env=merged.env | {"PATH": path})
    scripts = [*programs.scripts, *_plugin_code(plugins, hooks, servers)]
    scripts += programs.scripts_in(merged.status_line.command) if merged.status_line else []
    return Project(
        folder,
        merged,
        rules,
        added_folders(layers, folder, warnings),
        warnings,
        trusting,
        hooks,
        servers,
        frozenset(server.name for server in given),
        scripts,
        (api_key or "").strip(),
        merged.model,
        Purse(merged.prices, merged.max_cost),
        plugins,
        locks,
        fences,
        selection,
        list(inventory.parts),
    )


def _plugin_code(
    plugins: Sequence[Plugin], hooks: Sequence[Hook], servers: Mapping[str, ServerConfig]
) -> list[Path]:
    """A plugin may lie where commands can write, and what it runs is outside the sandbox."""
    environments = [*(each.variables for each in hooks), *(each.env for each in servers.values())]
    roots = {each.get("CLAUDE_PLUGIN_ROOT") for each in environments}
    return [
        plugin.root / name
        for plugin in plugins
        for name in ("hooks", ".claude-plugin", *([""] if str(plugin.root) in roots else []))
    ]
