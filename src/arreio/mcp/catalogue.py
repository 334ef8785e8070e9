"""What a server offers. It is cached, so that a request need not wait for the server to start."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.messages import JsonObject
from arreio.storage.files import write_atomically
from arreio.storage.folders import cache_folder, key_for, make_private


class RemoteTool(Struct, frozen=True):
    """A tool as its server describes it, under the server's own name for it."""

    name: str
    description: str
    schema: JsonObject
    read_only: bool
    always_asks: bool = False


class RemotePrompt(Struct, frozen=True):
    """A server's prompt template, which the user runs as a slash command."""

    name: str
    description: str
    arguments: list[str]
    required: list[str] = []


class Catalogue(Struct, frozen=True):
    """Everything that one server listed when it last started."""

    tools: list[RemoteTool]
    prompts: list[RemotePrompt]
    has_resources: bool
    instructions: str
    left_out: dict[str, str] = {}
    """Entries that could not be read, each with the cause."""


def safe_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def full_name(server: str, name: str, is_taken: bool = False) -> str:
    """Providers allow 64 characters. A longer name, one that lost letters or one in use ends in a digest."""
    full = f"mcp__{safe_name(server)}__{safe_name(name)}"
    return full if len(full) <= 64 and name.isascii() and not is_taken else f"{full[:57]}_{key_for(name)[:6]}"


def cache_path(project: Path, config: object) -> Path:
    return cache_folder() / "mcp" / f"{key_for(f'{project} {config!r}')}.json"


def load_cached(path: Path) -> Catalogue | None:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=Catalogue)
    return None


def save_cached(path: Path, catalogue: Catalogue) -> None:
    with suppress(OSError):
        make_private(path.parent)
        write_atomically(path, msgspec.json.encode(catalogue), new_mode=0o600)
