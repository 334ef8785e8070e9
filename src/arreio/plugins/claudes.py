"""Where Claude Code has put the plugins that it installed. Its files are only read."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from arreio.core.messages import JsonObject
from arreio.plugins.marketplace import Marketplace, Origin, read_marketplace, written_origin
from arreio.storage.folders import claude_folder
from arreio.storage.jsonfile import read_json_object

_NEAREST_FIRST = ("local", "project")


class ClaudesPlugins:
    """Its install records and marketplaces, each read once."""

    def __init__(self, project: Path, more_marketplaces: Mapping[str, object]) -> None:
        self.folder = claude_folder() / "plugins"
        self.path = self.folder / "installed_plugins.json"
        self._project = project
        installed = read_json_object(self.path).get("plugins")
        self.installed: JsonObject = installed if isinstance(installed, dict) else {}
        self._known = {**more_marketplaces, **read_json_object(self.folder / "known_marketplaces.json")}
        self._read: dict[Path, Marketplace | None] = {}

    def find(self, key: str) -> tuple[Path, JsonObject] | None:
        """The plugin's folder, and its marketplace's entry for it."""
        name, _, market = key.rpartition("@")
        marketplace = self._marketplace(*self._marketplace_folders(market))
        root = next(filter(os.path.isdir, self._copies(key, name, market)), None)
        if root:  # A plugin that is the whole marketplace carries the listing with it.
            marketplace = marketplace or self._marketplace(root)
        entry = marketplace.entries.get(name, {}) if marketplace else {}
        root = root or (marketplace.folder_of(entry) if marketplace else None)
        return (root, entry) if root else None

    def origin(self, market: str) -> Origin | None:
        known = self._known.get(market)
        return written_origin(known.get("source")) if isinstance(known, dict) else None

    def _copies(self, key: str, name: str, market: str) -> Iterator[Path]:
        written = self.installed.get(key)
        records = [each for each in (written if isinstance(written, list) else [written]) if each]
        for record in sorted((each for each in records if isinstance(each, dict)), key=self._distance):
            if path := record.get("installPath"):
                yield self.folder / os.path.expanduser(str(path))
            # The home folder may have moved since.
            yield self.folder / "cache" / market / name / str(record.get("version"))

    def _distance(self, record: JsonObject) -> int:
        if record.get("scope") not in _NEAREST_FIRST:
            return 1
        return 0 if self._project.is_relative_to(str(record.get("projectPath"))) else 2

    def _marketplace_folders(self, market: str) -> Iterator[Path]:
        known, origin = self._known.get(market), self.origin(market)
        if isinstance(known, dict) and known.get("installLocation"):
            yield self.folder / os.path.expanduser(str(known["installLocation"]))
        if origin and "://" not in origin.address:
            yield self._project / origin.address
        yield self.folder / "marketplaces" / market

    def _marketplace(self, *folders: Path) -> Marketplace | None:
        for folder in folders:
            if folder not in self._read:
                self._read[folder] = read_marketplace(folder)
            if self._read[folder]:
                return self._read[folder]
        return None
