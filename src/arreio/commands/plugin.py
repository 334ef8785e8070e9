"""`arreio plugin`: add, list, update and remove plugins and their marketplaces."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from arreio.api import Selection, load_project, open_session
from arreio.commands.parser import Parser
from arreio.core.errors import EXIT_DECIDE, EXIT_OK, ArreioError
from arreio.core.messages import JsonObject
from arreio.core.parts import Part
from arreio.display.plugins import describe_plugin
from arreio.display.safe import printable
from arreio.plugins.installing import Delivery, fetched, remove_unused
from arreio.plugins.marketplace import Origin, read_marketplace, typed_origin, written_origin
from arreio.plugins.plugin import MANIFEST, plugins_folder, read_plugin
from arreio.plugins.records import Copy, load_records, save_records
from arreio.storage.files import locked
from arreio.storage.folders import make_private

ON_ITS_OWN = "local"
"""In a key, in the place of a marketplace's name."""
_OTHER_NAMES = {"install": "add", "uninstall": "remove", "rm": "remove"}


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio plugin",
        usage="arreio plugin add [--yes] (FOLDER | GIT_URL[#REF] | OWNER/NAME | PLUGIN[@MARKETPLACE])\n"
        "       arreio plugin list | update [--yes] [NAME] | remove NAME",
        description="Manage plugins, and the marketplaces that list them.",
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "-y", "--yes", "--trust", action="store_true", help="trust what is shown, without asking"
    )
    return parser


def main(arguments: list[str]) -> int:
    parser = build_parser()
    parsed = parser.parse_intermixed_args(arguments)
    # Claude Code has `plugin marketplace add`. Here a source says for itself what it is.
    is_marketplace = parsed.words[:1] == ["marketplace"]
    action, *names = parsed.words[is_marketplace:] or ["list"]
    action = _OTHER_NAMES.get(action, action)
    counts = {"list": (0,), "add": (1,), "update": (0, 1), "remove": (1,)}
    if len(names) not in counts.get(action, ()):
        parser.error("give list, add SOURCE, update [NAME] or remove NAME")
    if action == "list":
        return _list()
    with locked(make_private(plugins_folder()) / "lock", 60):
        shelf = Shelf(parsed.yes, is_marketplace)
        getattr(shelf, action)(*names)
    return EXIT_DECIDE if shelf.was_declined else EXIT_OK


def _say(text: str) -> None:
    print(printable(text), flush=True)


def _list() -> int:
    records = load_records()
    lines = []
    for part in (each for each in load_project().parts if each.kind == "plugin"):
        copy = records.plugins.get(part.name)
        where = f"{_pin(copy)}, from {copy.origin.address}" if copy else part.file
        lines.append(f"{part.name}: {part.state}{f', as {part.reason}' if part.reason else ''} ({where})")
    for name, copy in records.marketplaces.items():
        marketplace = read_marketplace(copy.root)
        offered = ", ".join(marketplace.entries) if marketplace else "nothing"
        lines.append(f"Marketplace {name} ({_pin(copy)}, from {copy.origin.address}) offers {offered}")
    _say("\n".join(lines) or "No plugins. Add one with: arreio plugin add")
    return EXIT_OK


def _pin(copy: Copy | Delivery) -> str:
    return copy.commit if copy.commit.startswith("files-") else f"commit {copy.commit[:12]}"


