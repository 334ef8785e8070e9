"""Which language servers a project has: those that a setting or a plugin names, and those installed."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arreio.core.messages import JsonObject
from arreio.core.parts import Inventory
from arreio.plugins.plugin import Plugin

MAX_ENTRIES_LOOKED_AT = 2000
_PROJECTS_OWN = ("node_modules/.bin", ".venv/bin")
_LEFT_OUT = ("node_modules", "__pycache__", "venv", "target")


class LanguageServerConfig(Struct, frozen=True, rename="camel"):
    """How to start one, in the format of a plugin's `.lsp.json`."""

    command: str
    extension_to_language: dict[str, str]
    args: list[str] = []
    env: dict[str, str] = {}
    initialization_options: Any = None
    settings: JsonObject = {}
    diagnostics: bool = True

    def language_of(self, path: Path | str) -> str | None:
        return self.extension_to_language.get(os.path.splitext(path)[1].lower())


_SCRIPTS = {".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "typescriptreact"}
_SCRIPTS |= {".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact"}
_C = {".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".cxx": "cpp", ".hpp": "cpp"}
# The options and variables keep each from downloading.
_USUAL = {
    "pyright": LanguageServerConfig("pyright-langserver", {".py": "python", ".pyi": "python"}, ["--stdio"]),
    "typescript-language-server": LanguageServerConfig(
        "typescript-language-server", _SCRIPTS, ["--stdio"], {}, {"disableAutomaticTypingAcquisition": True}
    ),
    "rust-analyzer": LanguageServerConfig(
        "rust-analyzer", {".rs": "rust"}, env={"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"}
    ),
    "gopls": LanguageServerConfig("gopls", {".go": "go"}, env={"GOPROXY": "off", "GOTOOLCHAIN": "local"}),
    "clangd": LanguageServerConfig("clangd", _C, ["--background-index=false"]),
}


def language_servers(
    written: JsonObject, plugins: Sequence[Plugin], search_path: str, inventory: Inventory
) -> dict[str, LanguageServerConfig]:
    """Those that are installed, with their whole paths. Of two for one language, the first serves."""
    found = {}
    for name, given, source, plugin in _named(written, plugins, inventory):
        try:
            config = _filled(msgspec.convert(given, LanguageServerConfig, strict=False), plugin)
        except msgspec.ValidationError as error:
            inventory.unsupported("language server", name, source, str(error))
            continue
        if program := shutil.which(config.command, path=search_path):
            found[name] = replace(config, command=program)
            inventory.loaded("language server", name, source, runs=" ".join([config.command, *config.args]))
        else:
            inventory.unsupported("language server", name, source, f"{config.command} is not installed")
    for name, config in _USUAL.items():
        if name not in written and (program := shutil.which(config.command, path=search_path)):
            found[name] = replace(config, command=program)
            inventory.loaded("language server", name, program)
    return found


def search_path(project: Path, variables: Mapping[str, str], is_sandboxed: bool) -> str:
    """A project's own programs count only in the sandbox, since a clone may have brought them."""
    folders = [
        each
        for each in (variables.get("PATH") or os.environ.get("PATH", "")).split(os.pathsep)
        if os.path.isabs(each)
    ]
    if is_sandboxed:
        return os.pathsep.join([*(str(project / each) for each in _PROJECTS_OWN), *folders])
    return os.pathsep.join(each for each in folders if not Path(each).resolve().is_relative_to(project))


def has_files_for(project: Path, servers: Sequence[LanguageServerConfig]) -> bool:
    names = islice(_names_nearest_first(project), MAX_ENTRIES_LOOKED_AT if servers else 0)
    return any(server.language_of(name) for name in names for server in servers)


def _names_nearest_first(project: Path) -> Iterator[str]:
    folders = [str(project)]
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in (each for each in entries if each.name[0] != "." and each.name not in _LEFT_OUT):
                yield entry.name
                folders += [entry.path] if entry.is_dir(follow_symlinks=False) else []


def _named(
    written: JsonObject, plugins: Sequence[Plugin], inventory: Inventory
) -> Iterator[tuple[str, object, Path | str, Plugin | None]]:
    for name, given in written.items():
        if given is False:
            inventory.off("language server", name, "lspServers", "it is set to false")
        else:
            yield name, given, "lspServers", None
    for plugin in plugins:
        for table, path in plugin.tables("lspServers", ".lsp.json", inventory):
            yield from ((f"{plugin.name}:{name}", given, path, plugin) for name, given in table.items())


def _filled(config: LanguageServerConfig, plugin: Plugin | None) -> LanguageServerConfig:
    endings = {
        f".{ending.lstrip('.').lower()}": each for ending, each in config.extension_to_language.items()
    }
    config = replace(config, extension_to_language=endings, command=os.path.expanduser(config.command))
    if plugin is None:
        return config
    command, *args = (plugin.filled(each, with_secrets=True) for each in (config.command, *config.args))
    env = {name: plugin.filled(each, with_secrets=True) for name, each in config.env.items()}
    return replace(config, command=command, args=args, env=plugin.environment | env)
