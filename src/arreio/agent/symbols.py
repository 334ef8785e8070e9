"""Joining the Symbols tool to what an actor may see."""

from functools import partial
from pathlib import Path

from arreio.agent.actor import Actor
from arreio.core.cancel import Cancel
from arreio.core.tools import Tool
from arreio.tools.listing import files_under
from arreio.tools.typed import typed_tool


def visible_files(actor: Actor) -> list[Path]:
    project = actor.equipment.project.folder
    return [project / each for each in files_under(actor.workspace, project, Cancel())]


def symbols_tool(actor: Actor) -> Tool | None:
    """Only where a language server serves some of the project's files."""
    servers, workspace = actor.equipment.language_servers, actor.workspace
    if not servers.fit_the_project:
        return None
    from arreio.lsp.symbols import Surroundings, SymbolArguments, find_symbols

    may_read = actor.equipment.permissions.may_read_unasked
    around = Surroundings(partial(visible_files, actor), workspace.existing_file, workspace.name, may_read)
    description = "Look up a symbol by name, or outline a file."
    return typed_tool(
        "Symbols", description, SymbolArguments, partial(find_symbols, servers, around), read_only=True
    )