class Shelf:
    """Changes what is installed. A plugin is kept only once the user has seen what it will run."""

    def __init__(self, is_trusted: bool, means_a_marketplace: bool) -> None:
        self.was_declined = False
        self._is_trusted = is_trusted
        self._means_a_marketplace = means_a_marketplace
        self._records = load_records()
        self._locks = load_project().locks

    def add(self, source: str) -> None:
        name, _, market = source.partition("@")
        offering = [
            each
            for each in self._records.marketplaces
            if market in ("", each) and name in self._entries(each)
        ]
        if len(offering) > 1:
            keys = ", ".join(f"{name}@{each}" for each in offering)
            raise ArreioError(f"Several marketplaces offer {name}. Add one of: {keys}")
        if offering:
            self._add_from(offering[0], name)
        elif not {"/", ":"} & set(source) and not Path(source).is_dir():
            raise ArreioError(f"No marketplace offers {source}, and it is no folder. See: arreio plugin list")
        else:
            self._add_origin(typed_origin(source))

    def update(self, name: str = "") -> None:
        markets, keys = self._meant(name)
        for market in dict.fromkeys([*markets, *(key.rpartition("@")[2] for key in keys)]):
            if old := self._records.marketplaces.get(market):
                with fetched(old.origin) as files:
                    self._keep_marketplace(files, market)
        for key in keys:
            plugin, _, market = key.rpartition("@")
            if market not in self._records.marketplaces:
                with fetched(self._records.plugins[key].origin) as files:
                    self._keep_plugin(files, key, {})
            elif plugin in self._entries(market):
                self._add_from(market, plugin)
            else:
                _say(f"{market} no longer offers {plugin}. It stays as it is.")

    def remove(self, name: str) -> None:
        markets, keys = self._meant(name)
        for table, names in ((self._records.plugins, keys), (self._records.marketplaces, markets)):
            for each in names:
                del table[each]
        self._save()
        _say(f"Removed {', '.join([*keys, *markets])}.")

    def _meant(self, name: str) -> tuple[list[str], list[str]]:
        """Marketplaces and plugins. A marketplace's name stands for its plugins too."""
        plugins, markets = self._records.plugins, self._records.marketplaces
        if not name:
            return list(markets), list(plugins)
        keys = [key for key in plugins if name in (key, key.rpartition("@")[0])]
        if name in markets and (self._means_a_marketplace or not keys):
            return [name], [key for key in plugins if key.endswith(f"@{name}")]
        if len(keys) != 1:
            cause = (
                f"could be {' or '.join(keys)}" if keys else "is not among those that `arreio plugin` added"
            )
            raise ArreioError(f"{name} {cause}. See: arreio plugin list")
        return [], keys

    def _entries(self, market: str) -> dict[str, JsonObject]:
        marketplace = read_marketplace(self._records.marketplaces[market].root)
        return marketplace.entries if marketplace else {}

    def _add_origin(self, origin: Origin) -> None:
        if reason := self._locks.against_marketplace(origin):
            raise ArreioError(f"{origin.address} cannot be added: {reason}.")
        with fetched(origin) as files:
            marketplace = read_marketplace(files.root)
            if marketplace is None or ((files.root / MANIFEST).is_file() and not self._means_a_marketplace):
                usual = Path(origin.address.rstrip("/")).name.removesuffix(".git")
                name = read_plugin(files.root, f"{usual}@{ON_ITS_OWN}", {}, {}).name
                self._keep_plugin(files, f"{name}@{ON_ITS_OWN}", {})
                return
            old = self._records.marketplaces.get(marketplace.name)
            if marketplace.name == ON_ITS_OWN or (old and old.origin.address != origin.address):
                raise ArreioError(f"The name {marketplace.name} is taken. Remove that marketplace first.")
            self._keep_marketplace(files, marketplace.name)
        offered = ", ".join(marketplace.entries) or "nothing"
        _say(f"It offers {offered}. Next: arreio plugin add NAME@{marketplace.name}")

    def _add_from(self, market: str, name: str) -> None:
        copy = self._records.marketplaces[market]
        marketplace = read_marketplace(copy.root)
        assert marketplace
        entry = marketplace.entries[name]
        if folder := marketplace.folder_of(entry):
            inside = str(folder.relative_to(copy.root.resolve()))
            source = fetched(Origin(copy.origin.address, copy.origin.ref, inside), copy.commit, copy.root)
        elif origin := written_origin(entry.get("source")):
            source = fetched(origin)
        else:
            raise ArreioError(f"{name} comes from {entry.get('source')}. Only git and folders are supported.")
        with source as files:
            self._keep_plugin(files, f"{name}@{market}", entry)

    def _keep_marketplace(self, files: Delivery, name: str) -> None:
        self._records.marketplaces[name] = files.keep(name, {})
        self._save()
        _say(f"Marketplace {name} is at {_pin(files)}.")

    def _keep_plugin(self, files: Delivery, key: str, entry: JsonObject) -> None:
        old = self._records.plugins.get(key)
        if old and (old.commit, old.entry) == (files.commit, entry) and old.root.is_dir():
            _say(f"{key} is up to date, at {_pin(old)}.")
            return
        plugin = read_plugin(files.root.resolve(), key, entry, {})
        parts = _parts_of(Selection(plugins=[plugin], is_bare=True, setting_sources=()), plugin.root)
        if not parts:
            raise ArreioError(
                f"{files.origin.address} holds no plugin: no skills, commands, agents, hooks or servers."
            )
        _say(
            f"{key}, at {_pin(files)}{f' (it was at {_pin(old)})' if old else ''}:\n{describe_plugin(parts)}"
        )
        if not (
            self._is_trusted
            or (sys.stdin.isatty() and input("Trust it? [y/N] ").strip().lower() in ("y", "yes"))
        ):
            self.was_declined = True
            _say("Nothing of it was installed. To trust it, add --yes.")
            return
        self._records.plugins[key] = files.keep(key, entry)
        self._save()
        _say(f"Installed {key}.")

    def _save(self) -> None:
        save_records(self._records)
        remove_unused(self._records)


def _parts_of(selection: Selection, root: Path) -> list[Part]:
    """As a session would load them. Opening one starts nothing."""
    with closing(open_session(load_project(selection=selection))) as session:
        return [
            each
            for each in session.inspector.parts()
            if each.kind != "plugin" and Path(each.file).is_relative_to(root)
        ]
