"""The plugins and marketplaces that `arreio plugin` has added."""

from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.messages import JsonObject
from arreio.plugins.marketplace import Origin
from arreio.plugins.plugin import plugins_folder
from arreio.storage.files import write_atomically
from arreio.storage.folders import make_private
from arreio.storage.jsonfile import read_stored

FORMAT_VERSION = 1


class Copy(Struct, frozen=True):
    """A plugin or a marketplace, as it was at one commit."""

    origin: Origin
    commit: str
    """For a folder that is not in git, or has changes, a digest of its files."""
    folder: str
    """Under the plugins' folder."""
    entry: JsonObject = {}
    """What its marketplace said of a plugin."""

    @property
    def root(self) -> Path:
        return plugins_folder() / self.folder


class Records(Struct):
    """The file `installed.json`."""

    version: int = FORMAT_VERSION
    plugins: dict[str, Copy] = {}
    """By `plugin@marketplace`."""
    marketplaces: dict[str, Copy] = {}


def records_path() -> Path:
    return plugins_folder() / "installed.json"


def load_records() -> Records:
    path = records_path()
    if not path.is_file():
        return Records()
    return read_stored(path, Records, FORMAT_VERSION, "Delete it, and add the plugins again.")


def save_records(records: Records) -> None:
    make_private(plugins_folder())
    write_atomically(records_path(), msgspec.json.format(msgspec.json.encode(records)), new_mode=0o600)
