"""Which plugins a run loads: those named for it, those installed and enabled, and those among the skills."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from arreio.config.locks import Locks
from arreio.config.programs import file_digest
from arreio.config.settings import Settings
from arreio.config.trust import Trust
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.parts import NEEDS_TRUST, Inventory
from arreio.plugins.claudes import ClaudesPlugins
from arreio.plugins.marketplace import Origin, read_marketplace
from arreio.plugins.plugin import MANIFEST, Plugin, read_plugin
from arreio.plugins.records import load_records
from arreio.storage.folders import claude_folder


class PluginChoice:
    """Gathers the plugins. Of two with one name, the first is loaded."""

    def __init__(self, settings: Settings, locks: Locks, inventory: Inventory) -> None:
        self.plugins: list[Plugin] = []
        self._settings, self._locks, self._inventory = settings, locks, inventory

    def add_given(self, folders: Sequence[str | os.PathLike[str]]) -> None:
        for folder in folders:
            root = Path(os.path.realpath(os.path.expanduser(folder)))
            if not root.is_dir():
                raise ArreioError(f"The plugin folder {os.fspath(folder)} does not exist.")
            marketplace = None if (root / MANIFEST).is_file() else read_marketplace(root)
            if marketplace is None:
                self._add(root, "", {}, Origin(str(root)))
                continue
            for name, entry in marketplace.entries.items():
                if inside := marketplace.folder_of(entry):
                    self._add(inside, f"{name}@{marketplace.name}", entry, Origin(str(root)))
                else:
                    self._inventory.unsupported(
                        "plugin", name, root, "it is elsewhere. Use: arreio plugin add"
                    )

    def add_installed(self, project: Path) -> None:
        enabled, records = self._settings.enabled_plugins, load_records()
        for key, copy in records.plugins.items():
            if enabled.get(key, True):
                market = records.marketplaces.get(key.rpartition("@")[2], copy)
                self._add(copy.root, key, copy.entry, market.origin)
            else:
                self._inventory.off("plugin", key, copy.root, "enabledPlugins turns it off")
        try:
            claudes = ClaudesPlugins(project, self._settings.extra_known_marketplaces)
        except ArreioError as error:
            if any(enabled.values()):  # A plugin's hook may be a guard.
                raise
            self._inventory.unsupported("plugins", "of Claude Code", claude_folder(), str(error))
            return
        for key in dict.fromkeys([*enabled, *claudes.installed]):
            if key in records.plugins or key.endswith(("@skills-dir", "@inline")):
                continue
            if not enabled.get(key):
                self._inventory.off("plugin", key, claudes.path, "enabledPlugins does not turn it on")
            elif found := claudes.find(key):
                self._add(found[0], key, found[1], claudes.origin(key.rpartition("@")[2]))
            else:
                reason = "it is enabled, but not installed. See: arreio plugin --help"
                self._inventory.unsupported("plugin", key, claudes.path, reason)

    def add_among_skills(self, project: Path, trust: Trust) -> None:
        for folder in dict.fromkeys([claude_folder(), project / ".claude"]):
            for root in (path.parents[1] for path in sorted((folder / "skills").glob(f"*/{MANIFEST}"))):
                key = f"{root.name}@skills-dir"
                if not self._settings.enabled_plugins.get(key, True):
                    self._inventory.off("plugin", key, root, "enabledPlugins turns it off")
                elif folder == claude_folder() or trust.allows(f"plugin {key}", dict(_fingerprints(root))):
                    self._add(root, key, {}, None)
                else:
                    self._inventory.off("plugin", key, root, NEEDS_TRUST)

    def _add(self, root: Path, key: str, entry: JsonObject, origin: Origin | None) -> None:
        if not root.is_dir():
            self._inventory.unsupported("plugin", key, root, "its folder is gone. Add it again")
            return
        try:
            plugin = read_plugin(Path(os.path.realpath(root)), key, entry, self._settings.plugin_configs)
        except ArreioError as error:
            self._inventory.unsupported("plugin", key or root.name, root, str(error))
            return
        if first := next((each for each in self.plugins if each.name == plugin.name), None):
            self._inventory.off("plugin", plugin.key, root, f"{first.key} has the same name")
        elif reason := self._locks.against_marketplace(origin):
            self._inventory.off("plugin", plugin.key, root, reason)
        else:
            self.plugins.append(plugin)
            unset = [f"its option {each} is not set in pluginConfigs" for each in plugin.missing_options()]
            self._inventory.loaded("plugin", plugin.key, root, unset)
            plugin.note_other_parts(self._inventory)


def _fingerprints(root: Path) -> Iterator[tuple[str, str]]:
    """Any file of a project's plugin may be one that its hooks run."""
    for path in sorted(
        each for each in root.rglob("*") if each.is_file() and "__pycache__" not in each.parts
    ):
        yield str(path.relative_to(root)), file_digest(path)[:12]
