"""A marketplace: a folder that lists plugins, and says where each comes from."""

import os
import re
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.storage.jsonfile import read_json_object

LISTING = ".claude-plugin/marketplace.json"
MAX_LISTING_BYTES = 20_000_000


class Origin(Struct, frozen=True, omit_defaults=True):
    """Where files come from. It is stored: only add to it."""

    address: str
    """A git URL, or a folder."""
    ref: str = ""
    """A branch, a tag or a commit."""
    folder: str = ""
    """Inside the repository."""


class Marketplace(Struct, frozen=True):
    """Its listing, as read from `root`."""

    name: str
    root: Path
    entries: dict[str, JsonObject]
    plugin_root: str

    def folder_of(self, entry: JsonObject) -> Path | None:
        """If the plugin lies in the marketplace itself."""
        source = entry.get("source")
        if not isinstance(source, str) or "://" in source or "\0" in source:
            return None
        starts = [self.root / self.plugin_root, self.root]
        folders = (Path(os.path.realpath(start / source)) for start in starts)
        real = os.path.realpath(self.root)
        return next((each for each in folders if each.is_dir() and each.is_relative_to(real)), None)


def read_marketplace(root: Path) -> Marketplace | None:
    listing = read_json_object(root / LISTING, MAX_LISTING_BYTES)
    if not listing:
        return None
    plugins, about = listing.get("plugins"), listing.get("metadata")
    if not isinstance(listing.get("name"), str) or not isinstance(plugins, list):
        raise ArreioError(f"{root / LISTING} needs a name and a list of plugins.")
    entries = {str(each["name"]): each for each in plugins if isinstance(each, dict) and "name" in each}
    plugin_root = str(about.get("pluginRoot", "")) if isinstance(about, dict) else ""
    return Marketplace(listing["name"], root, entries, plugin_root)


def typed_origin(text: str) -> Origin:
    """A folder, a git URL or GitHub's `owner/name`, perhaps with `#ref`."""
    if os.path.isdir(os.path.expanduser(text)):
        return Origin(os.path.realpath(os.path.expanduser(text)))
    address, _, ref = text.strip().partition("#")
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", address):
        return Origin(f"https://github.com/{address}", ref)
    if not re.match(r"(https?|ssh|git|file)://|\w[\w.-]*@[\w.-]+:", address):
        raise ArreioError(f"{text} is no folder, git URL or owner/name.")
    return Origin(address, ref)


def written_origin(source: object) -> Origin | None:
    """As Claude Code's files give one. `None` for a kind that is not git or a folder, such as npm."""
    if not isinstance(source, dict):
        return None
    kind, ref = source.get("source"), str(source.get("sha") or source.get("ref") or "")
    address = str(source.get("repo") or source.get("url") or "")
    if kind == "directory":
        return Origin(os.path.expanduser(str(source.get("path", ""))))
    if kind not in ("github", "url", "git", "git-subdir") or not address:
        return None
    url = f"https://github.com/{address}" if re.fullmatch(r"\w[\w.-]*/[\w.-]+", address) else address
    return Origin(url, ref, str(source.get("path", "")) if kind == "git-subdir" else "")
