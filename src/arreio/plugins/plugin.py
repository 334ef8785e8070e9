"""One plugin's folder, and where its manifest says that each kind of part is."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.parts import Inventory
from arreio.core.patterns import lazy_pattern
from arreio.core.text import well_formed
from arreio.storage.folders import config_folder
from arreio.storage.jsonfile import read_json_object

MANIFEST = ".claude-plugin/plugin.json"
_COMPONENTS = ("skills", "commands", "agents", "outputStyles", "hooks", "mcpServers", "lspServers")
_UNSUPPORTED = ("monitors", "themes", "workflows", "channels")
_VARIABLE = lazy_pattern(r"\$\{(CLAUDE_PLUGIN_(?:ROOT|DATA)|user_config\.\w+)\}")


class Plugin(Struct, frozen=True):
    """A folder of skills, commands, agents, hooks and servers, which share a name space."""

    name: str
    key: str
    """As settings name it: `plugin@marketplace`."""
    root: Path
    manifest: JsonObject
    """With what its marketplace's entry adds."""
    options: dict[str, str]
    has_only_listed_skills: bool = False
    """It shares its folder with the marketplace's other plugins."""

    @property
    def data(self) -> Path:
        """Outlives updates. It is never Claude Code's folder, which Arreio does not write."""
        return plugins_folder() / "data" / re.sub(r"[^\w-]", "-", self.key)

    @property
    def environment(self) -> dict[str, str]:
        """For its hooks and servers."""
        options = {f"CLAUDE_PLUGIN_OPTION_{key.upper()}": value for key, value in self.options.items()}
        return {"CLAUDE_PLUGIN_ROOT": str(self.root), "CLAUDE_PLUGIN_DATA": str(self.data), **options}

    def variables(self, with_secrets: bool) -> dict[str, str]:
        """What `${…}` stands for in its files."""
        declared = _table(self.manifest.get("userConfig"))
        options = {
            f"user_config.{key}": value
            for key, value in self.options.items()
            if with_secrets or not _table(declared.get(key)).get("sensitive")
        }
        paths = {"CLAUDE_PLUGIN_ROOT": self.root, "CLAUDE_PLUGIN_DATA": self.data}
        return {name: well_formed(str(path)) for name, path in paths.items()} | options

    def filled(self, text: str, with_secrets: bool = False) -> str:
        values = self.variables(with_secrets) if "${" in text else {}
        return _VARIABLE.sub(lambda found: values.get(found[1], found[0]), text)

    def places(self, key: str, usual: str, inventory: Inventory) -> list[Path]:
        """The files and folders that the manifest lists under `key`, or else the usual one."""
        if key not in self.manifest:
            return [self.root / usual]
        found = (self._inside(key, each, inventory) for each in _listed(self.manifest[key]))
        return [each for each in found if each]

    def tables(self, key: str, usual: str, inventory: Inventory) -> Iterator[tuple[JsonObject, Path]]:
        """Its hooks or servers, each with its file: the usual one, those listed, and the manifest."""
        listed = _listed(self.manifest.get(key))
        paths = [self._inside(key, each, inventory) for each in listed if not isinstance(each, dict)]
        for path in dict.fromkeys(filter(None, [self.root / usual, *paths])):
            try:
                content = read_json_object(path)
            except ArreioError as error:
                inventory.unsupported("plugin file", f"{self.name}:{path.name}", path, str(error))
                continue
            # A plugin may leave out the outer key.
            own = {name: each for name, each in content.items() if name not in ("description", "$schema")}
            if isinstance(table := content.get(key, own), dict):
                yield table, path
            elif table:
                inventory.unsupported(key, self.name, path, f"{key} must be an object")
        for each in listed:
            if isinstance(each, dict):
                yield _table(each.get(key, each)), self.root / MANIFEST

    def note_other_parts(self, inventory: Inventory) -> None:
        """Those that no loader reports."""
        for path in sorted((self.root / "bin").glob("*")):
            changes = [] if os.access(path, os.X_OK) else ["it is not executable"]
            inventory.loaded("program", path.name, path, changes)
        declared = self.manifest | _table(self.manifest.get("experimental"))
        for kind in (each for each in _UNSUPPORTED if declared.get(each) or (self.root / each).is_dir()):
            inventory.unsupported(kind, self.name, self.root, f"Arreio has no {kind}")
        if (path := self.root / "settings.json").is_file():
            inventory.unsupported("settings", self.name, path, "a plugin's are not applied; use --agent")

    def missing_options(self) -> list[str]:
        declared = _table(self.manifest.get("userConfig"))
        return [key for key in declared if key not in self.options and _table(declared[key]).get("required")]

    def _inside(self, key: str, written: object, inventory: Inventory) -> Path | None:
        name = self.filled(written).replace("\\", "/").replace("\0", "") if isinstance(written, str) else ""
        path = Path(os.path.normpath(self.root / name))
        if name and path.is_relative_to(self.root) and os.path.exists(path):
            return path
        reason = f"{json.dumps(written, ensure_ascii=False)[:80]} is no path inside the plugin"
        inventory.unsupported(key, self.name, self.root / MANIFEST, reason)
        return None


def plugins_folder() -> Path:
    """Not the data folder: sandboxed commands must be able to read a plugin's scripts."""
    return config_folder() / "plugins"


def read_plugin(root: Path, key: str, entry: JsonObject, configured: Mapping[str, object]) -> Plugin:
    """`entry` is its marketplace's. With no `key`, the plugin gives its own name."""
    own = read_json_object(root / MANIFEST)
    manifest = entry | own
    for each in (each for each in _COMPONENTS if each in entry and each in own and entry[each] != own[each]):
        manifest[each] = [*_listed(own[each]), *_listed(entry[each])]
    is_shared = entry.get("source") in (".", "./")
    written = entry.get("name") if is_shared else own.get("name") or key.partition("@")[0]
    name = re.sub(r"[\s:@/]+", "-", well_formed(str(written or root.name)).strip())
    key = key or f"{name}@inline"
    defaults = {
        each: _table(said).get("default") for each, said in _table(manifest.get("userConfig")).items()
    }
    values = defaults | _table(_table(configured.get(key)).get("options"))
    options = {each: _as_text(value) for each, value in values.items() if value is not None}
    return Plugin(name, key, root, manifest, options, is_shared and "skills" in entry)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value)


def _table(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _listed(value: object) -> list[object]:
    if isinstance(value, list):
        return value
    return [value] if value else []
